//! rocprofv3's `*_kernel_trace.csv`: a row for each dispatch.

use serde::Deserialize;

use super::{Facts, Launch, Wanted, dimensions, function_name};

#[derive(Deserialize)]
struct Row<'a> {
    #[serde(rename = "Dispatch_Id")]
    id: u64,
    #[serde(rename = "Kernel_Name")]
    kernel: &'a [u8],
    #[serde(rename = "Grid_Size_X")]
    grid_x: u32,
    #[serde(rename = "Grid_Size_Y")]
    grid_y: u32,
    #[serde(rename = "Grid_Size_Z")]
    grid_z: u32,
    #[serde(rename = "Workgroup_Size_X")]
    workgroup_x: u32,
    #[serde(rename = "Workgroup_Size_Y")]
    workgroup_y: u32,
    #[serde(rename = "Workgroup_Size_Z")]
    workgroup_z: u32,
}

pub(super) fn read(text: &[u8], wanted: &Wanted) -> Result<Facts, String> {
    let invalid = |error: csv::Error| format!("not rocprofv3's kernel trace: {error}");
    let mut reader = csv::Reader::from_reader(text);
    let header = reader.byte_headers().map_err(invalid)?.clone();
    let (mut facts, mut record) = (Facts::default(), csv::ByteRecord::new());
    while facts.launches.len() < wanted.dispatches.len()
        && reader.read_byte_record(&mut record).map_err(invalid)?
    {
        let row: Row<'_> = record.deserialize(Some(&header)).map_err(invalid)?;
        if wanted.dispatches.contains(&row.id) {
            let launch = Launch {
                kernel: function_name(&String::from_utf8_lossy(row.kernel)),
                grid: dimensions([row.grid_x, row.grid_y, row.grid_z]),
                workgroup_size: dimensions([row.workgroup_x, row.workgroup_y, row.workgroup_z]),
                ..Launch::default()
            };
            facts.launches.insert(row.id, launch);
        }
    }
    Ok(facts)
}
