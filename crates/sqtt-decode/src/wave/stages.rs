//! The programs that a trace with graphics work sets, and the waves that may have run them.
//!
//! No public source says how a WAVE_START names its stage. A stage's waves can also launch long
//! after the next draw has set its program. So the trace alone settles no such wave's entry.

use super::location::Location;
use super::registers::program_address;
use crate::target::Family;
use crate::token::{Field, Kind, Token};
use crate::units::{Cycle, Pc};

/// Pixel, vertex, geometry and hull shaders, and then compute shaders.
pub const STAGES: usize = 5;
const COMPUTE: usize = STAGES - 1;

/// The low and the high half of each stage's program address. Merged stages start at the address
/// of their first part, so geometry and hull shaders use the registers of ES and LS.
fn program_registers(family: Family) -> [[u64; 2]; STAGES] {
    let [geometry, hull] = match family {
        Family::Gfx9 => [[0x2c84, 0x2c85], [0x2d04, 0x2d05]],
        Family::Gfx10 | Family::Gfx11 => [[0x2cc8, 0x2cc9], [0x2d48, 0x2d49]],
        Family::Gfx12 | Family::Gfx1250 => [[0x2c89, 0x2c86], [0x2d09, 0x2d06]],
    };
    [[0x2c08, 0x2c09], [0x2c48, 0x2c49], geometry, hull, [0x0c, 0x0d]]
}

/// A wave that was launched after a graphics stage was given a program.
#[derive(Clone, Copy, Debug)]
pub struct StagedWave {
    /// When.
    pub time: Cycle,
    /// Where.
    pub location: Location,
    /// Whether that is on the traced unit.
    pub traced: bool,
    /// As in [`Token::dispatcher`].
    pub dispatcher: u8,
    /// The wave's entry if it is a compute wave.
    pub compute_entry: Option<Pc>,
    /// How many programs each stage had been given.
    pub programs_set: [u32; STAGES],
    /// The wave's entry, once that is settled.
    pub entry: Option<Pc>,
    pub(super) position: usize,
}

/// Every stage's programs, and the waves from the first graphics program on.
#[derive(Clone, Debug, Default)]
pub struct Stages {
    /// In order of launch.
    pub waves: Vec<StagedWave>,
    /// The halves of each address, in the order in which a stage was given them.
    programs: [Vec<[u32; 2]>; STAGES],
    high_halves: [u32; STAGES],
}

impl Stages {
    pub(super) fn new(high_half: u32) -> Self {
        Self { high_halves: [high_half; STAGES], ..Self::default() }
    }

    /// Applies a REG or REG_CS token.
    pub(super) fn write(&mut self, family: Family, token: &Token) {
        let is_compute = token.kind() == Kind::RegCs || token.is(Field::Compute);
        if !is_compute && token.has(Field::Write) && !token.is(Field::Write) {
            return;
        }
        let (register, value) = (token.get(Field::Register), token.get(Field::Value) as u32);
        for (stage, [low, high]) in program_registers(family).into_iter().enumerate() {
            let programs = &mut self.programs[stage];
            if stage == COMPUTE && !is_compute {
                continue;
            }
            if register == high {
                self.high_halves[stage] = value;
                programs.last_mut().into_iter().for_each(|program| program[1] = value);
            } else if register == low && value != 0 {
                let program = [value, self.high_halves[stage]];
                programs.extend((programs.last() != Some(&program)).then_some(program));
            }
        }
    }

    pub(super) fn has_graphics(&self) -> bool {
        self.programs[..COMPUTE].iter().any(|programs| !programs.is_empty())
    }

    pub(super) fn programs_set(&self) -> [u32; STAGES] {
        self.programs.each_ref().map(|programs| programs.len() as u32)
    }

    /// The program that a stage was given as its `index`th.
    pub fn program(&self, stage: usize, index: u32) -> Pc {
        Pc { code_object: 0, address: program_address(self.programs[stage][index as usize]) }
    }

    /// The programs of all stages.
    pub fn programs(&self) -> impl Iterator<Item = Pc> {
        let addresses = self.programs.iter().flatten().map(|&halves| program_address(halves));
        addresses.map(|address| Pc { code_object: 0, address })
    }

    /// The wave that a WAVE_START launches, if it is one of [`Self::waves`].
    pub(super) fn wave_of(&self, token: &Token) -> Option<&StagedWave> {
        let index = self.waves.binary_search_by_key(&token.position, |wave| wave.position);
        index.ok().map(|index| &self.waves[index])
    }
}
