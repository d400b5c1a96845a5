//! Errors, as the user reads them.

use crate::{check, text};

#[track_caller]
fn assert_reports(spec: &str, values: &[(&str, i64)], parts: &[&str]) {
    let errors = check(spec, values).err().unwrap_or_else(|| panic!("no error in\n{spec}"));
    for part in parts {
        assert!(errors.contains(part), "`{part}` is missing from\n{errors}");
    }
}

/// Each row spoils the catalog's `sum` in one place.
#[test]
fn each_mistake_is_named() {
    let rows = [
        ("N = 4", "N = 4.9", "expected an integer, found `4.9`"),
        ("N = 4", "N = 99999999999999999999", "the limit is 2^60"),
        ("N = 4;", "N = 4", "expected `;` after this"),
        ("N = 4;", "N = 4; N = 5;", "`N` is declared twice"),
        ("N = 4;", "", "unknown index or parameter `N`"),
        ("1, 2,", "1.5.2,", "`1.5.2` is not a number"),
        ("[1, 1]", "[1x, 1]", "found `1x`"),
        ("[1, 1]", "[1]", "tau has length 1, but the system has rank 2"),
        ("tau =", "data X = 1; tau =", "data for `X` is given twice"),
        ("tau =", "boundary s = 0; tau =", "the `boundary` syntax is retired"),
        ("tau =", "/* tau =", "no `*/`"),
        ("+ x(i,j-1)", "+ i", "an equation cannot use the index `i`"),
        ("+ x(i,j-1)", "+ X[i]", "unknown input `X`"),
        ("+ x(i,j-1)", "+ y(i,j)", "unknown variable or function `y`"),
        ("+ x(i,j-1)", "+ x(i)", "`x` takes 2 coordinates, not 1"),
        ("+ x(i,j-1)", "+ gt(1)", "`gt` takes 2 arguments, not 1"),
        ("+ x(i,j-1)", "+ x(i*j,j)", "an index cannot multiply an index"),
        ("+ x(i,j-1)", "+ x(i/2,j)", "cannot divide"),
        ("+ x(i,j-1)", "− 1", "found `−`"),
        ("+ x(i,j-1)", "+ x(i,j-2)", "no equation or input face defines x(0,-2)"),
        ("+ x(i,j-1)", "+ s(i,j)", "dependence cycle: s(0,0) depends on itself"),
        ("    s(i,j) =", "    s(j,i) =", "expected the system's indices, (i,j)"),
        ("    s(i,j) =", "    s(i,j | i > 1) = 0; s(i,j) =", "two of them define s(2,0)"),
        ("= X[i]", "= X[i+1]", "X[4] is out of range"),
        ("= X[i]", "= X[i][j]", "`X` takes 1 subscript, not 2"),
        ("= X[i]", "= s(i,j)", "an input face cannot read a variable"),
        ("S[0]", "S[i]", "S[3] is out of range"),
        ("S[0]", "T[0]", "expected an element of the output `S`"),
        ("i = N-1, 0 <= j < 1", "i = N-1, j = 0", "exactly one equality"),
        ("i = -1,", "-1 <= i < 0,", "exactly one equality"),
        ("i = N-1, 0 <= j < 1", "N-1 <= i < N, j = 0", "ambiguous"),
        ("i = N-1", "i = 1", "cuts through the domain"),
        ("i = -1, 0 <= j < 1", "i = -1, 0 <= j", "`j` has no upper bound"),
        (
            "tau =",
            "input ((i,j) | i = 0-1, 0 <= j < 2) : s(i,j) = 1; tau =",
            "two input faces define s(-1,0)",
        ),
    ];
    for (good, bad, message) in rows {
        assert_reports(&text("sum").replacen(good, bad, 1), &[], &[message, "test.sure:"]);
    }
}

