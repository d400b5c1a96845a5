//! Reads types. One that is well formed but unsupported is reported without stopping the parse, so
//! that the operations after it are still named.

use super::Parser;
use super::cursor::{Parsed, Word, fail};
use crate::limits;
use crate::types::{Dim, Element, Kind, Type};
use foldwork_diagnostic::Diagnostic;

impl<'a> Parser<'a> {
    pub(super) fn type_or_report(&mut self) -> Parsed<Option<Type>> {
        if let Some(alias) = self.cursor.name('!') {
            return match self.aliases.get(alias.text) {
                Some(meaning) => Ok(meaning.clone()),
                None => self.unsupported(alias, "!"),
            };
        }
        let start = self.cursor;
        let name = self.cursor.expect_word("a type")?;
        let kind = match (name.text, Element::named(name.text)) {
            ("vector", _) => Kind::Vector,
            ("tensor", _) => Kind::Tensor,
            ("memref", _) => Kind::Memref,
            (_, Some(element)) => return Ok(Some(Type::scalar(element))),
            _ => return self.unsupported(name, ""),
        };
        self.cursor.expect("<")?;
        let dims = self.dims(kind)?;
        let name = self.cursor.expect_word("a size or an element type")?;
        let element = Element::named(name.text);
        if element.is_none() {
            self.unsupported(name, "")?;
        }
        if kind == Kind::Memref && self.cursor.sees(",") {
            while !self.cursor.sees(">") && !self.cursor.at_end() {
                self.cursor.skip_group()?;
            }
        }
        self.cursor.expect(">")?;
        let Some(element) = element else { return Ok(None) };
        let ty = Type { element, dims, kind };
        let Some(message) = past_limits(&ty) else { return Ok(Some(ty)) };
        self.report(fail(message, self.cursor.span_from(start)));
        Ok(None)
    }

    fn dims(&mut self, kind: Kind) -> Parsed<Vec<Dim>> {
        let mut dims = Vec::new();
        while self.cursor.sees_digit()
            || self.cursor.sees(if kind == Kind::Vector { "[" } else { "?" })
        {
            if self.cursor.eat("?") {
                dims.push(Dim::DYNAMIC);
                self.cursor.expect("x")?;
                continue;
            }
            let scalable = self.cursor.eat("[");
            dims.push(Dim { size: self.cursor.natural()?, scalable });
            if scalable {
                self.cursor.expect("]")?;
            }
            self.cursor.expect("x")?;
        }
        Ok(dims)
    }

    fn unsupported(&mut self, name: Word, sigil: &str) -> Parsed<Option<Type>> {
        let help = "the element types are f16, bf16, f32, f64, i1, i8, i16, i32, i64 and index";
        let error = Diagnostic::error(format!("unsupported type `{sigil}{}`", name.text));
        self.report(Err(Box::new(error.at(name.span).help(help))));
        if self.cursor.sees("<") {
            self.cursor.skip_group()?;
        }
        Ok(None)
    }

    /// A type in a function's signature, where attributes may follow it.
    pub(super) fn annotated_type(&mut self) -> Parsed<Option<Type>> {
        let ty = self.type_or_report()?;
        if self.cursor.sees("{") {
            self.cursor.skip_group()?;
        }
        Ok(ty)
    }

    /// What follows `->`.
    pub(super) fn result_types(&mut self) -> Parsed<Vec<Option<Type>>> {
        if self.cursor.sees("(") {
            self.list("(", ")", Parser::annotated_type)
        } else {
            Ok(vec![self.type_or_report()?])
        }
    }
}

fn past_limits(ty: &Type) -> Option<String> {
    let (noun, most) = if ty.is_vector() {
        ("vector", limits::ELEMENTS)
    } else {
        ("array", limits::ARRAY_ELEMENTS)
    };
    if ty.rank() > limits::RANK {
        Some(format!("this {noun} has {} dimensions; the limit is {}", ty.rank(), limits::RANK))
    } else if ty.scalable_dims() > limits::SCALABLE_DIMS {
        Some(format!("a vector is limited to {} scalable dimensions", limits::SCALABLE_DIMS))
    } else if ty.count() == 0 {
        Some(format!("this {noun}'s dimensions must be at least 1"))
    } else if ty.count() > most && (ty.is_vector() || ty.is_static()) {
        Some(format!("this {noun} has more than the limit of {most} elements"))
    } else {
        None
    }
}
