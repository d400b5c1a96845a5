//! Leaves lowering fewer cases: every loop counts in `i64`, sorts are loops, and a `Let` remains
//! only where it pins a load.

use foldwork_ir::{
    Arena, Block, BufferId, Expr, ExprId, Fold, Formula, Kernel, Order, Range, Stmt, Term, Type,
};
use std::collections::HashMap;

pub(super) fn prepare(kernel: &mut Kernel) {
    let mut pass = Pass { arena: &mut kernel.arena, done: HashMap::new(), wide: HashMap::new() };
    pass.block(&mut kernel.body);
}

struct Pass<'a> {
    arena: &'a mut Arena,
    done: HashMap<ExprId, ExprId>,
    /// The `i64` counter behind each `i32` index.
    wide: HashMap<ExprId, ExprId>,
}

impl Pass<'_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match &mut stmt {
                Stmt::Parallel(each) => self.widen(&mut each.range),
                Stmt::Fold(fold) => self.widen(&mut fold.range),
                _ => {}
            }
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            let mut rule = |_: &mut Arena, expr| match expr {
                Expr::Cast(Type::I64, narrow) => self.wide.get(&narrow).copied(),
                _ => None,
            };
            if let Stmt::Alloc(_) = stmt {
                let stmt = std::slice::from_mut(&mut stmt);
                self.arena.rewrite_block(stmt, &mut self.done, &mut rule);
            }
            for expr in stmt.exprs_mut() {
                *expr = self.arena.rewrite(*expr, &mut self.done, &mut rule);
            }
            match stmt {
                Stmt::Let { var, value } if !self.arena.is_volatile(value) => {
                    self.done.insert(self.arena.var(var), value);
                }
                Stmt::Sort { buffer, start, stride, count } => {
                    block.extend(bubble_sort(self.arena, buffer, start, stride, count));
                }
                stmt => block.push(stmt),
            }
        }
    }

    fn widen(&mut self, range: &mut Range) {
        let index = self.arena[range.index].clone();
        if index.ty == Type::I32 {
            let counter = self.arena.new_var(index.name, Type::I64);
            let wide = self.arena.var(counter);
            let narrow = self.arena.cast(Type::I32, wide);
            self.done.insert(self.arena.var(range.index), narrow);
            self.wide.insert(narrow, wide);
            let [start, end] = [range.start, range.end].map(|end| self.arena.cast(Type::I64, end));
            *range = Range { index: counter, start, end };
        }
    }
}

fn bubble_sort(
    arena: &mut Arena,
    buffer: BufferId,
    start: ExprId,
    stride: u32,
    count: u32,
) -> Block {
    let ty = arena[buffer].ty;
    let [base, pass, at] = ["start", "pass", "at"].map(|name| arena.new_var(name, Type::I64));
    let [left, right] = ["left", "right"].map(|name| arena.new_var(name, ty));
    let formula = Formula::new(arena);
    let here = formula.var(base) + formula.var(at) * i64::from(stride);
    let there = here + i64::from(stride);
    let (a, b) = (formula.var(left), formula.var(right));
    let swap = vec![
        Stmt::Store { buffer, index: here.id, value: b.id },
        Stmt::Store { buffer, index: there.id, value: a.id },
    ];
    let step = vec![
        Stmt::Let { var: left, value: here.load_from(buffer).id },
        Stmt::Let { var: right, value: there.load_from(buffer).id },
        Stmt::If { condition: out_of_order(a, b).id, then: swap, otherwise: Vec::new() },
    ];
    let (zero, last) = (formula.constant(0i64).id, formula.constant(i64::from(count) - 1));
    let repeat = |index, end: Term, body| {
        let range = Range { index, start: zero, end: end.id };
        Stmt::Fold(Fold::new(range, Vec::new(), body, Order::Sequential))
    };
    vec![
        Stmt::Let { var: base, value: formula.term(start).cast(Type::I64).id },
        repeat(pass, last, vec![repeat(at, last - formula.var(pass), step)]),
    ]
}

fn out_of_order<'f, 'a>(a: Term<'f, 'a>, b: Term<'f, 'a>) -> Term<'f, 'a> {
    if !a.ty().is_float() {
        return b.lt(a);
    }
    b.lt(a) | a.is_nan() | (a.equals(b) & b.bitcast(b.ty().signed()).lt(0))
}
