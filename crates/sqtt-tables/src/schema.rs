//! The columns of each table. `docs/reference/formats.md` explains them.
//!
//! Integers are signed, because Spark has no others and differences of times must not wrap.

/// A table of a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Table {
    /// A row for each execution of an instruction.
    Instructions,
    /// A row for each wave that was traced in detail.
    Waves,
    /// A row for each memory operation that a wait retired.
    Waits,
    /// A row for each start and each end of a wave.
    Occupancy,
    /// A row for each SQ counter, CU and period.
    Counters,
    /// A row for each instruction of the code.
    Code,
}

/// The type of a column's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Arrow's `bool`.
    Bool,
    /// Arrow's `int32`.
    Int32,
    /// Arrow's `int64`.
    Int64,
    /// Arrow's `utf8`.
    Text,
}

/// The name and the type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: &'static str,
    /// The type of its values.
    pub kind: Kind,
    /// Whether a row may lack a value.
    pub nullable: bool,
}

/// `name: Kind` for each column, or `name: Kind(?)` if it may be null.
macro_rules! fields {
    (@nullable) => { false };
    (@nullable ?) => { true };
    ($($name:ident: $kind:ident $(($mark:tt))?),*) => {
        &[$(Field { name: stringify!($name), kind: Kind::$kind, nullable: fields!(@nullable $($mark)?) }),*]
    };
}

/// The columns at the end of every table.
const ORIGIN: &[Field] = fields!(label: Text, process: Text, agent: Int64, dispatch: Int64);

impl Table {
    /// Every table.
    pub const ALL: [Self; 6] =
        [Self::Instructions, Self::Waves, Self::Waits, Self::Occupancy, Self::Counters, Self::Code];

    /// Its name, which is also its folder in a Parquet export.
    pub fn name(self) -> &'static str {
        ["instructions", "waves", "waits", "occupancy", "counters", "code"][self as usize]
    }

    /// The table that has this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|table| table.name() == name)
    }

    /// Its columns. The last are always `label`, `process`, `agent` and `dispatch`.
    pub fn fields(self) -> Vec<Field> {
        [self.own_fields(), ORIGIN].concat()
    }

    pub(crate) fn own_fields(self) -> &'static [Field] {
        match self {
            Self::Instructions => fields! {
                engine: Int32, wave: Int64, position: Int64, instruction: Int32(?), category: Text,
                time: Int64, stall: Int64, duration: Int64,
                workgroup: Int64(?), loop: Int64(?), iteration: Int32(?),
                cycles: Int64, class: Text, class_cycles: Int64, held_cycles: Int64,
                gap_cycles: Int64, critical_cycles: Int64(?)
            },
            Self::Waves => fields! {
                engine: Int32, wave: Int64, cu: Int32, simd: Int32, slot: Int32, kernel: Text(?),
                start_time: Int64, end_time: Int64, finished: Bool,
                instructions: Int64, stitched: Int64,
                idle_cycles: Int64, exec_cycles: Int64, wait_cycles: Int64, stall_cycles: Int64,
                workgroup: Int64(?), launch_cycles: Int64, path_cycles: Int64(?)
            },
            Self::Waits => fields! {
                engine: Int32, wave: Int64, counter: Text,
                wait_position: Int64, wait_instruction: Int32(?),
                wait_time: Int64, wait_stall: Int64,
                operation_position: Int64, operation_instruction: Int32(?),
                operation_time: Int64, operation_stall: Int64
            },
            Self::Occupancy => fields! {
                engine: Int32, time: Int64, cu: Int32, simd: Int32, slot: Int32, change: Int32,
                kernel: Text(?), workgroup: Int32(?)
            },
            Self::Counters => fields! {
                engine: Int32, time: Int64, cu: Int32, counter: Text, value: Int32
            },
            Self::Code => fields! {
                instruction: Int32, code_object: Int64, address: Int64,
                symbol: Text(?), function: Text(?), mnemonic: Text, text: Text,
                file: Text(?), line: Int64(?), source: Text(?),
                hits: Int64, latency: Int64, stall: Int64, idle: Int64
            },
        }
    }
}
