//! Python's pickle format, read as data. No class is looked up and nothing is called.
//!
//! Only what a profile's events need is kept: objects, their dictionaries, and the numbers, strings
//! and bytes inside. Values refer to each other by index, so nothing here recurses.

use nom::Parser;
use nom::bytes::complete::{tag, take, take_until};
use nom::combinator::map;
use nom::multi::length_data;
use nom::number::complete::{le_u8, le_u16, le_u32, le_u64};
use nom::sequence::terminated;

use crate::limits::{PICKLE_DEPTH, PICKLE_REFERENCES, PICKLE_VALUES};

/// An index into the pickle's values.
type Handle = u32;

/// Stands for every list, tuple, set, float, flag and `None`.
const OPAQUE: Handle = 0;
/// An event has a few fields and a device some dozen properties. Later entries are not searched.
const SEARCHED_FIELDS: usize = 256;

enum Value<'a> {
    Opaque,
    Integer(u64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// A class or a function, by its name without the module.
    Global(&'a [u8]),
    /// What calling a global would have made.
    Instance(&'a [u8]),
    /// Keys and values in turn.
    Dictionary(Vec<Handle>),
}

/// Why the rest of a pickle cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Damage {
    #[error("the pickle is cut short")]
    Cut,
    #[error("the pickle is damaged: it refers to a value that it has not made")]
    MissingValue,
    #[error("the pickle is damaged or older than protocol 2: it has the opcode {0:#04x}")]
    Opcode(u8),
    #[error("the pickle passes the limit of {0} {1}")]
    Limit(usize, &'static str),
}

/// The objects of a pickle, up to its end or its first damage.
pub(super) struct Pickle<'a> {
    values: Vec<Value<'a>>,
    /// Each object's class and state, in the order in which they were completed.
    built: Vec<[Handle; 2]>,
    /// With its byte offset.
    pub damage: Option<(Damage, usize)>,
}

/// A dictionary with strings for keys.
#[derive(Clone, Copy)]
pub(super) struct Fields<'p, 'a> {
    values: &'p [Value<'a>],
    items: &'p [Handle],
}

impl<'a> Pickle<'a> {
    pub fn read(bytes: &'a [u8]) -> Self {
        let mut machine =
            Machine { rest: bytes, values: vec![Value::Opaque], ..Machine::default() };
        let damage = loop {
            let offset = bytes.len() - machine.rest.len();
            match machine.step() {
                Ok(true) => {}
                Ok(false) => break None,
                Err(damage) => break Some((damage, offset)),
            }
        };
        Self { values: machine.values, built: machine.built, damage }
    }

    /// Each object's class name and fields.
    pub fn objects(&self) -> impl Iterator<Item = (&'a [u8], Fields<'_, 'a>)> {
        let values = &self.values[..];
        self.built.iter().filter_map(move |handles| match handles.map(|h| &values[h as usize]) {
            [Value::Instance(class), Value::Dictionary(items)] => {
                Some((*class, Fields { values, items }))
            }
            _ => None,
        })
    }
}

impl<'p, 'a> Fields<'p, 'a> {
    fn get(self, name: &str) -> &'p Value<'a> {
        let value = |handle: Handle| &self.values[handle as usize];
        let is_named = |item: &&[Handle]| matches!(value(item[0]), Value::Text(key) if *key == name.as_bytes());
        let item = self.items.chunks_exact(2).take(SEARCHED_FIELDS).find(is_named);
        value(item.map_or(OPAQUE, |item| item[1]))
    }

    pub fn number(self, name: &str) -> Option<u64> {
        let Value::Integer(number) = self.get(name) else { return None };
        Some(*number)
    }

    pub fn text(self, name: &str) -> Option<&'a [u8]> {
        let Value::Text(text) = self.get(name) else { return None };
        Some(text)
    }

    pub fn bytes(self, name: &str) -> Option<&'a [u8]> {
        let Value::Bytes(bytes) = self.get(name) else { return None };
        Some(bytes)
    }

    pub fn dictionary(self, name: &str) -> Option<Self> {
        let Value::Dictionary(items) = self.get(name) else { return None };
        Some(Self { items, ..self })
    }
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    values: Vec<Value<'a>>,
    built: Vec<[Handle; 2]>,
    stack: Vec<Handle>,
    marks: Vec<usize>,
    memo: Vec<Handle>,
    /// The keys and values of all dictionaries.
    items: usize,
}

