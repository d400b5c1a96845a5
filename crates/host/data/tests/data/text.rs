use crate::values;
use foldwork_data::{Dialect, Error, Loaded, Location, Wanted};

fn read_as(text: impl AsRef<[u8]>, column: Option<&str>, wanted: Wanted) -> Result<Loaded, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.csv");
    std::fs::write(&path, text).unwrap();
    foldwork_data::read(&[Location { path, column: column.map(str::to_owned) }], wanted)
}

fn read(text: impl AsRef<[u8]>, column: Option<&str>, rank: usize) -> Result<Loaded, Error> {
    read_as(text, column, Wanted { rank, ..Wanted::default() })
}

fn refusal(text: &str, column: Option<&str>, rank: usize) -> String {
    match read(text, column, rank) {
        Ok(loaded) => panic!("{text:?} was read as {:?}", values(&loaded)),
        Err(error) => error.to_string(),
    }
}

fn dialect(words: &[&str]) -> Dialect {
    let given =
        |name: &str| words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
    let count = |name| given(name).map(|value| value.parse().unwrap());
    Dialect {
        skip: count("skip").unwrap_or(0),
        skip_last: count("skip-last").unwrap_or(0),
        header: count("header"),
        row_names: count("row-names"),
        separator: given("separator").map(|mark| mark.as_bytes()[0]),
        decimal: given("decimal").map(|mark| mark.as_bytes()[0]),
        keeps_empty_rows: given("empty-rows").map(|word| word == "keep"),
        keeps_totals: given("totals").map(|word| word == "keep"),
    }
}

fn spell(loaded: &Loaded) -> String {
    let numbers: Vec<String> = loaded.array.numbers().map(|number| number.to_string()).collect();
    let width = loaded.array.shape().get(1).copied().unwrap_or(numbers.len().max(1));
    numbers.chunks(width).map(|row| row.join(" ")).collect::<Vec<_>>().join(" / ")
}

