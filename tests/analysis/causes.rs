//! For each cause, a small encoded kernel that raises it and a near miss that does not.

use serde_json::Value;
use sqtt::Cycle;
use sqtt::analysis::explain::CAUSES;

use crate::first;
use crate::sketch::Sketch;

/// Makes the kernel that raises a cause, or with `false` its near miss.
type Case = fn(bool) -> Sketch;

macro_rules! cases {
    ($($name:ident)*) => {
        const CASES: &[(&str, Case)] = &[$((stringify!($name), $name)),*];

        mod is_raised_but_not_by_a_near_miss {$(
            #[test]
            fn $name() {
                super::check(stringify!($name), super::$name);
            }
        )*}
    };
}

cases! {
    agpr_moves atomics bank_conflicts barrier_imbalance costly_arithmetic dependent_loads divergence
    draining_stores exposed_lds_reads flat_accesses hazard_nops instruction_misses lane_shuffles
    late_loads low_occupancy memory_saturated narrow_accesses spills strict_wait tail
    too_little_in_flight waterfall_loop waves_in_phase
}

#[test]
fn every_cause_has_a_case() {
    let mut causes = Vec::from_iter(CAUSES.iter().map(|cause| cause.id.replace('-', "_")));
    causes.sort();
    assert_eq!(causes, Vec::from_iter(CASES.iter().map(|case| case.0)));
}

fn check(name: &str, case: Case) {
    let id = name.replace('_', "-");
    let has = |list: &Value| list.as_array().unwrap().iter().any(|finding| finding["cause"] == id);
    let explained =
        |is_raised| first("explain --gpu gfx942", case(is_raised).capture())["kernels"][0].take();
    let (raised, missed) = (explained(true), explained(false));
    assert!(has(&raised["findings"]), "{raised:#}");
    assert!(!has(&missed["findings"]) && !has(&missed["dismissed"]), "{missed:#}");
}

/// `body`, repeated.
fn times(count: usize, body: &str) -> String {
    format!("{body} ").repeat(count)
}

/// One wave that runs `body` twenty times. The listing ends with the loop's branch and `s_endpgm`.
fn looping(listing: &[&str], body: &str) -> Sketch {
    let listing = [listing, &["s_cbranch_scc1 to 0", "s_endpgm"]].concat();
    let (branch, end) = (listing.len() - 2, listing.len() - 1);
    let mut sketch = Sketch::new(&listing);
    sketch.wave(0, 100, &format!("{} {end}", times(20, &format!("{body} {branch}"))));
    sketch
}

/// The numbers from `first` to `last`, as steps.
fn steps(first: usize, last: usize) -> String {
    (first..=last).map(|number| format!("{number} ")).collect()
}

const WORK: &str = "v_add_f32_e32 v20, v21, v22";
const LOAD: &str = "global_load_dwordx4 v[0:3], v[8:9], off";
const USE: &str = "v_add_f32_e32 v10, v0, v10";

fn strict_wait(is_raised: bool) -> Sketch {
    let second_use = "v_add_f32_e32 v11, v4, v11";
    let first = [LOAD, "global_load_dwordx4 v[4:7], v[8:9], off offset:4096", "s_waitcnt vmcnt(0)"];
    let uses = if is_raised { [USE, WORK] } else { [USE, second_use] };
    // The second load is issued well after the first, so waiting for it too costs something.
    let listing = [
        &first[..1],
        &[WORK; 100],
        &first[1..],
        &uses,
        &[WORK; 100],
        &["s_waitcnt vmcnt(0)", second_use],
    ];
    looping(&listing.concat(), &format!("{} 102:500 {}", steps(0, 101), steps(103, 206)))
}

fn flat_accesses(is_raised: bool) -> Sketch {
    let load = if is_raised { "flat_load_dwordx4 v[0:3], v[8:9]" } else { LOAD };
    let first = [load, "ds_read_b32 v4, v5", "s_waitcnt lgkmcnt(0)", "v_add_f32_e32 v11, v4, v11"];
    let listing = [&first[..], &[WORK; 120], &["s_waitcnt vmcnt(0)", USE]].concat();
    looping(&listing, &format!("0 1 2:{} {}", if is_raised { 500 } else { 52 }, steps(3, 125)))
}

