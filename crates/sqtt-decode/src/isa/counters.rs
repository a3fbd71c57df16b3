//! Which wait counters an instruction raises, and which it waits for.

use super::facts::{Operands, fits};
use crate::target::Family;

/// A hardware counter of outstanding operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Counter {
    /// `vmcnt`: vector memory, until gfx11.
    Vm,
    /// `vscnt`: vector stores on gfx10 and gfx11.
    Vs,
    /// `lgkmcnt`: LDS, GDS, scalar memory and messages, until gfx11.
    Lgkm,
    /// `expcnt`: exports and parameter loads.
    Exp,
    /// `loadcnt`: vector loads, from gfx12.
    Load,
    /// `storecnt`: vector stores, from gfx12.
    Store,
    /// `samplecnt`: image sampling, from gfx12.
    Sample,
    /// `bvhcnt`: ray queries, from gfx12.
    Bvh,
    /// `kmcnt`: scalar memory and messages, from gfx12.
    Km,
    /// `dscnt`: LDS, from gfx12.
    Ds,
    /// `tensorcnt`: tensor copies on gfx1250.
    Tensor,
    /// `asynccnt`: asynchronous copies on gfx1250.
    Async,
}

impl Counter {
    #[doc(hidden)]
    pub const COUNT: usize = Self::Async as usize + 1;

    /// The name that assembly uses, such as `vmcnt`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vm => "vmcnt",
            Self::Vs => "vscnt",
            Self::Lgkm => "lgkmcnt",
            Self::Exp => "expcnt",
            Self::Load => "loadcnt",
            Self::Store => "storecnt",
            Self::Sample => "samplecnt",
            Self::Bvh => "bvhcnt",
            Self::Km => "kmcnt",
            Self::Ds => "dscnt",
            Self::Tensor => "tensorcnt",
            Self::Async => "asynccnt",
        }
    }
}

/// Operations of one kind complete in the order of their issue; different kinds in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Order {
    /// Promises no order even among its own kind.
    Unordered,
    Vector,
    Lds,
    Gds,
    Message,
    ReturningMessage,
    Parameter,
    Tensor,
    AsyncLoad,
    AsyncStore,
}

/// One counter that an instruction raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Feed {
    /// The counter.
    pub counter: Counter,
    /// What the operation completes in order with.
    pub order: Order,
}

/// A wait for one counter to fall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    /// The counter.
    pub counter: Counter,
    /// How many operations may stay outstanding.
    pub outstanding: u16,
}

/// Where a counter lies in a packed immediate: (counter, lowest bit, width), low part first.
type Packing = &'static [(Counter, u8, u8)];

struct CounterSet {
    /// Each counter with its top value, which means "do not wait", in reporting order.
    tops: &'static [(Counter, u16)],
    waitcnt: Packing,
    scalar: Counter,
    lds: Counter,
    load: Counter,
    store: Counter,
    sample: Counter,
    bvh: Counter,
}

const GFX9: CounterSet = CounterSet {
    tops: &[(Counter::Lgkm, 15), (Counter::Vm, 63)],
    waitcnt: &[(Counter::Vm, 0, 4), (Counter::Vm, 14, 2), (Counter::Lgkm, 8, 4)],
    scalar: Counter::Lgkm,
    lds: Counter::Lgkm,
    load: Counter::Vm,
    store: Counter::Vm,
    sample: Counter::Vm,
    bvh: Counter::Vm,
};

const GFX10: CounterSet = CounterSet {
    tops: &[(Counter::Vs, 63), (Counter::Vm, 63), (Counter::Lgkm, 63), (Counter::Exp, 7)],
    waitcnt: &[
        (Counter::Vm, 0, 4),
        (Counter::Vm, 14, 2),
        (Counter::Exp, 4, 3),
        (Counter::Lgkm, 8, 6),
    ],
    store: Counter::Vs,
    ..GFX9
};

const GFX11: CounterSet = CounterSet {
    waitcnt: &[(Counter::Exp, 0, 3), (Counter::Lgkm, 4, 6), (Counter::Vm, 10, 6)],
    ..GFX10
};

const GFX12: CounterSet = CounterSet {
    tops: &[
        (Counter::Bvh, 7),
        (Counter::Exp, 7),
        (Counter::Sample, 63),
        (Counter::Km, 31),
        (Counter::Store, 63),
        (Counter::Load, 63),
        (Counter::Tensor, 63),
        (Counter::Async, 63),
        (Counter::Ds, 63),
    ],
    waitcnt: &[],
    scalar: Counter::Km,
    lds: Counter::Ds,
    load: Counter::Load,
    store: Counter::Store,
    sample: Counter::Sample,
    bvh: Counter::Bvh,
};

fn counter_set(family: Family) -> &'static CounterSet {
    match family {
        Family::Gfx9 => &GFX9,
        Family::Gfx10 => &GFX10,
        Family::Gfx11 => &GFX11,
        Family::Gfx12 | Family::Gfx1250 => &GFX12,
    }
}

