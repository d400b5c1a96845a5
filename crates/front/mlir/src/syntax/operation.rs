//! Reads one operation. A custom form leaves some types implied; they are filled in here.

use super::cursor::{Parsed, Word, fail};
use super::{Operation, Parser, Properties, Statement};
use crate::ops::{Array, Op};
use crate::types::{Element, Type};
use foldwork_diagnostic::Diagnostic;

/// An operation before its operands are paired with their types.
#[derive(Default)]
pub(super) struct Parts<'a> {
    pub(super) operands: Vec<Word<'a>>,
    pub(super) operand_types: Vec<Option<Type>>,
    pub(super) results: Vec<Option<Type>>,
    pub(super) properties: Properties<'a>,
    arguments: Vec<Word<'a>>,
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
        match op {
            _ if quoted.is_some() => self.generic(op, &mut parts)?,
            Op::Array(array) => self.array_operation(array, &mut parts)?,
            Op::For => self.custom_loop(&mut parts)?,
            Op::Print => self.custom_print(&mut parts)?,
            Op::Affine(_) => self.custom_affine(&mut parts)?,
            _ => {
                self.custom_head(op, &mut parts)?;
                self.custom_types(op, &mut parts)?;
            }
        }
        self.skip_location()?;
        let Parts { operands, operand_types, results, properties, arguments, region } = parts;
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
            arguments,
            region,
        }))
    }

    fn generic(&mut self, op: Op, parts: &mut Parts<'a>) -> Parsed<()> {
        parts.operands = self.list("(", ")", Parser::operand)?;
        self.inherent_properties(&mut parts.properties)?;
        if op == Op::Array(Array::Fill) && self.cursor.sees("(") {
            self.cursor.skip_group()?;
        } else if self.cursor.eat("(") {
            let mut block = super::Function::default();
            self.braced(|parser| parser.body(&mut block))?;
            parts.arguments = block.arguments.into_iter().map(|argument| argument.0).collect();
            parts.region = block.body;
            self.cursor.expect(")")?;
        }
        self.dictionary(&mut parts.properties)?;
        self.cursor.expect(":")?;
        parts.operand_types = self.list("(", ")", Parser::type_or_report)?;
        self.cursor.expect("->")?;
        parts.results = self.result_types()?;
        Ok(())
    }

    /// `%i = %from to %to step %by iter_args(%a = %first) -> (types) { ... }`
    fn custom_loop(&mut self, parts: &mut Parts<'a>) -> Parsed<()> {
        let mut assignment = |parser: &mut Self| {
            parts.arguments.push(parser.operand()?);
            parser.cursor.expect("=")?;
            parser.operand()
        };
        parts.operands.push(assignment(self)?);
        for keyword in ["to", "step"] {
            self.keyword(keyword)?;
            parts.operands.push(self.operand()?);
        }
        if self.cursor.eat_keyword("iter_args") {
            parts.operands.extend(self.list("(", ")", assignment)?);
            self.cursor.expect("->")?;
            parts.results = self.result_types()?;
        }
        let counter = if self.cursor.eat(":") { self.type_or_report()? } else { Some(Type::INDEX) };
        parts.operand_types = [vec![counter; 3], parts.results.clone()].concat();
        parts.region = self.braced(Parser::statements)?;
        self.dictionary(&mut parts.properties)
    }

    fn custom_print(&mut self, parts: &mut Parts<'a>) -> Parsed<()> {
        if self.sees_operand() {
            parts.operands.push(self.operand()?);
            self.cursor.expect(":")?;
            parts.operand_types.push(self.type_or_report()?);
        }
        while self.cursor.eat_keyword("str") || self.cursor.eat_keyword("punctuation") {
            self.cursor.skip_group()?;
        }
        self.dictionary(&mut parts.properties)
    }

    /// `#map(%dimensions)[%symbols]`
    fn custom_affine(&mut self, parts: &mut Parts<'a>) -> Parsed<()> {
        parts.properties.maps = vec![self.affine_map()?];
        parts.operands = self.list("(", ")", Parser::operand)?;
        if self.cursor.sees("[") {
            parts.operands.extend(self.list("[", "]", Parser::operand)?);
        }
        parts.operand_types = vec![Some(Type::INDEX); parts.operands.len()];
        parts.results = vec![Some(Type::INDEX)];
        self.dictionary(&mut parts.properties)
    }

    /// Everything before the colon.
    fn custom_head(&mut self, op: Op, parts: &mut Parts<'a>) -> Parsed<()> {
        let Parts { operands, properties, .. } = parts;
        match op {
            Op::Contract => self.through_alias(|parser| parser.dictionary(properties))?,
            Op::Poison if self.cursor.sees("<") => self.cursor.skip_group()?,
            Op::MultiReduction | Op::Reduction | Op::Scan => {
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
        if !matches!(op, Op::Constant | Op::Vscale | Op::Poison | Op::Step) && self.sees_operand() {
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
            Op::Vscale => Some(vec![Some(Type::INDEX)]),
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
            Op::Scan => {
                self.cursor.expect(",")?;
                parts.results = vec![first, self.type_or_report()?];
                parts.operand_types = parts.results.clone();
                return Ok(());
            }
            Op::Contract => {
                self.cursor.expect(",")?;
                let (second, sum) = (self.type_or_report()?, self.type_after("into")?);
                (vec![first, second, sum.clone()], sum)
            }
            Op::Fma => (vec![first.clone(); 3], first),
            Op::For | Op::Print | Op::Affine(_) | Op::Array(_) => {
                unreachable!("each has its own reader")
            }
            Op::Constant | Op::ConstantMask | Op::Vscale | Op::Poison | Op::Step => (vec![], first),
            Op::CreateMask => (vec![Some(Type::INDEX); count], first),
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

    pub(super) fn keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.cursor.eat_keyword(keyword) {
            Ok(())
        } else {
            self.cursor.expected(&format!("`{keyword}`"))
        }
    }

    pub(super) fn type_after(&mut self, keyword: &str) -> Parsed<Option<Type>> {
        self.keyword(keyword)?;
        self.type_or_report()
    }

    /// A name that `=` follows belongs to the next operation.
    fn sees_operand(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.name('%').is_some() && !ahead.sees("=") && !self.sees_operation()
    }

    pub(super) fn operand(&mut self) -> Parsed<Word<'a>> {
        self.cursor.value().map_or_else(|| self.cursor.expected("a value, such as `%x`"), Ok)
    }
}

fn unsupported(name: Word) -> Box<Diagnostic> {
    let dialect = name.text.split('.').next().unwrap_or_default();
    let help = match Op::names_in(dialect) {
        _ if dialect == "linalg" => {
            "vectorise it first, as `transform.structured.vectorize` does under `mlir-opt --transform-interpreter`".to_owned()
        }
        names if names.is_empty() || dialect == "func" => {
            "a program is one function of `vector`, `arith` and `math` code, with `scf.for` for its loops".to_owned()
        }
        names => format!("the supported `{dialect}` operations are {}", names.join(", ")),
    };
    let message = format!("unsupported operation `{}`", name.text);
    Box::new(Diagnostic::error(message).at(name.span).help(help))
}