fn late_loads(is_raised: bool) -> Sketch {
    let (before, after) = if is_raised { (100, 0) } else { (0, 100) };
    let load = "global_load_dwordx4 v[4:7], v[8:9], off";
    let listing = [
        &["s_waitcnt vmcnt(0)", "v_mov_b32_e32 v0, v4"][..],
        &vec![WORK; before],
        &[load],
        &vec![WORK; after],
    ];
    looping(&listing.concat(), &format!("0:{} {}", 800 - 4 * after, steps(1, 102)))
}

fn too_little_in_flight(is_raised: bool) -> Sketch {
    let listing = [&["s_waitcnt vmcnt(0)", USE, LOAD][..], &[WORK; 100]].concat();
    looping(&listing, &format!("0:{} {}", if is_raised { 400 } else { 4 }, steps(1, 102)))
}

/// Two batches of loads are in flight. They take very long, or only a little longer than the loop.
fn memory_saturated(is_raised: bool) -> Sketch {
    let listing = [&[LOAD; 8][..], &["s_waitcnt vmcnt(8)", USE], &[WORK; 20]].concat();
    let wait = if is_raised { 1400 } else { 200 };
    looping(&listing, &format!("{} 8:{wait} {}", steps(0, 7), steps(9, 29)))
}

fn dependent_loads(is_raised: bool) -> Sketch {
    let address =
        if is_raised { "v_lshlrev_b32_e32 v4, 4, v12" } else { "v_add_u32_e32 v10, v10, v12" };
    let data = "global_load_dwordx4 v[0:3], v4, s[0:1]";
    let listing = [
        "global_load_dword v12, v[8:9], off",
        "s_waitcnt vmcnt(0)",
        address,
        data,
        "s_waitcnt vmcnt(0)",
        USE,
    ];
    looping(&listing, "0 1:600 2 3 4:600 5")
}

fn narrow_accesses(is_raised: bool) -> Sketch {
    let stride = if is_raised { 4 } else { 256 };
    let writes: Vec<_> =
        (0..16).map(|n| format!("ds_write_b32 v30, v{n} offset:{}", n * stride)).collect();
    let listing: Vec<_> = writes.iter().map(String::as_str).chain([WORK; 16]).collect();
    looping(&listing, &steps(0, 31))
}

fn spills(is_raised: bool) -> Sketch {
    let load = if is_raised { "scratch_load_dword v0, off, off offset:8" } else { LOAD };
    let listing = [&[load, "s_waitcnt vmcnt(0)", USE][..], &[WORK; 30]].concat();
    looping(&listing, &format!("0 1:200 {}", steps(2, 32)))
}

fn agpr_moves(is_raised: bool) -> Sketch {
    let moves = if is_raised { 30 } else { 1 };
    let listing = [vec!["v_accvgpr_read_b32 v0, a0"; moves], vec![WORK; 100 - moves]].concat();
    looping(&listing, &steps(0, 99))
}

fn bank_conflicts(is_raised: bool) -> Sketch {
    let listing = [&["ds_read_b128 v[0:3], v8"; 16][..], &["s_waitcnt lgkmcnt(0)", USE]].concat();
    let each = if is_raised { 32 } else { 8 };
    let reads: String = (1..16).map(|read| format!("{read}:{each} ")).collect();
    looping(&listing, &format!("0 {reads} 16:{} 17", 44 + each))
}

fn exposed_lds_reads(is_raised: bool) -> Sketch {
    let (between, after) = if is_raised { (0, 20) } else { (20, 0) };
    let listing = [
        &["ds_read_b128 v[0:3], v8"][..],
        &vec![WORK; between],
        &["s_waitcnt lgkmcnt(0)", USE],
        &vec![WORK; after],
    ];
    let body = if is_raised { format!("0 1:52 {}", steps(2, 22)) } else { steps(0, 22) };
    looping(&listing.concat(), &body)
}

