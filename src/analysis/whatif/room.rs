//! How many workgroups the kernel's registers and LDS let a CU hold.

use sqtt_simulate::{Edit, Model};

use crate::analysis::summary::occupancy_limit::{Limiter, Resources};
use crate::analysis::wording::number;
use crate::diagnostic::counted;
use crate::pipeline::Trace;
use crate::target::Target;

pub(super) struct Room {
    workgroups: u32,
    limiter: Limiter,
    target: &'static Target,
}

impl Room {
    /// Known only if the trace has the launch's registers and says which GPU it is of.
    pub fn of(model: &Model, trace: &Trace<'_>) -> Option<Self> {
        let (launch, gpu) = (model.launch()?, trace.gpu()?);
        let threads = launch.workgroup_size.iter().fold(1, |all, &axis| axis.saturating_mul(all));
        let resources = Resources {
            vgprs: launch.vgprs,
            sgprs: launch.sgprs,
            lds_bytes: launch.lds_bytes,
            workgroup_threads: Some(threads).filter(|&threads| threads > 0),
            wave_size: launch.wave_size,
            ..Resources::default()
        };
        let limit = resources.limit(gpu).filter(|limit| limit.counts_every_resource)?;
        let workgroups =
            (limit.waves_per_unit / limit.workgroup_waves).max(model.workgroups_per_cu());
        Some(Self { workgroups, limiter: limit.by, target: Target::of(trace.family(), Some(gpu)) })
    }

    /// What must shrink for an edit's workgroups to fit.
    pub fn needs(&self, edit: &Edit) -> Option<String> {
        let Edit::WorkgroupsPerCu(count) = *edit else { return None };
        Some(match self.limiter {
            _ if count <= self.workgroups => return None,
            Limiter::Lds => {
                format!(
                    "at most {} bytes of LDS",
                    number(u64::from((self.target.lds_kib? << 10) / count))
                )
            }
            Limiter::Vgprs => "fewer VGPRs".into(),
            Limiter::Sgprs => "fewer SGPRs".into(),
            _ => "more barriers or wave slots than the GPU has".into(),
        })
    }

    /// Lets a larger grid fill the room that a launch of one round left unused. Returns a note if
    /// the edits ask for more than fits.
    pub fn complete(&self, model: &Model, edits: &mut Vec<Edit>) -> Option<String> {
        let grows =
            |edit: &Edit| matches!(*edit, Edit::Grid(n) if u64::from(n) > model.workgroups());
        match edits.iter().rfind(|edit| matches!(edit, Edit::WorkgroupsPerCu(_))) {
            Some(given) => self.needs(given).map(|needs| {
                let fitting = counted(self.workgroups.into(), "workgroup");
                format!("The traced kernel leaves room for {fitting}; this many need {needs}.")
            }),
            None => {
                let is_open = model.ran_in_one_round() && edits.iter().any(grows);
                edits.extend(is_open.then_some(Edit::WorkgroupsPerCu(self.workgroups)));
                None
            }
        }
    }
}
