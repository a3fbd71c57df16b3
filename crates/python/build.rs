//! Builds the decoder's C library for the wheel, which takes it from `OUT_DIR`.
//!
//! Programs without Python load it, so it cannot be a part of the extension. maturin builds only one
//! library, and Cargo cannot yet hand a `cdylib` to a build script.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// maturin sets this. Tests and lints need no library.
const FOR_WHEEL: &str = "PYO3_BUILD_EXTENSION_MODULE";

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-env-changed={FOR_WHEEL}");
    if env::var_os(FOR_WHEEL).is_none() {
        return Ok(());
    }
    for input in ["../decoder-library", "../sqtt-decode", "../../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let given = |name| env::var(name).expect("Cargo sets it");
    let (target, profile) = (given("TARGET"), given("PROFILE"));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));

    // The outer build holds the lock of its own target folder.
    let mut cargo = Command::new(given("CARGO"));
    cargo.args(["build", "--package=sqtt-decoder-library", "--lib", "--target", &target]);
    cargo.arg("--target-dir").arg(out.join("target"));
    cargo.args((profile == "release").then_some("--release"));
    assert!(cargo.status()?.success(), "the decoder library does not compile");

    // A wheel holds no links, so each name is a copy. The second one on Linux is the soname.
    let (built, names): (_, &[&str]) = match given("CARGO_CFG_TARGET_OS").as_str() {
        "windows" => ("rocprof_trace_decoder.dll", &["rocprof-trace-decoder.dll"]),
        "macos" => ("librocprof_trace_decoder.dylib", &["librocprof-trace-decoder.dylib"]),
        _ => (
            "librocprof_trace_decoder.so",
            &["librocprof-trace-decoder.so", "librocprof-trace-decoder.so.0.2"],
        ),
    };
    let (built, folder) =
        (out.join("target").join(target).join(profile).join(built), out.join("decoder"));
    fs::create_dir_all(&folder)?;
    for name in names {
        fs::copy(&built, folder.join(name))?;
    }
    let header = "sqtt_decoder.h";
    fs::copy(Path::new("../decoder-library/include").join(header), folder.join(header))?;
    Ok(())
}
