//! The buffers of one dispatch: their bindings, and the text that reads and writes them.

use super::operations::{from_word, wrapped};
use super::{Binding, Uniform, stem};
use crate::layout::{Layout, element_bytes};
use crate::program::{Dispatch, allocated};
use foldwork_ir::{Arena, BinaryOp, BufferId, Expr, ExprId, Type};
use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};

pub(super) struct Memory<'a> {
    arena: &'a Arena,
    layout: &'a Layout,
    number: usize,
    /// Those that are in pages. The status is among them, but is bound only if it is used.
    buffers: Vec<BufferId>,
    pages: Vec<Page>,
    private: HashMap<BufferId, String>,
}

struct Page {
    number: usize,
    name: String,
    writes: bool,
    /// Whether it is an array of `vec4<u32>`, and not of `u32`. Such a page is only read.
    has_vectors: bool,
    is_used: Cell<bool>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(
        arena: &'a Arena,
        dispatch: &Dispatch,
        number: usize,
        layout: &'a Layout,
        status: BufferId,
    ) -> Memory<'a> {
        let mut written: BTreeSet<BufferId> =
            dispatch.tail.iter().flat_map(|stmt| stmt.writes()).collect();
        written.insert(status);
        let (mut buffers, mut wide) = (written.clone(), BTreeSet::new());
        for id in dispatch.nodes(arena) {
            if let Expr::Load(buffer, index) = arena[id] {
                buffers.insert(buffer);
                if arena[buffer].ty.bytes() == 4 && vector_part(arena, index).is_some() {
                    wide.insert(buffer);
                }
            }
        }
        let private: Vec<BufferId> = dispatch.blocks().flat_map(|block| allocated(block)).collect();
        let buffers: Vec<BufferId> =
            buffers.into_iter().filter(|id| !private.contains(id)).collect();
        let mut pages: Vec<Page> = Vec::new();
        for buffer in &buffers {
            for piece in &layout.regions[buffer] {
                let at =
                    pages.iter().position(|page| page.number == piece.page).unwrap_or_else(|| {
                        let stem = if layout.is_shared {
                            "page".into()
                        } else {
                            stem(&arena[*buffer].name)
                        };
                        let name = format!("{stem}_s{number}b{}", pages.len());
                        let is_used = Cell::new(*buffer != status);
                        pages.push(Page {
                            number: piece.page,
                            name,
                            writes: false,
                            has_vectors: false,
                            is_used,
                        });
                        pages.len() - 1
                    });
                pages[at].writes |= written.contains(buffer);
                pages[at].has_vectors |= wide.contains(buffer);
            }
        }
        pages.iter_mut().for_each(|page| page.has_vectors &= !page.writes);
        Memory { arena, layout, number, buffers, pages, private: HashMap::new() }
    }

    pub(super) fn buffers(&self) -> impl Iterator<Item = BufferId> {
        self.buffers.iter().copied()
    }

    pub(super) fn declare(&mut self, buffer: BufferId, name: String) {
        self.private.insert(buffer, name);
    }

    /// The element at `index`, a `u32` that may stand as any operand.
    pub(super) fn load(&self, buffer: BufferId, index: &str) -> String {
        if let Some(name) = self.private.get(&buffer) {
            return format!("{name}[{index}]");
        }
        let (ty, word) = (self.arena[buffer].ty, |place: &str| self.read(buffer, place));
        match element_bytes(&self.arena[buffer]) {
            8 => format!(
                "vec2({}, {})",
                word(&format!("2u * {index}")),
                word(&format!("2u * {index} + 1u"))
            ),
            4 => from_word(ty, &word(index)),
            size => {
                let (per_word, bits) = (4 / size, 8 * size);
                let word = word(&format!("{index} / {per_word}u"));
                wrapped(ty, from_word(ty, &format!("{word} >> ({index} % {per_word}u * {bits}u)")))
            }
        }
    }

    pub(super) fn store(&self, buffer: BufferId, index: &str, value: &str) -> String {
        if let Some(name) = self.private.get(&buffer) {
            return format!("{name}[{index}] = {value};");
        }
        match self.arena[buffer].ty {
            Type::I64 | Type::U64 | Type::F64 => {
                let low = self.write(buffer, &format!("2u * {index}"), &format!("{value}.x"));
                format!(
                    "{low} {}",
                    self.write(buffer, &format!("2u * {index} + 1u"), &format!("{value}.y"))
                )
            }
            Type::U8 | Type::U16 | Type::U32 => self.write(buffer, index, value),
            _ => self.write(buffer, index, &format!("bitcast<u32>({value})")),
        }
    }

    pub(super) fn has_vectors(&self, buffer: BufferId) -> bool {
        !self.private.contains_key(&buffer)
            && self.arena[buffer].ty.bytes() == 4
            && self.pages_of(buffer).all(|page| page.has_vectors)
    }

    /// The four elements from `first`, which is a multiple of 4.
    pub(super) fn load_vector(&self, buffer: BufferId, first: &str) -> String {
        match self.only_page(buffer) {
            Some(page) => format!("{}[({}) / 4u]", page.name, self.shifted(buffer, first)),
            None => format!("{}({first})", self.accessor("vector", buffer)),
        }
    }

    fn read(&self, buffer: BufferId, place: &str) -> String {
        match self.only_page(buffer) {
            Some(page) => page.word(&self.shifted(buffer, place)),
            None => format!("{}({place})", self.accessor("read", buffer)),
        }
    }

    pub(super) fn write(&self, buffer: BufferId, place: &str, word: &str) -> String {
        match self.only_page(buffer) {
            Some(page) => format!("{} = {word};", page.word(&self.shifted(buffer, place))),
            None => format!("{}({place}, {word});", self.accessor("write", buffer)),
        }
    }

    fn pages_of(&self, buffer: BufferId) -> impl Iterator<Item = &Page> {
        let pieces = self.layout.regions[&buffer].iter();
        pieces.filter_map(|piece| self.pages.iter().find(|page| page.number == piece.page))
    }

    fn only_page(&self, buffer: BufferId) -> Option<&Page> {
        self.pages_of(buffer).next().filter(|_| self.layout.regions[&buffer].len() == 1)
    }

    fn position(&self, buffer: BufferId) -> usize {
        self.buffers.iter().position(|&known| known == buffer).expect("every buffer was listed")
    }

    fn accessor(&self, verb: &str, buffer: BufferId) -> String {
        format!("{verb}{}b{}", self.number, self.position(buffer))
    }

    /// From a place in a buffer of one piece to that in its page.
    fn shifted(&self, buffer: BufferId, place: &str) -> String {
        match self.layout.is_shared {
            true => format!("sizes{}.start{} + {place}", self.number, self.position(buffer)),
            false => place.to_owned(),
        }
    }

    pub(super) fn offsets(&self) -> impl Iterator<Item = (Uniform, String)> {
        let shared = self.buffers().enumerate().filter(|_| self.layout.is_shared);
        shared.map(|(n, buffer)| (Uniform::Offset(buffer), format!("start{n}: u32")))
    }

    fn used(&self) -> impl Iterator<Item = &Page> {
        self.pages.iter().filter(|page| page.is_used.get())
    }

    pub(super) fn bindings(&self) -> Vec<Binding> {
        self.used().map(|page| Binding { page: page.number, writes: page.writes }).collect()
    }

    pub(super) fn declarations(&self) -> String {
        let accessors: String = self.buffers().map(|buffer| self.accessors(buffer)).collect();
        let mut text = String::new();
        for (page, binding) in self.used().zip(1..) {
            let access = if page.writes { "read_write" } else { "read" };
            let (name, element) = (&page.name, if page.has_vectors { "vec4<u32>" } else { "u32" });
            text += &format!(
                "@group(0) @binding({binding}) var<storage, {access}> {name}: array<{element}>;\n"
            );
        }
        text + &accessors
    }

    /// The functions that find the page of a word, in a buffer that has several.
    fn accessors(&self, buffer: BufferId) -> String {
        if self.only_page(buffer).is_some() {
            return String::new();
        }
        let words = self.layout.page_bytes / 4;
        let function = |verb, signature: &str, action: &dyn Fn(&Page) -> String| {
            let name = self.accessor(verb, buffer);
            let mut text = format!(
                "fn {name}{signature} {{\n    let n = place % {words}u;\n    switch place / {words}u {{\n"
            );
            for (n, page) in self.pages_of(buffer).enumerate() {
                let label = if n == 0 { "default".into() } else { format!("case {n}u") };
                text += &format!("        {label}: {{ {}; }}\n", action(page));
            }
            text + "    }\n}\n"
        };
        let mut text =
            function("read", "(place: u32) -> u32", &|page| format!("return {}", page.word("n")));
        if self.has_vectors(buffer) {
            let vector = |page: &Page| format!("return {}[n / 4u]", page.name);
            text += &function("vector", "(place: u32) -> vec4<u32>", &vector);
        } else if self.pages_of(buffer).all(|page| page.writes) {
            text += &function("write", "(place: u32, word: u32)", &|page| {
                format!("{} = word", page.word("n"))
            });
        }
        text
    }
}

impl Page {
    fn word(&self, place: &str) -> String {
        self.is_used.set(true);
        match self.has_vectors {
            true => format!("{}[({place}) / 4u][({place}) % 4u]", self.name),
            false => format!("{}[{place}]", self.name),
        }
    }
}

/// For an index `(n << 2) + part`, where `part` is below 4: the node `n << 2`, and the part.
pub(super) fn vector_part(arena: &Arena, index: ExprId) -> Option<(ExprId, i64)> {
    let (first, part) = match arena[index] {
        Expr::Binary(BinaryOp::Add, first, part) => (first, arena.as_int(part)?),
        _ => (index, 0),
    };
    let Expr::Binary(BinaryOp::Shl, _, count) = arena[first] else { return None };
    (arena.as_int(count) == Some(2) && (0..4).contains(&part)).then_some((first, part))
}
