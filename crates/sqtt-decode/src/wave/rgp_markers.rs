//! RGP markers: what Mesa, AMD's drivers and tinygrad write into a trace about their commands.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::limits::NAME_BYTES;
use crate::target::Family;
use crate::token::{Buffer, Field, Kind};

/// Markers are written two words at a time, to these two registers.
const USERDATA: [u64; 2] = [0xc342, 0xc343];
/// ROCm uses the same registers for other packets.
const ROCM_SIGNATURE: u32 = 0x434f_5200;

const EVENT: u32 = 0;
const USER_EVENT: u32 = 5;
const PIPELINE_BIND: u32 = 12;
/// The words of each kind of marker, without its optional words. 0 where the layout is not public.
const WORDS: [usize; 16] = [3, 4, 3, 2, 2, 1, 1, 0, 0, 2, 0, 0, 3, 0, 0, 0];

const POP_LABEL: u32 = 1;
const PUSH_LABEL: u32 = 2;

/// What kind of work a [`Command`] launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandKind {
    /// Compute work that the application asked for.
    Dispatch,
    /// Graphics work that it asked for.
    Draw,
    /// A copy, a clear or other work for which the driver picks the shaders.
    Other,
}

/// One command that launches waves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// What the command does.
    pub kind: CommandKind,
    /// The hash of the pipeline that was bound for it.
    pub pipeline: Option<u64>,
    /// The command's workgroups in x, y and z, unless they are in GPU memory.
    pub workgroups: Option<[u32; 3]>,
    /// The application's innermost debug label around it.
    pub label: Option<Arc<str>>,
}

/// What the markers of one trace say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Markers {
    /// In the order of the trace.
    pub commands: Vec<Command>,
    /// The hash of every pipeline that was bound.
    pub pipelines: BTreeSet<u64>,
}

impl Markers {
    /// Reads up to the first marker whose length is not known.
    pub fn of(buffer: &Buffer<'_>) -> Self {
        let gfx9 = buffer.header.family == Family::Gfx9;
        let writes = buffer.tokens().filter(|token| {
            token.kind() == Kind::Reg
                && USERDATA.contains(&token.get(Field::Register))
                && (!gfx9 || token.is(Field::Write))
        });
        let mut words = writes.map(|token| token.get(Field::Value) as u32).peekable();
        let mut reader = Reader::default();
        if words.peek() != Some(&ROCM_SIGNATURE) {
            while reader.read_marker(&mut words).is_some() {}
        }
        reader.markers
    }
}

#[derive(Default)]
struct Reader {
    markers: Markers,
    graphics: Option<u64>,
    compute: Option<u64>,
    labels: Vec<Arc<str>>,
}

impl Reader {
    fn read_marker(&mut self, words: &mut impl Iterator<Item = u32>) -> Option<()> {
        let head = words.next()?;
        let identifier = head & 0xf;
        if identifier == USER_EVENT {
            return self.read_user_event(head >> 12 & 0xff, words);
        }
        let has_size = identifier == EVENT && head >> 31 == 1;
        let extra = (head >> 4 & 7) as usize + if has_size { 3 } else { 0 };
        let mut body = [0; 16];
        for word in &mut body[..WORDS[identifier as usize].checked_sub(1)? + extra] {
            *word = words.next()?;
        }
        match identifier {
            EVENT => self.add_command(
                head >> 7 & 0xff_ffff,
                has_size.then_some([body[2], body[3], body[4]]),
            ),
            PIPELINE_BIND => {
                let hash = u64::from(body[1]) << 32 | u64::from(body[0]);
                self.markers.pipelines.insert(hash);
                *(if head >> 7 & 1 == 1 { &mut self.compute } else { &mut self.graphics }) =
                    Some(hash);
            }
            _ => {}
        }
        Some(())
    }

    fn add_command(&mut self, event_type: u32, workgroups: Option<[u32; 3]>) {
        // tinygrad leaves the type at that of a draw, so a size says more.
        let (kind, pipeline) = match (event_type, workgroups) {
            (6 | 7, _) | (0, Some(_)) => (CommandKind::Dispatch, self.compute),
            (0..=5 | 27 | 28 | 41..=43, _) => (CommandKind::Draw, self.graphics),
            _ => (CommandKind::Other, None),
        };
        let label = self.labels.last().cloned();
        self.markers.commands.push(Command { kind, pipeline, workgroups, label });
    }

    fn read_user_event(
        &mut self,
        action: u32,
        words: &mut impl Iterator<Item = u32>,
    ) -> Option<()> {
        if action == POP_LABEL {
            self.labels.pop();
            return Some(());
        }
        let length = words.next()?;
        let mut text = Vec::new();
        for _ in 0..length.div_ceil(4) {
            text.extend(words.next()?.to_le_bytes());
        }
        if action == PUSH_LABEL {
            text.truncate(NAME_BYTES.min(length as usize));
            let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
            self.labels.push(String::from_utf8_lossy(text).into());
        }
        Some(())
    }
}
