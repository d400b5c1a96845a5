//! The functions that the file exports, which call the kernel proper.

use crate::function::Captures;
use crate::names::{literal, scalar_type};
use crate::stmt::BAD_SIZES;
use foldwork_abi::{Export, Returns, Slot, Takes};
use foldwork_ir::Stored;

/// `kernel` has the parameters `signature`, each of which holds what is beside it in `taken`.
pub(crate) fn write(
    export: &Export,
    kernel: &str,
    signature: &Captures,
    taken: &[Takes],
) -> String {
    let types = || signature.0.iter().map(|(ty, _)| ty.trim_end_matches("__restrict ").trim_end());
    let unpacked = types().enumerate().map(|(n, ty)| {
        if ty.contains('*') {
            format!("({ty})args[{n}], ")
        } else {
            format!("*(const {ty} *)args[{n}], ")
        }
    });
    let mut body = Body { export, lines: Vec::new() };
    let arguments: String =
        types().zip(taken).map(|(ty, takes)| body.argument(ty, *takes) + ", ").collect();
    let call = format!("{kernel}({arguments}0)");
    format!(
        "#ifdef FW_HOST\n\
         int fw_entry(void *const *args, const struct pool *pool) {{ return {kernel}({}pool); }}\n\
         #else\n\
         {}FW_EXPORT {} {{\n{}}}\n\
         #endif\n",
        unpacked.collect::<String>(),
        export.preamble(),
        Export { arguments: (0..).zip(&export.arguments).map(local).collect(), ..export.clone() }
            .declaration(),
        body.finish(&call),
    )
}

/// The user's own names could be macros here, or hide something of ours.
fn local((position, slot): (usize, &Slot)) -> Slot {
    let lead = if slot.name.starts_with('_') { "v" } else { "" };
    Slot { name: format!("{lead}{}_{position}", slot.name), ..slot.clone() }
}

struct Body<'e> {
    export: &'e Export,
    lines: Vec<String>,
}

impl Body<'_> {
    fn argument(&mut self, ty: &str, takes: Takes) -> String {
        let Some(slot) = self.export.arguments.iter().enumerate().find(|it| it.1.takes == takes)
        else {
            return "&result".into();
        };
        let Slot { name, c_type, stored, is_pointer, .. } = local(slot);
        match takes {
            Takes::Array(_) if c_type == ty => name,
            Takes::Array(_) => format!("({ty}){name}"),
            _ if stored.is_half_width_float() => {
                let address = if is_pointer { "" } else { "&" };
                self.lines.push(format!("uint16_t {name}_bits;"));
                self.lines.push(format!("__builtin_memcpy(&{name}_bits, {address}{name}, 2);"));
                format!("{name}_bits")
            }
            _ if is_pointer => format!("*{name}"),
            _ => name,
        }
    }

    fn finish(mut self, call: &str) -> String {
        let checked = format!("if ({call} > {BAD_SIZES}) __builtin_trap();");
        match self.export.returns {
            Returns::Status => self.lines.push(format!("return {call};")),
            Returns::Nothing => self.lines.push(checked),
            Returns::Value(_, stored) => {
                let (ty, refusal) =
                    (scalar_type(stored.raw_type()), literal(Returns::refusal(stored)));
                self.lines.extend([format!("{ty} result = {refusal};"), checked]);
                self.give(stored);
            }
        }
        self.lines.iter().map(|line| format!("    {line}\n")).collect()
    }

    fn give(&mut self, stored: Stored) {
        if !stored.is_half_width_float() {
            return self.lines.push("return result;".into());
        }
        self.lines.push(format!("{} number;", self.export.returned_type));
        self.lines
            .extend(["__builtin_memcpy(&number, &result, 2);".into(), "return number;".into()]);
    }
}
