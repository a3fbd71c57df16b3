//! Runs tests, and reports a test as ignored if it finds that it cannot run here.
//!
//! Rust's own harness decides that at compile time, and would report such a test as passed.

use std::cell::RefCell;
use std::path::Path;
use std::sync::OnceLock;

use libtest_mimic::{Arguments, Completion, Trial};

/// The `main` of a test program whose `#[test]` is ours. It may be given further tests.
#[macro_export]
macro_rules! main {
    ($($further:expr)?) => {
        fn main() {
            $crate::run_tests(option_env!("CARGO_BIN_EXE_sqtt"), vec![$($further)?]);
        }

        // Rust's own harness would find no other test, and pass.
        #[::core::prelude::v1::test]
        fn is_listed_in_cargo_toml() {
            panic!("list this test program in Cargo.toml, with `harness = false`");
        }
    };
}

/// A function that has our `#[test]`.
pub struct Test {
    /// From the crate's name on.
    pub path: &'static str,
    /// Whether it has `#[ignore]`.
    pub is_ignored: bool,
    pub run: fn(),
}

inventory::collect!(Test);

static PROGRAM: OnceLock<Option<&str>> = OnceLock::new();

thread_local! {
    static REASON_TO_SKIP: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub(crate) fn program() -> &'static str {
    PROGRAM.get().copied().flatten().expect("only the tests of the top crate can run `sqtt`")
}

/// Has the running test reported as ignored, unless it fails. Call it on the test's own thread.
pub fn skip(reason: &str) {
    REASON_TO_SKIP.set(Some(reason.trim().into()));
}

/// Skips a test for want of a capture or a tool. Under `SQTT_SKIP_NOTHING` the test fails.
#[track_caller]
pub fn lacks(reason: &str) {
    assert!(std::env::var_os("SQTT_SKIP_NOTHING").is_none(), "{reason}");
    skip(reason);
}

/// One test for each folder of the real captures, so that no capture can be left out.
pub fn for_each_real_capture(check: fn(&Path)) -> Vec<Trial> {
    let Some(captures) = crate::find_real_captures() else {
        return vec![trial("real_captures", || _ = crate::real_captures())];
    };
    let trial = |folder: std::path::PathBuf| {
        let name = folder.file_name().unwrap().display().to_string();
        trial(&name, move || check(&folder))
    };
    crate::folders_in(&captures).into_iter().map(trial).collect()
}

fn trial(name: &str, run: impl FnOnce() + Send + 'static) -> Trial {
    // As in Rust's own harness, a test's thread has the test's name.
    let thread = std::thread::Builder::new().name(name.into());
    Trial::ignorable_test(name, move || {
        let running = thread.spawn(|| (run(), REASON_TO_SKIP.take()).1)?;
        let reason = running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(reason.map_or(Completion::Completed, Completion::ignored_with))
    })
}

/// What [`main!`] calls.
pub fn run_tests(program: Option<&'static str>, further: Vec<Vec<Trial>>) {
    PROGRAM.get_or_init(|| program);
    let tests = inventory::iter::<Test>.into_iter().map(|test| {
        trial(test.path.split_once("::").unwrap().1, test.run).with_ignored_flag(test.is_ignored)
    });
    let mut trials = Vec::from_iter(tests.chain(further.into_iter().flatten()));
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
