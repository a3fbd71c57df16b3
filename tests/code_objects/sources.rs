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

/// Whether the export with these flags holds `text`. The page must agree on whether it has any.
fn is_copied(shop: &Workshop, flags: &str, text: &str) -> bool {
    let copies = shop.export(flags)["sources"].take();
    let is_text =
        |name: &Value| shop.read(&format!("out/{}", name.as_str().unwrap())) == text.as_bytes();
    let page = shop.sqtt(&format!("report capture -o - {flags}")).exits(0).stderr;
    assert_eq!(page.contains("with the text of"), copies != json!([]), "{flags}");
    copies.as_array().unwrap().iter().any(is_text)
}

#[test]
fn a_file_that_a_capture_merely_names_is_not_copied_nor_is_its_existence_told() {
    let shop = Workshop::new();
    naming(&shop, &["mine.py", &shop.path("mine.py").display().to_string(), "../mine.py"]);
    let absent = shop.export("");
    shop.write("mine.py", "private");
    assert!(!is_copied(&shop, "", "private"));
    assert_eq!(shop.export(""), absent);
    assert!(is_copied(&shop, "--sources .", "private"));
    // The folder that the user works in is not the capture's, even if it is given as that.
    fs::rename(shop.path("capture").join(DIRECTORY), shop.path(DIRECTORY)).unwrap();
    let trace = "7_1_shader_engine_0_1.att";
    fs::rename(shop.path("capture").join(trace), shop.path(trace)).unwrap();
    fs::remove_dir_all(shop.path("out")).unwrap();
    assert!(!shop.sqtt("report . -o -").exits(0).stdout.contains("id=\"blob-f0\""));
}

#[cfg(unix)]
#[test]
fn nothing_leads_out_of_a_folder_that_was_given() {
    let shop = Workshop::new();
    shop.write("private/mine.py", "private");
    shop.write("src/k.hip", "kernel");
    std::os::unix::fs::symlink("../private/mine.py", shop.path("src/link.py")).unwrap();
    std::os::unix::fs::symlink("../private", shop.path("src/linked")).unwrap();
    let absolute = shop.path("private/mine.py").display().to_string();
    let doubled = format!("/ci/{absolute}");
    let escapes =
        ["/ci/../private/mine.py", "/ci/link.py", "/ci/linked/mine.py", &absolute, &doubled];
    naming(&shop, &[&escapes[..], &["/ci/k.hip"]].concat());
    for flags in ["--sources src", "--source-map /ci=src"] {
        assert!(is_copied(&shop, flags, "kernel"));
        assert_eq!(shop.export(flags)["sources"].as_array().unwrap().len(), 1, "{flags}");
    }
    shop.sqtt("export capture -o out --sources misspelt").exits(2);
}

