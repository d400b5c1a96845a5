//! One file of an input, in the format that its contents show, read a stretch at a time.

use crate::array::{Buffer, fit_rank};
#[cfg(feature = "columnar")]
use crate::columnar::Columns;
use crate::tape::Tape;
use crate::text::{Table, WholeNumbers};
use crate::{Array, Element, Encoding, Error, Location, Wanted, npy};
use std::io::{self, Read};

/// About the bytes of a binary file's numbers that one step reads.
pub(crate) const STRETCH: usize = 1 << 20;

pub(crate) struct Part {
    pub(crate) location: Location,
    pub(crate) encoding: Encoding,
    /// The whole shape, once it is known. Until then, the first extent is the rows so far.
    pub(crate) shape: Vec<usize>,
    /// The bytes that it has given.
    given: usize,
    body: Body,
}

enum Body {
    Text(Box<Table>),
    /// The tape is still at the start of the header until the first step.
    Npy(Tape, npy::Header, Option<usize>),
    Whole(Array),
    #[cfg(feature = "columnar")]
    Columns(Box<Columns>),
}

enum Format {
    Text,
    Npy(npy::Header),
    Columnar(Columnar),
}

#[derive(Clone, Copy)]
pub(crate) enum Columnar {
    Parquet,
    ArrowFile,
    ArrowStream,
}

impl Part {
    pub(crate) fn open(mut tape: Tape, wanted: Wanted) -> Result<Part, Error> {
        let location = tape.location.clone();
        let fail = |error| Error::new(location.file_name(), error);
        let (encoding, shape, body) = match sniff(&mut tape)? {
            Format::Text => {
                let table = Table::open(tape, wanted)?;
                (Element::F64.into(), table.shape(), Body::Text(table.into()))
            }
            Format::Npy(header) => open_npy(tape, header, wanted).map_err(fail)?,
            Format::Columnar(format) => open_columns(tape, format, wanted).map_err(fail)?,
        };
        Ok(Part { location, encoding, shape, given: 0, body })
    }

    /// The element and the number of rows of a file, from its headers. Text has neither.
    pub(crate) fn preview(
        location: &Location,
        wanted: Wanted,
    ) -> Option<(Option<Element>, Option<usize>)> {
        let mut tape = Tape::of_file(location);
        let (encoding, shape) = match sniff(&mut tape).ok()? {
            Format::Text => return Some((None, None)),
            Format::Npy(header) => (
                header.encoding,
                fit_rank(pick_column(&header.shape, location).ok()?.1, wanted.rank),
            ),
            Format::Columnar(format) => open_columns(tape, format, wanted)
                .ok()
                .map(|(encoding, shape, _)| (encoding, shape))?,
        };
        Some((Some(encoding.element), shape.first().copied()))
    }

    pub(crate) fn is_text(&self) -> bool {
        matches!(self.body, Body::Text(_))
    }

    /// Whether its shape is known before it is read.
    pub(crate) fn is_counted(&self) -> bool {
        match &self.body {
            #[cfg(feature = "columnar")]
            Body::Columns(columns) => columns.is_counted(),
            _ => !self.is_text(),
        }
    }

    /// Says why a stream's integers have become floats, when the rows before are already used.
    pub(crate) fn too_late(&self) -> Option<Error> {
        let place: Option<String> = match &self.body {
            #[cfg(feature = "columnar")]
            Body::Columns(columns) => columns.place_of_first_null(),
            _ => None,
        };
        let rest = "is null, and the rows before it were streamed as integers; give --type f64";
        place.map(|place| Error::new(self.location.file_name(), format!("{place} {rest}")))
    }

    pub(crate) fn rows_given(&self) -> usize {
        let rows = self.shape.first().copied().unwrap_or(1);
        self.given.checked_div(self.row_bytes()).filter(|_| self.is_counted()).unwrap_or(rows)
    }

    fn row_bytes(&self) -> usize {
        self.encoding.element.size() * self.shape.iter().skip(1).product::<usize>()
    }

