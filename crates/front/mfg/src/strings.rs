//! Translated labels, from a package's `strings.json`.

use crate::Package;
use std::collections::HashMap;
use std::io::ErrorKind;

/// The text for each ID in the user's language, or else in English.
pub(crate) fn read(package: &Package, locale: &str) -> Result<HashMap<String, String>, String> {
    let bytes = match package.read("strings.json") {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(HashMap::new()),
        bytes => bytes.map_err(|error| error.to_string())?,
    };
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let mut languages: HashMap<String, HashMap<String, String>> =
        serde_json::from_slice(json).map_err(|error| error.to_string())?;
    Ok(["en", language(locale)].into_iter().filter_map(|l| languages.remove(l)).flatten().collect())
}

/// The key in `strings.json` for a locale such as `ja_JP.UTF-8`.
fn language(locale: &str) -> &str {
    let mut parts = locale.split(['_', '-', '.', '@']);
    match (parts.next().unwrap_or_default(), parts.next()) {
        ("zh", Some("Hant" | "TW" | "HK" | "MO")) => "zh_Hant",
        ("zh", _) => "zh_Hans",
        (language, _) => language,
    }
}
