//! Computes each value's flag beside it, and carries the flags through folds and memory.

use super::COMPANION;
use super::bounds::Bounds;
use super::infinities::Infinities;
use super::sums::Sum;
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, CompareOp, Expr, ExprId, Fold, Formula, Join, Kernel, Role,
    State, Stmt, Term, Type, UnaryOp, VarId,
};
use std::collections::{BTreeSet, HashMap, HashSet};

/// Words of which any that is negative marks an overflow.
type Flag = BTreeSet<ExprId>;

/// Says whether anything can overflow. If not, the kernel is of no use.
pub(super) fn add(kernel: &mut Kernel, bounds: Bounds, reserved: Infinities, float: Type) -> bool {
    let arena = &mut kernel.arena;
    let writable = arena.buffers().filter(|(_, buffer)| buffer.is_writable());
    let writable: Vec<_> = writable.map(|(id, buffer)| (id, buffer.clone())).collect();
    let companions = writable.into_iter().map(|(id, like)| {
        (id, arena.new_buffer(COMPANION.to_owned() + &like.name, Type::I8, like.shape, like.role))
    });
    let companions = companions.collect();
    let mut pass = Pass { arena, bounds, reserved, float, companions, known: Known::default() };
    kernel.body = pass.block(std::mem::take(&mut kernel.body));
    pass.known.has_tests
}

struct Pass<'a> {
    arena: &'a mut Arena,
    bounds: Bounds,
    /// The ends that no number may be, since arithmetic would take it for an infinity.
    reserved: Infinities,
    /// What products are estimated in.
    float: Type,
    companions: HashMap<BufferId, BufferId>,
    known: Known,
}

#[derive(Default)]
struct Known {
    vars: HashMap<VarId, Flag>,
    nodes: HashMap<ExprId, Flag>,
    /// The partial sums that may wrap, since only their total is used.
    untested: HashSet<ExprId>,
    /// The states of the folds so far.
    states: HashSet<VarId>,
    has_tests: bool,
}

