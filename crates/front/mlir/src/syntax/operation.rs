//! Reads one operation. A custom form leaves some types implied; they are filled in here.

use super::cursor::{Parsed, Word, fail};
use super::{Operation, Parser, Properties, Statement};
use crate::ops::Op;
use crate::types::{Element, Type};
use foldwork_diagnostic::Diagnostic;

/// An operation before its operands are paired with their types.
#[derive(Default)]
struct Parts<'a> {
    operands: Vec<Word<'a>>,
    operand_types: Vec<Option<Type>>,
    results: Vec<Option<Type>>,
    properties: Properties<'a>,
    region: Vec<Statement<'a>>,
}

impl<'a> Parser<'a> {
    /// Gives nothing for an operation with an unsupported type, which has been reported.
    pub(super) fn operation(&mut self) -> Parsed<Option<Operation<'a>>> {
        let quoted = self.cursor.string();
        let Some(name) = quoted.or_else(|| self.cursor.word()) else {
            return match self.cursor.name('^') {
                Some(label) => fail("a function must be a single block", label.span),
                None if self.cursor.starts_line() && !self.cursor.at_end() => {
                    fail("expected an operation", self.cursor.token().span)
                }
                None => self.cursor.expected("an operation"),
            };
        };
        let op = Op::named(name.text).ok_or_else(|| unsupported(name))?;
        let mut parts = Parts::default();
        if quoted.is_some() {
            self.generic(&mut parts)?;
        } else {
            self.custom_head(op, &mut parts)?;
            self.custom_types(op, &mut parts)?;
        }
        self.skip_location()?;
        let Parts { operands, operand_types, results, properties, region } = parts;
        if operands.len() != operand_types.len() {
            let (wanted, given) = (operand_types.len(), operands.len());
            let noun = if wanted == 1 { "operand" } else { "operands" };
            return fail(format!("`{}` needs {wanted} {noun}, not {given}", name.text), name.span);
        }
        let operands = operands.into_iter().zip(operand_types).map(|(name, ty)| Some((name, ty?)));
        let typed = Option::zip(operands.collect(), results.into_iter().collect());
        Ok(typed.map(|(operands, results)| Operation {
            op,
            name,
            operands,
            results,
            properties,
            region,
        }))
    }

    fn generic(&mut self, parts: &mut Parts<'a>) -> Parsed<()> {
        parts.operands = self.list("(", ")", Parser::operand)?;
        self.inherent_properties(&mut parts.properties)?;
        if self.cursor.eat("(") {
            parts.region = self.braced(Parser::statements)?;
            self.cursor.expect(")")?;
        }
        self.dictionary(&mut parts.properties)?;
        self.cursor.expect(":")?;
        parts.operand_types = self.list("(", ")", Parser::type_or_report)?;
        self.cursor.expect("->")?;
        parts.results = self.result_types()?;
        Ok(())
    }

    /// Everything before the colon.
    fn custom_head(&mut self, op: Op, parts: &mut Parts<'a>) -> Parsed<()> {
        let Parts { operands, properties, .. } = parts;
        match op {
            Op::MultiReduction | Op::Reduction => {
                properties.kind = Some(self.kind()?);
                self.cursor.expect(",")?;
            }
            Op::CompareFloats | Op::CompareIntegers => {
                let quoted = self.cursor.string();
                let predicate =
                    quoted.map_or_else(|| self.cursor.expect_word("a predicate"), Ok)?;
                properties.predicate = Some(predicate);
                self.cursor.expect(",")?;
            }
            Op::Constant => {
                self.dictionary(properties)?;
                properties.value = Some(self.constant()?);
            }
            _ => {}
        }
        if !matches!(op, Op::Constant | Op::Vscale) && self.sees_operand() {
            operands.push(self.operand()?);
            while self.cursor.eat(",") && !self.cursor.sees("[") {
                operands.push(self.operand()?);
            }
        }
        if op == Op::Mask {
            parts.region = self.braced(Parser::statements)?;
        }
        self.modifiers(op, properties)?;
        let listed = [Op::MultiReduction, Op::Transpose, Op::ConstantMask, Op::Extract, Op::Insert];
        if listed.contains(&op) {
            properties.numbers = Some(self.numbers()?);
            self.modifiers(op, properties)?;
        }
        Ok(())
    }

    /// `overflow` and `exact` only make some results undefined, so ignoring them is right.
    fn modifiers(&mut self, op: Op, properties: &mut Properties<'a>) -> Parsed<()> {
        let mut ahead = self.cursor;
        if let Some(word) = ahead.word()
            && matches!(op, Op::Cast(_))
            && !matches!(word.text, "fastmath" | "overflow" | "exact")
        {
            properties.rounding = self.cursor.word();
        }
        self.cursor.eat_keyword("exact");
        if self.cursor.eat_keyword("overflow") {
            self.cursor.skip_group()?;
        }
        self.fastmath(properties)?;
        self.dictionary(properties)
    }

    /// The colon and what follows it.
    fn custom_types(&mut self, op: Op, parts: &mut Parts<'a>) -> Parsed<()> {
        let count = parts.operands.len();
        let implied = match op {
            Op::Return | Op::Yield if count == 0 => Some(Vec::new()),
            Op::Vscale => Some(vec![Some(Type::scalar(Element::Index))]),
            Op::Constant if !self.cursor.sees(":") => {
                let words = parts.properties.value.iter().flat_map(|value| &value.words);
                let truth = words.into_iter().all(|word| matches!(word.text, "true" | "false"));
                truth.then(|| vec![Some(Type::scalar(Element::I1))])
            }
            _ => None,
        };
        if let Some(results) = implied {
            parts.results = results;
            return Ok(());
        }
        self.cursor.expect(":")?;
        let first = self.type_or_report()?;
        let like = |make: fn(&Type) -> Type| first.as_ref().map(make);
        let (operand_types, result) = match op {
            Op::Return | Op::Yield => {
                parts.operand_types.push(first);
                while self.cursor.eat(",") {
                    parts.operand_types.push(self.type_or_report()?);
                }
                return Ok(());
            }
            Op::Mask => {
                parts.results = if self.cursor.eat("->") { self.result_types()? } else { vec![] };
                let passthru = parts.results.iter().take(count.saturating_sub(1)).cloned();
                parts.operand_types = [first].into_iter().chain(passthru).collect();
                return Ok(());
            }
            Op::Constant | Op::ConstantMask | Op::Vscale => (vec![], first),
            Op::CreateMask => (vec![Some(Type::scalar(Element::Index)); count], first),
            Op::FromElements => (vec![like(|ty| Type::scalar(ty.element)); count], first),
            Op::Unary(_) => (vec![first.clone()], first),
            Op::Binary(..) => (vec![first.clone(); 2], first),
            Op::CompareFloats | Op::CompareIntegers => {
                (vec![first.clone(); 2], like(|ty| ty.with_element(Element::I1)))
            }
            Op::Select if self.cursor.eat(",") => {
                let ty = self.type_or_report()?;
                (vec![first, ty.clone(), ty.clone()], ty)
            }
            Op::Select => {
                (vec![Some(Type::scalar(Element::I1)), first.clone(), first.clone()], first)
            }
            Op::Broadcast | Op::Transpose | Op::ShapeCast | Op::Cast(_) => {
                (vec![first], self.type_after("to")?)
            }
            Op::Extract => (vec![self.type_after("from")?], first),
            Op::Insert | Op::MultiReduction => {
                let ty = self.type_after(if op == Op::Insert { "into" } else { "to" })?;
                (vec![first, ty.clone()], ty)
            }
            Op::Reduction => {
                let ty = self.type_after("into")?;
                let accumulator = (count > 1).then(|| ty.clone());
                ([first].into_iter().chain(accumulator).collect(), ty)
            }
        };
        (parts.operand_types, parts.results) = (operand_types, vec![result]);
        Ok(())
    }

    fn type_after(&mut self, keyword: &str) -> Parsed<Option<Type>> {
        if !self.cursor.eat_keyword(keyword) {
            return self.cursor.expected(&format!("`{keyword}`"));
        }
        self.type_or_report()
    }

    /// A name that `=` follows belongs to the next operation.
    fn sees_operand(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.name('%').is_some() && !ahead.sees("=")
    }

    /// Only unsupported operations have several results, so `%r#1` may stand for `%r`.
    fn operand(&mut self) -> Parsed<Word<'a>> {
        let name = self.cursor.name('%');
        let name = name.map_or_else(|| self.cursor.expected("a value, such as `%x`"), Ok)?;
        self.cursor.name('#');
        Ok(name)
    }
}

fn unsupported(name: Word) -> Box<Diagnostic> {
    let dialect = name.text.split('.').next().unwrap_or_default();
    let help = match Op::names_in(dialect) {
        names if names.is_empty() || dialect == "func" => {
            "a program is straight-line `vector`, `arith` and `math` code on a function's arguments"
                .to_owned()
        }
        names => format!("the supported `{dialect}` operations are {}", names.join(", ")),
    };
    let message = format!("unsupported operation `{}`", name.text);
    Box::new(Diagnostic::error(message).at(name.span).help(help))
}
