//! Passes on the order of loops, for a CPU's lanes, caches and registers.
//!
//! A fold along a row is best vectorised along its steps; the rows of a large matrix run in
//! [`bundle`]s. Folds down columns run side by side in [`panel`]s; those that share operands both
//! ways, as in a matrix product, run in register [`tile`]s; and short ones are written out. A
//! costly term is worked out once: see [`keep`].

mod bundle;
mod cells;
pub(crate) mod guards;
pub(crate) mod in_place;
pub(crate) mod jam;
pub(crate) mod keep;
pub(crate) mod lanes;
mod panel;
pub(crate) mod promote;
pub(crate) mod reuse;
pub(crate) mod shapes;
pub(crate) mod short;
pub(crate) mod slide;
pub(crate) mod step_tables;
mod tile;

pub(crate) use lanes::each_nest;

use crate::analysis::is_irregular;
use crate::clean::{unroll, widen::widen};
use crate::sought;
use foldwork_ir::{Arena, Block, ExprId, Kernel, Note, Parallel, Rewritten, Stmt, each_stmt};

pub(crate) fn reorder(kernel: &mut Kernel) {
    let site = Site { threads: kernel.thread_count(), is_fallback: false };
    Reorder { arena: &mut kernel.arena, notes: &mut kernel.notes }.block(&mut kernel.body, site);
}

#[derive(Clone, Copy)]
struct Site {
    /// How many will share a loop here.
    threads: ExprId,
    /// Tiles serve all but odd sizes, so what is left of such a loop is worth no further copies.
    is_fallback: bool,
}

struct Reorder<'a> {
    arena: &'a mut Arena,
    notes: &'a mut Vec<Note>,
}

impl Reorder<'_> {
    fn block(&mut self, stmts: &mut Block, site: Site) {
        keep::terms(self.arena, stmts);
        for mut stmt in std::mem::take(stmts) {
            let Stmt::Parallel(each) = &mut stmt else {
                stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, site));
                stmts.push(stmt);
                continue;
            };
            // Faster forms, each with its condition. Later ones are tested first.
            let tiled = self.attempt(
                each,
                tile::rewrite,
                "run in tiles that stay in registers, on packed operands",
            );
            let site = Site { is_fallback: site.is_fallback || tiled.is_some(), ..site };
            let mut special = Vec::from_iter(tiled);
            // A search ends where it finds, and neither of these forms would.
            let is_search = |stmt: &Stmt| matches!(stmt, Stmt::Fold(fold) if sought(self.arena, fold).is_some());
            if !site.is_fallback && !each.body.iter().any(is_search) {
                let bundled =
                    |arena: &mut Arena, each: &Parallel| bundle::rewrite(arena, each, site.threads);
                special.extend(self.attempt(
                    each,
                    bundled,
                    "run four at a time, where the rows are long and no cache holds them",
                ));
                special.extend(unroll::guarded(self.arena, each));
            }
            let panels =
                |arena: &mut Arena, each: &Parallel| panel::rewrite(arena, each, site.threads);
            let said = self.notes.len();
            let general = self.attempt(
                each,
                panels,
                "run side by side in panels, so that memory is read along its rows",
            );
            let general = general.unwrap_or_else(|| {
                let threads = self.arena.constant(1i64);
                self.block(&mut each.body, Site { threads, ..site });
                vec![Stmt::Parallel(each.clone())]
            });
            if site.is_fallback {
                self.notes.truncate(said);
            }
            stmts.extend(special.into_iter().fold(general, |otherwise, (condition, then)| {
                vec![Stmt::If { condition, then, otherwise, results: Vec::new() }]
            }));
        }
    }

    /// Offers `rewrite` a copy of the loop that counts in `i64`, if it has folds that walk through
    /// memory. The note says what the folds then `do_what`.
    fn attempt<T>(
        &mut self,
        each: &Parallel,
        rewrite: impl FnOnce(&mut Arena, &Parallel) -> Option<T>,
        do_what: &str,
    ) -> Option<T> {
        let (mut folds, mut has_exit) = (Vec::new(), false);
        each_stmt(&each.body, &mut |stmt| {
            if let Stmt::Fold(fold) = stmt {
                folds.push(fold.range.index);
                has_exit |= fold.exit.is_some();
            }
        });
        if folds.is_empty() || has_exit || is_irregular(self.arena, each.range.index, &each.body) {
            return None;
        }
        let mut copy = self.arena.copy(&[Stmt::Parallel(each.clone())], &mut Rewritten::new());
        widen(self.arena, &mut copy);
        let [Stmt::Parallel(wide)] = &copy[..] else { unreachable!("it was made a parallel loop") };
        let rewritten = rewrite(self.arena, wide)?;
        let index = &self.arena[each.range.index].name;
        // A loop that a pass has made means nothing to the user.
        let is_users =
            |note: &Note| matches!(note, Note::Fold(it) if folds.contains(&it.range.index));
        if self.notes.iter().any(is_users) {
            self.notes.push(Note::Remark(format!("The folds for each {index} {do_what}.")));
        }
        Some(rewritten)
    }
}