impl<'a> Machine<'a> {
    /// Applies one opcode, and tells whether more follow. The names are Python's.
    #[rustfmt::skip]
    fn step(&mut self) -> Result<bool, Damage> {
        let line = || terminated(take_until("\n"), tag("\n"));
        match self.parse(le_u8)? {
            b'.' => return Ok(false),             // STOP
            0x80 => _ = self.parse(le_u8)?,       // PROTO
            0x95 => _ = self.parse(le_u64)?,      // FRAME
            b'(' => self.marks.push(self.stack.len()), // MARK
            b'0' | b'a' => _ = self.pop()?,       // POP, APPEND
            b'1' | b'e' | 0x90 => _ = self.pop_to_mark()?, // POP_MARK, APPENDS, ADDITEMS
            b'2' => self.stack.push(self.top()?), // DUP

            0x94 => self.memo.push(self.top()?), // MEMOIZE
            b'q' => self.put(map(le_u8, u32::from))?, // BINPUT
            b'r' => self.put(le_u32)?,           // LONG_BINPUT
            b'h' => self.get(map(le_u8, u32::from))?, // BINGET
            b'j' => self.get(le_u32)?,           // LONG_BINGET

            b'K' => self.make(map(le_u8, |n| Value::Integer(n.into())))?, // BININT1
            b'M' => self.make(map(le_u16, |n| Value::Integer(n.into())))?, // BININT2
            b'J' => self.make(map(take(4_usize), long_integer))?, // BININT
            0x8a => self.make(map(length_data(le_u8), long_integer))?,    // LONG1
            0x8b => self.make(map(length_data(le_u32), long_integer))?,   // LONG4
            0x8c => self.make(map(length_data(le_u8), Value::Text))?,     // SHORT_BINUNICODE
            b'X' => self.make(map(length_data(le_u32), Value::Text))?,    // BINUNICODE
            0x8d => self.make(map(length_data(le_u64), Value::Text))?,    // BINUNICODE8
            b'C' | b'U' => self.make(map(length_data(le_u8), Value::Bytes))?, // SHORT_BINBYTES, -STRING
            b'B' | b'T' => self.make(map(length_data(le_u32), Value::Bytes))?, // BINBYTES, BINSTRING
            0x8e | 0x96 => self.make(map(length_data(le_u64), Value::Bytes))?, // BINBYTES8, BYTEARRAY8
            b'G' => self.make(map(take(8_usize), |_| Value::Opaque))?,    // BINFLOAT
            b'c' => self.make(map((line(), line()), |(_, name)| Value::Global(name)))?, // GLOBAL

            // NONE, NEWTRUE, NEWFALSE, EMPTY_TUPLE, EMPTY_LIST, EMPTY_SET
            b'N' | 0x88 | 0x89 | b')' | b']' | 0x8f => self.stack.push(OPAQUE),
            // TUPLE1 to TUPLE3
            opcode @ 0x85..=0x87 => {
                (0x85..=opcode).try_for_each(|_| self.pop().map(drop))?;
                self.stack.push(OPAQUE);
            }
            // TUPLE, FROZENSET
            b't' | 0x91 => {
                self.pop_to_mark()?;
                self.stack.push(OPAQUE);
            }
            b'}' => self.push(Value::Dictionary(Vec::new())), // EMPTY_DICT
            // SETITEM
            b's' => {
                let (value, key) = (self.pop()?, self.pop()?);
                self.set_items(&[key, value])?;
            }
            // SETITEMS
            b'u' => {
                let items = self.pop_to_mark()?;
                self.set_items(&items)?;
            }
            // STACK_GLOBAL
            0x93 => {
                let (name, _module) = (self.pop()?, self.pop()?);
                self.push(match self.values[name as usize] {
                    Value::Text(name) => Value::Global(name),
                    _ => Value::Opaque,
                });
            }
            b'R' | 0x81 => self.call(1)?, // REDUCE, NEWOBJ
            0x92 => self.call(2)?,        // NEWOBJ_EX
            // BUILD
            b'b' => {
                let state = self.pop()?;
                self.built.push([self.top()?, state]);
            }
            opcode => return Err(Damage::Opcode(opcode)),
        }
        self.check_limits().map(|()| true)
    }

