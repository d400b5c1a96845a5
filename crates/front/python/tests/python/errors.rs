use crate::lower;

/// A function, the line and column of its error, and parts of the message.
const REFUSED: &[(&str, &str, &[&str])] = &[
    ("def f(x):\n  return [v for v in x]", "3:10", &["list comprehension", "np.empty"]),
    ("def f(x):\n  try:\n    pass\n  except:\n    pass", "3:3", &["`try`"]),
    ("def f(x):\n  return x[:, 1:].ravel()", "3:10", &["follow each other", "`.flatten()`"]),
    ("def f(*xs):\n  pass", "2:7", &["`*args`"]),
    ("def f(x):\n  return np.sum(x)", "3:10", &["`numpy.sum`", "`for` loop"]),
    ("def f(x):\n  return np.exp2(x)", "3:10", &["`2.0 ** x`"]),
    ("def f(x):\n  print(x)", "3:3", &["`print`"]),
    ("def f(x):\n  return x[0] + x", "3:17", &["1-D array", "write the loop"]),
    ("def f(x):\n  return x[len(x) / 2]", "3:12", &["expected an integer", "`//`"]),
    ("def f(x):\n  total = 0\n  return totl", "4:10", &["`totl` is not defined", "`total`"]),
    ("def f(x):\n  for v in x:\n    s += v", "4:5", &["`s` is read before it is assigned"]),
    ("def f(n):\n  return f(n - 1)", "3:10", &["recursive"]),
    (
        "def g(a):\n  return a.real\ndef f(x):\n  return g(x)",
        "3:10",
        &["`.real`", "called from `f`, at t.py:5"],
    ),
    ("def g(a):\n  return a\ndef f(x):\n  return g(x, b=1)", "5:17", &["no parameter `b`"]),
    ("def f(x):\n  if x:\n    return 1\n  return 1, 2", "2:5", &["on one path", "tuple of 2"]),
    ("def f(x):\n  raise ValueError(f'{x}')", "3:20", &["not constant"]),
    ("K = 1\nK += 1\ndef f(x):\n  return K", "5:10", &["`K` is not known", "set here"]),
    ("K = np.ones(3)\ndef f(x):\n  return K[0]", "2:5", &["cannot be an array"]),
    ("@cache\ndef f(x):\n  pass", "2:1", &["decorator"]),
    ("def f(x):\n  return 1 << 99999999999999999999", "3:15", &["64 bits"]),
    ("def f(x)\n  pass", "2:9", &["invalid Python"]),
];

#[test]
fn an_error_has_its_place_and_names_the_construct() {
    for (text, place, parts) in REFUSED {
        let error = lower(text).map(drop).expect_err(text);
        for part in parts.iter().copied().chain([&*format!("t.py:{place}\n")]) {
            assert!(error.contains(part), "{part} is not in\n{error}");
        }
    }
}

#[test]
fn every_construct_outside_the_subset_is_reported_at_once() {
    let error = lower("def f(x):\n  a = {}\n  del a\n  return lambda: 1").unwrap_err();
    assert_eq!(error.matches("error:").count(), 3, "{error}");
}

#[test]
fn a_function_that_nothing_calls_may_be_any_python() {
    lower("def g():\n  yield {}\nclass A: pass\nprint([1])\ndef f(x):\n  return x").unwrap();
}

#[test]
fn nesting_has_a_limit_and_overflows_no_stack() {
    let nested = |head: &str, count| {
        (1..=count).map(|n| format!("{}{head}\n", " ".repeat(n))).collect::<String>()
            + &" ".repeat(count + 1)
    };
    let calls: String =
        (0..40).map(|n| format!("def g{n}(x): return g{0}(x) + g{0}(x)\n", n + 1)).collect();
    for (text, limit) in [
        (format!("def f(x):\n{}pass", nested("for i in range(x):", 21)), "the limit is 20"),
        (format!("def f(x):\n{}pass", nested("if x:", 101)), "the limit is 100"),
        (format!("def f(x):\n if x: pass\n{}", " elif x: pass\n".repeat(5000)), "the limit is 200"),
        (format!("def f(x):\n{}", " if x:\n  if x > 1: return\n".repeat(5000)), "the limit is 200"),
        (format!("{calls}def g40(x): return x\ndef f(x): return g0(x)"), "limit of 200000"),
        (format!("A = 1\n{}def f(): return A", "A = A + 1\n".repeat(5000)), "the limit is 200"),
    ] {
        let error = lower(&text).unwrap_err();
        assert!(error.contains(limit), "{error}");
    }
    lower(&format!(
        "def f(x):\n s = 0\n{}s += i * 0.5\n return s",
        nested("for i in range(x):", 20)
    ))
    .unwrap();
    lower(&format!("def f(x): return {}x", "-".repeat(1900))).unwrap();
}
