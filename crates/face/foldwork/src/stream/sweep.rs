//! The stream of a program that takes its pieces in order, through one kernel.
//!
//! Its state has one share: the record, once there has been a run, and the positions that the next
//! run will still read.

use super::partial::{Partial, Run};
use super::rows::{Piece, Rows};
use super::{Given, State, Stream};
use crate::{Array, Error};
use foldwork_ir::Value;
use foldwork_passes::stream::{self as division, Sweep};
use std::ops::Range;

impl Stream<'_> {
    pub(super) fn sweep(&self) -> Option<&Sweep> {
        self.divided.division.sweep.as_ref()
    }

    /// Extends a state from position 0 on by the piece after it, and gives what that adds to the outputs.
    pub(super) fn sweep_on(
        &self,
        sweep: &Sweep,
        state: Option<State>,
        piece: &Piece,
    ) -> Result<(State, Vec<Array>), Error> {
        let mut share = None;
        if let Some(mut state) = state {
            self.admit(&mut state)?;
            share = state.partials.pop();
        }
        let (record, tail) = share.map_or_else(Default::default, |mut it| (it.runs.pop(), it.tail));
        let joined = (!tail.range.is_empty())
            .then(|| tail.join(piece.keep(piece.range.clone(), &self.grains), &self.grains));
        let joined = joined.as_ref().map(Rows::piece);
        let (held, end) = (joined.as_ref().unwrap_or(piece), piece.range.end);
        let (mut runs, mut outputs) = (Vec::new(), None);
        if end >= sweep.lead {
            let (all, record) = self.run_sweep(record, held, false)?;
            runs.push(Run { blocks: 0..end, record });
            outputs = Some(all);
        }
        let none = |at| piece.keep(at..at, &self.grains);
        let tail = held.keep(kept(sweep, end), &self.grains);
        let head = Rows { range: 0..0, ..none(end) };
        let ends = [head.clone(), none(end)];
        let state = State {
            origin: self.origin,
            pass: self.pass,
            range: 0..end,
            ends,
            partials: vec![Partial { head, runs, tail }],
        };
        let outputs = outputs.map_or_else(
            || self.sweep_outputs(&self.sweep_params(0..0, false)).map(|it| it.0),
            Ok,
        )?;
        Ok((state, outputs))
    }

    /// Runs what is left of a pass, whose state is of all positions.
    pub(super) fn end_sweep(&mut self, mut whole: State) -> Result<(), Error> {
        let mut share = whole.partials.pop().ok_or_else(super::state::damaged)?;
        let (outputs, record) = self.run_sweep(share.runs.pop(), &share.tail.piece(), true)?;
        (self.records, self.last_outputs) = (vec![record], outputs);
        Ok(())
    }

    pub(super) fn fits_sweep(&self, sweep: &Sweep, state: &State) -> bool {
        let [Partial { head, runs, tail }] = &state.partials[..] else { return false };
        let (end, words) = (
            state.range.end,
            self.sweep_outputs(&self.sweep_params(0..0, false)).map_or(0, |it| it.1.len()),
        );
        let record = (end >= sweep.lead).then_some((0..end, words));
        state.range.start == 0
            && head.is(0..0, &self.grains)
            && tail.is(kept(sweep, end), &self.grains)
            && runs.iter().map(|run| (run.blocks.clone(), run.record.len())).eq(record)
    }

    /// `held` has the positions that were kept, and then the new ones.
    fn run_sweep(
        &self,
        earlier: Option<Run>,
        held: &Piece,
        is_last: bool,
    ) -> Result<(Vec<Array>, Vec<u64>), Error> {
        let params = self.sweep_params(
            earlier.as_ref().map_or(0, |run| run.blocks.end)..held.range.end,
            is_last,
        );
        let (mut outputs, mut record) = self.sweep_outputs(&params)?;
        let before = earlier.map(|run| run.record).or_else(|| self.records.first().cloned());
        let before = [before.unwrap_or_else(|| record.clone())];
        let bytes =
            outputs.iter_mut().map(Array::bytes_mut).chain([bytemuck::cast_slice_mut(&mut record)]);
        let given = Given { before: &before, ..self.given(held) };
        self.run_with(0, given, params, bytes.collect()).map_err(|error| {
            match self.program.front.function() {
                Some(function) => function.raised(error),
                None => error,
            }
        })?;
        Ok((outputs, record))
    }

    /// While the length is unknown, the kernel takes the data to end with what has come.
    fn sweep_params(&self, positions: Range<usize>, is_last: bool) -> Vec<Value> {
        let mut params = self.params.clone();
        if let (division::Size::Parameter(place), None) = (self.size.size, self.length) {
            params[place] = (positions.end as i64 - self.divided.division.excess).into();
        }
        params.extend(division::Run { pass: self.pass, positions, is_last }.params());
        params
    }

    /// Blank outputs, and a blank record.
    fn sweep_outputs(&self, params: &[Value]) -> Result<(Vec<Array>, Vec<u64>), Error> {
        let mut outputs = self.blank_outputs(params)?;
        let record = outputs.pop().map_or(0, |record| record.bytes().len() / 8);
        Ok((outputs, vec![0; record]))
    }
}

/// The positions that a state of those up to `end` holds.
fn kept(sweep: &Sweep, end: usize) -> Range<usize> {
    if end < sweep.lead { 0..end } else { end - sweep.history..end }
}
