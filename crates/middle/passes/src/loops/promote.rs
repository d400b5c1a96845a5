//! Takes into variables the elements that would keep a parallel loop from its lanes.
//!
//! One that each step of an inner loop updates, as in `force[i, 0] += ...`, becomes a state, whose steps
//! stay in order. One that is read under a test, and would need a masked gather, is loaded before it.

use crate::analysis::{Affine, Effects, Extent, Ranges, accesses, stride};
use crate::clean::forward::are_same;
use foldwork_ir::{
    Arena, Block, BufferId, Builder, ExprId, Fold, Join, Kernel, Range, Rewritten, State, Stmt,
    VarId, each_stmt,
};

/// The most in one loop.
const MOST_ELEMENTS: usize = 12;

pub(crate) fn run(kernel: &mut Kernel) {
    let ranges = Ranges::new(kernel);
    Promote { ranges, loops: Vec::new(), parallel: Vec::new() }
        .block(&mut kernel.arena, &mut kernel.body);
}

struct Promote {
    ranges: Ranges,
    /// The loops around the block at hand, and the indices of those that are parallel.
    loops: Vec<Range>,
    parallel: Vec<VarId>,
}

#[derive(Clone, Copy, PartialEq)]
struct Element {
    buffer: BufferId,
    index: ExprId,
}

impl Promote {
    fn block(&mut self, arena: &mut Arena, stmts: &mut Block) {
        for mut stmt in std::mem::take(stmts) {
            if matches!(stmt, Stmt::If { .. }) {
                self.unguard(&mut Builder::new(arena, stmts), &mut stmt);
            }
            let known = (self.loops.len(), self.parallel.len());
            self.loops.extend(stmt.range());
            if let Stmt::Parallel(each) = &stmt {
                self.parallel.push(each.range.index);
            }
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(arena, inner));
            self.loops.truncate(known.0);
            self.parallel.truncate(known.1);
            let mut stores = Block::new();
            if let Stmt::Fold(fold) = &mut stmt {
                for element in self.elements(arena, fold) {
                    stores.push(element.promote(&mut Builder::new(arena, stmts), fold));
                }
            }
            stmts.push(stmt);
            stmts.extend(stores);
        }
    }

    fn elements(&mut self, arena: &mut Arena, fold: &Fold) -> Vec<Element> {
        let mut stored = Vec::new();
        each_stmt(&fold.body, &mut |stmt| match *stmt {
            Stmt::Store { buffer, index, .. } if !stored.contains(&Element { buffer, index }) => {
                stored.push(Element { buffer, index })
            }
            _ => {}
        });
        if self.parallel.is_empty() || stored.len() > MOST_ELEMENTS || !fold.merges.is_empty() {
            return Vec::new();
        }
        let whole = [Stmt::Fold(fold.clone())];
        let (effects, all) = (Effects::of(&whole), accesses(arena, &whole));
        let loads = arena.loads(&arena.nodes_in(&fold.body));
        stored.retain(|&element @ Element { buffer, index }| {
            let mut others = all.iter().filter(|other| other.0 == buffer && other.1 != index);
            loads.contains(&(buffer, index))
                && !effects.allocated.contains(&buffer)
                && !effects.reach(arena, index)
                && !arena.is_volatile(index)
                && others.all(|other| are_same(arena, index, other.1) == Some(false))
                && element.is_stored_plainly(&fold.body)
                && self.is_own(arena, element)
        });
        stored
    }

    /// Whether it exists even if no step comes to it, and each iteration around has another.
    fn is_own(&mut self, arena: &mut Arena, Element { buffer, index }: Element) -> bool {
        let subscripts = arena.subscripts(index);
        let indices = Vec::from_iter(self.parallel.iter().map(|&var| arena.var(var)));
        let is_used =
            |&own: &ExprId| subscripts.iter().any(|&it| Affine::of(arena, it).only(own).is_some());
        indices.iter().all(is_used)
            && Extent { arena, ranges: &mut self.ranges, loops: &self.loops }.has(buffer, index)
    }

    /// Loads ahead of a branch the elements of inputs that lie apart from one lane to the next, if they
    /// exist whichever way it goes.
    fn unguard(&mut self, before: &mut Builder, branch: &mut Stmt) {
        let Some(&lane) = self.parallel.last() else { return };
        let stmts = std::slice::from_mut(branch);
        let (effects, mut done) = (Effects::of(stmts), Rewritten::new());
        for (buffer, index) in before.loads(&before.nodes_in(stmts)) {
            let moves_evenly = stride(before, index, lane)
                .is_some_and(|stride| !matches!(before.as_int(stride), Some(0 | 1)));
            let mut extent = Extent { arena: before, ranges: &mut self.ranges, loops: &self.loops };
            if moves_evenly
                && !before[buffer].is_writable()
                && !effects.reach(before, index)
                && before.loads(&before.nodes([index])).is_empty()
                && extent.has(buffer, index)
            {
                let (name, load) = (before[buffer].name.clone(), before.load(buffer, index));
                done.insert(load, before.name(&name, load));
            }
        }
        if !done.is_empty() {
            before.replace_in(stmts, &mut done);
        }
    }
}

impl Element {
    /// Whether no loop or sort within a block writes its buffer.
    fn is_stored_plainly(self, block: &Block) -> bool {
        block.iter().all(|stmt| match stmt {
            Stmt::Store { .. } => true,
            Stmt::If { then, otherwise, .. } => {
                self.is_stored_plainly(then) && self.is_stored_plainly(otherwise)
            }
            _ => !stmt.writes().contains(&self.buffer),
        })
    }

    /// Gives the store of its last value.
    fn promote(self, before: &mut Builder, fold: &mut Fold) -> Stmt {
        let (name, load) = (before[self.buffer].name.clone(), before.load(self.buffer, self.index));
        let seed = before.name(&name, load);
        let state = State::new(before, &name, seed);
        let next = self.carry(before, &mut fold.body, state.next);
        let mut done = Rewritten::from([(load, next)]);
        for root in fold.states.iter_mut().map(|state| &mut state.next).chain(&mut fold.exit) {
            *root = before.replace(*root, &mut done);
        }
        fold.states.push(State { next, ..state });
        Stmt::Store { buffer: self.buffer, index: self.index, value: before.var(state.result) }
    }

    /// Takes its loads and stores out of a block, before which it is `held`. Gives what it is after.
    fn carry(self, arena: &mut Arena, block: &mut Block, mut held: ExprId) -> ExprId {
        let load = arena.load(self.buffer, self.index);
        for mut stmt in std::mem::take(block) {
            let mut done = Rewritten::from([(load, held)]);
            if let Stmt::If { condition, then, otherwise, results } = &mut stmt {
                *condition = arena.replace(*condition, &mut done);
                let [a, b] = [then, otherwise].map(|arm| self.carry(arena, arm, held));
                for join in results.iter_mut() {
                    join.then = arena.replace(join.then, &mut Rewritten::from([(load, a)]));
                    join.otherwise =
                        arena.replace(join.otherwise, &mut Rewritten::from([(load, b)]));
                }
                if [a, b] != [held; 2] {
                    let var = arena.new_var("stored", arena.ty(held));
                    results.push(Join { var, then: a, otherwise: b });
                    held = arena.var(var);
                }
            } else {
                arena.replace_in(std::slice::from_mut(&mut stmt), &mut done);
            }
            match stmt {
                Stmt::Store { buffer, index, value } if self == (Element { buffer, index }) => {
                    held = Builder::new(arena, block).pin("stored", value);
                }
                other => block.push(other),
            }
        }
        held
    }
}
