//! The table `code`.

use sqtt_decode::code::{InstructionId, Program, readable};

use super::{Emit, rows_with_text};
use crate::block::{Block, Cells, NULL, ROWS};
use crate::schema::Table;

struct Row<'a> {
    id: InstructionId,
    code_object: u64,
    /// Its function's symbol, and that demangled.
    names: [Option<&'a str>; 2],
    /// The whole inline chain.
    source: Option<String>,
}

/// Hands on the rows of `program`. `sums` gives an instruction's hits, latency, stall and idle.
pub fn code(program: &Program, sums: &dyn Fn(InstructionId) -> [u64; 4], emit: Emit<'_>) {
    let functions = program.functions();
    let demangled = Vec::from_iter(functions.iter().map(|f| f.symbol.as_deref().map(readable)));
    let (mut rows, mut most) = (Vec::new(), ROWS);
    for (function, demangled) in functions.iter().zip(&demangled) {
        let names = [function.symbol.as_deref(), demangled.as_deref()];
        for id in function.ids() {
            let instruction = &program[id];
            let source = instruction.source().first().map(|_| instruction.source.to_string());
            let texts = [names[0], names[1], source.as_deref(), Some(instruction.text())];
            most = most.min(rows_with_text(texts.into_iter().flatten().map(str::len).max()));
            rows.push(Row { id, code_object: function.start.code_object, names, source });
            if rows.len() >= most {
                emit(block(program, sums, &std::mem::take(&mut rows)));
                most = ROWS;
            }
        }
    }
    if !rows.is_empty() {
        emit(block(program, sums, &rows));
    }
}

fn block(program: &Program, sums: &dyn Fn(InstructionId) -> [u64; 4], rows: &[Row<'_>]) -> Block {
    let frame = |row: &Row<'_>| program[row.id].source().first();
    let sum = |index: usize| Cells::int64(rows, |r| sums(r.id)[index].min(i64::MAX as u64) as i64);
    let columns = vec![
        Cells::int32(rows, |row| row.id.index() as i32),
        Cells::int64(rows, |row| row.code_object as i64),
        Cells::int64(rows, |row| program[row.id].address() as i64),
        Cells::text(rows, |row| row.names[0]),
        Cells::text(rows, |row| row.names[1]),
        Cells::text(rows, |row| Some(program[row.id].mnemonic())),
        Cells::text(rows, |row| Some(program[row.id].text())),
        Cells::text(rows, |row| frame(row).map(|frame| &*frame.path)),
        Cells::int64(rows, |row| frame(row).and_then(|f| f.line).map_or(NULL.into(), i64::from)),
        Cells::text(rows, |row| row.source.as_deref()),
        sum(0),
        sum(1),
        sum(2),
        sum(3),
    ];
    Block::new(Table::Code, columns)
}