#[cfg(unix)]
#[test]
fn the_captures_snapshots_come_first_and_cannot_be_links() {
    let shop = Workshop::new();
    shop.write("k.hip", "edited");
    naming(&shop, &["k.hip"]);
    let inside = |name: &str| format!("capture/{DIRECTORY}/{name}");
    shop.write(&inside("snapshots.json"), r#"{"k.hip": "source_0_k.hip"}"#);
    std::os::unix::fs::symlink("../../k.hip", shop.path(&inside("source_0_k.hip"))).unwrap();
    assert!(!is_copied(&shop, "", "edited"));
    fs::remove_file(shop.path(&inside("source_0_k.hip"))).unwrap();
    shop.write(&inside("source_0_k.hip"), "as compiled");
    assert!(is_copied(&shop, "", "as compiled") && is_copied(&shop, "--sources .", "as compiled"));
}

#[test]
fn a_file_beside_the_traces_is_the_captures_if_their_folder_is() {
    let shop = Workshop::new();
    shop.write("capture/k.hip", "kernel");
    naming(&shop, &["/ci/k.hip"]);
    assert!(is_copied(&shop, "", "kernel"));
    let files = format!("capture/7_1_shader_engine_0_1.att --code capture/{DIRECTORY}/code.json");
    let said = shop.sqtt(&format!("report {files}")).exits(0).stderr;
    assert!(said.contains("lacks the text of 1 source file"), "{said}");
}

#[test]
fn a_file_that_is_newer_than_the_capture_is_marked_and_stays_so() {
    let shop = Workshop::new();
    shop.write("k.hip", "kernel");
    naming(&shop, &["k.hip"]);
    assert_eq!(codes(&shop.export("--sources .")), ["listing-used"]);
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    fs::File::options().write(true).open(shop.path("k.hip")).unwrap().set_modified(later).unwrap();
    assert_eq!(codes(&shop.export("--sources .")), ["listing-used", "source-changed"]);
    assert_eq!(shop.exported("snapshots.json"), json!({"k.hip": "source_0-changed_k.hip"}));
    for input in ["capture --sources .", "out"] {
        let said = shop.sqtt(&format!("report {input}")).exits(0).stderr;
        assert!(said.contains("marks 1 source file as changed"), "{said}");
    }
}

#[test]
fn the_checksum_in_the_code_object_admits_only_the_file_that_was_compiled() {
    let (shop, fixture) = (Workshop::new(), crate::common::fixture("gfx1030"));
    for name in crate::common::files_under(&fixture) {
        shop.write(&format!("capture/{name}"), fs::read(fixture.join(&name)).unwrap());
    }
    let compiled = fs::read_to_string(fixture.with_file_name("gemm.c")).unwrap();
    let edited = format!("// One line more.\n{compiled}");
    shop.write("fixtures/gemm.c", &compiled);
    assert!(is_copied(&shop, "", &compiled));
    assert_eq!(codes(&shop.export("--sources fixtures")), [""; 0]);
    shop.write("fixtures/gemm.c", &edited);
    assert!(!is_copied(&shop, "", &edited));
    assert_eq!(codes(&shop.export("--sources fixtures")), ["source-changed"]);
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
    let dispatch = shop.export("--sources .");

    let tree = shop.exported("snapshots.json");
    schema::assert_valid("snapshots", &tree);
    assert_eq!(copy(&shop, &tree["."]["src"]["k.hip"]), b"kernel");
    assert_eq!(copy(&shop, tree["/"].pointer(&absolute).unwrap()), b"library");
    let names = ["source_0_k.hip", "source_1_k.hip"].map(|name| format!("{DIRECTORY}/{name}"));
    assert_eq!(dispatch["sources"], json!(names));
    assert!(names.iter().all(|name| dispatch["files"].as_array().unwrap().contains(&json!(name))));

    let manifest = shop.read("out/manifest.json");
    let stdout = shop.sqtt("export capture -o out --jobs 1 --sources .").exits(0).stdout;
    assert!(stdout.contains("2 of them copied source code"), "{stdout}");
    assert_eq!((shop.read("out/manifest.json"), shop.exported("snapshots.json")), (manifest, tree));
    assert_eq!(shop.export("--gzip --sources .")["sources"], json!(names.map(|name| name + ".gz")));
}

#[test]
fn moved_sources_are_found_through_the_map_and_keep_their_paths() {
    let shop = Workshop::new();
    shop.write("here/gpu/k.hip", "kernel");
    shop.write("headers/x.h", "header");
    naming(&shop, &["/absent/ci/gpu/k.hip", "/absent/sdk/x.h"]);
    let dispatch = shop.export("");
    assert!(refusals(&dispatch).contains("2 of 2 source files (neither in the capture nor"));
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
    assert_eq!(shop.export("--sources .")["sources"].as_array().unwrap().len(), 1);
    let said = shop.sqtt("export capture -o out -f rgp --no-sources").exits(0).stderr;
    assert!(said.contains("still holds 1 source file"), "{said}");
    let dispatch = shop.export("--no-sources --sources .");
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

    let dispatch = shop.export("--strict --sources .");
    assert_eq!(shop.exported("snapshots.json"), json!({"fine.c": "source_0_fine.c"}));
    assert_eq!(dispatch["sources"], json!([format!("{DIRECTORY}/source_0_fine.c")]));
    let message = refusals(&dispatch);
    assert!(message.contains("11 of 12 source files (not taken for source code: "), "{message}");
    assert!(message.contains("and 7 more; larger than 4 MiB: huge.c)"), "{message}");
}

#[cfg(unix)]
#[test]
fn odd_names_give_plain_copies() {
    let shop = Workshop::new();
    let long = "é".repeat(120) + ".c";
    for name in ["a \"b\":\n.c", &long] {
        shop.write(name, name);
        naming(&shop, &[name]);
        shop.export("--sources .");
        let copied = &shop.exported("snapshots.json")[name];
        assert_eq!(copy(&shop, copied), name.as_bytes());
        assert!(copied.as_str().unwrap().chars().all(|c| c.is_alphanumeric() || "_.".contains(c)));
    }
}
