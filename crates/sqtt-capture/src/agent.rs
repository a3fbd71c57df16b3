//! The GPUs of this process.

use std::fmt;

use sqtt_decode::target::{Gpu, Target};

use super::abi::{self, Handle};
use super::error::{Error, Result};
use super::runtime::{Runtime, call, for_each, no_gpu};

/// One GPU, as ROCr presents it.
#[derive(Clone)]
pub struct Agent {
    pub(super) runtime: &'static Runtime,
    /// The CPU whose memory serves as host memory.
    pub(super) host: Handle,
    /// The GPU's place among the GPUs, from 1.
    pub(super) number: u64,
    handle: Handle,
    name: String,
    shader_engines: u32,
}

impl Agent {
    /// Every GPU, in ROCr's order. There is at least one.
    ///
    /// This loads and starts ROCr if the program has not, and keeps it started from then on.
    pub fn all() -> Result<Vec<Self>> {
        let runtime = Runtime::get()?;
        let get = runtime.core.hsa_agent_get_info;
        let (mut handles, mut host, mut gpus) = (Vec::new(), None, Vec::new());
        // SAFETY: the agents are ROCr's own, and each attribute is read as its documented type.
        unsafe {
            for_each(
                |visit, data| call!(runtime, hsa_iterate_agents(visit, data)),
                |handle| handles.push(handle),
            )?;
            for handle in handles {
                match runtime.info(get, handle, abi::AGENT_DEVICE)? {
                    abi::DEVICE_CPU => host = host.or(Some(handle)),
                    abi::DEVICE_GPU => gpus.push((
                        handle,
                        runtime.info::<[u8; 64]>(get, handle, abi::AGENT_NAME)?,
                        runtime.info(get, handle, abi::AGENT_SHADER_ENGINES)?,
                    )),
                    _ => {}
                }
            }
        }
        let host = host.filter(|_| !gpus.is_empty()).ok_or_else(no_gpu)?;
        let agent = |((handle, name, shader_engines), number): ((_, [u8; 64], _), _)| {
            let name = String::from_utf8_lossy(&name).trim_end_matches('\0').to_owned();
            Self { runtime, host, number, handle, name, shader_engines }
        };
        Ok(gpus.into_iter().zip(1..).map(agent).collect())
    }

    /// The `handle` of its `hsa_agent_t`.
    pub fn handle(&self) -> u64 {
        self.handle
    }

    /// The GPU's target, such as `gfx942`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The GPU's shader engines, over all its chiplets.
    pub fn shader_engines(&self) -> u32 {
        self.shader_engines
    }

    /// The GPU's target, if that can be profiled.
    pub(super) fn target(&self) -> Result<(Gpu, &'static Target)> {
        let (name, gpu) = (&self.name, self.name.parse::<Gpu>().ok());
        gpu.zip(gpu.and_then(Gpu::family).map(|family| Target::of(family, gpu))).ok_or_else(|| {
            Error::Unsupported(match gpu {
                Some(gpu) if gpu.major < 9 => format!(
                    "{name} takes only gfx8's legacy PM4 packets, which aqlprofile no longer \
                     makes; profiling needs gfx9 or later"
                ),
                _ => format!("{name} is not a GPU that this version of sqtt knows"),
            })
        })
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Agent({}, {:#x})", self.name, self.handle)
    }
}
