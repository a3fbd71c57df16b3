//! Runs a test again in a process of its own, in which ROCr finds the simulated device.

use std::ffi::{CString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, thread};

use libloading::os::unix::Library;
use sqtt::capture::{Agent, Queue};
use tempfile::TempDir;

use crate::common::{Run, fixture, repository};

const AQLPROFILE: &str = "libhsa-amd-aqlprofile64.so";

/// ROCr's folder. Without it, says that the test is skipped. CI must have it.
pub fn rocr() -> Option<PathBuf> {
    let folder = env::var_os("SQTT_ROCR").map(PathBuf::from);
    if folder.is_none() {
        crate::common::lacks("SQTT_ROCR does not name a folder with ROCr");
    }
    folder
}

pub fn compiler(rocr: &Path) -> Command {
    let mut cc = Command::new("cc");
    cc.args("-std=gnu2x -D_GNU_SOURCE -Wall -Wextra -Werror -isystem".split(' '));
    cc.arg(rocr.join("include"));
    cc
}

/// The folder that holds `device.so` and the stand-in aqlprofile.
static LIBRARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("simulated-device");
    fs::create_dir_all(&folder).unwrap();
    for (name, sources) in [
        ("device.so", &["driver.c", "gpu.c", "sampler.c", "program.c"][..]),
        (AQLPROFILE, &["aqlprofile.c"]),
    ] {
        let mut cc = compiler(&rocr().unwrap());
        cc.current_dir(repository().join("tests/capture_library/device")).args(sources);
        Run::of(cc.args(["-I.", "-g", "-shared", "-fPIC", "-o"]).arg(folder.join(name))).exits(0);
    }
    folder
});

/// A machine with one GPU of four shader engines.
pub struct Machine {
    /// Its `gfx_target_version`.
    pub gpu: u32,
    pub has_aqlprofile: bool,
    /// Whether the program is linked to ROCr. If not, ROCr is found through `ROCM_PATH`.
    pub links_rocr: bool,
    pub environment: &'static [(&'static str, &'static str)],
}

pub const GFX942: Machine =
    Machine { gpu: 90402, has_aqlprofile: true, links_rocr: true, environment: &[] };
pub const GFX1100: Machine = Machine { gpu: 110000, ..GFX942 };

impl Machine {
    pub fn run(&self, test: impl FnOnce()) {
        if env::var_os("SIMULATED_DEVICE").is_some() {
            return test();
        }
        let Some(rocr) = rocr() else { return };
        let folder = TempDir::new().unwrap();
        self.write_topology(&folder.path().join("topology"));
        if self.has_aqlprofile {
            // The simulated GPU has gfx9's registers, and the real library would write others.
            let real = env::var_os("SQTT_AQLPROFILE").filter(|_| self.gpu < 100000);
            let library = real.map_or(LIBRARIES.join(AQLPROFILE), PathBuf::from);
            std::os::unix::fs::symlink(library, folder.path().join(AQLPROFILE)).unwrap();
        }
        let runtime = self.links_rocr.then(|| rocr.join("lib/libhsa-runtime64.so.1"));
        let preloaded = env::join_paths([LIBRARIES.join("device.so")].into_iter().chain(runtime));

        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "--nocapture", thread::current().name().unwrap()]);
        command.current_dir(&folder).env("SIMULATED_DEVICE", folder.path());
        command.env("LD_PRELOAD", preloaded.unwrap()).env("LD_LIBRARY_PATH", folder.path());
        command.env("ROCM_PATH", rocr).envs(self.environment.iter().copied());
        assert!(Run::of(&mut command).exits(0).stdout.contains("1 passed"));
    }

    fn write_topology(&self, folder: &Path) {
        let gpu = format!(
            "simd_count 64 mem_banks_count 1 io_links_count 1 simd_id_base 2147487744 \
             max_waves_per_simd 8 lds_size_in_kb 64 wave_front_size 64 array_count 4 \
             simd_arrays_per_engine 1 cu_per_simd_array 4 simd_per_cu 4 max_slots_scratch_cu 32 \
             gfx_target_version {} vendor_id 4098 device_id 29857 location_id 256 \
             drm_render_minor 128 num_cp_queues 24 max_engine_clk_fcompute 2000 fw_version 1000 \
             capability 8192 num_xcc 1",
            self.gpu
        );
        for (path, text) in [
            ("generation_id", "1"),
            ("system_properties", "platform_oem 0 platform_id 0 platform_rev 0"),
            ("nodes/0/gpu_id", "0"),
            ("nodes/0/properties", "cpu_cores_count 1 mem_banks_count 1 io_links_count 1"),
            ("nodes/0/mem_banks/0/properties", "heap_type 0 size_in_bytes 8589934592"),
            ("nodes/0/io_links/0/properties", "type 2 node_from 0 node_to 1 weight 20 flags 1"),
            ("nodes/1/gpu_id", "4711"),
            ("nodes/1/properties", &gpu),
            ("nodes/1/mem_banks/0/properties", "heap_type 2 size_in_bytes 4294967296"),
            ("nodes/1/io_links/0/properties", "type 2 node_from 1 node_to 0 weight 20 flags 1"),
        ] {
            let words = Vec::from_iter(text.split(' '));
            let lines = words.chunks(2).map(|property| property.join(" ") + "\n");
            fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), String::from_iter(lines)).unwrap();
        }
    }
}

