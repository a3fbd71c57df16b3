//! `occupancy.json`: every wave's start and end on all CUs, and the events.
//!
//! One file covers all engines, so each engine's rows wait as text in a spool.

use std::collections::HashMap;
use std::io::{self, Write};

use serde::Serialize;

use super::VERSION;
use super::engine::Written;
use crate::error::Result;
use crate::export::folder::Folder;
use crate::export::json_text::{JsonText, RisingNumbers};
use crate::input::{Bytes, Spool};
use crate::lean::Collect;
use crate::pipeline::RawTrace;
use crate::units::{Cycle, Pc};
use crate::wave::{Event, EventType, Launch, Occupancy, Records};

const FIELDS: [&str; 11] = [
    "time",
    "cu",
    "simd",
    "wave_id",
    "start",
    "kernel_id",
    "me_id",
    "pipe_id",
    "is_ext",
    "workgroup_id",
    "cluster_id",
];

/// Numbers the entry addresses from 1. Id 0 stands for an unknown entry.
pub(super) struct KernelIds {
    ids: HashMap<Pc, u32>,
    names: Vec<String>,
}

impl KernelIds {
    pub fn new(trace: &RawTrace<'_>) -> Self {
        let mut table = Self { ids: HashMap::new(), names: vec![Pc::default().to_string()] };
        // Kernels that launched no wave come last.
        let (launched, others): (Vec<_>, Vec<_>) =
            trace.kernels.iter().partition(|k| k.launched > 0);
        for kernel in launched.into_iter().chain(others) {
            if let Some(entry) = kernel.entry {
                table.ids.insert(entry, table.names.len() as u32);
                table.names.push(kernel.symbol.clone().unwrap_or_else(|| entry.to_string()));
            }
        }
        table
    }

    fn id(&self, entry: Option<Pc>) -> u32 {
        entry.and_then(|entry| self.ids.get(&entry)).copied().unwrap_or(0)
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum EventRow<'a> {
    Dispatch {
        time: Cycle,
        me_id: u8,
        pipe_id: u8,
        kernel_id: u32,
        kernel_name: &'a str,
        entry_point: EntryPoint,
        user_sgprs: u16,
        #[serde(skip_serializing_if = "Option::is_none")]
        vgprs: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        sgprs: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        lds_size: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        wave_size: Option<u32>,
        thread_dim_x: u32,
        thread_dim_y: u32,
        thread_dim_z: u32,
        dispatch_pkt_addr: u64,
        byte_offset: usize,
        flags: u32,
    },
    Event {
        time: Cycle,
        #[serde(rename = "type")]
        event_type: u8,
        me_id: u8,
        pipe_id: u8,
        flags: u16,
        payload: u64,
        byte_offset: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        code_object_id: Option<u64>,
    },
}

#[derive(Serialize)]
struct EntryPoint {
    address: u64,
    code_object_id: u64,
}

impl<'a> EventRow<'a> {
    fn of_launch(launch: &Launch, kernels: &'a KernelIds) -> Self {
        let (kernel_id, entry) = (kernels.id(launch.entry), launch.entry.unwrap_or_default());
        let [thread_dim_x, thread_dim_y, thread_dim_z] = launch.workgroup_size;
        Self::Dispatch {
            time: launch.time,
            me_id: launch.me,
            pipe_id: launch.pipe,
            kernel_id,
            kernel_name: &kernels.names[kernel_id as usize],
            entry_point: EntryPoint { address: entry.address, code_object_id: entry.code_object },
            user_sgprs: launch.user_sgprs,
            vgprs: launch.vgprs,
            sgprs: launch.sgprs,
            lds_size: launch.lds_bytes,
            wave_size: launch.wave_size,
            thread_dim_x,
            thread_dim_y,
            thread_dim_z,
            dispatch_pkt_addr: 0,
            byte_offset: launch.offset,
            flags: launch.flags,
        }
    }

