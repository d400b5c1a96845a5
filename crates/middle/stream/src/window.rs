//! Makes every loop along the axis run over a window, and every buffer that has the axis hold only
//! that part of it. Indices keep their values, so a position that is used as a number stays global.

use crate::linear::Scope;
use crate::piece::Recipe;
use crate::{Size, Source, Window};
use foldwork_ir::{
    Arena, BinaryOp, BufferId, Expr, ExprId, Fold, Formula, Kernel, Order, Range, Role, Stmt, Type,
    Value, VarId, each_stmt, each_stmt_mut, tree,
};
use std::collections::{HashMap, HashSet};

pub(crate) struct Windowed {
    pub(crate) kernel: Kernel,
    pub(crate) window: Window,
    pub(crate) scope: Scope,
    /// The cut inputs' extent, less the size.
    pub(crate) excess: i64,
    /// The loops along the axis, by their indices.
    pub(crate) loops: HashMap<VarId, Span>,
    /// The folds among them, in order.
    pub(crate) sites: Vec<Site>,
    /// What each input buffer holds.
    pub(crate) sources: HashMap<BufferId, Source>,
    pub(crate) edge: i64,
    cut: HashMap<BufferId, Cut>,
    size: Size,
}

/// A loop from `start` to the size plus `end`.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) start: i64,
    pub(crate) end: i64,
    /// The least and the greatest position that it reads from the inputs, less its index.
    pub(crate) reads: Option<(i64, i64)>,
}

/// A fold along the axis. It runs once in each cell of the parallel loops around it.
pub(crate) struct Site {
    pub(crate) index: VarId,
    pub(crate) cells: Vec<Range>,
    pub(crate) recipe: Recipe,
    pub(crate) follows_tree: bool,
}

/// A buffer that has the axis.
#[derive(Clone, Copy)]
struct Cut {
    axis: usize,
    /// Its extent, less the size.
    excess: i64,
    /// The elements in one position, for each element of the axes before it.
    inner: i64,
    /// For a buffer that is written, the one position that each step touches, less its index.
    offset: Option<i64>,
}

type Outcome<T = ()> = Result<T, String>;

pub(crate) fn axes_of(kernel: &Kernel, buffer: BufferId, size: Size) -> Vec<usize> {
    let (arena, shape) = (&kernel.arena, &kernel.arena[buffer].shape);
    let has = |&axis: &usize| match size {
        _ if matches!(arena[buffer].role, Role::Table(_)) => false,
        Size::Parameter(n) => arena.uses(shape[axis], |var| var == kernel.params[n]),
        Size::Fixed(extent) => axis == 0 && arena.as_int(shape[0]) == Some(extent),
    };
    (0..shape.len()).filter(has).collect()
}

impl Windowed {
    pub(crate) fn new(original: &Kernel, size: Size, values: &[Value]) -> Outcome<Windowed> {
        let mut kernel = original.clone();
        let mut var = |name: &str| kernel.arena.new_var(name, Type::I64);
        let scope = Scope {
            size: match size {
                Size::Parameter(n) => original.params[n],
                Size::Fixed(_) => var("size"),
            },
            params: (original.params.iter().zip(values))
                .map(|(&param, value)| (param, value.as_int() as i64))
                .collect(),
            bounds: HashMap::new(),
        };
        let [origin, rows, first, count, edge] =
            ["origin", "rows", "first", "count", "edge"].map(var);
        kernel.params.extend([origin, rows, first, count, edge]);
        kernel.requires.clear();
        let mut body = std::mem::take(&mut kernel.body);
        let mut this = Windowed {
            kernel,
            window: Window { origin, rows, first, count, edge },
            scope,
            excess: 0,
            loops: HashMap::new(),
            sites: Vec::new(),
            sources: HashMap::new(),
            edge: 0,
            cut: HashMap::new(),
            size,
        };
        this.cut_buffers(original)?;
        this.survey(&body, None)?;
        this.readdress(&mut body)?;
        this.find_sites(&body, &mut Vec::new())?;
        this.kernel.body = body;
        this.kernel.notes.clear();
        Ok(this)
    }

    pub(crate) fn axis_of(&self, buffer: BufferId) -> Option<usize> {
        Some(self.cut.get(&buffer)?.axis)
    }

