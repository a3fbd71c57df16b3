//! What a `ui_output` directory says, free of its own numbering of lines and kernels.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::{Value, json};

use crate::common::{files_under, read_json};

/// rocprofv3 links these instructions to the wrong waits, or to none (`docs/reference/export.md`).
const MISLINKED: &str =
    r"^(s_buffer_load|s_wait_(load|store)cnt_dscnt|s_waitcnt_\w+cnt|image_|flat_|\w+_atomic_)";

/// Lists of values, by what they describe.
pub struct Meaning {
    lists: BTreeMap<String, Vec<Value>>,
    /// The code object and address of each line.
    places: HashMap<u64, Value>,
    has_sound_links: bool,
}

/// rocprofv3 writes `null` for an empty list.
fn items(list: &Value) -> &[Value] {
    if list.is_null() { &[] } else { list.as_array().unwrap() }
}

impl Meaning {
    pub fn of(folder: &Path) -> Self {
        let mut meaning =
            Self { lists: BTreeMap::new(), places: HashMap::new(), has_sound_links: true };
        meaning.add_code(&read_json(folder.join("code.json")));
        meaning.add_statistics(folder);
        for name in files_under(folder).iter().filter(|name| name.ends_with(".json")) {
            meaning.add_file(name, &read_json(folder.join(name)));
        }
        meaning
    }

    pub fn assert_found_in(&self, ours: &Self) {
        for (what, expected) in &self.lists {
            let found = ours.lists.get(what).unwrap_or_else(|| panic!("there is no {what}"));
            for (index, (expected, found)) in expected.iter().zip(found).enumerate() {
                assert_eq!(found, expected, "item {index} of {what}");
            }
            assert_eq!(found.len(), expected.len(), "the length of {what}");
        }
    }

    fn add(&mut self, what: impl Into<String>, list: impl IntoIterator<Item = Value>) {
        self.lists.insert(what.into(), list.into_iter().collect());
    }

    fn place(&self, line: &Value) -> Value {
        self.places.get(&line.as_u64().unwrap()).cloned().unwrap_or_default()
    }

    fn add_code(&mut self, file: &Value) {
        let mislinked = regex::Regex::new(MISLINKED).unwrap();
        let mut rows = Vec::new();
        for (line, row) in items(&file["code"]).iter().enumerate() {
            assert_eq!(row[2], line);
            let text = row[0].as_str().unwrap();
            if !text.starts_with(';') {
                self.places.insert(line as u64, json!([row[4], row[5]]));
            }
            self.has_sound_links &= !mislinked.is_match(text);
            rows.push(json!([row[4], row[5], text, items(row)[6..10]]));
        }
        rows.sort_by_key(|row| (row[0].as_u64(), row[1].as_u64()));
        self.add("code", rows);
    }

    fn add_statistics(&mut self, folder: &Path) {
        let name = format!("stats_{}.csv", folder.file_name().unwrap().display());
        let mut reader = csv::ReaderBuilder::new();
        let table = reader.has_headers(false).from_path(folder.with_file_name(name)).unwrap();
        let rows = table.into_records().map(|row| row.unwrap().iter().take(7).collect());
        self.add("statistics", rows);
    }

    fn add_file(&mut self, name: &str, file: &Value) {
        match name {
            "filenames.json" => {
                let waves = Some(&file["wave_filenames"]).filter(|waves| **waves != json!({}));
                self.add(name, [file["gfxip"].clone(), file["gfxv"].clone(), json!(waves)]);
            }
            "occupancy.json" => self.add_occupancy(file),
            "realtime.json" => {
                let engines =
                    file.as_object().unwrap().iter().filter(|(key, _)| *key != "metadata");
                self.add(name, engines.map(|engine| json!(engine)));
            }
            _ if name.starts_with("wstates") => {
                let instants = items(&file["time"]).iter().zip(items(&file["state"]));
                self.add(name, instants.map(|instant| json!(instant)));
            }
            // AMD's releases differ in which empty samples they add for quiet periods.
            _ if name.ends_with("_perfcounter.json") => {
                let counted = |sample: &&Value| items(sample)[1..5].iter().any(|count| count != 0);
                self.add(name, items(&file["data"]).iter().filter(counted).cloned());
            }
            _ if name.contains("_wv") => self.add_wave(name, &file["wave"]),
            _ => {}
        }
    }

    fn add_occupancy(&mut self, file: &Value) {
        let engines =
            file.as_object().unwrap().iter().filter(|(key, _)| key.parse::<u32>().is_ok());
        for (engine, rows) in engines {
            let rows = items(rows).iter();
            self.add(format!("occupancy {engine}"), rows.clone().map(|row| json!(items(row)[..5])));
            // Where rocprofv3 has only an address, we may have a name.
            let names = rows.map(|row| file["dispatches"][row[5].to_string()].clone());
            let unnamed = names.clone().any(|name| name.as_str().unwrap().contains(" / 0x"));
            if !unnamed && !self.places.is_empty() {
                self.add(format!("kernels {engine}"), names);
            }
        }
    }

    fn add_wave(&mut self, name: &str, wave: &Value) {
        self.add(name, ["cu", "simd", "slot", "id", "begin", "end"].map(|key| wave[key].clone()));
        self.add(format!("timeline of {name}"), items(&wave["timeline"]).to_vec());

        let execution = |row: &Value| json!([items(row)[..4], self.place(&row[4])]);
        let executions: Vec<_> = items(&wave["instructions"]).iter().map(execution).collect();
        self.add(format!("instructions of {name}"), executions);

        let link = |row: &Value| {
            let sources = items(&row[1]).iter().map(|source| self.place(&source[0]));
            std::iter::once(self.place(&row[0])).chain(sources).collect()
        };
        if self.has_sound_links {
            let links: Vec<Value> = items(&wave["waitcnt"]).iter().map(link).collect();
            self.add(format!("waits of {name}"), links);
        }
    }
}
