//! What this machine has: ROCm's libraries, and the driver's devices. No device is opened.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rustix::fs::{Access, access};
use sqtt_decode::target::Gpu;

pub const SDK_LIBRARY: &str = "librocprofiler-sdk.so";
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

impl System {
    /// With `rocm`, libraries are looked for there alone.
    pub fn new(rocm: Option<&Path>) -> Self {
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
        let folders = (env::split_paths(&searched).filter(|folder| folder != Path::new("")))
            .chain(installations.flat_map(within))
            .chain(SYSTEM_FOLDERS.map(|folder| root.join(folder)))
            .collect();
        let named_sdk = env::var_os("ROCPROFILER_REGISTER_LIBRARY").map(PathBuf::from);
        Self { root, folders, named_sdk }
    }

    /// The real path of a library such as `libx.so`, which may be there only as `libx.so.1`.
    pub fn library(&self, name: &str) -> Option<PathBuf> {
        let named = self.named_sdk.clone().filter(|_| name == SDK_LIBRARY);
        let endings =
            |folder: &PathBuf| ["", ".1", ".0"].map(|end| folder.join(format!("{name}{end}")));
        let mut paths = named.into_iter().chain(self.folders.iter().flat_map(endings));
        paths.find_map(|path| path.canonicalize().ok())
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
            let text = fs::read_to_string(node.join("properties")).ok()?;
            let property = |name: &str| {
                let mut pairs = text.lines().filter_map(|line| line.split_once(' '));
                pairs.find(|pair| pair.0 == name)?.1.trim().parse::<u32>().ok()
            };
            // A node without SIMDs is a CPU.
            property("simd_count").filter(|&simds| simds > 0)?;
            let gpu =
                property("gfx_target_version").and_then(|v| Gpu::from_target_version(v.into()));
            Some(Device { gpu, render_minor: property("drm_render_minor")? })
        };
        let nodes = entries(&self.root.join("sys/devices/virtual/kfd/kfd/topology/nodes"));
        nodes.into_iter().filter_map(device).collect()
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
