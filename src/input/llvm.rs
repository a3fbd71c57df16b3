//! The choice of disassembler, and LLVM's, from a library that is loaded at run time.

#![allow(unsafe_code)] // Loading a library and calling its C interface.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::{self, NonNull};
use std::sync::{Mutex, OnceLock, PoisonError};

use libloading::Library;

use crate::isa::{Decoder, DecoderFor, LlvmText};
use crate::target::Gpu;

/// What writes the text of instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Disassembler {
    /// Our own, whose text is that of LLVM 22
    #[default]
    Builtin,
    /// The libLLVM of the system or of the Rust toolchain, version 22 or later
    Llvm,
}

impl Disassembler {
    #[doc(hidden)]
    pub fn decoder_for(self) -> DecoderFor {
        match self {
            Self::Builtin => Decoder::builtin,
            Self::Llvm => |gpu| {
                let library = Llvm::get()?;
                Decoder::with_llvm(gpu, library.version, |gpu| library.open(gpu))
            },
        }
    }
}

/// Names the library to load, in place of the search.
const PATH_VARIABLE: &str = "SQTT_LLVM";
const OLDEST_VERSION: u32 = 22;
/// No instruction is longer.
const MOST_BYTES: usize = 20;

type Create = unsafe extern "C" fn(
    *const c_char,
    *const c_char,
    *const c_char,
    *mut c_void,
    c_int,
    *const c_void,
    *const c_void,
) -> *mut c_void;
type Disassemble =
    unsafe extern "C" fn(*mut c_void, *const u8, u64, u64, *mut c_char, usize) -> usize;
type Dispose = unsafe extern "C" fn(*mut c_void);
type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);

/// A loaded libLLVM. It is never unloaded.
#[derive(Debug)]
pub struct Llvm {
    version: [u32; 3],
    create: Create,
    disassemble: Disassemble,
    dispose: Dispose,
}

