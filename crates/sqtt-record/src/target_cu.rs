//! Choosing the CU to trace. Chips of one model have different CUs disabled.

use std::cmp::Reverse;

use sqtt_decode::target::Target;

use super::outcome::listed;

/// The SDK can aim at no higher number.
const UNITS: u8 = 16;

/// The CU, or on RDNA the WGP, and a warning if some traced engine lacks it.
///
/// `cus` has a mask for each engine, if the driver tells. A warning continues a sentence that
/// begins with the GPU.
pub fn choose(
    wanted: Option<u8>,
    engine_mask: u64,
    cus: Option<&[u64]>,
    target: &Target,
) -> (u8, Option<String>) {
    let usual = sqtt_capture::TraceOptions::default().target_cu;
    let lacking = |unit: u8| {
        let first_cu = u64::from(unit) * u64::from(target.cus_per_unit);
        let engines = (0..u64::BITS).zip(cus.unwrap_or_default());
        let engines = engines
            .filter(|(engine, cus)| engine_mask >> engine & 1 == 1 && *cus >> first_cu & 1 == 0);
        Vec::from_iter(engines.map(|(engine, _)| engine))
    };
    let rank = |&unit: &u8| (lacking(unit).len(), Reverse(unit >= usual));
    let best = (0..UNITS).min_by_key(rank).unwrap_or(usual);
    let chosen = wanted.unwrap_or(best);
    let engines = match &lacking(chosen)[..] {
        [] => return (chosen, None),
        [engine] => format!("engine {engine}, so its trace holds"),
        engines => format!("engines {}, so their traces hold", listed(engines)),
    };
    let advice = match lacking(best).is_empty() {
        true => format!("; --target-cu {best} is in every traced engine"),
        false => String::new(),
    };
    let unit = target.unit_name;
    (chosen, Some(format!("has no {unit} {chosen} in {engines} no instruction{advice}")))
}