#[test]
fn each_table_is_read_rightly_or_refused() {
    let mut failures = Vec::new();
    let cases = include_str!("tables.txt").lines();
    for case in cases.filter(|line| !line.is_empty() && !line.starts_with("//")) {
        let [text, how, expected] = case.split('¦').collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let text = text.trim_end().replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t");
        let (words, expected): (Vec<_>, _) = (how.split_whitespace().collect(), expected.trim());
        let mut readings: Vec<&str> = words.iter().copied().filter(|w| !w.contains('=')).collect();
        readings.extend(readings.is_empty().then_some("vector"));
        for reading in readings {
            let rank = if reading == "matrix" { 2 } else { 1 };
            let wanted = Wanted { rank, dialect: dialect(&words), ..Wanted::default() };
            match (read_as(&text, reading.strip_prefix(':'), wanted), expected.strip_prefix("! ")) {
                (Ok(loaded), None) if spell(&loaded) == expected => {}
                (Err(error), Some(cause)) if error.to_string().contains(cause) => {}
                (found, _) => {
                    failures.push(format!("{case}\n  {reading}: {:?}", found.map(|it| spell(&it))))
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_encoding_is_detected() {
    let wide = "\u{feff}a\tb\r\n1\t2\r\n3\t4\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(values(&read(wide.collect::<Vec<u8>>(), Some("b"), 1).unwrap()), [2.0, 4.0]);
    assert_eq!(
        values(&read("\u{feff}1\n2\u{a0}\n1\u{202f}000\n", None, 1).unwrap()),
        [1.0, 2.0, 1e3]
    );
    let western =
        ["Temp (°C)", "I (µA)", "Größe", "Durée", "Price (€)", "£", "m²", "µs", "Año", "±"];
    for name in western {
        let text = format!("Time,{name}\r\n0,1.5\r\n1,2\r\n");
        let loaded = read(encoding_rs::WINDOWS_1252.encode(&text).0, Some(name), 1);
        assert_eq!(loaded.map(|loaded| values(&loaded)), Ok(vec![1.5, 2.0]), "{name}");
    }
    let japanese = encoding_rs::SHIFT_JIS.encode("時間,温度の平均\r\n0,1.5\r\n").0;
    assert_eq!(values(&read(japanese, Some("温度の平均"), 1).unwrap()), [1.5]);
    assert!(refusal("1\0\0\0", None, 1).contains("binary"));
    assert!(refusal("PK\x03\x04", None, 1).contains("ZIP"));
}

#[test]
fn a_missing_value_and_an_empty_table_get_a_warning() {
    for (text, line) in
        [("a,b\nx,\ny,2\n", Some(2)), ("a,b\n1,2\n,\n3,2\n", Some(3)), ("a,b", None)]
    {
        assert_eq!(read(text, Some("b"), 1).unwrap().warnings[0].line, line, "{text:?}");
    }
}

#[test]
fn a_name_finds_its_header_below_any_preamble() {
    let preamble: String = (0..12_000).map(|n| format!("key {n};{n:99}\n")).collect();
    assert_eq!(
        values(&read(format!("{preamble}t,v\n0,1.5\n1,2\n"), Some("v"), 1).unwrap()),
        [1.5, 2.0]
    );
}

#[test]
fn what_is_held_back_may_span_windows() {
    let row = format!("{},1\n", "k".repeat(99));
    let text = format!(
        "k,v\n{}{}{}",
        row.repeat(20_000),
        format!(",{:9}\n", "").repeat(120_000),
        row.repeat(20_000)
    );
    let dialect = Dialect { skip: 15_000, skip_last: 15_000, ..Dialect::default() };
    let loaded = read_as(text, Some("1"), Wanted { rank: 1, dialect, ..Wanted::default() });
    let found = values(&loaded.unwrap());
    assert_eq!((found.len(), found.iter().filter(|x| x.is_nan()).count()), (130_001, 120_000));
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
    let alphabet = [
        "1", "2.5", ",", ";", " ", "\t", "\n", "\n", "\r", "\"", "#", "a", "é", "-", "0", "%",
        "\"\"",
    ];
    let mut state = 1u64;
    let mut draw = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    for _ in 0..5000 {
        let text: String = (0..draw(16)).map(|_| alphabet[draw(alphabet.len())]).collect();
        let column = [None, Some("0"), Some("1"), Some("a")][draw(4)];
        let options = [
            "",
            "",
            "header=0",
            "header=1",
            "header=3",
            "skip=1",
            "skip-last=1",
            "row-names=1",
            "empty-rows=keep",
        ];
        let dialect = dialect(&[options[draw(options.len())]]);
        if let Ok(loaded) =
            read_as(&text, column, Wanted { rank: 1 + draw(2), dialect, ..Wanted::default() })
        {
            assert_eq!(
                values(&loaded).len(),
                loaded.array.shape().iter().product::<usize>(),
                "{text:?}"
            );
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
    assert!(error.contains(&format!(":{line}: \"x\" is not a number")), "{error}");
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
    assert!(error.contains(":2: one row or one column is needed"), "{error}");
}

#[test]
fn numbers_of_any_length_are_rounded_as_rust_rounds_them() {
    let mut state = 7u64;
    let spell = |n: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let value = (state as i64 >> (15 + n % 48)) as f64 / 1e3 / (1 + n % 7) as f64;
        format!("{value:.*}", n % 19)
    };
    let cells: Vec<String> = (2..20_000).map(spell).collect();
    let expected: Vec<u64> =
        cells.iter().map(|cell| cell.parse::<f64>().unwrap().to_bits()).collect();
    let text: String = cells.iter().map(|cell| format!("row;{cell}\n")).collect();
    for text in [text.replace('.', ","), text] {
        let found = values(&read(text, Some("1"), 1).unwrap());
        assert!(found.iter().map(|x| x.to_bits()).eq(expected.iter().copied()));
    }
}
