//! Reads affine maps, such as `affine_map<(d0)[s0] -> (-d0 + 20, s0)>`.

use super::Parser;
use super::cursor::{Parsed, fail};
use crate::limits;
use foldwork_diagnostic::Span;

pub(crate) struct Map {
    /// Its dimensions and symbols, together.
    pub(crate) operands: usize,
    /// Each in postfix order.
    pub(crate) results: Vec<Vec<Term>>,
    pub(crate) span: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Term {
    Operand(usize),
    Number(i64),
    Add,
    Mul,
    FloorDiv,
    CeilDiv,
    Mod,
}

impl Map {
    /// For each result, the dimension that it is, or nothing if it is 0. No dimension may come twice.
    pub(crate) fn projection(&self) -> Option<Vec<Option<usize>>> {
        let mut axes = Vec::new();
        for result in &self.results {
            axes.push(match result[..] {
                [Term::Operand(axis)] if !axes.contains(&Some(axis)) => Some(axis),
                [Term::Number(0)] => None,
                _ => return None,
            });
        }
        Some(axes)
    }
}

/// A map that is being read.
struct Reading<'a> {
    names: Vec<&'a str>,
    terms: Vec<Term>,
    /// How many more operands it may have.
    room: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn affine_map(&mut self) -> Parsed<Map> {
        let start = self.cursor;
        let (operands, results) = self.through_alias(|parser| {
            ["affine_map", "<"].iter().try_for_each(|mark| parser.cursor.expect(mark))?;
            let name = |parser: &mut Self| Ok(parser.cursor.expect_word("a name")?.text);
            let mut names = parser.list("(", ")", name)?;
            if parser.cursor.sees("[") {
                names.extend(parser.list("[", "]", name)?);
            }
            parser.cursor.expect("->")?;
            let mut map = Reading { names, terms: Vec::new(), room: limits::MAP_TERMS };
            let results = parser.list("(", ")", |parser| {
                parser.affine_sum(&mut map).map(|()| std::mem::take(&mut map.terms))
            })?;
            parser.cursor.expect(">").map(|()| (map.names.len(), results))
        })?;
        Ok(Map { operands, results, span: self.cursor.span_from(start) })
    }

    fn affine_sum(&mut self, map: &mut Reading) -> Parsed<()> {
        self.affine_product(map)?;
        loop {
            let negates = self.cursor.eat("-");
            if !negates && !self.cursor.eat("+") {
                return Ok(());
            }
            self.affine_product(map)?;
            if negates {
                map.terms.extend([Term::Number(-1), Term::Mul]);
            }
            map.terms.push(Term::Add);
        }
    }

    fn affine_product(&mut self, map: &mut Reading) -> Parsed<()> {
        let words = [("floordiv", Term::FloorDiv), ("ceildiv", Term::CeilDiv), ("mod", Term::Mod)];
        self.affine_atom(map)?;
        loop {
            let operator = match words.iter().find(|word| self.cursor.eat_keyword(word.0)) {
                Some(word) => word.1,
                None if self.cursor.eat("*") => Term::Mul,
                None => return Ok(()),
            };
            self.affine_atom(map)?;
            map.terms.push(operator);
        }
    }

    fn affine_atom(&mut self, map: &mut Reading) -> Parsed<()> {
        let span = self.cursor.clone().token().span;
        let Some(room) = map.room.checked_sub(1) else {
            return fail(format!("an affine map is limited to {} terms", limits::MAP_TERMS), span);
        };
        map.room = room;
        if self.cursor.eat("-") {
            self.affine_atom(map)?;
            map.terms.extend([Term::Number(-1), Term::Mul]);
        } else if self.cursor.eat("(") {
            self.affine_sum(map)?;
            self.cursor.expect(")")?;
        } else if self.cursor.sees_digit() {
            map.terms.push(Term::Number(self.cursor.natural()? as i64));
        } else {
            let word = self.cursor.expect_word("a dimension or a number")?;
            let Some(operand) = map.names.iter().position(|name| *name == word.text) else {
                return fail(format!("the map has no `{}`", word.text), word.span);
            };
            map.terms.push(Term::Operand(operand));
        }
        Ok(())
    }
}
