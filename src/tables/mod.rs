//! A dispatch as tables: the same that a Parquet export has, but in memory, a batch at a time.
//!
//! The columns are in Arrow's memory layout, so they can be handed to Arrow without a copy.
//! `docs/reference/formats.md` explains each.
//!
//! ```
//! use std::ops::ControlFlow;
//! use sqtt::tables::{Table, Values};
//!
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let stall = Table::Instructions.fields().iter().position(|f| f.name == "stall").unwrap();
//! let mut stalled = 0;
//! capture.table(Table::Instructions, &Default::default(), &capture.label(), |rows| {
//!     if let Values::Int64(cycles) = rows.columns()[stall].values() {
//!         stalled += cycles.iter().sum::<i64>();
//!     }
//!     ControlFlow::Continue(())
//! })?;
//! assert!(stalled > 0);
//! # Ok::<(), sqtt::Error>(())
//! ```

mod label;
mod stream;

use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

pub use sqtt_tables::arrow::{Column, Rows, Values};
pub use sqtt_tables::{Field, Kind, Table};

use sqtt_tables::arrow::Converter;
use sqtt_tables::{Block, Origin};

use self::stream::stopped;
pub(crate) use self::stream::{Receiver, stream};
use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::pipeline::{Capture, Selection, Takes};

impl Capture {
    /// Decodes the selected dispatches, and calls `visit` with the rows of one table, in the order
    /// that a Parquet export has. Returns what was lost, repaired or assumed, or `None` if `visit`
    /// stopped it.
    ///
    /// Memory follows the workgroups in flight. `visit` may run on any thread of the current rayon
    /// pool, and decoding waits for it. So if it blocks, give each table a pool of its own.
    ///
    /// A dispatch that has only each instruction's totals has no table but [`Table::Code`].
    pub fn table(
        &self,
        table: Table,
        selection: &Selection,
        label: &str,
        mut visit: impl FnMut(Rows) -> ControlFlow<()> + Send,
    ) -> Result<Option<Vec<Diagnostic>>> {
        self.visit_table(table, selection, label, &mut visit)
    }

    fn visit_table(
        &self,
        table: Table,
        selection: &Selection,
        label: &str,
        visit: Visit<'_>,
    ) -> Result<Option<Vec<Diagnostic>>> {
        let (mut found, mut has_stopped) = (Vec::new(), false);
        let takes = if table == Table::Code { Takes::TOTALS } else { Takes::WAVES };
        let others = self.for_each_trace(selection, takes, &mut |trace| {
            let (process, agent, dispatch) = trace.identity();
            let converter = Converter::new(Origin::new(label, process, agent, dispatch)?);
            let visitor = Visitor { converter, visit: &mut *visit, has_stopped: &mut has_stopped };
            let visitor = Mutex::new(visitor);
            found.extend(stream(trace, &[table], &|_| &visitor)?.diagnostics);
            Ok(())
        });
        if has_stopped { Ok(None) } else { Ok(Some([others?, found].concat())) }
    }
}

type Visit<'a> = &'a mut (dyn FnMut(Rows) -> ControlFlow<()> + Send);

struct Visitor<'a> {
    converter: Converter,
    visit: Visit<'a>,
    has_stopped: &'a mut bool,
}

impl Receiver for &Mutex<Visitor<'_>> {
    const IN_ORDER: bool = true;

    fn take(&mut self, block: Block) -> Result<()> {
        let visitor = &mut *self.lock().unwrap_or_else(PoisonError::into_inner);
        *visitor.has_stopped = (visitor.visit)(visitor.converter.convert(block)).is_break();
        if *visitor.has_stopped { Err(stopped()) } else { Ok(()) }
    }
}
