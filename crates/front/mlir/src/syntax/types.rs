//! Reads types. One that is well formed but unsupported is reported without stopping the parse, so
//! that the operations after it are still named.

use super::Parser;
use super::cursor::{Parsed, Word, fail};
use crate::limits;
use crate::types::{Dim, Element, Type};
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
        if name.text != "vector" {
            return match Element::named(name.text) {
                Some(element) => Ok(Some(Type::scalar(element))),
                None => self.unsupported(name, ""),
            };
        }
        self.cursor.expect("<")?;
        let dims = self.dims()?;
        let name = self.cursor.expect_word("a size or an element type")?;
        let Some(element) = Element::named(name.text) else {
            self.unsupported(name, "")?;
            return self.cursor.expect(">").map(|()| None);
        };
        self.cursor.expect(">")?;
        let ty = Type { element, dims, vector: true };
        let Some(message) = past_limits(&ty) else { return Ok(Some(ty)) };
        self.report(fail(message, self.cursor.span_from(start)));
        Ok(None)
    }

    fn dims(&mut self) -> Parsed<Vec<Dim>> {
        let mut dims = Vec::new();
        while self.cursor.sees_digit() || self.cursor.sees("[") {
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
        let help = match name.text {
            "memref" | "tensor" => "pass and return vectors: each is bound to an array",
            _ => "the element types are f32, f64, i1, i8, i16, i32, i64 and index",
        };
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
    if ty.rank() > limits::RANK {
        Some(format!("this vector has {} dimensions; the limit is {}", ty.rank(), limits::RANK))
    } else if ty.scalable_dims() > limits::SCALABLE_DIMS {
        Some(format!("a vector is limited to {} scalable dimensions", limits::SCALABLE_DIMS))
    } else if ty.count() == 0 {
        Some("a vector's dimensions must be at least 1".to_owned())
    } else if ty.count() > limits::ELEMENTS {
        Some(format!("this vector has more than the limit of {} elements", limits::ELEMENTS))
    } else {
        None
    }
}
