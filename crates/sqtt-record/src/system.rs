//! What this machine has: ROCm's libraries, and the driver's devices. No device is opened.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rustix::fs::{Access, access};
use sqtt_decode::target::Gpu;

use super::libraries::FINDER_NAME;
use super::python;

pub const SDK_LIBRARY: &str = "librocprofiler-sdk.so";
pub(super) const SDK_VARIABLE: &str = "ROCPROFILER_REGISTER_LIBRARY";
const NODES: &str = "sys/devices/virtual/kfd/kfd/topology/nodes";
const SYSTEM_FOLDERS: [&str; 4] =
    ["usr/local/lib", "usr/lib/x86_64-linux-gnu", "usr/lib64", "usr/lib"];

pub struct System {
    /// `/`, unless `SQTT_SYSROOT` names another tree.
    root: PathBuf,
    /// Where to look for libraries, in order.
    folders: Vec<PathBuf>,
    /// The library that ROCm is told to load as its SDK.
    named_sdk: Option<PathBuf>,
}

/// A GPU as the kernel driver describes it.
pub struct Device {
    pub gpu: Option<Gpu>,
    pub render_minor: u32,
}

/// The entries of a folder, with `10` after `9`.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.sort_by_cached_key(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let numbers =
            name.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse::<u64>().ok());
        (Vec::from_iter(numbers), path.clone())
    });
    paths
}

/// The numbers in the file `properties` of one of the driver's folders.
fn properties(folder: &Path) -> HashMap<String, u32> {
    let text = fs::read_to_string(folder.join("properties")).unwrap_or_default();
    let pairs = text.lines().filter_map(|line| line.split_once(' '));
    pairs.filter_map(|(name, value)| Some((name.into(), value.trim().parse().ok()?))).collect()
}

impl System {
    /// As `command` will find it, which may be empty. With `rocm`, libraries are looked for there
    /// alone.
    pub fn new(rocm: Option<&Path>, command: &[OsString]) -> Self {
        let root = PathBuf::from(env::var_os("SQTT_SYSROOT").unwrap_or("/".into()));
        let within = |rocm: PathBuf| [rocm.join("lib"), rocm.join("lib64"), rocm];
        if let Some(rocm) = rocm {
            return Self { root, folders: within(rocm.into()).into(), named_sdk: None };
        }
        let searched = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let is_rocm = |path: &PathBuf| {
            path.to_string_lossy().rsplit('/').next().is_some_and(|name| name.starts_with("rocm-"))
        };
        let versioned = entries(&root.join("opt")).into_iter().filter(is_rocm).rev();
        let named = env::var_os("ROCM_PATH").map(PathBuf::from);
        let installations = named.into_iter().chain([root.join("opt/rocm")]).chain(versioned);
        let python = python::interpreter(command);
        let folders = (python.iter().flat_map(|python| python::library_folders(python)))
            .chain(env::split_paths(&searched).filter(|folder| folder != Path::new("")))
            .chain(installations.flat_map(within))
            .chain(SYSTEM_FOLDERS.map(|folder| root.join(folder)))
            .collect();
        // An outer `sqtt record` names its finder there.
        let named_sdk = env::var_os(SDK_VARIABLE).map(PathBuf::from);
        let named_sdk = named_sdk.and_then(|sdk| sdk.canonicalize().ok());
        let named_sdk = named_sdk.filter(|sdk| !sdk.ends_with(FINDER_NAME));
        let mut system = Self { root, folders, named_sdk };
        // A shell script may run Python, and a program may be built with the ROCm from pip.
        if python.is_none() && system.library(SDK_LIBRARY).is_none() {
            system.folders.splice(..0, python::library_folders("python3".as_ref()));
        }
        system
    }

    /// The real path of a library such as `libx.so`, which may be there only as `libx.so.1`.
    pub fn library(&self, name: &str) -> Option<PathBuf> {
        self.named_sdk.clone().filter(|_| name == SDK_LIBRARY).or_else(|| self.copies(name).next())
    }

