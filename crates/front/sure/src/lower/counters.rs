//! The names of loops' counters, in a kernel and for people.

use foldwork_poly::Affine;

const BACKWARDS: &str = "minus_";

/// A loop counts up, so one that runs down an index counts that index's negative.
pub(super) fn name(indices: &[String], time: &Affine) -> String {
    match time.terms().collect::<Vec<_>>()[..] {
        [(axis, 1)] => indices[axis].clone(),
        [(axis, -1)] => format!("{BACKWARDS}{}", indices[axis]),
        _ => "wavefront".to_owned(),
    }
}

/// Writes `-j` for the counter of a loop that runs down `j`, in a text about the kernel of `source`.
pub fn spell_counters(text: &str, source: &str) -> String {
    let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
    let mut spelled = String::new();
    for piece in text.split_inclusive(is_gap) {
        let is_own = || source.split(is_gap).any(|word| word == piece.trim_end_matches(is_gap));
        let Some(index) = piece.strip_prefix(BACKWARDS).filter(|_| !is_own()) else {
            spelled += piece;
            continue;
        };
        let signs = [("+ ", "- "), ("- ", "+ "), ("-", "")];
        let (old, new) =
            signs.into_iter().find(|(old, _)| spelled.ends_with(old)).unwrap_or(("", "-"));
        spelled.truncate(spelled.len() - old.len());
        spelled.extend([new, index]);
    }
    spelled
}
