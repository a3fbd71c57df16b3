//! Operands and modifiers that have a printer of their own. The tables call them as `name(…)`.

mod control;
mod graphics;
mod image;
mod memory;
mod vector;

use super::field::Field;
use super::line::{Line, put};

/// Prints one item, given the arguments that the table has for it.
pub(super) type Printer = fn(&mut Line<'_>, &str) -> Option<()>;

pub(super) fn named(name: &str) -> Option<Printer> {
    Some(match name {
        "delay" => control::delay,
        "depctr" => control::depctr,
        "end_code" => control::end_code,
        "gpr_idx" => control::gpr_idx,
        "hwreg" => control::hwreg,
        "sendmsg" => control::sendmsg,
        "version" => control::version,
        "waitcnt" => control::waitcnt,

        "attribute" => graphics::attribute,
        "export_sources" => graphics::export_sources,
        "export_target" => graphics::export_target,
        "slot" => graphics::slot,

        "image_address" => image::address,
        "image_data" => image::data,
        "ray_address" => image::ray_address,
        "tensor_groups" => image::tensor_groups,

        "buffer_address" => memory::buffer_address,
        "format" => memory::format,
        "global_address" => memory::global_address,
        "scalar_address" => memory::scalar_address,
        "scalar_offset" => memory::scalar_offset,
        "scratch_address" => memory::scratch_address,
        "swizzle" => memory::swizzle,
        "th" => memory::temporal_hint,

        "byte_sel" => vector::byte_sel,
        "compare_result" => vector::compare_result,
        "dpp" => vector::dpp,
        "dpp8" => vector::dpp8,
        "literal" => vector::literal,
        "matrix" => vector::matrix,
        "source_and_mask" => vector::source_and_mask,

        "space" => space,
        _ => return None,
    })
}

/// LLVM puts a second space after some mnemonics, if one of the fields in the arguments is set.
fn space(line: &mut Line<'_>, fields: &str) -> Option<()> {
    let is_wanted = fields.split(',').filter_map(Field::named).any(|field| line.is_set(field));
    if is_wanted { put!(line, " ") } else { Some(()) }
}
