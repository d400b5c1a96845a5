//! Works out a table's form from its first rows: the separator, the width, and where titles and
//! headers give way to data.

use super::cell::{Content, classify, may_be_grouped, show};
use super::rows::{Row, Rows, Separator};
use std::collections::BTreeMap;
use std::ops::Range;

const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 1 << 18;
/// The columns that are looked at to tell data from headers.
const SAMPLE_COLUMNS: usize = 256;

pub(super) struct Layout<'a> {
    pub(super) separator: Separator,
    /// The usual number of cells in a row.
    pub(super) width: usize,
    /// The titles and headers, then the first rows of data.
    sample: Vec<Row<'a>>,
    first_data: usize,
    /// More text could not change the sample.
    pub(super) is_settled: bool,
}

impl<'a> Layout<'a> {
    pub(super) fn of(text: &'a [u8]) -> Layout<'a> {
        let separator = separator(&text[..text.len().min(SAMPLE_BYTES)]);
        let (sample, is_settled) = sample(text, separator);
        let contents: Vec<Vec<Content>> = sample.iter().map(contents).collect();
        let (width, first_data) = match usual_width(&sample, &contents) {
            Some(width) => (width, first_data(&sample, &contents, width)),
            None => (
                sample.last().map_or(1, |row| row.cells.len()),
                first_data_without_numbers(&sample, &contents),
            ),
        };
        Layout { separator, width, sample, first_data, is_settled }
    }

    /// The text from the first row of data on.
    pub(super) fn body(&self) -> &'a [u8] {
        self.sample.get(self.first_data).map_or(&[], |row| row.from)
    }

    pub(super) fn headings(&self) -> &[Row<'a>] {
        &self.sample[..self.first_data]
    }

    pub(super) fn first_rows(&self) -> &[Row<'a>] {
        &self.sample[self.first_data..]
    }

    /// Whether the first row of data is longer than any sample, and is no header of numbers.
    pub(super) fn starts_with_long_row(&self) -> bool {
        let is_long = |row: &Row| {
            row.from.len() > 2 * SAMPLE_BYTES && !row.from.iter().any(|byte| b"\r\n".contains(byte))
        };
        let is_numbered = |row: &Row| row.cells.starts_with(&[b"", b"0", b"1", b"2"]);
        matches!(self.first_rows(), [row] if is_long(row) && !is_numbered(row))
    }

