use crate::values;
use foldwork_data::{Error, Loaded, Location};

fn read(text: impl AsRef<[u8]>, column: Option<&str>, rank: usize) -> Result<Loaded, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.csv");
    std::fs::write(&path, text).unwrap();
    crate::read(&path, column, rank)
}

fn refusal(text: &str, column: Option<&str>, rank: usize) -> String {
    match read(text, column, rank) {
        Ok(loaded) => panic!("{text:?} was read as {:?}", values(&loaded)),
        Err(error) => error.to_string(),
    }
}

#[test]
fn one_row_or_one_column_is_a_vector() {
    for text in [
        "1.5\n-2\n30\n",
        "1.5\r\n-2\r\n30",
        "1.5\r-2\r30\r",
        "\u{feff}1.5\n-2\n30\n",
        "1.5,-2,30",
        "1.5, -2, 30,\n",
        "  1.5  -2   3e1 \n",
        "1.5\t-2\t+30\n",
        "1,5;-2;30\n",
        "1,5 -2,0 30\n",
        "a,b,c\n1.5,-2,30\n",
        "value\n1.5\n\n-2\n \n30\n\n",
        "Run 3\n\nvalue\n1.5\n-2\n30\n",
        "Readings, March; site A\n1.5\n-2\n30\n",
        "# made on 1 2 3\n# value\n1.5\n# pause\n-2\n30\n",
        "\"value\"\n\"1.5\"\n\"-2\"\n\"30\"\n",
        "\"1,5\"\n\u{2212}2\n30\u{a0}\n",
        ",1.5,,\n,,,\n,-2,,\n,30,,\n",
        "value\n1,5\n-2\n30\n",
        "value\n1,5\n-2,0\n30,0\n",
    ] {
        let loaded = read(text, None, 1).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(values(&loaded), [1.5, -2.0, 30.0], "{text:?}");
        assert_eq!(loaded.array.shape(), [3]);
    }
}

#[test]
fn a_column_is_picked_by_name_or_number_whatever_the_others_hold() {
    for text in [
        "when,volts,note\n2024-01-01 10:00,1.5,ok\n2024-01-02 10:00,-2,\n",
        "when;volts;note\na, b;1,5;x\nc;-2;y\n",
        "when;volts\n1,2;1.5\n3,4;-2.000\n",
        "sep=;\nwhen;volts\na;1,5\nb;-2\n",
        "when\tvolts\tnote\nRoom 3\t1,5\t\nRoom 4\t-2\tx\n",
        "when,volts,change,percent\nJan,1.5,-,-\nFeb,-2,3,4\n",
        "when|volts\na|1.5\nb|-2\n",
        "# when volts\n1 1.5\n2 -2\n",
        "Bench log,,\nSamples,2,\n,,\nwhen,volts,amps\ns,V,A\n1,1.5,7\n,,\n2,-2,8\n",
        "Bench log\nSamples,2\nwhen,volts,amps\n1,1.5,7\n2,-2,8\n",
        "when,\" Volts \",note\n\"a,\"\"b\"\"\n3\",1.5,5\" pipe\nc,\"-2\",\"open\n",
        "when,volts,note\na,1.5\nb,-2,late\n",
    ] {
        for column in ["volts", "1"] {
            let loaded = read(text, Some(column), 1).unwrap_or_else(|e| panic!("{text:?}: {e}"));
            assert_eq!(values(&loaded), [1.5, -2.0], "{text:?}");
        }
    }
    assert_eq!(values(&read(",0\n0,7\n1,8\n", Some("1"), 1).unwrap()), [7.0, 8.0]);
    let years = read("land,2023,2024\na,1,2\nb,3,4\n", Some("2024"), 1).unwrap();
    assert_eq!(values(&years), [2.0, 4.0]);
}

#[test]
fn utf16_and_a_legacy_header_are_read() {
    let wide = "\u{feff}a\tb\r\n1\t2\r\n3\t4\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(values(&read(wide.collect::<Vec<u8>>(), Some("b"), 1).unwrap()), [2.0, 4.0]);
    assert_eq!(values(&read(b"\xb0C\n1\n2\n", None, 1).unwrap()), [1.0, 2.0]);
}

