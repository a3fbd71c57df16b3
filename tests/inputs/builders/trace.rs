//! Short traces of the kernels in [`super::code`].

use sqtt::{Cycle, Family};
use sqtt_decode::token::Encoder;

use super::code::Kernel;
use super::record;

/// Writes one engine's trace of CU 0, a token every eight cycles.
pub struct Tracer {
    family: Family,
    encoder: Encoder,
    time: Cycle,
    is_signed: bool,
    /// Where the next waves run.
    cu: u8,
}

impl Tracer {
    pub fn new(family: Family) -> Self {
        Self::aimed_at(family, 0)
    }

    pub fn aimed_at(family: Family, cu: u8) -> Self {
        Self { family, encoder: Encoder::new(family, cu), time: 0, is_signed: false, cu }
    }

    pub fn on_cu(self, cu: u8) -> Self {
        Self { cu, ..self }
    }

    /// Leaves ROCm's signature out, as some of its releases do.
    pub fn unsigned(self) -> Self {
        Self { is_signed: true, ..self }
    }

    /// A token as `sqtt tokens` prints it, for gfx9 or for later families.
    pub fn either(mut self, gfx9: &str, rdna: &str) -> Self {
        let token = if self.family == Family::Gfx9 { gfx9 } else { rdna };
        if !token.is_empty() {
            self.time += 8;
            self.encoder.push_line(&format!("{} {token}", self.time));
        }
        self
    }

    fn write(self, gfx9: &str, rdna: &str, register: u32, value: u64) -> Self {
        let fields = format!("register={register} value={}", value as u32);
        self.either(&format!("{gfx9} {fields}"), &format!("{rdna} {fields}"))
    }

    pub fn user_data(self, words: &[u64]) -> Self {
        let write =
            |tracer: Self, &word| tracer.write("REG me=1 type=3 write=1", "REG", 0xc342, word);
        words.iter().fold(self, write)
    }

    /// ROCm's marker for a code object that was loaded before the trace began.
    pub fn load(self, id: u64, address: u64) -> Self {
        let signature: &[u64] = if self.is_signed { &[] } else { &[0x434f_5200, 0x8_0201] };
        let place = [0x204, address, 0x304, address >> 32, 0x104, 0x4000, 0x404, 0];
        self.unsigned().user_data(signature).user_data(&place).user_data(&[0x4, id << 2 | 2])
    }

    /// The RGP markers that bind a compute pipeline and dispatch it.
    pub fn announce(self, hash: u64, [x, y, z]: [u64; 3]) -> Self {
        self.user_data(&[12 | 1 << 7, hash, hash >> 32]).user_data(&[
            6 << 7 | 1 << 31,
            0,
            0,
            x,
            y,
            z,
        ])
    }

    /// The RGP marker that opens a debug label.
    pub fn label(self, text: &str) -> Self {
        let bytes = record().bytes(text).aligned(4).0;
        let words = bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap()).into());
        self.user_data(&[5 | 2 << 12, bytes.len() as u64]).user_data(&Vec::from_iter(words))
    }

    pub fn program(self, entry: u64) -> Self {
        let write = |tracer: Self, (register, value)| {
            tracer.write("REG_CS me=1", "REG compute=1", register, value)
        };
        [(0xc, entry >> 8), (0xd, entry >> 40)].into_iter().fold(self, write)
    }

    pub fn start(self) -> Self {
        let token = format!("WAVE_START cu={} count=1", self.cu);
        self.either(&token, &token)
    }

    pub fn execute(self, body: &str) -> Self {
        body.chars().fold(self, |tracer, kind| match kind {
            'v' => tracer.either("ISSUE status=2", "").either("INST opcode=5", "VALU"),
            _ => tracer.either("ISSUE status=2", "").either("INST opcode=1", "INST opcode=0"),
        })
    }

    pub fn retire(self) -> Self {
        let token = format!("WAVE_END cu={}", self.cu);
        self.either(&token, &token)
    }

    /// `s_endpgm`, for which only gfx9 has tokens, and the wave's end.
    pub fn end(self) -> Self {
        self.either("ISSUE status=2", "").either("INST opcode=15", "").retire()
    }

    pub fn lose_packets(mut self) -> Self {
        let is_gfx9 = self.family == Family::Gfx9;
        self.encoder.push_line(if is_gfx9 { "MISC event=2" } else { "TIMESTAMP loss=1" });
        self
    }

    /// Whole waves, one after the other.
    pub fn launch(self, entry: u64, kernel: Kernel, waves: usize) -> Self {
        (0..waves).fold(self.program(entry), |tracer, _| tracer.start().execute(kernel.body).end())
    }

    /// As an `.att` file holds it: the hardware writes lines of 32 bytes.
    pub fn finish(self) -> Vec<u8> {
        let bytes = self.encoder.finish();
        let (header, tokens) = bytes.split_at(bytes.len() - bare(&bytes).len());
        [header, &record().bytes(tokens).aligned(32).0].concat()
    }
}

/// What the hardware wrote: a trace without the header that ROCm gives it on gfx9.
pub fn bare(trace: &[u8]) -> &[u8] {
    if matches!(trace, [0x11, 0x80 | 0xa0 | 0xc0, ..]) { &trace[8..] } else { trace }
}
