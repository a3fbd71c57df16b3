//! How a page is written, and how large it gets.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::common::{Run, files_under, fixture, real_capture, sqtt};

fn report(capture: &Path, page: &Path, flag: &str) -> Run {
    sqtt(&[&"report", &capture, &"-o", &page, &flag])
}

fn size(page: &Path) -> u64 {
    page.metadata().unwrap().len()
}

#[test]
fn a_real_gemm_fits_three_megabytes_with_every_instruction() {
    let Some(capture) = real_capture("gfx950-triton-gemm") else { return };
    let folder = TempDir::new().unwrap();
    let page = folder.path().join("report.html");
    let run = sqtt(&[&"report", &capture, &"-o", &page]).exits(0);
    assert!(!run.stderr.contains("totals for the rest"), "{}", run.stderr);
    assert!(size(&page) <= 3_000_000, "{}", size(&page));
}

#[test]
fn detail_gives_way_to_the_size_limit() {
    let (folder, capture) = (TempDir::new().unwrap(), fixture("gfx942"));
    let page = folder.path().join("report.html");
    report(&capture, &page, "--max-size=20").exits(0);
    let most = size(&page) - 10;
    let run = report(&capture, &page, &format!("--max-size={}", most as f64 / 1e6)).exits(0);
    assert!(size(&page) <= most, "{} > {most}", size(&page));
    assert!(run.stderr.contains("single instructions for 12 of 24 waves"), "{}", run.stderr);
    let run = report(&capture, &page, "--max-size=0.01").exits(0);
    assert!(run.stderr.contains("the totals alone exceed"), "{}", run.stderr);
}

/// `count` launches of the fixtures' kernel.
fn launches(count: u32) -> TempDir {
    let (capture, original) = (TempDir::new().unwrap(), fixture("gfx942"));
    let copy = |from: &str, to: &str| fs::copy(original.join(from), capture.path().join(to));
    copy("demo_gfx942_code_object_id_1.out", "demo_gfx942_code_object_id_1.out").unwrap();
    for id in 1..=count {
        copy("demo_1_shader_engine_0_1.att", &format!("demo_1_shader_engine_0_{id}.att")).unwrap();
    }
    capture
}

#[test]
fn many_launches_are_one_row_of_a_page_that_keeps_its_size() {
    let (folder, capture) = (TempDir::new().unwrap(), launches(20));
    let (page, capture) = (folder.path().join("page.html"), capture.path());
    let of_report = report(capture, &page, "--max-size=0.15").exits(0);
    let report_text = fs::read_to_string(&page).unwrap();
    let of_diff = sqtt(&[&"diff", &capture, &capture, &"--max-size=0.15", &"--html", &page]);
    let diff_text = fs::read_to_string(&page).unwrap();
    let pages =
        [(of_report, report_text, 'd', "dispatches"), (of_diff, diff_text, 'c', "comparisons")];
    for (run, text, letter, noun) in pages {
        assert!(text.len() <= 150_000, "{}", text.len());
        let row = &blob(&text, "index")["picker"][0];
        assert_eq!(row["launches"].as_array().unwrap().len(), 20);
        let is_held = |position: &u64| text.contains(&format!("id=\"blob-{letter}{position}\""));
        assert!(is_held(&row["typical"].as_u64().unwrap()));
        let note =
            format!("only the elapsed time of {} {noun}", 20 - (0..20).filter(is_held).count());
        assert!(run.stderr.contains(&note), "{}", run.stderr);
        assert!(!run.stderr.contains("totals for the rest"), "{}", run.stderr);
    }
}

#[test]
fn a_dispatch_that_is_drawn_in_a_second_pass_is_the_same() {
    let [few, many] = [2, 20].map(|count| {
        let page = report(launches(count).path(), "-".as_ref(), "--no-sources").exits(0).stdout;
        let mut dispatch = blob(&page, "d1");
        assert!(dispatch["cards"].take().to_string().contains("--dispatch 2"));
        dispatch
    });
    assert!(few == many);
}

#[test]
fn a_dash_stands_for_stdout() {
    let (folder, capture) = (TempDir::new().unwrap(), fixture("gfx942"));
    let page = folder.path().join("report.html");
    report(&capture, &page, "--no-sources").exits(0);
    let printed = report(&capture, "-".as_ref(), "--no-sources").exits(0).stdout;
    assert!(printed == fs::read_to_string(page).unwrap());
    sqtt(&[&"diff", &capture, &capture, &"--html", &"-"]).exits(2);
    sqtt(&[&"export", &capture, &"-o", &"-"]).exits(2);
}

#[test]
fn detail_can_be_chosen_by_time() {
    let folder = TempDir::new().unwrap();
    // On each engine, eight waves end before cycle 20,000 and four more follow.
    let run = report(&fixture("gfx942"), &folder.path().join("page"), "--detail=0:20,000-");
    assert!(run.stderr.contains("single instructions for 4 of 24 waves"), "{}", run.stderr);
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let folder = TempDir::new().unwrap();
    let page = folder.path().join("report.html");
    let [one, many] = ["--jobs=1", "--jobs=5"].map(|jobs| {
        report(&fixture("gfx942"), &page, jobs).exits(0);
        fs::read(&page).unwrap()
    });
    assert!(one == many);
}

#[test]
fn sources_are_announced_and_can_be_left_out() {
    let folder = TempDir::new().unwrap();
    let page = folder.path().join("report.html");
    for (flag, has_text) in [("--jobs=1", true), ("--no-sources", false)] {
        let run = report(&fixture("gfx942"), &page, flag).exits(0);
        assert_eq!(run.stderr.contains("with the text of 1 source file"), has_text);
        assert_eq!(fs::read_to_string(&page).unwrap().contains("id=\"blob-f0\""), has_text);
    }
}

