//! One file of an input, in the format that its contents show, read a stretch at a time.

use crate::array::{Buffer, fit_rank};
use crate::tape::Tape;
use crate::text::{Table, WholeNumbers};
use crate::{Array, Element, Encoding, Error, Location, Wanted, npy};
use std::io::{self, Read};

/// About the bytes of a `.npy` file that one step reads.
const STRETCH: usize = 1 << 20;

pub(crate) struct Part {
    pub(crate) location: Location,
    pub(crate) encoding: Encoding,
    /// The whole shape, once it is known. Of text, the first extent is the rows so far.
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
}

impl Part {
    pub(crate) fn open(mut tape: Tape, wanted: Wanted) -> Result<Part, Error> {
        let location = tape.location.clone();
        let Some(header) = sniff(&mut tape)? else {
            let table = Table::open(tape, wanted)?;
            let (encoding, shape) = (Element::F64.into(), table.shape());
            return Ok(Part {
                location,
                encoding,
                shape,
                given: 0,
                body: Body::Text(table.into()),
            });
        };
        let fail = |error| Error::new(location.file_name(), error);
        let (column, shape) = pick_column(&header.shape, &location).map_err(fail)?;
        let (encoding, shape) = (header.encoding, fit_rank(shape, wanted.rank));
        let body = if header.is_row_major {
            Body::Npy(tape, header, column)
        } else {
            Body::Whole(load(tape, column).map_err(fail)?)
        };
        Ok(Part { location, encoding, shape, given: 0, body })
    }

    /// The element and the number of rows of a file, from its first bytes. Text has neither.
    pub(crate) fn preview(
        location: &Location,
        wanted: Wanted,
    ) -> Option<(Option<Element>, Option<usize>)> {
        let Some(header) = sniff(&mut Tape::of_file(location)).ok()? else {
            return Some((None, None));
        };
        let shape = fit_rank(pick_column(&header.shape, location).ok()?.1, wanted.rank);
        Some((Some(header.encoding.element), shape.first().copied()))
    }

    pub(crate) fn is_text(&self) -> bool {
        matches!(self.body, Body::Text(_))
    }

    pub(crate) fn rows_given(&self) -> usize {
        let rows = self.shape.first().copied().unwrap_or(1);
        self.given.checked_div(self.row_bytes()).filter(|_| !self.is_text()).unwrap_or(rows)
    }

    fn row_bytes(&self) -> usize {
        self.encoding.element.size() * self.shape.iter().skip(1).product::<usize>()
    }

    /// Whether [`Part::into_array`] costs no more than what was done already.
    pub(crate) fn is_at_hand(&self) -> bool {
        match &self.body {
            Body::Text(_) => false,
            Body::Npy(tape, _, column) => self.given == 0 && !tape.is_pipe() && column.is_none(),
            Body::Whole(_) => self.given == 0,
        }
    }

    /// All of a part that [`Part::is_at_hand`].
    pub(crate) fn into_array(self) -> Result<Array, Error> {
        let array = match self.body {
            Body::Npy(tape, _, column) => load(tape, column),
            Body::Whole(array) => Ok(array),
            Body::Text(_) => Err(io::Error::other("text is read a stretch at a time")),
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

/// The header of a `.npy` file, or `None` for text.
fn sniff(tape: &mut Tape) -> Result<Option<npy::Header>, Error> {
    let name = tape.location.file_name();
    let is_named_npy = tape.location.path.extension().is_some_and(|extension| extension == "npy");
    let fail = |error| Error::new(&name, error);
    let start = tape.peek(npy::PREAMBLE).map_err(fail)?;
    if let Some(format) = foreign_format(start) {
        return Err(Error::new(&name, format));
    }
    if start.starts_with(npy::MAGIC) {
        let length = npy::header_text(start).map_err(fail)?.end;
        return tape.peek(length).and_then(npy::Header::read).map(Some).map_err(fail);
    }
    if is_named_npy {
        let truncated = npy::MAGIC.starts_with(start);
        let fault = if truncated { "the file is truncated" } else { "this is not a .npy file" };
        return Err(Error::new(&name, format!("{fault}: it lacks numpy's signature")));
    }
    Ok(None)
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
        [b'P', b'A', b'R', b'1', 0x15, ..] => {
            Some("this is a Parquet file; export it as CSV or .npy")
        }
        [0x89, b'H', b'D', b'F', ..] => Some("this is an HDF5 file; save the data set as .npy"),
        [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..] => {
            Some("this is an image, which only a filter takes")
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Some("this is an Excel workbook; export it as CSV"),
        _ => None,
    }
}
