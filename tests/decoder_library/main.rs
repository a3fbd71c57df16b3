//! A C program that is linked to the decoder library gets the waves and instructions of our export,
//! from loaded code objects and from its own callback.

#[macro_use]
extern crate sqtt_testing as common;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{Run, files_under, folders_in, read_json, repository, sqtt};
use serde_json::{Value, from_value};

common::main!(common::for_each_real_capture(check_capture));

const IMMEDIATE: i64 = 9;
const MESSAGE: i64 = 11;

/// Time, category, stall, duration, code object and address.
type Instruction = [i64; 6];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Wave {
    /// SIMD, slot, begin and end.
    head: [i64; 4],
    instructions: Vec<Instruction>,
}

/// The text of each instruction, by code object and address.
type Texts = BTreeMap<[i64; 2], String>;

struct Export {
    gpu: String,
    waves: Vec<Wave>,
    texts: Texts,
}

impl Export {
    fn of(input: &Path, listings: &[PathBuf]) -> Self {
        let out = tempfile::tempdir().unwrap();
        let out = out.path();
        if listings.is_empty() {
            sqtt(&[&"export", &input, &"-o", &out]).exits(0);
        }
        for ui in listings {
            let (_, dispatch) = ui.to_str().unwrap().rsplit_once('_').unwrap();
            let code = ui.join("code.json");
            sqtt(&[&"export", &input, &"-o", &out, &"--dispatch", &dispatch, &"--code", &code])
                .exits(0);
        }
        let gpu = read_json(out.join("manifest.json"))["dispatches"][0]["gpu"].to_string();
        let mut export = Self { gpu, waves: Vec::new(), texts: Texts::new() };
        folders_in(out).iter().for_each(|ui| export.read_dispatch(ui));
        export
    }

    fn read_dispatch(&mut self, ui: &Path) {
        let number = |value: &Value| value.as_i64().unwrap();
        let rows: Vec<Value> = from_value(read_json(ui.join("code.json"))["code"].take()).unwrap();
        let pc_of = |row: &Value| [number(&row[4]), number(&row[5])];
        // A function's header row has the address of its first instruction, which replaces it.
        self.texts.extend(rows.iter().map(|row| (pc_of(row), row[0].as_str().unwrap().into())));

        for name in files_under(ui).iter().filter(|name| name.contains("_sm")) {
            let mut wave = read_json(ui.join(name))["wave"].take();
            let records: Vec<[i64; 5]> = from_value(wave["instructions"].take()).unwrap();
            let instructions =
                records.into_iter().map(|[time, category, stall, duration, line]| {
                    let [object, address] =
                        if line == 0 { [0; 2] } else { pc_of(&rows[line as usize]) };
                    [time, category, stall, duration, object, address]
                });
            let head = ["simd", "slot", "begin", "end"].map(|key| number(&wave[key]));
            self.waves.push(Wave { head, instructions: instructions.collect() });
        }
    }

    /// Turns the records of AMD's 0.2 into the export's. Where 0.2's hold too little for that, they
    /// are taken from `exported` once what the two share has been compared.
    fn convert(&self, wave: &mut Wave, exported: &Wave) {
        let records = &mut wave.instructions;
        if self.gpu.contains("gfx9") {
            records.dedup_by(|release, entry| {
                let is_barrier =
                    (entry[1], release[1]) == (MESSAGE, IMMEDIATE) && entry[4..] == release[4..];
                let (entered, end) = (entry[0] + entry[2], release[0] + release[3]);
                if is_barrier {
                    entry[..4].copy_from_slice(&[entered, IMMEDIATE, end - entered, end - entered]);
                }
                is_barrier
            });
            wave.head[3] -= 4;
            if let [.., before, end] = &mut records[..]
                && end[1..3] == [MESSAGE, 0]
            {
                let start = end[0].min(before[0] + before[3]);
                (end[0], end[3]) = (start, end[0] + 4 - start);
            } else if let [.., end] = &mut records[..]
                && end[1] == MESSAGE
            {
                end[3] = end[2] + 4;
            }
            return;
        }
        let mut follows_barrier = false;
        for (ours, theirs) in records.iter_mut().zip(&exported.instructions) {
            let is_barrier =
                self.texts.get(&[ours[4], ours[5]]).is_some_and(|text| text == "s_barrier");
            if is_barrier || (follows_barrier && ours[1] == IMMEDIATE) {
                assert_eq!(ours[0] + ours[2], theirs[0] + theirs[2], "the time of issue");
                assert!(!is_barrier || ours[1] == MESSAGE);
                ours[..4].copy_from_slice(&theirs[..4]);
            }
            follows_barrier = is_barrier;
        }
    }
}

