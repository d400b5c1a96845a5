//! Reads the attributes that give an operation its meaning, and passes over the others.

use super::cursor::{Parsed, Word, fail};
use super::{Map, Parser};
use crate::limits;
use crate::types::Type;
use foldwork_diagnostic::{Diagnostic, Span};

#[derive(Default)]
pub(crate) struct Properties<'a> {
    pub(crate) kind: Option<Word<'a>>,
    pub(crate) fastmath: Option<(Flags, Span)>,
    /// Reduced dimensions, a permutation, a position or a mask's sizes.
    pub(crate) numbers: Option<(Vec<u64>, Span)>,
    /// A name in the custom form, a number in the generic one.
    pub(crate) predicate: Option<Word<'a>>,
    /// Likewise.
    pub(crate) rounding: Option<Word<'a>>,
    pub(crate) value: Option<Literal<'a>>,
    /// A permutation map, the map of an `affine` operation, or a contraction's three.
    pub(crate) maps: Vec<Map>,
    pub(crate) in_bounds: Vec<bool>,
    /// For each dimension of a contraction, whether it is reduced.
    pub(crate) reduced: Vec<bool>,
    pub(crate) inclusive: Option<bool>,
    /// A slice's offsets, sizes and strides. An operand gives each that is missing.
    pub(crate) window: [Vec<Option<u64>>; 3],
    pub(super) symbol: Option<Word<'a>>,
    pub(super) private: bool,
    pub(super) function_results: Option<Vec<Option<Type>>>,
}

/// The `fastmath` flags that are put to use.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Flags {
    pub(crate) reassoc: bool,
    pub(crate) nnan: bool,
}

/// A constant as written.
pub(crate) struct Literal<'a> {
    /// Row-major, or one word in quotes that holds the bytes in hexadecimal.
    pub(crate) words: Vec<Word<'a>>,
    pub(crate) packed: bool,
    /// The lengths of the nested lists; none for a single value.
    pub(crate) shape: Vec<u64>,
    pub(crate) dense: bool,
    pub(crate) span: Span,
}

impl<'a> Parser<'a> {
    /// `<{...}>`, if present.
    pub(super) fn inherent_properties(&mut self, properties: &mut Properties<'a>) -> Parsed<()> {
        if self.cursor.eat("<") {
            self.dictionary(properties)?;
            self.cursor.expect(">")?;
        }
        Ok(())
    }

    /// `{name = value, ...}`, if present.
    pub(super) fn dictionary(&mut self, properties: &mut Properties<'a>) -> Parsed<()> {
        if self.cursor.sees("{") {
            self.list("{", "}", |parser| parser.entry(properties))?;
        }
        Ok(())
    }

    fn entry(&mut self, properties: &mut Properties<'a>) -> Parsed<()> {
        let key = match self.cursor.string() {
            Some(key) => key,
            None => self.cursor.expect_word("an attribute's name")?,
        };
        if !self.cursor.eat("=") {
            return Ok(());
        }
        match key.text {
            "kind" => {
                self.cursor.expect("#vector.kind")?;
                properties.kind = Some(self.kind()?);
            }
            "fastmath" => {
                self.cursor.expect("#arith.")?;
                self.fastmath(properties)?;
            }
            "reduction_dims" | "permutation" | "static_position" | "mask_dim_sizes" => {
                properties.numbers = Some(self.numbers()?);
            }
            "predicate" => properties.predicate = Some(self.cursor.literal()?),
            "roundingmode" => properties.rounding = Some(self.cursor.literal()?),
            "value" if !self.cursor.sees("#ub.") => {
                properties.value = Some(self.through_alias(Parser::constant)?)
            }
            "permutation_map" | "map" => properties.maps = vec![self.affine_map()?],
            "indexing_maps" => {
                properties.maps = self.through_alias(|it| it.list("[", "]", Parser::affine_map))?
            }
            "iterator_types" => {
                properties.reduced = self.through_alias(|it| it.list("[", "]", Parser::iterator))?
            }
            "in_bounds" => properties.in_bounds = self.list("[", "]", Parser::truth)?,
            "inclusive" => properties.inclusive = Some(self.truth()?),
            "reduction_dim" => {
                let start = self.cursor;
                properties.numbers =
                    Some((vec![self.cursor.natural()?], self.cursor.span_from(start)));
            }
            "static_offsets" => properties.window[0] = self.static_entries()?,
            "static_sizes" => properties.window[1] = self.static_entries()?,
            "static_strides" => properties.window[2] = self.static_entries()?,
            "sym_name" => properties.symbol = self.cursor.string(),
            "sym_visibility" => properties.private = !self.cursor.sees("\"public\""),
            "function_type" => {
                self.cursor.skip_group()?;
                self.cursor.expect("->")?;
                properties.function_results = Some(self.result_types()?);
            }
            _ => {}
        }
        while !(self.cursor.sees(",") || self.cursor.sees("}") || self.cursor.at_end()) {
            self.cursor.skip_group()?;
        }
        Ok(())
    }

    fn truth(&mut self) -> Parsed<bool> {
        if self.cursor.eat_keyword("true") {
            Ok(true)
        } else if self.cursor.eat_keyword("false") {
            Ok(false)
        } else {
            self.cursor.expected("`true` or `false`")
        }
    }

