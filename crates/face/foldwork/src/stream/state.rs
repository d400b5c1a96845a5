//! What a piece is reduced to, and its stored form, which docs/streaming.md defines.

use super::partial::{Partial, Run};
use super::rows::{Aligned, Rows};
use crate::Error;
use std::fmt;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

const MAGIC: &[u8; 8] = b"FOLDWORK";
const VERSION: u64 = 1;

/// Some adjacent positions, reduced: a few partial results, and the raw elements at each end that do
/// not fill a block. It owns its data, and can be sent to another thread, process or machine.
#[derive(Clone)]
pub struct State {
    pub(super) origin: Origin,
    pub(super) pass: usize,
    pub(super) range: Range<usize>,
    /// The first and the last few positions, for a program that reads them outside its folds.
    pub(super) ends: [Rows; 2],
    /// One for each fold of this pass.
    pub(super) partials: Vec<Partial>,
}

/// Hashes of all that two states must share, each under what is said when they do not.
pub(super) type Origin = [u64; DIFFERENCES.len()];

pub(super) const DIFFERENCES: [&str; 6] = [
    "by another program, or along another axis",
    "in another order",
    "from other element types",
    "for another length",
    "with other sizes, settings or uncut inputs",
    "from other results of the earlier passes",
];

/// The position in an [`Origin`] of the types' hash. Those after it may change from pass to pass.
pub(super) const TYPES: usize = 2;

impl State {
    /// The positions that it stands for.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The pass that it belongs to, from 0.
    pub fn pass(&self) -> usize {
        self.pass
    }

    /// Its stored form, which is the same on every machine, and which every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer(MAGIC.to_vec());
        out.words(&[VERSION, xxh3_64(env!("CARGO_PKG_VERSION").as_bytes())]);
        out.words(&self.origin);
        out.number(self.pass);
        out.range(&self.range);
        self.ends.iter().for_each(|rows| out.rows(rows));
        out.list(&self.partials, |out, Partial { head, runs, tail }| {
            out.rows(head);
            out.list(runs, |out, Run { blocks, record }| {
                out.range(blocks);
                out.number(record.len());
                out.words(record);
            });
            out.rows(tail);
        });
        out.words(&[xxh3_64(&out.0)]);
        out.0
    }

    /// Reads what [`State::to_bytes`] wrote. Whether it suits a stream is tested when it is used.
    pub fn from_bytes(bytes: &[u8]) -> Result<State, Error> {
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            return Err(Error::usage("these bytes are not a Foldwork state"));
        };
        let mut reader = Reader(rest);
        if let Some(version) = reader.word().filter(|&version| version != VERSION) {
            return Err(Error::usage(format_args!(
                "the state has format version {version}, and this Foldwork reads version {VERSION}"
            )));
        }
        let is_intact =
            bytes.split_last_chunk().is_some_and(|(rest, sum)| xxh3_64(rest).to_le_bytes() == *sum);
        let state = is_intact.then(|| reader.state()).flatten().filter(|_| reader.0.len() == 8);
        state.ok_or_else(damaged)
    }
}

pub(super) fn damaged() -> Error {
    Error::usage("the state is damaged or cut short")
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("State").field("pass", &self.pass).field("range", &self.range).finish()
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn words(&mut self, words: &[u64]) {
        self.0.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }

    fn number(&mut self, number: usize) {
        self.words(&[number as u64]);
    }

    fn range(&mut self, range: &Range<usize>) {
        self.words(&[range.start as u64, range.end as u64]);
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Writer, &T)) {
        self.number(items.len());
        items.iter().for_each(|item| write(self, item));
    }

    fn rows(&mut self, rows: &Rows) {
        self.range(&rows.range);
        self.list(&rows.arrays, |out, array| {
            out.number(array.bytes().len());
            out.0.extend(array.bytes());
            out.0.resize(out.0.len().next_multiple_of(8), 0);
        });
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn state(&mut self) -> Option<State> {
        let _release_that_wrote_it = self.word()?;
        let mut origin = Origin::default();
        origin.iter_mut().try_for_each(|hash| self.word().map(|word| *hash = word))?;
        let (pass, range) = (self.number()?, self.range()?);
        let ends = [self.rows()?, self.rows()?];
        let partials = self.list(|this| {
            let head = this.rows()?;
            let runs = this
                .list(|this| Some(Run { blocks: this.range()?, record: this.list(Self::word)? }))?;
            Some(Partial { head, runs, tail: this.rows()? })
        })?;
        Some(State { origin, pass, range, ends, partials })
    }

    fn word(&mut self) -> Option<u64> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_le_bytes(*word))
    }

    fn number(&mut self) -> Option<usize> {
        self.word()?.try_into().ok().filter(|&number| number <= super::MAX_LENGTH)
    }

    fn range(&mut self) -> Option<Range<usize>> {
        Some(self.number()?..self.number()?).filter(|range| range.start <= range.end)
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }

    fn rows(&mut self) -> Option<Rows> {
        let range = self.range()?;
        let arrays = self.list(|this| {
            let length = this.number()?;
            let mut array = Aligned::default();
            array.extend(&this.0.split_off(..length.next_multiple_of(8))?[..length]);
            Some(array)
        })?;
        Some(Rows { range, arrays })
    }
}
