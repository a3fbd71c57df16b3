//! The tables in memory, and their agreement with the analyses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::Path;

use serde_json::{Value, json};
use sqtt::analysis::CycleClass;
use sqtt::tables::Table;
use sqtt::{Capture, Family, Selection};

use crate::bench::{Bench, FIXTURES, encode};
use crate::common::{complete_capture, fixture, real_capture};
use crate::in_memory::{InMemory, open};

/// Sums by key, without those that are 0.
fn sums<K: Ord>(rows: impl IntoIterator<Item = (K, i64)>) -> BTreeMap<K, i64> {
    let mut sums = BTreeMap::new();
    rows.into_iter().for_each(|(key, value)| *sums.entry(key).or_default() += value);
    sums.retain(|_, sum| *sum != 0);
    sums
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

/// The tables of one dispatch.
struct Dispatch<'c> {
    capture: &'c Capture,
    selection: Selection,
    instructions: InMemory,
    waves: InMemory,
}

fn required(table: &InMemory, name: &str) -> Vec<i64> {
    table.numbers(name).into_iter().map(Option::unwrap).collect()
}

impl Dispatch<'_> {
    fn agrees_with_summary(&self) {
        let classes = self.instructions.texts("class");
        let [cycles, own, held, gap] = ["cycles", "class_cycles", "held_cycles", "gap_cycles"]
            .map(|name| required(&self.instructions, name));
        assert!((0..cycles.len()).all(|row| cycles[row] == own[row] + held[row] + gap[row]));
        let by_class = |cycles| sums(classes.iter().map(|class| class.unwrap()).zip(cycles));
        let own = by_class(own).into_iter().map(|(class, sum)| (class.to_owned(), sum));
        let held = by_class(held).into_iter().map(|(c, sum)| (c.replace("issue_", "stall_"), sum));
        let launch = required(&self.waves, "launch_cycles").iter().sum();
        let others = [("idle".to_owned(), gap.iter().sum()), ("launch".to_owned(), launch)];
        let summary = &self.capture.summary(&self.selection).unwrap().dispatches[0].found;
        let expected = CycleClass::ALL.iter().map(|&c| (c.key().into(), summary.cycles[c] as i64));
        assert_eq!(sums(own.chain(held).chain(others)), sums(expected));
    }

    /// Returns the number of loops.
    fn agrees_with_loops(&self) -> usize {
        let [headers, iterations] = ["loop", "iteration"].map(|n| self.instructions.numbers(n));
        assert!(headers.iter().zip(&iterations).all(|(a, b)| a.is_some() == b.is_some()));
        let [engines, waves, cycles] =
            ["engine", "wave", "cycles"].map(|name| required(&self.instructions, name));
        let rows = || (0..headers.len()).filter_map(|row| Some((headers[row]?, row)));
        let passes =
            rows().map(|(header, row)| (header, engines[row], waves[row], iterations[row]));
        let passes = BTreeSet::from_iter(passes);
        let loops = self.capture.loops(&self.selection).unwrap().loops;
        let profiles = || loops.iter().map(|row| &row.profile);
        let expected = |figure: fn(&sqtt::analysis::LoopProfile) -> u64| {
            sums(profiles().map(|profile| (profile.header as i64, figure(profile) as i64)))
        };
        assert_eq!(sums(passes.iter().map(|pass| (pass.0, 1))), expected(|l| l.iterations));
        let firsts = passes.iter().filter(|pass| pass.3 == Some(0));
        assert_eq!(sums(firsts.map(|pass| (pass.0, 1))), expected(|l| l.waves));

        let parent = |&header: &i64| {
            Some(profiles().find(|profile| profile.header as i64 == header)?.parent? as i64)
        };
        let with_inner = |own: BTreeMap<i64, i64>| {
            let around = |(h, sum)| std::iter::successors(Some(h), parent).map(move |h| (h, sum));
            sums(own.into_iter().flat_map(around))
        };
        let counts = sums(rows().map(|(header, _)| (header, 1)));
        assert_eq!(with_inner(counts), expected(|l| l.instructions));
        let spent = sums(rows().map(|(header, row)| (header, cycles[row])));
        assert_eq!(with_inner(spent), expected(|l| l.cycles.total()));
        loops.len()
    }

    /// `critical` takes a wave whose workgroup is unknown for a workgroup of its own.
    fn agrees_with_critical(&self) {
        let report = json!(self.capture.critical(&self.selection).unwrap());
        let kernels = || each(&report["dispatches"][0]["kernels"]);
        let addresses =
            required(&InMemory::read(self.capture, Table::Code, &self.selection), "address");
        let [ids, critical, workgroups] =
            ["instruction", "critical_cycles", "workgroup"].map(|n| self.instructions.numbers(n));
        assert!(critical.iter().zip(&workgroups).all(|(a, b)| a.is_some() == b.is_some()));
        let cycles = required(&self.instructions, "cycles");
        let on_path = |row: usize| {
            Some((addresses[ids[row]? as usize], critical[row].unwrap_or(cycles[row])))
        };
        let listed = kernels().flat_map(|kernel| each(&kernel["instructions"]));
        assert_eq!(
            sums((0..ids.len()).filter_map(on_path)),
            sums(listed.map(|row| (number(&row["address"]), number(&row["cycles"]))))
        );
        let [starts, ends] = ["start_time", "end_time"].map(|name| required(&self.waves, name));
        let paths = self.waves.numbers("path_cycles").into_iter().enumerate();
        let total: i64 = paths.map(|(row, path)| path.unwrap_or(ends[row] - starts[row])).sum();
        assert_eq!(total, kernels().map(|kernel| number(&kernel["path_cycles"])).sum::<i64>());
    }

    /// Returns the number of known workgroups.
    fn agrees_with_barriers(&self) -> usize {
        let places = |table: &InMemory| {
            let waves = required(table, "engine").into_iter().zip(required(table, "wave"));
            let mut places = Vec::from_iter(waves.zip(table.numbers("workgroup")));
            places.dedup();
            places
        };
        let waves = places(&self.waves);
        assert!(waves == places(&self.instructions));
        let sizes = sums(waves.iter().filter_map(|&((engine, _), w)| Some(((engine, w?), 1))));
        let is_dense = |&(engine, n): &(i64, i64)| n == 0 || sizes.contains_key(&(engine, n - 1));
        assert!(sizes.keys().all(is_dense));
        let alone = waves.iter().filter(|wave| wave.1.is_none()).map(|_| 1);
        let all = Vec::from_iter(sizes.values().copied().chain(alone));
        let found = &self.capture.barriers(&self.selection).unwrap().dispatches[0].found;
        assert_eq!(
            (all.len() as u64, all.into_iter().max().unwrap_or(0) as u64),
            (found.workgroups, found.waves_per_workgroup)
        );
        sizes.len()
    }
}

