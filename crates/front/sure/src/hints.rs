//! What to write in the place of other languages' operators and functions.

pub(crate) const COMMENT: &str =
    "`//` starts a comment; divide with `/`, which truncates under `--type i64`";

/// For a value.
pub(crate) fn instead_of(spelling: &str) -> Option<&'static str> {
    Some(match spelling {
        "==" | "=" | "eq" => {
            "write `select(a - b, 0, 1)`, which is 1 where finite a and b are equal"
        }
        "!=" | "ne" => "write `select(a - b, 1, 0)`, which is 0 where finite a and b are equal",
        ">" => "write `gt(a, b)`, which is 1 where a > b, and else 0",
        "<" | "lt" => "write `gt(b, a)`, which is 1 where a < b, and else 0",
        ">=" | "ge" => "write `1 - gt(b, a)`, which is 1 where a >= b or either is NaN",
        "<=" | "le" => "write `1 - gt(a, b)`, which is 1 where a <= b or either is NaN",
        "and" | "&&" | "&" => "write `select(a, b, 0)` for `a and b`",
        "or" | "||" | "|" => "write `select(a, 1, b)` for `a or b`",
        "not" | "!" | "~" => "write `select(a, 0, 1)` for `not a`",
        "if" | "?" | "where" => "write `select(c, x, y)`, which is x where c is not 0, and else y",
        "**" | "^" | "pow" | "power" => "there is no power: write `x * x`, or `exp(y * log(x))`",
        "%" | "mod" | "fmod" => {
            "there is no remainder: write `a - a / b * b` and run with `--type i64`, where `/` truncates"
        }
        "isnan" => "write `1 - max(gt(x, 0), gt(1, x))`, which is 1 where x is NaN",
        "isfinite" => "write `gt(inf, abs(x))`, which is 1 where x is finite",
        "isinf" => "write `gt(abs(x), 0) * (1 - gt(inf, abs(x)))`, which is 1 where x is infinite",
        _ => return None,
    })
}

/// For a subscript or a constraint, in which comparisons are at home.
pub(crate) fn in_index(spelling: &str) -> Option<&'static str> {
    Some(match spelling {
        "and" | "&&" | "&" => "write a comma between constraints that must all hold",
        "or" | "||" => "write one equation or face for each alternative",
        "!=" => "write one equation or face with `<`, and one with `>`",
        "%" | "mod" => {
            "an index has no remainder: write two indices, as in `X[2*i + j]` with `0 <= j < 2`"
        }
        "**" | "^" => "an index or a bound has no power: write a parameter, as in `M = N * N;`",
        _ => return None,
    })
}
