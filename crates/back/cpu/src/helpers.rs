//! Vector types and small C functions, each written into the file when it is first needed.
//!
//! They come from the `.h` files beside this one, where each follows a line `//: NAME KIND...`; a kind is `scalar` or
//! `vector`, with `float`, `integer`, `signed` or `unsigned` to narrow it, and the first that fits is taken. In
//! the text, `@name` is another helper for the same type, `@Xname` one for indices, and a word
//! after `$` is as [`Helpers::expand`] has it.

use crate::names::{literal, scalar_type};
use foldwork_ir::{Type, Value};
use std::collections::HashSet;

const TEMPLATES: &str =
    concat!(include_str!("helpers.h"), include_str!("gathers.h"), include_str!("partial.h"));

/// The most bytes in a vector, on any processor.
pub(crate) const WIDEST_VECTOR: usize = 64;

/// A vector of `ty` with as many lanes as a full vector has of elements `width` bytes wide.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) ty: Type,
    pub(crate) width: usize,
}

impl Shape {
    pub(crate) fn of(self, ty: Type) -> Shape {
        Shape { ty, ..self }
    }

    /// `vf32` fills a vector, and `vf32h`, `vf32q` and `vf32e` a half, a quarter and an eighth.
    fn name(self) -> String {
        format!("v{}{}", self.ty, ["", "h", "q", "e"][self.fraction().ilog2() as usize])
    }

    fn fraction(self) -> usize {
        self.width / self.ty.bytes()
    }
}

/// The number of lanes, as a C constant.
pub(crate) fn lanes(width: usize) -> String {
    format!("(FW_BYTES / {width})")
}

#[derive(Clone, Default)]
pub(crate) struct Helpers {
    defined: HashSet<String>,
    pub(crate) text: String,
}

impl Helpers {
    pub(crate) fn vector_type(&mut self, shape: Shape) -> String {
        let name = shape.name();
        if self.defined.insert(name.clone()) {
            let size = if shape.fraction() == 1 {
                String::new()
            } else {
                format!(" / {}", shape.fraction())
            };
            let element = scalar_type(shape.ty);
            self.text += &format!(
                "typedef {element} {name} __attribute__((vector_size(FW_BYTES{size})));\n"
            );
        }
        name
    }

    /// The C name of the helper `name` on scalars of `ty`.
    pub(crate) fn scalar(&mut self, name: &str, ty: Type) -> String {
        self.function(name, ty, None)
    }

    pub(crate) fn vector(&mut self, name: &str, shape: Shape) -> String {
        self.function(name, shape.ty, Some(shape))
    }

    fn function(&mut self, name: &str, ty: Type, shape: Option<Shape>) -> String {
        let function = format!("{name}_{}", shape.map_or(ty.to_string(), Shape::name));
        if self.defined.insert(function.clone()) {
            let text = self.expand(template(name, ty, shape.is_some()), &function, ty, shape);
            self.text += &text;
        }
        function
    }

    fn expand(&mut self, template: &str, function: &str, ty: Type, shape: Option<Shape>) -> String {
        let mut text = String::new();
        let mut rest = template;
        while let Some(mark) = rest.find(['$', '@']) {
            text += &rest[..mark];
            let length = rest[mark + 1..]
                .find(|c: char| !c.is_ascii_alphabetic())
                .map_or(rest.len() - mark, |n| n + 1);
            let word = &rest[mark..mark + length];
            rest = &rest[mark + length..];
            let mut typed =
                |ty| shape.map_or(scalar_type(ty).into(), |shape| self.vector_type(shape.of(ty)));
            let (single, letter) =
                (ty == Type::F32, ["b", "w", "d", "q"][ty.bytes().ilog2() as usize]);
            text += &match word {
                "$NAME" => function.into(),
                // The operands' type; signed and unsigned integers, and bytes, of its size; an element.
                "$V" => typed(ty),
                "$I" => typed(ty.signed()),
                "$U" => typed(ty.unsigned()),
                // Indices, one for each lane.
                "$X" => typed(Type::I32),
                "$B" => self
                    .vector_type(Shape { ty: Type::U8, width: shape.map_or(1, Shape::fraction) }),
                "$T" => scalar_type(ty).into(),
                // An unsigned scalar type that C does not promote.
                "$W" => scalar_type(if ty.bytes() < 4 { Type::U32 } else { ty.unsigned() }).into(),
                "$LANES" => lanes(shape.map_or(1, |shape| shape.width)),
                "$SIZE" => format!("FW_BYTES / {}", shape.map_or(1, Shape::fraction)),
                "$BITS" => ty.bits().to_string(),
                // The ends of libm's names and of x86 instructions.
                "$F" => if single { "f" } else { "" }.into(),
                "$P" => if single { "ps" } else { "pd" }.into(),
                "$E" => letter.into(),
                "$Q" => format!("{}{letter}", if ty.is_signed() { "s" } else { "u" }),
                // From here up, every float is whole.
                "$WHOLE" => literal(Value::float(ty, 2f64.powi(if single { 23 } else { 52 }))),
                "$LEAST" => literal(Value::float(ty, f64::NEG_INFINITY)),
                "$GREATEST" => literal(Value::float(ty, f64::INFINITY)),
                _ if word.starts_with("@S") => self.function(&word[2..], ty, None),
                _ if word.starts_with("@X") => {
                    self.function(&word[2..], Type::I32, shape.map(|shape| shape.of(Type::I32)))
                }
                _ if word.starts_with('@') => self.function(&word[1..], ty, shape),
                _ => unreachable!("{word} is not a word of the templates"),
            };
        }
        text + rest
    }
}

fn template(name: &str, ty: Type, is_vector: bool) -> &'static str {
    let fits = |kind: &str| match kind {
        "scalar" => !is_vector,
        "vector" => is_vector,
        "float" => ty.is_float(),
        "integer" => ty.is_int(),
        "signed" => ty.is_signed(),
        _ => ty == ty.unsigned(),
    };
    let found = TEMPLATES.split("//: ").skip(1).find_map(|section| {
        let (head, text) = section.split_once('\n')?;
        let mut words = head.split(' ');
        (words.next() == Some(name) && words.all(fits)).then_some(text)
    });
    found.unwrap_or_else(|| unreachable!("no helper {name} takes {ty}"))
}
