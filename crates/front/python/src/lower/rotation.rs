//! An array that one step of a loop makes, and a later step reads: `previous = np.zeros(n)`.
//!
//! It gets several buffers before the loop, and each step takes one that no carried variable holds.

use super::Lowering;
use super::value::View;
use crate::shorthand::Shorthand;
use foldwork_diagnostic::Span;
use foldwork_ir::{BufferId, ExprId, VarId};
use std::collections::HashSet;

/// The call that makes an array, after the calls that lead to it.
pub(super) type Site = Vec<Span>;

#[derive(Clone)]
pub(super) struct Rotation {
    site: Site,
    buffers: Vec<BufferId>,
    /// The index of the buffer that the step in hand takes.
    free: ExprId,
}

impl Lowering<'_> {
    /// Starts a rotation for each of `escaped` whose shape uses none of the loop's own variables.
    /// False if there is none. At most `holders` arrays pass from one step to the next.
    pub(super) fn rotate(
        &mut self,
        escaped: &[BufferId],
        inner: &HashSet<VarId>,
        holders: usize,
    ) -> bool {
        let before = self.rotations.len();
        for buffer in escaped {
            let (like, Some(site)) =
                (self.arena[*buffer].clone(), self.results.sites.get(buffer).cloned())
            else {
                continue;
            };
            if like.shape.iter().any(|&extent| self.arena.uses(extent, |var| inner.contains(&var)))
                || self.rotations.iter().any(|it| it.site == site)
            {
                continue;
            }
            let zero = self.arena.i64(0);
            let is_safe = like.shape.iter().all(|&extent| {
                self.is_fixed(extent)
                    || self.bounds.know(&mut self.arena, zero, 0, extent)
                        == Some(crate::bounds::Proof::Everywhere)
            });
            if is_safe {
                let buffers = (0..=holders)
                    .map(|_| self.builder().alloc(&like.name, like.ty, like.shape.clone()))
                    .collect();
                self.rotations.push(Rotation { site, buffers, free: zero });
            }
        }
        self.rotations.len() > before
    }

    /// At the start of a step, finds the free buffer of each rotation from `first` on.
    pub(super) fn turn(&mut self, first: usize, held: &[View]) {
        for Rotation { buffers, free, .. } in &mut self.rotations[first..] {
            let arena = &mut self.arena;
            *free =
                buffers[1..].iter().fold(arena.i64(buffers[0].index() as i64), |other, &buffer| {
                    let is_held = held.iter().filter(|view| view.buffers.contains(&buffer)).fold(
                        arena.constant(false),
                        |any, view| {
                            let is_in = view.is_in(arena, buffer);
                            arena.or(any, is_in)
                        },
                    );
                    let index = arena.i64(buffer.index() as i64);
                    arena.select(is_held, other, index)
                });
        }
    }

    /// The buffers and the choice among them, if the array that is made here is in a rotation.
    pub(super) fn rotated(
        &self,
        site: &Site,
        shape: &[ExprId],
        ty: foldwork_ir::Type,
    ) -> Option<(Vec<BufferId>, ExprId)> {
        let rotation = self.rotations.iter().find(|rotation| rotation.site == *site)?;
        let like = &self.arena[rotation.buffers[0]];
        (like.shape == shape && like.ty == ty).then(|| (rotation.buffers.clone(), rotation.free))
    }
}
