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

    /// The header, if there is one, and the first row of data. `named` is the row that has a
    /// column's name, and `given` the number of rows that the user says the header has.
    pub(super) fn split(
        &self,
        named: Option<usize>,
        given: Option<usize>,
        window: &Window,
    ) -> Result<(Option<usize>, usize), Error> {
        let top = || self.rows.iter().position(|row| !row.is_comment);
        let header = match (named, given) {
            (None, None) => match self.find_header(window)? {
                (Some(header), _) => header,
                headless => return Ok(headless),
            },
            (_, Some(0)) => return Ok((None, 0)),
            _ => match named.or_else(top) {
                Some(header) => header,
                None => return Ok((None, 0)),
            },
        };
        let end = given.filter(|&count| count > 1).map(|count| header.saturating_add(count));
        Ok((Some(header), end.unwrap_or_else(|| self.below_header(header)).min(self.rows.len())))
    }

    /// The header, if there is one, and else the first row of data.
    fn find_header(&self, window: &Window) -> Result<(Option<usize>, usize), Error> {
        let (rows, header) = (&self.rows, self.heading());
        let above = rows[..header.unwrap_or(self.sound)].iter();
        let first = above.take_while(|row| self.is_preamble(row, header.is_some())).count();
        let Some(row) = rows.get(first).filter(|_| header != Some(first)) else {
            return Ok((header, first));
        };
        let (below, corner) = (&rows[first + 1..], self.first_column());
        let has_names = self.has_numbers_for_names(row, below);
        let is_filled = |row: &Row| !row.cell(corner).is_empty();
        let has_corner = !is_filled(row) && !below.is_empty() && below.iter().all(is_filled);
        if has_corner && (has_names || self.has_labels()) {
            return Ok((Some(first), first));
        }
        let stands_apart = matches!(below, [a, b, ..] if !row.touches(a) && a.touches(b));
        let is_odd =
            (has_corner && row.filled().count() > 1) || (self.has_labels() && stands_apart);
        // Among labels, `# 1` may be one more.
        let fits = |row: &&Row| {
            row.is_comment
                && self.has_labels()
                && row.cells.len() == self.width
                && row.content(self.width - 1) == Content::Number
        };
        let is_doubtful = has_names || is_odd || self.is_setting(row) || self.is_title(row);
        match rows[..first].last().filter(fits).or(is_doubtful.then_some(row)) {
            Some(row) => Err(self.doubt(row, window)),
            None => Ok((None, first)),
        }
    }

    fn doubt(&self, row: &Row, window: &Window) -> Error {
        let (line, row_text) = (window.line(row.from), row.show());
        let above = if line > 1 { format!("--skip {} ", line - 1) } else { String::new() };
        let end =
            self.rows.get(self.sound).map_or(line, |sound| line.max(window.line(sound.from) - 1));
        let message = format!(
            "{row_text} may be data or not; give {above}--header if it names the columns, {above}--no-header if it is data, or --skip {end} to start below line {end}"
        );
        window.refuse(row.from, message)
    }

    /// The last row of names above the data. Directly under another, such a row may be data that
    /// has failed, so the upper one is taken; unless settings show that the table has yet to start.
    fn heading(&self) -> Option<usize> {
        let rows = &self.rows;
        let mut headings = (0..self.sound).rev().filter(|&n| self.is_heading(&rows[n]));
        let mut header = headings.next()?;
        let has_settings = rows[..self.sound].iter().any(|row| self.is_setting(row));
        while let Some(above) = headings.next()
            && (!has_settings || self.is_subheading(&rows[above], &rows[header]))
            && rows[above].cells.len() == rows[header].cells.len()
            && !rows[above].cells.iter().any(|cell| is_prose(cell))
            && rows[above..=header].windows(2).all(|pair| pair[0].touches(&pair[1]))
        {
            header = above;
        }
        Some(header)
    }

    /// Whether a row cannot be data.
    fn is_preamble(&self, row: &Row, has_header_below: bool) -> bool {
        let is_full = row.cells.len() == self.width;
        let has_number = self.numeric.iter().any(|&c| row.content(c) == Content::Number);
        row.is_comment
            || (has_header_below && !has_number)
            || (self.is_title(row) && !(is_full && self.has_labels()))
            || (self.is_setting(row) && (has_header_below || !is_full))
    }

    /// The first row below a header that is not part of it.
    fn below_header(&self, header: usize) -> usize {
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
    fn has_labels(&self) -> bool {
        self.width > 1 && self.numeric.first().is_some_and(|&c| c > self.first_column())
            || self.sound == self.rows.len()
    }

    /// One word or phrase, above rows of several cells.
    fn is_title(&self, row: &Row) -> bool {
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
        let is_scale = |all: &[i64]| {
            all.len() > 2 && all.windows(3).all(|it| it[1].abs_diff(it[0]) == it[2].abs_diff(it[1]))
        };
        let is_recent = matches!(names[..], [2001..2050]) && !are_years(&next);
        (self.has_labels() && (is_recent || is_rising && is_scale(&names) && !is_scale(&next)))
            || (is_numbered && (has_corner || count > 1 && !goes_on))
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