/// The C program, linked by name to the library under AMD's names.
fn build_client(folder: &Path) -> Command {
    let built = std::env::current_exe().unwrap().with_file_name("librocprof_trace_decoder.so");
    let (linked, client) = (folder.join("librocprof-trace-decoder.so"), folder.join("client"));
    fs::copy(built, &linked).unwrap();
    let mut compiler = Command::new("cc");
    compiler.arg(repository().join("tests/decoder_library/client.c")).arg("-o").arg(&client);
    Run::of(compiler.arg("-L").arg(folder).args(["-lrocprof-trace-decoder", "-pthread"])).exits(0);
    // The program runs only if the library has AMD's soname.
    fs::rename(linked, folder.join("librocprof-trace-decoder.so.0.2")).unwrap();
    let mut client = Command::new(client);
    client.env("LD_LIBRARY_PATH", folder);
    client
}

/// Runs the C program on the traces of `input`, with its code objects or else with `listing`.
fn check(export: &Export, input: &Path, listing: &str, loads_objects: bool) {
    let scratch = tempfile::tempdir().unwrap();
    let (scratch, files) = (scratch.path(), files_under(input));
    let mut client = build_client(scratch);
    fs::write(scratch.join("listing"), listing).unwrap();
    client.arg(scratch.join("listing"));

    let mut loads = BTreeMap::<i64, [i64; 2]>::new();
    for line in listing.lines() {
        let [id, base, address, size] =
            [0, 1, 2, 3].map(|n| line.split('\t').nth(n).unwrap().parse::<i64>().unwrap());
        let load = loads.entry(id).or_insert([base, 0]);
        load[1] = load[1].max(address + size);
    }
    for (id, [base, size]) in loads.iter().filter(|_| loads_objects) {
        let file = files.iter().find(|name| name.ends_with(&format!("_id_{id}.out"))).unwrap();
        client.args([id, base, size].map(i64::to_string)).arg(input.join(file));
    }
    let traces = Vec::from_iter(files.iter().filter(|name| name.ends_with(".att")));
    client.arg("--").args(traces.iter().flat_map(|name| [input.join(name), scratch.join(name)]));
    Run::of(&mut client).exits(0);

    // Without markers, the library gives GPU addresses.
    let place = |mut instruction: Instruction| {
        let holds = |&(_, &[base, size]): &(&i64, &[i64; 2])| {
            base > 0 && (base..base + size).contains(&instruction[5])
        };
        if let Some((&id, [base, _])) = loads.iter().find(holds).filter(|_| instruction[4] == 0) {
            (instruction[4], instruction[5]) = (id, instruction[5] - base);
        }
        instruction
    };
    let mut waves = Vec::new();
    for name in traces {
        for line in fs::read_to_string(scratch.join(name)).unwrap().lines() {
            let numbers = Vec::from_iter(line.split(' ').map(|word| word.parse().unwrap()));
            let (&head, rest) = numbers.split_first_chunk().unwrap();
            let instructions = rest.as_chunks().0.iter().copied().map(place).collect();
            waves.push(Wave { head, instructions });
        }
    }
    let mut exported = Vec::from_iter(&export.waves);
    exported.retain(|wave| !wave.instructions.is_empty());
    waves.retain(|wave| !wave.instructions.is_empty());
    exported.sort();
    waves.sort();
    assert_eq!(waves.len(), exported.len());
    for (mut wave, exported) in waves.into_iter().zip(exported) {
        export.convert(&mut wave, exported);
        assert_eq!(
            (wave.head, wave.instructions.len()),
            (exported.head, exported.instructions.len())
        );
        for (ours, theirs) in wave.instructions.iter().zip(&exported.instructions) {
            assert_eq!(ours, theirs, "in the wave {:?}", wave.head);
        }
    }
}

fn check_capture(case: &Path) {
    let name = case.file_name().unwrap().to_str().unwrap();
    if name == "gfx9-v2-garbage" {
        return common::skip("it has no export");
    }
    let (input, expected) = (case.join("input"), case.join("expected"));
    let listings = if expected.is_dir() { folders_in(&expected) } else { Vec::new() };
    let listing = fs::read_to_string(case.join("listing.tsv")).unwrap();
    check(&Export::of(&input, &listings), &input, &listing, false);
}

#[test]
fn fixtures() {
    for fixture in folders_in(&repository().join("fixtures")) {
        let export = Export::of(&fixture, &[]);
        assert!(!export.waves.is_empty());
        let next_addresses = export.texts.keys().skip(1).map(|pc| Some(pc[1])).chain([None]);
        let rows = export.texts.iter().zip(next_addresses).map(|(([id, address], text), next)| {
            format!("{id}\t0\t{address}\t{}\t{text}\n", next.map_or(4, |next| next - address))
        });
        let listing = String::from_iter(rows);
        [false, true].into_iter().for_each(|loads| check(&export, &fixture, &listing, loads));
    }
}

#[test]
fn real_code_objects() {
    let Some(captures) = common::real_captures() else { return };
    let mut checked = 0;
    for case in folders_in(&captures) {
        let name = case.file_name().unwrap().to_str().unwrap();
        let Some(input) = common::complete_capture(name) else { return };
        let listing = fs::read_to_string(case.join("listing.tsv")).unwrap();
        if !listing.is_empty() && files_under(&input).iter().any(|name| name.ends_with(".out")) {
            check(&Export::of(&input, &[]), &input, &listing, true);
            checked += 1;
        }
    }
    assert!(checked > 0);
}
