//! A split fold, shared among threads. No atomics are used, so the sizes alone fix the order.
//!
//! A row's steps are cut into tiles, which are dealt in turn to its *pieces*. Each piece has a team
//! of *lanes*, and a lane takes four neighbouring steps at a time, so that a team reads one run of
//! memory in vectors. If there are several pieces, their totals are a shorter fold of the same kind.

use super::Stager;
use super::accumulator::{self, Accumulator, Outcome};
use super::choice::is_contiguous;
use super::dispatch::Open;
use super::grid::{Grid, count, upto};
use super::row::RowTeam;
use crate::Error;
use crate::program::{GROUP, Round, SHARED_BYTES, Step, Team, status};
use foldwork_ir::{
    Arena, Block, Expr, ExprId, Fold, Formula, Order, Range, State, Stmt, Type, VarId,
};
use foldwork_passes::analysis::is_multiple;
use std::collections::HashMap;

/// The threads that fill a large device several times over.
const FULL_DEVICE: u64 = 1 << 20;
/// With this many, rows are not worth cutting into pieces.
const BUSY_DEVICE: u64 = 1 << 18;
/// The tiles of one piece: enough to pay for the merge.
const LEAST_TILES: u64 = 4;
/// The most totals that a lane joins in order, which keeps a sum accurate. With more tiles than
/// this, it totals runs of them first.
const RUN: u64 = 128;
/// A lane takes this many vectors of a tile, if a step has few operations, and else one.
const VECTORS: u64 = 4;
const FEW_OPERATIONS: usize = 48;

/// One fold over offers: the user's, or that of the totals of its pieces.
struct Level {
    range: Range,
    offers: Vec<ExprId>,
    /// Whether later steps offer only later positions.
    ascending: bool,
}

impl Level {
    fn describe(&self, arena: &Arena) -> String {
        match self.ascending {
            true => format!("the fold over `{}`", arena[self.range.index].name),
            false => "the totals of those pieces".to_owned(),
        }
    }
}

#[derive(Clone, Copy)]
struct Shape {
    lanes: u64,
    vectors: u64,
    pieces: u64,
    /// Of the whole row.
    steps: u64,
}

impl Shape {
    fn tile(self) -> u64 {
        self.lanes * self.vectors * 4
    }

    /// The tiles of one piece.
    fn turns(self) -> u64 {
        (self.steps / self.tile()).div_ceil(self.pieces)
    }
}

