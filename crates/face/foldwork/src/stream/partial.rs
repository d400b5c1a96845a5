//! One fold's share of a state. Its form follows from its positions alone, so the order of the
//! merges leaves no trace in it.

use super::rows::{Piece, Rows};
use super::{Given, Stream};
use crate::Error;
use foldwork_ir::tree;
use foldwork_passes::stream::Track;
use std::ops::Range;

#[derive(Clone)]
pub(super) struct Partial {
    /// What the steps before the runs read. With no runs, it is every position.
    pub(super) head: Rows,
    pub(super) runs: Vec<Run>,
    /// What the steps after the runs read.
    pub(super) tail: Rows,
}

/// The record of some whole blocks. Under the tree they are a subtree, and else a block is one step.
#[derive(Clone)]
pub(super) struct Run {
    pub(super) blocks: Range<usize>,
    pub(super) record: Vec<u64>,
}

/// Where the head, each run and the tail lie.
struct Form {
    head: Range<usize>,
    runs: Vec<Range<usize>>,
    tail: Range<usize>,
}

impl Stream<'_> {
    fn track(&self, track: usize) -> (&Track, usize) {
        let track = &self.divided.division.tracks[track];
        (track, if track.follows_tree { tree::BLOCK } else { 1 })
    }

    fn form(&self, track: usize, range: Range<usize>, length: Option<usize>) -> Form {
        let (track, block) = self.track(track);
        let steps_end = range.end.saturating_sub(track.halo);
        // The last block is whole, however short, once it is known to be the last.
        let end =
            if length == Some(range.end) { steps_end.div_ceil(block) } else { steps_end / block };
        let first = range.start.div_ceil(block);
        if first >= end {
            return Form { tail: range.end..range.end, head: range, runs: Vec::new() };
        }
        let (mut runs, mut at) = (Vec::new(), first);
        while at < end {
            let subtree = 1 << (end - at).ilog2().min(at.trailing_zeros());
            let next = if track.follows_tree { at + subtree } else { end };
            runs.push(at..next);
            at = next;
        }
        let tail = steps_end.min(end * block)..range.end;
        Form { head: range.start..first * block + track.halo, runs, tail }
    }

    pub(super) fn reduce_track(&self, track: usize, piece: &Piece) -> Result<Partial, Error> {
        let Form { head, runs, tail } = self.form(track, piece.range.clone(), self.length);
        let (own, block) = self.track(track);
        if own.in_order && !runs.is_empty() {
            return Err(self.needs_order());
        }
        let runs = runs.into_iter().map(|blocks| {
            let steps = blocks.start * block..(blocks.end * block).min(piece.range.end - own.halo);
            let mut record = vec![0; self.record_words[track]];
            self.run(track, self.given(piece), steps, vec![bytemuck::cast_slice_mut(&mut record)])?;
            Ok(Run { blocks, record })
        });
        let runs = runs.collect::<Result<_, Error>>()?;
        Ok(Partial {
            head: piece.keep(head, &self.grains),
            runs,
            tail: piece.keep(tail, &self.grains),
        })
    }

    /// Extends the share of the positions from 0 on by the piece that follows them. Where it can, it
    /// runs the piece's steps from the very states, which needs no merge to be valid.
    pub(super) fn extend_track(
        &self,
        track: usize,
        left: Partial,
        piece: &Piece,
        ends: &[Rows; 2],
    ) -> Result<Partial, Error> {
        let (own, division) = (self.track(track).0, &self.divided.division);
        let Form { head, mut runs, tail } = self.form(track, 0..piece.range.end, self.length);
        let can_resume = own.resume.is_some() && ends[0].range.len() == division.edge;
        let Some(blocks) = runs.pop().filter(|_| can_resume && !piece.range.is_empty()) else {
            return self.merge_track(track, left, self.reduce_track(track, piece)?);
        };
        let (known_head, before) =
            if left.runs.is_empty() { (None, left.head) } else { (Some(left.head), left.tail) };
        let joined = (!before.range.is_empty())
            .then(|| before.join(piece.keep(piece.range.clone(), &self.grains), &self.grains));
        let joined = joined.as_ref().map(Rows::piece);
        let piece = joined.as_ref().unwrap_or(piece);
        let (mut record, mut before) = (self.blank(track), vec![Vec::new(); track]);
        before.push(left.runs.first().map_or_else(|| record.clone(), |run| run.record.clone()));
        let (stage, steps) = (division.tracks.len() + 1 + track, piece.range.start..blocks.end);
        self.run(
            stage,
            Given { piece, ends, records: &self.records, before: &before },
            steps,
            vec![bytemuck::cast_slice_mut(&mut record)],
        )?;
        let head = known_head.unwrap_or_else(|| piece.keep(head, &self.grains));
        Ok(Partial {
            head,
            runs: vec![Run { blocks, record }],
            tail: piece.keep(tail, &self.grains),
        })
    }

    pub(super) fn merge_track(
        &self,
        track: usize,
        left: Partial,
        right: Partial,
    ) -> Result<Partial, Error> {
        let (head, before) =
            if left.runs.is_empty() { (None, left.head) } else { (Some(left.head), left.tail) };
        let seam = before.join(right.head, &self.grains);
        let middle = if self.form(track, seam.range.clone(), self.length).runs.is_empty() {
            None
        } else {
            Some(self.reduce_track(track, &seam.piece())?)
        };
        let (start, middle, end) = match middle {
            Some(Partial { head, runs, tail }) => (head, runs, tail),
            None => {
                let none = seam.piece().keep(seam.range.end..seam.range.end, &self.grains);
                if head.is_some() { (none, Vec::new(), seam) } else { (seam, Vec::new(), none) }
            }
        };
        let tail = if right.runs.is_empty() { end } else { right.tail };

        let (own, _) = self.track(track);
        let mut runs = left.runs;
        for mut run in middle.into_iter().chain(right.runs) {
            while let Some(mut last) = runs.pop_if(|last| {
                let size = run.blocks.len();
                !own.follows_tree
                    || (last.blocks.len() == size && last.blocks.start % (2 * size) == 0)
            }) {
                own.record.merge(&mut last.record, &run.record);
                run = Run { blocks: last.blocks.start..run.blocks.end, ..last };
            }
            runs.push(run);
        }
        Ok(Partial { head: head.unwrap_or(start), runs, tail })
    }

    /// The record of all steps, from the share of all positions, once the length is known.
    pub(super) fn close_track(&self, track: usize, whole: Partial) -> Result<Vec<u64>, Error> {
        let rest = if whole.runs.is_empty() { whole.head } else { whole.tail };
        let rest = self.reduce_track(track, &rest.piece())?;
        let record = &self.track(track).0.record;
        // An odd subtree passes up as it is, so the smallest ones join first.
        let records = whole.runs.into_iter().chain(rest.runs).map(|run| run.record).rev();
        let total = records.reduce(|right, mut left| {
            record.merge(&mut left, &right);
            left
        });
        Ok(total.unwrap_or_else(|| self.blank(track)))
    }

    /// The record of no steps.
    pub(super) fn blank(&self, track: usize) -> Vec<u64> {
        let mut record = vec![0; self.record_words[track]];
        self.track(track).0.record.clear(&mut record);
        record
    }

    pub(super) fn has_form(&self, track: usize, range: Range<usize>, partial: &Partial) -> bool {
        let Form { head, runs, tail } = self.form(track, range, self.length);
        partial.head.is(head, &self.grains)
            && partial.tail.is(tail, &self.grains)
            && partial.runs.iter().map(|run| &run.blocks).eq(&runs)
            && partial.runs.iter().all(|run| run.record.len() == self.record_words[track])
    }
}
