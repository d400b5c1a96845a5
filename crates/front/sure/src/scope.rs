//! Gives terms their meaning, as index forms or as values.

use crate::syntax::{Kind, Name, Term};
use crate::{Binary, Element, Expr, Node, System, Tap, Tensor, Unary, limits};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_poly::Affine;

pub(crate) enum Problem {
    Error(Diagnostic),
    /// Both factors of a product vary.
    Product([Affine; 2], Span),
}

impl From<Diagnostic> for Problem {
    fn from(error: Diagnostic) -> Problem {
        Problem::Error(error)
    }
}

/// Reads a term as an affine form, given the form that each name stands for.
pub(crate) fn affine(
    term: &Term,
    lookup: &impl Fn(&str, Span) -> Result<Affine, Diagnostic>,
) -> Result<Affine, Problem> {
    let error = |message: String| Problem::Error(Diagnostic::error(message).at(term.span));
    let too_large = || error("this integer is too large: the limit is 2^60".to_owned());
    let form = match &term.kind {
        Kind::Number(text) if text.bytes().all(|byte| byte.is_ascii_digit()) => {
            Affine::from(text.parse::<i64>().map_err(|_| too_large())?)
        }
        Kind::Number(text) => {
            let help = format!("a float is an input: `input T[1]; data T = {text};`");
            let error = Diagnostic::error(format!("expected an integer, found `{text}`"));
            return Err(error.at(term.span).help(help).into());
        }
        Kind::Name(name) => lookup(name, term.span)?,
        Kind::Negate(operand) => -affine(operand, lookup)?,
        Kind::Chain(first, rest) => {
            rest.iter().try_fold(affine(first, lookup)?, |left, (operator, right)| {
                let right = affine(right, lookup)?;
                match (operator, left.as_constant(), right.as_constant()) {
                    _ if left.overflowed() => Err(too_large()),
                    (Binary::Add, ..) => Ok(left + right),
                    (Binary::Sub, ..) => Ok(left - right),
                    (Binary::Mul, Some(factor), _) => Ok(right * factor),
                    (Binary::Mul, _, Some(factor)) => Ok(left * factor),
                    (Binary::Mul, ..) => Err(Problem::Product([left, right], term.span)),
                    _ => Err(error("an index, a bound or a size cannot divide".to_owned())),
                }
            })?
        }
        Kind::Apply(name, _) | Kind::Subscript(name, _) => {
            let rule = "only indices, parameters and integers can";
            return Err(error(format!(
                "`{}` cannot appear in an index or a size: {rule}",
                name.text
            )));
        }
    };
    let mut entries = form.terms().map(|(_, factor)| factor).chain([form.constant()]);
    let fits = entries.all(|entry| entry.unsigned_abs() <= limits::MAGNITUDE as u64);
    drop(entries);
    if fits { Ok(form) } else { Err(too_large()) }
}

/// Where a value stands, which decides what it may read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Site {
    Equation,
    Input,
    Output,
}

/// The names declared so far.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) system: &'a System,
    pub(crate) has_indices: bool,
}