    fn copies(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let endings =
            move |folder: &PathBuf| ["", ".1", ".0"].map(|end| folder.join(format!("{name}{end}")));
        self.folders.iter().flat_map(endings).filter_map(|path| path.canonicalize().ok())
    }

    pub(super) fn sdks(&self) -> impl Iterator<Item = PathBuf> {
        self.copies(SDK_LIBRARY)
    }

    /// Whether the environment tells ROCm which SDK to load.
    pub(super) fn names_sdk(&self) -> bool {
        self.named_sdk.is_some()
    }

    /// The release of the ROCm that a library belongs to, if that says.
    pub fn rocm_release(library: &Path) -> Option<String> {
        let text = fs::read_to_string(library.parent()?.parent()?.join(".info/version")).ok()?;
        Some(text.trim().into())
    }

    /// Whether this user can use a device file, such as `/dev/kfd`.
    pub fn access(&self, device: &str) -> io::Result<()> {
        let path = self.root.join(device.trim_start_matches('/'));
        Ok(access(path, Access::READ_OK | Access::WRITE_OK)?)
    }

    /// In the order of their indices.
    pub fn devices(&self) -> Vec<Device> {
        let device = |node: PathBuf| {
            let properties = properties(&node);
            let property = |name: &str| properties.get(name).copied();
            // A node without SIMDs is a CPU.
            property("simd_count").filter(|&simds| simds > 0)?;
            let gpu =
                property("gfx_target_version").and_then(|v| Gpu::from_target_version(v.into()));
            Some(Device { gpu, render_minor: property("drm_render_minor")? })
        };
        entries(&self.root.join(NODES)).into_iter().filter_map(device).collect()
    }

    /// For each shader engine of a node, a mask of the CUs in its first shader array.
    ///
    /// The driver numbers the CUs, the disabled ones too, and lists first-level caches only for
    /// those that work.
    pub(super) fn cus(&self, node_id: u32) -> Option<Vec<u64>> {
        let node = self.root.join(NODES).join(node_id.to_string());
        let own = properties(&node);
        let property = |name: &str| own.get(name).copied().filter(|&value| value > 0);
        let (first, per_array) = (property("simd_id_base")?, property("cu_per_simd_array")?);
        let per_engine = per_array.checked_mul(property("simd_arrays_per_engine")?)?;
        let cu_of = |cache: PathBuf| {
            let cache = properties(&cache);
            cache.get("level").filter(|&&level| level == 1)?;
            cache.get("processor_id_low")?.checked_sub(first)
        };
        let cus = BTreeSet::from_iter(entries(&node.join("caches")).into_iter().filter_map(cu_of));
        let count = property("simd_count")? / property("simd_per_cu")?;
        (cus.len() == count as usize).then_some(())?;
        let mask = |engine: u32| {
            let has = |cu: &u32| cus.contains(&engine.wrapping_mul(per_engine).wrapping_add(*cu));
            (0..per_array.min(u64::BITS)).filter(has).map(|cu| 1_u64 << cu).sum()
        };
        Some((0..=cus.last()? / per_engine).take(u64::BITS as usize).map(mask).collect())
    }

    pub fn power_level(&self, device: &Device) -> Option<String> {
        let minor = device.render_minor;
        let file = format!("sys/class/drm/renderD{minor}/device/power_dpm_force_performance_level");
        Some(fs::read_to_string(self.root.join(file)).ok()?.trim().into())
    }

    /// What to do if a GPU's power state can spoil a recording.
    pub fn power_remedy(&self, device: &Device, index: u32) -> Option<String> {
        let needs_steady_clocks = device.gpu?.family()?.target().needs_steady_clocks;
        let is_steady = self.power_level(device)?.contains("profile");
        (needs_steady_clocks && !is_steady).then(|| {
            format!(
                "its clocks are not held steady, so traces and counters may be empty; run `sudo \
                 amd-smi set -g {index} -l stable_std`"
            )
        })
    }
}
