//! Checking JSON against `schemas/`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

fn path(name: &str) -> PathBuf {
    super::repository().join(format!("schemas/{name}.schema.json"))
}

/// The schema `name`, but refusing keys that it does not describe. The published one allows them,
/// since later releases may add some.
pub fn validator(name: &str) -> jsonschema::Validator {
    fn close(schema: &mut Value) {
        match schema {
            Value::Object(keys) => {
                keys.values_mut().for_each(close);
                if keys.contains_key("properties") && keys.contains_key("type") {
                    keys.entry("additionalProperties").or_insert(false.into());
                }
            }
            Value::Array(items) => items.iter_mut().for_each(close),
            _ => {}
        }
    }
    let mut schema = super::read_json(path(name));
    close(&mut schema);
    jsonschema::validator_for(&schema).unwrap()
}

#[track_caller]
pub fn assert_valid(name: &str, value: &Value) {
    assert_accepted(&validator(name), name, value);
}

#[track_caller]
fn assert_accepted(validator: &jsonschema::Validator, name: &str, value: &Value) {
    if let Err(error) = validator.validate(value) {
        let text: String = error.to_string().chars().take(300).collect();
        panic!("not a valid {name} at {}: {text}", error.instance_path());
    }
}

/// Checks that the schema `name` is what `T` generates, or rewrites it when blessing.
#[track_caller]
pub fn assert_generated_from<T: schemars::JsonSchema>(name: &str) {
    let generator = schemars::generate::SchemaSettings::default().for_serialize().into_generator();
    assert_stored(name, &generator.into_root_schema_for::<T>());
}

/// Checks that `schemas/` holds `schema` as `name`, or rewrites it when blessing.
#[track_caller]
pub fn assert_stored(name: &str, schema: &schemars::Schema) {
    let text = serde_json::to_string_pretty(schema).unwrap() + "\n";
    if super::blessing() {
        std::fs::write(path(name), &text).unwrap();
    }
    let stored = std::fs::read_to_string(path(name)).unwrap_or_default();
    assert!(stored == text, "schemas/{name}.schema.json is out of date; run with SQTT_BLESS=1");
}

/// Checks every JSON file of the export in `out`, and returns the schemas that were used.
pub fn assert_valid_export(out: &Path) -> BTreeSet<&'static str> {
    const BY_PART_OF_NAME: [(&str, &str); 11] = [
        ("manifest", "manifest"),
        ("filenames", "filenames"),
        ("code", "code"),
        ("occupancy", "occupancy"),
        ("realtime", "realtime"),
        ("snapshots", "snapshots"),
        ("wstates", "wstates"),
        ("shaderdata_", "shaderdata"),
        ("other_simd_", "other_simd"),
        ("_perfcounter", "perfcounter"),
        ("_wv", "wave"),
    ];
    let mut validators = BTreeMap::new();
    for name in super::files_under(out).iter().filter(|name| name.ends_with(".json")) {
        let known = BY_PART_OF_NAME.iter().find(|(part, _)| name.contains(part));
        let &(_, schema) = known.unwrap_or_else(|| panic!("{name} has no schema"));
        let validator = validators.entry(schema).or_insert_with(|| validator(schema));
        let mut file = super::read_json(out.join(name));
        abridge(&mut file);
        assert_accepted(validator, name, &file);
    }
    validators.into_keys().collect()
}

/// Keeps the ends of each long array of numbers' rows, which one loop has written alike. Checking
/// them all would need an optimised validator, and that takes a minute to compile.
fn abridge(value: &mut Value) {
    const KEPT_AT_EACH_END: usize = 20;
    let is_numbers = |row: &Value| row.is_number() || row[0].is_number();
    match value {
        Value::Array(rows) if rows.len() > 2 * KEPT_AT_EACH_END && rows.iter().all(is_numbers) => {
            rows.drain(KEPT_AT_EACH_END..rows.len() - KEPT_AT_EACH_END);
        }
        Value::Object(keys) => keys.values_mut().for_each(abridge),
        _ => {}
    }
}