impl Scope<'_> {
    pub(crate) fn affine(self, term: &Term) -> Result<Affine, Problem> {
        affine(term, &|name, span| match (self.index(name), self.parameter(name)) {
            (Some(index), _) if self.has_indices => Ok(Affine::column(index)),
            (_, Some(parameter)) => Ok(self.system.parameters[parameter].form.clone()),
            (Some(_), _) => {
                Err(Diagnostic::error(format!("a size cannot use the index `{name}`")).at(span))
            }
            _ => Err(unknown("index or parameter", name, span)
                .help(format!("declare a parameter before its use: `{name} = 4;`"))),
        })
    }

    pub(crate) fn affines(self, terms: &[Term]) -> Result<Vec<Affine>, Problem> {
        terms.iter().map(|term| self.affine(term)).collect()
    }

    /// Goes on past a bad operand, so that every one is reported.
    pub(crate) fn value(self, term: &Term, site: Site, problems: &mut Vec<Problem>) -> Expr {
        let expr = Expr { span: term.span, ..Expr::default() };
        let mut builder = Builder { scope: self, site, expr, problems };
        builder.add(term);
        builder.expr
    }

    /// The element `name[subscripts]` of `tensors[tensor]`.
    pub(crate) fn element(
        self,
        (tensor, declared): (usize, &Tensor),
        subscripts: &[Term],
        span: Span,
    ) -> Result<Element, Problem> {
        let (name, rank) = (&declared.name, declared.extents.len());
        if subscripts.len() != rank {
            let error = miscount(name, rank, "subscript", subscripts.len(), span);
            return Err(error.label(declared.span, "declared here").into());
        }
        Ok(Element { tensor, subscripts: self.affines(subscripts)?, span })
    }

    pub(crate) fn index(self, name: &str) -> Option<usize> {
        self.system.indices.iter().position(|index| index == name)
    }

    pub(crate) fn parameter(self, name: &str) -> Option<usize> {
        self.system.parameters.iter().position(|parameter| parameter.name == name)
    }

    pub(crate) fn variable(self, name: &str) -> Option<usize> {
        self.system.variables.binary_search_by(|variable| variable.name.as_str().cmp(name)).ok()
    }

    pub(crate) fn input(self, name: &str) -> Option<usize> {
        self.system.inputs.iter().position(|input| input.name == name)
    }
}

pub(crate) fn unknown(what: &str, name: &str, span: Span) -> Diagnostic {
    Diagnostic::error(format!("unknown {what} `{name}`")).at(span)
}

fn miscount(name: &str, wanted: usize, what: &str, given: usize, span: Span) -> Diagnostic {
    let plural = if wanted == 1 { "" } else { "s" };
    Diagnostic::error(format!("`{name}` takes {wanted} {what}{plural}, not {given}")).at(span)
}

type Call = fn(&[usize]) -> Node;

/// Each function's name, its number of arguments, and its node.
const FUNCTIONS: [(&str, usize, Call); 8] = [
    ("abs", 1, |x| Node::Unary(Unary::Abs, x[0])),
    ("exp", 1, |x| Node::Unary(Unary::Exp, x[0])),
    ("gt", 2, |x| Node::Binary(Binary::Gt, x[0], x[1])),
    ("log", 1, |x| Node::Unary(Unary::Log, x[0])),
    ("max", 2, |x| Node::Binary(Binary::Max, x[0], x[1])),
    ("min", 2, |x| Node::Binary(Binary::Min, x[0], x[1])),
    ("select", 3, |x| Node::Select(x[0], x[1], x[2])),
    ("sqrt", 1, |x| Node::Unary(Unary::Sqrt, x[0])),
];

struct Builder<'a> {
    scope: Scope<'a>,
    site: Site,
    expr: Expr,
    problems: &'a mut Vec<Problem>,
}

