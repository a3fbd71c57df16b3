//! A table as `Capture::table` gives it, read back from Arrow's layout.

use std::ops::ControlFlow;
use std::path::Path;

use serde_json::{Value, json};
use sqtt::tables::{Column, Kind, Rows, Table, Values};
use sqtt::{Capture, Selection};

pub fn open(capture: &Path) -> Capture {
    Capture::open(&[capture], &Default::default()).unwrap()
}

pub struct InMemory {
    table: Table,
    pub batches: Vec<Rows>,
}

fn bit(bits: &[u8], row: usize) -> bool {
    bits[row / 8] >> (row % 8) & 1 == 1
}

impl InMemory {
    pub fn read(capture: &Capture, table: Table, selection: &Selection) -> Self {
        let mut batches = Vec::new();
        let keep = |rows| {
            batches.push(rows);
            ControlFlow::Continue(())
        };
        capture.table(table, selection, &capture.label(), keep).unwrap().unwrap();
        Self { table, batches }
    }

    fn column<'s, T>(&'s self, name: &str, at: impl Fn(Values<'s>, usize) -> T) -> Vec<Option<T>> {
        let position = self.table.fields().iter().position(|field| field.name == name).unwrap();
        let mut cells = Vec::new();
        for rows in &self.batches {
            let column: &Column = &rows.columns()[position];
            let (values, validity, first) = (column.values(), column.validity(), cells.len());
            let cell = |row| validity.is_none_or(|bits| bit(bits, row)).then(|| at(values, row));
            cells.extend((0..rows.len()).map(cell));
            let nulls = cells[first..].iter().filter(|cell| cell.is_none()).count();
            assert_eq!(nulls, column.null_count());
        }
        cells
    }

    pub fn numbers(&self, name: &str) -> Vec<Option<i64>> {
        self.column(name, |values, row| match values {
            Values::Bool(bits) => bit(bits, row).into(),
            Values::Int32(numbers) => numbers[row].into(),
            Values::Int64(numbers) => numbers[row],
            Values::Text { .. } => panic!("{name} is text"),
        })
    }

    pub fn texts(&self, name: &str) -> Vec<Option<&str>> {
        self.column(name, |values, row| {
            let Values::Text { offsets, bytes } = values else { panic!("{name} is no text") };
            str::from_utf8(&bytes[offsets[row] as usize..offsets[row + 1] as usize]).unwrap()
        })
    }

    /// Each column's name, type, nullability and values.
    pub fn to_json(&self) -> Vec<Value> {
        let column = |field: sqtt::tables::Field| {
            let values = match field.kind {
                Kind::Text => json!(self.texts(field.name)),
                _ => json!(self.numbers(field.name)),
            };
            Value::Array(vec![
                field.name.into(),
                format!("{:?}", field.kind).into(),
                field.nullable.into(),
                values,
            ])
        };
        self.table.fields().into_iter().map(column).collect()
    }
}
