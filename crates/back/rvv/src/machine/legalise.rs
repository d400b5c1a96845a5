//! Spells out what an assembler would expand, so that the text shows each instruction that runs.

use super::Arg::{Def, Imm, Target, Use};
use super::{Inst, Kind, Label, Reg};
use std::collections::HashMap;

/// In instructions of 4 bytes. Each leaves room for all branches on the way to grow.
const BRANCH_REACH: usize = 4096 / 4 / 3;
const JUMP_REACH: usize = (1 << 20) / 4 / 4;

const OPPOSITES: [(&str, &str); 3] = [("beq", "bne"), ("blt", "bge"), ("bltu", "bgeu")];

pub(crate) fn fits_immediate(n: i64) -> bool {
    (-2048..2048).contains(&n)
}

/// Labels from `next_label` up are unused.
pub(super) fn legalise(code: Vec<Inst>, next_label: u32) -> Vec<Inst> {
    let mut out = Vec::with_capacity(code.len());
    for inst in code {
        match (inst.kind, &inst.args[..]) {
            (Kind::Constant, &[Def(to), Imm(n)]) => {
                let mut steps = constant(to, n);
                steps[0].comment = inst.comment;
                out.extend(steps);
            }
            _ => out.push(inst),
        }
    }
    lengthen_branches(out, next_label)
}

fn constant(to: Reg, n: i64) -> Vec<Inst> {
    if fits_immediate(n) {
        return vec![Inst::new("li", [Def(to), Imm(n)])];
    }
    let low = n << 52 >> 52;
    let high = n.wrapping_sub(low);
    let (mut steps, add) = if i32::try_from(n).is_ok() {
        (vec![Inst::new("lui", [Def(to), Imm(high >> 12 & 0xfffff)])], "addiw")
    } else {
        let shift = high.trailing_zeros();
        let shifted = Inst::new("slli", [Def(to), Use(to), Imm(shift.into())]);
        ([constant(to, high >> shift), vec![shifted]].concat(), "addi")
    };
    steps.extend((low != 0).then(|| Inst::new(add, [Def(to), Use(to), Imm(low)])));
    steps
}

fn lengthen_branches(code: Vec<Inst>, mut next_label: u32) -> Vec<Inst> {
    let place = |(at, inst): (usize, &Inst)| match inst.kind {
        Kind::Label(label) => Some((label, at)),
        _ => None,
    };
    let places: HashMap<Label, usize> = code.iter().enumerate().filter_map(place).collect();
    let mut out = Vec::with_capacity(code.len());
    for (at, mut inst) in code.into_iter().enumerate() {
        let far = |label: &Label| places[label].abs_diff(at) > BRANCH_REACH;
        let Some(label) = inst.target().filter(far) else {
            out.push(inst);
            continue;
        };
        let jump = if places[&label].abs_diff(at) > JUMP_REACH {
            Inst::new("jump", [Target(label), Def(Reg::T6)])
        } else {
            Inst::new("j", [Target(label)])
        };
        let mut pairs = OPPOSITES.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        let Some((_, opposite)) = pairs.find(|(name, _)| *name == inst.name) else {
            out.push(jump);
            continue;
        };
        let past = Label { role: "near", number: next_label };
        next_label += 1;
        (inst.name, inst.args[2]) = (opposite.into(), Target(past));
        out.extend([inst, jump, Inst::label(past)]);
    }
    out
}
