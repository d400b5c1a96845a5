//! The options for tables, and what protects an input and the terminal.

use crate::bench::Bench;

#[test]
fn the_option_that_a_refusal_names_settles_it() {
    let bench = Bench::new();
    for (text, column, option, sum) in [
        ("0\n1.5\n4.0\n", "", "--header", "5.5"),
        ("2024\n1.5\n4.0\n", "", "--no-header", "2029.5"),
        ("Rate,1000\nGain,20\n0,1.5\n1,2\n", ":1", "--skip 2", "3.5"),
        ("k,v\na,1\nb,2\nTotal,3\n", ":v", "--skip-last 1", "3"),
        ("k,v\na,1\nTotal,1\nb,2\n", ":v", "--totals skip", "3"),
        ("k;v\na;1.234\nb;20\n", ":v", "--decimal ,", "1254"),
        ("1\n\n2\n3\n", "", "--empty-rows keep", "nan"),
        ("id,v\n7,1\n9,2\n", "", "--row-names 1", "3"),
    ] {
        bench.write("t.csv", text);
        bench.refuses(&format!("foldwork run sum t.csv{column}"), &["t.csv:", option]);
        let printed = bench.ok(&format!("foldwork run sum {option} t.csv{column}"));
        assert_eq!(printed, format!("S = {sum}\n"), "{text:?}");
    }
}

#[test]
fn an_input_is_replaced_only_with_force() {
    let bench = Bench::new();
    bench.write("y.csv", "1\n2\n").ok("foldwork run sum y.csv --out y.npy; ln -s y.npy link.npy");
    for line in
        ["y.npy --out y.npy", "y.npy --out link.npy", "y.csv -o y.csv", "- -o y.csv < y.csv"]
    {
        bench.refuses(&format!("foldwork run sum {line}"), &["this command reads it", "--force"]);
    }
    assert_eq!(bench.read("y.csv"), "1\n2\n");
    bench.ok("foldwork run sum y.csv --out y.csv --force");
    assert_eq!(bench.read("y.csv"), "3\n");
}

#[test]
#[cfg(feature = "filters")]
fn control_characters_do_not_reach_the_terminal() {
    let bench = Bench::new();
    let filter = "@title \"\x1b[2J\"\n@param_i32 n(SLIDER, label=\"\x07\u{9b}\")";
    bench.write("f\x1b.mfg", format!("{filter}\ndef result_u8 |x, y| {{ input_u8(x, y) }}"));
    bench.write("t\x1b\r.csv", "\x1b[31m,b\n1,2\n3,4\n").write("s\x1b.sure", "\x1b");
    for line in ["check f*.mfg", "run sum t*.csv", "check s*.sure", "run f*.mfg t*.csv -o a.png"] {
        let outcome = bench.run(&format!("foldwork {line} 2>&1"));
        assert!(outcome.out.contains("\\u001b"), "{outcome:?}");
        assert!(!outcome.out.contains(|c: char| c.is_control() && c != '\n'), "{outcome:?}");
    }
}
