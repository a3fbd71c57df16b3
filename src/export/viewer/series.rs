//! The files of records over time: counters, realtime, shader data and the other SIMD.

use std::collections::BTreeMap;
use std::io::Write;

use serde::Serialize;

use super::engine::Written;
use crate::error::Result;
use crate::export::folder::{Folder, OutputFile};
use crate::export::json_text::{JsonText, RisingNumbers};
use crate::lean::Collect;
use crate::units::Cycle;
use crate::wave::{CounterSample, OtherSimd, Records, ShaderData};

/// Shader data and other-SIMD records are split into files of this many.
const RECORDS_PER_FILE: usize = 1 << 16;

/// A file's name and the times that it covers, as `filenames.json` lists it.
pub(super) type Part = (String, Cycle, Cycle);

/// One engine's series while it is decoded.
pub(super) struct Series {
    engine: u32,
    counters: Option<OutputFile>,
    shader_data: Vec<ShaderData>,
    other_simd: Vec<OtherSimd>,
    files: SeriesFiles,
}

/// What is left of them when it is done.
#[derive(Default)]
pub(super) struct SeriesFiles {
    pub shader_data: Vec<Part>,
    pub other_simd: Vec<Part>,
    /// How many counters the banks that were sampled have.
    pub counters: usize,
    realtime: Vec<(Cycle, u64)>,
}

impl Series {
    pub fn new(engine: u32) -> Self {
        let (shader_data, other_simd) = (Vec::new(), Vec::new());
        Self { engine, counters: None, shader_data, other_simd, files: SeriesFiles::default() }
    }

    pub fn add(&mut self, records: &Records, folder: &Folder) -> Result<()> {
        self.files
            .realtime
            .extend(records.realtime.iter().map(|sample| (sample.time, sample.ticks)));
        let counters = records.counters.iter().map(|s| s.counts.len() * (usize::from(s.bank) + 1));
        self.files.counters = counters.fold(self.files.counters, usize::max);
        self.add_counters(&records.counters, folder)?;
        self.shader_data.extend(&records.shader_data);
        self.other_simd.extend(&records.other_simd);
        self.write_parts(RECORDS_PER_FILE, folder)
    }

    pub fn finish(mut self, folder: &Folder) -> Result<SeriesFiles> {
        self.write_parts(1, folder)?;
        if let Some(mut file) = self.counters {
            file.append(|file| file.write_all(b"]}"))?;
            file.finish()?;
        }
        Ok(self.files)
    }

    fn add_counters(&mut self, samples: &[CounterSample], folder: &Folder) -> Result<()> {
        let (file, opening) = match &mut self.counters {
            _ if samples.is_empty() => return Ok(()),
            Some(file) => (file, ","),
            none => (
                none.insert(folder.create(&format!("se{}_perfcounter.json", self.engine))?),
                r#"{"data":["#,
            ),
        };
        file.append(|file| {
            let (mut text, mut times) = (JsonText::new(file), RisingNumbers::default());
            text.write_all(opening.as_bytes())?;
            text.rows(samples, |row, sample| {
                row.text(b"[");
                row.rising(&mut times, sample.time);
                sample.counts.iter().for_each(|&count| row.number(count));
                row.number(sample.cu);
                row.number(sample.bank);
                row.close(b"],");
            })?;
            text.close("")?;
            text.finish()
        })
    }

    /// Writes files for as long as at least `fewest` records are waiting.
    fn write_parts(&mut self, fewest: usize, folder: &Folder) -> Result<()> {
        let Self { engine, shader_data, other_simd, files, .. } = self;
        while shader_data.len() >= fewest {
            let records = shader_data.drain(..shader_data.len().min(RECORDS_PER_FILE));
            let name = format!("shaderdata_{engine}_{}.json", files.shader_data.len());
            files.shader_data.push(write_shader_data(name, records.as_slice(), folder)?);
        }
        while other_simd.len() >= fewest {
            let records = other_simd.drain(..other_simd.len().min(RECORDS_PER_FILE));
            let name = format!("other_simd_se{engine}_{}.json", files.other_simd.len());
            files.other_simd.push(write_other_simd(name, records.as_slice(), folder)?);
        }
        Ok(())
    }
}

fn write_shader_data(name: String, records: &[ShaderData], folder: &Folder) -> Result<Part> {
    let (begin, end) = (records[0].time, records[records.len() - 1].time);
    folder.write(&name, |file| {
        let (mut text, mut times) = (JsonText::new(file), RisingNumbers::default());
        write!(text, r#"{{"type":"shaderdata","begin_time":{begin},"end_time":{end},"#)?;
        write!(text, r#""records_schema":["time","value","cu","simd","wave_id","flags"],"#)?;
        write!(text, r#""records_count":{},"records":["#, records.len())?;
        text.rows(records, |row, &ShaderData { time, value, location, flags }| {
            row.text(b"[");
            row.rising(&mut times, time);
            row.number(value);
            [location.cu, location.simd, location.slot, flags]
                .into_iter()
                .for_each(|n| row.number(n));
            row.close(b"],");
        })?;
        text.close("]}")?;
        text.finish()
    })?;
    Ok((name, begin, end))
}

fn write_other_simd(name: String, records: &[OtherSimd], folder: &Folder) -> Result<Part> {
    let (first, last) = (records[0], records[records.len() - 1]);
    let (begin, end) = (first.time, last.time + Cycle::from(last.cycles));
    folder.write(&name, |file| {
        let (mut text, mut times) = (JsonText::new(file), RisingNumbers::default());
        write!(
            text,
            r#"{{"type":"OTHER_SIMD_INSTRUCTIONS","begin_time":{begin},"end_time":{end},"#
        )?;
        write!(
            text,
            r#""wgp":{},"instructions_schema":["time","duration","category"],"#,
            first.wgp
        )?;
        write!(text, r#""instructions_count":{},"instructions":["#, records.len())?;
        text.rows(records, |row, record| {
            row.text(b"[");
            row.rising(&mut times, record.time);
            row.number(record.cycles);
            row.number(record.category as u8);
            row.close(b"],");
        })?;
        text.close("]}")?;
        text.finish()
    })?;
    Ok((name, begin, end))
}

pub(super) fn write_realtime(
    engines: &[Written],
    frequency: Option<u64>,
    folder: &Folder,
) -> Result<()> {
    #[derive(Serialize)]
    struct Realtime<'a> {
        #[serde(flatten)]
        samples: BTreeMap<String, &'a [(Cycle, u64)]>,
        metadata: Metadata,
    }

    #[derive(Serialize)]
    struct Metadata {
        descriptor: &'static str,
        frequency: u64,
    }

    let sampled = engines.iter().filter(|written| !written.series.realtime.is_empty());
    let file = Realtime {
        samples: sampled.map(|w| (format!("SE{}", w.engine), &w.series.realtime[..])).into_map(),
        metadata: Metadata {
            descriptor: "[gfx_clock, realtime_clock]",
            frequency: frequency.unwrap_or(0),
        },
    };
    if file.samples.is_empty() { Ok(()) } else { folder.write_json("realtime.json", &file) }
}
