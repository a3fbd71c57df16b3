//! The data and addresses of image instructions, whose sizes depend on other fields.

use crate::isa::builtin::field::Field;
use crate::isa::builtin::line::{Line, put};
use crate::target::Family;

/// The coordinates of each `dim`, and how many of them have gradients.
const DIMENSIONS: [(u32, u32); 8] =
    [(1, 1), (2, 2), (3, 3), (3, 2), (2, 1), (3, 2), (3, 2), (4, 2)];

fn has(arguments: &str, wanted: &str) -> bool {
    arguments.split(',').any(|argument| argument == wanted)
}

/// Arguments: `gather` for four channels whatever `dmask` is, and `acc` where that field takes the
/// place of `tfe`.
pub(super) fn data(line: &mut Line<'_>, arguments: &str) -> Option<()> {
    let enabled = line.get(Field::dmask).count_ones().max(1);
    let channels = if has(arguments, "gather") { 4 } else { enabled };
    let count = if line.is_set(Field::d16) { channels.div_ceil(2) } else { channels };
    let (file, status) = match has(arguments, "acc") {
        true => (if line.is_set(Field::acc) { " a" } else { " v" }, 0),
        false => (" v", line.get(Field::tfe)),
    };
    line.registers(file, line.get(Field::vdata), count + status)
}

/// Arguments: how many whole registers come first (offset, bias and depth), then any of
/// `gradients`, `gradients16`, `coordinates` and `lod`.
pub(super) fn address(line: &mut Line<'_>, arguments: &str) -> Option<()> {
    let (coordinates, sloped) = *DIMENSIONS.get(line.get(Field::dim) as usize)?;
    let counted = |name, count| if has(arguments, name) { count } else { 0 };
    let components = counted("coordinates", coordinates) + counted("lod", 1);
    let count = arguments.split(',').next()?.parse::<u32>().ok()?
        + counted("gradients", 2 * sloped)
        + counted("gradients16", sloped.next_multiple_of(2))
        + if line.is_set(Field::a16) { components.div_ceil(2) } else { components };
    address_groups(line, &vec![1; count as usize])
}

/// The arguments are the sizes of the parts of a ray query.
pub(super) fn ray_address(line: &mut Line<'_>, arguments: &str) -> Option<()> {
    let mut groups: Vec<u32> = arguments.split(',').filter_map(|size| size.parse().ok()).collect();
    if line.is_set(Field::a16) {
        // The direction and its inverse share three registers.
        groups.pop();
    }
    if line.family() == Family::Gfx10 {
        groups = vec![1; groups.iter().sum::<u32>() as usize];
    }
    address_groups(line, &groups)
}

/// Prints groups of registers, each from an address of its own. The last address takes the rest.
fn address_groups(line: &mut Line<'_>, groups: &[u32]) -> Option<()> {
    const FIELDS: [Field; 5] =
        [Field::vaddr, Field::vaddr1, Field::vaddr2, Field::vaddr3, Field::vaddr4];
    let further = line.bytes.get(8..8 + 4 * line.get(Field::nsa) as usize)?;
    let in_fields = FIELDS.into_iter().filter(|&field| line.has(field)).map(|f| line.get(f));
    let starts = in_fields.chain(further.iter().map(|&start| start.into()));
    let starts: Vec<u32> = starts.take(groups.len()).collect();
    let bracketed = starts.len() > 1;
    for (index, &start) in starts.iter().enumerate() {
        let is_last = index + 1 == starts.len();
        let count = if is_last { groups[index..].iter().sum() } else { groups[index] };
        let before = match index {
            0 if bracketed => " [v",
            0 => " v",
            _ => ", v",
        };
        line.registers(before, start, count)?;
    }
    if bracketed { put!(line, "]") } else { Some(()) }
}

/// The two further groups of a descriptor, which a tensor of two dimensions lacks.
pub(super) fn tensor_groups(line: &mut Line<'_>, _: &str) -> Option<()> {
    let (third, fourth) = (line.get(Field::vaddr2), line.get(Field::vaddr3));
    if third == line.null() && fourth == line.null() {
        return Some(());
    }
    line.text.push(' ');
    line.scalar(third, 4)?;
    line.text.push_str(", ");
    line.scalar(fourth, 4)
}
