//! Finds a table's header and its first row of data. A row above the data is passed over only if
//! it cannot be data; where it can be either, the file is refused.

use super::cell::{Content, is_integer, is_unit};
use super::rows::Row;
use super::sample::{Sample, is_value};
use super::window::Window;
use crate::Error;

impl Sample<'_> {
    /// The row that has a column's name: the last above the numbers, or else the first.
    pub(super) fn row_with(&self, name: &str) -> Option<usize> {
        let is_number = name.parse::<f64>().is_ok();
        let reach = if is_number { self.sound + 1 } else { self.rows.len() };
        let is_no_label = |&n: &usize| {
            n < self.sound
                || self.rows[n].cell(0) != name.as_bytes()
                || self.rows[n].content(1) != Content::Number
        };
        [true, false].into_iter().find_map(|is_exact| {
            let has_name = |&n: &usize| self.rows[n].columns_named(name, is_exact).next().is_some();
            let mut found = (0..reach.min(self.rows.len())).filter(has_name).filter(is_no_label);
            let last = found.clone().rfind(|&n| n < self.sound).or(found.clone().next())?;
            found.find(|&n| self.rows[n].cells == self.rows[last].cells)
        })
    }

    /// The header, if there is one, and else the first row of data.
    pub(super) fn find_header(&self, window: &Window) -> Result<(Option<usize>, usize), Error> {
        let rows = &self.rows;
        let mut headings = (0..self.sound).rev().filter(|&n| self.is_heading(&rows[n]));
        let mut header = headings.next();
        // Under another heading, a row of words may be data that has failed, unless settings show
        // that the table has yet to start.
        let has_settings = rows[..self.sound].iter().any(|row| self.is_setting(row));
        while let Some((below, above)) = header.zip(headings.next())
            && (!has_settings || self.is_subheading(&rows[above], &rows[below]))
            && rows[above].cells.len() == rows[below].cells.len()
            && !rows[above].cells.iter().any(|cell| is_prose(cell))
            && rows[above..=below].windows(2).all(|pair| pair[0].rest.len() == pair[1].from.len())
        {
            header = Some(above);
        }
        let is_passed = |row: &&Row| {
            let is_apart = header.is_some() || row.cells.len() != self.width;
            let has_number = self.numeric.iter().any(|&c| row.content(c) == Content::Number);
            let may_lack_value = self.has_labels() && row.cells.len() == self.width;
            row.is_comment
                || (header.is_some() && !has_number)
                || (self.is_title(row) && !may_lack_value)
                || (is_apart && self.is_setting(row))
        };
        let first = rows[..header.unwrap_or(self.sound)].iter().take_while(is_passed).count();
        let Some(row) = rows.get(first).filter(|_| header != Some(first)) else {
            return Ok((header, first));
        };
        let below = &rows[first + 1..];
        let has_names = self.has_numbers_for_names(row, below);
        let corner = self.first_column();
        let labels_below = below.iter().all(|row| !row.cell(corner).is_empty());
        if row.cell(corner).is_empty()
            && labels_below
            && !below.is_empty()
            && (has_names || self.has_labels())
        {
            return Ok((Some(first), first));
        }
        let is_hidden = first > 0
            && self.has_labels()
            && rows[first - 1].is_comment
            && rows[first - 1].cells.len() == self.width
            && rows[first - 1].content(self.width - 1) == Content::Number;
        if has_names || is_hidden || self.is_setting(row) || self.is_title(row) {
            let row = if is_hidden { &rows[first - 1] } else { row };
            let line = window.line(row.from);
            let above = if line > 1 { format!("--skip {} ", line - 1) } else { String::new() };
            let end = line.max(window.line(rows[self.sound.min(rows.len() - 1)].from) - 1);
            let message = format!(
                "{} may be data or not; give {above}--header if it names the columns, {above}--no-header if it is data, or --skip {end} to start below line {end}",
                row.show()
            );
            return Err(window.refuse(row.from, message));
        }
        Ok((None, first))
    }

    /// The first row below a header that is not part of it.
    pub(super) fn below_header(&self, header: usize) -> usize {
        let (rows, corner) = (&self.rows, self.first_column());
        let more =
            rows[header + 1..].iter().take_while(|row| self.is_subheading(&rows[header], row));
        let end = header + 1 + more.count();
        // Below a header of several levels, pandas gives the name of the index a row of its own.
        let is_level = |row: &Row| row.cell(corner).is_empty() && self.is_heading(row);
        let has_levels = end > 1 && rows[end - 2..end].iter().all(is_level);
        end + usize::from(has_levels && rows.get(end).is_some_and(|row| self.is_title(row)))
    }

    pub(super) fn first_column(&self) -> usize {
        self.rows[self.sound..].iter().filter_map(|row| row.filled().next()).min().unwrap_or(0)
    }

    /// Whether the rows of data start with a word.
    pub(super) fn has_labels(&self) -> bool {
        self.width > 1 && self.numeric.first().is_some_and(|&c| c > self.first_column())
            || self.sound == self.rows.len()
    }

    /// One word or phrase, above rows of several cells.
    pub(super) fn is_title(&self, row: &Row) -> bool {
        let is_wide = self.rows[self.sound..].iter().any(|data| data.filled().count() > 1);
        let first = row.filled().next().unwrap_or(0);
        // R writes the name of a lone column so, above its rows' names.
        let is_name = row.from.starts_with(b"\"") && (row.cells.len(), self.width) == (1, 2);
        is_wide
            && !is_name
            && row.filled().count() == 1
            && first <= self.first_column()
            && !matches!(row.content(first), Content::Number | Content::Missing)
            && (row.content(first) != Content::Date || row.cells.len() != self.width)
    }

    /// It has names where the data has values, and no value there.
    fn is_heading(&self, row: &Row) -> bool {
        let contents = || self.numeric.iter().map(|&column| row.content(column));
        let is_prose =
            self.width == 1 && row.cell(0).iter().filter(|&&byte| byte == b' ').count() > 2;
        let has_name = contents().any(|it| it == Content::Name) || self.has_units(row) || is_prose;
        !row.is_comment && !self.is_title(row) && has_name && !contents().any(is_value)
    }

    /// A row of units, or another level of names over a column of row names.
    fn is_subheading(&self, header: &Row, row: &Row) -> bool {
        let corner = self.first_column();
        let is_level = header.cell(corner).is_empty() && row.cell(corner).is_empty();
        self.is_heading(row) && (self.has_units(row) || is_level)
    }

    fn has_units(&self, row: &Row) -> bool {
        self.numeric.iter().any(|&column| is_unit(row.cell(column)))
    }

    /// A word and a number, where rows of data start with a value or have another width.
    fn is_setting(&self, row: &Row) -> bool {
        let is_odd = row.cells.len() != self.width || !self.has_labels();
        let starts_with_name = row.filled().next().is_some_and(|c| row.content(c) == Content::Name);
        !row.is_comment
            && is_odd
            && starts_with_name
            && row.filled().any(|c| is_value(row.content(c)))
    }

    /// Whether a row of whole numbers is as a header would be: pandas' 0, 1, 2, or years, or
    /// written otherwise than all the numbers below.
    fn has_numbers_for_names(&self, row: &Row, below: &[Row]) -> bool {
        let is_corner = |c: usize| c == self.first_column() && row.cell(c).is_empty();
        let columns: Vec<usize> = self.numeric.iter().copied().filter(|&c| !is_corner(c)).collect();
        let integers =
            |row: &Row| columns.iter().map(|&c| row.integer(c)).collect::<Option<Vec<i64>>>();
        let (Some(names), Some(next)) = (integers(row), below.first()) else { return false };
        let (count, next) = (names.len() as i64, integers(next).unwrap_or_default());
        let are_years =
            |all: &[i64]| !all.is_empty() && all.iter().all(|n| (1800..2200).contains(n));
        let is_numbered = names.iter().copied().eq(0..count);
        let is_rising = count > 1 && names.is_sorted_by(|a, b| a < b);
        let cells = || below.iter().flat_map(|row| columns.iter().map(|&c| row.cell(c)));
        if !cells().any(is_integer) {
            let is_padded = cells().any(|cell| cell.ends_with(b".0") || cell.ends_with(b",0"));
            let has_numbers = cells().any(|cell| cell.iter().any(u8::is_ascii_digit));
            return has_numbers
                && (is_numbered
                    || are_years(&names)
                    || is_padded
                    || (is_rising && cells().count() > 2));
        }
        // Data may count along its rows or down its first column, or be sorted pairs.
        let goes_on = next.first() == Some(&count)
            || matches!(next[..], [0, (2..)])
            || counts_from(&self.rows[self.sound..], 0, 0);
        let has_corner = is_corner(self.first_column());
        (is_numbered && (has_corner || count > 1 && !goes_on))
            || (are_years(&names) && is_rising && !are_years(&next))
    }
}

/// Whether a column goes `first`, `first + 1` and so on.
pub(super) fn counts_from(rows: &[Row], column: usize, first: i64) -> bool {
    let rows = rows.iter().filter(|row| !row.is_comment);
    rows.zip(first..).all(|(row, n)| row.integer(column) == Some(n))
}

/// A remark such as `Source: ledger`, which names no row or column.
pub(super) fn is_prose(cell: &[u8]) -> bool {
    let words = cell.split(|byte| b"([".contains(byte)).next().unwrap_or_default().trim_ascii();
    cell.iter().any(|byte| b":=".contains(byte)) || words.split(|&byte| byte == b' ').count() > 2
}
