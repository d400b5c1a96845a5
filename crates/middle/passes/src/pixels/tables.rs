//! A costly function of one small integer or truth value, its *key*, is computed once for every value that the key
//! can take, and looked up. A curve applied to an 8-bit channel is the usual case.

use crate::analysis::{Ranges, invariants};
use crate::loops::each_nest;
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Builder, Expr, ExprId, Formula, Kernel, Stmt, Type, UnaryOp,
    VarId, defined_in, each_stmt,
};
use std::collections::{BTreeSet, HashMap};

const MOST_KEYS: i128 = 1024;
const MOST_TABLES: usize = 32;

/// What a lookup costs, and a division or a square root, in simple operations.
const LOOKUP_COST: usize = 24;
const DIVISION_COST: usize = 6;

/// How many operations a table leaves to its users, so that they can share it.
const SHARED_TAIL: usize = 6;

/// A table is padded to a multiple of this, and then by as much again, so that a back end may read
/// it in whole words or vectors.
const PADDING: usize = 64;

pub(crate) fn run(kernel: &mut Kernel) {
    let ranges = Ranges::new(kernel);
    let any_key = kernel.arena.new_var("key", Type::I32);
    let mut tables = Tables { ranges, any_key, made: HashMap::new() };
    each_nest(kernel, |arena, nest| {
        let functions = Functions::new(arena, &mut tables.ranges, nest);
        let mut fills = Block::new();
        let mut lookups = HashMap::new();
        for (function, key) in functions.costly(arena, nest) {
            if let Some(table) = tables.table(arena, function, key, &mut fills) {
                // The key may itself hold lookups, which are earlier in this order.
                let low = tables.ranges.of(arena, key).ends().0 as i64;
                let key = arena.replace(key, &mut lookups);
                let formula = Formula::new(arena);
                let element = (formula.term(key).cast(Type::I32) - low).load_from(table);
                lookups.insert(function, element.cast(formula.term(function).ty()).id);
            }
        }
        arena.replace_in(nest, &mut lookups);
        nest.splice(..0, fills);
    });
}

/// The nodes of a nest that vary only through one key.
struct Functions {
    nodes: Vec<ExprId>,
    /// A key is its own.
    keys: HashMap<ExprId, ExprId>,
    users: HashMap<ExprId, usize>,
}

impl Functions {
    fn new(arena: &Arena, ranges: &mut Ranges, nest: &[Stmt]) -> Functions {
        let nodes = arena.nodes_in(nest);
        let fixed = invariants(arena, &nodes, &defined_in(nest));
        let (mut keys, mut users) = (HashMap::new(), HashMap::new());
        for &id in nodes.iter().filter(|id| !fixed.contains(id)) {
            let moving: BTreeSet<ExprId> =
                arena[id].operands().filter(|operand| !fixed.contains(operand)).collect();
            moving.iter().for_each(|&operand| *users.entry(operand).or_default() += 1);
            let of_operands: BTreeSet<_> = moving.iter().map(|id| keys.get(id).copied()).collect();
            let (low, high) = ranges.of(arena, id).ends();
            match of_operands.first() {
                Some(&Some(key))
                    if of_operands.len() == 1 && !matches!(arena[id], Expr::Load(..)) =>
                {
                    keys.insert(id, key);
                }
                _ if !arena.ty(id).is_float() && high - low < MOST_KEYS => _ = keys.insert(id, id),
                _ => {}
            }
        }
        Functions { nodes, keys, users }
    }

