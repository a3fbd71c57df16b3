//! Interpolation and export.

use crate::isa::builtin::field::Field;
use crate::isa::builtin::line::{Line, put};
use crate::target::Family;

pub(super) fn attribute(line: &mut Line<'_>, _: &str) -> Option<()> {
    let (number, channel) = (line.get(Field::attr), line.get(Field::attr_chan));
    put!(line, " attr{number}.{}", ["x", "y", "z", "w"].get(channel as usize)?)
}

pub(super) fn slot(line: &mut Line<'_>, _: &str) -> Option<()> {
    let slot = line.get(Field::slot);
    match ["p10", "p20", "p0"].get(slot as usize) {
        Some(name) => put!(line, " {name}"),
        None => put!(line, " invalid_param_{slot}"),
    }
}

pub(super) fn export_target(line: &mut Line<'_>, _: &str) -> Option<()> {
    let (gfx10, gfx11) = (line.family() >= Family::Gfx10, line.family() >= Family::Gfx11);
    match line.get(Field::target) {
        target @ 0..=7 => put!(line, " mrt{target}"),
        8 => put!(line, " mrtz"),
        9 if !gfx11 => put!(line, " null"),
        target @ 12..=15 => put!(line, " pos{}", target - 12),
        16 if gfx10 => put!(line, " pos4"),
        20 if gfx10 => put!(line, " prim"),
        target @ 21..=22 if gfx11 => put!(line, " dual_src_blend{}", target - 21),
        target @ 32.. if !gfx11 => put!(line, " param{}", target - 32),
        target => put!(line, " invalid_target_{target}"),
    }
}

pub(super) fn export_sources(line: &mut Line<'_>, _: &str) -> Option<()> {
    const SOURCES: [Field; 4] = [Field::vsrc0, Field::vsrc1, Field::vsrc2, Field::vsrc3];
    for channel in 0..4 {
        line.text.push_str(if channel == 0 { " " } else { ", " });
        // A compressed export has two channels in each register.
        let number = line.get(SOURCES[(channel >> line.get(Field::compr)) as usize]);
        if line.bit(Field::en, channel) { put!(line, "v{number}") } else { put!(line, "off") }?;
    }
    Some(())
}
