//! For whoever has a GPU, ROCm 7.0 or newer with `hipcc` and `rocprofv3` on the PATH, and the
//! decoder library without which `rocprofv3 --att` will not run:
//!
//!     cargo test --test record -- --ignored
//!
//! This test has never been run.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::common::{Run, files_under};
use crate::decoded::decode;

/// Every wave takes the same path, and there are enough of them to reach each CU.
const PROGRAM: &str = r"
#include <hip/hip_runtime.h>
__global__ void scale(float *values, int rounds) {
    float &value = values[blockIdx.x * blockDim.x + threadIdx.x];
    for (int round = 0; round < rounds; round++) value = value * 0.5f + round;
}
int main() {
    float *values;
    if (hipMalloc(&values, 8192 * 256 * sizeof(float)) != hipSuccess) return 1;
    scale<<<8192, 256>>>(values, 50);
    return hipDeviceSynchronize() != hipSuccess;
}";
const FLAGS: &str = "--att --att-shader-engine-mask 0x1 --kernel-include-regex scale";

/// What does not depend on timing: the kernel, the paths of its waves, and the code objects.
fn essence(folder: &Path) -> (String, BTreeSet<Vec<String>>, BTreeSet<Vec<u8>>) {
    let [(kernel, waves)] = &decode(folder)[..] else { panic!("not one dispatch") };
    let paths = waves.iter().map(|(_, steps)| steps.iter().map(|step| step.0.clone()).collect());
    let objects = files_under(folder).into_iter().filter(|name| name.ends_with(".out"));
    let objects = objects.map(|name| fs::read(folder.join(name)).unwrap());
    (kernel.clone(), paths.collect(), objects.collect())
}

#[test]
#[ignore = "needs an AMD GPU and ROCm"]
fn record_captures_what_rocprofv3_does() {
    let folder = TempDir::new().unwrap();
    let run = |program: &str, words: &str| {
        Run::of(Command::new(program).args(words.split(' ')).current_dir(&folder)).exits(0)
    };
    fs::write(folder.path().join("scale.hip"), PROGRAM).unwrap();
    run("hipcc", "-O2 scale.hip -o scale");
    run(env!("CARGO_BIN_EXE_sqtt"), &format!("record -d ours {FLAGS} -- ./scale"));
    run("rocprofv3", &format!("-d theirs -o run {FLAGS} -- ./scale"));

    let [ours, theirs] = ["ours", "theirs"].map(|name| essence(&folder.path().join(name)));
    assert!(ours.0.contains("scale"));
    assert_eq!((&ours.0, &ours.1), (&theirs.0, &theirs.1));
    // rocprofv3 also saves the code of the GPUs that it does not trace.
    assert!(!ours.2.is_empty() && ours.2.is_subset(&theirs.2));
}
