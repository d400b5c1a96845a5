//! The precision that a prototype promises.

use crate::formats::Format;
use crate::frame::Frames;
use foldwork_abi::Name;
use foldwork_ir::{BinaryOp, Expr, Kernel, Stored, Type, UnaryOp};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Roundoff {
    /// The unit roundoff of the narrowest float that the program rounds to; 0 if it never rounds.
    pub(crate) program: f64,
    /// What a right kernel may carry its sums in: the type of its widest result.
    pub(crate) sum: Stored,
    /// What it may compute a term in. A `double` sum of `float` data has terms of `float`.
    pub(crate) term: Stored,
    /// The widest float that it takes.
    pub(crate) data: Stored,
}

pub(crate) fn rounds(expr: Expr) -> bool {
    use BinaryOp::{Add, Div, Mul, Sub};
    matches!(expr, Expr::Binary(Add | Sub | Mul | Div, ..) | Expr::Unary(UnaryOp::Sqrt, _))
}

fn by_width(formats: impl IntoIterator<Item = Stored>) -> Vec<Stored> {
    let mut floats: Vec<Stored> = formats.into_iter().collect();
    floats.retain(|stored| stored.value_type().is_float());
    floats.sort_by_key(|stored| stored.widths());
    floats
}

impl Roundoff {
    pub(crate) fn new(program: &Kernel, frames: &Frames) -> Roundoff {
        let arena = &program.arena;
        let rounded = arena.nodes_in(&program.body).into_iter().filter(|id| rounds(arena[*id]));
        let rounded = by_width(rounded.map(|id| Stored::As(arena.ty(id)))).first().copied();
        let own = rounded.unwrap_or(Stored::As(Type::F64));
        let results = by_width(frames.result_formats());
        let inputs = by_width((0..frames.inputs).filter_map(|n| frames.stored(Name::Array(n))));
        let data = inputs.last().copied().unwrap_or(own);
        let sum = by_width([own].into_iter().chain(results.last().copied()))[0];
        let term = by_width([own, Stored::As(data.value_type())].into_iter().chain(results))[0];
        Roundoff { program: rounded.map_or(0.0, Format::unit_roundoff), sum, term, data }
    }

    /// Whether sums must be kept in more bits than the data has.
    pub(crate) fn widens(self) -> bool {
        self.program > 0.0 && self.sum.widths() > self.data.widths()
    }

    /// The relative error of a result of `depth` steps.
    pub(crate) fn relative(self, depth: usize) -> f64 {
        /// For what stands around the folds, such as a square root or an `exp`.
        const SPARE_ROUNDINGS: f64 = 16.0;
        if self.program == 0.0 {
            return 0.0;
        }
        2.0 * depth as f64 * self.sum.unit_roundoff() + SPARE_ROUNDINGS * self.term.unit_roundoff()
    }
}
