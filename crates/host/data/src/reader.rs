//! Reads an input's files as one array, joined along the first axis: all at once, or some rows at a time.

use crate::array::{Buffer, fit_rank};
use crate::part::Part;
use crate::tape::{Pipes, Tape};
use crate::text::WholeNumbers;
use crate::{Array, Element, Encoding, Error, Loaded, Location, Number, TextType, Wanted};
use std::collections::VecDeque;
use std::io;
use std::ops::Range;

/// It holds the rows that were read and not yet released. An error ends it, and is kept.
pub struct Reader {
    wanted: Wanted,
    is_joined: bool,
    waiting: VecDeque<Tape>,
    current: Option<Part>,
    /// The first file, and its shape so far.
    first: (Location, Vec<usize>),
    opened: usize,
    encoding: Option<Encoding>,
    /// The common element of the binary files that are known so far, and whether any is text.
    stored: Option<Element>,
    has_text: bool,
    whole: WholeNumbers,
    held: Buffer,
    /// Takes the place of `held`, where one file is the whole array as it lies.
    mapped: Option<Array>,
    /// The rows of the files before this one, and of all so far.
    rows_before: usize,
    rows: usize,
    released: usize,
    /// The rows that the headers of the files opened so far promise. Text promises none.
    promised: Option<usize>,
    pipe: Option<Location>,
    warnings: Vec<Error>,
    error: Option<Error>,
}

