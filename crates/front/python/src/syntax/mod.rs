//! The syntax tree of the subset. Ruff parses all of Python, and `convert` refuses the rest.

mod convert;
mod counted;
mod live;
mod refusals;
mod size;

pub(crate) use convert::{expression, function, imports, span_of};
pub(crate) use ruff_python_ast::{BoolOp, CmpOp, Operator, UnaryOp};

use foldwork_diagnostic::{Diagnostic, Span};
use std::collections::BTreeSet;

pub(crate) type Names = BTreeSet<String>;

pub(crate) struct Function {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Vec<Stmt>,
    /// The parameters, and every name that the body assigns.
    pub(crate) locals: Names,
    /// Every name that the body reads.
    pub(crate) reads: Names,
}

pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) span: Span,
    pub(crate) default: Option<Expr>,
    pub(crate) is_keyword_only: bool,
}

pub(crate) struct Stmt {
    pub(crate) span: Span,
    pub(crate) kind: StmtKind,
}

pub(crate) enum StmtKind {
    Assign(Vec<Expr>, Expr),
    Update(Expr, Operator, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Loop(Loop),
    Break,
    Continue,
    Return(Expr),
    Raise(Exception),
    /// Raises unless the condition holds: an `assert`, or an `if` around a lone `raise`.
    Check(Expr, Exception),
    Evaluate(Expr),
}

pub(crate) struct Loop {
    pub(crate) head: Head,
    pub(crate) body: Vec<Stmt>,
    /// The names that it assigns, and that a later step or the code after it may read.
    pub(crate) carried: Names,
    /// Those of them that the code after it may read.
    pub(crate) outliving: Names,
}

pub(crate) enum Head {
    For { target: Expr, over: Expr },
    While(Expr),
}

pub(crate) struct Exception {
    pub(crate) class: String,
    pub(crate) message: String,
}

pub(crate) struct Expr {
    pub(crate) span: Span,
    pub(crate) kind: ExprKind,
}

pub(crate) enum ExprKind {
    Number(foldwork_ir::Value),
    Text(String),
    None,
    /// What an `import` binds, by its dotted path.
    Imported(String),
    Name(String),
    Attribute(Box<Expr>, String),
    Subscript(Box<Expr>, Box<Expr>),
    /// The start, the stop and the step, each `None` if left out.
    Slice(Box<[Expr; 3]>),
    Tuple(Vec<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Compare(Box<Expr>, Vec<(CmpOp, Expr)>),
    Logic(BoolOp, Box<Expr>, Box<Expr>),
    /// The condition, the value where it holds, and the value elsewhere.
    Conditional(Box<[Expr; 3]>),
    Call(Box<Expr>, Vec<Expr>, Vec<(String, Expr)>),
}

impl Expr {
    pub(crate) fn operands(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Number(_) | Text(_) | None | Imported(_) | Name(_) => Vec::new(),
            Attribute(a, _) | Unary(_, a) => vec![a],
            Subscript(a, b) | Binary(_, a, b) | Logic(_, a, b) => vec![a, b],
            Slice(three) | Conditional(three) => three.iter().collect(),
            Tuple(items) => items.iter().collect(),
            Compare(first, rest) => rest.iter().map(|(_, each)| each).chain([&**first]).collect(),
            Call(callee, positional, named) => {
                named.iter().map(|(_, each)| each).chain(positional).chain([&**callee]).collect()
            }
        }
    }
}

/// Where a block first assigns a name.
pub(crate) fn assignment(block: &[Stmt], name: &str) -> Option<Span> {
    block.iter().find_map(|stmt| match &stmt.kind {
        StmtKind::If(_, then, otherwise) => {
            assignment(then, name).or_else(|| assignment(otherwise, name))
        }
        StmtKind::Loop(each) => assignment(&each.body, name),
        _ => live::assigned(std::slice::from_ref(stmt)).contains(name).then_some(stmt.span),
    })
}

/// Whether a `break` in `block` ends the loop that it is the body of.
pub(crate) fn breaks(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match &stmt.kind {
        StmtKind::If(_, then, otherwise) => breaks(then) || breaks(otherwise),
        kind => matches!(kind, StmtKind::Break),
    })
}

/// The statements of a file.
pub(crate) fn parse(text: &str) -> Result<ruff_python_ast::Suite, Diagnostic> {
    size::check(text)?;
    let parsed = ruff_python_parser::parse_module(text).map_err(|error| {
        Diagnostic::error(format!("invalid Python: {}", error.error)).at(span_of(&error.location))
    })?;
    Ok(parsed.into_suite())
}