    /// The heading that names the most columns; of equals, the first, as units come after names.
    pub(super) fn header(&self) -> Option<&Row<'a>> {
        let names = |row: &&Row| row.cells.iter().filter(|cell| !cell.is_empty()).count();
        self.headings().iter().rev().max_by_key(names)
    }

    /// A number with a decimal comma from a table with semicolons, unless a point in `columns` is
    /// surely a decimal mark.
    pub(super) fn decimal_comma_beside(&self, columns: &Range<usize>) -> Option<&'a [u8]> {
        let rows = || self.first_rows().iter().filter(|row| !row.comment);
        let mut read =
            rows().flat_map(|row| row.cells.iter().take(columns.end).skip(columns.start));
        if self.separator != b';' || read.any(|cell| cell.contains(&b'.') && !may_be_grouped(cell))
        {
            return None;
        }
        let mut cells = rows().flat_map(|row| row.cells.iter().copied());
        cells.find(|cell| cell.contains(&b',') && classify(cell) == Content::Number)
    }

    /// Finds a column by its name, else by its number.
    pub(super) fn find_column(&mut self, wanted: &str) -> Result<usize, String> {
        let exact = |cell: &str| cell == wanted.trim();
        let loose = |cell: &str| cell.to_lowercase() == wanted.trim().to_lowercase();
        let number = wanted.parse::<usize>().ok();
        for is_name in [&exact as &dyn Fn(&str) -> bool, &loose] {
            for row in self.headings().iter().rev() {
                if let Some(column) = named_column(row, is_name, wanted)? {
                    return self.check_header(row).map(|()| column);
                }
            }
        }
        if let Some(column) = number.filter(|&column| column < self.width) {
            return Ok(column);
        }
        // A header of years looks like data, until a column is asked for by its year.
        if let Some(row) = self.first_rows().first()
            && self.headings().iter().all(|title| title.cells.len() < self.width)
            && let Some(column) = named_column(row, &exact, wanted)?
            && number.is_none_or(|number| number >= 1000)
        {
            self.first_data += 1;
            return Ok(column);
        }
        let known = if self.sample.is_empty() {
            "the file is empty".to_owned()
        } else {
            self.list_columns()
        };
        Err(format!("there is no column {wanted:?}; {known}"))
    }

    /// Other columns may hold anything, so a row below the header with a number in `column` is data.
    pub(super) fn start_by(&mut self, column: usize) {
        let is_full =
            |n: usize| !self.sample[n].comment && self.sample[n].cells.len() == self.width;
        let content = |n: usize| classify(self.sample[n].cell(column));
        let is_name = |&n: &usize| is_full(n) && content(n) == Content::Label;
        let Some(header) = (0..self.first_data).rfind(is_name) else { return };
        let is_value = |&n: &usize| is_full(n) && content(n) == Content::Number;
        self.first_data = (header..self.first_data).find(is_value).unwrap_or(self.first_data);
    }

    /// The first row below the header that is passed over, unless it may be one row of units.
    pub(super) fn skipped_row(&self) -> Option<&Row<'a>> {
        let has_number = |row: &&Row| contents(row).contains(&Content::Number);
        let is_header = |row: &&Row| {
            row.cells.iter().filter(|cell| !cell.is_empty()).count() == self.width
                && !has_number(row)
        };
        let rows = self.headings().iter().filter(|row| !row.comment);
        let below: Vec<&Row> = rows.skip_while(|row| !is_header(row)).skip(1).collect();
        // Above a lone column, each title looks like a header.
        let is_data = self.width > 1 && (below.len() > 1 || below.iter().any(has_number));
        is_data.then(|| below[0])
    }

    /// A name finds its column only if the header and the rows line up.
    fn check_header(&self, header: &Row) -> Result<(), String> {
        let (names, width) = (header.cells.len(), self.width);
        let unnamed = |row: &Row| row.cells.iter().skip(names).any(|cell| !cell.is_empty());
        let too_few = names < width && self.first_rows().iter().all(unnamed);
        let too_many = names > width && self.separator == b' ';
        if too_few || too_many {
            return Err(format!(
                "the header has {names} names and the rows have {width} cells, so a name could mean the wrong column; pick it by its number"
            ));
        }
        Ok(())
    }

    pub(super) fn list_columns(&self) -> String {
        let numbers = match self.width {
            1 => "the only column is 0".to_owned(),
            width => format!("the columns are 0 to {}", width - 1),
        };
        let Some(header) = self.header().filter(|row| row.cells.len() >= self.width) else {
            return numbers;
        };
        let names: Vec<String> = header.cells.iter().take(20).map(|cell| show(cell)).collect();
        let more = if header.cells.len() > names.len() { ", ..." } else { "" };
        format!("{numbers}, named {}{more}", names.join(", "))
    }
}

fn named_column(
    row: &Row,
    is_name: &dyn Fn(&str) -> bool,
    wanted: &str,
) -> Result<Option<usize>, String> {
    let name = |column: usize| String::from_utf8_lossy(row.cells[column]).replace("\"\"", "\"");
    let mut found = (0..row.cells.len()).filter(|&column| is_name(name(column).trim()));
    match (found.next(), found.next()) {
        (Some(a), Some(b)) => {
            Err(format!("columns {a} and {b} are both named {wanted:?}; pick one by its number"))
        }
        (first, _) => Ok(first),
    }
}

/// The commonest width among the rows that hold a number; of equals, the last.
fn usual_width(sample: &[Row], contents: &[Vec<Content>]) -> Option<usize> {
    let mut votes = BTreeMap::new();
    for n in (0..sample.len()).filter(|&n| contents[n].contains(&Content::Number)) {
        let (count, last) = votes.entry(sample[n].cells.len()).or_insert((0, n));
        (*count, *last) = (*count + 1, n);
    }
    votes.into_iter().max_by_key(|&(_, votes)| votes).map(|(width, _)| width)
}

