//! Which source files an export copies.

use std::fs;

use serde_json::{Value, json};

use crate::common::schema;
use crate::workshop::*;

/// A capture whose listing says that its one instruction was inlined through all of `paths`.
fn naming(shop: &Workshop, paths: &[&str]) {
    let source = paths.iter().map(|path| format!("{path}:1")).collect::<Vec<_>>().join(" -> ");
    let rows = [("; k", "", 256), ("v_mov_b32_e32 v0, 0", &source, 256), ("s_endpgm", "", 260)];
    let rows = rows.map(|(text, source, address)| json!([text, 0, 0, source, 1, address, 0, 0]));
    shop.write(&format!("capture/{DIRECTORY}/code.json"), json!({ "code": rows }).to_string());
    shop.trace(256, ONE_VALU);
}

fn copy(shop: &Workshop, name: &Value) -> Vec<u8> {
    shop.read(&format!("out/{DIRECTORY}/{}", name.as_str().unwrap()))
}

fn refusals(dispatch: &Value) -> &str {
    assert_eq!(codes(dispatch), ["listing-used", "source-not-copied"]);
    dispatch["diagnostics"][1]["message"].as_str().unwrap()
}

#[test]
fn copies_are_found_under_the_very_path_that_the_listing_has() {
    let shop = Workshop::new();
    shop.write("src/k.hip", "kernel");
    shop.write("lib/k.hip", "library");
    let absolute = shop.path("src/../lib/k.hip").display().to_string();
    naming(&shop, &["./src/k.hip", &absolute]);
    let dispatch = shop.export("");

    let tree = shop.exported("snapshots.json");
    schema::assert_valid("snapshots", &tree);
    assert_eq!(copy(&shop, &tree["."]["src"]["k.hip"]), b"kernel");
    assert_eq!(copy(&shop, tree["/"].pointer(&absolute).unwrap()), b"library");
    let names = ["source_0_k.hip", "source_1_k.hip"].map(|name| format!("{DIRECTORY}/{name}"));
    assert_eq!(dispatch["sources"], json!(names));
    assert!(names.iter().all(|name| dispatch["files"].as_array().unwrap().contains(&json!(name))));

    let manifest = shop.read("out/manifest.json");
    let stdout = shop.sqtt("export capture -o out --jobs 1").exits(0).stdout;
    assert!(stdout.contains("2 of them copied source code"), "{stdout}");
    assert_eq!((shop.read("out/manifest.json"), shop.exported("snapshots.json")), (manifest, tree));
    assert_eq!(shop.export("--gzip")["sources"], json!(names.map(|name| name + ".gz")));
}

#[test]
fn moved_sources_are_found_through_the_map_and_keep_their_paths() {
    let shop = Workshop::new();
    shop.write("here/gpu/k.hip", "kernel");
    shop.write("headers/x.h", "header");
    naming(&shop, &["/absent/ci/gpu/k.hip", "/absent/sdk/x.h"]);
    let dispatch = shop.export("");
    assert!(refusals(&dispatch).contains("2 of 2 source files (not found: k.hip, x.h)"));
    assert!(!dispatch.to_string().contains("/absent"));
    assert!(!shop.path(&format!("out/{DIRECTORY}/snapshots.json")).exists());

    let dispatch = shop.export("--source-map /absent/ci=here --source-map /absent/sdk/=headers/");
    assert_eq!(codes(&dispatch), ["listing-used"]);
    let tree = &shop.exported("snapshots.json")["/"]["absent"];
    assert_eq!(copy(&shop, &tree["ci"]["gpu"]["k.hip"]), b"kernel");
    assert_eq!(copy(&shop, &tree["sdk"]["x.h"]), b"header");

    for map in ["here", "=here", "/absent=", "/absent=misspelt"] {
        shop.sqtt(&format!("export capture -o out --source-map {map}")).exits(2);
    }
}

#[test]
fn no_sources_copies_nothing_and_says_nothing() {
    let shop = Workshop::new();
    shop.write("k.hip", "kernel");
    naming(&shop, &["k.hip", "absent.hip"]);
    assert_eq!(shop.export("")["sources"].as_array().unwrap().len(), 1);
    let dispatch = shop.export("--no-sources");
    assert_eq!((&dispatch["sources"], codes(&dispatch)), (&json!([]), vec!["listing-used"]));
    let files = fs::read_dir(shop.path("out").join(DIRECTORY)).unwrap();
    let names: Vec<_> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert!(!names.iter().any(|name| name.starts_with("source") || name.starts_with("snapshots")));
}

#[cfg(unix)]
#[test]
fn a_strangers_capture_gets_nothing_but_source_code() {
    let shop = Workshop::new();
    let private =
        ["etc/passwd", "home/.ssh/id_rsa", "home/.ssh/keys.py", "home/.env", "home/key.pem"];
    private.iter().for_each(|name| shop.write(name, "private"));
    shop.write("program.c", "private\0");
    shop.write("huge.c", vec![b' '; (4 << 20) + 1]);
    shop.write("folder.c/inside", "private");
    std::os::unix::fs::symlink("etc/passwd", shop.path("link.c")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(shop.path("pipe.c")).status().unwrap().success()
    );
    shop.write("fine.c", "fine");
    let deep = "./".repeat(500) + "fine.c";
    let others = ["program.c", "huge.c", "folder.c", "link.c", "pipe.c", &deep, "fine.c"];
    naming(&shop, &[&private[..], &others].concat());

    let dispatch = shop.export("--strict");
    assert_eq!(shop.exported("snapshots.json"), json!({"fine.c": "source_0_fine.c"}));
    assert_eq!(dispatch["sources"], json!([format!("{DIRECTORY}/source_0_fine.c")]));
    let message = refusals(&dispatch);
    assert!(message.contains("11 of 12 source files (not taken for source code: "), "{message}");
    assert!(message.ends_with("and 7 more; larger than 4 MiB: huge.c)"), "{message}");
}

#[cfg(unix)]
#[test]
fn odd_names_give_plain_copies() {
    let shop = Workshop::new();
    let long = "é".repeat(120) + ".c";
    for name in ["a \"b\":\n.c", &long] {
        shop.write(name, name);
        naming(&shop, &[name]);
        shop.export("");
        let copied = &shop.exported("snapshots.json")[name];
        assert_eq!(copy(&shop, copied), name.as_bytes());
        assert!(copied.as_str().unwrap().chars().all(|c| c.is_alphanumeric() || "_.".contains(c)));
    }
}