impl Llvm {
    /// The library that `SQTT_LLVM` names, or else the system's, or else the Rust toolchain's.
    pub fn get() -> Result<&'static Self, String> {
        static LOADED: OnceLock<Result<Llvm, String>> = OnceLock::new();
        LOADED.get_or_init(Self::search).as_ref().map_err(String::clone)
    }

    fn search() -> Result<Self, String> {
        if let Some(path) = std::env::var_os(PATH_VARIABLE).filter(|path| !path.is_empty()) {
            let path = Path::new(&path);
            return Self::load(path)
                .map_err(|why| format!("cannot use {PATH_VARIABLE}={}: {why}", path.display()));
        }
        let candidates = system_names().chain(std::iter::once_with(Self::of_toolchain).flatten());
        candidates.filter_map(|path| Self::load(&path).ok()).next().ok_or_else(|| {
            format!(
                "found no libLLVM of version {OLDEST_VERSION} or later with the AMDGPU target; \
                 install LLVM, or set {PATH_VARIABLE} to its path"
            )
        })
    }

    /// The library of the Rust toolchain, if one is installed.
    pub fn of_toolchain() -> Option<PathBuf> {
        // A `rust-toolchain.toml` that came with a capture must not choose what runs.
        let mut rustc = Command::new("rustc");
        let output = rustc.args(["--print", "sysroot"]).current_dir("/").output().ok()?;
        let sysroot = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end());
        let files = sysroot.is_absolute().then(|| sysroot.join("lib").read_dir())?.ok()?;
        // `libLLVM-22-rust-….so` beside it is a linker script.
        let is_library = |name: &str| name.starts_with("libLLVM.so.") || name == "libLLVM.dylib";
        let libraries = files.flatten().filter(|f| f.file_name().to_str().is_some_and(is_library));
        libraries.map(|file| file.path()).max()
    }

    /// Loads one library, and fails if it is too old or lacks the AMDGPU target.
    pub fn load(path: &Path) -> Result<Self, String> {
        let describe = |error: libloading::Error| match std::error::Error::source(&error) {
            Some(cause) => cause.to_string(),
            None => error.to_string(),
        };
        // SAFETY: the library is one that the user installed or named, and the types are those of
        // `llvm-c/Core.h`, `Target.h` and `Disassembler.h`. The functions outlive `library`
        // because it is leaked.
        unsafe {
            let library = Box::leak(Box::new(Library::new(path).map_err(describe)?));
            let [mut major, mut minor, mut patch] = [0; 3];
            let get_version = library.get::<GetVersion>("LLVMGetVersion").map_err(describe)?;
            get_version(&mut major, &mut minor, &mut patch);
            if major < OLDEST_VERSION {
                return Err(format!("it is LLVM {major}, and {OLDEST_VERSION} or later is needed"));
            }
            for part in ["TargetInfo", "TargetMC", "Disassembler"] {
                let name = format!("LLVMInitializeAMDGPU{part}");
                library.get::<unsafe extern "C" fn()>(name.as_str()).map_err(describe)?();
            }
            Ok(Self {
                version: [major, minor, patch],
                create: *library.get("LLVMCreateDisasmCPUFeatures").map_err(describe)?,
                disassemble: *library.get("LLVMDisasmInstruction").map_err(describe)?,
                dispose: *library.get("LLVMDisasmDispose").map_err(describe)?,
            })
        }
    }

    /// Major, minor and patch.
    pub fn version(&self) -> [u32; 3] {
        self.version
    }

    /// A disassembler for `gpu` with its default features.
    pub fn open(&'static self, gpu: Gpu) -> Result<LlvmDisassembler, String> {
        // LLVM aborts when it has no encoding for a GPU. With one forced on, it only warns, and a
        // GPU that it does not know then has no instructions.
        const S_NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();
        self.create(gpu, c"+gcn3-encoding")
            .and_then(|trial| trial.disassemble(&S_NOP))
            .and_then(|_| self.create(gpu, c""))
            .ok_or_else(|| {
                let major = self.version[0];
                format!("LLVM {major} does not know {gpu}; set {PATH_VARIABLE} to a newer libLLVM")
            })
    }

    /// A disassembler with `features` such as `+real-true16`. LLVM may abort unless it knows `gpu`.
    pub fn create(&'static self, gpu: Gpu, features: &CStr) -> Option<LlvmDisassembler> {
        let name = CString::new(gpu.to_string()).ok()?;
        let [triple, name, features] = [c"amdgcn-amd-amdhsa", &name, features].map(CStr::as_ptr);
        // SAFETY: the strings end in NUL, and the symbolizer's callbacks may be null.
        let context = unsafe {
            (self.create)(triple, name, features, ptr::null_mut(), 0, ptr::null(), ptr::null())
        };
        Some(LlvmDisassembler { llvm: self, context: Mutex::new(Context(NonNull::new(context)?)) })
    }
}

/// Names for the system's loader, newest first. None has a folder, so none is relative.
fn system_names() -> impl Iterator<Item = PathBuf> {
    let versions = (OLDEST_VERSION..OLDEST_VERSION + 10).rev();
    let names = versions.flat_map(|v| [format!("libLLVM.so.{v}.1"), format!("libLLVM-{v}.so")]);
    names.chain(["libLLVM.so".to_owned()]).map(PathBuf::from)
}

#[derive(Debug)]
struct Context(NonNull<c_void>);

// SAFETY: a context belongs to no thread; it only must not be used by two at once.
unsafe impl Send for Context {}

/// LLVM's disassembler for one GPU.
#[derive(Debug)]
pub struct LlvmDisassembler {
    llvm: &'static Llvm,
    context: Mutex<Context>,
}

impl LlvmText for LlvmDisassembler {
    fn disassemble(&self, bytes: &[u8]) -> Option<(usize, String)> {
        let bytes = &bytes[..bytes.len().min(MOST_BYTES)];
        let mut text = [0u8; 1024];
        let context = self.context.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the context is live and locked, and both buffers have the lengths given.
        let size = unsafe {
            let (length, out) = (bytes.len() as u64, text.as_mut_ptr().cast());
            (self.llvm.disassemble)(context.0.as_ptr(), bytes.as_ptr(), length, 0, out, text.len())
        };
        let text = CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?;
        (1..=bytes.len()).contains(&size).then(|| (size, text.trim().to_owned()))
    }
}

impl Drop for LlvmDisassembler {
    fn drop(&mut self) {
        let context = self.context.get_mut().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the context came from `create` and is not used again.
        unsafe { (self.llvm.dispose)(context.0.as_ptr()) }
    }
}
