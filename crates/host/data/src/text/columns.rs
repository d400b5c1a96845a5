//! Chooses the columns to read: one that is picked, or all but the names of the rows.

use super::cell::{Content, is_integer, show};
use super::header::counts_from;
use super::rows::Row;
use super::summary::is_total;
use crate::{Dialect, Wanted};
use std::ops::Range;

pub(super) const NOT_A_VECTOR: &str = "one row or one column is needed";

pub(super) struct Columns<'s, 'a> {
    pub(super) header: Option<&'s Row<'a>>,
    /// The first rows of data.
    pub(super) rows: &'s [Row<'a>],
    pub(super) width: usize,
    pub(super) separator: u8,
}

impl Columns<'_, '_> {
    pub(super) fn choose(
        &self,
        column: Option<&str>,
        wanted: &Wanted,
    ) -> Result<Range<usize>, String> {
        if let Some(name) = column {
            return self.pick(name).map(|column| column..column + 1);
        }
        let all = self.all(&wanted.dialect)?;
        if wanted.rank > 1 || all.len() == 1 || self.rows.len() < 2 {
            return Ok(all);
        }
        let (count, list) = (all.len(), self.list());
        let may_be_decimal = self.separator == b',' && self.width == 2 && self.header.is_none();
        let hint = if may_be_decimal { ". For decimal commas, give `--decimal ,`" } else { "" };
        Err(format!(
            "{NOT_A_VECTOR}, and this table has {count} columns; pick one as PATH:COLUMN ({list}){hint}"
        ))
    }

    /// By name, else by number.
    fn pick(&self, wanted: &str) -> Result<usize, String> {
        let named =
            |is_exact| Some(self.header?.columns_named(wanted, is_exact).collect::<Vec<_>>());
        let found = [true, false].into_iter().filter_map(named).find(|found| !found.is_empty());
        match (found.as_deref(), wanted.parse()) {
            (Some([a, b, ..]), _) => Err(format!(
                "columns {a} and {b} are both named {wanted:?}; pick one by its number"
            )),
            (Some([column]), _) => Ok(column + self.unnamed()?),
            (_, Ok(column)) if column < self.width => Ok(column),
            _ => Err(format!("there is no column {wanted:?}; {}", self.list())),
        }
    }

    /// All but the names of the rows, and the empty columns that spreadsheets leave at the sides.
    fn all(&self, dialect: &Dialect) -> Result<Range<usize>, String> {
        let is_used =
            |&c: &usize| self.rows.iter().chain(self.header).any(|row| !row.cell(c).is_empty());
        let first = (0..self.width).find(is_used).unwrap_or(0);
        let end = (0..self.width).rfind(is_used).unwrap_or(first) + 1;
        if let Some(count) = dialect.row_names {
            let rest = Some(first.saturating_add(count)..end).filter(|rest| !rest.is_empty());
            return rest.ok_or_else(|| format!("--row-names {count} leaves no column"));
        }
        let name = self.header.map(|header| header.cell(first));
        let is_index = name == Some(b"") || self.unnamed() == Ok(1) && self.is_quoted();
        let is_names = |&c: &usize| (c == first && is_index) || self.holds_words(c);
        let start = first + (first..end - 1).take_while(is_names).count();
        let is_named_index = ["index", "id", "row", "no", "no.", "#", "unnamed: 0"]
            .iter()
            .any(|word| name.is_some_and(|name| name.eq_ignore_ascii_case(word.as_bytes())));
        let may_be_index = is_named_index
            || self.unnamed() == Ok(1)
            || (counts_from(self.rows, first, 0)
                && (self.rows.len() > 3
                    || !self.rows.iter().any(|row| is_integer(row.cell(first + 1)))));
        if start == first && end - first > 1 && self.rows.len() > 1 && may_be_index {
            return Err(format!(
                "the first column may only number the rows; give --row-names 1 to leave it out or --row-names 0 to read it, or pick a column as PATH:COLUMN ({})",
                self.list()
            ));
        }
        let last = self.header.map(|header| header.cell(end - 1));
        match (
            last.filter(|last| start > first && end - start > 2 && is_total(last)),
            dialect.keeps_totals,
        ) {
            (Some(last), None) => Err(format!(
                "the column {} is labelled as a summary; give --totals skip or --totals keep",
                show(last)
            )),
            (Some(_), Some(false)) => Ok(start..end - 1),
            _ => Ok(start..end),
        }
    }

    fn holds_words(&self, column: usize) -> bool {
        let contents = || self.rows.iter().map(|row| row.content(column));
        let is_word = |content| content == Content::Name || content == Content::Date;
        (self.rows.len() > 1 || self.header.is_some())
            && contents().any(is_word)
            && !contents().any(|content| content == Content::Number)
    }

    fn is_quoted(&self) -> bool {
        self.rows.iter().all(|row| row.from.starts_with(b"\""))
    }

    /// How many columns lie left of the header's first name. R and pandas leave one for row names.
    fn unnamed(&self) -> Result<usize, String> {
        let (names, width) =
            (self.header.map_or(self.width, |header| header.cells.len()), self.width);
        let is_longer = |row: &Row| row.filled().any(|column| column >= names);
        let is_short = names < width && !self.rows.is_empty() && self.rows.iter().all(is_longer);
        if !is_short && (names <= width || self.separator != b' ') {
            return Ok(0);
        }
        // With bare commas, a decimal or thousands mark may have made the spare cell.
        let has_names = self.holds_words(0) || (0..2).any(|first| counts_from(self.rows, 0, first));
        if names + 1 == width && (self.is_quoted() || has_names && self.separator != b',') {
            return Ok(1);
        }
        Err(format!(
            "the header has {names} names and the rows have {width} cells, so a name could mean the wrong column; pick it by its number"
        ))
    }

    fn list(&self) -> String {
        let numbers = match self.width {
            _ if self.rows.is_empty() && self.header.is_none() => {
                return "the file is empty".to_owned();
            }
            1 => "the only column is 0".to_owned(),
            width => format!("the columns are 0 to {}", width - 1),
        };
        let Some(header) = self.header else { return numbers };
        let names: Vec<String> = header.cells.iter().take(20).map(|cell| show(cell)).collect();
        let more = if header.cells.len() > names.len() { ", ..." } else { "" };
        format!("{numbers}, named {}{more}", names.join(", "))
    }
}
