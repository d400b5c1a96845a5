//! Drops what no store needs, and puts the selections in place of their placeholders.

use crate::pass::Pass;
use foldwork_ir::{Block, Expr, ExprId, Stmt, VarId};
use std::collections::{HashMap, HashSet};

/// What the statements with effects evaluate, and what each variable needs in its turn.
#[derive(Default)]
struct Needs {
    roots: Vec<ExprId>,
    of: HashMap<VarId, Vec<ExprId>>,
}

impl Pass {
    pub(crate) fn prune(&mut self) {
        let mut block = std::mem::take(&mut self.block);
        let mut needs = Needs::default();
        self.gather(&block, &mut needs);
        let live = self.live(needs);
        self.sweep(&mut block, &live);
        let mut selections = self.selections(|var| live.contains(&var));
        place(&mut block, &mut selections);
        self.block = block;
    }

    /// Returns whether the block has an effect.
    fn gather(&mut self, block: &[Stmt], needs: &mut Needs) -> bool {
        let mut has_effect = false;
        for stmt in block {
            let (effect, evaluated) = match stmt {
                Stmt::Let { var, value } => {
                    let inputs = self
                        .sorts
                        .of
                        .get(var)
                        .map(|&sort| self.sorts.all[sort].inputs.keys().copied().collect());
                    needs.of.insert(*var, inputs.unwrap_or_else(|| vec![*value]));
                    continue;
                }
                Stmt::Store { buffer, .. } if self.markers.contains(buffer) => continue,
                Stmt::Alloc(buffer) => (true, self.arena[*buffer].shape.clone()),
                Stmt::Fold(fold) => {
                    let ends = vec![fold.range.start, fold.range.end];
                    for state in &fold.states {
                        needs.of.insert(state.result, vec![self.arena.var(state.var)]);
                        needs.of.insert(state.var, [&ends[..], &[state.seed, state.next]].concat());
                    }
                    (self.gather(&fold.body, needs), ends)
                }
                _ => {
                    stmt.blocks().into_iter().for_each(|inner| _ = self.gather(inner, needs));
                    (true, stmt.exprs())
                }
            };
            if effect {
                needs.roots.extend(evaluated);
                has_effect = true;
            }
        }
        has_effect
    }

    fn live(&self, Needs { mut roots, of }: Needs) -> HashSet<VarId> {
        let (mut seen, mut live) = (HashSet::new(), HashSet::new());
        while let Some(id) = roots.pop() {
            if !seen.insert(id) {
                continue;
            }
            roots.extend(self.arena[id].operands());
            if let Expr::Var(var) = self.arena[id] {
                live.insert(var);
                roots.extend(of.get(&var).into_iter().flatten());
            }
        }
        live
    }

    fn sweep(&self, block: &mut Block, live: &HashSet<VarId>) {
        block.retain_mut(|stmt| {
            stmt.blocks_mut().into_iter().for_each(|inner| self.sweep(inner, live));
            match stmt {
                Stmt::Let { var, .. } => live.contains(var),
                Stmt::Store { buffer, .. } => !self.markers.contains(buffer),
                Stmt::Fold(fold) => {
                    fold.states.retain(|state| live.contains(&state.var));
                    !(fold.states.is_empty() && fold.body.is_empty())
                }
                _ => true,
            }
        });
    }
}

fn place(block: &mut Block, selections: &mut HashMap<VarId, (Block, ExprId)>) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| place(inner, selections));
        if let Stmt::Let { var, value } = &mut stmt
            && let Some((before, selected)) = selections.remove(var)
        {
            block.extend(before);
            *value = selected;
        }
        block.push(stmt);
    }
}
