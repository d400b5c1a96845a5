//! Parses terms and lists of constraints.

use super::parser::Parser;
use super::tokens::{Parsed, Token};
use super::{Comparison, Kind, Name, Relation, Term};
use crate::{Binary, hints, limits};
use foldwork_diagnostic::Diagnostic;

const PRECEDENCE: [[(&str, Binary); 2]; 2] =
    [[("+", Binary::Add), ("-", Binary::Sub)], [("*", Binary::Mul), ("/", Binary::Div)]];

/// Terms with relations between them. A bare name in `0 <= i, j, k < N` has no relation.
struct Run {
    terms: Vec<Term>,
    relations: Vec<Relation>,
}

impl Parser<'_> {
    pub(super) fn term(&mut self) -> Parsed<Term> {
        let term = self.chain(0)?;
        // An output's element is a term too, and is followed by its value.
        if self.depth > 0 || !self.tokens.at("=") {
            self.refuse_foreign(hints::instead_of)?;
        }
        Ok(term)
    }

    /// A subscript, or one side of a comparison in a constraint.
    fn bound(&mut self) -> Parsed<Term> {
        let term = self.chain(0)?;
        self.refuse_foreign(hints::in_index).map(|()| term)
    }

    /// An operator of another language may not follow a term.
    fn refuse_foreign(&self, hint: fn(&str) -> Option<&'static str>) -> Parsed<()> {
        match hint(self.tokens.current()) {
            // Such a name starts the next statement, after a missing `;`.
            Some(_) if self.tokens.token == Token::Name && self.tokens.second() == "=" => Ok(()),
            Some(help) => Err(self.tokens.expected("`+`, `-`, `*` or `/`").help(help)),
            None => Ok(()),
        }
    }

    fn chain(&mut self, level: usize) -> Parsed<Term> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.operand() };
        let first = self.chain(level + 1)?;
        let mut rest = Vec::new();
        while let Some(&(_, operator)) = operators.iter().find(|(text, _)| self.tokens.eat(text)) {
            rest.push((operator, self.chain(level + 1)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        let span = first.span.to(self.tokens.last);
        Ok(Term { kind: Kind::Chain(Box::new(first), rest), span })
    }

    fn operand(&mut self) -> Parsed<Term> {
        let start = self.tokens.span;
        self.operands += 1;
        self.depth += 1;
        limits::at_most(limits::OPERANDS, self.operands, "operands in one statement", start)?;
        limits::at_most(limits::NESTING, self.depth, "levels of nesting", start)?;
        let kind = if self.tokens.eat("-") {
            Kind::Negate(Box::new(self.operand()?))
        } else if self.tokens.eat("(") {
            let inner = self.term()?;
            self.tokens.expect(")")?;
            inner.kind
        } else if self.tokens.token == Token::Number {
            self.tokens.number()?;
            Kind::Number(self.tokens.slice(start).to_owned())
        } else {
            self.named()?
        };
        self.depth -= 1;
        Ok(Term { kind, span: start.to(self.tokens.last) })
    }

    fn named(&mut self) -> Parsed<Kind> {
        const OPERAND: &str = "a number, a name or `(`";
        let starts_operand = |text: &str| text.starts_with(|c: char| c.is_ascii_alphanumeric());
        let is_negation = ["!", "~"].contains(&self.tokens.current())
            || self.tokens.at("not") && starts_operand(self.tokens.second());
        if let Some(help) = hints::instead_of("not").filter(|_| is_negation) {
            return Err(self.tokens.expected(OPERAND).help(help));
        }
        let name = self.tokens.name(OPERAND)?;
        if self.tokens.at("[") {
            return Ok(Kind::Subscript(name, self.subscripts()?));
        }
        if !self.tokens.eat("(") {
            return Ok(Kind::Name(name.text));
        }
        let arguments = self.separated(Parser::term)?;
        self.tokens.expect(")")?;
        Ok(Kind::Apply(name, arguments))
    }

    /// `[a][b]...`, at least one.
    pub(super) fn subscripts(&mut self) -> Parsed<Vec<Term>> {
        let mut subscripts = Vec::new();
        while subscripts.is_empty() || self.tokens.at("[") {
            self.tokens.expect("[")?;
            subscripts.push(self.bound()?);
            if self.tokens.at(",") {
                return Err(self.tokens.expected("`]`").help("write `A[i][j]`, not `A[i,j]`"));
            }
            self.tokens.expect("]")?;
        }
        limits::at_most(limits::RANK, subscripts.len(), "dimensions", self.tokens.last)?;
        Ok(subscripts)
    }

    pub(super) fn constraints(&mut self, indices: &[Name]) -> Parsed<Vec<Comparison>> {
        let start = self.tokens.span;
        let runs = self.separated(Parser::run)?;
        let mut comparisons = Vec::new();
        let mut rest = &runs[..];
        while let Some(run) = rest.first() {
            let before = &runs[..runs.len() - rest.len()];
            if let Some((taken, shared)) = shared_bounds(rest, indices)
                && !(taken == 2 && bounded_apart(before, rest, indices))
            {
                comparisons.extend(shared);
                rest = &rest[taken..];
                continue;
            }
            if run.relations.is_empty() {
                let error = Diagnostic::error("expected a constraint, such as `0 <= i < N`");
                let rule = "`a <= i,j < b` bounds both names only if `a` and `b` have no index";
                return Err(error.at(run.terms[0].span).note(rule));
            }
            let pairs = run.terms.windows(2).zip(&run.relations);
            comparisons
                .extend(pairs.map(|(pair, &relation)| compare(&pair[0], relation, &pair[1])));
            rest = &rest[1..];
        }
        let span = start.to(self.tokens.last);
        limits::at_most(limits::CONSTRAINTS, comparisons.len(), "constraints", span)?;
        Ok(comparisons)
    }

    fn run(&mut self) -> Parsed<Run> {
        let mut run = Run { terms: vec![self.bound()?], relations: Vec::new() };
        loop {
            run.relations.push(match self.tokens.current() {
                "<" => Relation::Less,
                "<=" => Relation::AtMost,
                "=" | "==" => Relation::Equal,
                ">=" => Relation::AtLeast,
                ">" => Relation::Greater,
                "," | ")" => return Ok(run),
                _ if run.relations.is_empty() => return Err(self.tokens.expected("a comparison")),
                _ => return Ok(run),
            });
            self.tokens.advance();
            run.terms.push(self.bound()?);
        }
    }
}

/// Reads the first runs as `a <= i, j, k < b`, if they are that. Also says how many runs it took.
fn shared_bounds(runs: &[Run], indices: &[Name]) -> Option<(usize, Vec<Comparison>)> {
    let end = 1 + runs[1..].iter().position(|run| !run.relations.is_empty())?;
    let ([low, first], [last, high]) = (&runs[0].terms[..], &runs[end].terms[..]) else {
        return None;
    };
    let (before, after) = (runs[0].relations[0], runs[end].relations[0]);
    let rising = |relation| match relation {
        Relation::Less | Relation::AtMost => Some(true),
        Relation::Greater | Relation::AtLeast => Some(false),
        Relation::Equal => None,
    };
    let is_index = |text: &str| indices.iter().any(|index| index.text == text);
    let between = runs[1..end].iter().map(|run| &run.terms[0]);
    let names: Vec<&Term> = [first].into_iter().chain(between).chain([last]).collect();
    let shared = rising(before)? == rising(after)?
        && !low.mentions(&is_index)
        && !high.mentions(&is_index)
        && names.iter().all(|term| matches!(&term.kind, Kind::Name(text) if is_index(text)));
    let bounds = |name| [compare(low, before, name), compare(name, after, high)];
    shared.then(|| (end + 1, names.into_iter().flat_map(bounds).collect()))
}

/// Whether the first two runs are `a <= i, j < b`, and others give `i` and `j` their missing bounds.
/// Then the two are separate. Bounds that only tie indices together, as in a band, do not show that.
fn bounded_apart(before: &[Run], runs: &[Run], indices: &[Name]) -> bool {
    let is_index = |text: &str| indices.iter().any(|index| index.text == text);
    // Each is a lesser term and a greater.
    let mut orders: Vec<[&Term; 2]> = Vec::new();
    for run in before.iter().chain(&runs[2..]) {
        for (pair, relation) in run.terms.windows(2).zip(&run.relations) {
            if !matches!(relation, Relation::Greater | Relation::AtLeast) {
                orders.push([&pair[0], &pair[1]]);
            }
            if !matches!(relation, Relation::Less | Relation::AtMost) {
                orders.push([&pair[1], &pair[0]]);
            }
        }
    }
    let bounds = |name: &Term, side: usize| -> Vec<&Term> {
        let is_name = |text: &str| matches!(&name.kind, Kind::Name(own) if own == text);
        let naming = orders.iter().filter(|order| order[side].mentions(&is_name));
        naming.map(|order| order[1 - side]).collect()
    };
    let falls = usize::from(matches!(runs[0].relations[0], Relation::Greater | Relation::AtLeast));
    let (first, last) = (bounds(&runs[0].terms[1], falls), bounds(&runs[1].terms[0], 1 - falls));
    !first.is_empty()
        && !last.is_empty()
        && first.iter().chain(&last).any(|bound| !bound.mentions(&is_index))
}

fn compare(left: &Term, relation: Relation, right: &Term) -> Comparison {
    Comparison { left: left.clone(), relation, right: right.clone() }
}
