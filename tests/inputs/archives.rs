//! Captures that are packed as people send them.

use sqtt::Family;

use crate::builders::archive::{below, gzip, tar, tar_header, zip};
use crate::builders::pickle::profile;
use crate::builders::{att, results, rocprof_capture, saxpy};
use crate::scratch::{Files, Reading, Scratch, assert_fails, files_in};

fn capture() -> Files {
    let kernel = saxpy(Family::Gfx9);
    let mut files = rocprof_capture(kernel);
    files.insert("7_results.db".into(), results::database(kernel, ""));
    files
}

fn exported(scratch: &Scratch, input: &str) -> Files {
    scratch.export(&format!("{input} --strict"));
    files_in(scratch.path("out"))
}

#[test]
fn an_archive_exports_to_the_same_bytes_as_its_folder_whatever_its_name() {
    let files = below("host/", &capture());
    let scratch = Scratch::holding(&files);
    let expected = exported(&scratch, "in");
    for archive in [tar(&files), gzip(&tar(&files)), zip(&files), tar(&below("./", &files))] {
        scratch.write("attachment.bin", archive);
        assert!(exported(&scratch, "attachment.bin") == expected);
    }
}

#[test]
fn gzipped_files_are_read_wherever_they_lie() {
    let files: Files = capture().into_iter().map(|(name, b)| (name + ".gz", gzip(&b))).collect();
    let expected = Reading::of_files(&capture()).whole().waves;
    assert_eq!(Reading::of_files(&files).whole().waves, expected);
    assert_eq!(Reading::of_bytes(&zip(&files)).whole().waves, expected);

    let pickle = profile(&crate::tinygrad::events(saxpy(Family::Gfx11)));
    let frame = crate::rgp::frame(Family::Gfx11).classic();
    for container in [pickle, frame] {
        Reading::of_bytes(&gzip(&container)).whole();
        Reading::of_bytes(&tar(&[("member".into(), container)].into())).whole();
    }
}

#[test]
fn an_archive_in_a_folder_counts_only_if_it_is_not_unpacked_there() {
    let scratch = Scratch::new();
    scratch.write("in/trace.zip", zip(&capture()));
    assert_eq!(Reading::of(scratch.path("in")).whole().waves.len(), 4);
    scratch.write_all("in/", &capture());
    scratch.write("in/weights.pt", zip(&capture()));
    let reading = Reading::of(scratch.path("in"));
    assert_eq!((reading.waves.len(), reading.problems()), (4, vec!["ignored-file"]));
    assert_eq!(reading.says("ignored-file", "their copy").file.as_deref(), Some("trace.zip"));
}

#[test]
fn the_twins_that_macos_adds_are_passed_over() {
    let mut files = capture();
    files.insert(format!("__MACOSX/._{}", att(0, 1)), b"\0\x05\x16\x07".into());
    assert_eq!(Reading::of_bytes(&zip(&files)).whole().waves.len(), 4);
}

#[test]
fn members_cannot_lead_out_of_their_folder() {
    let scratch = Scratch::new();
    for prefix in ["../".into(), "..\\".into(), format!("{}/", scratch.path("x").display())] {
        let files = below(&prefix, &capture());
        for archive in [tar(&files), zip(&files)] {
            scratch.write("in/archive", archive);
            let manifest = scratch.export("in/archive --strict");
            let input = manifest["dispatches"][0]["inputs"][0].as_str().unwrap();
            assert!(!input.starts_with(['/', '.']), "{input}");
            let outside = |name: &String| !name.starts_with("out/");
            assert!(files_in(scratch.path("")).into_keys().filter(outside).eq(["in/archive"]));
        }
    }
}

#[test]
fn a_link_in_an_archive_is_not_followed_out_of_it() {
    let scratch = Scratch::holding(&capture());
    let mut header = tar_header(&att(5, 1), 0);
    header.set_entry_type(tar::EntryType::Symlink);
    header.set_link_name(format!("in/{}", att(0, 1))).unwrap();
    header.set_cksum();
    let archive = scratch.write("a.tar", [&header.as_bytes()[..], &tar(&capture())].concat());
    let reading = Reading::of(archive);
    reading.says("unreadable-file", "is stored as a link");
    assert_eq!(reading.waves.len(), 4);
}

#[test]
fn a_cut_archive_is_reported_and_its_first_members_are_used() {
    let files = capture();
    let expected = Reading::of_files(&files).without_code();
    let (plain, packed) = (tar(&files), gzip(&tar(&files)));
    for cut in [&plain[..2048], &plain[..2100], &packed[..packed.len() - 30]] {
        let reading = Reading::of_bytes(cut);
        reading.says("unreadable-file", "copy it again");
        assert_eq!(reading.without_code(), expected);
    }
    Reading::of_bytes(&zip(&files)[..600]).says("unreadable-file", "cut or damaged");
}

#[test]
fn a_wrong_checksum_is_a_loss() {
    let mut files = capture();
    let mut packed = gzip(&files[&att(0, 1)]);
    *packed.iter_mut().nth_back(5).unwrap() ^= 1;
    files.insert(att(0, 1), packed);
    assert_eq!(Reading::of_files(&files).says("unreadable-file", "damaged").engine, Some(0));
}

#[test]
fn what_is_not_unpacked_says_so() {
    let scratch = Scratch::new();
    scratch.write("a.tar.bz2", b"BZh9 and more");
    assert_fails(scratch.run("list a.tar.bz2"), "compressed with bzip2; unpack it first");
    scratch.write("a.zip", zip(&[("inner.tar".into(), tar(&capture()))].into()));
    assert_fails(scratch.run("list a.zip"), "unpack the outer one");

    // Method 12 in the local header and in the directory.
    let mut packed = zip(&[(att(0, 1), capture()[&att(0, 1)].clone())].into());
    let directory = packed.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    (packed[8], packed[directory + 10]) = (12, 12);
    scratch.write("b.zip", packed);
    let said = scratch.run("list b.zip").exits(1).stderr.to_lowercase();
    assert!(said.contains("compressed with bzip2; unpack") && !said.contains("cut"), "{said}");
}
