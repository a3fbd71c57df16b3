//! Several small accesses where one wide one would do.

use std::collections::HashMap;

use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, addresses, thinned};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::percent;
use crate::code::InstructionId;
use crate::diagnostic::counted;
use crate::isa::{Access, Operation, Register, Space, registers_in};
use crate::lean::Order;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "narrow-accesses",
    title: "Memory is accessed in small pieces",
    why: "A memory pipe spends time on each instruction, however few bytes the instruction moves. \
        One access of 16 bytes for each lane costs much less than four of 4 bytes.",
    rule: "Loads or stores of up to 4 bytes cost time, and they share their address registers and \
        have adjoining offsets. Global accesses of 1 or 2 bytes count even without that proof, if \
        there are at least eight.",
    remedy: "Give each thread 16 adjoining, aligned bytes, so that the compiler can use `dwordx4` \
        or `b128`.",
    triton: Some(
        "Make the block's last dimension contiguous, and say so with `tl.multiple_of` and \
        `tl.max_contiguous`. A mask must be the same for all elements of a wide access.",
    ),
    hip: Some(
        "Load and store through vector types such as `float4`, on pointers aligned to 16 bytes.",
    ),
    detect,
};

/// Four accesses become one.
const KEPT: f64 = 0.25;
const LEAST_UNPROVEN: usize = 8;

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let is_narrow = |access: Access| {
        matches!(access.space, Space::Global | Space::Flat | Space::Lds)
            && matches!(access.operation, Operation::Load | Operation::Store)
            && access.bytes <= 4
    };
    let narrow = kernel.executed(|id, _| kernel.access(id).is_some_and(is_narrow));
    let is_tiny =
        |id: &InstructionId| kernel.access(*id).is_some_and(|a| a.is_vector() && a.bytes < 4);
    let tiny: Vec<_> = narrow.iter().copied().filter(is_tiny).collect();
    let mut found = adjoining(kernel, &narrow);
    let is_proven =
        tiny.len() < LEAST_UNPROVEN || kernel.work_cost(&tiny) <= kernel.work_cost(&found);
    if !is_proven {
        found = tiny;
    }
    let ranked = kernel.costliest_first(found.clone());
    let bytes = counted(kernel.access(*ranked.first()?)?.bytes.into(), "byte");

    // The model counts the bytes that go to memory, so vector accesses stay and only cost less.
    let (vector, lds): (Vec<_>, Vec<_>) = found.iter().partition(|&&id| !kernel.is(id, "ds_*"));
    let cheaper = Edit::Cost { addresses: addresses(kernel.program, &vector), factor: KEPT };
    let doubt = "Their offsets do not prove that the bytes adjoin. If a thread's elements are \
        strided, the layout must change first.";
    Some(Detection {
        share: (1.0 - KEPT) * kernel.work_cost(&found),
        evidence: format!(
            "Accesses such as {}, of {bytes} for each lane: {}. They take up to {} of the time.",
            kernel.name(ranked[0]),
            kernel.frequency(&found),
            percent(kernel.work_cost(&found)),
        ),
        doubt: (!is_proven).then(|| doubt.into()),
        edits: thinned(kernel.program, &lds, KEPT)
            .into_iter()
            .chain((!vector.is_empty()).then_some(cheaper))
            .collect(),
        assumption: Some("four accesses become one".into()),
        instructions: ranked,
    })
}

/// The accesses that have a neighbour at the next offset from the same, unchanged address.
fn adjoining(kernel: &Kernel<'_>, narrow: &[InstructionId]) -> Vec<InstructionId> {
    let (program, mut found) = (kernel.program, Vec::new());
    let mut seen: HashMap<(&str, Vec<&str>, i64), InstructionId> = HashMap::new();
    for &id in narrow {
        let (instruction, Some(access)) = (&program[id], kernel.access(id)) else { continue };
        let words = || instruction.text().split([' ', ',']).filter(|word| !word.is_empty()).skip(1);
        let offset =
            words().find_map(|word| word.strip_prefix("offset:")?.parse().ok()).unwrap_or(0);
        let mut address: Vec<_> = words().filter(|word| !word.starts_with("offset:")).collect();
        let is_data_first =
            access.operation == Operation::Load || kernel.is(id, "buffer_* tbuffer_*");
        let data = usize::from(!is_data_first);
        if data >= address.len() {
            continue;
        }
        address.remove(data);
        let registers =
            address.iter().flat_map(|operand| registers_in(operand)).collect::<Vec<_>>();
        for neighbour in [offset - i64::from(access.bytes), offset + i64::from(access.bytes)] {
            let key = (instruction.mnemonic(), address.clone(), neighbour);
            if let Some(other) =
                seen.get(&key).filter(|other| is_kept(kernel, **other, id, &registers))
            {
                found.extend([*other, id]);
            }
        }
        seen.insert((instruction.mnemonic(), address, offset), id);
    }
    found.order_by(Ord::cmp);
    found.dedup();
    found
}

/// Whether `registers` keep their values from `first` to `second`, in straight code close by.
fn is_kept(
    kernel: &Kernel<'_>,
    first: InstructionId,
    second: InstructionId,
    registers: &[Register],
) -> bool {
    const REACH: usize = 64;
    let mut between = (first.index()..second.index()).map(InstructionId::from_index);
    between.len() <= REACH
        && between.all(|id| {
            let writes = &kernel.registers_of(id).writes;
            !kernel.is(id, "s_branch s_cbranch_* s_barrier*")
                && registers.iter().all(|r| !writes.contains(r))
        })
}
