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
    let mut words = label.split(|&byte| byte == b' ' || byte == b'-');
    is_statistic(label) || words.next().is_some_and(is_sum) || words.next_back().is_some_and(is_sum)
}

#[rustfmt::skip]
fn is_sum(word: &[u8]) -> bool {
    matches!(word, b"total" | b"totals" | b"subtotal" | b"totale" | b"totaal" | b"sum" | b"summe" | b"somme"
        | b"gesamt" | b"gesamtergebnis" | b"zwischensumme" | b"average" | b"mean")
}

#[rustfmt::skip]
fn is_statistic(label: &[u8]) -> bool {
    matches!(label, b"all" | b"overall" | b"avg" | b"median" | b"min" | b"minimum" | b"maximum" | b"stdev"
        | b"mittelwert" | b"moyenne")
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
            _ if row.filled().eq([label]) && is_prose(row.cell(label)) && has_labels => {
                Some("looks like a note")
            }
            Content::Name | Content::Other if follows_gap => Some("stands apart from the table"),
            _ if follows_gap && is_sum && self.nonzero > 1 => Some("is the sum of the rows above"),
            Content::Missing if is_sum && self.nonzero > 1 => Some("is the sum of the rows above"),
            Content::Name if is_sum && self.nonzero > 2 => Some("is the sum of the rows above"),
            _ => None,
        }
    }
}