    fn of_event(event: &Event) -> Self {
        let about_code =
            [EventType::CodeObjectLoad, EventType::CodeObjectUnload].contains(&event.event_type);
        Self::Event {
            time: event.time,
            event_type: event.event_type as u8,
            me_id: event.me,
            pipe_id: event.pipe,
            flags: event.flags,
            payload: event.payload,
            byte_offset: event.offset,
            code_object_id: about_code.then_some(event.payload),
        }
    }
}

/// One engine's rows and events while it is decoded. A comma follows each row and event.
pub(super) struct EngineOccupancy {
    missed_starts: Vec<Occupancy>,
    rows: Spool,
    events: Spool,
    /// The events of the latest cycle. A launch in the same cycle goes before them.
    latest_events: Vec<Event>,
}

/// The same, once the engine is done.
pub(super) struct OccupancyText {
    missed_starts: Vec<u8>,
    rows: Bytes,
    events: Bytes,
}

impl EngineOccupancy {
    pub fn new(folder: &Folder) -> Self {
        let spool = || Spool::in_folder(folder.path());
        Self {
            missed_starts: Vec::new(),
            rows: spool(),
            events: spool(),
            latest_events: Vec::new(),
        }
    }

    pub fn add(&mut self, records: &Records, kernels: &KernelIds) -> io::Result<()> {
        self.missed_starts.extend(&records.missed_starts);
        write_rows(&records.occupancy, kernels, &mut self.rows)?;

        self.latest_events.extend(&records.events);
        for launch in &records.launches {
            self.write_events_before(launch.time)?;
            write_item(&EventRow::of_launch(launch, kernels), &mut self.events)?;
        }
        self.write_events_before(self.latest_events.last().map_or(0, |event| event.time))
    }

    fn write_events_before(&mut self, time: Cycle) -> io::Result<()> {
        let count = self.latest_events.partition_point(|event| event.time < time);
        let mut events = self.latest_events.drain(..count);
        events.try_for_each(|event| write_item(&EventRow::of_event(&event), &mut self.events))
    }

    pub fn finish(mut self, kernels: &KernelIds) -> io::Result<OccupancyText> {
        self.write_events_before(Cycle::MAX)?;
        let mut missed_starts = Vec::new();
        self.missed_starts.reverse();
        write_rows(&self.missed_starts, kernels, &mut missed_starts)?;
        Ok(OccupancyText {
            missed_starts,
            rows: self.rows.finish()?,
            events: self.events.finish()?,
        })
    }
}

fn write_item(item: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, item)?;
    out.write_all(b",")
}

fn write_rows(records: &[Occupancy], kernels: &KernelIds, out: impl Write) -> io::Result<()> {
    let (mut text, mut times) = (JsonText::new(out), RisingNumbers::default());
    let mut kernel = (None, 0);
    text.rows(records, |row, &Occupancy { time, location, start, entry, launcher }| {
        if entry != kernel.0 {
            kernel = (entry, kernels.id(entry));
        }
        row.text(b"[");
        row.rising(&mut times, time);
        for number in [location.cu, location.simd, location.slot, start.into()] {
            row.number(number);
        }
        row.number(kernel.1);
        let (has_workgroup, workgroup) =
            (launcher.workgroup.is_some(), launcher.workgroup.unwrap_or(0));
        for number in
            [launcher.me, launcher.pipe, has_workgroup.into(), workgroup, launcher.cluster]
        {
            row.number(number);
        }
        row.close(b"],");
    })?;
    text.finish()
}

pub(super) fn write(engines: &[Written], kernels: &KernelIds, folder: &Folder) -> Result<()> {
    folder.write("occupancy.json", |file| {
        let mut text = JsonText::new(file);
        text.write_all(b"{")?;
        for Written { engine, occupancy, .. } in
            engines.iter().filter(|e| !e.occupancy.rows.is_empty())
        {
            write!(text, r#""{engine}":["#)?;
            text.write_all(&occupancy.missed_starts)?;
            text.write_all(&occupancy.rows)?;
            text.close("],")?;
        }
        text.write_all(br#""dispatches":"#)?;
        write_item(&kernels.names.iter().enumerate().into_map(), &mut text)?;
        text.write_all(br#""events":{"#)?;
        for Written { engine, occupancy, .. } in
            engines.iter().filter(|e| !e.occupancy.events.is_empty())
        {
            write!(text, r#""{engine}":["#)?;
            text.write_all(&occupancy.events)?;
            text.close("],")?;
        }
        text.close(r#"},"occupancy_fields":"#)?;
        write_item(&FIELDS, &mut text)?;
        write!(text, r#""version":"{VERSION}"}}"#)?;
        text.finish()
    })
}
