//! Reads the rows of data in one window of the text.

use super::Remark;
use super::cell::show;
use super::numbers::Numbers;
use super::rows::{Row, Rows, Separator};
use std::ops::Range;

/// What the first rows have settled for the rest.
pub(super) struct Form {
    pub(super) separator: Separator,
    pub(super) width: usize,
    /// The cells that the header has.
    pub(super) named: usize,
    pub(super) columns: Range<usize>,
    pub(super) picked: bool,
}

/// What a window's rows held besides numbers.
#[derive(Default)]
pub(super) struct Seen<'a> {
    /// The text that must wait for the next window.
    pub(super) rest: &'a [u8],
    pub(super) first_gap: Option<&'a [u8]>,
    pub(super) gaps: usize,
    pub(super) last_label: Option<&'a [u8]>,
}

/// `text` ends where a line does. If it `goes_on`, a row whose quote is still open is left for later,
/// and so are empty rows at the end.
pub(super) fn read_rows<'a>(
    text: &'a [u8],
    goes_on: bool,
    form: &Form,
    numbers: &mut Numbers<'a, '_>,
) -> Result<Seen<'a>, Remark<'a>> {
    let Form { separator, width, ref columns, picked, .. } = *form;
    let (mut rows, mut row, mut seen) =
        (Rows::new(text, separator), Row::default(), Seen::default());
    let reads_all = *columns == (0..width);
    let width_suffices = reads_all || (picked && columns.end <= width);
    loop {
        if reads_all {
            rows.resume_at(numbers.push_plain_rows(rows.rest(), width, separator));
        }
        let before = rows.rest();
        if !rows.advance(&mut row) || (goes_on && rows.met_open_quote()) {
            seen.rest = if goes_on { before } else { &[] };
            return Ok(seen);
        }
        if row.comment {
            continue;
        }
        if row.from.len() < before.len() {
            seen.first_gap.get_or_insert(before);
            seen.gaps += 1;
        }
        if row.cells.len() != width || !width_suffices {
            check_width(&row, form)?;
        }
        row.cells[columns.clone()].iter().try_for_each(|cell| numbers.push(cell))?;
        seen.last_label = Some(row.cells[0]);
    }
}

/// A vector on one line, which may be longer than memory.
#[derive(Clone, Copy, Default)]
pub(super) struct LongRow<'a> {
    pub(super) cells: usize,
    pub(super) has_started: bool,
    /// Empty cells since the last other one. They are values only if another follows.
    pub(super) empty: usize,
    pub(super) rest: &'a [u8],
    pub(super) has_ended: bool,
}

impl<'a> LongRow<'a> {
    /// `text` ends where a cell does.
    pub(super) fn read(
        mut self,
        text: &'a [u8],
        goes_on: bool,
        is_patient: bool,
        separator: Separator,
        numbers: &mut Numbers<'a, '_>,
    ) -> Result<Self, Remark<'a>> {
        let (mut rows, mut cells) = (Rows::new(text, separator), Vec::new());
        loop {
            if self.empty == 0 {
                let before = numbers.count();
                rows.resume_at(numbers.push_plain_cells(rows.rest(), separator));
                self.cells += numbers.count() - before;
                self.has_started |= numbers.count() > before;
            }
            self.rest = rows.rest();
            if goes_on && self.rest.is_empty() {
                return Ok(self);
            }
            self.has_ended = !rows.push_cell(&mut cells);
            if goes_on && is_patient && rows.met_open_quote() {
                return Ok(LongRow { has_ended: false, ..self });
            }
            self.cells += cells.len();
            match cells.pop() {
                Some([]) => self.empty += usize::from(self.has_started),
                Some(cell) => {
                    (0..self.empty).try_for_each(|_| numbers.push(&cell[..0]))?;
                    numbers.push(cell)?;
                    (self.empty, self.has_started) = (0, true);
                }
                None => {}
            }
            if self.has_ended {
                return Ok(LongRow { rest: rows.rest(), ..self });
            }
        }
    }
}

/// A row may have spare blank cells. It may lack cells that are not read, unless spaces separate
/// them: then nothing shows which are missing.
fn check_width<'a>(row: &Row<'a>, form: &Form) -> Result<(), Remark<'a>> {
    let needed = if form.separator == b' ' { form.width } else { form.columns.end };
    let allowed = if form.picked { 0..form.width.max(form.named) } else { form.columns.clone() };
    let stray = (0..row.cells.len()).find(|n| !allowed.contains(n) && !row.cells[*n].is_empty());
    let (found, usual) = (row.cells.len(), form.width);
    let message = match stray {
        None if found >= needed => return Ok(()),
        Some(n) if found == usual => {
            format!("{} stands in a column that is empty above", show(row.cells[n]))
        }
        _ => {
            let line = row.from.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
            let cells = if found == 1 { "cell" } else { "cells" };
            let hint = if form.separator == b',' && found > usual {
                "; a comma separates cells here, so it cannot mark decimals or thousands"
            } else {
                ""
            };
            format!("{} has {found} {cells}, where other rows have {usual}{hint}", show(line))
        }
    };
    Err(Remark::at(row.from, message))
}
