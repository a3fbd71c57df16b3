//! Which wait counters an instruction raises, and which it waits for.

use super::facts::{Operands, fits};
use crate::target::wait_counters::Packing;
use crate::target::{Counter, Family};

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

pub(super) fn feeds(family: Family, mnemonic: &str, operands: Operands) -> Vec<Feed> {
    if mnemonic.starts_with("v_") || mnemonic.contains("prefetch") {
        return Vec::new();
    }
    let set = family.target().wait_counters;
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
        _ if is("exp export") && set.counts_exports => &[(Counter::Exp, Order::Unordered)],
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
        _ if is("flat_*") && !set.orders_flat => {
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
    let set = family.target().wait_counters;
    let immediate = operands.immediate;
    let named = mnemonic.strip_prefix("s_waitcnt_").or_else(|| mnemonic.strip_prefix("s_wait_"));
    let threshold = |counter: Counter| match mnemonic {
        "s_wait_idle" => Some(0),
        "s_waitcnt" if set.waitcnt.is_empty() => Some(0),
        "s_waitcnt" => unpack(set.waitcnt, counter, immediate),
        "s_wait_loadcnt_dscnt" => {
            unpack(&[(Counter::Ds, 0, 6), (Counter::Load, 8, 6)], counter, immediate)
        }
        "s_wait_storecnt_dscnt" => {
            unpack(&[(Counter::Ds, 0, 6), (Counter::Store, 8, 6)], counter, immediate)
        }
        _ if mnemonic.starts_with("v_interp_") => {
            (set.interpolation_waits && counter == Counter::Exp).then_some(immediate)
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
    let set = family.target().wait_counters;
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