/// Checks each dispatch, and returns the numbers of loops and of known workgroups.
fn agrees(path: &Path) -> (usize, usize) {
    println!("{}", path.display());
    let (capture, mut found) = (&open(path), (0, 0));
    for dispatch in capture.dispatches().filter(|dispatch| dispatch.trace().is_ok()) {
        let mut selection = Selection::default();
        selection.dispatches.push(dispatch.id());
        (selection.process, selection.agent) =
            (Some(dispatch.process().into()), Some(dispatch.agent()));
        let [instructions, waves] =
            [Table::Instructions, Table::Waves].map(|t| InMemory::read(capture, t, &selection));
        let dispatch = Dispatch { capture, selection, instructions, waves };
        dispatch.agrees_with_summary();
        dispatch.agrees_with_critical();
        found = (found.0 + dispatch.agrees_with_loops(), found.1 + dispatch.agrees_with_barriers());
    }
    found
}

#[test]
fn every_family_agrees_with_the_analyses() {
    for name in FIXTURES {
        assert!(agrees(&fixture(name)).0 > 0, "{name}");
    }
}

#[test]
fn real_captures_agree_with_the_analyses() {
    let bench = Bench::new();
    for name in ["gfx950-pytorch", "gfx950-gemm", "gfx1100-barriers", "gfx1201-lds-sync"] {
        let Some(capture) = bench.real(name) else { return };
        assert!(agrees(&capture).1 > 0, "{name}");
    }
}

#[test]
fn real_code_objects_and_old_exports_agree_with_the_analyses() {
    for name in ["gfx950-pytorch", "gfx1200-gemm", "rocprofv2-with-ui"] {
        let Some(capture) = complete_capture(name) else { return };
        agrees(&capture);
    }
}

#[test]
fn what_a_real_capture_does_not_tell_is_null() {
    let nulls = |capture: &Path| {
        let table = InMemory::read(&open(capture), Table::Instructions, &Selection::default());
        assert!(!table.batches.is_empty() && table.texts("class").iter().all(Option::is_some));
        let names = ["instruction", "loop", "iteration", "workgroup", "critical_cycles"];
        Vec::from_iter(names.into_iter().filter(|n| table.numbers(n).iter().all(Option::is_none)))
    };
    let Some(capture) = real_capture("gfx942-loads-a") else { return };
    assert_eq!(nulls(&capture.join("input")), ["instruction", "loop", "iteration"]);
    // This export has neither launch registers nor barriers.
    let Some(capture) = real_capture("gfx950-grid") else { return };
    assert!(nulls(&capture.join("expected")).ends_with(&["workgroup", "critical_cycles"]));
}

