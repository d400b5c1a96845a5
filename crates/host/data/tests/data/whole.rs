//! Whole numbers in text keep their digits.

use foldwork_data::{Element, Location, Reader, TextType, Wanted};
use tempfile::TempDir;

fn files(texts: &[&str]) -> (TempDir, Vec<Location>) {
    let folder = tempfile::tempdir().unwrap();
    let save = |(n, text): (usize, &&str)| {
        let path = folder.path().join(format!("{n}.txt"));
        std::fs::write(&path, text).unwrap();
        Location { path, column: None }
    };
    let locations = texts.iter().enumerate().map(save).collect();
    (folder, locations)
}

fn wanted(text_type: TextType) -> Wanted {
    Wanted { rank: 1, text_type, ..Wanted::default() }
}

/// The element and the last three values, or the error.
fn read(texts: &[&str], text_type: TextType) -> String {
    match foldwork_data::read(&files(texts).1, wanted(text_type)) {
        Ok(loaded) => {
            let last = loaded.array.numbers().skip(loaded.array.shape()[0].saturating_sub(3));
            let last: Vec<String> = last.map(|number| number.to_string()).collect();
            format!("{} {}", loaded.array.encoding().element, last.join(" "))
        }
        Err(error) => error.to_string().rsplit_once('/').unwrap().1.to_owned(),
    }
}

#[test]
fn text_is_floats_unless_that_loses_digits() {
    use TextType::*;
    for (text, text_type, expected) in [
        ("9007199254740991 -3", Exact, "f64 9007199254740991 -3"),
        ("9007199254740992 1", Exact, "i64 9007199254740992 1"),
        ("-3.0 9007199254740993.0", Exact, "i64 -3 9007199254740993"),
        ("-9223372036854775808 9223372036854775807", Exact, "i64 -9223372036854775808 922"),
        ("1 18446744073709551615", Exact, "u64 1 18446744073709551615"),
        ("1e18 2", Exact, "f64 1e18 2"),
        ("1000000000000000000.000000 2", Exact, "f64 1e18 2"),
        ("9007199254740992 0.5", Exact, "f64 9007199254740992 0.5"),
        ("602214076000000000000000 1", Exact, "f64 6.02214076e23 1"),
        ("0.5\n9007199254740993", Exact, "0.txt:2: \"9007199254740993\" has more digits"),
        ("9007199254740993\nNA", Exact, "0.txt:1: \"9007199254740993\" has more digits"),
        ("9007199254740993\ninf", Exact, "0.txt:1: \"9007199254740993\" has more digits"),
        ("-1\n9223372036854775809", Exact, "0.txt:2: \"9223372036854775809\" has more digits"),
        ("18446744073709551617", Exact, "0.txt:1: \"18446744073709551617\" has more digits"),
        ("0.5 9007199254740993", Floats, "f64 0.5 9007199254740992"),
        ("9223372036854775807 -3.0 1e18", Integers, "i64 9223372036854775807 -3 10000000000"),
        ("9223372036854775808 1", Integers, "u64 9223372036854775808 1"),
        ("-1\n9223372036854775808", Integers, "0.txt:2: \"9223372036854775808\" and the other"),
        ("1\n1e30", Integers, "0.txt:2: \"1e30\" and the other"),
        ("1\n2.5", Integers, "0.txt:2: \"2.5\" is not a 64-bit integer"),
    ] {
        let found = read(&[text], text_type);
        assert!(found.starts_with(expected), "{text:?}: {found}");
    }
}

#[test]
fn the_type_holds_across_windows_and_files() {
    let (small, large) = ("-7\n".repeat(500_000), "9007199254740993\n");
    let exact = |texts: &[&str]| read(texts, TextType::Exact);
    assert_eq!(exact(&[&(small.clone() + large)]), "i64 -7 -7 9007199254740993");
    assert_eq!(exact(&["1\n2\n", large]), "i64 1 2 9007199254740993");
    assert_eq!(exact(&[large, "1\n2\n"]), "i64 9007199254740993 1 2");
    assert_eq!(exact(&["9007199254740992\n", "0.5\n"]), "f64 9007199254740992 0.5");
    assert!(exact(&[large, "0.5\n"]).starts_with("0.txt:1:"));
}

#[test]
fn a_stream_cannot_change_its_type() {
    let (_folder, locations) = files(&[&("7\n".repeat(700_000) + "9007199254740993\n")]);
    let mut reader = Reader::each([(&locations[..], wanted(TextType::Exact))]).remove(0);
    while !reader.is_done() {
        reader.release(reader.held());
        reader.step();
        assert_eq!(reader.encoding().element, Element::F64);
    }
    let error = reader.outcome().unwrap_err();
    assert!(error.line == Some(700_001) && error.message.contains("--type i64"), "{error}");
}
