//! A table with a row for each instruction, which takes memory only near the rows in use.

use crate::code::InstructionId;

const PAGE: usize = 32;

/// A program can have a million instructions, of which a kernel or a barrier concerns a few.
#[derive(Clone, Debug, Default)]
pub struct ByInstruction<T> {
    pages: Vec<Option<Box<[Option<T>; PAGE]>>>,
}

impl<T: Default> ByInstruction<T> {
    #[inline]
    pub fn row(&mut self, id: InstructionId) -> &mut T {
        let (page, offset) = (id.index() / PAGE, id.index() % PAGE);
        if page >= self.pages.len() {
            self.pages.resize_with(page + 1, || None);
        }
        let page = self.pages[page].get_or_insert_with(|| Box::new([const { None }; PAGE]));
        page[offset].get_or_insert_default()
    }

    #[inline]
    pub fn get(&self, id: InstructionId) -> Option<&T> {
        self.pages.get(id.index() / PAGE)?.as_ref()?[id.index() % PAGE].as_ref()
    }

    /// The rows in use, in program order.
    pub fn iter(&self) -> impl Iterator<Item = (InstructionId, &T)> + Clone {
        let pages = self.pages.iter().enumerate();
        let pages = pages.filter_map(|(number, page)| Some((number * PAGE.., page.as_ref()?)));
        let rows = pages.flat_map(|(indices, page)| indices.zip(page.iter()));
        rows.filter_map(|(index, row)| Some((InstructionId::from_index(index), row.as_ref()?)))
    }

    pub fn merge(&mut self, other: &Self, add: impl Fn(&mut T, &T)) {
        other.iter().for_each(|(id, row)| add(self.row(id), row));
    }
}
