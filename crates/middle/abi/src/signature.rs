//! C prototypes, as headers spell them.

use crate::Error;
use foldwork_ir::{Kernel, Stored, Type, identifier};
use std::str::FromStr;

/// The most that the driver of `verify` passes.
pub const MOST_PARAMETERS: usize = 64;

/// A kernel's prototype, such as `float f(size_t N, const float *X)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub name: String,
    pub(crate) returns: CType,
    pub(crate) parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) ty: CType,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CType {
    pub(crate) base: Base,
    /// The base as it was written, without its qualifiers.
    pub(crate) words: String,
    pub(crate) is_const: bool,
    pub(crate) stars: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Base {
    Void,
    Number(Stored),
    /// OpenBLAS's `FLOAT`: whichever float the program computes in.
    ProgramFloat,
    /// What a pointer that can only be null points to.
    Opaque,
}

/// The names that C has for a type, the usual one first; then those that libraries give it.
#[rustfmt::skip]
const TYPES: [(Stored, &[&str], &[&str]); 13] = [
    (Stored::As(Type::F32), &["float"], &["float32_t"]),
    (Stored::As(Type::F64), &["double"], &["float64_t", "ggml_float"]),
    (Stored::Half, &["_Float16", "__fp16"], &["float16_t", "ggml_fp16_t", "ggml_half", "xnn_float16", "hfloat16"]),
    (Stored::BFloat, &["__bf16"], &["bfloat16_t", "ggml_bf16_t", "xnn_bfloat16", "bfloat16"]),
    (Stored::As(Type::I8), &["int8_t"], &[]),
    (Stored::As(Type::I16), &["int16_t", "short"], &[]),
    (Stored::As(Type::I32), &["int32_t"], &["blasint", "CBLAS_INT", "lapack_int"]),
    (Stored::As(Type::I64), &["int64_t", "long", "ptrdiff_t", "intptr_t"], &["ssize_t", "BLASLONG", "dim_t", "inc_t"]),
    (Stored::As(Type::U8), &["uint8_t", "char"], &[]),
    (Stored::As(Type::U16), &["uint16_t"], &[]),
    (Stored::As(Type::U32), &["uint32_t"], &[]),
    (Stored::As(Type::U64), &["uint64_t", "size_t", "uintptr_t"], &["BLASULONG", "CBLAS_INDEX"]),
    (Stored::Truth, &["bool"], &["_Bool"]),
];

pub(crate) fn c_name(stored: Stored) -> &'static str {
    TYPES.iter().find(|row| row.0 == stored).map_or("int", |row| row.1[0])
}

impl CType {
    fn of(stored: Stored, stars: usize, is_const: bool) -> CType {
        CType { base: Base::Number(stored), words: c_name(stored).to_owned(), is_const, stars }
    }

    pub(crate) fn is_pointer(&self) -> bool {
        self.stars > 0
    }

    pub(crate) fn stored(&self) -> Option<Stored> {
        match self.base {
            Base::Number(stored) => Some(stored),
            _ => None,
        }
    }

    /// Whether only some library's header defines its name.
    pub(crate) fn is_library_name(&self) -> bool {
        self.words.starts_with("std::") || TYPES.iter().any(|row| row.2.contains(&&*self.words))
    }
}

impl Signature {
    /// The one that `foldwork emit` gives. `stored` says how an array lies in memory.
    pub(crate) fn emitted(kernel: &Kernel, stored: impl Fn(&str, Type) -> Stored) -> Signature {
        let sizes = kernel.params.iter().map(|var| &kernel.arena[*var]).map(|var| Parameter {
            name: var.name.clone(),
            ty: CType::of(Stored::As(var.ty), 0, false),
        });
        let arrays = kernel.inputs().chain(kernel.outputs()).map(|id| &kernel.arena[id]);
        let arrays = arrays.map(|buffer| Parameter {
            name: buffer.name.clone(),
            ty: CType::of(stored(&buffer.name, buffer.ty), 1, !buffer.is_writable()),
        });
        let returns = CType { words: "int".into(), ..CType::of(Stored::As(Type::I32), 0, false) };
        Signature { name: kernel.symbol(), returns, parameters: sizes.chain(arrays).collect() }
    }

