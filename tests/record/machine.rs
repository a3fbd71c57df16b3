//! A made-up machine with the stand-in SDK, and what a recording on it leaves behind.

use std::collections::BTreeMap;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{Run, files_under, fixture, read_json, repository};

pub const SDK: &str = "librocprofiler-sdk.so.1";
pub const REGISTER: &str = "librocprofiler-register.so.0";
pub const NODES: &str = "sys/devices/virtual/kfd/kfd/topology/nodes";
pub const DEFINITIONS: &str = "rocprofiler-sdk:\n  counters:\n  - name: SQ_WAVES\n";
/// The steps of `program.c` up to its first launch.
pub const START: &str = "start load=gfx942.out";
/// What a trace of one engine in the first dispatch leaves.
pub const ONE_TRACE: [&str; 3] =
    ["4711_shader_engine_0_1.att", "gfx942_code_object_id_1.out", "results.json"];

/// The folder that holds what is built from `stand_in/`.
pub static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stand-in-sdk");
    fs::create_dir_all(&folder).unwrap();
    let library = format!("-shared -fPIC -Wl,-Bsymbolic,-soname,{SDK}");
    for (name, arguments) in [
        (SDK, format!("{library} registration.c runtime.c trace.c counters.c sampling.c")),
        (REGISTER, "-shared -fPIC register.c".into()),
        ("program", "-Wl,-z,lazy program.c".into()),
        // Its imports are read-only, and in the other table.
        ("hardened", "-fno-plt -Wl,-z,relro,-z,now program.c".into()),
        ("program.so", "-shared -fPIC program.c".into()),
        ("disk.so", "-shared -fPIC disk.c".into()),
    ] {
        let mut cc = Command::new("cc");
        cc.current_dir(repository().join("tests/record/stand_in")).args(arguments.split(' '));
        cc.args(["-std=gnu11", "-D_GNU_SOURCE", "-g", "-pthread", "-ldl", "-o"]);
        // Another run of the tests may be using the last build.
        let draft = folder.join(format!("{name}.{}", std::process::id()));
        Run::of(cc.arg(&draft)).exits(0);
        fs::rename(draft, folder.join(name)).unwrap();
    }
    folder
});

pub fn fixture_trace(gpu: &str, engine: u32) -> PathBuf {
    fixture(gpu).join(format!("demo_1_shader_engine_{}_1.att", engine % 2))
}

pub fn fixture_code(gpu: &str) -> PathBuf {
    fixture(gpu).join(format!("demo_{gpu}_code_object_id_1.out"))
}

/// Commands run in its folder, and record into `capture` there.
pub struct Machine {
    folder: TempDir,
    environment: BTreeMap<&'static str, String>,
}