fn lane_shuffles(is_raised: bool) -> Sketch {
    let listing =
        [&["ds_bpermute_b32 v0, v8, v10", "s_waitcnt lgkmcnt(0)", USE][..], &[WORK; 500]].concat();
    let work = if is_raised { 10 } else { 500 };
    looping(&listing[..3 + work], &format!("0 1:52 {}", steps(2, 2 + work)))
}

fn atomics(is_raised: bool) -> Sketch {
    let access = if is_raised { "global_atomic_add v0, v[8:9], v1, off sc0" } else { LOAD };
    let listing = [&[access, "s_waitcnt vmcnt(0)", USE][..], &[WORK; 30]].concat();
    looping(&listing, &format!("0 1:800 {}", steps(2, 32)))
}

fn hazard_nops(is_raised: bool) -> Sketch {
    let work = if is_raised { 10 } else { 400 };
    let listing = [
        &["v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3]", "s_nop 7", USE][..],
        &vec![WORK; work],
    ];
    looping(&listing.concat(), &format!("0 1:32 {}", steps(2, 2 + work)))
}

/// Two waves of a SIMD, each with a memory phase and a matrix phase between barriers.
fn waves_in_phase(is_raised: bool) -> Sketch {
    let matrix = "v_mfma_f32_16x16x16_f16 a[0:3], v[4:5], v[6:7], a[0:3]";
    let memory = [
        &["s_waitcnt vmcnt(0)", "v_mov_b32_e32 v4, v0", LOAD][..],
        &["s_add_u32 s0, s0, 1"; 60],
        &["s_barrier"],
    ]
    .concat();
    let last =
        ["s_barrier", "s_cbranch_scc1 to 2", "s_cbranch_scc0 to 86", "s_barrier", "s_endpgm"];
    let listing = [&["s_cbranch_scc0 to 2", "s_barrier"][..], &memory, &[matrix; 16], &last];
    let mut sketch = Sketch::new(&listing.concat());
    let each = if is_raised { 32 } else { 16 };
    let computing: String = (66..=81).map(|number| format!("{number}:{each} ")).collect();
    let body = times(20, &format!("{} 65:8 {computing} 82:8 83", steps(2, 64)));
    if is_raised {
        sketch.wave(0, 100, &format!("0 {body} 84 86")).wave(1, 100, &format!("0 {body} 84 86"));
    } else {
        // Each phase takes 264 cycles, and the second wave starts one phase late.
        sketch.wave(0, 100, &format!("0 ~4 {body} 84 85:256 86"));
        sketch.wave(1, 100, &format!("0 1:264 ~4 {body} 84 86"));
    }
    sketch
}

/// Two waves meet at a barrier. The second is always late: by work of its own, or by a longer stall.
fn barrier_imbalance(is_raised: bool) -> Sketch {
    let listing = [
        &[WORK, "s_cbranch_scc0 to 62"][..],
        &[WORK; 60],
        &["s_barrier", "s_cbranch_scc1 to 0", "s_endpgm"],
    ];
    let mut sketch = Sketch::new(&listing.concat());
    sketch.wave(0, 100, &format!("{} 64", times(20, "0 1 62:248 63")));
    let late = if is_raised { steps(0, 61) } else { "0:244 1".into() };
    sketch.simd = 1;
    sketch.wave(0, 100, &format!("{} 64", times(20, &format!("{late} 62:8 63"))));
    sketch
}

fn waterfall_loop(is_raised: bool) -> Sketch {
    let first = if is_raised { "v_readfirstlane_b32 s4, v1" } else { "v_add_u32_e32 v1, 1, v1" };
    let listing = [
        first,
        "v_cmp_eq_u32_e32 vcc, s4, v1",
        "s_and_saveexec_b64 s[8:9], vcc",
        WORK,
        "s_xor_b64 exec, exec, s[8:9]",
        "s_cbranch_execnz to 0",
        WORK,
        WORK,
    ];
    looping(&listing, &steps(0, 7))
}

