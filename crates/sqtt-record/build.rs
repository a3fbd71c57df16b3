//! Compiles the libraries that `sqtt record` puts into the recorded program.
//!
//! `cargo install` delivers only executables, so the program carries the libraries inside it.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(can_record, std_only)");
    let target = env::var("TARGET").expect("Cargo names the target");
    // ROCm exists for no other target, and the tool relies on this one's calling convention.
    let has_rocm = target.starts_with("x86_64-") && target.ends_with("-linux-gnu");
    if !has_rocm {
        return;
    }
    println!("cargo::rerun-if-changed=tool");

    compile("tool/lib.rs", "sqtt_tool", &target);
    compile("tool/sdk_finder.rs", "sqtt_sdk_finder", &target);
    println!("cargo::rustc-cfg=can_record");
}

fn compile(source: &str, name: &str, target: &str) {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo names the output folder"));
    let mut rustc = Command::new(env::var_os("RUSTC").expect("Cargo names the compiler"));
    rustc
        .args([source, "--crate-name", name, "--crate-type=cdylib"])
        .args(["--edition=2024", "--cap-lints=allow", "--target", target])
        .args(["--cfg=can_record", "--cfg=std_only"])
        .args(["-Copt-level=1", "-Cstrip=debuginfo"])
        // It leaves callbacks and an exit handler behind, so it must never be unloaded.
        .arg("-Clink-arg=-Wl,-z,nodelete")
        .arg("-o")
        .arg(folder.join(format!("lib{name}.so")));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    assert!(rustc.status().expect("the compiler runs").success(), "{source} does not compile");
}
