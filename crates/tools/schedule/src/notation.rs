//! Numbers and vectors as the reports print them, and JSON whose keys keep their order and whose
//! counts keep all their digits.

use crate::joined;

/// `(1,0,-1)`
pub fn tuple(vector: &[i64]) -> String {
    format!("({})", joined(vector, ","))
}

/// `[1,0,-1]`, which is also JSON if the items are.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", joined(items, ","))
}

/// The values are JSON already.
pub fn object<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let entries = entries.into_iter().map(|(key, value)| format!("{}:{value}", string(key)));
    format!("{{{}}}", joined(entries, ","))
}

pub fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn or_null(value: Option<impl ToString>) -> String {
    value.map_or("null".to_owned(), |value| value.to_string())
}

/// As C's `%g` prints it, except that a NaN has no sign, since that depends on the CPU.
pub fn general(value: f64) -> String {
    let scientific = format!("{value:.5e}");
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase();
    };
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    match exponent.parse::<i32>().expect("an exponent is a number") {
        exponent @ -4..6 => trimmed(&format!("{value:.*}", (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}