#[test]
fn a_table_is_a_matrix() {
    for text in ["1,2,3\n4,5,6\n", "title\na b c\n1 2 3\n\n4 5 6", "1;2;3;\r\n4;5;6;\r\n"] {
        let loaded = read(text, None, 2).unwrap();
        assert_eq!(loaded.array.shape(), [2, 3]);
        assert_eq!(values(&loaded), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    }
}

#[test]
fn a_blank_cell_is_nan_with_a_warning() {
    for (text, line) in [("a,b\nx,\ny,2\n", 2), ("a,b\n1,NA\n3,2\n", 2), ("1,\n3,2\n", 1)] {
        let loaded = read(text, Some("1"), 1).unwrap();
        assert!(matches!(values(&loaded)[..], [nan, 2.0] if nan.is_nan()), "{text:?}");
        assert_eq!(loaded.warnings[0].line, Some(line));
    }
}

#[test]
fn a_row_of_totals_is_pointed_out() {
    let loaded = read("item,n\na,1\nb,2\nTotal,3\n\n", Some("n"), 1).unwrap();
    assert!(loaded.warnings[0].to_string().contains(":4: the last row is labelled \"Total\""));
}

#[test]
fn what_may_be_a_lost_value_is_pointed_out() {
    for (text, warning) in [
        ("about 1.5\n2\n3\n", Some(":1: \"about 1.5\" is read as a header")),
        ("12 kg\n2\n3\n", Some(":1: \"12 kg\" is read as a header")),
        ("Run 3\n2\n3\n", None),
        ("v\n1\n\"\"\n2\n3\n", Some(":3: empty rows are passed over")),
        ("1\r\n2\r\n\r\n3\r\n", Some(":3: empty rows are passed over")),
        ("v\n\n1\n2\n3\n\n\n", None),
        ("1\r\r\n2\r\r\n3\r\r\n", None),
        ("", Some("no rows of numbers")),
        ("v\n", Some("no rows of numbers")),
    ] {
        let found = read(text, None, 1).unwrap().warnings.first().map(Error::to_string);
        assert_eq!(found.is_some(), warning.is_some(), "{text:?}: {found:?}");
        assert!(found.unwrap_or_default().contains(warning.unwrap_or_default()), "{text:?}");
    }
}

#[test]
fn no_rows_make_an_empty_vector() {
    for (text, column) in [("", None), ("\n\n", None), ("a;b\n", Some("b")), ("a\n", None)] {
        assert_eq!(read(text, column, 1).unwrap().array.shape(), [0], "{text:?}");
    }
}

#[test]
fn a_doubtful_file_is_refused_with_its_cause_and_line() {
    for (text, column, cause) in [
        ("1\n2\nthree\n4\n", None, "table.csv:3: \"three\" is not a number"),
        ("1.2.3\n4\n5\n", None, ":1: \"1.2.3\" is not a number"),
        ("hello\nworld\n", None, ":2: \"world\" is not a number"),
        ("a,b\n1,oops\n3,4\n", Some("b"), ":2: \"oops\" is not a number"),
        ("a,b\n1,2\n3,4\n", None, "named \"a\", \"b\""),
        ("1,5\n2,5\n", None, "decimal marks"),
        ("a,b\n1,2\n3,4\n", Some("c"), "no column \"c\""),
        ("a,b\n1,2\n3,4\n", Some("2"), "no column \"2\""),
        ("a,a\n1,2\n", Some("a"), "both named"),
        ("a,b\n1,2\n3\n4,5\n", Some("b"), ":3: \"3\" has 1 cell"),
        ("a,b\n1,2\n1,234,5\n4,5\n", Some("b"), ":3: \"1,234,5\" has 3 cells"),
        ("a,b\nx,\"1,234\"\ny,5\n", Some("b"), "decimals or thousands"),
        ("a;b\nx;1.234\ny;5,5\n", Some("b"), "one decimal mark"),
        ("a;b\n0,5;7\n2;1.200\n", Some("b"), ":3: \"0,5\" has a comma and \"1.200\""),
        ("", Some("b"), "the file is empty"),
        ("a;b\nx;1.234,5\ny;5,5\n", Some("b"), ":2: \"1.234,5\" is not a number; write"),
        ("a,b\nx,1,5\ny,2,5\n", Some("b"), "2 names and the rows have 3"),
        ("#DIV/0!\n4\n5\n", None, ":1: \"#DIV/0!\" is not a number"),
        ("oops,2\n3,4\n5,6\n", Some("0"), ":1: \"oops\" is not a number"),
        ("1\0\0\0", None, "binary"),
        ("PK\x03\x04", None, "ZIP"),
    ] {
        let message = refusal(text, column, 1);
        assert!(message.contains(cause), "{text:?}: {message}");
    }
    assert!(refusal("1,2,3\n4,5\n6,7,8\n", None, 2).contains(":2:"));
}

#[test]
fn a_path_that_exists_as_typed_wins() {
    let folder = tempfile::tempdir().unwrap();
    let (plain, odd) = (folder.path().join("a.csv"), folder.path().join("a.csv:x"));
    std::fs::write(&plain, "").unwrap();
    assert_eq!(
        Location::parse(odd.as_os_str()),
        Location { path: plain, column: Some("x".into()) }
    );
    std::fs::write(&odd, "").unwrap();
    assert_eq!(Location::parse(odd.as_os_str()), Location { path: odd, column: None });
}

#[test]
fn no_mixture_of_the_special_characters_panics() {
    let alphabet = ["1", "2.5", ",", ";", " ", "\t", "\n", "\n", "\r", "\"", "#", "a", "é", "-"];
    let mut state = 1u64;
    let mut draw = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    for _ in 0..3000 {
        let text: String = (0..draw(16)).map(|_| alphabet[draw(alphabet.len())]).collect();
        let column = [None, Some("0"), Some("1"), Some("a")][draw(4)];
        if let Ok(loaded) = read(&text, column, 1 + draw(2)) {
            assert_eq!(values(&loaded).len(), loaded.array.shape().iter().product(), "{text:?}");
        }
    }
}

/// A window of text is 1 MiB, so these cross a few, each time at another place in a row.
#[test]
fn rows_and_quotes_may_span_windows() {
    let filler = "long, \"\"quoted\"\"\r\nand broken ".repeat(40);
    let row =
        |n: usize| format!("\"{filler}{}\",{n}\r\n{}", "é".repeat(n % 50), "\r\n".repeat(n % 2));
    let text: String = ["note,n\r\n".to_owned()].into_iter().chain((0..2500).map(row)).collect();
    let utf16: Vec<u8> =
        "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        assert!(
            values(&read(bytes, Some("n"), 1).unwrap()).into_iter().eq((0..2500).map(f64::from))
        );
    }
    let line = text.lines().count() + 1;
    let error = refusal(&format!("{text}\"stray,x\r\n"), Some("n"), 1);
    assert!(error.ends_with(&format!(":{line}: \"x\" is not a number")), "{error}");
}