    /// How many more positions the inputs have than a loop has steps.
    pub(crate) fn halo(&self, index: VarId) -> i64 {
        self.loops[&index].start + self.excess - self.loops[&index].end
    }

    /// Whether a stage's kernel uses a position for anything but an address in a cut buffer.
    pub(crate) fn uses_positions(&self, kernel: &Kernel) -> bool {
        let arena = &kernel.arena;
        let bases = [self.window.origin, self.window.first].map(Expr::Var);
        let is_address = |id| matches!(arena[id], Expr::Binary(BinaryOp::Sub, _, b) if bases.contains(&arena[b]));
        let mut roots = Vec::new();
        each_stmt(&kernel.body, &mut |stmt| roots.extend(stmt.exprs()));
        let mut nodes = arena.post_order(roots, is_address).into_iter();
        nodes.any(|id| matches!(arena[id], Expr::Var(var) if self.loops.contains_key(&var)))
    }

    fn past_size(&self, extent: ExprId) -> Option<i64> {
        let arena = &self.kernel.arena;
        match (self.size, arena[extent]) {
            (Size::Fixed(size), _) => (arena.as_int(extent) == Some(size)).then_some(0),
            (_, Expr::Binary(BinaryOp::Max, a, b)) if arena.as_int(b) == Some(0) => {
                self.scope.past_size(arena, a)
            }
            _ => self.scope.past_size(arena, extent),
        }
    }

    fn cut_buffers(&mut self, original: &Kernel) -> Outcome {
        let mut model: Option<&String> = None;
        let others = original.arena.buffers().map(|(id, _)| id);
        let others = others.filter(|&id| original.arena[id].role != Role::Input);
        for id in original.inputs().chain(others) {
            let (buffer, name) = (&original.arena[id], &original.arena[id].name);
            let axis = match axes_of(original, id, self.size)[..] {
                [] if buffer.role == Role::Input => {
                    self.sources.insert(id, Source::Whole(id));
                    continue;
                }
                [] => continue,
                [axis] => axis,
                _ => return Err(format!("`{name}` has that size along more than one axis")),
            };
            let extent = buffer.shape[axis];
            let excess = self.past_size(extent).ok_or_else(|| {
                format!("`{name}` has the extent {}", original.arena.show(extent))
            })?;
            let inner = buffer.shape[axis + 1..].iter().try_fold(1i64, |count, &extent| {
                count.checked_mul(self.scope.constant(&original.arena, extent)?)
            });
            let inner = inner.filter(|&inner| inner > 0);
            let inner = inner.ok_or_else(|| format!("`{name}` has no elements to cut"))?;
            match model {
                _ if buffer.role == Role::Temp => {}
                None => (model, self.excess) = (Some(name), excess),
                Some(_) if excess == self.excess => {}
                Some(model) => return Err(format!("`{model}` and `{name}` differ in length")),
            }
            let mut shape = buffer.shape.clone();
            let is_input = buffer.role == Role::Input;
            shape[axis] =
                self.kernel.arena.var(if is_input { self.window.rows } else { self.window.count });
            self.kernel.arena.set_shape(id, shape);
            if is_input {
                self.sources.insert(id, Source::Piece(self.cut.len()));
            }
            let offset = (buffer.role == Role::Output).then_some(0);
            self.cut.insert(id, Cut { axis, excess, inner, offset });
        }
        Ok(())
    }

    /// Finds the loops along the axis, and the bounds of the others. `around` is the index of a
    /// loop that may not have one within it.
    fn survey(&mut self, block: &[Stmt], around: Option<VarId>) -> Outcome {
        for stmt in block {
            let (range, mut around) = (range_of(stmt), around);
            if let Stmt::Require(requirement) = stmt {
                return Err(format!("it tests as it runs that {}", requirement.text));
            }
            if let Some(range) = range {
                let start = self.scope.constant(&self.kernel.arena, range.start);
                match start.zip(self.past_size(range.end)) {
                    Some((start, end)) if start + self.excess >= end => {
                        self.check_loop(stmt, around)?;
                        self.loops.insert(range.index, Span { start, end, reads: None });
                        around = Some(range.index);
                    }
                    _ => self.bound(range),
                }
                around = around.or(matches!(stmt, Stmt::Fold(_)).then_some(range.index));
            }
            stmt.blocks().into_iter().try_for_each(|inner| self.survey(inner, around))?;
        }
        Ok(())
    }

