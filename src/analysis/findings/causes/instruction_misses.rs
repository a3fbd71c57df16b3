//! Waves that wait for their next instruction.

use std::collections::BTreeMap;

use crate::analysis::CycleClass::{Idle, IssueMatrix};
use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::measure::{TimedWave, legs};
use crate::analysis::wording::{number, per, percent, percent_of};
use crate::code::InstructionId;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "instruction-misses",
    title: "Waves wait for the instruction cache",
    why: "Code is fetched in lines of 64 bytes. A line that is not in the instruction cache takes \
        a trip to memory: in a kernel's first waves, and in every pass of code that is larger than \
        the cache.",
    rule: "Long gaps before an instruction that needs a new line and no matrix result of the \
        instruction before, cost time and are at least two thirds of all long gaps.",
    remedy: "Make the code smaller: unroll and inline less. If only a short launch's first waves \
        miss, give the launch more work, or fuse it with its neighbours.",
    triton: Some("Use `tl.range` in place of `tl.static_range`, and smaller `BLOCK_*` sizes."),
    hip: Some(
        "Use `#pragma unroll 1` on the outer loops, and `__noinline__` on large, rare paths.",
    ),
    detect,
};

const LINE_BYTES: u64 = 64;
/// No operand of an ALU instruction takes this long, and any trip beyond the cache does.
const SHORTEST_MISS: u64 = 80;

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let (mut misses, mut long_gaps) = (BTreeMap::<InstructionId, (u64, u64)>::new(), 0);
    for leg in kernel.sample.iter().flat_map(legs) {
        for index in leg.steps() {
            let [.., (class, gap)] = leg.wave.phases(index);
            let cycles = leg.overlap(&gap);
            if class == Idle && cycles >= SHORTEST_MISS {
                long_gaps += 1;
                if needs_new_line(kernel, leg.wave, index)
                    && let Some(id) = leg.wave.steps[index + 1].id
                {
                    let (count, sum) = misses.entry(id).or_default();
                    (*count, *sum) = (*count + 1, *sum + cycles);
                }
            }
        }
    }
    let (count, cycles) = misses.values().fold((0, 0), |all, one| (all.0 + one.0, all.1 + one.1));
    if count < 2 || 3 * count < 2 * long_gaps {
        return None;
    }
    let ids: Vec<_> = misses.into_keys().collect();
    let [low, high] = kernel.whole.profile.addresses;
    Some(Detection {
        share: kernel.delay_cost(cycles),
        evidence: format!(
            "Gaps of {} cycles on average, before a new line of code, are {} of the critical path \
            and {} of the long gaps. The code that ran spans {} bytes.",
            per(cycles, count),
            percent(kernel.path_share(cycles)),
            percent_of(count, long_gaps),
            number(high - low),
        ),
        doubt: Some(
            "The trace shows gaps, not misses. The counter `SQC_ICACHE_MISSES` would confirm them."
                .into(),
        ),
        edits: vec![Edit::Cost { addresses: addresses(kernel.program, &ids), factor: 0.0 }],
        assumption: Some("these gaps go".into()),
        instructions: kernel.costliest_first(ids),
    })
}

/// Whether the step after `index` lies in another line, and needs no matrix result of the step at `index`.
fn needs_new_line(kernel: &Kernel<'_>, wave: &TimedWave, index: usize) -> bool {
    let (step, Some(next)) = (&wave.steps[index], wave.steps.get(index + 1)) else { return false };
    let last_line = |id: Option<InstructionId>| {
        id.map(|id| (kernel.address(id) + u64::from(kernel.program[id].size) - 1) / LINE_BYTES)
    };
    let is_matrix_result =
        step.kind() == IssueMatrix && kernel.registers(next).depends_on(kernel.registers(step));
    next.id.is_some() && last_line(step.id) != last_line(next.id) && !is_matrix_result
}
