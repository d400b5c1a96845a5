//! How the lanes of a team merge their states, after which each has the whole team's.

use super::{Writer, carrier};
use crate::program::{GROUP, Team};

impl Writer<'_> {
    pub(super) fn merge(&mut self, team: &Team) {
        let mut held = Vec::new();
        for var in &team.own {
            let (name, own) = (self.fresh("total"), self.names[var].clone());
            self.line(format_args!("var {name} = {own};"));
            held.push(name);
        }
        if self.limits.subgroup > 1 {
            self.merge_by_shuffles(team, &held);
        } else {
            self.merge_in_memory(team, &held);
        }
        team.own.iter().zip(&held).for_each(|(&var, name)| self.define(var, name));
    }

    /// Halves the team until its first lane holds everything.
    fn merge_in_memory(&mut self, team: &Team, held: &[String]) {
        let (arrays, lanes) = (self.team_arrays(team), team.lanes);
        self.publish(&arrays, held);
        self.has_loops = true;
        self.scope(format_args!("for (var gap = {}u; gap > 0u; gap /= 2u)", lanes / 2), |this| {
            this.line("workgroupBarrier();");
            this.scope(format_args!("if local % {lanes}u < gap"), |this| {
                this.join(team, held, arrays.iter().map(|array| format!("{array}[local + gap]")));
                this.publish(&arrays, held);
            });
        });
        self.fetch(&arrays, held, &format!("local - local % {lanes}u"));
    }

    /// Lanes swap within subgroups. Memory only brings the subgroups' totals into each subgroup, so
    /// 256 lanes in subgroups of 32 pass one barrier.
    fn merge_by_shuffles(&mut self, team: &Team, held: &[String]) {
        let width = self.limits.subgroup;
        let arrays = if team.lanes > width { self.team_arrays(team) } else { Vec::new() };
        let mut merged = 1;
        while merged < team.lanes {
            let count = width.min(team.lanes / merged);
            if merged > width {
                self.line("workgroupBarrier();");
            }
            if merged > 1 {
                self.publish(&arrays, held);
                let first = format!("local - local % {}u", merged * count);
                self.fetch(&arrays, held, &format!("{first} + local % {count}u * {merged}u"));
            }
            for gap in gaps(count) {
                let others = held.iter().map(|name| format!("subgroupShuffleXor({name}, {gap}u)"));
                self.scope("", |this| this.join(team, held, others));
            }
            merged *= count;
        }
    }

    /// WGSL does not promise that a subgroup is a run of neighbouring invocations. This is true
    /// where it is not, and the call is then planned again without subgroups.
    pub(super) fn subgroups_are_scattered(&self) -> String {
        let test = |gap| format!("(subgroupShuffleXor(local, {gap}u) != (local ^ {gap}u))");
        gaps(self.limits.subgroup).map(test).collect::<Vec<_>>().join(" | ")
    }

    /// It must have a scope to itself, since it gives the team's variables new values.
    fn join(&mut self, team: &Team, held: &[String], others: impl Iterator<Item = String>) {
        team.own.iter().zip(held).for_each(|(&var, name)| self.define(var, name));
        team.other.iter().zip(others).for_each(|(&var, other)| self.define(var, other));
        for (&merged, name) in team.merged.iter().zip(held) {
            let merged = self.value(merged);
            self.line(format_args!("{name} = {merged};"));
        }
    }

    fn team_arrays(&mut self, team: &Team) -> Vec<String> {
        let arena = self.arena;
        team.own.iter().map(|&var| self.share(carrier(arena[var].ty), GROUP as i64)).collect()
    }

    fn publish(&mut self, arrays: &[String], held: &[String]) {
        for (array, name) in arrays.iter().zip(held) {
            self.line(format_args!("{array}[local] = {name};"));
        }
    }

    fn fetch(&mut self, arrays: &[String], held: &[String], place: &str) {
        self.line("workgroupBarrier();");
        for (array, name) in arrays.iter().zip(held) {
            self.line(format_args!("{name} = {array}[{place}];"));
        }
    }
}

/// The lesser powers of two.
fn gaps(count: u64) -> impl Iterator<Item = u64> {
    (0..count.ilog2()).map(|n| 1 << n)
}
