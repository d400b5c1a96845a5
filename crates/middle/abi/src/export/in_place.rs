//! Makes an input and an output one array.

use crate::Error;
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Builder, Expr, ExprId, Kernel, Rewritten, Stmt, VarId,
    defined_in, each_stmt,
};

/// If the kernel could overwrite an element that it has yet to read, it first copies them all.
pub(super) fn merge(kernel: &mut Kernel, input: BufferId, output: BufferId) -> Result<(), Error> {
    let Kernel { arena, body, .. } = kernel;
    if arena[input].shape != arena[output].shape {
        let [input, output] = [input, output].map(|it| &arena[it].name);
        return Err(Error(format!("`{output}` cannot replace `{input}`, which has another shape")));
    }
    let (pair, mut ordered) = (Pair { input, output }, body.clone());
    if !pair.is_safe(arena, &ordered, &[]) {
        pair.read_first(arena, &mut ordered, &mut []);
    }
    let mut source = output;
    if pair.is_safe(arena, &ordered, &[]) {
        *body = ordered;
    } else {
        let mut copying = Block::new();
        let mut builder = Builder::new(arena, &mut copying);
        let own = builder[input].clone();
        source = builder.alloc(&own.name, own.ty, own.shape);
        builder.each_element(source, |builder, position| {
            let value = builder.load(output, position);
            builder.store(source, position, value);
        });
        body.splice(..0, copying);
    }
    arena.make_temp(input);
    kernel.in_place.retain(|pair| pair.1 != input);
    kernel.rewrite(|arena, expr| match expr {
        Expr::Load(from, index) if from == input => Some(arena.load(source, index)),
        _ => None,
    });
    drop_idle_copies(&kernel.arena, &mut kernel.body);
    Ok(())
}

/// A program that updates an argument starts by copying it to the output, which now moves nothing.
fn drop_idle_copies(arena: &Arena, block: &mut Block) {
    block.retain_mut(|stmt| match stmt {
        Stmt::Store { buffer, index, value } => arena[*value] != Expr::Load(*buffer, *index),
        Stmt::Parallel(each) => {
            drop_idle_copies(arena, &mut each.body);
            !each.body.is_empty()
        }
        _ => true,
    });
}

#[derive(Clone, Copy)]
struct Pair {
    input: BufferId,
    output: BufferId,
}

impl Pair {
    /// In each block without loops or branches, moves the loads of the input to the top. `after`
    /// are evaluated at the block's end.
    fn read_first(self, arena: &mut Arena, block: &mut Block, after: &mut [&mut ExprId]) {
        for stmt in block.iter_mut() {
            match stmt {
                Stmt::Fold(fold) => {
                    let nexts = fold.states.iter_mut().map(|state| &mut state.next);
                    let mut after: Vec<&mut ExprId> = nexts.chain(&mut fold.exit).collect();
                    self.read_first(arena, &mut fold.body, &mut after);
                }
                _ => {
                    stmt.blocks_mut().into_iter().for_each(|it| self.read_first(arena, it, &mut []))
                }
            }
        }
        let is_flat =
            block.iter().all(|stmt| matches!(stmt, Stmt::Let { .. } | Stmt::Store { .. }));
        if !is_flat || !self.is_written_in(block) {
            return;
        }
        let (own, mut done, mut reads) = (defined_in(block), Rewritten::new(), Block::new());
        for index in self.reads(arena, block, &after.iter().map(|it| **it).collect::<Vec<_>>()) {
            if !arena.is_volatile(index) && !arena.uses(index, |var| own.contains(&var)) {
                let value = arena.load(self.input, index);
                let var = arena.new_var(arena[self.input].name.clone(), arena.ty(value));
                done.insert(value, arena.var(var));
                reads.push(Stmt::Let { var, value });
            }
        }
        arena.replace_in(block, &mut done);
        after.iter_mut().for_each(|it| **it = arena.replace(**it, &mut done));
        block.splice(..0, reads);
    }

    fn is_written_in(self, block: &[Stmt]) -> bool {
        block.iter().any(|stmt| stmt.writes().contains(&self.output))
    }

    /// The positions at which the input is loaded.
    fn reads(self, arena: &Arena, block: &[Stmt], after: &[ExprId]) -> Vec<ExprId> {
        let mut nodes = [arena.nodes_in(block), arena.nodes(after.iter().copied())].concat();
        nodes.sort_unstable();
        nodes.dedup();
        arena
            .loads(&nodes)
            .into_iter()
            .filter(|load| load.0 == self.input)
            .map(|load| load.1)
            .collect()
    }

    /// Whether no load of the input can follow a store to the same element of the output.
    fn is_safe(self, arena: &Arena, block: &[Stmt], after: &[ExprId]) -> bool {
        let Some(first) = block.iter().position(|stmt| stmt.writes().contains(&self.output)) else {
            return true;
        };
        let (writer, later) = block[first..].split_at(1);
        if !self.reads(arena, later, after).is_empty() {
            return false;
        }
        match &writer[0] {
            Stmt::Store { .. } => true,
            _ if self.reads(arena, writer, &[]).is_empty() => true,
            Stmt::If { then, otherwise, results, .. } => {
                let joined: Vec<ExprId> =
                    results.iter().flat_map(|it| [it.then, it.otherwise]).collect();
                self.is_safe(arena, then, &joined) && self.is_safe(arena, otherwise, &joined)
            }
            Stmt::Parallel(each) => {
                self.steps_apart(arena, writer, each.range.index)
                    && self.is_safe(arena, &each.body, &[])
            }
            Stmt::Fold(fold) => {
                let nexts: Vec<ExprId> =
                    fold.states.iter().map(|it| it.next).chain(fold.exit).collect();
                self.steps_apart(arena, writer, fold.range.index)
                    && self.is_safe(arena, &fold.body, &nexts)
            }
            _ => false,
        }
    }

    /// Whether all the loop's accesses agree in one subscript, which differs from step to step.
    fn steps_apart(self, arena: &Arena, whole_loop: &[Stmt], index: VarId) -> bool {
        let (mut positions, mut sorts) = (self.reads(arena, whole_loop, &[]), false);
        each_stmt(whole_loop, &mut |stmt| match *stmt {
            Stmt::Store { buffer, index, .. } if buffer == self.output => positions.push(index),
            Stmt::Sort { buffer, .. } => sorts |= buffer == self.output,
            _ => {}
        });
        let accesses: Vec<Vec<ExprId>> = positions.iter().map(|it| arena.subscripts(*it)).collect();
        let own = defined_in(whole_loop);
        let is_index = |id| arena.as_var(id) == Some(index);
        let is_fixed = |id| !arena.is_volatile(id) && !arena.uses(id, |var| own.contains(&var));
        let moves = |id| match arena[id] {
            Expr::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) => {
                (is_index(a) && is_fixed(b)) || (is_fixed(a) && is_index(b))
            }
            _ => is_index(id),
        };
        let first = &accesses[0];
        let is_shared =
            |n: usize| accesses.iter().all(|it| it.len() == first.len() && it[n] == first[n]);
        !sorts && (0..first.len()).any(|n| moves(first[n]) && is_shared(n))
    }
}
