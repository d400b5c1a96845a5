//! Delimited text, as people and spreadsheets save it.

mod cell;
mod layout;
mod numbers;
mod rows;

use crate::array::{Storage, pages};
use crate::{Array, Element, Error, Loaded, Wanted};
use cell::{Content, classify, show};
use layout::Layout;
use memmap2::MmapMut;
use numbers::Numbers;
use rows::{Row, Rows};
use std::ops::Range;

/// A message, and the piece of the text that it is about.
struct Remark<'a> {
    place: Option<&'a [u8]>,
    message: String,
}

impl<'a> Remark<'a> {
    fn at(place: &'a [u8], message: String) -> Remark<'a> {
        Remark { place: Some(place), message }
    }

    fn into_error(self, file: &str, text: &[u8]) -> Error {
        let line = self.place.map(|place| {
            let before = &text[..place.as_ptr().addr() - text.as_ptr().addr()];
            let count = |end| before.iter().filter(|&&byte| byte == end).count();
            1 + count(b'\n').max(count(b'\r'))
        });
        Error { line, ..Error::new(file, self.message) }
    }
}

impl From<String> for Remark<'_> {
    fn from(message: String) -> Self {
        Remark { place: None, message }
    }
}

pub(crate) fn read(
    file: &str,
    bytes: &[u8],
    column: Option<&str>,
    wanted: Wanted,
) -> Result<Loaded, Error> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let text = text.as_bytes();
    if text.iter().take(4096).any(|&byte| byte == 0) {
        return Err(Error::new(file, "this is binary data, but not a .npy file"));
    }
    let error = |remark: Remark| remark.into_error(file, text);
    let (values, shape, warnings) = read_table(text, column, wanted).map_err(error)?;
    let element = if wanted.integers { Element::I64 } else { Element::F64 };
    let array = Array::new(shape, element.into(), Storage::Pages(values), 0);
    let array = array.map_err(|error| Error::new(file, error))?;
    Ok(Loaded { array, typed: false, warnings: warnings.into_iter().map(error).collect() })
}

/// The values' bits, their shape, and the warnings.
type Table<'a> = (MmapMut, Vec<usize>, Vec<Remark<'a>>);

fn read_table<'a>(
    text: &'a [u8],
    column: Option<&str>,
    wanted: Wanted,
) -> Result<Table<'a>, Remark<'a>> {
    let mut layout = Layout::of(text);
    let mut warnings = Vec::new();
    if wanted.rank < 2 && column != Some("1") && has_lone_header_over_commas(&layout) {
        let message = "the header names one column, so the commas are read as decimal marks";
        warnings.push(Remark::at(layout.body(), message.to_owned()));
        (layout.separator, layout.width) = (b';', 1);
    }
    let picked = column.map(|name| layout.find_column(name)).transpose()?;
    if layout.first_rows().is_empty() {
        warnings.push("there are no rows of numbers, so the array is empty".to_owned().into());
    }
    let columns = picked.map_or_else(|| used_columns(&layout), |column| column..column + 1);
    warnings.extend(doubtful_header(&layout, &columns));
    if wanted.rank < 2 && columns.len() > 1 && layout.first_rows().len() > 1 {
        return Err(not_a_vector(&layout, columns.len()).into());
    }

    let (body, width) = (layout.body(), columns.len());
    let most = width.saturating_mul(line_ends(body) + 1).min(body.len() + 1);
    let mut values = pages(&[most], Element::F64).map_err(|error| error.to_string())?;
    let mut numbers = Numbers::new(wanted.integers, bytemuck::cast_slice_mut(&mut values));
    read_body(&layout, &columns, picked.is_some(), &mut numbers, &mut warnings)?;
    numbers.check_points(layout.decimal_comma_beside(&columns))?;
    let count = numbers.finish(layout.separator, &mut warnings)?;
    let shape = if wanted.rank < 2 { vec![count] } else { vec![count / width, width] };
    Ok((values, shape, warnings))
}

fn read_body<'a>(
    layout: &Layout<'a>,
    columns: &Range<usize>,
    picked: bool,
    numbers: &mut Numbers<'a, '_>,
    warnings: &mut Vec<Remark<'a>>,
) -> Result<(), Remark<'a>> {
    let (mut rows, mut row) = (Rows::new(layout.body(), layout.separator), Row::default());
    let reads_all = *columns == (0..layout.width);
    let width_suffices = reads_all || (picked && columns.end <= layout.width);
    let (mut total, mut first_gap, mut gaps) = (None, None, 0);
    loop {
        if reads_all {
            rows.resume_at(numbers.push_plain_rows(rows.rest(), layout.width, layout.separator));
        }
        let before = rows.rest();
        if !rows.advance(&mut row) {
            break;
        }
        if row.comment {
            continue;
        }
        if row.from.len() < before.len() {
            first_gap.get_or_insert(before);
            gaps += 1;
        }
        if row.cells.len() != layout.width || !width_suffices {
            check_width(&row, layout, columns, picked)?;
        }
        row.cells[columns.clone()].iter().try_for_each(|cell| numbers.push(cell))?;
        total = Some(row.cells[0]).filter(|label| is_total(label));
    }
    // In a lone column an empty row may be a missing value, unless the whole file is double-spaced.
    if let Some(gap) = first_gap.filter(|_| layout.width == 1 && gaps + 1 < numbers.count()) {
        let message =
            "empty rows are passed over, and indices do not count them; a missing value is `NA`";
        warnings.push(Remark::at(gap, message.to_owned()));
    }
    if let Some(label) = total {
        let message =
            format!("the last row is labelled {}, and is read as data like the rest", show(label));
        warnings.push(Remark::at(label, message));
    }
    Ok(())
}