#[test]
fn a_vector_on_one_line_may_span_windows() {
    let cells: Vec<String> = (0..60_000).map(|n| format!("{n:036}.5")).collect();
    let expected = || (0..60_000).map(|n| f64::from(n) + 0.5);
    for text in [
        cells.join(", "),
        format!("Title\n,,\"{}\",,\n\n# end\n", cells.join("\",\"")),
        format!(" {}\r\n", cells.join(" \t")),
    ] {
        assert!(values(&read(&text, None, 1).unwrap()).into_iter().eq(expected()));
    }
    let gap = read(format!("{},,1", cells.join(",")), None, 1).unwrap();
    assert_eq!((gap.array.shape(), gap.warnings.len()), (&[60_002][..], 1));
    let error = refusal(&format!("{0}\n{0}\n", cells.join(",")), None, 1);
    assert!(error.contains("this table has 60000 columns"), "{error}");
}

#[test]
fn rows_that_are_passed_over_below_the_header_get_a_warning() {
    for text in
        ["name,v\nx,pending\nz,pending\ny,6\nc,7\n", "name v\nNew York 5\nParis 6\nRome 7\n"]
    {
        let loaded = read(text, Some("v"), 1).unwrap();
        assert_eq!(values(&loaded), [6.0, 7.0]);
        assert!(loaded.warnings[0].to_string().contains(":2: the rows from here"), "{text:?}");
    }
}

#[test]
fn a_header_of_years_may_have_a_title() {
    let loaded = read("Report\n\nk,2021,2022\na,1,5\nb,2,6\n", Some("2022"), 1).unwrap();
    assert_eq!(values(&loaded), [5.0, 6.0]);
}
