//! Where buffers lie on the device.
//!
//! A *page* is one storage binding, of 32-bit words. A buffer that is too large for one takes
//! several. An input keeps its bytes; in any other buffer, an element takes at least a word.

use crate::{Error, Limits};
use foldwork_ir::{Arena, Buffer, BufferId, Role};
use std::collections::BTreeMap;

/// Buffers and pages are whole vectors of four words.
const ALIGNMENT: u64 = 16;

/// The bytes of a buffer, in order. Each piece is a whole number of words.
pub type Region = Vec<Piece>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub page: usize,
    pub offset: u64,
    pub bytes: u64,
}

pub(crate) struct Layout {
    /// The size of each page, and the size of a full one.
    pub pages: Vec<u64>,
    pub page_bytes: u64,
    /// Whether a buffer of one piece may start anywhere in its page.
    pub is_shared: bool,
    pub regions: BTreeMap<BufferId, Region>,
}

impl Layout {
    /// With `is_shared`, buffers share pages, so that a shader needs few bindings.
    pub(crate) fn new(
        arena: &Arena,
        lengths: &BTreeMap<BufferId, u64>,
        limits: &Limits,
        is_shared: bool,
    ) -> Result<Layout, Error> {
        let mut layout = Layout::empty(limits, is_shared);
        for (&id, &length) in lengths {
            let size = element_bytes(&arena[id]);
            let what = format_args!("elements in one array, `{}`", arena[id].name);
            Error::unless_within(what, length, u64::from(u32::MAX) / size.div_ceil(4))?;
            let region = layout.place((length * size).next_multiple_of(4));
            layout.regions.insert(id, region);
        }
        Ok(layout)
    }

    fn empty(limits: &Limits, is_shared: bool) -> Layout {
        let page_bytes = limits.binding_bytes / ALIGNMENT * ALIGNMENT;
        Layout { pages: Vec::new(), page_bytes, is_shared, regions: BTreeMap::new() }
    }

    fn place(&mut self, bytes: u64) -> Region {
        let room = bytes.max(1).next_multiple_of(ALIGNMENT);
        let fits = |used: &u64| self.is_shared && used + room <= self.page_bytes;
        if let Some(page) = self.pages.iter().position(fits) {
            let offset = self.pages[page];
            self.pages[page] += room;
            return vec![Piece { page, offset, bytes }];
        }
        let mut region = Region::new();
        for start in (0..room).step_by(self.page_bytes as usize) {
            let bytes = (bytes - start).min(self.page_bytes);
            region.push(Piece { page: self.pages.len(), offset: 0, bytes });
            self.pages.push((room - start).min(self.page_bytes));
        }
        region
    }
}

/// The sizes of the pages that a plan gives an array of its own, and the array's region in them.
pub fn pages_for(bytes: u64, limits: &Limits) -> (Vec<u64>, Region) {
    let mut layout = Layout::empty(limits, false);
    let region = layout.place(bytes.next_multiple_of(4));
    (layout.pages, region)
}

pub(crate) fn element_bytes(buffer: &Buffer) -> u64 {
    buffer.ty.bytes().max(if buffer.role == Role::Input { 1 } else { 4 }) as u64
}
