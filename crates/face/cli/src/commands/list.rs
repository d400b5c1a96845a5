//! `foldwork list`

use crate::console::{self, Result};
use foldwork::{Language, catalog};

pub(super) fn run() -> Result {
    let section = |entries: &[catalog::Entry]| {
        let title = match entries[0].language() {
            Language::Mfg => "Image filters",
            Language::Python => "Statistics",
            _ => "Recurrences",
        };
        let row = |entry: &catalog::Entry| [entry.name(), entry.summary()].map(str::to_owned);
        format!("{title}\n{}", console::table("  ", &entries.iter().map(row).collect::<Vec<_>>()))
    };
    let sections = catalog::entries().chunk_by(|a, b| a.language() == b.language()).map(section);
    console::print(sections.collect::<Vec<_>>().join("\n"))
}
