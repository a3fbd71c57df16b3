//! The fields of instructions, and how one is read from a word.

macro_rules! fields {
    ($($name:ident)*) => {
        /// A field, spelled as in the tables and, where it is a modifier, in assembly.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, non_camel_case_types)]
        pub enum Field { $($name),* }

        impl Field {
            pub(super) const COUNT: usize = [$(Self::$name),*].len();

            /// The field of that name.
            pub fn named(name: &str) -> Option<Self> {
                match name { $(stringify!($name) => Some(Self::$name),)* _ => None }
            }

            /// The field's name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }
        }
    };
}

fields! {
    op other_op unused
    sdst ssrc0 ssrc1 simm16 sdata sbase soffset saddr srsrc ssamp
    vdst src0 src1 src2 vsrc0 vsrc1 vsrc2 vsrc3 scale0 scale1
    vdata data0 data1 vaddr vaddr1 vaddr2 vaddr3 vaddr4
    neg abs sext clamp omod op_sel op_sel_hi neg_lo neg_hi bitop3 scale_sel
    sd dst_sel dst_unused src0_sel src1_sel
    dpp_ctrl lanes row_mask bank_mask bound_ctrl fi
    cbsz abid blgp acc acc_a acc_b acc_cd index_key
    matrix_a_fmt matrix_b_fmt matrix_a_reuse matrix_b_reuse
    matrix_a_scale matrix_b_scale matrix_a_scale_fmt matrix_b_scale_fmt
    attr attr_chan high slot wait_exp wait_vdst wait_va_vdst wait_vm_vsrc
    target en done compr vm row_en
    offset offset0 offset1 imm soe sve scale_offset offen idxen format gds lds tfe
    returns glc slc dlc scc sc0 sc1 nt th scope nv
    nsa dmask dim unorm da r128 a16 d16 lwe
}

/// A run of a field's bits. One with no `low` is not stored, and reads as zero.
#[derive(Clone, Copy, Debug)]
struct Part {
    low: Option<u32>,
    width: u32,
    inverted: bool,
}

impl Part {
    fn parse(text: &str) -> Option<Self> {
        if text == "_" {
            return Some(Self { low: None, width: 1, inverted: false });
        }
        let range = text.trim_start_matches('!');
        let (high, low) = range.split_once(':').unwrap_or((range, range));
        let (high, low): (u32, u32) = (high.parse().ok()?, low.parse().ok()?);
        Some(Self { low: Some(low), width: high.checked_sub(low)? + 1, inverted: range != text })
    }

    fn ones(self) -> u32 {
        (1 << self.width) - 1
    }
}

/// Where a field lies in the first 16 bytes of an instruction.
#[derive(Clone, Debug)]
pub struct Bits(Vec<Part>);

impl Bits {
    /// From a description such as `14,60:59`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        text.split(',').map(Part::parse).collect::<Option<_>>().map(Self)
    }

    /// How many bits its value has.
    pub fn width(&self) -> u32 {
        self.0.iter().map(|part| part.width).sum()
    }

    /// The bits of a word that hold it.
    pub fn mask(&self) -> u128 {
        self.write(0, 0) ^ self.write(0, u32::MAX)
    }

    /// The field's value in `word`.
    pub fn read(&self, word: u128) -> u32 {
        let mut value = 0;
        for part in &self.0 {
            let stored = part.low.map_or(0, |low| (word >> low) as u32);
            value = value << part.width | (stored ^ u32::from(part.inverted)) & part.ones();
        }
        value
    }

    /// `word` with `value` in this field.
    pub fn write(&self, mut word: u128, mut value: u32) -> u128 {
        for part in self.0.iter().rev() {
            if let Some(low) = part.low {
                let stored = (value ^ u32::from(part.inverted)) & part.ones();
                word = word & !(u128::from(part.ones()) << low) | u128::from(stored) << low;
            }
            value >>= part.width;
        }
        word
    }
}