/// Whether the test runs with the stand-in, which alone logs its parameters and tells lies.
pub fn has_stand_in() -> bool {
    env::var_os("SQTT_AQLPROFILE").is_none()
}

/// The simulated device takes its orders from files in the current folder.
pub fn tell(name: &str, contents: impl AsRef<[u8]>) {
    fs::write(name, contents).unwrap();
}

/// A packet that the GPU has run.
#[derive(Debug)]
pub struct Packet {
    pub header: u16,
    pub dependency: u64,
    pub signal: u64,
}

/// Those since the last call.
pub fn packets() -> Vec<Packet> {
    let log = fs::read("packets").unwrap_or_default();
    tell("packets", "");
    let packet = |bytes: &[u8]| {
        let word = |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap());
        Packet { header: word(0) as u16, dependency: word(8), signal: word(56) }
    };
    log.chunks(64).map(packet).collect()
}

pub fn agent() -> Agent {
    Agent::all().unwrap().remove(0)
}

pub fn queue() -> Queue {
    Queue::new(&agent()).unwrap()
}

/// One engine's trace in the fixture for this GPU.
pub fn fixture_trace(engine: u32) -> Vec<u8> {
    fs::read(fixture(agent().name()).join(format!("demo_1_shader_engine_{engine}_1.att"))).unwrap()
}

pub fn fixture_code_path() -> PathBuf {
    let gpu = agent().name().to_owned();
    fixture(&gpu).join(format!("demo_{gpu}_code_object_id_1.out"))
}

/// Calls a function of `program.c`.
macro_rules! program {
    ($name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {
        // SAFETY: the types are those of `program.c`.
        unsafe {
            Library::this().get::<extern "C" fn($($type),*) -> $result>(stringify!($name)).unwrap()(
                $($argument),*
            )
        }
    };
}

pub fn dispatch_with(queue: &Queue, signal: u64) {
    program!(program_dispatch(queue.as_raw() => *mut c_void, signal => u64) -> ());
}

pub fn dispatch(queue: &Queue) {
    dispatch_with(queue, 0);
}

/// A queue of 64 packets that belongs to the program.
pub fn program_queue() -> Queue {
    let raw = program!(program_create_queue(agent().handle() => u64) -> *mut c_void);
    // SAFETY: it is never destroyed, and one thread uses it.
    unsafe { Queue::from_raw(&agent(), raw) }
}

pub struct Executable(u64);

impl Executable {
    pub fn from_memory(bytes: &[u8]) -> Self {
        Self::load(bytes.as_ptr().cast(), bytes.len())
    }

    pub fn from_file(path: &Path) -> Self {
        Self::load(CString::new(path.to_str().unwrap()).unwrap().as_ptr(), 0)
    }

    fn load(source: *const c_char, size: usize) -> Self {
        let gpu = agent().handle();
        Self(program!(program_load(gpu => u64, source => *const c_char, size => usize) -> u64))
    }

    /// The GPU address of the first instruction of the fixtures' kernel.
    pub fn entry(&self) -> u64 {
        let gpu = agent().handle();
        let descriptor = program!(program_kernel_object(gpu => u64, self.0 => u64) -> u64);
        let file = fs::read(fixture_code_path()).unwrap();
        let address = |name| {
            use object::{Object, ObjectSymbol};
            object::File::parse(&*file).unwrap().symbol_by_name(name).unwrap().address()
        };
        descriptor + address("gemm") - address("gemm.kd")
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        program!(program_unload(self.0 => u64) -> ());
    }
}

/// Asserts the variant of an error, and a part of its message.
macro_rules! assert_fails {
    ($result:expr, $variant:ident, $words:expr) => {
        match $result {
            Err(error @ sqtt::capture::Error::$variant { .. }) => {
                assert!(error.to_string().contains($words), "{error}")
            }
            other => panic!("{other:?}"),
        }
    };
}
pub(crate) use assert_fails;
