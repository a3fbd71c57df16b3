//! The tree of one shader engine's tracks. A track is declared when it is first needed.

use std::collections::HashMap;
use std::io;

use super::proto::CounterDescriptor;
use super::sequence::{Sequence, Track};
use crate::input::DispatchInput;
use crate::target::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Engine,
    /// Counts the engine's waves. It takes changes, as [`Self::CuOccupancy`] does.
    Occupancy,
    OccupancyByCu,
    CuOccupancy {
        cu: u8,
    },
    /// Holds the tracks of one SQ counter.
    Counter {
        index: usize,
    },
    CuCounter {
        index: usize,
        cu: u8,
    },
    /// Holds the tracks of waves.
    Simd {
        cu: u8,
        simd: u8,
    },
}

impl Node {
    fn counter(self) -> Option<CounterDescriptor> {
        let (is_incremental, scale) = match self {
            Self::Occupancy => (true, ""),
            Self::CuOccupancy { .. } => (true, "CU"),
            Self::CuCounter { .. } => (false, "CU"),
            _ => return None,
        };
        Some(CounterDescriptor { is_incremental, y_axis_share_key: scale.into() })
    }
}

pub(super) struct Tracks<'a> {
    engine: u32,
    family: Family,
    dispatch: &'a DispatchInput,
    /// The dispatch's track.
    root: Track,
    declared: HashMap<Node, Track>,
}

impl<'a> Tracks<'a> {
    pub fn new(root: Track, engine: u32, family: Family, dispatch: &'a DispatchInput) -> Self {
        Self { engine, family, dispatch, root, declared: HashMap::new() }
    }

    pub fn get(&mut self, node: Node, out: &mut Sequence) -> io::Result<Track> {
        if let Some(&track) = self.declared.get(&node) {
            return Ok(track);
        }
        let (parent, rank, name) = self.place(node);
        let parent = parent.map_or(Ok(self.root), |parent| self.get(parent, out))?;
        let track = out.new_id();
        out.describe(track, (parent, rank, name), node.counter())?;
        self.declared.insert(node, track);
        Ok(track)
    }

    /// A node's parent, its rank there and its name.
    fn place(&self, node: Node) -> (Option<Node>, i64, String) {
        let engine = Some(Node::Engine);
        let counter = |index| self.dispatch.counter_name(index);
        match node {
            Node::Engine => (None, self.engine.into(), format!("Engine {}", self.engine)),
            Node::Occupancy => (engine, 0, "Occupancy".into()),
            Node::OccupancyByCu => (engine, 1, format!("Occupancy by {}", self.unit())),
            Node::CuOccupancy { cu } => {
                (Some(Node::OccupancyByCu), cu.into(), format!("Occupancy {}", self.cu_name(cu)))
            }
            Node::Counter { index } => (engine, 2 + index as i64, counter(index)),
            Node::CuCounter { index, cu } => {
                let name = format!("{} {}", counter(index), self.cu_name(cu));
                (Some(Node::Counter { index }), cu.into(), name)
            }
            Node::Simd { cu, simd } => {
                let rank = i32::from_be_bytes([0, 1, cu, simd]);
                (engine, rank.into(), format!("{} SIMD {simd}", self.cu_name(cu)))
            }
        }
    }

    fn unit(&self) -> &'static str {
        self.family.target().unit_name
    }

    fn cu_name(&self, cu: u8) -> String {
        match cu >> 7 {
            0 => format!("{} {cu}", self.unit()),
            array => format!("array {array} {} {}", self.unit(), cu & 0x7f),
        }
    }
}
