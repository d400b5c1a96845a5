//! Tidies lowered code: drops what was emitted in case it was needed, and shortens what is left.

use super::{Arg, Class, Inst, Kind, Reg};
use std::collections::{HashMap, HashSet};

/// The most instructions that an addition is raised past.
const REACH: usize = 3;

/// Drops each instruction whose result reaches no store, branch or machine register, and each
/// branch that then skips nothing.
pub(super) fn drop_dead(code: &mut Vec<Inst>) {
    loop {
        drop_unused(code);
        let length = code.len();
        let mut rest = std::mem::take(code).into_iter().peekable();
        while let Some(inst) = rest.next() {
            let next = rest.peek().map(|next| next.kind);
            if inst.target().is_none_or(|label| next != Some(Kind::Label(label))) {
                code.push(inst);
            }
        }
        if code.len() == length {
            return;
        }
    }
}

fn drop_unused(code: &mut Vec<Inst>) {
    let result = |inst: &Inst| inst.written().filter(|reg| reg.is_virtual());
    let mut writers: HashMap<Reg, Vec<&Inst>> = HashMap::new();
    let mut pending = Vec::new();
    for inst in code.iter() {
        match result(inst) {
            Some(reg) => writers.entry(reg).or_default().push(inst),
            None => pending.push(inst),
        }
    }
    let mut live = HashSet::new();
    while let Some(inst) = pending.pop() {
        for reg in inst.regs() {
            if live.insert(reg) {
                pending.extend(writers.remove(&reg).unwrap_or_default());
            }
        }
    }
    code.retain(|inst| result(inst).is_none_or(|reg| live.contains(&reg)));
}

/// Computes a value where it is about to be moved to, if that register is idle meanwhile.
pub(super) fn forward_results(code: &mut Vec<Inst>) {
    let mut spans: HashMap<Reg, (usize, usize)> = HashMap::new();
    for (at, inst) in code.iter().enumerate() {
        inst.regs().for_each(|reg| spans.entry(reg).or_insert((at, at)).1 = at);
    }
    for at in 0..code.len() {
        let Some((to, from)) = code[at].moved() else { continue };
        let (first, last) = spans[&from];
        if !to.is_virtual() || !from.is_virtual() || last != at || first == at {
            continue;
        }
        let interferes = |inst: &Inst| {
            matches!(inst.kind, Kind::Label(_))
                || inst.target().is_some()
                || inst.regs().any(|reg| reg == to)
        };
        if code[first].args.first() == Some(&Arg::Def(from))
            && !code[first + 1..at].iter().any(interferes)
        {
            for inst in &mut code[first..=at] {
                inst.rename(|reg| if reg == from { to } else { reg });
            }
            spans.entry(to).and_modify(|span| span.0 = span.0.min(first));
        }
    }
    drop_idle_moves(code);
}

/// Moves each scalar addition above the vector arithmetic before it. An in-order core then has the
/// next address ready while that arithmetic waits for its load.
pub(super) fn raise_additions(code: &mut [Inst]) {
    for at in 0..code.len() {
        if !matches!(&*code[at].name, "add" | "addi") {
            continue;
        }
        let is_independent = |inst: &&Inst| {
            inst.written().is_some_and(|reg| reg.class == Class::Vector)
                && !inst.args.iter().any(|arg| matches!(arg, Arg::At(_)))
                && inst.regs().all(|reg| Some(reg) != code[at].written())
        };
        let passed = code[..at].iter().rev().take(REACH).take_while(is_independent).count();
        code[at - passed..=at].rotate_right(1);
    }
}

pub(super) fn drop_idle_moves(code: &mut Vec<Inst>) {
    code.retain(|inst| inst.moved().is_none_or(|(to, from)| to.number != from.number));
}