    /// The functions that deserve a table, each with its key, operands before users.
    fn costly(&self, arena: &Arena, nest: &[Stmt]) -> Vec<(ExprId, ExprId)> {
        let is_function = |id: &ExprId| self.keys.get(id).is_some_and(|key| key != id);
        let mut wanted = Vec::new();
        each_stmt(nest, &mut |stmt| wanted.extend(stmt.exprs()));
        let others = self.nodes.iter().filter(|id| !is_function(id));
        wanted.extend(others.flat_map(|&id| arena[id].operands()));
        let (mut chosen, mut seen) = (BTreeSet::new(), BTreeSet::new());
        while let Some(id) = wanted.pop() {
            match arena.ty(id) {
                _ if !is_function(&id) || !seen.insert(id) => {}
                // No table holds truth values.
                Type::Bool => wanted.extend(arena[id].operands()),
                _ => _ = chosen.insert(self.core(arena, id)),
            }
        }
        let costly = chosen.into_iter().filter(|&id| self.cost(arena, id) >= LOOKUP_COST);
        costly.map(|id| (id, self.keys[&id])).collect()
    }

    /// `function` without the last few operations, where that leaves a value that others use too,
    /// or one that is narrower.
    fn core(&self, arena: &Arena, function: ExprId) -> ExprId {
        let inner = |&id: &ExprId| {
            let mut moving = arena[id].operands().filter(|operand| self.keys.contains_key(operand));
            let is_number = |&operand: &ExprId| arena.ty(operand) != Type::Bool;
            moving
                .next()
                .filter(is_number)
                .filter(|_| moving.next().is_none() && self.keys[&id] != id)
        };
        let tail = || std::iter::successors(Some(function), inner).take(SHARED_TAIL);
        let only_places = |&id: &ExprId| match arena[id] {
            Expr::Binary(BinaryOp::Shl, ..) => true,
            Expr::Cast(to, a) => to.is_int() && arena.ty(a).is_int(),
            _ => false,
        };
        let shared = tail().skip(1).find(|id| self.users[id] > 1);
        shared.or_else(|| tail().find(|id| !only_places(id))).unwrap_or(function)
    }

    fn cost(&self, arena: &Arena, function: ExprId) -> usize {
        let nodes =
            arena.post_order([function], |id| self.keys.get(&id).is_none_or(|&key| key == id));
        let cost = |id| match arena[id] {
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..) | Expr::Unary(UnaryOp::Sqrt, _) => {
                DIVISION_COST
            }
            _ => 1,
        };
        nodes.into_iter().map(cost).sum()
    }
}

struct Tables {
    ranges: Ranges,
    /// Stands for the place in a table, so that the same function of two keys is one expression.
    any_key: VarId,
    made: HashMap<(ExprId, usize), BufferId>,
}

impl Tables {
    fn table(
        &mut self,
        arena: &mut Arena,
        function: ExprId,
        key: ExprId,
        fills: &mut Block,
    ) -> Option<BufferId> {
        let (low, high) = self.ranges.of(arena, key).ends();
        let count = (high - low + 1) as usize;
        let formula = Formula::new(arena);
        let (place, ty) = (formula.var(self.any_key), formula.term(key).ty());
        let at_place =
            if low == 0 { place.cast(ty) } else { (place.cast(Type::I64) + low as i64).cast(ty) }
                .id;
        let entry = arena.replace(function, &mut HashMap::from([(key, at_place)]));
        if let Some(&table) = self.made.get(&(entry, count)) {
            return Some(table);
        }
        if self.made.len() == MOST_TABLES {
            return None;
        }
        let ty = arena.ty(function);
        let is_byte = ty.is_int() && self.ranges.of(arena, function).is_within(0.0, 255.0);
        let ty = if is_byte { Type::U8 } else { ty };
        let length = arena.int(Type::I64, (count.next_multiple_of(PADDING) + PADDING) as i64);
        let mut out = Builder::new(arena, fills);
        let (buffer, keys) = (out.alloc("table", ty, vec![length]), out.constant(count as i32));
        out.serial("key", keys, |out, index| {
            let value = out.substitute(entry, &[(self.any_key, index)]);
            let value = out.cast(ty, value);
            out.store(buffer, index, value);
        });
        self.made.insert((entry, count), buffer);
        Some(buffer)
    }
}
