//! A team that has a whole row to itself goes on to the row's next stage in the same dispatch. The
//! row is then still in the cache, so that a softmax reads its input from memory once.

use super::Stager;
use super::dispatch::Open;
use super::grid::{Grid, count};
use crate::Error;
use crate::program::Round;
use foldwork_ir::{Block, Fold, Formula, Order, Parallel, Range, Stmt, Type};

/// The team of the open dispatch, where each row has just one.
#[derive(Clone, Copy)]
pub(super) struct RowTeam {
    pub piece: Range,
    pub lane: Range,
    pub lanes: u64,
    /// Of the fold that it was sized for.
    pub steps: u64,
}

impl Stager<'_> {
    /// The team, if a loop of this range suits it, and if all its lanes can run what is in the tail.
    pub(super) fn row_team(&mut self, grid: &Grid, range: Range) -> Option<RowTeam> {
        let open = self.open.as_ref()?;
        let is_pure = open.tail.iter().all(|stmt| matches!(stmt, Stmt::Let { .. }));
        let team = open.row_team.filter(|_| is_pure)?;
        (self.most_steps(grid, range) <= 2 * team.steps).then_some(team)
    }

    /// The team that can take a parallel loop: one whose stores no lane would see halfway.
    pub(super) fn team_for(&mut self, grid: &Grid, each: &Parallel) -> Option<RowTeam> {
        let team = self.row_team(grid, each.range)?;
        let open = self.open.as_ref()?;
        let blocks = open.rounds.iter().map(|round| &round.head).chain([&open.tail, &each.body]);
        let loads: Vec<_> =
            blocks.flat_map(|it| self.arena.loads(&self.arena.nodes_in(it))).collect();
        let is_plain = |stmt: &Stmt| match stmt {
            Stmt::Store { buffer, .. } => loads.iter().all(|(loaded, _)| loaded != buffer),
            other => matches!(other, Stmt::Let { .. }),
        };
        each.body.iter().all(is_plain).then_some(team)
    }

    /// Deals the loop's steps to the lanes in turn, which ends the dispatch.
    pub(super) fn deal(&mut self, team: RowTeam, each: Parallel) -> Result<(), Error> {
        let turn = self.arena.new_var("turn", Type::I32);
        let f = Formula::new(&mut self.arena);
        let (lanes, lane) = (team.lanes as i64, f.var(team.lane.index).cast(Type::U32));
        let (start, steps) =
            (f.term(each.range.start), f.term(count(&f, each.range)).cast(Type::U32));
        let turns = steps / lanes + lane.lt(steps % lanes).cast(Type::U32);
        let step = f.var(turn).cast(Type::U32) * lanes + lane;
        let index = Stmt::Let { var: each.range.index, value: (start + step.cast(start.ty())).id };
        let range = Range { index: turn, start: f.constant(0).id, end: turns.cast(Type::I32).id };
        let body = [index].into_iter().chain(each.body).collect();

        let open = self.open.as_mut().expect("the team is that of the open dispatch");
        open.title += &format!(", then for each `{}`", self.arena[each.range.index].name);
        open.tail.push(Stmt::Fold(Fold::new(range, Vec::new(), body, Order::Sequential)));
        open.tail_spacing = 1;
        open.steps += team.steps / team.lanes;
        self.close()
    }
}

impl Open {
    /// Has every lane run the tail so far, and then this round.
    pub(super) fn push_round(&mut self, round: Round) {
        let head: Block = self.tail.drain(..).chain(round.head).collect();
        self.rounds.push(Round { head, ..round });
    }
}
