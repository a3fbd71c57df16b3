//! Mesa's whole SQTT buffer: an info record for each shader engine, then a data area for each.
//!
//! The buffer says nothing about itself, so its geometry comes from the user.

use nom::Parser;
use nom::multi::count;
use nom::number::complete::le_u32;

use super::{Blob, DispatchInput, Framing, Inventory, ProcessInput, StreamInput};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::limits::SHADER_ENGINES;
use crate::target::{Family, Gpu};

const INFO_BYTES: u64 = 12;
const ALIGNMENT: u64 = 4096;
/// The write pointer counts in these.
const UNIT_BYTES: u64 = 32;

/// The geometry of a Mesa buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawBuffer {
    /// How many shader engines the GPU has, disabled engines included.
    pub engines: u32,
    /// The size of each engine's data area. Without it, it follows from the file's size.
    pub buffer_size: Option<u64>,
    /// The CU that was traced in detail on gfx9; Mesa picks 1 if CU 0 is enabled. Later families
    /// name the traced unit in the stream.
    pub target_cu: u8,
}

/// The registers that the driver saved for one engine when the trace stopped.
#[derive(Clone, Copy, Debug)]
struct Info {
    write_pointer: u64,
    /// On gfx9 the units that the hardware tried to write, later the bytes that it dropped.
    counter: u64,
}

impl RawBuffer {
    /// A buffer of `engines` shader engines, with the defaults for the rest.
    pub fn new(engines: u32) -> Self {
        Self { engines, buffer_size: None, target_cu: 1 }
    }

    /// Splits the buffer into one dispatch's streams.
    pub(crate) fn read(self, blob: &Blob, gpu: Gpu) -> Result<Inventory> {
        let family = gpu.family().ok_or_else(|| {
            Error::InvalidOption(format!("traces of {gpu} cannot be decoded, only gfx9 to gfx12"))
        })?;
        self.check()?;
        let bytes = blob.open()?;
        let invalid = |reason: String| Error::invalid(&blob.name, reason);
        let first_area = (INFO_BYTES * u64::from(self.engines)).next_multiple_of(ALIGNMENT);
        let area_size = self.area_size(bytes.len() as u64, first_area).map_err(invalid)?;

        // The upper bits of the write pointer are flags, or a wrapped subtraction on gfx11.
        let pointer_mask = if family == Family::Gfx9 { (1 << 30) - 1 } else { (1 << 29) - 1 };
        let info = (le_u32::<_, ()>, le_u32, le_u32).map(|(pointer, _status, counter)| Info {
            write_pointer: u64::from(pointer) & pointer_mask,
            counter: counter.into(),
        });
        let records = (first_area.min(bytes.len() as u64) / INFO_BYTES) as usize;
        let (_, mut infos) = count(info, records.max(self.engines as usize))
            .parse(&bytes[..])
            .map_err(|_| invalid("the file ends inside its info records".into()))?;
        let data = (bytes.len() as u64).saturating_sub(first_area);
        if let Some(engines) = self.more_engines(&infos, data) {
            return Err(invalid(format!(
                "it has info records for {engines} engines or more; check --engines, or give \
                 --buffer-size if {} is right",
                self.engines
            )));
        }
        infos.truncate(self.engines as usize);

        let mut dispatch = DispatchInput { agent: 0, id: 1, ..DispatchInput::default() };
        for (engine, info) in (0..).zip(infos) {
            let start = first_area + area_size * u64::from(engine);
            let wanted = (info.write_pointer * UNIT_BYTES).min(area_size);
            let length = wanted.min((bytes.len() as u64).saturating_sub(start));
            let mut report = |code, message: String, offset: u64| {
                let diagnostic = Diagnostic::new(code, message).in_file(&blob.name);
                dispatch.diagnostics.push(diagnostic.on_engine(engine).at(offset as usize));
            };
            if info.write_pointer == 0 {
                let message = "the engine is disabled or wrote nothing".into();
                report(Code::EngineDisabled, message, INFO_BYTES * u64::from(engine));
            } else if length < wanted {
                let message = format!(
                    "the file holds only {length} of the engine's {wanted} bytes; copy it again"
                );
                report(Code::UnreadableFile, message, bytes.len() as u64);
            } else if let Some(needed) = info.size_needed(family, area_size, self.engines) {
                let (size, kib) = (area_size / 1024, needed.div_ceil(1024));
                let message = match needed + UNIT_BYTES < area_size {
                    true => "the write pointer and the counter disagree although the buffer had \
                        room, so the trace may be incomplete. Check --gpu, or capture again"
                        .into(),
                    false => format!(
                        "the buffer of {size} KiB was full and the rest of the trace is lost; it \
                         needed at least {kib} KiB ({needed} bytes). Raise \
                         RADV_THREAD_TRACE_BUFFER_SIZE"
                    ),
                };
                report(Code::BufferFull, message, start + length);
            }
            if let Some(part) = bytes.part(start as usize..(start + length) as usize)
                && length > 0
            {
                let framing = match family {
                    Family::Gfx9 => Framing::Gfx9 { target_cu: self.target_cu },
                    _ => Framing::Header,
                };
                let stream = StreamInput::within(blob, start as usize, part, engine, framing);
                dispatch.streams.push(stream);
            }
        }
        let process = ProcessInput { name: "mesa".into(), ..ProcessInput::default() };
        Ok(Inventory {
            processes: vec![process],
            dispatches: vec![dispatch],
            ..Inventory::default()
        })
    }

