use crate::lower;
use foldwork_ir::{Stmt, each_stmt};

/// The loops and arrays of a function of `x`, `y` and `n`, in order.
fn outline(body: &str) -> String {
    let kernel = lower(&format!("def f(x, y, n):\n{body}")).unwrap().kernel;
    let mut words = Vec::new();
    each_stmt(&kernel.body, &mut |stmt| match stmt {
        Stmt::Parallel(_) => words.push("parallel".to_owned()),
        Stmt::Fold(fold) => words.push(format!("fold{}", fold.states.len())),
        Stmt::Alloc(_) => words.push("array".to_owned()),
        _ => {}
    });
    words.join(" ")
}

fn is_checked(body: &str) -> bool {
    !lower(&format!("def f(x, y, n):\n s = k = 0\n{body}\n return s")).unwrap().faults.is_empty()
}

#[test]
fn an_index_that_follows_from_the_sizes_has_no_check() {
    for body in [
        " for i in range(len(x)): s += x[i] * y[i] + x[-1] + x[-i - 1] + x[i - 1] + x[i // 2]",
        " for i in range(len(x) - 1, 0, -2): s += x[i] - x[i - 1]",
        " for i in range(0, len(x), n): s += x[i]",
        " for i in range(len(x)):\n  if i + 1 < len(x): s += x[i + 1]",
        " for i in range(len(x)):\n  for j in range(max(0, i - n), min(len(x), i + n)): s += x[j]",
        " for i in range(n):\n  for j in range(n): s += x[i * n + j]",
        " for i in range(len(x)): s += x[(i * 7) % len(x)] + y[i & 15]",
        " for v in x:\n  if v > 0:\n   s += y[k]\n   k += 1",
        " while k < len(x):\n  s += x[k]\n  k += 2",
        " for v in y:\n  if 0 <= v < len(x): s += x[v]",
        " for v in y: s += x[min(max(v, 0), len(x) - 1)]",
        " while k < len(x):\n  j = k + 1\n  while j < len(x) and x[j] == x[k]: j += 1\n  k = j + 1",
    ] {
        assert!(!is_checked(body), "{body}");
    }
}

#[test]
fn an_index_that_may_be_bad_has_one() {
    for body in [
        " for v in y: s += x[v]",
        " for i in range(len(x)): s += x[i + 1]",
        " for v in y:\n  if v < len(x): s += x[v]",
        " for v in y:\n  if v >= 0 and v + 1 < len(x): s += x[v]",
        " for v in x:\n  k += 1\n  s += x[k]",
        " for v in y: s += x[min(abs(v), len(x) - 1)]",
    ] {
        assert!(is_checked(body), "{body}");
    }
}

#[test]
fn independent_iterations_are_found() {
    for (body, loops) in [
        (" for i in range(len(x)): x[i] = x[i] * y[i]", "parallel parallel"),
        (" for i in range(n): x[2 * i], x[2 * i + 1] = y[i], 0", "parallel parallel"),
        (" i = 0\n while i < len(x):\n  x[i] *= 2\n  i += 1", "parallel parallel"),
        (" for i in range(n): x[i] = x[i + 1]", "parallel fold0"),
        (" for i in range(n): x[2 * i] = x[2 * i + 2]", "parallel fold0"),
        (" for i in range(n):\n  for j in range(n): x[j] += y[i, j]", "parallel fold0 parallel"),
        (
            " out = np.empty(n)\n for i in range(n): out[i] = x[y[i]]\n return out",
            "parallel fold1 fold1",
        ),
    ] {
        assert_eq!(outline(body), loops, "{body}");
    }
}

#[test]
fn the_first_elements_of_an_array_are_returned_with_no_copy() {
    let body = " out, k = np.empty(len(x)), 0\n for v in x:\n  if v > 0:\n   out[k] = v\n   k += 1\n return out[:k]";
    assert_eq!(outline(body), "fold1");
}

