//! The functions of `helpers.wgsl`, of which a module gets those that it calls.

use std::collections::HashSet;

const HELPERS: &str = include_str!("helpers.wgsl");

/// The file has a blank line between items, and each item uses only those before it.
pub(crate) fn helpers_for(text: &str) -> String {
    let mut wanted: HashSet<&str> = names(text).collect();
    let mut chosen = Vec::new();
    for item in HELPERS.trim_end().rsplit("\n\n") {
        let code = item.lines().skip_while(|line| line.starts_with("//"));
        let mut names = code.flat_map(names);
        if names.next().is_some_and(|own| wanted.contains(own)) {
            wanted.extend(names);
            chosen.push(item);
        }
    }
    chosen.into_iter().rev().flat_map(|item| [item, "\n\n"]).collect()
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.starts_with("fw_"))
}
