//! Keeps a sum in 32 bits where the caller gets no more of it, so that twice as many fit a vector.
//! A Python function computes every integer in 64.

use foldwork_ir::{
    Arena, BinaryOp, Expr, ExprId, Kernel, Rewritten, Role, State, Stmt, Type, VarId, each_stmt,
    each_stmt_mut,
};
use std::collections::{HashMap, HashSet};

pub(super) fn sums(kernel: &mut Kernel) {
    let needed_whole = needed_whole(kernel);
    let Kernel { arena, body, .. } = kernel;
    let mut done = Rewritten::new();
    each_stmt_mut(body, &mut |stmt| {
        let Stmt::Fold(fold) = stmt else { return };
        for n in 0..fold.states.len() {
            let old = fold.states[n];
            let nexts = fold
                .states
                .iter()
                .filter(|it| it.var != old.var)
                .map(|it| it.next)
                .chain(fold.exit);
            let elsewhere = [arena.nodes(nexts), arena.nodes_in(&fold.body)].concat();
            let is_alone = elsewhere.iter().all(|id| arena.as_var(*id) != Some(old.var));
            if arena[old.var].ty != Type::I64 || needed_whole.contains(&old.result) || !is_alone {
                continue;
            }
            let seed = arena.cast(Type::I32, old.seed);
            let mut new = State::new(arena, &arena[old.var].name.clone(), seed);
            new.next = low_bits(arena, old.next, old.var, new.next);
            if !arena.uses(new.next, |var| var == old.var) {
                let result = arena.var(new.result);
                done.insert(arena.var(old.result), arena.cast(Type::I64, result));
                fold.states[n] = new;
            }
        }
    });
    arena.replace_in(body, &mut done);
}

/// The variables of which something takes more than the low 32 bits. A store to memory that
/// nothing reads takes nothing.
fn needed_whole(Kernel { arena, body, .. }: &Kernel) -> HashSet<VarId> {
    let loaded: HashSet<_> =
        arena.loads(&arena.nodes_in(body)).into_iter().map(|load| load.0).collect();
    let mut roots = Vec::new();
    each_stmt(body, &mut |stmt| match *stmt {
        Stmt::Store { buffer, .. }
            if arena[buffer].role == Role::Temp && !loaded.contains(&buffer) => {}
        Stmt::Alloc(buffer) => roots.extend(&arena[buffer].shape),
        _ => roots.extend(stmt.exprs()),
    });
    let narrows = |id| matches!(arena[id], Expr::Cast(to, of) if to.is_int() && to.bits() <= 32 && arena.as_var(of).is_some());
    arena.post_order(roots, narrows).into_iter().filter_map(|id| arena.as_var(id)).collect()
}

/// `root` as an `i32`, with `low` in the place of `state` wherever its high bits have no bearing.
fn low_bits(arena: &mut Arena, root: ExprId, state: VarId, low: ExprId) -> ExprId {
    let mut narrow: HashMap<ExprId, ExprId> = HashMap::new();
    for id in arena.nodes([root]) {
        let new = match arena[id] {
            _ if arena.ty(id) != Type::I64 => continue,
            Expr::Var(var) if var == state => low,
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b) => {
                arena.binary(op, narrow[&a], narrow[&b])
            }
            Expr::Cast(_, of) if arena.ty(of).is_int() => arena.cast(Type::I32, of),
            _ => arena.cast(Type::I32, id),
        };
        narrow.insert(id, new);
    }
    narrow[&root]
}
