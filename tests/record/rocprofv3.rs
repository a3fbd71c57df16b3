//! Command lines that were written for rocprofv3.

use crate::common::Run;
use crate::machine::*;

fn run(machine: &Machine, flags: &str) -> Run {
    Run::of(&mut machine.sqtt(&format!("record {flags} -- ./program touch=ran {START} gemm")))
}

#[test]
fn options_that_do_no_harm_are_accepted() {
    for (flags, note) in [
        ("--att", "recorded"),
        ("-d capture", "recorded"),
        ("--att -d capture -o run", "named after each process"),
        ("--output-directory=capture --output-file run", "named after each process"),
        ("--att --kernel-trace --stats -T -f csv json", "--output-format, --stats"),
        ("--att --output-format=csv --log-level info -u usec --rocm-root opt/rocm", "no effect"),
        ("--att --selected-regions false --kernel-rename=0", "recorded"),
        ("--att --hip-trace -s", "--sys-trace, --hip-trace: only rocprofv3 records"),
    ] {
        let machine = Machine::new();
        run(&machine, flags).exits(0).says(note);
        assert_eq!(machine.files(), ONE_TRACE, "{flags}");
    }
}

#[test]
fn its_preload_names_libraries() {
    let (machine, library) = (Machine::new(), BUILT.join("disk.so").display().to_string());
    let run = machine.record_kernels(&format!("--preload {library}"), "print=LD_PRELOAD gemm");
    run.exits(0).prints(&format!("LD_PRELOAD={library}\n"));
}

#[test]
fn each_unsupported_option_gets_one_line_that_says_what_it_needs() {
    let machine = Machine::new();
    let lines = run(&machine, "-i jobs.yaml --selected-regions -P 1:2:3").exits(2).stderr;
    let lines = Vec::from_iter(lines.lines());
    assert_eq!(lines.len(), 3, "{lines:?}");
    for (line, option) in lines.iter().zip(["--input", "--collection-period", "--selected-regions"])
    {
        assert!(line.starts_with(&format!("error: {option} would need ")), "{line}");
    }
    assert!(!machine.path("ran").exists());
    Run::of(&mut machine.sqtt("record -L")).exits(2).says("sqtt doctor --counters");
    Run::of(&mut machine.sqtt("record -L false")).exits(2).says("name the program");
}
