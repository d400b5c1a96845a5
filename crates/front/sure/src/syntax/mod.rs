//! A file as it is written. No name is looked up here.

mod parser;
mod term;
mod tokens;
mod transpose;

pub(crate) use parser::parse;

use crate::{Binary, Data};
use foldwork_diagnostic::Span;

#[derive(Clone, Debug)]
pub(crate) struct File {
    pub(crate) statements: Vec<Statement>,
}

impl File {
    pub(crate) fn parameters(&self) -> impl DoubleEndedIterator<Item = (&Name, &Term)> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::Parameter(name, value) => Some((name, value)),
            _ => None,
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Parameter(Name, Term),
    System(Region, Vec<Assignment>),
    Input(Option<Declaration>, Option<(Region, Assignment)>),
    /// The first term is the element that is written.
    Output(Declaration, Region, Term, Term),
    Tau(Vec<i64>, Span),
    /// The last is for [`Tensor::large_integers`](crate::Tensor::large_integers).
    Data(Name, Data, Option<std::sync::Arc<[i64]>>),
}

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub(crate) text: String,
    pub(crate) span: Span,
}

/// `X[M][N]`
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub(crate) name: Name,
    pub(crate) extents: Vec<Term>,
    /// The extents as written.
    pub(crate) shape: String,
    pub(crate) span: Span,
}

/// `((i,j) | constraints)`, or the `(i,j | constraints)` of an equation.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub(crate) indices: Vec<Name>,
    pub(crate) comparisons: Vec<Comparison>,
    pub(crate) span: Span,
}

/// `v(i,j | constraints) = value`
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub(crate) variable: Name,
    pub(crate) region: Region,
    pub(crate) value: Term,
}

#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub(crate) left: Term,
    pub(crate) relation: Relation,
    pub(crate) right: Term,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Less,
    AtMost,
    Equal,
    AtLeast,
    Greater,
}

/// An index form or a value: the two share a grammar.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// The text is known to be a number.
    Number(String),
    Name(String),
    Negate(Box<Term>),
    /// Operators of one precedence, from left to right. A list, so that length is not depth.
    Chain(Box<Term>, Vec<(Binary, Term)>),
    /// A tap or a call.
    Apply(Name, Vec<Term>),
    Subscript(Name, Vec<Term>),
}

impl Term {
    /// Whether some bare name in the term passes the test.
    pub(crate) fn mentions(&self, test: &impl Fn(&str) -> bool) -> bool {
        match &self.kind {
            Kind::Number(_) => false,
            Kind::Name(name) => test(name),
            Kind::Negate(term) => term.mentions(test),
            Kind::Chain(first, rest) => {
                first.mentions(test) || rest.iter().any(|(_, term)| term.mentions(test))
            }
            Kind::Apply(_, terms) | Kind::Subscript(_, terms) => {
                terms.iter().any(|term| term.mentions(test))
            }
        }
    }
}
