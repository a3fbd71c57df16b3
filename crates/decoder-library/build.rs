//! Gives the library AMD's soname, so that a program that is linked to either one can load the other.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,librocprof-trace-decoder.so.0.2");
    }
}
