//! The parallel loops around a statement. The host knows their ranges.

use foldwork_ir::{Arena, Block, ExprId, Formula, Range, Stmt, Type};

#[derive(Clone)]
pub(super) struct Grid {
    /// Outermost first. Neighbouring threads differ in the last.
    pub ranges: Vec<Range>,
    /// An estimate of the number of rows.
    pub size: u64,
}

impl Grid {
    /// Around the kernel's own block: one row.
    pub(super) const WHOLE: Grid = Grid { ranges: Vec::new(), size: 1 };

    pub(super) fn is_whole(&self) -> bool {
        self.ranges.is_empty()
    }

    pub(super) fn with(&self, range: Range, steps: u64) -> Grid {
        let ranges = self.ranges.iter().copied().chain([range]).collect();
        Grid { ranges, size: self.size.saturating_mul(steps) }
    }

    /// The number of rows, an `i64`.
    pub(super) fn rows(&self, arena: &mut Arena) -> ExprId {
        let f = Formula::new(arena);
        self.ranges.iter().fold(f.constant(1_i64), |rows, &range| rows * count(&f, range)).id
    }

    /// The number of the row that the indices name, an `i32` that may wrap.
    pub(super) fn row(&self, arena: &mut Arena) -> ExprId {
        let f = Formula::new(arena);
        let mut row = f.constant(0);
        for &range in &self.ranges {
            let place = (f.var(range.index) - range.start).cast(Type::I32);
            row = row * f.term(count(&f, range)).cast(Type::I32) + place;
        }
        row.id
    }

    /// Defines the indices of the row with this number, a `u32`.
    pub(super) fn indices(&self, arena: &mut Arena, row: ExprId) -> Block {
        let f = Formula::new(arena);
        let mut rest = f.term(row);
        let mut lets = Block::new();
        for (n, &range) in self.ranges.iter().enumerate().rev() {
            let (count, start) = (f.term(count(&f, range)).cast(Type::U32), f.term(range.start));
            let place = if n == 0 { rest } else { rest - rest / count * count };
            lets.push(Stmt::Let { var: range.index, value: (start + place.cast(start.ty())).id });
            rest = rest / count;
        }
        lets
    }

    /// Such as "`y` and `x`".
    pub(super) fn names(&self, arena: &Arena) -> String {
        let names = self.ranges.iter().map(|range| format!("`{}`", arena[range.index].name));
        names.collect::<Vec<_>>().join(" and ")
    }
}

/// The number of steps, an `i64`.
pub(super) fn count(f: &Formula, range: Range) -> ExprId {
    (f.term(range.end).cast(Type::I64) - f.term(range.start).cast(Type::I64)).max(0).id
}

/// From 0 to before `end`.
pub(super) fn upto(arena: &mut Arena, name: &str, end: ExprId) -> Range {
    let ty = arena.ty(end);
    Range { index: arena.new_var(name, ty), start: arena.int(ty, 0), end }
}
