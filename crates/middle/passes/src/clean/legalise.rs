//! Expands what only some back ends have a form for: sorts, operations on packed bytes, and the
//! reduction of a large angle.

use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Builder, Expr, ExprId, Formula, Kernel, Part, Stmt, Term,
    Type, UnaryOp, math,
};

pub(crate) fn run(kernel: &mut Kernel) {
    statements(&mut kernel.arena, &mut kernel.body);
    kernel.rewrite(|arena, expr| {
        let formula = Formula::new(arena);
        let expanded = match expr {
            Expr::Unary(UnaryOp::ReduceAngle, x) => math::expand_reduce_angle(formula.term(x)),
            Expr::Binary(op, a, b) => {
                let op = on_each_byte(op)?;
                let byte = |n: i64| {
                    (formula.term(a) & 0xff << (8 * n))
                        .binary(op, formula.term(b) & 0xff << (8 * n))
                };
                byte(0) | byte(1) | byte(2) | byte(3)
            }
            _ => return None,
        };
        Some(expanded.id)
    });
}

fn on_each_byte(op: BinaryOp) -> Option<BinaryOp> {
    match op {
        BinaryOp::MinBytes => Some(BinaryOp::Min),
        BinaryOp::MaxBytes => Some(BinaryOp::Max),
        _ => None,
    }
}

fn statements(arena: &mut Arena, block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| statements(arena, inner));
        let is_packed =
            |part: &Part| matches!(part, Part::Reduction(it) if on_each_byte(it.op).is_some());
        match stmt {
            Stmt::Sort { buffer, start, stride, count } => {
                bubble_sort(&mut Builder::new(arena, block), buffer, start, stride, count)
            }
            Stmt::Fold(mut fold) if fold.parts.iter().any(is_packed) && !fold.regroups(arena) => {
                fold.parts.clear();
                block.push(Stmt::Fold(fold));
            }
            stmt => block.push(stmt),
        }
    }
}

fn bubble_sort(out: &mut Builder, buffer: BufferId, start: ExprId, stride: u32, count: u32) {
    let (start, last) = (out.cast(Type::I64, start), out.constant(i64::from(count) - 1));
    let start = out.pin("start", start);
    out.serial("pass", last, |out, pass| {
        let unsorted = out.binary(BinaryOp::Sub, last, pass);
        out.serial("at", unsorted, |out, at| {
            let formula = Formula::new(out);
            let places = [0, 1].map(|n| ((formula.term(at) + n) * i64::from(stride) + start).id);
            let [left, right] = places.map(|place| {
                let element = out.load(buffer, place);
                out.pin("element", element)
            });
            let formula = Formula::new(out);
            let swaps = out_of_order(formula.term(left), formula.term(right)).id;
            let stores = places.into_iter().zip([right, left]).map(|(index, value)| Stmt::Store {
                buffer,
                index,
                value,
            });
            out.push(Stmt::when(swaps, stores.collect()));
        });
    });
}

fn out_of_order<'f, 'a>(a: Term<'f, 'a>, b: Term<'f, 'a>) -> Term<'f, 'a> {
    if !a.ty().is_float() {
        return b.lt(a);
    }
    b.lt(a) | a.is_nan() | (a.equals(b) & b.bitcast(b.ty().signed()).lt(0))
}