#[test]
fn a_range_from_the_data_has_a_version_with_no_check() {
    let body = " s = 0\n for i in range(y[0], y[1]): s += x[i]\n return s";
    assert_eq!(outline(body), "fold1 fold2");
}

#[test]
fn a_store_in_both_arms_needs_no_branch() {
    let text = "def f(x):\n for i in range(len(x)):\n  if x[i] > 0: x[i] = 1\n  else: x[i] = 2";
    each_stmt(&lower(text).unwrap().kernel.body, &mut |stmt| {
        assert!(!matches!(stmt, Stmt::If { .. }))
    });
}

#[test]
fn loops_that_feed_each_other_are_fused() {
    let sum = "\n s = 0.0\n for v in t: s += v\n return s";
    for (producer, loops) in [
        (" for i in range(n): t[i] = x[i + 1] - x[i]", "fold1"),
        (" m = 0.0\n for i in range(n):\n  m = 0.5 * m + x[i]\n  t[i] = m", "fold2"),
        (" for i in range(n): t[i] = x[i]\n t[0] = 0", "array parallel fold1"),
    ] {
        assert_eq!(outline(&format!(" t = np.empty(n)\n{producer}{sum}")), loops, "{producer}");
    }
}

#[test]
fn a_recurrence_through_memory_becomes_states() {
    let body = " for i in range(2, n): x[i] = x[i - 1] - 0.5 * x[i - 2]";
    assert_eq!(outline(body), "parallel parallel fold2");
}

#[test]
fn ranks_and_integers_follow_from_the_uses() {
    let text = "def f(a, k, w, t, d=2):\n r, c = a.shape\n return a[k[0], r - w] + t * d";
    let kernel = lower(text).unwrap().kernel;
    let inputs = kernel
        .inputs()
        .map(|id| &kernel.arena[id])
        .map(|it| format!("{} {} {}", it.name, it.ty, it.shape.len()));
    assert_eq!(inputs.collect::<Vec<_>>(), ["a f64 2", "k i64 1", "t f64 0"]);
    assert_eq!(kernel.arena[*kernel.params.last().unwrap()].name, "w");
}

#[test]
fn an_array_that_is_written_tile_by_tile_is_filled_only_past_the_last() {
    let is_filled = |inner: &str| {
        let head = "def f(x, n):\n out = np.empty(len(x))\n for start in range(0, len(x), 8):";
        let kernel = lower(&format!("{head}\n  {inner}\n return out")).unwrap().kernel;
        let fill = kernel.body.iter().find_map(Stmt::range).unwrap();
        kernel.arena.as_int(fill.start) == Some(0)
    };
    for (inner, expected) in [
        ("for k in range(min(8, len(x) - start)): out[start + k] = x[start]", false),
        ("for i in range(start, min(start + 8, len(x))): out[i] = x[start]", false),
        ("for k in range(min(7, len(x) - start)): out[start + k] = x[start]", true),
        ("for k in range(1, min(8, len(x) - start)): out[start + k] = x[start]", true),
        ("for i in range(start, min(start + 8, len(x))): out[i] += x[start]", true),
        ("for i in range(start, min(start + 8, len(x))):\n   if x[i]: out[i] = 1", true),
    ] {
        assert_eq!(is_filled(inner), expected, "{inner}");
    }
}

#[test]
fn a_scan_reads_an_array_of_the_functions_own_as_it_does_an_argument() {
    let pins = |step: &str| {
        let head = "def f(x, n):\n t, out = x.copy(), np.empty_like(x)\n t[0, 0] = 0";
        let loops = " for r in range(len(x)):\n  s = 0.0\n  for c in range(x.shape[1]):";
        let text = format!("{head}\n{loops}\n   s += t[r, c]\n   {step}\n return out, t");
        let mut count = 0;
        each_stmt(&lower(&text).unwrap().kernel.body, &mut |stmt| {
            count += usize::from(matches!(stmt, Stmt::Let { .. }))
        });
        count
    };
    assert_eq!(pins("out[r, c] = s"), 0);
    assert_eq!(pins("t[r, c] = s"), 1);
}
