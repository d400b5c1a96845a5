//! Rough measures of how long some statements run.

use foldwork_ir::{Arena, ExprId, Range, Stmt};

/// The shape of a block: what it evaluates itself, and what runs within it.
pub struct Work {
    own: Vec<ExprId>,
    sorting: f64,
    /// The body of each loop, with its range, and each arm of a branch.
    pub inner: Vec<(Option<Range>, Work)>,
}

impl Work {
    pub fn of(block: &[Stmt]) -> Work {
        let mut work = Work { own: Vec::new(), sorting: 0.0, inner: Vec::new() };
        for stmt in block {
            if let Stmt::Sort { count, .. } = *stmt {
                work.sorting += f64::from(count) * f64::from((count + 1).ilog2() + 4);
            }
            for block in stmt.blocks() {
                let mut inner = Work::of(block);
                inner.own.extend(stmt.exprs());
                work.inner.push((stmt.range(), inner));
            }
            if stmt.blocks().is_empty() {
                work.own.extend(stmt.exprs());
            }
        }
        work
    }

    /// The operations outside its loops and branches.
    pub fn own_operations(&self, arena: &Arena) -> usize {
        arena
            .nodes(self.own.iter().copied())
            .into_iter()
            .filter(|&id| arena[id].operands().next().is_some())
            .count()
    }

    /// All its operations, if each loop takes as many steps as `trips` says.
    pub(crate) fn operations(&self, arena: &Arena, trips: f64) -> f64 {
        let inner = self
            .inner
            .iter()
            .map(|(range, work)| range.map_or(1.0, |_| trips) * work.operations(arena, trips));
        inner.sum::<f64>() + self.own_operations(arena) as f64
    }

    /// The steps of all its loops, given those of each.
    pub fn steps(&self, trips: &mut impl FnMut(Range) -> f64) -> f64 {
        let each = |(range, work): &(Option<Range>, Work)| match *range {
            Some(range) => trips(range) * (work.steps(trips) + 1.0),
            None => work.steps(trips),
        };
        self.inner.iter().map(each).sum::<f64>() + self.sorting
    }
}
