//! Keeps the truth values of a split fold, such as "all are finite", in integers. Lanes can hold
//! those, and join them.

use foldwork_ir::{
    Arena, Block, ExprId, Fold, Formula, Kernel, Part, Reduction, State, Stmt, Type,
};

pub(crate) fn run(kernel: &mut Kernel) {
    block(&mut kernel.arena, &mut kernel.body);
}

fn block(arena: &mut Arena, stmts: &mut Block) {
    for mut stmt in std::mem::take(stmts) {
        stmt.blocks_mut().into_iter().for_each(|inner| block(arena, inner));
        let results = match &mut stmt {
            Stmt::Fold(fold) => as_integers(arena, fold),
            _ => Block::new(),
        };
        stmts.push(stmt);
        stmts.extend(results);
    }
}

/// Gives what defines the results that the fold had.
fn as_integers(arena: &mut Arena, fold: &mut Fold) -> Block {
    let mut results = Block::new();
    for part in &mut fold.parts {
        let Part::Reduction(Reduction { state, op, term }) = part else { continue };
        if arena.ty(*term) != Type::Bool {
            continue;
        }
        let (old, ty) = (fold.states[*state], lane_type(arena, *term));
        let (seed, name) = (arena.cast(ty, old.seed), arena[old.var].name.clone());
        let new = State::new(arena, &name, seed);
        *term = arena.cast(ty, *term);
        fold.states[*state] = State { next: arena.binary(*op, new.next, *term), ..new };
        let value = Formula::new(arena).var(new.result).differs(0).id;
        results.push(Stmt::Let { var: old.result, value });
    }
    results
}

/// As wide as the data that the term tests, so that no vector is packed or widened.
fn lane_type(arena: &Arena, term: ExprId) -> Type {
    let loads = arena.loads(&arena.nodes([term]));
    let types = loads.into_iter().map(|(buffer, _)| arena[buffer].ty.signed());
    types.max_by_key(|ty| ty.bytes()).unwrap_or(Type::I64)
}