    /// Whether it is `reduction`, and not `parallel`.
    fn iterator(&mut self) -> Parsed<bool> {
        let word = if self.cursor.eat("#vector.iterator_type<") {
            self.cursor.word().filter(|_| self.cursor.eat(">"))
        } else {
            self.cursor.string()
        };
        match word.map(|word| word.text) {
            Some(kind @ ("parallel" | "reduction")) => Ok(kind == "reduction"),
            _ => self.cursor.expected("`\"parallel\"` or `\"reduction\"`"),
        }
    }

    /// `array<i64: ...>`, in which the least `i64` stands for an operand.
    fn static_entries(&mut self) -> Parsed<Vec<Option<u64>>> {
        ["array", "<", "i64"].iter().try_for_each(|mark| self.cursor.expect(mark))?;
        if self.cursor.eat(">") {
            return Ok(Vec::new());
        }
        self.list(":", ">", |parser| {
            if parser.cursor.eat("-9223372036854775808") {
                Ok(None)
            } else {
                parser.cursor.natural().map(Some)
            }
        })
    }

    /// `<add>`, or the bare `add` that prose often has.
    pub(super) fn kind(&mut self) -> Parsed<Word<'a>> {
        self.cursor.eat("#vector.kind");
        let bracketed = self.cursor.eat("<");
        let kind = self.cursor.expect_word("a kind of reduction, such as `<add>`")?;
        if bracketed {
            self.cursor.expect(">")?;
        }
        Ok(kind)
    }

    /// `fastmath<...>`, if present.
    pub(super) fn fastmath(&mut self, properties: &mut Properties<'a>) -> Parsed<()> {
        let start = self.cursor;
        if !self.cursor.eat_keyword("fastmath") {
            return Ok(());
        }
        let mut flags = Flags::default();
        for flag in self.list("<", ">", |parser| parser.cursor.expect_word("a flag"))? {
            match flag.text {
                "reassoc" => flags.reassoc = true,
                "nnan" => flags.nnan = true,
                "fast" => flags = Flags { reassoc: true, nnan: true },
                "none" | "ninf" | "nsz" | "arcp" | "contract" | "afn" => {}
                name => {
                    let error = Diagnostic::error(format!("unknown fastmath flag `{name}`"))
                        .at(flag.span)
                        .help("the flags are none, reassoc, nnan, ninf, nsz, arcp, contract, afn and fast");
                    return Err(Box::new(error));
                }
            }
        }
        properties.fastmath = Some((flags, self.cursor.span_from(start)));
        Ok(())
    }

    /// `[1, 0]` or `array<i64: 1, 0>`.
    pub(super) fn numbers(&mut self) -> Parsed<(Vec<u64>, Span)> {
        let start = self.cursor;
        let number = |parser: &mut Self| {
            if parser.cursor.sees("%") || parser.cursor.sees("-") {
                let span = parser.cursor.clone().token().span;
                return fail("only constants from 0 up are supported here", span);
            }
            parser.cursor.natural()
        };
        let numbers = if self.cursor.eat_keyword("array") {
            self.cursor.expect("<")?;
            self.cursor.expect("i64")?;
            if self.cursor.eat(">") { Vec::new() } else { self.list(":", ">", number)? }
        } else {
            self.list("[", "]", number)?
        };
        Ok((numbers, self.cursor.span_from(start)))
    }

    /// A number or `dense<...>`, without the type after it.
    pub(super) fn constant(&mut self) -> Parsed<Literal<'a>> {
        let start = self.cursor;
        let dense = self.cursor.eat_keyword("dense");
        let (mut words, mut shape, mut packed) = (Vec::new(), Vec::new(), false);
        if dense {
            self.cursor.expect("<")?;
            match self.cursor.string() {
                Some(bytes) => (words, packed) = (vec![bytes], true),
                None => shape = self.nested(&mut words, 0)?,
            }
            self.cursor.expect(">")?;
        } else {
            let word = self.cursor.literal()?;
            if self.cursor.sees("<") {
                let message = format!("unsupported constant `{}`: use `dense<...>`", word.text);
                return fail(message, word.span);
            }
            words.push(word);
        }
        Ok(Literal { words, packed, shape, dense, span: self.cursor.span_from(start) })
    }

    /// Adds a nested list's numbers to `words`, and gives its shape.
    fn nested(&mut self, words: &mut Vec<Word<'a>>, depth: usize) -> Parsed<Vec<u64>> {
        let start = self.cursor;
        if !self.cursor.sees("[") {
            words.push(self.cursor.literal()?);
            return Ok(Vec::new());
        }
        if depth == limits::RANK {
            let message = format!("lists nest deeper than the limit of {}", limits::RANK);
            return fail(message, self.cursor.token().span);
        }
        let rows = self.list("[", "]", |parser| parser.nested(words, depth + 1))?;
        if rows.iter().any(|row| *row != rows[0]) {
            return fail("the rows of this list differ in length", self.cursor.span_from(start));
        }
        let inner = rows.first().into_iter().flatten().copied();
        Ok([rows.len() as u64].into_iter().chain(inner).collect())
    }
}
