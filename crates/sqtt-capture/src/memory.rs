//! Buffers that a GPU can reach.

use std::ptr;

use super::abi::{self, Descriptor, Handle};
use super::agent::Agent;
use super::error::{Error, Result};
use super::runtime::{Runtime, call, for_each};

pub const PAGE: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Host memory that stays coherent with the GPU.
    Host,
    /// Host memory that the GPU does not cache.
    Kernarg,
    /// The GPU's own memory, which the host may be unable to address.
    Device,
}

/// Whole pages. Pages in host memory start as zeros.
pub struct Buffer {
    runtime: &'static Runtime,
    place: Place,
    pub descriptor: Descriptor,
}

impl Buffer {
    pub fn new(agent: &Agent, place: Place, size: u32) -> Result<Self> {
        let (runtime, pool) = (agent.runtime, find_pool(agent, place)?);
        let bytes = (size as usize).max(1).next_multiple_of(PAGE as usize);
        let mut start = ptr::null_mut();
        // SAFETY: the pool is ROCr's own.
        unsafe {
            let flags = abi::ALLOCATE_EXECUTABLE;
            call!(runtime, hsa_amd_memory_pool_allocate(pool, bytes, flags, &mut start))?;
        }
        let descriptor = Descriptor { address: start.expose_provenance(), size };
        let buffer = Self { runtime, place, descriptor };
        if place != Place::Device {
            // SAFETY: these are `bytes` of host memory that nothing else knows of yet.
            unsafe {
                call!(
                    runtime,
                    hsa_amd_agents_allow_access(1, &agent.handle(), ptr::null(), start)
                )?;
                start.write_bytes(0, bytes);
            }
        }
        Ok(buffer)
    }

    /// Appends a part of the buffer to `bytes`.
    ///
    /// # Safety
    /// The GPU is not writing to the buffer.
    pub unsafe fn append_to(&self, bytes: &mut Vec<u8>, part: Descriptor) -> Result<()> {
        let size = part.size as usize;
        let offset = part.address.checked_sub(self.descriptor.address);
        if offset.is_none_or(|offset| offset.saturating_add(size) > self.descriptor.size as usize) {
            return Err(Error::BadResult("aqlprofile reports data outside its buffer".into()));
        }
        let front = bytes.len();
        bytes.resize(front + size, 0);
        let (from, to) = (ptr::with_exposed_provenance(part.address), bytes[front..].as_mut_ptr());
        // SAFETY: both ranges were checked above.
        unsafe {
            match self.place {
                Place::Device if size == 0 => {}
                Place::Device => call!(self.runtime, hsa_memory_copy(to, from, size))?,
                Place::Host | Place::Kernarg => to.copy_from_nonoverlapping(from, size),
            }
        }
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let start = ptr::with_exposed_provenance_mut(self.descriptor.address);
        // SAFETY: it came from a pool, and a profile leaks the buffers that the GPU may still use.
        unsafe { (self.runtime.core.hsa_amd_memory_pool_free)(start) };
    }
}

fn find_pool(agent: &Agent, place: Place) -> Result<Handle> {
    let (owner, wanted) = match place {
        Place::Host => (agent.host, abi::POOL_FINE_GRAINED),
        Place::Kernarg => (agent.host, abi::POOL_KERNARG),
        Place::Device => (agent.handle(), abi::POOL_COARSE_GRAINED),
    };
    let (runtime, mut pools) = (agent.runtime, Vec::new());
    let get = runtime.core.hsa_amd_memory_pool_get_info;
    // SAFETY: the pools are ROCr's own, and each attribute is read as its documented type.
    unsafe {
        for_each(
            |visit, data| call!(runtime, hsa_amd_agent_iterate_memory_pools(owner, visit, data)),
            |pool| pools.push(pool),
        )?;
        for pool in pools {
            if runtime.info::<u32>(get, pool, abi::POOL_SEGMENT)? == abi::SEGMENT_GLOBAL
                && runtime.info::<bool>(get, pool, abi::POOL_CAN_ALLOCATE)?
                && runtime.info::<u32>(get, pool, abi::POOL_FLAGS)? & wanted != 0
            {
                return Ok(pool);
            }
        }
    }
    Err(Error::Unsupported(format!("{} has no pool of {place:?} memory", agent.name())))
}
