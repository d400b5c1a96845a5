//! The subscripts of an access.
//!
//! `X[i][j]` is a load at `Subscript(i, N, j)`. An access may have fewer subscripts than its buffer
//! has axes: the last one then counts through all the axes that are left.

use crate::{Arena, BinaryOp, BufferId, Expr, ExprId};

impl Arena {
    /// The position of an element of `buffer`. Each subscript must be within its extent.
    pub fn position(&mut self, buffer: BufferId, subscripts: &[ExprId]) -> ExprId {
        let shape = self[buffer].shape.clone();
        let Some((&first, rest)) = subscripts.split_first() else { return self.constant(0i64) };
        (1..).zip(rest).fold(first, |outer, (axis, &inner)| {
            let spanned = if axis == rest.len() { &shape[axis..] } else { &shape[axis..=axis] };
            let extent = spanned[1..]
                .iter()
                .fold(spanned[0], |all, &extent| self.binary(BinaryOp::Mul, all, extent));
            let extent = self.cast(self.ty(inner), extent);
            self.make(Expr::Subscript(outer, extent, inner))
        })
    }

    /// The subscripts of a position, from the outermost.
    pub fn subscripts(&self, mut position: ExprId) -> Vec<ExprId> {
        let mut subscripts = Vec::new();
        while let Expr::Subscript(outer, _, inner) = self[position] {
            subscripts.push(inner);
            position = outer;
        }
        subscripts.push(position);
        subscripts.reverse();
        subscripts
    }
}