fn export_gives_the_same_tables(capture: &Path) {
    let (bench, all) = (Bench::new(), Selection::default());
    let captures = [capture, &bench.export(capture, "out", "")].map(open);
    for table in Table::ALL {
        let [raw, exported] = [0, 1].map(|n| InMemory::read(&captures[n], table, &all).to_json());
        let differing = raw.iter().zip(&exported).filter(|(a, b)| a != b).map(|(a, _)| &a[0]);
        let is_exported = |column: &&Value| table != Table::Occupancy || *column != "workgroup";
        let differing = differing.filter(is_exported).filter(|column| *column != "label");
        assert_eq!(Vec::from_iter(differing), Vec::<&Value>::new(), "{capture:?} {table:?}");
    }
}

#[test]
fn a_viewers_export_gives_the_tables_of_its_capture() {
    FIXTURES.iter().for_each(|name| export_gives_the_same_tables(&fixture(name)));
}

#[test]
fn real_waves_that_end_in_one_cycle_keep_their_numbers_in_an_export() {
    let Some(capture) = real_capture("gfx9-v2-elementwise") else { return };
    export_gives_the_same_tables(&capture.join("input"));
}

#[test]
fn totals_give_the_code_and_say_why_there_are_no_waves() {
    let (bench, all) = (Bench::new(), Selection::default());
    let out = bench.export(&fixture("gfx942"), "out", "");
    let totals = open(&out.join("ui_output_agent_1_dispatch_1/code.json"));
    let [hits, expected] = [&totals, &open(&fixture("gfx942"))]
        .map(|capture| InMemory::read(capture, Table::Code, &all).numbers("hits"));
    assert!(hits == expected && hits.iter().any(|&hits| hits > Some(0)));
    let refused = totals.table(Table::Waves, &all, "", |_| ControlFlow::Continue(())).unwrap_err();
    assert!(refused.to_string().contains("only each instruction's totals"), "{refused}");
}

#[test]
fn engines_come_in_order_on_any_pool_and_the_consumer_can_stop() {
    let (bench, all) = (Bench::new(), Selection::default());
    let made = [(0, 40_000), (1, 10), (2, 20_000)].map(|(engine, n)| bench.long_wave(engine, n));
    let capture = open(&made[0]);
    for threads in [1, 4] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let table = pool.install(|| InMemory::read(&capture, Table::Instructions, &all));
        let lengths = Vec::from_iter(table.batches.iter().map(|rows| rows.len()));
        assert_eq!(lengths, [16_384, 16_384, 7233, 11, 16_384, 3617]);
        assert!(table.numbers("engine").is_sorted());

        let mut calls = 0;
        let stop = |_| {
            calls += 1;
            ControlFlow::Break(())
        };
        let stopped = pool.install(|| capture.table(Table::Instructions, &all, "", stop));
        assert_eq!((stopped.unwrap(), calls), (None, 1));
    }
}

#[test]
fn waves_pass_a_workgroup_that_outlasts_32_mib_of_them() {
    const PAIRS: usize = 80;
    let encoded = |tokens: &str| encode(Family::Gfx11, tokens);
    let headless = |tokens: &str| encoded(tokens).split_off(encoded("").len());
    // Workgroups have two waves. The first wave ends at once, and its partner last of all.
    let first = encoded(
        "REG compute=1 register=7 value=64
        REG compute=1 register=8 value=1
        REG compute=1 register=9 value=1
        10 EVENT event=6
        20 REG_INIT type=2 value=0x8001
        30 WAVE_START slot=0
        40 WAVE_START slot=1
        50 VALU slot=0
        60 VALU slot=1
        70 WAVE_END slot=0",
    );
    let issues = String::from_iter((30..20_030).map(|n| format!("{n} VALU slot={}\n", 2 + n % 2)));
    let pair = headless(&format!(
        "10 WAVE_START slot=2\n20 WAVE_START slot=3\n\
         {issues}20100 WAVE_END slot=2\n20110 WAVE_END slot=3"
    ));
    let trace = [first, pair.repeat(PAIRS), headless("10 WAVE_END slot=1")].concat();
    let bench = Bench::new();
    let capture = open(&bench.write("7_1_shader_engine_0_1.att", trace));
    let [one, many] = [1, 4].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| InMemory::read(&capture, Table::Waves, &Selection::default()))
    });
    assert_eq!(one.to_json(), many.to_json());

    let mut places =
        Vec::from_iter(required(&one, "wave").into_iter().zip(required(&one, "workgroup")));
    assert!(!places.is_sorted());
    places.sort_unstable();
    assert!(places.iter().map(|place| place.0).eq(0..2 * PAIRS as i64 + 2));
    places.rotate_left(1);
    assert!(places.chunks(2).all(|pair| pair[0].1 == pair[1].1), "{places:?}");
    assert_eq!(BTreeSet::from_iter(places.iter().map(|place| place.1)).len(), PAIRS + 1);
}