fn divergence(is_raised: bool) -> Sketch {
    let first = ["s_and_saveexec_b64 s[0:1], vcc", "s_cbranch_execz to 32"];
    let second = ["s_andn2_saveexec_b64 s[0:1], s[0:1]", "s_cbranch_execz to 64"];
    let listing =
        [&first[..], &[WORK; 30], &second, &[WORK; 30], &["s_or_b64 exec, exec, s[0:1]"]].concat();
    looping(&listing, &if is_raised { steps(0, 64) } else { format!("{} 64", steps(0, 33)) })
}

fn costly_arithmetic(is_raised: bool) -> Sketch {
    let division = [
        "v_div_scale_f32 v1, vcc, v2, v2, v3",
        "v_div_fmas_f32 v1, v2, v3, v4",
        "v_div_fixup_f32 v1, v1, v2, v3",
    ];
    let divisions = if is_raised { 10 } else { 1 };
    looping(&[division.repeat(divisions), vec![WORK; 80 - 3 * divisions]].concat(), &steps(0, 79))
}

/// Gaps after every sixteenth instruction: at the ends of the 64-byte lines, or in their middles.
fn instruction_misses(is_raised: bool) -> Sketch {
    let line = |line: usize| match (16 * line, if is_raised { 15 } else { 7 }) {
        (first, 15) => format!("{} ~200 ", steps(first, first + 15)),
        (first, last) => {
            format!("{} ~200 {}", steps(first, first + last), steps(first + last + 1, first + 15))
        }
    };
    looping(&[WORK; 64], &(0..4).map(line).collect::<String>())
}

/// Rounds of short waves in every slot of a SIMD.
fn rounds(listing: &[&str], slots: u8, period: Cycle, body: &str) -> Sketch {
    let mut sketch = Sketch::new(listing);
    for (round, slot) in (0..6).flat_map(|round| (0..slots).map(move |slot| (round, slot))) {
        sketch.wave(slot, 100 + round * period + 48 * Cycle::from(slot), body);
    }
    sketch
}

fn draining_stores(is_raised: bool) -> Sketch {
    let listing =
        [&[WORK; 10][..], &["global_store_dwordx4 v[8:9], v[0:3], off", "s_endpgm"]].concat();
    let exit = if is_raised { 800 } else { 8 };
    rounds(&listing, 2, exit + 52, &format!("{} 11:{exit}", steps(0, 10)))
}

/// Three waves fit on a SIMD. Four would with 128 VGPRs.
fn low_occupancy(is_raised: bool) -> Sketch {
    let listing = [&[LOAD, "s_waitcnt vmcnt(0)", USE][..], &[WORK; 8], &["s_endpgm"]].concat();
    // With 256 VGPRs two fit, and a third needs more than a third of them to go.
    let (vgprs, slots) = if is_raised { (136, 3) } else { (256, 2) };
    let mut sketch = Sketch::new(&listing);
    for (register, value) in
        [(0x7, 256), (0x8, 1), (0x9, 1), (0x12, vgprs / 8 - 1), (0x13, 0), (0x0, 1)]
    {
        sketch.token(8, &format!("REG_CS me=1 register={register} value={value}"));
    }
    for (round, slot, simd) in
        (0..6 * 4 * slots).map(|n: u8| (n / (4 * slots), n / 4 % slots, n % 4))
    {
        sketch.simd = simd;
        let begin = 100 + 860 * Cycle::from(round) + 48 * Cycle::from(slot);
        sketch.wave(slot, begin, &format!("0 1:800 {}", steps(2, 11)));
    }
    sketch
}

/// Four CUs run two rounds. The second has one workgroup, or four.
fn tail(is_raised: bool) -> Sketch {
    let mut sketch = Sketch::new(&[&[WORK; 250][..], &["s_endpgm"]].concat());
    sketch.wave(0, 100, &steps(0, 250)).wave(0, 1108, &steps(0, 250));
    for cu in 1..4 {
        sketch.cu = cu;
        sketch.resident(0, 100, 1104);
        if !is_raised {
            sketch.resident(0, 1108, 2112);
        }
    }
    sketch
}