    fn bound(&mut self, range: Range) {
        let Scope { bounds, .. } = &self.scope;
        let of = |end| self.scope.linear(&self.kernel.arena, end)?.range(bounds);
        if let (Some((least, _)), Some((_, end))) = (of(range.start), of(range.end)) {
            self.scope.bounds.insert(range.index, (least, least.max(end.saturating_sub(1))));
        }
    }

    fn check_loop(&self, stmt: &Stmt, around: Option<VarId>) -> Outcome {
        let arena = &self.kernel.arena;
        if let Stmt::Fold(fold) = stmt
            && fold.parts.is_empty()
        {
            return Err(self.why_in_order(fold));
        }
        if let Some(index) = around {
            let index = &arena[index].name;
            return Err(format!("it goes over all of that axis again at each step of `{index}`"));
        }
        let mut own = HashSet::new();
        each_stmt(std::slice::from_ref(stmt), &mut |inner| {
            if let Stmt::Alloc(buffer) = inner {
                own.insert(*buffer);
            }
        });
        let shared = |buffer: &BufferId| !own.contains(buffer) && !self.cut.contains_key(buffer);
        match stmt.writes().into_iter().filter(shared).min() {
            Some(buffer) => Err(format!("`{}` is written from all along it", arena[buffer].name)),
            None => Ok(()),
        }
    }

    /// In the words of fold analysis, where it has them.
    fn why_in_order(&self, fold: &Fold) -> String {
        let Some(state) = fold.states.first() else {
            return "each step needs what the steps before it have stored".to_owned();
        };
        let name = &self.kernel.arena[state.var].name;
        let lead = format!("{name}: runs in order");
        let lines = self.kernel.notes.iter().flat_map(|note| note.lines());
        let because = lines.filter_map(|line| line.trim().strip_prefix(&lead)).next();
        format!("`{name}` runs in order{}", because.unwrap_or_default().trim_end_matches('.'))
    }

    fn readdress(&mut self, body: &mut [Stmt]) -> Outcome {
        let mut arena = std::mem::take(&mut self.kernel.arena);
        let mut outcome = Ok(());
        let mut locate = |this: &mut Windowed, arena: &mut Arena, buffer, index| {
            let cut = *this.cut.get(&buffer)?;
            let found = this.locate(arena, buffer, cut, index);
            if found.is_none() && outcome.is_ok() {
                let (name, index) = (&arena[buffer].name, arena.show(index));
                outcome = Err(format!("the element {name}[{index}] does not keep in step with it"));
            }
            found
        };
        arena.rewrite_block(body, &mut HashMap::new(), &mut |arena, expr| {
            let Expr::Load(buffer, index) = expr else { return None };
            let (buffer, index) = locate(self, arena, buffer, index)?;
            Some(arena.load(buffer, index))
        });
        let (first, count) = (arena.var(self.window.first), arena.var(self.window.count));
        let end = arena.binary(BinaryOp::Add, first, count);
        each_stmt_mut(body, &mut |stmt| match stmt {
            Stmt::Store { buffer, index, .. } => {
                *index = locate(self, &mut arena, *buffer, *index).map_or(*index, |found| found.1)
            }
            Stmt::Parallel(foldwork_ir::Parallel { range, .. })
            | Stmt::Fold(Fold { range, .. })
                if self.loops.contains_key(&range.index) =>
            {
                (range.start, range.end) = (first, end)
            }
            _ => {}
        });
        each_stmt(body, &mut |stmt| match stmt {
            Stmt::Sort { buffer, .. } if self.cut.contains_key(buffer) => {
                outcome = Err(format!("it sorts `{}`", arena[*buffer].name))
            }
            _ => {}
        });
        self.kernel.arena = arena;
        outcome
    }