pub(super) fn feeds(family: Family, mnemonic: &str, operands: Operands) -> Vec<Feed> {
    if mnemonic.starts_with("v_") || mnemonic.contains("prefetch") {
        return Vec::new();
    }
    let set = counter_set(family);
    let is = |patterns| fits(mnemonic, patterns);
    let writes = mnemonic.contains("store")
        || is("global_wb*")
        || (mnemonic.contains("_atomic_") && !operands.returns);
    let vector = if writes { set.store } else { set.load };

    let feeds: &[(Counter, Order)] = match () {
        _ if is("buffer_nop buffer_gl0_inv buffer_gl1_inv") => &[],
        _ if is("s_load_* s_store_* s_buffer_* s_scratch_* s_atomic_* s_dcache_* s_gl1_inv")
            || is("s_memtime s_memrealtime s_get_barrier_state")
            || is("s_barrier_signal_isfirst s_barrier_leave") =>
        {
            &[(set.scalar, Order::Unordered)]
        }
        _ if is("s_sendmsg_rtn_*") => &[(set.scalar, Order::ReturningMessage)],
        _ if is("s_sendmsg*") => &[(set.scalar, Order::Message)],
        _ if is("exp export") && family != Family::Gfx9 => &[(Counter::Exp, Order::Unordered)],
        _ if is("lds_param_load lds_direct_load ds_param_load ds_direct_load") => {
            &[(Counter::Exp, Order::Parameter)]
        }
        _ if is("tensor_*") => &[(Counter::Tensor, Order::Tensor)],
        _ if is("global_load_async_* cluster_load_async_* ds_atomic_async_barrier_arrive_b64") => {
            &[(Counter::Async, Order::AsyncLoad)]
        }
        _ if is("global_store_async_*") => &[(Counter::Async, Order::AsyncStore)],
        _ if is("ds_gws_*") || (is("ds_*") && operands.gds) => &[(set.lds, Order::Gds)],
        _ if is("ds_*") => &[(set.lds, Order::Lds)],
        _ if is("image_bvh*") => &[(set.bvh, Order::Vector)],
        _ if is("image_sample* image_gather* image_msaa_load image_get_lod") => {
            &[(set.sample, Order::Vector)]
        }
        _ if is("flat_*") && family == Family::Gfx9 => {
            &[(set.lds, Order::Unordered), (set.load, Order::Unordered)]
        }
        _ if is("flat_*") => &[(set.lds, Order::Lds), (vector, Order::Vector)],
        _ if is("global_* buffer_* tbuffer_* scratch_* image_* cluster_load_*") => {
            &[(vector, Order::Vector)]
        }
        _ => &[],
    };
    feeds.iter().map(|&(counter, order)| Feed { counter, order }).collect()
}

pub(super) fn waits(family: Family, mnemonic: &str, operands: Operands) -> Vec<Wait> {
    if !fits(mnemonic, "s_wait* v_interp_*") {
        return Vec::new();
    }
    let set = counter_set(family);
    let immediate = operands.immediate;
    let named = mnemonic.strip_prefix("s_waitcnt_").or_else(|| mnemonic.strip_prefix("s_wait_"));
    let threshold = |counter: Counter| match mnemonic {
        "s_wait_idle" => Some(0),
        "s_waitcnt" if family >= Family::Gfx12 => Some(0),
        "s_waitcnt" => unpack(set.waitcnt, counter, immediate),
        "s_wait_loadcnt_dscnt" => {
            unpack(&[(Counter::Ds, 0, 6), (Counter::Load, 8, 6)], counter, immediate)
        }
        "s_wait_storecnt_dscnt" => {
            unpack(&[(Counter::Ds, 0, 6), (Counter::Store, 8, 6)], counter, immediate)
        }
        _ if mnemonic.starts_with("v_interp_") => {
            (family >= Family::Gfx11 && counter == Counter::Exp).then_some(immediate)
        }
        // A register adds an unknown amount to the count, so such a wait proves nothing.
        _ => (named == Some(counter.name()) && !operands.count_in_register).then_some(immediate),
    };
    let wait = |&(counter, top): &(Counter, u16)| {
        threshold(counter).filter(|&n| n < top).map(|outstanding| Wait { counter, outstanding })
    };
    set.tops.iter().filter_map(wait).collect()
}

fn unpack(packing: Packing, counter: Counter, immediate: u16) -> Option<u16> {
    let parts = packing.iter().rev().filter(|part| part.0 == counter);
    parts.fold(None, |high, &(_, low, width)| {
        Some(high.unwrap_or(0) << width | (immediate >> low) & ((1 << width) - 1))
    })
}

/// The immediate of an `s_waitcnt` with the given counts. A counter without one is not waited for.
pub(super) fn pack_waitcnt(family: Family, count_of: impl Fn(Counter) -> Option<u16>) -> u16 {
    let set = counter_set(family);
    let mut immediate = 0;
    for &(counter, top) in set.tops {
        let mut count = count_of(counter).map_or(top, |count| count.min(top));
        for &(_, low, width) in set.waitcnt.iter().filter(|part| part.0 == counter) {
            immediate |= (count & ((1 << width) - 1)) << low;
            count >>= width;
        }
    }
    immediate
}
