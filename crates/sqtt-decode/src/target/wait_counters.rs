//! The wait counters of each family.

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

    #[doc(hidden)]
    pub const NAMES: [&str; Self::COUNT] = [
        "vmcnt",
        "vscnt",
        "lgkmcnt",
        "expcnt",
        "loadcnt",
        "storecnt",
        "samplecnt",
        "bvhcnt",
        "kmcnt",
        "dscnt",
        "tensorcnt",
        "asynccnt",
    ];

    /// The name that assembly uses, such as `vmcnt`.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// Where a counter lies in a packed immediate: (counter, lowest bit, width), low part first.
pub(crate) type Packing = &'static [(Counter, u8, u8)];

/// The counters of a family, and the counter that each kind of operation raises.
#[derive(Debug)]
pub(crate) struct CounterSet {
    /// Each counter with its top value, which means "do not wait", in reporting order.
    pub tops: &'static [(Counter, u16)],
    /// Empty where `s_waitcnt` has no counts, and waits for everything.
    pub waitcnt: Packing,
    pub scalar: Counter,
    pub lds: Counter,
    pub load: Counter,
    pub store: Counter,
    pub sample: Counter,
    pub bvh: Counter,
    pub counts_exports: bool,
    /// Whether flat operations complete in order with LDS and vector operations.
    pub orders_flat: bool,
    /// Whether `v_interp_*` carries a wait for `expcnt`.
    pub interpolation_waits: bool,
}

pub(super) const GFX9: CounterSet = CounterSet {
    tops: &[(Counter::Lgkm, 15), (Counter::Vm, 63)],
    waitcnt: &[(Counter::Vm, 0, 4), (Counter::Vm, 14, 2), (Counter::Lgkm, 8, 4)],
    scalar: Counter::Lgkm,
    lds: Counter::Lgkm,
    load: Counter::Vm,
    store: Counter::Vm,
    sample: Counter::Vm,
    bvh: Counter::Vm,
    counts_exports: false,
    orders_flat: false,
    interpolation_waits: false,
};

pub(super) const GFX10: CounterSet = CounterSet {
    tops: &[(Counter::Vs, 63), (Counter::Vm, 63), (Counter::Lgkm, 63), (Counter::Exp, 7)],
    waitcnt: &[
        (Counter::Vm, 0, 4),
        (Counter::Vm, 14, 2),
        (Counter::Exp, 4, 3),
        (Counter::Lgkm, 8, 6),
    ],
    store: Counter::Vs,
    counts_exports: true,
    orders_flat: true,
    ..GFX9
};

pub(super) const GFX11: CounterSet = CounterSet {
    waitcnt: &[(Counter::Exp, 0, 3), (Counter::Lgkm, 4, 6), (Counter::Vm, 10, 6)],
    interpolation_waits: true,
    ..GFX10
};

pub(super) const GFX12: CounterSet = CounterSet {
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
    ..GFX11
};
