//! Which kernels of two runs are versions of each other.

use super::pairing::Pairing;
use crate::analysis::cycle_classes::{CycleClass, ratio};
use crate::analysis::profile::Profile;
use crate::code::{readable, short_name};
use crate::lean::{Collect, Order};

/// Two kernels have similar code if they share this part of their executed opcodes.
const SIMILAR: f64 = 0.8;

/// Pairs kernels in order of launch: by the user's `renames`, by symbol, by name without template
/// arguments, and then by similar code.
pub fn pair_kernels<'a, T>(
    sides: [&'a [T]; 2],
    profile: impl Fn(&'a T) -> &'a Profile,
    renames: &[[String; 2]],
) -> Vec<[Option<&'a T>; 2]> {
    let symbol = |kernel| profile(kernel).name.as_deref();
    let mut pairing = Pairing::new(sides);
    for names in renames {
        pairing.in_order_by_side(true, |side, k| is_called(symbol(k), &names[side]).then_some(()));
    }
    pairing.in_order(true, symbol);

    // One launch stands for all of its name, and a name that both sides have was not changed.
    let firsts = sides.map(|side| side.iter().rev().map(|k| (symbol(k), k)).into_map());
    let is_on_both =
        |name: Option<&str>| name.is_some() && firsts.iter().all(|f| f.contains_key(&name));
    pairing.in_order(true, |k| symbol(k).filter(|_| !is_on_both(symbol(k))).map(short_name));

    let [gone, new] = [0, 1].map(|side| {
        let left = pairing.unpaired(side).filter(|&kernel| !is_on_both(symbol(kernel)));
        left.filter_map(|k| Some((symbol(k)?, profile(firsts[side][&symbol(k)])))).into_map()
    });
    let mut alike: Vec<_> = (gone.iter())
        .flat_map(|old| new.iter().map(move |new| (similarity(old.1, new.1), [*old.0, *new.0])))
        .filter(|pair| pair.0 >= SIMILAR)
        .collect();
    alike.order_by(|a, b| b.0.total_cmp(&a.0));
    for (_, names) in alike {
        pairing.in_order_by_side(true, |side, k| (symbol(k) == Some(names[side])).then_some(()));
    }
    pairing.first_fit(|[before, after]| {
        symbol(before).and(symbol(after)).is_none()
            && similarity(profile(before), profile(after)) >= SIMILAR
    });
    pairing.finish()
}

/// Whether a user means this kernel by `name`. A kernel without a symbol is called `unnamed`.
pub fn is_called(symbol: Option<&str>, name: &str) -> bool {
    symbol.map_or(name == "unnamed", |s| s == name || short_name(s) == name || readable(s) == name)
}

/// How much of their executions two kernels share, from 0 to 1. Without code, only the pipes can
/// be compared. That is weak evidence, so it counts only if one of them has no name.
fn similarity(before: &Profile, after: &Profile) -> f64 {
    use CycleClass::*;
    const PIPES: [&[CycleClass]; 4] =
        [&[IssueMatrix, IssueValu], &[IssueScalar], &[IssueVmem], &[IssueLds]];
    if !before.opcodes.is_empty() && !after.opcodes.is_empty() {
        let totals = [before, after].map(|kernel| kernel.opcodes.values().sum::<u64>());
        let shared = before.opcodes.iter().filter_map(|(opcode, &hits)| {
            Some(ratio(hits, totals[0]).min(ratio(*after.opcodes.get(opcode)?, totals[1])))
        });
        shared.sum()
    } else if before.name.is_none() || after.name.is_none() {
        let issued =
            |kernel: &Profile| PIPES.map(|pipe| ratio(kernel.cycles.of(pipe), kernel.waves));
        let pipes = || issued(before).into_iter().zip(issued(after));
        let most: f64 = pipes().map(|(b, a)| b.max(a)).sum();
        pipes().map(|(b, a)| b.min(a)).sum::<f64>() / most.max(1.0)
    } else {
        0.0
    }
}