    /// Whether [`Part::into_array`] costs no more than what was done already.
    pub(crate) fn is_at_hand(&self) -> bool {
        match &self.body {
            Body::Npy(tape, _, column) => self.given == 0 && !tape.is_pipe() && column.is_none(),
            Body::Whole(_) => self.given == 0,
            _ => false,
        }
    }

    /// All of a part that [`Part::is_at_hand`].
    pub(crate) fn into_array(self) -> Result<Array, Error> {
        let array = match self.body {
            Body::Npy(tape, _, column) => load(tape, column),
            Body::Whole(array) => Ok(array),
            _ => Err(io::Error::other("a table is read a stretch at a time")),
        };
        array
            .map(|array| array.reshaped(self.shape))
            .map_err(|e| Error::new(self.location.file_name(), e))
    }

    /// Appends some whole rows. At its end, it gives the warnings.
    pub(crate) fn step(
        &mut self,
        out: &mut Buffer,
        whole: &mut WholeNumbers,
    ) -> Result<Option<Vec<Error>>, Error> {
        let size = self.encoding.element.size();
        let (all, row) = (size * self.shape.iter().product::<usize>(), self.row_bytes());
        let mut count = STRETCH.next_multiple_of(row.max(1)).min(all.saturating_sub(self.given));
        let outcome = match &mut self.body {
            Body::Text(table) => {
                let warnings = table.step(out, whole)?;
                (self.shape, self.encoding) = (table.shape(), whole.element().into());
                return Ok(warnings);
            }
            #[cfg(feature = "columnar")]
            Body::Columns(columns) => {
                let name = self.location.file_name();
                let has_more = columns.step(out).map_err(|error| Error::new(&name, error))?;
                self.encoding = columns.element().into();
                if !columns.is_counted() {
                    self.shape = columns.shape();
                }
                let warnings = || Vec::from_iter(columns.warning().map(|it| Error::new(&name, it)));
                let warnings = (!has_more).then(warnings);
                let rows = columns.rows_given();
                self.given = rows * self.row_bytes();
                return Ok(warnings);
            }
            Body::Whole(array) => out.extend(&array.bytes()[self.given..][..count]),
            Body::Npy(tape, header, None) => read_data(tape, header, self.given, count, out),
            Body::Npy(tape, header, Some(column)) => {
                let (width, mut rows) = (header.shape[1], Buffer::default());
                count = count.min(STRETCH.div_ceil(width).next_multiple_of(size));
                read_data(tape, header, self.given * width, count * width, &mut rows)
                    .and_then(|()| rows.into_array(vec![count / size, width], self.encoding))
                    .and_then(|rows| out.extend(rows.column(*column)?.bytes()))
            }
        };
        outcome.map_err(|error| Error::new(self.location.file_name(), error))?;
        self.given += count;
        Ok((self.given == all).then(Vec::new))
    }
}

type Opened = (Encoding, Vec<usize>, Body);

fn open_npy(tape: Tape, header: npy::Header, wanted: Wanted) -> io::Result<Opened> {
    let (column, shape) = pick_column(&header.shape, &tape.location)?;
    let (encoding, shape) = (header.encoding, fit_rank(shape, wanted.rank));
    if header.is_row_major {
        return Ok((encoding, shape, Body::Npy(tape, header, column)));
    }
    Ok((encoding, shape, Body::Whole(load(tape, column)?)))
}

#[cfg(feature = "columnar")]
fn open_columns(tape: Tape, format: Columnar, wanted: Wanted) -> io::Result<Opened> {
    let columns = Columns::open(tape, format, wanted)?;
    Ok((columns.element().into(), columns.shape(), Body::Columns(columns.into())))
}

#[cfg(not(feature = "columnar"))]
fn open_columns(_: Tape, _: Columnar, _: Wanted) -> io::Result<Opened> {
    Err(io::Error::other("this build reads no Parquet or Arrow"))
}