    /// How many engines wrote, if more did than were stated. `infos` goes on into the padding,
    /// which may hold old memory, so every write pointer has to fit the `data` bytes as well.
    fn more_engines(self, infos: &[Info], data: u64) -> Option<u64> {
        let engines = infos.iter().rposition(|info| info.write_pointer > 0)? as u64 + 1;
        let fit = infos.iter().all(|info| info.write_pointer * UNIT_BYTES <= data / engines);
        (self.buffer_size.is_none() && engines > self.engines.into() && fit).then_some(engines)
    }

    fn check(self) -> Result<()> {
        let problem = match self.buffer_size {
            _ if !(1..=SHADER_ENGINES).contains(&self.engines) => {
                format!("a buffer has 1 to {SHADER_ENGINES} shader engines, not {}", self.engines)
            }
            _ if self.target_cu > 15 => format!("CUs go from 0 to 15, not to {}", self.target_cu),
            Some(size) if size == 0 || size % ALIGNMENT != 0 || size > 1 << 40 => {
                format!("a buffer size is a multiple of {ALIGNMENT} up to 1 TiB, unlike {size}")
            }
            _ => return Ok(()),
        };
        Err(Error::InvalidOption(problem))
    }

    fn area_size(self, file_size: u64, first_area: u64) -> Result<u64, String> {
        let engines = u64::from(self.engines);
        let data = file_size.saturating_sub(first_area);
        match self.buffer_size {
            // A file that is too short may be cut, but a file that is too long is misdescribed.
            Some(size) if data > size * engines => Err(format!(
                "{file_size} bytes are more than {engines} engines of {size} bytes take; check \
                 --engines and --buffer-size"
            )),
            Some(size) => Ok(size),
            None if data > 0 && data.is_multiple_of(engines * ALIGNMENT) => Ok(data / engines),
            None => Err(format!(
                "{file_size} bytes do not divide into the buffers of {engines} engines; check \
                 --engines, or give --buffer-size if the file was cut"
            )),
        }
    }
}

impl Info {
    /// The bytes that the trace would have taken, if they did not fit.
    fn size_needed(self, family: Family, area_size: u64, engines: u32) -> Option<u64> {
        let written = self.write_pointer * UNIT_BYTES;
        match family {
            Family::Gfx9 => (self.write_pointer != self.counter || written > area_size)
                .then_some(written.max(self.counter * UNIT_BYTES)),
            // The dropped counter can be above 0 in a complete trace, so it decides nothing.
            _ => (written >= area_size - UNIT_BYTES)
                .then_some(written + self.counter / u64::from(engines)),
        }
    }
}