/// Whether a gfx12 wave that runs `listing` twenty times raises `cause`. The wait with the number
/// `wait` takes `cycles`.
fn is_raised_on_gfx12(cause: &str, listing: &[&[&str]], wait: usize, cycles: Cycle) -> bool {
    let listing = [&listing.concat()[..], &["s_cbranch_scc1 to 0", "s_endpgm"]].concat();
    let end = listing.len() - 1;
    let before = (0..wait).map(|number| format!("{number} ")).collect::<String>();
    let body = format!("{before} {wait}:{cycles} {}", steps(wait + 1, end - 1));
    let capture = Sketch::of_gfx12(&listing, &format!("{} {end}", times(20, &body))).capture();
    let found = first("explain --gpu gfx1201", capture);
    assert_eq!(found["stitched"], found["instructions"]);
    found["kernels"][0]["findings"]
        .as_array()
        .unwrap()
        .iter()
        .any(|finding| finding["cause"] == cause)
}

#[test]
fn causes_are_raised_by_gfx12s_counters_and_not_by_near_misses() {
    let (load, wait) = ("global_load_b128 v[0:3], v[8:9], off", "s_wait_loadcnt 0x0");
    let (second_load, second_use) =
        ("global_load_b128 v[4:7], v[8:9], off", "v_add_f32_e32 v11, v4, v11");
    let work = &[WORK; 300][..];
    let strict = |early_use| {
        let listing =
            [&[load][..], work, &[second_load, wait, USE, early_use], work, &[wait, second_use]];
        is_raised_on_gfx12("strict-wait", &listing, 302, 500)
    };
    assert!(strict(WORK) && !strict(second_use));

    assert!(is_raised_on_gfx12("late-loads", &[&[wait, USE], work, &[load]], 0, 600));
    assert!(!is_raised_on_gfx12("late-loads", &[&[wait, USE, load], work], 0, 300));

    let spills = |load| is_raised_on_gfx12("spills", &[&[load, wait, USE], work], 1, 300);
    assert!(spills("scratch_load_b32 v0, off, off offset:8") && !spills(load));

    let (read, wait, work) = ("ds_load_b128 v[0:3], v8", "s_wait_dscnt 0x0", &work[..60]);
    assert!(is_raised_on_gfx12("exposed-lds-reads", &[&[read, wait, USE], work], 1, 44));
    assert!(!is_raised_on_gfx12("exposed-lds-reads", &[&[read], work, &[wait, USE]], 61, 1));
}

#[test]
fn a_busy_loop_elsewhere_does_not_take_the_place_of_the_costly_spills() {
    let zeroing = ["scratch_store_byte off, v1, s0", "s_cbranch_scc1 to 0"];
    let main = [
        "scratch_load_dword v0, off, off offset:8",
        "s_waitcnt vmcnt(0)",
        USE,
        "s_cbranch_scc1 to 2",
    ];
    let mut sketch = Sketch::new(&[&zeroing[..], &main, &["s_endpgm"]].concat());
    sketch.wave(0, 100, &format!("{} {} 6", times(100, "0 1"), times(5, "2 3:4000 4 5")));
    let finding = &first("summary --gpu gfx942", sketch.capture())["kernels"][0]["findings"][0];
    let evidence = finding["evidence"].as_str().unwrap();
    assert!(
        evidence.contains(
            "Reloads from scratch: 1 in each iteration. Stores to scratch: 100 in each wave."
        ),
        "{evidence}"
    );
}

#[test]
fn a_waves_first_access_alone_is_no_sign_of_saturation() {
    let store = "global_store_dwordx4 v[8:9], v[0:3], off";
    let is_saturated = |steps| {
        let capture = Sketch::new(&[store, store, store, "s_endpgm"]).wave(0, 100, steps).capture();
        first("summary", capture)["kernels"][0]["findings"][0]["cause"] == "memory-saturated"
    };
    assert!(is_saturated("0:300 1:300 2:300 3") && !is_saturated("0:900 1 2 3"));
}