fn sniff(tape: &mut Tape) -> Result<Format, Error> {
    let name = tape.location.file_name();
    let extension = tape.location.path.extension().unwrap_or_default().to_owned();
    let fail = |error| Error::new(&name, error);
    let start = tape.peek(npy::PREAMBLE).map_err(fail)?;
    if let Some(format) = foreign_format(start) {
        return Err(Error::new(&name, format));
    }
    if start.starts_with(npy::MAGIC) {
        let length = npy::header_text(start).map_err(fail)?.end;
        return tape.peek(length).and_then(npy::Header::read).map(Format::Npy).map_err(fail);
    }
    if let Some(format) = columnar_format(start) {
        return Ok(Format::Columnar(format));
    }
    if ["parquet", "arrow", "arrows", "feather"].iter().any(|&known| extension == known) {
        let fault =
            "it does not start as a Parquet or an Arrow file does, so it is damaged or misnamed";
        return Err(Error::new(&name, fault));
    }
    if extension == "npy" {
        let truncated = npy::MAGIC.starts_with(start);
        let fault = if truncated { "the file is truncated" } else { "this is not a .npy file" };
        return Err(Error::new(&name, format!("{fault}: it lacks numpy's signature")));
    }
    Ok(Format::Text)
}

/// Text may start with the same letters, but has no control character after them.
fn columnar_format(bytes: &[u8]) -> Option<Columnar> {
    match bytes {
        [b'P', b'A', b'R', b'1', 0x15, ..] => Some(Columnar::Parquet),
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] => Some(Columnar::ArrowFile),
        [0xff, 0xff, 0xff, 0xff, ..] => Some(Columnar::ArrowStream),
        _ => None,
    }
}

fn load(tape: Tape, column: Option<usize>) -> io::Result<Array> {
    let array = npy::read(tape.into_storage()?)?;
    match column {
        Some(column) => array.column(column),
        None => Ok(array),
    }
}

/// Appends `count` bytes that follow the first `done`, and checks the file's length at its end.
fn read_data(
    tape: &mut Tape,
    header: &npy::Header,
    done: usize,
    count: usize,
    out: &mut Buffer,
) -> io::Result<()> {
    if done == 0 {
        io::copy(&mut tape.take(header.length as u64), &mut io::sink())?;
    }
    let mut found = done;
    // A damaged header may promise rows of any size.
    while found < done + count {
        let wanted = STRETCH.min(done + count - found);
        let filled = tape.fill(&mut out.spare(wanted)?[..wanted])?;
        out.grow(filled);
        found += filled;
        if filled < wanted {
            return header.check_size(found);
        }
    }
    if found == header.data_size() {
        return header.check_size(found + io::copy(tape, &mut io::sink())? as usize);
    }
    Ok(())
}

/// The column to take from a matrix, if any, and the shape that is left.
fn pick_column(shape: &[usize], location: &Location) -> io::Result<(Option<usize>, Vec<usize>)> {
    let Some(column) = &location.column else { return Ok((None, shape.to_vec())) };
    match (shape, column.parse::<usize>()) {
        (&[rows, width], Ok(n)) if n < width => Ok((Some(n), vec![rows])),
        ([_], Ok(0)) => Ok((None, shape.to_vec())),
        (shape, _) => Err(io::Error::other(format!(
            "an array of shape {shape:?} has no column {column:?}; a matrix's columns are numbered from 0"
        ))),
    }
}

fn foreign_format(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [b'P', b'K', 3, 4, ..] => {
            Some("this is a ZIP archive (.npz or a spreadsheet); unzip it, or export it as CSV")
        }
        [0x1f, 0x8b, ..] => {
            Some("this is compressed with gzip; pipe it through `gunzip -c` to `-`")
        }
        [b'F', b'E', b'A', b'1', 0, ..] => Some("this is Feather 1; save it as Feather 2"),
        [0x89, b'H', b'D', b'F', ..] => Some("this is an HDF5 file; save the data set as .npy"),
        [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..] => {
            Some("this is an image, which only a filter takes")
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Some("this is an Excel workbook; export it as CSV"),
        _ => None,
    }
}
