//! Writers of small inputs in every container. They share no code with the readers.

pub mod archive;
pub mod code;
pub mod mesa;
pub mod pickle;
pub mod results;
pub mod rgp;
pub mod trace;

use code::{ENTRY, Kernel};
use sqtt::Family;
use trace::Tracer;

use crate::scratch::Files;

/// Where the tests load their first code object.
pub const BASE: u64 = 0x7f00_0010_0000;

/// The name of a trace of process 7 and agent 1.
pub fn att(engine: u32, dispatch: u64) -> String {
    format!("7_1_shader_engine_{engine}_{dispatch}.att")
}

/// The name of a code object of process 7.
pub fn out(id: u64) -> String {
    format!("7_gfx000_code_object_id_{id}.out")
}

pub fn saxpy(family: Family) -> Kernel {
    Kernel { family, name: "saxpy", body: "svvsv" }
}

pub fn reduce(family: Family) -> Kernel {
    Kernel { family, name: "reduce", body: "vsvssvv" }
}

/// A folder as rocprofv3 writes it: one dispatch, with two waves on each of two engines.
pub fn rocprof_capture(kernel: Kernel) -> Files {
    let waves = || Tracer::new(kernel.family).load(1, BASE).launch(BASE + ENTRY, kernel, 2);
    // Two engines with the same bytes are a loss.
    let [first, second] = [waves(), waves().program(BASE + ENTRY)].map(Tracer::finish);
    Files::from([(att(0, 1), first), (att(1, 1), second), (out(1), kernel.code_object())])
}

/// Little-endian fields, one after the other.
#[derive(Default)]
pub struct Record(pub Vec<u8>);

impl Record {
    pub fn bytes(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend(bytes.as_ref());
        self
    }

    pub fn u16s(self, values: &[u16]) -> Self {
        values.iter().fold(self, |record, value| record.bytes(value.to_le_bytes()))
    }

    pub fn u32s(self, values: &[u32]) -> Self {
        values.iter().fold(self, |record, value| record.bytes(value.to_le_bytes()))
    }

    pub fn u64s(self, values: &[u64]) -> Self {
        values.iter().fold(self, |record, value| record.bytes(value.to_le_bytes()))
    }

    /// Adds zeros up to `length`.
    pub fn to(mut self, length: usize) -> Self {
        assert!(self.0.len() <= length);
        self.0.resize(length, 0);
        self
    }

    pub fn aligned(self, alignment: usize) -> Self {
        let length = self.0.len().next_multiple_of(alignment);
        self.to(length)
    }
}

pub fn record() -> Record {
    Record::default()
}

/// Seeded random bytes.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let blocks = (0_u64..).flat_map(|block| md5::compute(record().u64s(&[seed, block]).0).0);
    blocks.take(length).collect()
}
