//! Users' text, made safe for a terminal.

use std::borrow::Cow;

/// Escapes what a terminal would obey, but for line feeds and tabs. The escapes are JSON's.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_command(c) && c != '\n' && c != '\t')
}

/// Likewise for a name or a label, which must stay on its line.
pub fn printable_line(text: &str) -> Cow<'_, str> {
    escape(text, is_command)
}

/// A control character, or one that reverses the text after it.
fn is_command(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, is_escaped: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_escaped) {
        return text.into();
    }
    let spell = |c| if is_escaped(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    text.chars().map(spell).collect()
}
