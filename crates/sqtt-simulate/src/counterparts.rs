//! Which loops and instructions of other code correspond to those of the traced code.

use sqtt_decode::lean::Order;
use std::collections::{HashMap, VecDeque};

use crate::code::{Code, Kind, Site};

/// For each loop and each site of the new code, its counterpart in the traced code.
#[derive(Clone, Debug)]
pub(crate) struct Counterparts {
    pub loops: Vec<Option<usize>>,
    pub sites: Vec<Option<usize>>,
    /// For a memory operation, an executed operation of the traced code whose factors it takes.
    pub factor_sources: Vec<Option<usize>>,
}

impl Counterparts {
    /// `was_executed` says which sites of `old` ran in the sample.
    pub fn find(old: &Code, new: &Code, was_executed: impl Fn(usize) -> bool) -> Self {
        let loops = pair_loops(old, new);
        let mut sites = vec![None; new.sites.len()];
        let mut factor_sources = sites.clone();
        let (old_regions, new_regions) = (regions(old), regions(new));
        for (number, new_sites) in new_regions.iter().enumerate() {
            // The last region is what lies outside all loops.
            let Some(old_number) = *loops.get(number).unwrap_or(&Some(old.loops.len())) else {
                continue;
            };
            let sides = [(old, &old_regions[old_number][..]), (new, &new_sites[..])];
            pair_branches(sides, &mut sites);
            pair_others(sides, &mut sites);
            let mut pools: Vec<(Kind, VecDeque<usize>)> = Vec::new();
            for &site in
                new_sites.iter().filter(|&&s| matches!(new.sites[s].kind, Kind::Access(..)))
            {
                let kind = new.sites[site].kind;
                let index = pools.iter().position(|pool| pool.0 == kind).unwrap_or_else(|| {
                    let alike = sides[0].1.iter().copied().filter(|&s| old.sites[s].kind == kind);
                    pools.push((kind, alike.filter(|&s| was_executed(s)).collect()));
                    pools.len() - 1
                });
                let pool = &mut pools[index].1;
                factor_sources[site] =
                    sites[site].filter(|&s| was_executed(s)).or(pool.front().copied());
                pool.rotate_left(pool.len().min(1));
            }
        }
        Self { loops, sites, factor_sources }
    }
}

/// The sites of each loop without its inner loops, and then the sites outside all loops.
fn regions(code: &Code) -> Vec<Vec<usize>> {
    let mut regions = vec![Vec::new(); code.loops.len() + 1];
    for (index, site) in code.sites.iter().enumerate() {
        regions[site.innermost_loop.unwrap_or(code.loops.len())].push(index);
    }
    regions
}

/// Loops pair in order if both nests have the same form, and otherwise by their opcodes.
fn pair_loops(old: &Code, new: &Code) -> Vec<Option<usize>> {
    if old.loops.iter().map(|l| l.parent).eq(new.loops.iter().map(|l| l.parent)) {
        return (0..new.loops.len()).map(Some).collect();
    }
    let [old_mixes, new_mixes] = [old, new].map(opcode_mixes);
    let mut candidates = Vec::new();
    for (new_number, new_mix) in new_mixes.iter().enumerate() {
        for (old_number, old_mix) in old_mixes.iter().enumerate() {
            let shared = |(opcode, &part): (_, &u32)| part.min(*old_mix.get(opcode).unwrap_or(&0));
            candidates.push((new_mix.iter().map(shared).sum::<u32>(), new_number, old_number));
        }
    }
    candidates.retain(|candidate| candidate.0 > WHOLE_MIX / 2);
    candidates.order_by_key(|&(shared, new, old)| (std::cmp::Reverse(shared), new, old));
    let mut pairs = vec![None; new.loops.len()];
    for (_, new_number, old_number) in candidates {
        if pairs[new_number].is_none() && !pairs.contains(&Some(old_number)) {
            pairs[new_number] = Some(old_number);
        }
    }
    pairs
}

const WHOLE_MIX: u32 = 1 << 24;

/// Each opcode's part of each loop, out of [`WHOLE_MIX`].
fn opcode_mixes(code: &Code) -> Vec<HashMap<&str, u32>> {
    let mix = |sites: &Vec<usize>| {
        let mut mix = HashMap::new();
        for &site in sites {
            *mix.entry(code.sites[site].opcode()).or_default() += WHOLE_MIX / sites.len() as u32;
        }
        mix
    };
    regions(code)[..code.loops.len()].iter().map(mix).collect()
}

type Sides<'a> = [(&'a Code, &'a [usize]); 2];

/// A wrong pair of branches would send waves the wrong way, so branches pair only if both sides
/// have the same branches in the same order, or if a branch and the instruction before it are
/// found once on each side.
fn pair_branches(sides: Sides<'_>, pairs: &mut [Option<usize>]) {
    let [old, new] = sides.map(|(code, sites)| {
        let branches = sites.iter().filter(|&&site| code.sites[site].is_conditional_branch());
        let before = |site: usize| site.checked_sub(1).map(|site| shape(&code.sites[site]));
        branches.map(|&site| (site, (code.sites[site].opcode(), before(site)))).collect::<Vec<_>>()
    });
    if old.iter().map(|branch| branch.1.0).eq(new.iter().map(|branch| branch.1.0)) {
        old.iter().zip(&new).for_each(|(old, new)| pairs[new.0] = Some(old.0));
        return;
    }
    let mut alike: HashMap<_, [Vec<usize>; 2]> = HashMap::new();
    for (side, branches) in [old, new].into_iter().enumerate() {
        branches.into_iter().for_each(|(site, key)| alike.entry(key).or_default()[side].push(site));
    }
    for [old, new] in alike.into_values().filter(|[old, new]| old.len() == 1 && new.len() == 1) {
        pairs[new[0]] = Some(old[0]);
    }
}

/// The nth instruction with some text pairs with the nth on the other side, wherever a compiler
/// moved it. Instructions that are left pair likewise by their text without register numbers.
fn pair_others([(old, old_sites), (new, new_sites)]: Sides<'_>, pairs: &mut [Option<usize>]) {
    let mut unpaired: Vec<usize> = old_sites.to_vec();
    unpaired.retain(|&site| !old.sites[site].is_conditional_branch());
    for key in [|site: &Site| site.text.clone(), shape] {
        let mut waiting: HashMap<String, VecDeque<usize>> = HashMap::new();
        unpaired.iter().for_each(|&s| waiting.entry(key(&old.sites[s])).or_default().push_back(s));
        for &site in new_sites {
            pairs[site] =
                pairs[site].or_else(|| waiting.get_mut(&key(&new.sites[site]))?.pop_front());
        }
        unpaired = waiting.into_values().flatten().collect();
        unpaired.sort_unstable();
    }
}

/// An instruction's text without the numbers in its operands, unless the numbers set its time.
fn shape(site: &Site) -> String {
    if matches!(site.kind, Kind::Nop) {
        return site.text.clone();
    }
    if site.steers() {
        return site.opcode().into();
    }
    let operands = site.text.split_once(' ').map_or("", |(_, operands)| operands);
    site.opcode().chars().chain(operands.chars().filter(|c| !c.is_ascii_digit())).collect()
}
