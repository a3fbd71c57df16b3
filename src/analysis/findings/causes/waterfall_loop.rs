//! A loop that serves a wave's lanes one value at a time.

use std::collections::BTreeSet;

use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::{per, percent};
use crate::code::InstructionId;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "waterfall-loop",
    title: "A waterfall loop makes a value uniform",
    why: "A buffer descriptor, a scalar offset or a call's target must be the same in all lanes. If \
        the compiler cannot prove that, it loops over the distinct values with `v_readfirstlane`.",
    rule: "A short loop that has `v_readfirstlane`, a compare and `s_and_saveexec`, and repeats by \
        `s_cbranch_execnz`, costs time.",
    remedy: "If the value is the same in all lanes, tell the compiler so. If it is not, move the \
        part that varies into the per-lane offset.",
    triton: Some(
        "Keep the base pointer a scalar that depends only on `tl.program_id` and \
        arguments, and put the rest into the offsets.",
    ),
    hip: Some(
        "Pass the value through `__builtin_amdgcn_readfirstlane`, such as a wave's index \
        that comes from `threadIdx.x`.",
    ),
    detect,
};

const LONGEST: usize = 48;
const OVERHEAD: &str = "v_readfirstlane_* v_cmp_eq_* v_cmpx_eq_* s_and_* s_xor_* s_nop";

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let (mut overhead, mut latches) = (BTreeSet::new(), Vec::new());
    for latch in kernel.executed(|id, _| kernel.is(id, "s_cbranch_execnz")) {
        let Some(header) = kernel.program.target(latch) else { continue };
        let body = (header.index()..latch.index()).map(InstructionId::from_index);
        let has = |patterns| body.clone().any(|id| kernel.is(id, patterns));
        if body.len() <= LONGEST && has("v_readfirstlane_*") && has("s_and_saveexec_* v_cmpx_eq_*")
        {
            overhead.extend(body.filter(|&id| kernel.is(id, OVERHEAD)));
            latches.push(latch);
        }
    }
    let overhead = Vec::from_iter(overhead);
    let rows = latches.iter().filter_map(|&id| kernel.totals.instructions.get(id));
    let (passes, repeats) = rows.fold((0, 0), |sum, row| (sum.0 + row.hits, sum.1 + row.taken));
    let all = [&overhead[..], &latches].concat();
    let share = kernel.work_cost(&all);
    let verdict = match repeats {
        0 => "No loop ever repeated, so the value was always uniform.".into(),
        _ => format!("A loop runs {} times on average.", per(passes, passes - repeats)),
    };
    Some(Detection {
        share,
        evidence: format!(
            "The waterfall loop that ends at {:#x}, with any others, takes up to {} of the time. {verdict}",
            kernel.address(*kernel.costliest_first(latches).first()?),
            percent(share),
        ),
        edits: vec![Edit::Remove(addresses(kernel.program, &overhead))],
        assumption: Some("only the loops' own instructions go".into()),
        instructions: kernel.costliest_first(all),
        doubt: None,
    })
}
