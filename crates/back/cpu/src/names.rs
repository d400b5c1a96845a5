//! C's names for the IR's types, constants, variables and buffers.

use foldwork_ir::{Arena, BufferId, Type, Value, VarId, identifier};
use std::collections::HashSet;

pub(crate) fn scalar_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "int",
        Type::I8 => "int8_t",
        Type::I16 => "int16_t",
        Type::I32 => "int32_t",
        Type::I64 => "int64_t",
        Type::U8 => "uint8_t",
        Type::U16 => "uint16_t",
        Type::U32 => "uint32_t",
        Type::U64 => "uint64_t",
        Type::F32 => "float",
        Type::F64 => "double",
    }
}

/// A constant of exactly this type and value, safe beside any operator.
pub(crate) fn literal(value: Value) -> String {
    let (ty, n) = (value.ty(), value.as_int());
    let suffix = if ty == Type::F32 { "f" } else { "" };
    let text = match ty {
        _ if value.is_nan() => format!("__builtin_nan{suffix}(\"\")"),
        Type::F32 | Type::F64 if value.as_f64().is_infinite() => {
            format!("{}__builtin_inf{suffix}()", if value.as_f64() < 0.0 { "-" } else { "" })
        }
        Type::F32 | Type::F64 => format!("{value}{suffix}"),
        Type::I32 | Type::I64 if n == ty.int_range().0 => format!("INT{}_MIN", ty.bits()),
        Type::Bool | Type::I32 => n.to_string(),
        Type::U32 => format!("{n}u"),
        Type::I64 => format!("{n}ll"),
        Type::U64 => format!("{n}ull"),
        _ => format!("({}){n}", scalar_type(ty)),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// The user's names end in `_` and a number, as no keyword, macro or name of ours does. Those of the
/// form `N` or `Idx`, which cannot be one either, stay as they are where they are the first.
pub(crate) struct Names {
    plain_vars: HashSet<VarId>,
    plain_buffers: HashSet<BufferId>,
}

impl Names {
    pub(crate) fn new(arena: &Arena, params: &[VarId]) -> Names {
        let mut taken = HashSet::new();
        let mut claim = |name: &str| {
            let capitalised = name.starts_with(|c: char| c.is_ascii_uppercase());
            let unlike_macro = name.len() == 1 || name.contains(|c: char| c.is_ascii_lowercase());
            capitalised
                && unlike_macro
                && name.chars().all(|c| c.is_ascii_alphanumeric())
                && taken.insert(name.to_owned())
        };
        let plain_vars = params.iter().copied().filter(|&var| claim(&arena[var].name)).collect();
        let plain_buffers =
            arena.buffers().filter(|(_, buffer)| claim(&buffer.name)).map(|(id, _)| id).collect();
        Names { plain_vars, plain_buffers }
    }

    pub(crate) fn var(&self, arena: &Arena, var: VarId) -> String {
        numbered(&arena[var].name, self.plain_vars.contains(&var), &var.index().to_string())
    }

    /// Its number starts with 0, which sets it apart from every variable's.
    pub(crate) fn buffer(&self, arena: &Arena, buffer: BufferId) -> String {
        numbered(
            &arena[buffer].name,
            self.plain_buffers.contains(&buffer),
            &format!("0{}", buffer.index()),
        )
    }
}

fn numbered(name: &str, plain: bool, number: &str) -> String {
    let stem = identifier(name);
    let lead = if stem.starts_with('_') { "v" } else { "" };
    if plain { stem } else { format!("{lead}{stem}_{number}") }
}
