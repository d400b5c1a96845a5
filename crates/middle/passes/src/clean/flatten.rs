//! Turns subscripts into arithmetic, once no pass needs to tell rows from columns.

use foldwork_ir::{Expr, Formula, Kernel};

pub(crate) fn run(kernel: &mut Kernel) {
    kernel.rewrite(|arena, expr| {
        let Expr::Subscript(outer, extent, inner) = expr else { return None };
        Some((Formula::new(arena).term(outer) * extent + inner).id)
    });
}