#[test]
fn another_languages_operator_comes_with_what_to_write() {
    let rows = [
        ("+ x(i,j-1)", "== 1", "`select(a - b, 0, 1)`"),
        ("+ x(i,j-1)", "+ select(x(i,j-1) = 1, 2, 3)", "`select(a - b, 0, 1)`"),
        ("+ x(i,j-1)", "+ (x(i,j-1) != 1)", "`select(a - b, 1, 0)`"),
        ("+ x(i,j-1)", "> 0", "`gt(a, b)`"),
        ("+ x(i,j-1)", "+ x(i,j-1) ** 2", "`x * x`"),
        ("+ x(i,j-1)", "+ pow(x(i,j-1), 2)", "`x * x`"),
        ("+ x(i,j-1)", "+ x(i,j-1) % 2", "`a - a / b * b`"),
        ("+ x(i,j-1)", "+ x(i,j-1) // 2", "`//` starts a comment"),
        ("+ x(i,j-1)", "+ abs(x(i,j-1) // 2)", "`//` starts a comment"),
        ("+ x(i,j-1)", "+ select(gt(1, 0) and gt(2, 0), 1, 0)", "`select(a, b, 0)`"),
        ("+ x(i,j-1)", "&& 1", "`select(a, b, 0)`"),
        ("+ x(i,j-1)", "or 1", "`select(a, 1, b)`"),
        ("+ x(i,j-1)", "+ not x(i,j-1)", "`select(a, 0, 1)`"),
        ("+ x(i,j-1)", "+ not(x(i,j-1))", "`select(a, 0, 1)`"),
        ("+ x(i,j-1)", "+ !x(i,j-1)", "`select(a, 0, 1)`"),
        ("+ x(i,j-1)", "if 1 else 0", "`select(c, x, y)`"),
        ("+ x(i,j-1)", "+ isnan(x(i,j-1))", "`1 - max(gt(x, 0), gt(1, x))`"),
        ("= X[i]", "= X[i % 2]", "two indices"),
        ("i = -1,", "i = -1 and", "a comma"),
        ("i = -1,", "i != -1,", "one with `>`"),
    ];
    for (good, bad, help) in rows {
        assert_reports(&text("sum").replacen(good, bad, 1), &[], &["help: ", help]);
    }
}

#[test]
fn several_errors_come_in_one_run() {
    let syntax = text("sum").replace("= x(i,j-1)", "= *").replace("i = -1", "i ? -1");
    assert_reports(&syntax, &[], &["found `*`", "found `?`"]);
    let meaning = text("sum").replace("X[i]", "X[i-1]").replace("s(i-1,j)", "s(i+1,j)");
    assert_reports(
        &meaning,
        &[],
        &["X[-1] is out of range", "at (i,j) = (0,-1)", "defines s(4,0)"],
    );
}

#[test]
fn witnesses_are_found_at_any_size() {
    let huge = [("N", 1_000_000_000_000)];
    assert_reports(
        &text("sum").replace("X[i]", "X[i+1]"),
        &huge,
        &["X[1000000000000] is out of range"],
    );
    let cycles = "N = 9; system ((i) | 0 <= i < N) { v(i | 0 < i < N-2) = v(i+2) + v(i-1);
        v(i | i = 0) = 0; v(i | i >= N-2) = 0; }";
    assert_reports(cycles, &huge, &["dependence cycle"]);
}

#[test]
fn a_cycle_too_long_to_find_is_undecided() {
    let ring = "N = 9; system ((i) | 0 <= i < N) { v(i | i > 0) = v(i-1); v(i | i = 0) = v(N-1); }";
    assert_reports(ring, &[], &["dependence cycle", "(3 more)"]);
    let warnings = check(ring, &[("N", 1 << 40)]).unwrap().warnings;
    assert!(warnings[0].message.contains("undecided"));
}

#[test]
fn bad_flux_of_the_files_tau_is_a_warning() {
    let warnings = check(&text("sum").replace("[1, 1]", "[-1, 1]"), &[]).unwrap().warnings;
    assert!(warnings[0].message.contains("input face has non-negative flux"));
    assert!(warnings[1].message.contains("output face has non-positive flux"));
}

#[test]
fn limits_are_named() {
    let with = |value: String| text("sum").replace("= X[i]", &format!("= {value}"));
    assert_reports(&with("(".repeat(100_000)), &[], &["levels of nesting: the limit is 100"]);
    assert_reports(&with("-".repeat(100_000)), &[], &["levels of nesting: the limit is 100"]);
    assert_reports(&with("1+".repeat(100_000)), &[], &["the limit is 4096"]);
    assert_reports("system ((a,b,c,d,e,f,g,h,i) | a < 1) {}", &[], &["indices: the limit is 8"]);
    assert_reports(&";".repeat(2000), &[], &["only the first 32 errors"]);
    assert_reports("", &[], &["the file has no system"]);
}

#[test]
fn no_damage_to_a_file_causes_a_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let whole = text("fir");
    let mut refused = 0;
    for _ in 0..400 {
        let (at, length) = (rng.usize(..whole.len()), rng.usize(..4));
        let filler = rng.choice(["", "(", "}", ";", "-", "9", "*N", ",", "=", "n"]).unwrap();
        let damaged = format!("{}{filler}{}", &whole[..at], whole.get(at + length..).unwrap_or(""));
        refused += usize::from(check(&damaged, &[]).is_err());
    }
    assert!(refused > 200);
}