impl Machine {
    /// With one gfx942 and ROCm 7.0.
    pub fn new() -> Self {
        let machine = Self { folder: TempDir::new().unwrap(), environment: BTreeMap::new() };
        machine.install("opt/rocm");
        machine.link("opt/rocm/lib/librocprofiler-sdk.so", SDK);
        machine.link("program", BUILT.join("program"));
        fs::DirBuilder::new().mode(0o700).create(machine.path("tmp")).unwrap();
        for gpu in ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
            machine.link(&format!("{gpu}.out"), fixture_code(gpu));
            for engine in 0..4 {
                machine.link(&format!("{gpu}-{engine}.att"), fixture_trace(gpu, engine));
            }
        }
        let [root, libraries, temporary] =
            ["", "opt/rocm/lib", "tmp"].map(|p| machine.text_path(p));
        let machine = machine.with("SQTT_SYSROOT", &root).with("LD_LIBRARY_PATH", &libraries);
        let machine = machine.with("TMPDIR", &temporary).with("STAND_IN_TRACES", "%s-%d.att");
        machine.with("HOME", &root).rocm("7.0").gpus("gfx942")
    }

    /// A ROCm without the names that only its packages for developers add.
    pub fn install(&self, rocm: &str) {
        self.copy_built(&format!("{rocm}/lib/{SDK}.0.0"), SDK);
        self.link(&format!("{rocm}/lib/{SDK}"), format!("{SDK}.0.0"));
        self.copy_built(&format!("{rocm}/lib/{REGISTER}"), REGISTER);
        for name in ["counter_defs.yaml", "config.yaml"] {
            self.write(&format!("{rocm}/share/rocprofiler-sdk/{name}"), DEFINITIONS);
        }
    }

    pub fn without_rocm(self) -> Self {
        fs::remove_dir_all(self.path("opt/rocm")).unwrap();
        self.with("LD_LIBRARY_PATH", "")
    }

    pub fn copy_built(&self, name: &str, built: &str) {
        fs::copy(BUILT.join(built), self.make_room(name)).unwrap();
    }

    /// Another process writes it, since a child of ours could inherit the file while it is open,
    /// and so keep it from being run.
    pub fn script(&self, name: &str, text: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"printf '%s\n' "$1" > "$0" && chmod +x "$0""#]);
        Run::of(shell.arg(self.make_room(name)).arg(text)).exits(0);
    }

    pub fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.environment.insert(variable, value.into());
        self
    }

    pub fn rocm(self, release: &str) -> Self {
        self.with("STAND_IN_ROCM", release)
    }

    pub fn gpus(self, names: &str) -> Self {
        self.with("STAND_IN_GPUS", names)
    }

    /// Each engine's trace then comes well after the program could have ended.
    pub fn slow_copies(self) -> Self {
        self.with("STAND_IN_COPY_MS", "100")
    }

    /// See `disk.c`.
    pub fn bad_disk(self, variable: &'static str, value: &str) -> Self {
        self.link("disk.so", BUILT.join("disk.so"));
        self.with("LD_PRELOAD", "./disk.so").with(variable, value)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn text_path(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().into()
    }

    fn make_room(&self, name: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        _ = fs::remove_file(&path);
        path
    }

    pub fn link(&self, name: &str, target: impl AsRef<Path>) {
        symlink(target, self.make_room(name)).unwrap();
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.make_room(name), contents).unwrap();
    }

    /// `sqtt` with these words, in an environment that holds nothing of the real machine's ROCm.
    pub fn sqtt(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sqtt"));
        command.env_clear().env("PATH", env::var_os("PATH").unwrap()).envs(&self.environment);
        command.current_dir(&self.folder).args(words.split_whitespace());
        command
    }

    pub fn recorder(&self, flags: &str, steps: &str) -> Command {
        self.sqtt(&format!("record -o capture --no-summary {flags} -- ./program {steps}"))
    }

    /// Records `program.c` as it takes these steps.
    pub fn record(&self, flags: &str, steps: &str) -> Run {
        Run::of(&mut self.recorder(flags, steps))
    }

    /// Records a program that loads the gfx942 fixture and then takes these steps.
    pub fn record_kernels(&self, flags: &str, steps: &str) -> Run {
        self.record(flags, &format!("{START} {steps}"))
    }

    /// The names in the capture, each without its prefix.
    pub fn files(&self) -> Vec<String> {
        if !self.path("capture").exists() {
            return Vec::new();
        }
        let ending = |name: String| name.split_once('_').map_or(&*name, |parts| parts.1).to_owned();
        let mut names = Vec::from_iter(files_under(&self.path("capture")).into_iter().map(ending));
        names.sort();
        names
    }

    /// The file of the capture whose name ends so.
    #[track_caller]
    pub fn file(&self, ending: &str) -> PathBuf {
        let names = files_under(&self.path("capture"));
        let found = Vec::from_iter(names.iter().filter(|name| name.ends_with(ending)));
        assert_eq!(found.len(), 1, "{ending} among {names:?}");
        self.path("capture").join(found[0])
    }

    #[track_caller]
    pub fn assert_holds(&self, ending: &str, original: impl AsRef<Path>) {
        assert!(fs::read(self.file(ending)).unwrap() == fs::read(original).unwrap(), "{ending}");
    }

    pub fn lines(&self, ending: &str) -> Vec<String> {
        fs::read_to_string(self.file(ending)).unwrap().lines().map(String::from).collect()
    }

    /// The dispatch of each trace of engine 0.
    pub fn traced(&self) -> Vec<u64> {
        let id =
            |name: &String| name.split_once("_engine_0_")?.1.strip_suffix(".att")?.parse().ok();
        let mut ids = Vec::from_iter(self.files().iter().filter_map(id));
        ids.sort();
        ids
    }

    /// The one process's part of `results.json`.
    pub fn results(&self) -> Value {
        read_json(self.file("_results.json"))["rocprofiler-sdk-tool"][0].take()
    }
}

pub trait Messages: Sized {
    fn says(self, words: &str) -> Self;
    fn never_says(self, words: &str) -> Self;
    fn prints(self, words: &str) -> Self;
}

impl Messages for Run {
    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no `{words}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    fn never_says(self, words: &str) -> Self {
        assert!(!self.stderr.contains(words), "`{words}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    fn prints(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "no `{words}` in:\n{}", self.stdout);
        self
    }
}

/// The limit only keeps a failure from hanging.
#[track_caller]
pub fn wait_until(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60));
        thread::sleep(Duration::from_millis(2));
    }
}