    /// Where an element of a cut buffer lies, if it is a fixed distance from a loop's index or from an end.
    ///
    /// An index is `(outer * extent + position) * inner + rest` in one way only, so finding such a
    /// position and rest, within their ranges, proves them the real ones.
    fn locate(
        &mut self,
        arena: &mut Arena,
        buffer: BufferId,
        cut: Cut,
        index: ExprId,
    ) -> Option<(BufferId, ExprId)> {
        let (plain, outer) = self.scope.linear(arena, index)?.by_size();
        let is_step = |var: &VarId| self.loops.contains_key(var);
        if outer.vars().any(|var| is_step(&var)) || !outer.is_multiple_of(cut.inner) {
            return None;
        }
        let mut plain = plain.plus(&outer, -cut.excess)?;
        let step = plain.vars().find(is_step);
        if step.is_some_and(|step| plain.remove(step) != cut.inner) {
            return None;
        }
        let (least, most) = plain.range(&self.scope.bounds)?;
        let (least, most) = (least.div_euclid(cut.inner), most.div_euclid(cut.inner));
        let (window, size) = (self.window, self.scope.size);
        let moved = |arena: &mut Arena, extent, shift: Option<(VarId, VarId, i64)>| {
            let formula = Formula::new(arena);
            let mut values = vec![(size, (formula.var(extent) - cut.excess).id)];
            values
                .extend(shift.map(|(i, base, k)| (i, (formula.var(i) - formula.var(base) - k).id)));
            arena.substitute(index, &values)
        };
        match (self.sources.get(&buffer).copied(), step) {
            (Some(_), Some(step)) => {
                let reads = &mut self.loops.get_mut(&step)?.reads;
                let (low, high) = reads.unwrap_or((least, most));
                *reads = Some((low.min(least), high.max(most)));
                Some((buffer, moved(arena, window.rows, Some((step, window.origin, 0)))))
            }
            (Some(Source::Piece(input)), None) => {
                let (source, depth) = match (least, most) {
                    (0.., _) => (Source::First(input), most + 1),
                    (_, ..0) => (Source::Last(input), -least),
                    _ => return None,
                };
                self.edge = self.edge.max(Some(depth).filter(|&n| n <= tree::BLOCK as i64)?);
                Some((self.end(arena, buffer, cut, source), moved(arena, window.edge, None)))
            }
            (None, Some(step)) => {
                let span = self.loops[&step];
                let offset = *self.cut.get_mut(&buffer)?.offset.get_or_insert(least);
                let is_within = span.start + offset >= 0 && span.end + offset <= cut.excess;
                (is_within && (least, most) == (offset, offset)).then(|| {
                    (buffer, moved(arena, window.count, Some((step, window.first, offset))))
                })
            }
            _ => None,
        }
    }

    /// The buffer that holds one end of an input.
    fn end(&mut self, arena: &mut Arena, input: BufferId, cut: Cut, source: Source) -> BufferId {
        if let Some((&found, _)) = self.sources.iter().find(|(_, known)| **known == source) {
            return found;
        }
        let mut like = arena[input].clone();
        like.shape[cut.axis] = arena.var(self.window.edge);
        let buffer = arena.new_buffer(like.name, like.ty, like.shape, Role::Input);
        self.sources.insert(buffer, source);
        buffer
    }

    fn find_sites(&mut self, block: &[Stmt], cells: &mut Vec<Range>) -> Outcome {
        for stmt in block {
            if let Stmt::Fold(fold) = stmt
                && self.loops.contains_key(&fold.range.index)
            {
                let arena = &mut self.kernel.arena;
                let is_fixed = |end| {
                    !arena.uses(end, |var| {
                        var == self.scope.size || !self.scope.params.contains_key(&var)
                    })
                };
                if let Some(ragged) = cells.iter().find(|c| !is_fixed(c.start) || !is_fixed(c.end))
                {
                    let index = &arena[ragged.index].name;
                    return Err(format!("the range of `{index}`, around its fold, is not fixed"));
                }
                let regroups = fold.parts.iter().any(|part| part.regroups(arena));
                self.sites.push(Site {
                    index: fold.range.index,
                    cells: cells.clone(),
                    recipe: Recipe::new(arena, fold)?,
                    follows_tree: regroups && fold.order == Order::Tree,
                });
            }
            let depth = cells.len();
            cells.extend(range_of(stmt));
            stmt.blocks().into_iter().try_for_each(|inner| self.find_sites(inner, cells))?;
            cells.truncate(depth);
        }
        Ok(())
    }
}

pub(crate) fn range_of(stmt: &Stmt) -> Option<Range> {
    match stmt {
        Stmt::Parallel(each) => Some(each.range),
        Stmt::Fold(fold) => Some(fold.range),
        _ => None,
    }
}