impl Pass<'_> {
    fn block(&mut self, block: Block) -> Block {
        let mut out = Block::new();
        for mut stmt in block {
            match &mut stmt {
                Stmt::Let { var, value } => {
                    let flag = self.flag(*value);
                    let pinned = self.pinned(flag, &mut out);
                    self.known.vars.insert(*var, pinned);
                }
                Stmt::Alloc(buffer) => out.push(Stmt::Alloc(self.companions[buffer])),
                Stmt::Store { buffer, index, value } => {
                    let mut flag = self.flag(*value);
                    if self.arena[*buffer].role == Role::Output {
                        flag.extend(self.is_infinite(*value));
                    }
                    let word = self.word(&flag);
                    let value = (Formula::new(self.arena).term(word) >> 56).cast(Type::I8).id;
                    out.push(Stmt::Store { buffer: self.companions[buffer], index: *index, value });
                }
                Stmt::Fold(fold) if !fold.states.is_empty() => self.fold(fold),
                other => {
                    for inner in other.blocks_mut() {
                        *inner = self.block(std::mem::take(inner));
                    }
                }
            }
            if let Stmt::If { results, .. } = &mut stmt {
                let flags: Vec<Join> = results.iter().map(|&join| self.join(join)).collect();
                results.extend(flags);
            }
            out.push(stmt);
        }
        out
    }

    /// The result that carries the flag of another.
    fn join(&mut self, Join { var, then, otherwise }: Join) -> Join {
        let [then, otherwise] = [then, otherwise].map(|value| {
            let flag = self.flag(value);
            self.word(&flag)
        });
        let flag = self.arena.new_var("overflow", Type::I64);
        self.known.vars.insert(var, Flag::from([self.arena.var(flag)]));
        Join { var: flag, then, otherwise }
    }

    /// The same flag, safe from later stores.
    fn pinned(&mut self, flag: Flag, out: &mut Block) -> Flag {
        let (var, value) = (self.arena.new_var("overflow", Type::I64), self.word(&flag));
        out.push(Stmt::Let { var, value });
        Flag::from([self.arena.var(var)])
    }

    fn fold(&mut self, fold: &mut Fold) {
        let [var, result] = [(); 2].map(|()| self.arena.new_var("overflow", Type::I64));
        let (during, after) = (self.arena.var(var), self.arena.var(result));
        let (mut seeds, mut witnesses) = (Flag::new(), Vec::new());
        for &state in &fold.states {
            seeds.extend(self.flag(state.seed));
            let mut flag = Flag::from([after]);
            if let Some(sum) = self.lone_sum(fold, state) {
                let (states, wrapped) = sum.witnesses(self.arena, &self.bounds);
                flag.extend(self.test(wrapped));
                let total = self.arena.var(state.result);
                flag.extend(self.is_an_end(total, self.reserved));
                witnesses.extend(states);
                self.known.untested.extend(sum.chain);
            }
            self.known.vars.extend([(state.var, Flag::from([during])), (state.result, flag)]);
            self.known.states.insert(state.var);
        }
        fold.body = self.block(std::mem::take(&mut fold.body));
        let mut step: Flag = fold.states.iter().flat_map(|state| self.flag(state.next)).collect();
        step.remove(&during);
        let step = self.word(&step);
        let next = self.arena.binary(BinaryOp::Or, during, step);
        fold.states.extend(witnesses);
        fold.states.push(State { var, seed: self.word(&seeds), next, result });
    }

    /// A sum that nothing reads until the fold is over.
    fn lone_sum(&self, fold: &Fold, state: State) -> Option<Sum> {
        let others = fold.states.iter().filter(|other| other.var != state.var);
        let mut nodes = self.arena.nodes(others.map(|other| other.next));
        nodes.extend(self.arena.nodes_in(&fold.body));
        let is_read = nodes.iter().any(|&id| self.arena[id] == Expr::Var(state.var));
        let is_finite = !self.bounds.of(self.arena, state.seed).infinities.any();
        Sum::recognise(self.arena, &self.bounds, fold, state).filter(|_| !is_read && is_finite)
    }

    fn flag(&mut self, root: ExprId) -> Flag {
        for id in self.arena.post_order([root], |id| self.known.nodes.contains_key(&id)) {
            let mut flag = self.inherited(id);
            flag.extend(self.meets_infinity(id));
            if !self.known.untested.contains(&id) && !self.bounds.of(self.arena, id).fits() {
                self.known.has_tests = true;
                flag.insert(overflow(self.arena, id, self.float));
            }
            // A long formula would otherwise have a long list at each node.
            if flag.len() > 64 {
                flag = Flag::from([self.word(&flag)]);
            }
            self.known.nodes.insert(id, flag);
        }
        self.known.nodes[&root].clone()
    }

    /// The flag that a node has from its operands.
    fn inherited(&mut self, id: ExprId) -> Flag {
        match self.arena[id] {
            Expr::Var(var) => self.known.vars.get(&var).cloned().unwrap_or_default(),
            Expr::Load(buffer, index) => {
                let formula = Formula::new(self.arena);
                let load = |&flags| formula.term(index).load_from(flags).cast(Type::I64).id;
                self.companions.get(&buffer).map(load).into_iter().collect()
            }
            // A difference is 0 only for equal numbers, even if it wraps.
            Expr::Compare(CompareOp::Ne, difference, zero)
                if let Expr::Binary(BinaryOp::Sub, a, b) = self.arena[difference]
                    && self.arena.as_int(zero) == Some(0) =>
            {
                &self.known.nodes[&a] | &self.known.nodes[&b]
            }
            Expr::Select(condition, a, b) => self.chosen(condition, a, b),
            expr => expr.operands().flat_map(|each| &self.known.nodes[&each]).copied().collect(),
        }
    }

    /// An overflow in a branch that is not taken does no harm. But where telling would make the flag
    /// read a state that it otherwise need not, it counts, so that the fold still splits.
    fn chosen(&mut self, condition: ExprId, a: ExprId, b: ExprId) -> Flag {
        let Known { nodes, states, .. } = &self.known;
        let reads_state = |id| self.arena.uses(id, |var| states.contains(&var));
        let is_stateful = reads_state(condition);
        let mut always = nodes[&condition].clone();
        always.extend(nodes[&a].union(&nodes[&b]).filter(|&&word| {
            let in_both = nodes[&a].contains(&word) && nodes[&b].contains(&word);
            let is_carried = matches!(self.arena[word], Expr::Var(_));
            in_both || is_carried || (is_stateful && !reads_state(word))
        }));
        let [a, b] = [a, b].map(|branch| &nodes[&branch] - &always).map(|own| self.word(&own));
        always.insert(self.arena.select(condition, a, b));
        always
    }

    /// The ends of `i64` stand for infinities only while no plain arithmetic meets them, and no
    /// number is taken for one.
    fn meets_infinity(&mut self, id: ExprId) -> Flag {
        let infinities = |id| self.bounds.of(self.arena, id).infinities;
        match self.arena[id] {
            Expr::Compare(_, a, b) if self.arena.ty(a) == Type::I64 => {
                let (of_a, of_b) = (infinities(a), infinities(b));
                let sides = [(a, of_a, of_b), (b, of_b, of_a)].into_iter();
                let finite = sides.filter(|(_, own, _)| !own.any());
                finite.flat_map(|(side, _, other)| self.is_an_end(side, other)).collect()
            }
            expr @ (Expr::Unary(UnaryOp::Neg | UnaryOp::Abs, _)
            | Expr::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..)) => {
                let mut flag: Flag =
                    expr.operands().flat_map(|each| self.is_infinite(each)).collect();
                if !self.known.untested.contains(&id) {
                    flag.extend(self.is_an_end(id, self.reserved));
                }
                flag
            }
            Expr::Load(buffer, _) if self.arena[buffer].role == Role::Input => {
                self.is_an_end(id, self.reserved)
            }
            _ => Flag::new(),
        }
    }

    fn is_infinite(&mut self, id: ExprId) -> Flag {
        let infinities = self.bounds.of(self.arena, id).infinities;
        self.is_an_end(id, infinities)
    }

    fn is_an_end(&mut self, id: ExprId, ends: Infinities) -> Flag {
        let bound = self.bounds.of(self.arena, id);
        let can_be =
            |end: i64| bound.infinities.any() || (bound.least..=bound.most).contains(&end.into());
        let mut flag = Flag::new();
        for end in ends.ends().filter(|&end| can_be(end)) {
            let is_end = Formula::new(self.arena).term(id).equals(end).id;
            flag.extend(self.test(is_end));
        }
        flag
    }

    /// The word of a truth value, unless that is never true.
    fn test(&mut self, condition: ExprId) -> Option<ExprId> {
        if self.arena.as_const(condition) == Some(false.into()) {
            return None;
        }
        self.known.has_tests = true;
        Some(word_of(Formula::new(self.arena).term(condition)).id)
    }

    fn word(&mut self, flag: &Flag) -> ExprId {
        let clear = self.arena.int(Type::I64, 0);
        flag.iter().fold(clear, |all, &word| self.arena.binary(BinaryOp::Or, all, word))
    }
}

fn word_of<'f, 'a>(condition: Term<'f, 'a>) -> Term<'f, 'a> {
    let number = condition.cast(Type::I64);
    condition.select(number.like(-1), 0)
}

/// A word that is negative where the true value of a node is not the one computed.
fn overflow(arena: &mut Arena, id: ExprId, float: Type) -> ExprId {
    let expr = arena[id];
    let formula = Formula::new(arena);
    let (result, term) = (formula.term(id), |id| formula.term(id));
    let word = match expr {
        Expr::Binary(BinaryOp::Add, a, b) => (result ^ a) & (result ^ b),
        Expr::Binary(BinaryOp::Sub, a, b) => (result ^ a) & (term(a) ^ b),
        // Wrapping moves a product by 2^64 or more, which is far more than a float's error.
        Expr::Binary(BinaryOp::Mul, a, b) => {
            let [a, b, result] = [term(a), term(b), result].map(|n| n.cast(float));
            word_of((a * b - result).abs().gt(2f64.powi(62)))
        }
        Expr::Unary(UnaryOp::Neg, a) => result & a,
        // A magnitude, or an element of `u64`.
        _ => result,
    };
    word.id
}
