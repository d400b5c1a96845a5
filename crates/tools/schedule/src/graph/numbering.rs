//! Numbers the points of a polyhedron without gaps, whatever its shape.

use crate::Result;
use crate::geometry::Walk;
use crate::limits::GRAPH;

/// A tree with a level for each axis of a walk. The leaves are the points.
pub(super) struct Numbering {
    levels: Vec<Level>,
}

struct Level {
    axis: usize,
    /// For each choice of the outer coordinates: the least value of this one, and the position
    /// that this value has in the next level. The other values follow it there.
    branches: Vec<(i64, usize)>,
    /// The position of the next child.
    next: usize,
}

impl Numbering {
    pub(super) fn new(walk: &Walk, first: usize) -> Result<Numbering> {
        let level = |&axis: &usize| Level { axis, branches: Vec::new(), next: 0 };
        let mut numbering = Numbering { levels: walk.order.iter().map(level).collect() };
        numbering.levels[walk.order.len() - 1].next = first;
        numbering.grow(walk, &mut Vec::new())?;
        Ok(numbering)
    }

    fn grow(&mut self, walk: &Walk, prefix: &mut Vec<i64>) -> Result<()> {
        let range = walk.scan.range(prefix);
        let level = &mut self.levels[prefix.len()];
        level.branches.push((*range.start(), level.next));
        level.next = GRAPH.admit(Some(level.next as u128 + range.size_hint().0 as u128))?;
        if prefix.len() + 1 < self.levels.len() {
            for value in range {
                prefix.push(value);
                self.grow(walk, prefix)?;
                prefix.pop();
            }
        }
        Ok(())
    }

    /// The point must be one of the polyhedron's.
    #[inline]
    pub(super) fn id(&self, point: &[i64]) -> usize {
        self.levels.iter().fold(0, |position, level| {
            let (least, first) = level.branches[position];
            first + (point[level.axis] - least) as usize
        })
    }

    /// What a step adds to a point's number, if that is the same everywhere: if it keeps to a line.
    pub(super) fn stride(&self, step: impl Fn(usize) -> i64) -> Option<i64> {
        let (last, outer) = self.levels.split_last()?;
        outer.iter().all(|level| step(level.axis) == 0).then(|| step(last.axis))
    }

    pub(super) fn point(&self, id: usize) -> Vec<i64> {
        let mut point = vec![0; self.levels.len()];
        let mut position = id;
        for level in self.levels.iter().rev() {
            let parent = level.branches.partition_point(|&(_, first)| first <= position) - 1;
            let (least, first) = level.branches[parent];
            point[level.axis] = least + (position - first) as i64;
            position = parent;
        }
        point
    }
}