/// A first value with a word beside it, such as `about 1.5` or `12 kg`, passes for a header.
fn doubtful_header<'a>(layout: &Layout<'a>, columns: &Range<usize>) -> Option<Remark<'a>> {
    let row = layout.headings().last().filter(|row| !row.comment)?;
    let cell = *row.cells.get(columns.start).filter(|_| columns.len() == 1)?;
    let mut words = cell.split(u8::is_ascii_whitespace).enumerate();
    let is_value = |(n, word): (usize, &[u8])| {
        classify(word) == Content::Number && (n == 0 || word.contains(&b'.'))
    };
    (classify(cell) == Content::Label && words.any(is_value)).then(|| {
        Remark::at(cell, format!("{} is read as a header, and not as a value", show(cell)))
    })
}

/// CRLF counts twice. Counting in bytes lets the loop be vectorised.
fn line_ends(text: &[u8]) -> usize {
    let count =
        |chunk: &[u8]| chunk.iter().map(|&b| u8::from(b == b'\n' || b == b'\r')).sum::<u8>();
    text.chunks(128).map(|chunk| usize::from(count(chunk))).sum()
}

fn is_total(label: &[u8]) -> bool {
    let label = label.strip_suffix(b":").unwrap_or(label);
    ["total", "totals", "grand total", "sum"]
        .iter()
        .any(|word| label.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether the data is like `1,5` throughout, under a header of one name.
fn has_lone_header_over_commas(layout: &Layout) -> bool {
    layout.headings().last().is_some_and(|header| header.cells.len() == 1)
        && commas_may_be_decimal(layout)
}

fn commas_may_be_decimal(layout: &Layout) -> bool {
    let lines = || Rows::new(layout.body(), b';').take(layout.first_rows().len());
    layout.separator == b','
        && layout.first_rows().iter().any(|row| row.cells.len() == 2)
        && lines().all(|line| {
            matches!(line.cells[..], [cell] if classify(cell) == Content::Number && !cell.contains(&b'.'))
        })
}

/// All but the empty columns at the left and the right, which spreadsheets leave.
fn used_columns(layout: &Layout) -> Range<usize> {
    let rows = || layout.first_rows().iter().chain(layout.header());
    let used = |&column: &usize| rows().any(|row| !row.cell(column).is_empty());
    let first = (0..layout.width).find(used).unwrap_or(0);
    first..(0..layout.width).rfind(used).unwrap_or(first) + 1
}

fn not_a_vector(layout: &Layout, width: usize) -> String {
    let mut message = format!(
        "one row or one column is needed, and this table has {width} columns; pick one as PATH:COLUMN ({})",
        layout.list_columns()
    );
    if commas_may_be_decimal(layout) {
        message += ". If the commas are decimal marks, put a header line above the numbers";
    }
    message
}

/// A row may have spare blank cells. It may lack cells that are not read, unless spaces separate
/// them: then nothing shows which are missing.
fn check_width<'a>(
    row: &Row<'a>,
    layout: &Layout,
    columns: &Range<usize>,
    picked: bool,
) -> Result<(), Remark<'a>> {
    let needed = if layout.separator == b' ' { layout.width } else { columns.end };
    let named = layout.header().map_or(0, |header| header.cells.len());
    let allowed = if picked { 0..layout.width.max(named) } else { columns.clone() };
    let stray = (0..row.cells.len()).find(|n| !allowed.contains(n) && !row.cells[*n].is_empty());
    let (found, usual) = (row.cells.len(), layout.width);
    let message = match stray {
        None if found >= needed => return Ok(()),
        Some(n) if found == usual => {
            format!("{} stands in a column that is empty above", show(row.cells[n]))
        }
        _ => {
            let line = row.from.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
            let cells = if found == 1 { "cell" } else { "cells" };
            let hint = if layout.separator == b',' && found > usual {
                "; a comma separates cells here, so it cannot mark decimals or thousands"
            } else {
                ""
            };
            format!("{} has {found} {cells}, where other rows have {usual}{hint}", show(line))
        }
    };
    Err(Remark::at(row.from, message))
}
