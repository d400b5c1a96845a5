//! From a position within a line to one in the memory of all the lines.

use super::InputForm;
use foldwork_ir::{Arena, BufferId, Expr, ExprId, Formula, Kernel, Requirement, Type};

pub(super) fn param(kernel: &mut Kernel, name: String) -> ExprId {
    let var = kernel.arena.new_var(name, Type::I64);
    kernel.params.push(var);
    kernel.arena.var(var)
}

pub(super) fn product(arena: &mut Arena, factors: &[ExprId]) -> ExprId {
    let formula = Formula::new(arena);
    factors.iter().fold(formula.constant(1i64), |all, &factor| all * factor).id
}

/// An input that is a stretch of memory, in which the lines lie at strides.
pub(super) struct Source {
    pub(super) buffer: BufferId,
    pub(super) is_packed: bool,
    /// The program's own expression for the length of a short line, and [`InputForm::short`].
    pub(super) short: Option<(ExprId, usize)>,
    first: ExprId,
    /// A stride for each loop over the lines.
    across: Vec<ExprId>,
    /// The extent and the stride of each axis of a line.
    within: Vec<[ExprId; 2]>,
}

impl Source {
    /// Declares the input's parameters. `None` if the kernel has it only as an output.
    pub(super) fn new(kernel: &mut Kernel, form: &InputForm) -> Option<Source> {
        let named = |kernel: &mut Kernel, what| param(kernel, format!("{}_{what}", form.name));
        let stride = |kernel: &mut Kernel, known: Option<i64>| {
            let given = named(kernel, "stride");
            known.map_or(given, |known| kernel.arena.constant(known))
        };
        let [length, first] = ["length", "first"].map(|what| named(kernel, what));
        let across = form.across.iter().map(|&known| stride(kernel, known)).collect();
        let axis = |&known: &Option<i64>| [named(kernel, "extent"), stride(kernel, known)];
        let mut within: Vec<[ExprId; 2]> = form.within.iter().map(axis).collect();
        let buffer = kernel.inputs().find(|&input| kernel.arena[input].name == form.name)?;
        let declared = kernel.arena[buffer].shape.clone();
        // Its bytes no longer show whether the kernel and the array agree on a line's size.
        let given: Vec<ExprId> = within.iter().map(|axis| axis[0]).collect();
        let [size, given] = [&declared, &given].map(|shape| product(&mut kernel.arena, shape));
        let condition = Formula::new(&mut kernel.arena).term(size).equals(given).id;
        kernel
            .requires
            .push(Requirement { condition, text: format!("lines that fit `{}`", form.name) });
        let short = form.short.map(|most| (size, most));
        if declared.len() == within.len() {
            within.iter_mut().zip(declared).for_each(|(axis, extent)| axis[0] = extent);
        }
        kernel.arena.set_shape(buffer, vec![length]);
        Some(Source { buffer, is_packed: form.is_packed, short, first, across, within })
    }

    /// The elements of a line that has one axis.
    pub(super) fn extent(&self) -> ExprId {
        self.within[0][0]
    }

    /// `line` has the index of each loop.
    pub(super) fn load(&self, arena: &mut Arena, line: &[ExprId], mut position: ExprId) -> ExprId {
        let mut moves: Vec<(ExprId, ExprId)> =
            line.iter().copied().zip(self.across.iter().copied()).collect();
        for &[extent, stride] in self.within[1..].iter().rev() {
            let (outer, inner) = divide(arena, position, extent);
            moves.push((inner, stride));
            position = outer;
        }
        moves.push((position, self.within[0][1]));
        let formula = Formula::new(arena);
        let moves = moves.into_iter().map(|(n, stride)| formula.term(n).cast(Type::I64) * stride);
        moves.fold(formula.term(self.first), |sum, term| sum + term).load_from(self.buffer).id
    }
}

/// The quotient and the remainder, which a position mostly has in plain sight.
fn divide(arena: &mut Arena, position: ExprId, extent: ExprId) -> (ExprId, ExprId) {
    if let Expr::Subscript(outer, its_extent, inner) = arena[position]
        && its_extent == arena.cast(arena.ty(inner), extent)
    {
        return (outer, inner);
    }
    let formula = Formula::new(arena);
    let position = formula.term(position).cast(Type::I64);
    let outer = position / extent;
    (outer.id, (position - outer * extent).id)
}

/// A row-major array that gets some elements from each line.
pub(super) struct Sink {
    pub(super) buffer: BufferId,
    /// How many.
    pub(super) size: ExprId,
}

impl Sink {
    /// `loops` has the index and the count of each, of which `before` come before a line's own axes.
    pub(super) fn position(
        &self,
        arena: &mut Arena,
        loops: &[(ExprId, ExprId)],
        before: usize,
        position: ExprId,
    ) -> ExprId {
        let formula = Formula::new(arena);
        let own = [(formula.term(position).cast(Type::I64).id, self.size)];
        let axes = loops[..before].iter().chain(&own).chain(&loops[before..]);
        axes.fold(formula.constant(0i64), |outer, &(index, extent)| outer * extent + index).id
    }
}
