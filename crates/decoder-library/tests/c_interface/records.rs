//! Every real capture against the records that AMD's decoder 0.1.6 reports for it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use rocprof_trace_decoder::abi::{Pc, status};

use crate::client::Client;

pub fn traces_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "att"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

/// Each instruction by its place in its object, and by its GPU address.
pub fn read_listing(path: &Path) -> HashMap<Pc, (String, u64)> {
    let mut code = HashMap::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        let columns: Vec<&str> = line.splitn(5, '\t').collect();
        let [code_object, base, address, size] = [0, 1, 2, 3].map(|i| columns[i].parse().unwrap());
        for pc in [Pc { address, code_object }, Pc { address: base + address, code_object: 0 }] {
            code.insert(pc, (columns[4].to_owned(), size));
        }
    }
    code
}

pub fn check(case: &Path) {
    let code = read_listing(&case.join("listing.tsv"));
    let mut compared = 0;

    for trace in traces_in(&case.join("input")) {
        let mut client = Client {
            buffers: vec![fs::read(&trace).unwrap()],
            code: code.clone(),
            ..Client::default()
        };
        let result = client.parse();
        let name = trace.file_stem().unwrap().to_string_lossy();
        if case.ends_with("gfx9-v2-garbage") {
            assert_eq!((result, client.lines.len()), (status::INVALID_SHADER_DATA, 0));
            continue;
        }
        assert_eq!(result, status::SUCCESS, "{name}");

        let stored = File::open(case.join(format!("records/{name}.txt.gz"))).unwrap();
        let expected = io::read_to_string(GzDecoder::new(stored)).unwrap();
        // That release has no events or dispatch records.
        client.lines.retain(|line| !line.starts_with("event") && !line.starts_with("dispatch"));
        for (number, (ours, theirs)) in client.lines.iter().zip(expected.lines()).enumerate() {
            let excused =
                case.ends_with("gfx950-counters") && only_adds_a_code_object(ours, theirs);
            assert!(
                ours == theirs || excused,
                "{name}, line {}: `{ours}`, not `{theirs}`",
                number + 1
            );
        }
        assert_eq!(client.lines.len(), expected.lines().count(), "{name}");
        compared += 1;
    }
    let stored = fs::read_dir(case.join("records")).map_or(0, Iterator::count);
    assert_eq!(compared, stored, "some stored records have no trace");
}

/// AMD's decoder ignores markers without their signature, and so lacks PCs that we find. The test
/// of the export checks those against what rocprofv3 wrote on the GPU machine.
fn only_adds_a_code_object(ours: &str, theirs: &str) -> bool {
    let (ours, theirs): (Vec<_>, Vec<_>) = (ours.split(' ').collect(), theirs.split(' ').collect());
    match (&ours[..], &theirs[..]) {
        (
            [kind @ ("inst" | "occupancy"), our_rest @ .., "3", _],
            [their_kind, their_rest @ .., "0", _],
        ) => (kind, our_rest) == (their_kind, their_rest),
        _ => false,
    }
}