/// Data starts after the last heading above the first sound row. A doubtful row counts as data,
/// since a bad cell there is reported, while a heading is dropped in silence.
fn first_data(sample: &[Row], contents: &[Vec<Content>], width: usize) -> usize {
    if is_numbered_header(&sample[0]) && sample.get(1).is_some_and(|row| !row.cell(0).is_empty()) {
        return 1;
    }
    let is_full =
        |&n: &usize| sample[n].cells.len() == width && contents[n].contains(&Content::Number);
    let full: Vec<usize> = (0..sample.len()).filter(is_full).collect();
    let in_column = |c: usize, kind| full.iter().filter(|&&n| contents[n][c] == kind).count();
    let is_numeric =
        |&c: &usize| in_column(c, Content::Number) >= in_column(c, Content::Label).max(1);
    let numeric: Vec<usize> = (0..width.min(SAMPLE_COLUMNS)).filter(is_numeric).collect();
    let in_row =
        |n: usize, kind| numeric.iter().filter(|&&c| contents[n].get(c) == Some(&kind)).count();
    let is_heading = |n: usize| {
        let is_short_title = numeric.iter().all(|&column| column >= sample[n].cells.len());
        sample[n].comment
            || is_short_title
            || in_row(n, Content::Label) > in_row(n, Content::Number)
    };
    let is_sound = |&&n: &&usize| in_row(n, Content::Number) > 0 && in_row(n, Content::Label) == 0;
    let sound = *full.iter().find(is_sound).unwrap_or(&full[0]);
    (0..sound).rfind(|&n| is_heading(n)).map_or(0, |n| n + 1)
}

/// `,0,1,2`, which pandas writes above columns that have no names.
fn is_numbered_header(row: &Row) -> bool {
    let mut names = row.cells[1..].iter().enumerate();
    row.cells[0].is_empty() && names.all(|(n, name)| *name == n.to_string().as_bytes())
}

/// With no number to go by, data starts at the first cell that might have been one.
fn first_data_without_numbers(sample: &[Row], contents: &[Vec<Content>]) -> usize {
    let is_heading = |n: usize| {
        let mut labels = contents[n].iter().map(|&content| content == Content::Label);
        if n == 0 { labels.any(|label| label) } else { labels.all(|label| label) }
    };
    (0..sample.len()).find(|&n| !is_heading(n)).unwrap_or(sample.len().min(1))
}

fn contents(row: &Row) -> Vec<Content> {
    let content = |cell: &&[u8]| if row.comment { Content::Label } else { classify(cell) };
    row.cells.iter().take(SAMPLE_COLUMNS).map(content).collect()
}

/// The first rows, and whether more follow. Comments are not counted, since there may be any number above the header.
fn sample(text: &[u8], separator: Separator) -> (Vec<Row<'_>>, bool) {
    let (mut sample, mut count) = (Vec::new(), 0);
    for row in Rows::new(text, separator) {
        let far = text.len() - row.from.len() > SAMPLE_BYTES;
        count += usize::from(!row.comment);
        if count > SAMPLE_ROWS || (far && count > 8) {
            return (sample, true);
        }
        if row.comment && sample.last().is_some_and(|last: &Row| last.comment) {
            sample.pop();
        }
        sample.push(row);
    }
    (sample, false)
}

/// The first candidate that splits most of the rows in which it finds a number.
fn separator(text: &[u8]) -> Separator {
    let census = |separator| -> Vec<Vec<Content>> {
        let rows = sample(text, separator).0.into_iter().filter(|row| !row.comment);
        rows.map(|row| contents(&row)).collect()
    };
    let numeric =
        |row: &&Vec<Content>| row.contains(&Content::Number) || row.contains(&Content::Garbled);
    let split_rows = |rows: &[Vec<Content>]| {
        let split = rows.iter().filter(numeric).filter(|row| row.len() > 1).count();
        if 2 * split > rows.iter().filter(numeric).count() { split } else { 0 }
    };
    let by_spaces = census(b' ');
    let is_pure = |row: &&Vec<Content>| row.len() > 1 && row.iter().all(|&c| c == Content::Number);
    // In `1,5 2,5` the commas are decimal marks.
    let spaces_first = 2 * by_spaces.iter().filter(is_pure).count() > by_spaces.len();
    let candidates = if spaces_first { *b"\t; |," } else { *b"\t;|, " };
    let counts = candidates.map(|separator| split_rows(&census(separator)));
    let most = counts.into_iter().max().unwrap_or(0);
    let chosen = candidates.into_iter().zip(counts).find(|&(_, count)| 2 * count > most);
    let alone = || {
        let has_numbers = census(b',').iter().any(|row| numeric(&row));
        b"\t;".iter().copied().find(|byte| !has_numbers && text.contains(byte)).unwrap_or(b',')
    };
    chosen.map_or_else(alone, |(separator, _)| separator)
}