impl Stager<'_> {
    pub(super) fn reduce(&mut self, grid: &Grid, fold: Fold) -> Result<(), Error> {
        self.steps.push(Step::Count(count(&Formula::new(&mut self.arena), fold.range)));
        let accumulator = Accumulator::new(&mut self.arena, &fold);
        let level =
            Level { range: fold.range, offers: accumulator.offers.clone(), ascending: true };
        let totals = match self.go_on(grid, &level, &accumulator) {
            Some(totals) => totals,
            None => self.start_teams(grid, level, &accumulator)?,
        };
        let totals: Vec<ExprId> = totals.into_iter().map(|var| self.arena.var(var)).collect();
        let outcome = accumulator::outcome(&mut self.arena, &fold, &totals);
        self.conclude(grid, fold, outcome)
    }

    /// Gives the fold to the teams of the open dispatch, if they suit it.
    fn go_on(
        &mut self,
        grid: &Grid,
        level: &Level,
        accumulator: &Accumulator,
    ) -> Option<Vec<VarId>> {
        let team = self.row_team(grid, level.range)?;
        let shape = self.shape(grid, level);
        let teams = self.open.as_ref()?.rounds.iter().flat_map(|round| &round.team);
        let merged: Vec<ExprId> =
            teams.flat_map(|team| &team.merged).chain(&level.offers).copied().collect();
        if shape.lanes == 1 || !self.fits_shared(&merged) {
            return None;
        }
        let shape = Shape { lanes: team.lanes, pieces: 1, ..shape };
        let (round, totals) = self.round(team.piece, team.lane.index, shape, level, accumulator);
        let open = self.open.as_mut()?;
        open.title += &format!(", then for {}", level.describe(&self.arena));
        open.steps += shape.turns() + 1;
        open.push_round(round);
        Some(totals)
    }

    /// Leaves open the dispatch whose tail has the totals.
    fn start_teams(
        &mut self,
        grid: &Grid,
        mut level: Level,
        accumulator: &Accumulator,
    ) -> Result<Vec<VarId>, Error> {
        self.close()?;
        loop {
            let shape = self.shape(grid, &level);
            let pieces = match shape.pieces {
                1 => self.arena.constant(1_i64),
                pieces => self.uniform("pieces", pieces),
            };
            let piece = upto(&mut self.arena, "piece", pieces);
            let teams = Grid { ranges: [&[piece], &grid.ranges[..]].concat(), size: grid.size };
            let totals = self.open_teams(grid, &teams, shape, &level, accumulator);
            if shape.pieces == 1 {
                return Ok(totals);
            }
            level = self.keep(&teams, &totals)?;
        }
    }

    /// Whether workgroup memory has room for every thread's copy of these values.
    fn fits_shared(&self, values: &[ExprId]) -> bool {
        let bytes: usize = values.iter().map(|&id| self.arena.ty(id).bytes().max(4)).sum();
        bytes as u64 * GROUP <= SHARED_BYTES
    }

    fn shape(&mut self, grid: &Grid, level: &Level) -> Shape {
        let steps = self.most_steps(grid, level.range);
        let along = self.fits_shared(&level.offers)
            && self.runs_along(grid, level.range.index, &level.offers);
        let is_light = self.arena.nodes(level.offers.clone()).len() <= FEW_OPERATIONS;
        let vectors = if along && is_light { VECTORS } else { 1 };
        let lanes = if along { 1 << (steps / (4 * vectors)).clamp(1, GROUP).ilog2() } else { 1 };
        let shape = Shape { lanes, vectors, pieces: 1, steps };
        let (tiles, threads) = (shape.turns(), grid.size.saturating_mul(lanes).max(1));
        let wanted = if threads < BUSY_DEVICE { FULL_DEVICE / threads } else { 1 };
        let most_tiles = (self.limits.steps / 2).clamp(RUN, RUN * RUN);
        Shape {
            pieces: wanted.min(tiles / LEAST_TILES).max(tiles.div_ceil(most_tiles)).max(1),
            ..shape
        }
    }

    /// Opens a dispatch with a team for each point of `teams`, whose first range is the pieces. Gives
    /// the variables that hold a team's totals in the tail.
    fn open_teams(
        &mut self,
        grid: &Grid,
        teams: &Grid,
        shape: Shape,
        level: &Level,
        accumulator: &Accumulator,
    ) -> Vec<VarId> {
        let lanes = self.arena.constant(shape.lanes as i32);
        let (piece, lane) = (teams.ranges[0], upto(&mut self.arena, "lane", lanes));
        let (round, totals) = self.round(piece, lane.index, shape, level, accumulator);

        let who =
            if shape.lanes == 1 { "a thread".into() } else { format!("{} threads", shape.lanes) };
        let part = if shape.pieces == 1 {
            String::new()
        } else {
            format!("each of {} pieces of ", shape.pieces)
        };
        let mut title = format!("{who} for {part}{}", level.describe(&self.arena));
        if !grid.is_whole() {
            title += &format!(" at each {}", grid.names(&self.arena));
        }
        let has_read_row = level.ascending && shape.pieces == 1 && shape.lanes > 1;
        let row_team = RowTeam { piece, lane, lanes: shape.lanes, steps: shape.steps };
        self.open = Some(Open {
            threads: teams.with(lane, shape.lanes),
            rounds: vec![round],
            row_team: has_read_row.then_some(row_team),
            tail_spacing: shape.lanes,
            steps: shape.turns() + 1,
            ..Open::new(title, grid)
        });
        totals
    }

    /// A team's work on its piece, and the variables that hold its totals.
    fn round(
        &mut self,
        piece: Range,
        lane: VarId,
        shape: Shape,
        level: &Level,
        accumulator: &Accumulator,
    ) -> (Round, Vec<VarId>) {
        let mut whole = self.whole_tiles(piece, lane, shape, level, accumulator);
        if shape.turns() > RUN {
            whole = self.in_runs(whole, level, accumulator);
        }
        let seeds = results(&mut self.arena, &whole);
        let rest = self.last_tile(piece, lane, shape, level, accumulator, &seeds);

        let own: Vec<VarId> = rest.states.iter().map(|state| state.result).collect();
        let other: Vec<VarId> =
            own.iter().map(|&var| self.arena.new_var("other", self.arena[var].ty)).collect();
        let f = Formula::new(&mut self.arena);
        let [a, b] =
            [&own, &other].map(|vars| vars.iter().map(|&var| f.var(var).id).collect::<Vec<_>>());
        let merged = accumulator.join(&f, &a, &b, false);
        let team = Team { lanes: shape.lanes, own: own.clone(), other, merged };
        let head = vec![Stmt::Fold(whole), Stmt::Fold(rest)];
        (Round { head, team: Some(team).filter(|team| team.lanes > 1) }, own)
    }

    /// The same loop, as one that joins the totals of runs of its turns.
    fn in_runs(&mut self, mut turns: Fold, level: &Level, accumulator: &Accumulator) -> Fold {
        let run = self.arena.new_var("run", Type::I32);
        let f = Formula::new(&mut self.arena);
        let (start, end) = (f.var(run) * RUN as i64, f.term(turns.range.end));
        let runs = ((end + (RUN - 1) as i64) / RUN as i64).id;
        (turns.range.start, turns.range.end) = (start.id, end.min(start + RUN as i64).id);
        let totals = results(&mut self.arena, &turns);
        let runs =
            self.accumulate((run, runs), &accumulator.identities, &totals, level, accumulator);
        Fold { body: vec![Stmt::Fold(turns)], ..runs }
    }

    /// A lane's loop over the whole tiles of its piece.
    fn whole_tiles(
        &mut self,
        piece: Range,
        lane: VarId,
        shape: Shape,
        level: &Level,
        accumulator: &Accumulator,
    ) -> Fold {
        let turn = self.arena.new_var("turn", Type::I32);
        let f = Formula::new(&mut self.arena);
        let word = |id| f.term(id).cast(Type::U32);
        let (first, pieces) = (f.var(piece.index).cast(Type::U32), word(piece.end));
        let tiles = word(count(&f, level.range)) / shape.tile() as i64;
        let turns = ((tiles + pieces - 1 - first) / pieces).cast(Type::I32).id;
        let tile = f.var(turn).cast(Type::U32) * pieces + first;
        let base = tile * (shape.tile() / 4) as i64 + f.var(lane).cast(Type::U32);
        let vectors: Vec<ExprId> =
            (0..shape.vectors).map(|n| (base + (n * shape.lanes) as i64).id).collect();

        let wide = self.wide_loads(level);
        let mut offers: Vec<Vec<ExprId>> = Vec::new();
        for (vector, within) in
            vectors.into_iter().flat_map(|vector| (0..4).map(move |n| (vector, n)))
        {
            let mut done = HashMap::new();
            for &(load, start) in &wide {
                let Expr::Load(buffer, _) = self.arena[load] else { continue };
                let f = Formula::new(&mut self.arena);
                let place = ((f.term(start).cast(Type::U32) >> 2) + vector).cast(Type::I32);
                done.insert(load, ((place << 2) + within).load_from(buffer).id);
            }
            let step = (Formula::new(&mut self.arena).term(vector) * 4 + within).id;
            offers.push(self.offers_at(level, step, done));
        }
        let f = Formula::new(&mut self.arena);
        while offers.len() > 1 {
            let join =
                |pair: &[Vec<ExprId>]| accumulator.join(&f, &pair[0], &pair[1], level.ascending);
            offers = offers.chunks(2).map(join).collect();
        }
        self.accumulate((turn, turns), &accumulator.identities, &offers[0], level, accumulator)
    }

    /// A lane's loop over the steps that fill no tile, which the first piece takes.
    fn last_tile(
        &mut self,
        piece: Range,
        lane: VarId,
        shape: Shape,
        level: &Level,
        accumulator: &Accumulator,
        seeds: &[ExprId],
    ) -> Fold {
        let turn = self.arena.new_var("turn", Type::I32);
        let f = Formula::new(&mut self.arena);
        let (steps, lanes) = (f.term(count(&f, level.range)).cast(Type::U32), shape.lanes as i64);
        let (left, lane) = (steps % shape.tile() as i64, f.var(lane).cast(Type::U32));
        let turns = ((left + (lanes - 1) - lane) / lanes).cast(Type::I32);
        let turns = f.var(piece.index).cast(Type::I32).equals(0).select(turns, 0).id;
        let step = (steps - left + f.var(turn).cast(Type::U32) * lanes + lane).id;
        let offers = self.offers_at(level, step, HashMap::new());
        self.accumulate((turn, turns), seeds, &offers, level, accumulator)
    }

    /// What the step with this number, a `u32`, offers. `done` replaces some of its loads.
    fn offers_at(
        &mut self,
        level: &Level,
        step: ExprId,
        mut done: HashMap<ExprId, ExprId>,
    ) -> Vec<ExprId> {
        let f = Formula::new(&mut self.arena);
        let start = f.term(level.range.start);
        done.insert(f.var(level.range.index).id, (start + f.term(step).cast(start.ty())).id);
        let at = |&offer| self.arena.replace(offer, &mut done);
        level.offers.iter().map(at).collect()
    }

    fn accumulate(
        &mut self,
        (index, end): (VarId, ExprId),
        seeds: &[ExprId],
        offers: &[ExprId],
        level: &Level,
        accumulator: &Accumulator,
    ) -> Fold {
        let mut states: Vec<State> =
            seeds.iter().map(|&seed| State::new(&mut self.arena, "held", seed)).collect();
        let held: Vec<ExprId> = states.iter().map(|state| state.next).collect();
        let joined =
            accumulator.join(&Formula::new(&mut self.arena), &held, offers, level.ascending);
        states.iter_mut().zip(joined).for_each(|(state, next)| state.next = next);
        let range = Range { index, start: self.arena.constant(0), end };
        Fold::new(range, states, Block::new(), Order::Sequential)
    }

    /// The loads that can fetch four steps at once, each with its index at the first step.
    fn wide_loads(&mut self, level: &Level) -> Vec<(ExprId, ExprId)> {
        let Range { index, start, .. } = level.range;
        let mut wide = Vec::new();
        for id in self.arena.nodes(level.offers.clone()) {
            let Expr::Load(buffer, place) = self.arena[id] else { continue };
            if self.arena[buffer].ty.bytes() == 4 && is_contiguous(&mut self.arena, place, index) {
                let first = self.arena.substitute(place, &[(index, start)]);
                wide.extend(
                    is_multiple(&self.arena, first, 4, &|atom| self.value(atom))
                        .then_some((id, first)),
                );
            }
        }
        wide
    }

    /// Has each team store its totals, and gives the fold over those.
    fn keep(&mut self, teams: &Grid, totals: &[VarId]) -> Result<Level, Error> {
        let mut offers = Vec::new();
        for &total in totals {
            let (cell, value) = (self.cell(teams, total), self.arena.var(total));
            self.steps.push(Step::Alloc(cell.buffer));
            let store = self.store(cell, value);
            self.append(teams, store)?;
            offers.push(self.load(cell, self.arena[total].ty));
        }
        self.close()?;
        Ok(Level { range: teams.ranges[0], offers, ascending: false })
    }

    /// Defines the fold's results. A selection that a NaN disturbs runs again, in order.
    fn conclude(&mut self, grid: &Grid, mut fold: Fold, outcome: Outcome) -> Result<(), Error> {
        let Outcome { mut results, reruns } = outcome;
        let vars: Vec<VarId> = fold.states.iter().map(|state| state.result).collect();
        let f = Formula::new(&mut self.arena);
        let met_nan = reruns.iter().flatten().fold(f.constant(false), |any, &met| any | met);
        let (steps, end) =
            (count(&f, fold.range), met_nan.select(f.term(fold.range.end), fold.range.start).id);
        let (met_nan, most) = (met_nan.id, self.most_steps(grid, fold.range));
        let is_long = most > self.limits.steps;

        if reruns.iter().any(Option::is_some) && is_long && self.sized && !self.careful {
            // That would take many dispatches, which are planned only once they are known to be needed.
            let set = self.arena.constant(1_u32);
            let then = vec![self.report(status::MET_NAN, set)];
            self.append(grid, Stmt::when(met_nan, then))?;
        } else if reruns.iter().any(Option::is_some) {
            for ((state, result), rerun) in fold.states.iter_mut().zip(&mut results).zip(reruns) {
                let mut pinned = |name, value| {
                    let var = self.arena.new_var(name, self.arena.ty(value));
                    self.append(grid, Stmt::Let { var, value }).map(|()| self.arena.var(var))
                };
                *result = pinned("split", *result)?;
                let rerun = rerun.map(|condition| pinned("met_nan", condition)).transpose()?;
                state.result = self.arena.new_var("in_order", self.arena[state.var].ty);
                let in_order = self.arena.var(state.result);
                *result =
                    rerun.map_or(*result, |rerun| self.arena.select(rerun, in_order, *result));
            }
            let var = self.arena.new_var("end", self.arena.ty(end));
            self.append(grid, Stmt::Let { var, value: end })?;
            fold.range.end = self.arena.var(var);
            fold.parts.clear();
            match is_long {
                true => self.sequence_of(grid, fold, steps)?,
                false => self.append_at(grid, Stmt::Fold(fold), most)?,
            }
        }
        vars.into_iter()
            .zip(results)
            .try_for_each(|(var, value)| self.append(grid, Stmt::Let { var, value }))
    }
}

fn results(arena: &mut Arena, fold: &Fold) -> Vec<ExprId> {
    fold.states.iter().map(|state| arena.var(state.result)).collect()
}
