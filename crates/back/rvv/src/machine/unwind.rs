//! Call frame information, by which debuggers, profilers and exceptions find the caller.

use super::{Arg, Class, Inst, Reg};

const DEF_CFA_EXPRESSION: u8 = 0x0f;
const EXPRESSION: u8 = 0x10;
const OP_DEREF: u8 = 0x06;
const OP_PLUS: u8 = 0x22;
/// Plus the number of a register, whose value it pushes with an offset added.
const OP_BREG: u8 = 0x70;

/// Where the size of the frame's vectors is, which only the machine knows.
#[derive(Clone, Copy)]
pub(super) enum Vectors {
    None,
    In(Reg),
    /// This far above `sp`.
    At(i64),
}

pub(super) fn directive(name: &str, operands: impl Into<Vec<Arg>>) -> Inst {
    Inst::new(format!(".cfi_{name}"), operands)
}

/// The caller's `sp` is this many bytes above ours, and the size of the vectors.
pub(super) fn caller(bytes: i64, vectors: Vectors) -> Inst {
    let size = match vectors {
        Vectors::None => return directive("def_cfa", [Arg::Use(Reg::SP), Arg::Imm(bytes)]),
        Vectors::In(reg) => register_plus(reg, 0),
        Vectors::At(offset) => [register_plus(Reg::SP, offset), vec![OP_DEREF]].concat(),
    };
    let sum = [register_plus(Reg::SP, bytes), size, vec![OP_PLUS]].concat();
    escape(&[DEF_CFA_EXPRESSION], &sum)
        .because(format!("the caller's sp is sp + {bytes} + the vectors"))
}

/// `reg` is saved at `offset` from `sp`, in a frame of `frame_bytes` if that is a constant.
pub(super) fn saved(reg: Reg, offset: i64, frame_bytes: Option<i64>) -> Inst {
    if let Some(bytes) = frame_bytes {
        return directive("offset", [Arg::Use(reg), Arg::Imm(offset - bytes)]);
    }
    let column = reg.number as u8 + if reg.class == Class::Float { 32 } else { 0 };
    escape(&[EXPRESSION, column], &register_plus(Reg::SP, offset))
        .because(format!("{reg} is at {offset}(sp)"))
}

/// The offset is at least 0, and is written in signed LEB128.
fn register_plus(reg: Reg, mut offset: i64) -> Vec<u8> {
    let mut bytes = vec![OP_BREG + reg.number as u8];
    while offset >= 0x40 {
        bytes.push(offset as u8 | 0x80);
        offset >>= 7;
    }
    bytes.push(offset as u8);
    bytes
}

fn escape(head: &[u8], expression: &[u8]) -> Inst {
    let bytes = [head, &[expression.len() as u8], expression].concat();
    directive(
        "escape",
        bytes.iter().map(|byte| Arg::text(format!("{byte:#04x}"))).collect::<Vec<_>>(),
    )
}
