//! rocprofv3's `*_kernel_trace.csv`: a row for each dispatch.

use std::collections::{BTreeMap, BTreeSet};

use super::table::{Damage, Table};
use super::{Launch, Results, Wanted, dimensions, function_name};
use crate::diagnostic::{Code, Diagnostic};

pub(super) fn read(text: &[u8], wanted: &Wanted) -> Result<Results, Damage> {
    let table = Table::new(text)?;
    let [kernel] = table.columns(["Kernel_Name"])?;
    let grid = table.columns(["Grid_Size_X", "Grid_Size_Y", "Grid_Size_Z"])?;
    let workgroup = table.columns(["Workgroup_Size_X", "Workgroup_Size_Y", "Workgroup_Size_Z"])?;
    let mut rows: BTreeMap<u64, BTreeSet<_>> = BTreeMap::new();
    table.for_each(|dispatch, row| {
        if wanted.dispatches.contains(&dispatch) {
            let size = |[x, y, z]: [_; 3]| {
                Ok::<_, String>(dimensions([row.integer(x)?, row.integer(y)?, row.integer(z)?]))
            };
            let stated = (function_name(&row.text(kernel)), size(grid)?, size(workgroup)?);
            rows.entry(dispatch).or_default().insert(stated);
        }
        Ok(())
    })?;

    let mut results = Results::default();
    for (dispatch, mut stated) in rows {
        // Each process counts its dispatches from 1, and several may have written to one file.
        if let (Some((kernel, grid, workgroup_size)), None) = (stated.pop_first(), stated.first()) {
            let launch = Launch { kernel, grid, workgroup_size, ..Launch::default() };
            results.launches.insert(dispatch, launch);
        } else {
            let message = format!(
                "its rows for dispatch {dispatch} disagree, so none is used; keep only the rows \
                 of the traced process"
            );
            results.diagnostics.push(Diagnostic::new(Code::KernelMismatch, message));
        }
    }
    Ok(results)
}
