//! What to say of the Python that is outside the subset.

use super::span_of;
use foldwork_diagnostic::{Diagnostic, Span};
use ruff_python_ast::{Expr, Stmt};

const USE_AN_ARRAY: &str = "make an array with `np.empty(n)`, and fill it in a `for` loop";

pub(super) fn refuse(what: &str, help: &str, span: Span) -> Diagnostic {
    let error = Diagnostic::error(format!("{what} cannot be compiled")).at(span);
    if help.is_empty() { error } else { error.help(help) }
}

/// Marks the first line alone, since a compound statement may be long.
pub(super) fn statement(stmt: &Stmt, text: &str) -> Diagnostic {
    let (what, help) = match stmt {
        Stmt::FunctionDef(_) => ("a nested function", "define it outside, and pass what it needs"),
        Stmt::ClassDef(_) => ("a class", ""),
        Stmt::Delete(_) => ("`del`", "leave it out: arrays are freed when the call ends"),
        Stmt::With(_) => ("`with`", "put it around the call"),
        Stmt::Match(_) => ("`match`", "write `if` and `elif`"),
        Stmt::Try(_) => ("`try`", "test for the condition with `if`, or catch around the call"),
        Stmt::Global(_) => ("`global`", "outer names can only be read; return the new value"),
        Stmt::Nonlocal(_) => ("`nonlocal`", "outer names can only be read; return the new value"),
        Stmt::For(_) => ("`async for`", ""),
        _ => ("this statement", ""),
    };
    let Span { start, end } = span_of(stmt);
    let length = text[start..end].find(['\r', '\n']).unwrap_or(end - start);
    refuse(what, help, (start..start + length).into())
}

pub(super) fn expression(expr: &Expr) -> Diagnostic {
    let (what, help) = match expr {
        Expr::List(_) => {
            ("a list", "write a tuple for a few numbers, or an array from `np.zeros(n)`")
        }
        Expr::ListComp(_) => ("a list comprehension", USE_AN_ARRAY),
        Expr::Dict(_) | Expr::DictComp(_) => ("a dict", "index an array from `np.zeros(n)`"),
        Expr::Set(_) | Expr::SetComp(_) => ("a set", "write a tuple, or an array of flags"),
        Expr::Generator(_) => ("a generator expression", "write the `for` loop"),
        Expr::Yield(_) | Expr::YieldFrom(_) => ("`yield`", USE_AN_ARRAY),
        Expr::Lambda(_) => ("`lambda`", "define the function with `def`, outside this one"),
        Expr::Named(_) => ("`:=`", "assign in a statement of its own"),
        Expr::Await(_) => ("`await`", ""),
        Expr::Starred(_) => ("unpacking with `*`", "name each element"),
        Expr::FString(_) | Expr::TString(_) => ("a formatted string", ""),
        Expr::BytesLiteral(_) => {
            ("a bytes literal", "write the byte's number, such as 44 for a comma")
        }
        Expr::NumberLiteral(_) => ("a complex number", "keep the two parts in two variables"),
        Expr::EllipsisLiteral(_) => ("`...`", "write `:` for each axis"),
        _ => ("this expression", ""),
    };
    refuse(what, help, span_of(expr))
}