#[test]
fn a_failure_leaves_an_earlier_page_and_other_files_alone() {
    let (folder, capture) = (TempDir::new().unwrap(), fixture("gfx942"));
    let [page, other] = ["report.html", "notes.html"].map(|name| folder.path().join(name));
    fs::write(&other, "mine").unwrap();
    report(&capture, &other, "--jobs=1").exits(1);
    sqtt(&[&"diff", &capture, &capture, &"--html", &other]).exits(1);
    assert_eq!(fs::read_to_string(&other).unwrap(), "mine");

    report(&capture, &page, "--jobs=1").exits(0);
    let earlier = fs::read(&page).unwrap();
    let run = report(&capture, &page, "--detail=7").exits(2);
    assert!(run.stderr.contains("shader engine 7 traced no wave"), "{}", run.stderr);
    assert!(fs::read(&page).unwrap() == earlier);
    assert_eq!(files_under(folder.path()), ["notes.html", "report.html"]);
}

#[test]
fn a_failed_check_still_writes_its_page_and_prints_the_same() {
    let folder = TempDir::new().unwrap();
    let page = folder.path().join("diff.html");
    let [a, b] = ["gfx1100", "gfx1201"].map(fixture);
    let statuses = [[&a, &b], [&b, &a]].map(|[before, after]| {
        _ = fs::remove_file(&page);
        let plain = sqtt(&[&"diff", before, after, &"--max-regression=0"]);
        let paged = sqtt(&[&"diff", before, after, &"--max-regression=0", &"--html", &page]);
        assert_eq!((paged.status, &paged.stdout), (plain.status, &plain.stdout));
        assert!(size(&page) > 0);
        paged.status
    });
    assert!(statuses.contains(&Some(3)), "{statuses:?}");
    sqtt(&[&"diff", &a, &b, &"--max-size=1"]).exits(2);
}

#[test]
fn an_edited_page_is_not_replaced_and_one_without_a_checksum_is_kept() {
    let (folder, capture) = (TempDir::new().unwrap(), fixture("gfx1030"));
    let page = folder.path().join("report.html");
    report(&capture, &page, "--jobs=1").exits(0);
    let written = fs::read_to_string(&page).unwrap();
    for edited in [written.replace("<title>sqtt", "<title>mine"), format!("{written}<p>Mine")] {
        fs::write(&page, &edited).unwrap();
        assert!(report(&capture, &page, "--jobs=1").exits(1).stderr.contains("was edited"));
        assert!(fs::read_to_string(&page).unwrap() == edited);
    }
    // Release 0.1.0 ended a page so.
    let unsealed = &written[..written.rfind("<!-- sqtt").unwrap()];
    fs::write(&page, unsealed).unwrap();
    assert!(report(&capture, &page, "--jobs=1").exits(0).stderr.contains("report.earlier-1.html"));
    assert!(fs::read_to_string(page.with_extension("earlier-1.html")).unwrap() == unsealed);
}

/// The JSON that a page stores under `name`.
fn blob(page: &str, name: &str) -> serde_json::Value {
    let text = page.split_once(&format!("id=\"blob-{name}\">")).unwrap().1.split('<').next();
    let packed = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, text.unwrap()).unwrap();
    serde_json::from_reader(flate2::read::ZlibDecoder::new(&packed[..])).unwrap()
}

#[test]
fn counter_tracks_add_up_to_what_rocprofv3_exported() {
    let Some(capture) = real_capture("gfx950-counters") else { return };
    let page = report(&capture.join("input"), "-".as_ref(), "--no-sources").exits(0).stdout;
    let (dispatch, mut tracks) = (blob(&page, "d0"), 0);
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    for engine in dispatch["engines"].as_array().unwrap() {
        let name =
            format!("ui_output_agent_32617_dispatch_3/se{}_perfcounter.json", engine["engine"]);
        let path = capture.join("expected").join(name);
        let Some(file) = path.exists().then(|| crate::common::read_json(path)) else { continue };
        let sum = |counter: usize| -> f64 {
            let rows = file["data"].as_array().unwrap().iter().filter(|row| row[6] == counter / 4);
            rows.map(|row| number(&row[1 + counter % 4])).sum()
        };
        let expected = Vec::from_iter((0..8).map(sum).filter(|&sum| sum > 0.0));
        let series = engine["series"].as_array().unwrap().iter();
        let series = Vec::from_iter(series.filter(|series| series["unit"] == "per cycle"));
        assert_eq!(series.len(), expected.len(), "engine {}", engine["engine"]);
        for (series, expected) in series.into_iter().zip(expected) {
            let levels: f64 = series["values"].as_array().unwrap().iter().map(number).sum();
            let drawn = levels * number(&series["step"]);
            // Levels are rounded to a thousandth.
            let rounding = number(&engine["end"]) * 0.0005;
            assert!(
                (drawn - expected).abs() <= rounding,
                "{drawn} for {expected}: {}",
                engine["engine"]
            );
            tracks += 1;
        }
    }
    assert!(tracks >= 8);
}

#[test]
fn rocprofv3s_snapshots_give_the_sources() {
    let Some(capture) = crate::common::complete_capture("old-export") else { return };
    let run = report(&capture, "-".as_ref(), "--jobs=1").exits(0);
    assert!(run.stderr.contains("with the text of 3 source files"), "{}", run.stderr);
}