    fn check_limits(&self) -> Result<(), Damage> {
        let references = self.stack.len() + self.memo.len() + self.items + 2 * self.built.len();
        let limits = [
            (self.marks.len(), PICKLE_DEPTH, "nested containers"),
            (self.values.len(), PICKLE_VALUES, "values"),
            (references, PICKLE_REFERENCES, "references"),
        ];
        let passed = limits.into_iter().find(|(count, limit, _)| count >= limit);
        passed.map_or(Ok(()), |(_, limit, what)| Err(Damage::Limit(limit, what)))
    }

    fn parse<T>(&mut self, mut parser: impl Argument<'a, T>) -> Result<T, Damage> {
        let (rest, parsed) = parser.parse(self.rest).map_err(|_| Damage::Cut)?;
        self.rest = rest;
        Ok(parsed)
    }

    fn make(&mut self, parser: impl Argument<'a, Value<'a>>) -> Result<(), Damage> {
        self.parse(parser).map(|value| self.push(value))
    }

    fn push(&mut self, value: Value<'a>) {
        self.stack.push(self.values.len() as Handle);
        self.values.push(value);
    }

    fn pop(&mut self) -> Result<Handle, Damage> {
        self.stack.pop().ok_or(Damage::MissingValue)
    }

    fn top(&self) -> Result<Handle, Damage> {
        self.stack.last().copied().ok_or(Damage::MissingValue)
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Handle>, Damage> {
        let mark = self.marks.pop().filter(|&mark| mark <= self.stack.len());
        Ok(self.stack.split_off(mark.ok_or(Damage::MissingValue)?))
    }

    /// Python numbers the memo without gaps, so an index cannot ask for memory.
    fn put(&mut self, index: impl Argument<'a, u32>) -> Result<(), Damage> {
        let (index, value) = (self.parse(index)? as usize, self.top()?);
        if index == self.memo.len() {
            self.memo.push(value);
        }
        self.memo.get_mut(index).map(|slot| *slot = value).ok_or(Damage::MissingValue)
    }

    fn get(&mut self, index: impl Argument<'a, u32>) -> Result<(), Damage> {
        let index = self.parse(index)? as usize;
        self.stack.push(*self.memo.get(index).ok_or(Damage::MissingValue)?);
        Ok(())
    }

    fn set_items(&mut self, new: &[Handle]) -> Result<(), Damage> {
        let target = self.top()? as usize;
        if let Value::Dictionary(items) = &mut self.values[target] {
            items.extend_from_slice(new);
            self.items += new.len();
        }
        Ok(())
    }

    fn call(&mut self, arguments: usize) -> Result<(), Damage> {
        (0..arguments).try_for_each(|_| self.pop().map(drop))?;
        let callee = self.pop()?;
        self.push(match self.values[callee as usize] {
            Value::Global(class) => Value::Instance(class),
            _ => Value::Opaque,
        });
        Ok(())
    }
}

/// A parser of what follows an opcode.
trait Argument<'a, T>: Parser<&'a [u8], Output = T, Error = ()> {}

impl<'a, T, P: Parser<&'a [u8], Output = T, Error = ()>> Argument<'a, T> for P {}

/// Two's complement, lowest byte first. Negative and huge numbers are of no use to us.
fn long_integer(bytes: &[u8]) -> Value<'_> {
    let (low, high) = bytes.split_at(bytes.len().min(8));
    if bytes.last().is_some_and(|top| top & 0x80 != 0) || high.iter().any(|&byte| byte != 0) {
        return Value::Opaque;
    }
    Value::Integer(low.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}
