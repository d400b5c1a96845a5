//! Fold analysis. From a fold's step alone it derives how partial results merge, once, for all back ends.
//!
//! States that merge in any order become the fold's [`Part`](foldwork_ir::Part)s. Under `any`,
//! states that are linear over a semiring are cut into segments, in plain IR. The rest run in order.

mod classify;
mod explain;
mod fission;
mod linear;
mod matches;
mod reduction;
mod segments;
mod selection;
mod step;

pub use selection::disturbance;

use foldwork_ir::{Arena, Block, Expr, Fold, Kernel, Order, Stmt, Type};

/// Splits every fold that its order allows, and notes on the kernel what was done and why.
pub fn split(kernel: &mut Kernel) {
    let mut pass = Pass { arena: &mut kernel.arena, notes: Vec::new() };
    pass.block(&mut kernel.body, false);
    for note in pass.notes {
        if !kernel.notes.contains(&note) {
            kernel.notes.push(note);
        }
    }
}

struct Pass<'a> {
    arena: &'a mut Arena,
    notes: Vec<String>,
}

impl Pass<'_> {
    fn block(&mut self, block: &mut Block, nested: bool) {
        for mut stmt in std::mem::take(block) {
            let inner_nested = nested || !matches!(stmt, Stmt::If { .. });
            for inner in stmt.blocks_mut() {
                self.block(inner, inner_nested);
            }
            match stmt {
                Stmt::Fold(fold) if !fold.states.is_empty() && fold.parts.is_empty() => {
                    self.fold(fold, nested, block)
                }
                other => block.push(other),
            }
        }
    }

    fn fold(&mut self, mut fold: Fold, nested: bool, out: &mut Block) {
        step::normalise(self.arena, &mut fold, out);
        if fold.states.is_empty() {
            return out.push(Stmt::Fold(fold));
        }
        let plan = classify::plan(self.arena, &fold, nested);
        let mut note = explain::parts(self.arena, &fold, &plan.parts);
        let reasons = plan.reasons;
        // A front end's way to take one step under a condition.
        let is_lone_step = matches!(self.arena[fold.range.end], Expr::Cast(_, flag) if self.arena.ty(flag) == Type::Bool);
        let (rest, split) = fission::divide(self.arena, fold, plan.parts, out);
        if let Some(Stmt::Fold(rest)) = &rest
            && !rest.states.is_empty()
        {
            let merge = if nested { None } else { segments::derive(self.arena, rest) };
            note += &explain::rest(self.arena, rest, &reasons, merge.as_ref());
            match merge.filter(|_| rest.order == Order::Any) {
                Some(merge) => segments::cut(self.arena, rest, &merge, out),
                None => out.push(Stmt::Fold(rest.clone())),
            }
        } else {
            out.extend(rest);
        }
        out.extend(split.map(Stmt::Fold));
        self.notes.extend((!is_lone_step).then_some(note));
    }
}
