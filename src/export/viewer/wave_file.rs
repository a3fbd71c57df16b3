//! `se<S>_sm<M>_sl<L>_wv<N>.json`: one wave.

use std::io::{self, Write};

use super::engine::Shared;
use crate::error::Result;
use crate::export::json_text::{JsonText, RisingNumbers};
use crate::model::Wave;
use crate::units::Cycle;

/// A wave's entry in `filenames.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WaveFile {
    pub simd: u8,
    pub slot: u8,
    /// Counts the waves of its slot.
    pub number: u32,
    pub begin: Cycle,
    pub end: Cycle,
}

impl WaveFile {
    pub fn new(wave: &Wave, number: u32) -> Self {
        let location = wave.location();
        Self {
            simd: location.simd,
            slot: location.slot,
            number,
            begin: wave.begin(),
            end: wave.end(),
        }
    }

    pub fn name(&self, engine: u32) -> String {
        format!("se{engine}_sm{}_sl{}_wv{}.json", self.simd, self.slot, self.number)
    }
}

pub(super) fn write(wave: &Wave, file: &WaveFile, shared: &Shared<'_>) -> Result<()> {
    shared.folder.write(&file.name(wave.engine()), |out| {
        let WaveFile { simd, slot, number, begin, end } = *file;
        let mut text = JsonText::new(out);
        write!(text, r#"{{"duration":{},"name":"SE{}","#, end - begin, wave.engine())?;
        write!(text, r#""num_insts":{},"num_stitched":{},"#, wave.ids.len(), wave.fit.matched)?;
        write!(text, r#""wave":{{"begin":{begin},"cu":{},"end":{end},"#, wave.location().cu)?;
        write!(text, r#""id":{number},"instructions":["#)?;
        instructions(wave, shared, &mut text)?;
        text.close("]")?;
        write!(text, r#","simd":{simd},"slot":{slot},"timeline":["#)?;
        timeline(wave, &mut text)?;
        text.close(r#"],"waitcnt":["#)?;
        wait_links(wave, shared, &mut text)?;
        text.close("]}}")?;
        text.finish()
    })
}

fn instructions(
    wave: &Wave,
    shared: &Shared<'_>,
    text: &mut JsonText<impl Write>,
) -> io::Result<()> {
    let mut times = RisingNumbers::default();
    text.rows(wave.track.records.iter().zip(&wave.ids), |row, (record, &id)| {
        row.text(b"[");
        row.rising(&mut times, record.time);
        row.number(record.category_code());
        row.number(record.stall());
        row.number(record.duration);
        row.snippet(shared.lines.text(id));
        row.text(b"],");
    })
}

fn timeline(wave: &Wave, text: &mut JsonText<impl Write>) -> io::Result<()> {
    text.rows(wave.timeline(), |row, segment| {
        row.text(&[b'[', b'0' + segment.state() as u8, b',']);
        row.number(segment.cycles());
        row.close(b"],");
    })
}

/// Links join executions. The viewer wants their lines, as `[wait, [[source, 0], ...]]`.
fn wait_links(wave: &Wave, shared: &Shared<'_>, text: &mut JsonText<impl Write>) -> io::Result<()> {
    let line = |execution: usize| shared.lines.text(wave.ids[execution]);
    let mut result = Ok(());
    shared.linker.for_each(wave, |link| {
        let last = link.sources.len() - 1;
        let written = text.rows(link.sources.iter().enumerate(), |row, (index, &source)| {
            if index == 0 {
                row.text(b"[");
                row.snippet(line(link.wait));
                row.text(b",[");
            }
            row.text(b"[");
            row.snippet(line(source));
            row.text(b",0],");
            if index == last {
                row.close(b"]],");
            }
        });
        if written.is_err() {
            result = written;
        }
    });
    result
}