    /// The types that a call passes, with the name that the kernel really has.
    pub fn text(&self, name: &str) -> String {
        let spell = |ty: &CType| match ty.base {
            Base::Void | Base::Opaque => "void",
            Base::ProgramFloat => "FLOAT",
            Base::Number(stored) => c_name(stored),
        };
        let parameter = |it: &Parameter| {
            format!("{} {}{}", spell(&it.ty), "*".repeat(it.ty.stars), identifier(&it.name))
        };
        let parameters: Vec<String> = self.parameters.iter().map(parameter).collect();
        format!("{} {name}({})", spell(&self.returns), parameters.join(", "))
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
        let Parameter { name, ty: returns } = declaration(&head.replace("\"C\"", ""))?;
        if returns.is_pointer() {
            return Err(Error(format!("`{name}` returns a pointer, which cannot be bound")));
        }
        let list = Some(list.trim()).filter(|list| !matches!(*list, "" | "void"));
        let parameters = list.iter().flat_map(|list| list.split(',')).map(declaration);
        let parameters: Vec<Parameter> = parameters.collect::<Result<_, _>>()?;
        for (n, Parameter { name, ty }) in parameters.iter().enumerate() {
            if n == MOST_PARAMETERS {
                return Err(Error(format!("a kernel is limited to {MOST_PARAMETERS} parameters")));
            } else if parameters[..n].iter().any(|earlier| earlier.name == *name) {
                return Err(Error(format!("two parameters are called `{name}`")));
            } else if ty.base == Base::Void && !ty.is_pointer() {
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

fn is_qualifier(word: &str) -> bool {
    let last = word.trim_matches('_').rsplit('_').next();
    matches!(word, "const" | "volatile" | "extern" | "static" | "inline" | "register" | "CONST")
        || last.is_some_and(|it| it.eq_ignore_ascii_case("restrict"))
}

fn declaration(text: &str) -> Result<Parameter, Error> {
    let text = text.trim();
    let (plain, brackets) = text.split_once('[').map_or((text, 0), |(plain, _)| (plain, 1));
    let stars = plain.matches('*').count() + brackets;
    let pointee = plain.split('*').next().unwrap_or(plain);
    let is_const = pointee.split_whitespace().any(|word| word.eq_ignore_ascii_case("const"));
    let words = plain.split(|c: char| c == '*' || c.is_whitespace());
    let words: Vec<&str> = words.filter(|word| !word.is_empty() && !is_qualifier(word)).collect();
    let named = words.split_last().filter(|(name, words)| {
        !words.is_empty() && identifier(name) == **name && base(&[name]).is_none()
    });
    let Some((name, words)) = named else {
        return Err(Error(format!("expected a type and a name, found `{text}`")));
    };
    let (base, words) = (base(words).filter(|_| stars <= 1), words.join(" "));
    let base = base.or((stars > 0).then_some(Base::Opaque)).ok_or_else(|| unknown(&words))?;
    let ty = CType { base, words, is_const, stars };
    // Libraries define these as integers, structures or floats, which travel in different registers.
    if stars == 0 && ty.is_library_name() && ty.stored().is_some_and(Stored::is_half_width_float) {
        return Err(Error(format!("`{text}` is passed by value: spell it `_Float16` or `__bf16`")));
    }
    Ok(Parameter { name: name.to_string(), ty })
}

pub(crate) fn unknown(words: &str) -> Error {
    Error(format!(
        "unknown type `{words}`: spell it with C's own, such as float, _Float16, int or int64_t"
    ))
}

fn base(words: &[&str]) -> Option<Base> {
    let mut core: Vec<&str> = words.to_vec();
    core.retain(|word| !matches!(*word, "signed" | "unsigned" | "int"));
    core.dedup();
    let stored = match core[..] {
        ["void"] => return (words.len() == 1).then_some(Base::Void),
        ["FLOAT"] => return Some(Base::ProgramFloat),
        [] => Stored::As(Type::I32),
        [word] => {
            let word = word.trim_start_matches("std::");
            TYPES.iter().find(|row| row.1.contains(&word) || row.2.contains(&word))?.0
        }
        _ => return None,
    };
    Some(Base::Number(match stored {
        Stored::As(ty) if ty.is_int() && words.contains(&"unsigned") => Stored::As(ty.unsigned()),
        Stored::As(ty) if ty.is_int() && words.contains(&"signed") => Stored::As(ty.signed()),
        _ => stored,
    }))
}