impl Builder<'_> {
    fn add(&mut self, term: &Term) -> usize {
        let node = match &term.kind {
            Kind::Number(text) => {
                let rounded = text.parse().unwrap_or(f64::NAN);
                let long = text.parse().ok().filter(|&n: &i64| i128::from(n) != rounded as i128);
                self.expr.long_literals.extend(long.map(|n| (self.expr.nodes.len(), n)));
                Ok(Node::Number(rounded))
            }
            Kind::Name(name) => self.name(name, term.span).map_err(Problem::from),
            Kind::Negate(operand) => Ok(Node::Unary(Unary::Neg, self.add(operand))),
            Kind::Chain(first, rest) => {
                return rest.iter().fold(self.add(first), |left, (operator, right)| {
                    let right = self.add(right);
                    self.push(Node::Binary(*operator, left, right))
                });
            }
            Kind::Apply(name, arguments) => self.apply(name, arguments, term.span),
            Kind::Subscript(name, subscripts) => self.read(name, subscripts, term.span),
        };
        let node = node.map_err(|problem| self.problems.push(problem));
        self.push(node.unwrap_or(Node::Number(f64::NAN)))
    }

    fn push(&mut self, node: Node) -> usize {
        self.expr.nodes.push(node);
        self.expr.nodes.len() - 1
    }

    fn name(&self, name: &str, span: Span) -> Result<Node, Diagnostic> {
        let unknown = || unknown("value", name, span);
        match (self.scope.index(name), self.scope.parameter(name), name) {
            (Some(_), ..) if self.site == Site::Equation => {
                let message = format!("an equation cannot use the index `{name}` as a value");
                let help =
                    format!("declare `input Idx[N]; data Idx = iota;` and read `Idx[{name}]`");
                Err(Diagnostic::error(message).at(span).help(help))
            }
            (Some(index), ..) => Ok(Node::Index(index)),
            (_, Some(parameter), _) => Ok(Node::Parameter(parameter)),
            _ if self.scope.variable(name).is_some() => {
                let indices = self.scope.system.indices.join(",");
                Err(unknown().help(format!("a variable is read at a point: `{name}({indices})`")))
            }
            _ if self.scope.input(name).is_some() => {
                Err(unknown().help(format!("a tensor is read at an element: `{name}[0]`")))
            }
            (.., "inf") => Ok(Node::Number(f64::INFINITY)),
            (.., "nan") => Ok(Node::Number(f64::NAN)),
            _ => Err(unknown()),
        }
    }

    /// A variable hides the function of its name, unless only the function takes these arguments.
    fn apply(&mut self, name: &Name, arguments: &[Term], span: Span) -> Result<Node, Problem> {
        let (text, given, rank) = (name.text.as_str(), arguments.len(), self.scope.system.rank());
        match (self.scope.variable(text), FUNCTIONS.iter().find(|function| function.0 == text)) {
            (Some(variable), _) if given == rank => self.tap(variable, arguments, span),
            (_, Some(&(_, wanted, call))) if given == wanted => {
                Ok(call(&arguments.iter().map(|term| self.add(term)).collect::<Vec<_>>()))
            }
            (Some(_), _) => Err(miscount(text, rank, "coordinate", given, span).into()),
            (_, Some(function)) => Err(miscount(text, function.1, "argument", given, span).into()),
            (None, None) if self.scope.input(text).is_some() => {
                let help = format!("`{text}` is a tensor, and is read in brackets: `{text}[i]`");
                Err(unknown("variable or function", text, name.span).help(help).into())
            }
            (None, None) => {
                let functions = FUNCTIONS.map(|function| function.0).join(", ");
                let note = format!("a variable needs an equation; the functions are {functions}");
                let error = unknown("variable or function", text, name.span).note(note);
                Err(crate::hints::instead_of(text).into_iter().fold(error, Diagnostic::help).into())
            }
        }
    }

    fn tap(&mut self, variable: usize, coordinates: &[Term], span: Span) -> Result<Node, Problem> {
        if self.site == Site::Input {
            return Err(Diagnostic::error("an input face cannot read a variable").at(span).into());
        }
        let tap = Tap { variable, map: self.scope.affines(coordinates)?, span };
        let same = |a: &Tap, b: &Tap| a.variable == b.variable && a.map == b.map;
        Ok(Node::Tap(intern(&mut self.expr.taps, tap, same)))
    }

    fn read(&mut self, name: &Name, subscripts: &[Term], span: Span) -> Result<Node, Problem> {
        let Some(input) = self.scope.input(&name.text) else {
            let help = match self.site {
                _ if self.scope.variable(&name.text).is_some() => {
                    format!("`{0}` is a variable, and is read in parentheses: `{0}(i)`", name.text)
                }
                Site::Equation => format!(
                    "read it on an input face, or declare `input {}[..];` before the system",
                    name.text
                ),
                Site::Input | Site::Output => "an input is declared before its use".to_owned(),
            };
            return Err(unknown("input", &name.text, name.span).help(help).into());
        };
        let read =
            self.scope.element((input, &self.scope.system.inputs[input]), subscripts, span)?;
        let same = |a: &Element, b: &Element| a.tensor == b.tensor && a.subscripts == b.subscripts;
        Ok(Node::Read(intern(&mut self.expr.reads, read, same)))
    }
}

/// The position of an item in a list, to which it is added if it is new.
pub(crate) fn intern<T>(list: &mut Vec<T>, item: T, same: impl Fn(&T, &T) -> bool) -> usize {
    list.iter().position(|known| same(known, &item)).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
