//! `explain` speaks in the program's own names.

use crate::bench::Bench;

#[test]
fn no_built_in_program_shows_a_name_of_the_compilers() {
    let bench = Bench::new();
    for entry in foldwork::catalog::entries() {
        let out = bench.run(&format!("foldwork explain {}", entry.name())).out;
        let guarded = format!(
            "{}/../../../docs/SURE/guarded/{}.sure",
            env!("CARGO_MANIFEST_DIR"),
            entry.name()
        );
        let text = std::fs::read_to_string(guarded).unwrap_or_default() + entry.text();
        let words = out.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
        let names = words.map(|word| word.trim_matches('.')).filter(|word| {
            word.starts_with(char::is_alphabetic)
                && word.contains(['_', '.'])
                && *word != entry.name()
        });
        let foreign: Vec<&str> = names.filter(|name| !text.contains(name)).collect();
        assert!(foreign.is_empty(), "{foreign:?} in\n{out}");
        assert!(out.starts_with(entry.name()) || !cfg!(feature = "filters"), "{}", entry.name());
    }
}

#[test]
fn a_loop_that_runs_backwards_counts_the_negative_of_its_index() {
    let spec = "N = 4; input X[N];
        system ((j) | 0 <= j < N) { minus_s(j) = minus_s(j+1) + X[j] * X[N-1-j]; }
        input ((j) | j = N) : minus_s(j) = 0;
        output S[1] ((j) | j = 0) : S[0] = minus_s(j);";
    let out = Bench::new().write("back.sure", spec).ok("foldwork explain back.sure");
    for part in ["1 - N <= -j < 1", "minus_s (line 2): a sum of X[j] * X[(N - j) - 1]"] {
        assert!(out.contains(part), "{out}");
    }
}