impl Reader {
    /// One for each input. Inputs may share a pipe, whose text is kept until all of them have read it.
    ///
    /// # Panics
    /// If an input has no location.
    pub fn each<'a>(inputs: impl IntoIterator<Item = (&'a [Location], Wanted)>) -> Vec<Reader> {
        let mut pipes = Pipes::default();
        let reader = |(locations, wanted): (&[Location], Wanted)| {
            let waiting: VecDeque<Tape> = locations.iter().map(|each| pipes.tape(each)).collect();
            Reader {
                wanted,
                is_joined: locations.len() > 1,
                pipe: waiting.iter().find(|tape| tape.is_pipe()).map(|tape| tape.location.clone()),
                waiting,
                current: None,
                first: (locations[0].clone(), vec![0]),
                opened: 0,
                encoding: None,
                stored: None,
                has_text: false,
                whole: WholeNumbers::new(wanted.text_type),
                held: Buffer::default(),
                mapped: None,
                rows_before: 0,
                rows: 0,
                released: 0,
                promised: Some(0),
                warnings: Vec::new(),
                error: None,
            }
        };
        inputs.into_iter().map(reader).collect()
    }

    /// Opens the next file, or reads about a mebibyte of it.
    pub fn step(&mut self) {
        if let Err(error) = self.try_step() {
            self.fail(error);
        }
    }

    pub fn is_done(&self) -> bool {
        self.current.is_none() && self.waiting.is_empty()
    }

    /// Whether the whole array can be had without reading more: it is all held, or can be mapped.
    pub fn is_at_hand(&self) -> bool {
        self.is_done() || self.lone_part_is_at_hand()
    }

    /// The first of its files that can be read only once.
    pub fn pipe(&self) -> Option<&Location> {
        self.pipe.as_ref()
    }

    /// Looks at the files that are not yet open, so that the encoding will hold for all of them.
    /// Gives the whole array's number of rows, if it is read, or their headers tell it.
    pub fn survey(&mut self) -> Option<usize> {
        let (wanted, mut rows) = (self.part_wanted(), self.promised);
        let preview =
            |tape: &Tape| (!tape.is_pipe()).then(|| Part::preview(&tape.location, wanted));
        for found in self.waiting.iter().map(preview).map(Option::flatten).collect::<Vec<_>>() {
            found.iter().for_each(|&(element, _)| self.meet(element));
            rows = rows.zip(found.and_then(|(_, rows)| rows)).and_then(|(a, b)| a.checked_add(b));
        }
        if let Err(error) = self.widen(self.held.bytes().len(), &self.first.0.clone()) {
            self.fail(error);
        }
        if self.is_done() { Some(self.rows) } else { rows }
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding.unwrap_or(Element::F64.into())
    }

    /// Whether the element type is the files' own. Text has none.
    pub fn is_typed(&self) -> bool {
        self.stored.is_some()
    }

    /// The rows that it holds.
    pub fn held(&self) -> usize {
        self.rows - self.released
    }

    /// The shape of so many rows.
    pub fn shape(&self, rows: usize) -> Vec<usize> {
        let mut shape = self.first.1.clone();
        shape.iter_mut().take(1).for_each(|extent| *extent = rows);
        shape
    }

    /// The shape of all that was read so far.
    pub fn whole_shape(&self) -> Vec<usize> {
        fit_rank(self.shape(self.rows), self.part_wanted().rank)
    }

    pub fn row_bytes(&self) -> usize {
        self.encoding().element.size() * self.first.1.iter().skip(1).product::<usize>()
    }

    /// The first of the rows that it holds.
    pub fn bytes(&self, rows: usize) -> &[u8] {
        &self.held.bytes()[..rows * self.row_bytes()]
    }

    /// Forgets the first of the rows that it holds.
    pub fn release(&mut self, rows: usize) {
        self.held.drop_front(rows * self.row_bytes());
        self.released += rows;
    }

    /// The warnings about the files that it has finished, or its error.
    pub fn outcome(&self) -> Result<&[Error], &Error> {
        self.error.as_ref().map_or(Ok(&self.warnings), Err)
    }

    /// Reads or maps all that is left, if it has released nothing.
    pub fn load(&mut self) {
        while !self.is_at_hand() {
            self.step();
        }
        match self.current.take().map(Part::into_array) {
            Some(Ok(array)) => {
                self.rows = array.shape().first().copied().unwrap_or(1);
                self.mapped = Some(array);
            }
            Some(Err(error)) => self.fail(error),
            None => {}
        }
    }

    /// The elements of a reader that is loaded.
    pub fn whole_bytes(&self) -> &[u8] {
        self.mapped.as_ref().map_or(self.held.bytes(), Array::bytes)
    }

    pub(crate) fn into_loaded(mut self) -> Result<Loaded, Error> {
        self.load();
        self.outcome().map_err(Error::clone)?;
        let (shape, encoding) = (self.whole_shape(), self.encoding());
        let array = self.mapped.map_or_else(|| self.held.into_array(shape, encoding), Ok);
        let array = array.map_err(|error| Error::new(&self.first.0, error))?;
        Ok(Loaded { array, typed: self.stored.is_some(), warnings: self.warnings })
    }

    fn lone_part_is_at_hand(&self) -> bool {
        !self.is_joined && self.current.as_ref().is_some_and(Part::is_at_hand)
    }

    fn part_wanted(&self) -> Wanted {
        Wanted { rank: self.wanted.rank.max(self.is_joined.into()), ..self.wanted }
    }

    fn fail(&mut self, error: Error) {
        (self.current, self.error) = (None, Some(error));
        self.waiting.clear();
    }

    fn try_step(&mut self) -> Result<(), Error> {
        let Some(mut part) = self.current.take() else {
            return self.waiting.pop_front().map_or(Ok(()), |tape| self.open(tape));
        };
        let start = self.held.bytes().len();
        let before = part.encoding;
        let ended = part.step(&mut self.held, &mut self.whole)?;
        if part.is_text() {
            self.widen(start, &part.location)?;
        } else if part.encoding != before {
            self.meet(Some(part.encoding.element));
            let (widened, is_late) = (self.widen(start, &part.location), self.released > 0);
            widened.map_err(|error| part.too_late().filter(|_| is_late).unwrap_or(error))?;
        }
        if part.encoding != self.encoding() {
            let converted = self.convert(start..self.held.bytes().len(), part.encoding);
            converted.map_err(|error| Error::new(&part.location, error))?;
        }
        self.rows = self.rows_before + part.rows_given();
        if self.opened == 1 {
            self.first.1.clone_from(&part.shape);
        }
        match ended {
            Some(warnings) => self.warnings.extend(warnings),
            None => self.current = Some(part),
        }
        Ok(())
    }

    fn open(&mut self, tape: Tape) -> Result<(), Error> {
        let mut part = Part::open(tape, self.part_wanted())?;
        if self.opened == 0 {
            self.first.1.clone_from(&part.shape);
            let native = Encoding::from(part.encoding.element);
            self.encoding = Some(if self.is_joined { native } else { part.encoding });
        } else if part.shape[1..] != self.first.1[1..] {
            while part.step(&mut Buffer::default(), &mut self.whole)?.is_none() {}
            let (shape, (first, first_shape)) = (&part.shape, &self.first);
            let message = format!(
                "its shape {shape:?} cannot be joined to {first_shape:?}, the shape of {first}: all axes but the first must agree"
            );
            return Err(Error::new(&part.location, message));
        }
        self.meet((!part.is_text()).then_some(part.encoding.element));
        self.widen(self.held.bytes().len(), &part.location)?;
        let rows = part.shape.first().filter(|_| part.is_counted());
        self.promised = self.promised.zip(rows).and_then(|(a, &b)| a.checked_add(b));
        self.opened += 1;
        self.rows_before = self.rows;
        self.current = Some(part);
        Ok(())
    }

    /// Takes note of a file's element. Text has none.
    fn meet(&mut self, element: Option<Element>) {
        self.has_text |= element.is_none();
        self.stored = self.stored.into_iter().chain(element).reduce(common);
    }

    /// Brings the first `length` held bytes to the element that holds all files so far.
    fn widen(&mut self, length: usize, cause: &Location) -> Result<(), Error> {
        let (old, text) = (self.encoding(), self.has_text.then(|| self.whole.element()));
        let element = self.stored.into_iter().chain(text).reduce(common).unwrap_or(old.element);
        if element.is_float() && self.wanted.text_type == TextType::Exact {
            self.whole.check_floats()?;
        }
        if element == old.element {
            return Ok(());
        }
        if self.released > 0 {
            let message = format!(
                "it holds another type than {}, as which the files before it were read; put this pipe first, or convert it",
                old.element
            );
            return Err(self.whole.too_late().unwrap_or_else(|| Error::new(cause, message)));
        }
        self.encoding = Some(element.into());
        self.convert(0..length, old).map_err(|error| Error::new(cause, error))
    }

    /// Brings some held bytes into the reader's encoding, which is native. Unless they are the
    /// last, their elements keep their size.
    fn convert(&mut self, bytes: Range<usize>, from: Encoding) -> io::Result<()> {
        let (size, to) = (from.element.size(), self.encoding().element);
        if from.element == to {
            self.held.bytes_mut()[bytes].chunks_exact_mut(size).for_each(<[u8]>::reverse);
            return Ok(());
        }
        let count = bytes.len() / size;
        self.held.spare(count * (8 - size))?;
        self.held.grow(count * (8 - size));
        let bytes = &mut self.held.bytes_mut()[bytes.start..];
        let may_round = self.wanted.text_type == TextType::Floats;
        // From the back, so that nothing is overwritten before it is read.
        for n in (0..count).rev() {
            let wide = match from.decode(&bytes[n * size..][..size]) {
                Number::Integer(value) if !to.is_float() => (value as i64).to_ne_bytes(),
                Number::Integer(value) if value as f64 as i128 != value && !may_round => {
                    return Err(io::Error::other(format!(
                        "its parts have only f64 in common, which does not hold {value}; --type f64 rounds it"
                    )));
                }
                number if !to.is_float() => (number.to_f64() as i64).to_ne_bytes(),
                number => number.to_f64().to_ne_bytes(),
            };
            bytes[n * 8..][..8].copy_from_slice(&wide);
        }
        Ok(())
    }
}

/// Unlike elements are widened to 64 bits.
pub(crate) fn common(a: Element, b: Element) -> Element {
    let needs_float = |element: Element| element.is_float() || element == Element::U64;
    match () {
        _ if a == b => a,
        _ if needs_float(a) || needs_float(b) => Element::F64,
        _ => Element::I64,
    }
}
