//! Random kernels: nests of every statement, over matrices of R rows and C columns.

use crate::operations::{BINARY, COMPARE, UNARY};
use crate::suite::TYPES;
use fastrand::Rng;
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Fold, Formula, Kernel, Order, Parallel, Range,
    Role, State, Stmt, Type, UnaryOp,
};

/// An open loop. Its position counts from 0 to just before the extent of its axis.
#[derive(Clone, Copy)]
struct Open {
    position: ExprId,
    axis: usize,
}

struct Generator<'a> {
    arena: &'a mut Arena,
    rng: &'a mut Rng,
    extents: [ExprId; 2],
    /// Each has (R + 1) * (C + 1) elements, so that one extent may be 0.
    matrices: Vec<BufferId>,
    open: Vec<Open>,
    values: Vec<ExprId>,
}

/// Its parameters are R and C, unless `shape` gives them.
pub(crate) fn kernel(rng: &mut Rng, shape: Option<[i64; 2]>) -> Kernel {
    let mut kernel = Kernel::new("generated");
    let arena = &mut kernel.arena;
    let extents = match shape {
        Some(shape) => shape.map(|extent| arena.constant(extent)),
        None => ["R", "C"].map(|name| {
            kernel.params.push(arena.new_var(name, Type::I64));
            arena.var(kernel.params[kernel.params.len() - 1])
        }),
    };
    let mut generator =
        Generator { arena, rng, extents, matrices: vec![], open: vec![], values: vec![] };
    for ty in [Type::F32, generator.pick(&TYPES), generator.pick(&TYPES)] {
        let matrix = generator.matrix(ty, Role::Input);
        generator.matrices.push(matrix);
    }
    kernel.body = (0..3).flat_map(|_| generator.statement(3)).collect();
    kernel
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        *self.rng.choice(options).unwrap()
    }

    fn size(&mut self) -> ExprId {
        let formula = Formula::new(self.arena);
        ((formula.term(self.extents[0]) + 1) * (formula.term(self.extents[1]) + 1)).id
    }

    fn matrix(&mut self, ty: Type, role: Role) -> BufferId {
        let size = self.size();
        self.arena.new_buffer(format!("M{}", self.arena.buffers().count()), ty, vec![size], role)
    }

    fn some_type(&mut self) -> Type {
        let matrix = self.pick(&self.matrices.clone());
        if self.rng.usize(..6) == 0 { self.pick(&TYPES) } else { self.arena[matrix].ty }
    }

    fn block(&mut self, depth: u32) -> Block {
        (0..self.rng.usize(1..3)).flat_map(|_| self.statement(depth)).collect()
    }

    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let lengths = (self.matrices.len(), self.open.len(), self.values.len());
        let result = inner(self);
        self.matrices.truncate(lengths.0);
        self.open.truncate(lengths.1);
        self.values.truncate(lengths.2);
        result
    }

    fn statement(&mut self, depth: u32) -> Block {
        let may_loop = self.open.len() < 2;
        match self.rng.usize(..12) {
            0..4 if may_loop => self.scoped(|this| {
                let range = this.range();
                vec![Stmt::Parallel(Parallel { range, body: this.block(depth) })]
            }),
            4..9 if may_loop => self.fold(depth),
            9 if depth > 0 => {
                let condition = self.value(Type::Bool, 2);
                let types: Vec<Type> = (0..self.rng.usize(..3)).map(|_| self.some_type()).collect();
                let depths = [Some(depth - 1), self.rng.bool().then_some(0)];
                let [then, otherwise] = depths.map(|depth| {
                    self.scoped(|this| {
                        let block = depth.map_or(Block::new(), |depth| this.block(depth));
                        (block, types.iter().map(|&ty| this.value(ty, 2)).collect())
                    })
                });
                let mut block = Block::new();
                let results = foldwork_ir::Builder::new(self.arena, &mut block)
                    .branch(condition, then, otherwise);
                self.values.extend(&results);
                block.extend(results.into_iter().flat_map(|result| self.output(result)));
                block
            }
            10 if self.open.is_empty() || (may_loop && self.rng.bool()) => self.temporary(),
            _ => {
                let ty = self.some_type();
                let value = self.value(ty, 3);
                self.output(value)
            }
        }
    }

    /// Opens a loop over an axis that is not yet open. It may start anywhere, and be triangular.
    fn range(&mut self) -> Range {
        let outer = self.open.last().copied();
        let axis = outer.map_or(self.rng.usize(..2), |outer| 1 - outer.axis);
        let ty = self.pick(&[Type::I64, Type::I64, Type::I32]);
        let (index, first) = (self.arena.new_var("i", ty), self.pick(&[0i64, 0, 0, 3, -40]));
        let formula = Formula::new(self.arena);
        let mut trips = formula.term(self.extents[axis]);
        if let Some(outer) = outer.filter(|_| self.rng.usize(..8) == 0) {
            trips = trips.min(outer.position);
        }
        self.open.push(Open { position: (formula.var(index).cast(Type::I64) - first).id, axis });
        Range {
            index,
            start: formula.constant(first).cast(ty).id,
            end: (trips + first).cast(ty).id,
        }
    }

    /// Stores `value` in an output of its own, and may then read it back and overwrite it.
    fn output(&mut self, value: ExprId) -> Block {
        let ty = self.arena.ty(value);
        let ty = if ty == Type::Bool { Type::U8 } else { ty };
        let (buffer, value) = (self.matrix(ty, Role::Output), self.arena.cast(ty, value));
        let index = self.element(self.open.clone());
        let mut block = vec![Stmt::Store { buffer, index, value }];
        if self.rng.usize(..4) == 0 {
            let (var, stored) = (self.arena.new_var("kept", ty), self.arena.load(buffer, index));
            self.values.extend([self.arena.var(var), stored]);
            let other = self.value(ty, 1);
            let value = self.arena.binary(BinaryOp::Sub, other, stored);
            block.extend([Stmt::Let { var, value: stored }, Stmt::Store { buffer, index, value }]);
        }
        block
    }

    fn temporary(&mut self) -> Block {
        let (ty, end) = (self.some_type(), self.size());
        let (buffer, source) = (self.matrix(ty, Role::Temp), self.pick(&self.matrices.clone()));
        let (index, start) = (self.arena.new_var("t", Type::I64), self.arena.constant(0i64));
        let formula = Formula::new(self.arena);
        let at = formula.var(index);
        let value = (at.load_from(source).cast(ty) + at.cast(ty)).id;
        let body = vec![Stmt::Store { buffer, index: at.id, value }];
        self.matrices.push(buffer);
        vec![
            Stmt::Alloc(buffer),
            Stmt::Parallel(Parallel { range: Range { index, start, end }, body }),
        ]
    }

    fn fold(&mut self, depth: u32) -> Block {
        let mut types = vec![];
        for _ in 0..self.pick(&[1, 1, 1, 2, 4]) {
            types.push(if self.rng.usize(..12) == 0 { Type::Bool } else { self.some_type() });
        }
        let mut states: Vec<State> = Vec::new();
        for ty in types {
            let [var, result] = ["s", "r"].map(|name| self.arena.new_var(name, ty));
            let seed = self.value(ty, 0);
            states.push(State { var, seed, next: seed, result });
        }
        let (range, body, exit) = self.scoped(|this| {
            let range = this.range();
            let is_tangled = this.rng.usize(..5) == 0;
            let mut body = Vec::new();
            if is_tangled {
                this.values.extend(states.iter().map(|state| this.arena.var(state.var)));
                body = this.block(depth.saturating_sub(1));
            }
            this.steps(&mut states);
            // The elements that a loop would store after it is left would stay unwritten.
            let exit =
                (body.is_empty() && this.rng.usize(..6) == 0).then(|| this.value(Type::Bool, 2));
            (range, body, exit)
        });
        let results: Vec<ExprId> =
            states.iter().map(|state| self.arena.var(state.result)).collect();
        let order = self.pick(&[Order::Sequential, Order::Tree]);
        let mut block = vec![Stmt::Fold(Fold { exit, ..Fold::new(range, states, body, order) })];
        self.values.extend(&results);
        block.extend(results.into_iter().flat_map(|result| self.output(result)));
        block
    }

    /// Each state is a reduction, the key of a selection, or a payload of the latest key.
    fn steps(&mut self, states: &mut [State]) {
        let mut wins = None;
        for state in states {
            let (ty, current) = (self.arena[state.var].ty, self.arena.var(state.var));
            let term = self.value(ty, 2);
            state.next = match (self.rng.usize(..6), wins) {
                (0..4, Some(wins)) => self.arena.select(wins, term, current),
                (0 | 1, _) if ty != Type::Bool => {
                    let (a, b) = self.pick(&[(term, current), (current, term)]);
                    let op = self.pick(&COMPARE[1..3]);
                    let mut test = self.arena.compare(op, a, b);
                    if self.rng.usize(..3) == 0 {
                        test = self.arena.unary(UnaryOp::Not, test);
                    }
                    self.arena.select(*wins.insert(test), term, current)
                }
                (2 | 3, _) if ty != Type::Bool => self.arena.binary(BinaryOp::Add, current, term),
                _ => {
                    let ops = BINARY.into_iter().filter(|op| op.accepts(ty) && op.commutes());
                    let op = self.pick(&ops.collect::<Vec<_>>());
                    self.arena.binary(op, current, term)
                }
            };
        }
    }

    /// A different element for each iteration of `loops`: by rows or by columns, perhaps backwards
    /// or rotated.
    fn element(&mut self, mut loops: Vec<Open>) -> ExprId {
        if self.rng.usize(..3) == 0 {
            loops.reverse();
        }
        let size = self.size();
        let formula = Formula::new(self.arena);
        let start = formula.constant(0i64);
        let index =
            loops.iter().fold(start, |index, open| index * self.extents[open.axis] + open.position);
        match self.rng.usize(..12) {
            0 | 1 => formula.term(size) - 1 - index,
            2 => (index + 5) % size,
            _ => index,
        }
        .id
    }

    fn leaf(&mut self, ty: Type) -> ExprId {
        let matrix = self.pick(&self.matrices.clone());
        let value = match self.rng.usize(..16) {
            0 | 1 => {
                let number = self.pick(&[0.0, -0.0, 1.0, -2.0, 0.75, 1000.0, f64::INFINITY]);
                self.arena.float(Type::F64, number)
            }
            2..5 if !self.values.is_empty() => self.pick(&self.values.clone()),
            5 if !self.open.is_empty() => self.pick(&self.open.clone()).position,
            6 => {
                let (scrambled, size) = (self.value(Type::U16, 0), self.size());
                let formula = Formula::new(self.arena);
                (formula.term(scrambled).cast(Type::I64) % size).load_from(matrix).id
            }
            _ => {
                let mut loops = self.open.clone();
                loops.retain(|_| self.rng.usize(..6) > 0);
                let index = self.element(loops);
                self.arena.load(matrix, index)
            }
        };
        self.arena.cast(ty, value)
    }

    fn value(&mut self, ty: Type, depth: u32) -> ExprId {
        let Some(below) = depth.checked_sub(1) else { return self.leaf(ty) };
        let (unary, binary) = (self.pick(&UNARY), self.pick(&BINARY));
        let other = self.some_type();
        let expr = match self.rng.usize(..8) {
            0 if unary.accepts(ty) => Expr::Unary(unary, self.value(ty, below)),
            1..4 if binary.accepts(ty) => {
                Expr::Binary(binary, self.value(ty, below), self.value(ty, below))
            }
            4 => Expr::Select(
                self.value(Type::Bool, below),
                self.value(ty, below),
                self.value(ty, 0),
            ),
            5 => Expr::Cast(ty, self.value(Type::Bool, depth)),
            _ if ty == Type::Bool => {
                Expr::Compare(self.pick(&COMPARE), self.value(other, below), self.value(other, 0))
            }
            _ => return self.leaf(ty),
        };
        self.arena.make(expr)
    }
}
