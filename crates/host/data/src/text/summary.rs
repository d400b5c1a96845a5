//! Recognises the rows that sum up a table or comment on it. They look like data, so none is
//! dropped unasked.

use super::cell::Content;
use super::header::is_prose;
use super::rows::Row;

/// Whether a label is `Total`, `East total`, `Mean` or the like.
pub(super) fn is_total(label: &[u8]) -> bool {
    if !(3..=32).contains(&label.len()) || label[0].is_ascii_digit() {
        return false;
    }
    let lower = &mut [0; 32][..label.len()];
    lower.copy_from_slice(label);
    lower.make_ascii_lowercase();
    let label = lower.strip_suffix(b":").unwrap_or(lower);
    let says_total = |word: &[u8]| {
        matches!(
            word,
            b"total"
                | b"totals"
                | b"subtotal"
                | b"totale"
                | b"totaal"
                | b"summe"
                | b"gesamt"
                | b"gesamtergebnis"
                | b"zwischensumme"
                | b"somme"
        )
    };
    matches!(
        label,
        b"sum"
            | b"all"
            | b"overall"
            | b"mean"
            | b"average"
            | b"avg"
            | b"median"
            | b"minimum"
            | b"maximum"
            | b"mittelwert"
            | b"moyenne"
    ) || label.split(|&byte| byte == b' ' || byte == b'-').any(says_total)
}

/// The first column that is read, as far as it goes.
#[derive(Default)]
pub(super) struct Tally {
    sum: f64,
    nonzero: usize,
    last: f64,
}

impl Tally {
    pub(super) fn add(&mut self, value: f64) {
        if self.last.abs() > 0.0 {
            (self.sum, self.nonzero) = (self.sum + self.last, self.nonzero + 1);
        }
        self.last = value;
    }

    /// Why the last row may not be data. `label` is the column of the rows' names.
    pub(super) fn doubt(
        &self,
        row: &Row,
        label: usize,
        has_labels: bool,
        follows_gap: bool,
    ) -> Option<&'static str> {
        let is_sum = self.last != 0.0 && (self.sum - self.last).abs() <= 1e-9 * self.last.abs();
        match row.content(label) {
            Content::Name if !has_labels => Some("has a word where the rows above have values"),
            Content::Name | Content::Other
                if row.filled().count() == 1 && (follows_gap || is_prose(row.cell(label))) =>
            {
                Some("looks like a note")
            }
            Content::Missing if is_sum && self.nonzero > 1 => Some("is the sum of the rows above"),
            Content::Name if is_sum && self.nonzero > 2 => Some("is the sum of the rows above"),
            _ => None,
        }
    }
}
