//! C prototypes, as headers spell them.

use crate::Error;
use foldwork_ir::{Kernel, Type, identifier};
use std::str::FromStr;

/// The most that the driver passes.
pub(crate) const MOST_PARAMETERS: usize = 64;

/// A kernel's prototype, such as `float f(size_t N, const float *X)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub(crate) name: String,
    pub(crate) returns: Base,
    pub(crate) parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) base: Base,
    pub(crate) pointer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Base {
    Void,
    Number(Type),
    /// OpenBLAS's `FLOAT`: whichever float the program computes in.
    ProgramFloat,
}

const TYPES: [(&[&str], Type); 10] = [
    (&["float", "float32_t"], Type::F32),
    (&["double", "float64_t"], Type::F64),
    (&["int8_t"], Type::I8),
    (&["int16_t", "short"], Type::I16),
    (&["int32_t", "blasint", "CBLAS_INT", "lapack_int"], Type::I32),
    (
        &["int64_t", "long", "ssize_t", "ptrdiff_t", "intptr_t", "BLASLONG", "dim_t", "inc_t"],
        Type::I64,
    ),
    (&["uint8_t", "char", "bool", "_Bool"], Type::U8),
    (&["uint16_t"], Type::U16),
    (&["uint32_t"], Type::U32),
    (&["uint64_t", "size_t", "uintptr_t", "BLASULONG", "CBLAS_INDEX"], Type::U64),
];

impl Signature {
    /// The float type of its first array of floats, or else of any float in it.
    pub fn float_type(&self) -> Option<Type> {
        let arrays = self.parameters.iter().filter(|parameter| parameter.pointer);
        let bases = arrays.chain(&self.parameters).map(|parameter| parameter.base);
        bases.chain([self.returns]).find_map(|base| match base {
            Base::Number(ty) if ty.is_float() => Some(ty),
            _ => None,
        })
    }

    /// The one that `foldwork emit` gives.
    pub(crate) fn emitted(kernel: &Kernel) -> Signature {
        let parameter = |name: &str, ty, pointer| Parameter {
            name: name.to_owned(),
            base: Base::Number(ty),
            pointer,
        };
        let sizes = kernel.params.iter().map(|var| &kernel.arena[*var]);
        let arrays = kernel.inputs().chain(kernel.outputs()).map(|id| &kernel.arena[id]);
        let sizes = sizes.map(|var| parameter(&var.name, var.ty, false));
        let arrays = arrays.map(|buffer| parameter(&buffer.name, buffer.ty, true));
        let parameters = sizes.chain(arrays).collect();
        Signature { name: kernel.symbol(), returns: Base::Number(Type::I32), parameters }
    }

    /// As C, with the name that the kernel really has.
    pub(crate) fn text(&self, name: &str) -> String {
        let spell = |base| match base {
            Base::Void => "void",
            Base::ProgramFloat => "FLOAT",
            Base::Number(ty) => TYPES.iter().find(|row| row.1 == ty).map_or("int", |row| row.0[0]),
        };
        let parameter = |it: &Parameter| {
            format!(
                "{} {}{}",
                spell(it.base),
                if it.pointer { "*" } else { "" },
                identifier(&it.name)
            )
        };
        let parameters: Vec<String> = self.parameters.iter().map(parameter).collect();
        format!("{} {name}({})", spell(self.returns), parameters.join(", "))
    }
}

impl FromStr for Signature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Signature, Error> {
        let text = without_comments(text);
        let parts = text.trim().trim_end_matches([';', '{', ' ']).strip_suffix(')');
        let Some((head, list)) = parts.and_then(|text| text.split_once('(')) else {
            return Err(Error(
                "expected a prototype such as `float f(size_t N, const float *X)`".into(),
            ));
        };
        let Parameter { name, base: returns, pointer } = declaration(&head.replace("\"C\"", ""))?;
        if pointer {
            return Err(Error(format!("`{name}` returns a pointer, which cannot be checked")));
        }
        let list = Some(list.trim()).filter(|list| !matches!(*list, "" | "void"));
        let parameters = list.iter().flat_map(|list| list.split(',')).map(declaration);
        let parameters: Vec<Parameter> = parameters.collect::<Result<_, _>>()?;
        for (n, parameter) in parameters.iter().enumerate() {
            let name = &parameter.name;
            if n == MOST_PARAMETERS {
                return Err(Error(format!("a kernel is limited to {MOST_PARAMETERS} parameters")));
            } else if parameters[..n].iter().any(|earlier| earlier.name == *name) {
                return Err(Error(format!("two parameters are called `{name}`")));
            } else if parameter.base == Base::Void && !parameter.pointer {
                return Err(Error(format!("`{name}` cannot be void")));
            }
        }
        Ok(Signature { name, returns, parameters })
    }
}

fn without_comments(text: &str) -> String {
    let mut pieces = text.split("/*");
    let first = pieces.next().into_iter();
    let kept = first.chain(pieces.map(|piece| piece.split_once("*/").map_or("", |parts| parts.1)));
    let text = kept.collect::<Vec<_>>().join(" ");
    text.lines().flat_map(|line| line.split("//").take(1)).collect::<Vec<_>>().join(" ")
}

fn declaration(text: &str) -> Result<Parameter, Error> {
    let text = text.trim();
    let (plain, brackets) = text.split_once('[').map_or((text, 0), |(plain, _)| (plain, 1));
    let stars = plain.matches('*').count() + brackets;
    let qualifier = |word: &&str| {
        matches!(
            *word,
            "const" | "volatile" | "extern" | "static" | "inline" | "register" | "CONST"
        ) || word
            .trim_matches('_')
            .rsplit('_')
            .next()
            .is_some_and(|it| it.eq_ignore_ascii_case("restrict"))
    };
    let words =
        plain.split(|c: char| c == '*' || c.is_whitespace()).filter(|word| !word.is_empty());
    let words: Vec<&str> = words.filter(|word| !qualifier(word)).collect();
    match words.split_last() {
        _ if stars > 1 => {
            Err(Error(format!("`{text}` is a pointer to a pointer, which cannot be bound")))
        }
        Some((name, words))
            if !words.is_empty() && identifier(name) == *name && base(&[name]).is_none() =>
        {
            let unknown = || {
                let words = words.join(" ");
                Error(format!(
                    "unknown type `{words}`: spell it with C's own, such as float, int or int64_t"
                ))
            };
            Ok(Parameter {
                name: name.to_string(),
                base: base(words).ok_or_else(unknown)?,
                pointer: stars == 1,
            })
        }
        _ => Err(Error(format!("expected a type and a name, found `{text}`"))),
    }
}

fn base(words: &[&str]) -> Option<Base> {
    let mut core: Vec<&str> = words.to_vec();
    core.retain(|word| !matches!(*word, "signed" | "unsigned" | "int"));
    core.dedup();
    let ty = match core[..] {
        ["void"] => return Some(Base::Void),
        ["FLOAT"] => return Some(Base::ProgramFloat),
        [] => Type::I32,
        [word] => TYPES.iter().find(|row| row.0.contains(&word.trim_start_matches("std::")))?.1,
        _ => return None,
    };
    Some(Base::Number(match (words.contains(&"unsigned"), words.contains(&"signed")) {
        (true, _) if ty.is_int() => ty.unsigned(),
        (_, true) if ty.is_int() => ty.signed(),
        _ => ty,
    }))
}
