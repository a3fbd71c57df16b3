//! Both layouts of `.rgp` files, as Mesa and AMD's drivers write them.

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use sqtt::Family;

use super::code::Kernel;
use super::trace::bare;
use super::{Record, record};

const PCI: u32 = 0x300;

pub struct Pipeline {
    pub kernel: Kernel,
    /// What the application called it.
    pub name: &'static str,
    /// What markers bind it by.
    pub api_hash: u64,
    pub address: u64,
}

impl Pipeline {
    fn hash(&self) -> u64 {
        !self.api_hash
    }

    fn load(&self) -> Vec<u8> {
        record().u64s(&[self.address, self.hash(), self.hash(), 0]).0
    }

    fn correlation(&self) -> Vec<u8> {
        record().u64s(&[self.api_hash, self.hash(), self.hash()]).bytes(self.name).to(88).0
    }
}

pub struct Frame {
    pub pipelines: Vec<Pipeline>,
    /// Each with its engine.
    pub traces: Vec<(u32, Vec<u8>)>,
}

/// A chunk of an RDF file: its name, version, header and data.
pub type Chunk = (&'static str, u32, Record, Record);

impl Frame {
    /// The SQTT version, the gfx level, and the GPU's three numbers.
    fn versions(&self) -> (u32, u32, [u16; 3]) {
        match self.pipelines[0].kernel.family {
            Family::Gfx9 => (6, 5, [9, 4, 2]),
            Family::Gfx11 => (11, 12, [11, 0, 0]),
            _ => (12, 16, [12, 0, 1]),
        }
    }

    fn table(&self, write: impl Fn(Record, &Pipeline) -> Record) -> Record {
        self.pipelines.iter().fold(record(), write)
    }

    pub fn classic(&self) -> Vec<u8> {
        let (version, level, _) = self.versions();
        let mut file = Classic(record().bytes(b"B00P").u32s(&[1, 6, 1, 56]).to(56).0);
        file.chunk(7, 0, record().to(96));
        file.chunk(0, 0, record().to(80).u32s(&[level]).to(752));
        file.chunk(3, 0, record().u32s(&[1]).to(544));

        let objects = self.table(|table, pipeline| {
            let object = pipeline.kernel.mesa_object(pipeline.hash());
            table.u32s(&[object.len() as u32]).bytes(object)
        });
        let tables = [
            (9, objects.0.len() as u32 + 32, objects),
            (10, 40, self.table(|table, pipeline| table.u64s(&[0]).bytes(pipeline.load()))),
            (11, 88, self.table(|table, pipeline| table.bytes(pipeline.correlation()))),
        ];
        for (kind, size, table) in tables {
            let head = [file.0.len() as u32, 0, size, self.pipelines.len() as u32];
            file.chunk(kind, 0, record().u32s(&head).bytes(table.0));
        }
        for (index, (engine, trace)) in (0..).zip(&self.traces) {
            file.chunk(1, index, record().u32s(&[*engine, version, 1 | 5 << 16, 0]));
            let head = [file.0.len() as u32 + 24, bare(trace).len() as u32];
            file.chunk(2, index, record().u32s(&head).bytes(bare(trace)));
        }
        file.0
    }

    pub fn chunks(&self) -> Vec<Chunk> {
        let (version, _, gpu) = self.versions();
        let count = || record().u32s(&[self.pipelines.len() as u32]);
        let loads = self.table(|table, pipeline| table.u32s(&[PCI, 0]).bytes(pipeline.load()));
        let names =
            self.table(|table, pipeline| table.u32s(&[PCI, 0]).bytes(pipeline.correlation()));
        let mut chunks = vec![
            ("TraceConfig", 1, record(), record().bytes("{}")),
            ("AsicInfo", 3, record(), record().u32s(&[PCI]).to(104).u16s(&gpu).to(608)),
            ("COLoadEvent", 3, count(), loads),
            ("PsoCorrelation", 3, count(), names),
        ];
        for pipeline in &self.pipelines {
            let header = record().u32s(&[PCI, 0]).u64s(&[pipeline.hash(); 2]);
            let object = pipeline.kernel.mesa_object(pipeline.hash());
            chunks.push(("CodeObject", 2, header, Record(object)));
        }
        for (engine, trace) in &self.traces {
            let header = record().u32s(&[PCI, *engine, version, 1, 5, 0]).to(40);
            chunks.push(("SqttData", 5, header, record().bytes(bare(trace))));
        }
        chunks
    }
}

struct Classic(Vec<u8>);

impl Classic {
    fn chunk(&mut self, kind: u8, index: u8, body: Record) {
        let header = record().bytes([kind, index]).to(8).u32s(&[16 + body.0.len() as u32, 0]);
        self.0.extend(header.bytes(body.0).0);
    }
}

/// Data that is a Zstandard frame is marked as compressed.
pub fn rdf(chunks: Vec<Chunk>) -> Vec<u8> {
    let (mut body, mut index) = (record(), record());
    for (name, version, header, Record(data)) in chunks {
        let compression = data.starts_with(b"\x28\xb5\x2f\xfd");
        let (start, header_size) = (32 + body.0.len() as u64, header.0.len() as u64);
        let spans = [start, header_size, start + header_size, data.len() as u64, 0];
        let entry = record().bytes(name).to(16).u32s(&[compression.into(), version]).u64s(&spans);
        index = index.bytes(entry.0);
        body = body.bytes(header.0).bytes(data);
    }
    let place = [32 + body.0.len() as u64, index.0.len() as u64];
    record().bytes("AMD_RDF ").u32s(&[3, 0]).u64s(&place).bytes(body.0).bytes(index.0).0
}

pub fn compressed((name, version, header, data): Chunk) -> Chunk {
    (name, version, header, Record(compress_to_vec(&data.0[..], CompressionLevel::Fastest)))
}
