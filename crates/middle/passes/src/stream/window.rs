//! Makes every loop along the axis run over a window, and every buffer that has the axis hold only
//! that part of it. Indices keep their values, so a position that is used as a number stays global.

use super::summary::Summary;
use super::{Record, Size, Source, Window};
use crate::analysis::{Affine, Effects, Ranges};
use foldwork_ir::{
    Arena, BinaryOp, BufferId, Expr, ExprId, Formula, Kernel, Order, Range, Role, Stmt, Type,
    Value, VarId, each_stmt, each_stmt_mut, tree,
};
use std::collections::HashMap;

pub(crate) struct Windowed {
    pub(crate) kernel: Kernel,
    pub(crate) window: Window,
    /// The size that the axis has.
    pub(crate) length: VarId,
    /// At the values of the other parameters.
    ranges: Ranges,
    /// The cut inputs' extent, less the size.
    pub(crate) excess: i64,
    /// The loops along the axis, by their indices.
    pub(crate) loops: HashMap<VarId, Steps>,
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
pub(crate) struct Steps {
    pub(crate) start: i64,
    pub(crate) end: i64,
    /// The least and the greatest position that it reads from the inputs, less its index.
    pub(crate) reads: Option<(i64, i64)>,
}

/// A fold along the axis. It runs once in each cell of the parallel loops around it.
pub(crate) struct Site {
    pub(crate) index: VarId,
    pub(crate) cells: Vec<Range>,
    pub(super) summary: Summary,
    pub(crate) record: Record,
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

struct Form {
    sizes: i128,
    step: Option<VarId>,
    least: i64,
    most: i64,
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
        let length = match size {
            Size::Parameter(n) => original.params[n],
            Size::Fixed(_) => var("size"),
        };
        let others = original
            .params
            .iter()
            .copied()
            .zip(values.iter().copied())
            .filter(|&(param, _)| param != length);
        let [origin, rows, first, count, edge] =
            ["origin", "rows", "first", "count", "edge"].map(var);
        kernel.params.extend([origin, rows, first, count, edge]);
        kernel.requires.clear();
        let mut body = std::mem::take(&mut kernel.body);
        let mut this = Windowed {
            kernel,
            window: Window { origin, rows, first, count, edge },
            length,
            ranges: Ranges::given(original, others),
            excess: 0,
            loops: HashMap::new(),
            sites: Vec::new(),
            sources: HashMap::new(),
            edge: 0,
            cut: HashMap::new(),
            size,
        };
        this.cut_buffers(original)?;
        this.survey(original, &body, None)?;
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

    /// An index as a multiple of the size, a multiple of the index of one loop along the axis, and a
    /// rest from one number to another.
    fn form(&mut self, arena: &Arena, id: ExprId) -> Option<Form> {
        let (mut rest, mut step) = (Affine::of(arena, id), None);
        let mut take = |is_wanted: &dyn Fn(VarId) -> bool| {
            let atom =
                *rest.terms.keys().find(|&&atom| arena.as_var(atom).is_some_and(is_wanted))?;
            arena.as_var(atom).zip(rest.terms.remove(&atom))
        };
        let sizes = take(&|var| var == self.length).map_or(0, |(_, multiple)| multiple);
        if let Some((index, multiple)) = take(&|var| self.loops.contains_key(&var)) {
            step = Some(Some(index).filter(|_| multiple == 1)?);
        }
        let moves = |var| var == self.length || self.loops.contains_key(&var);
        let (least, most) = rest.ends(arena, &mut self.ranges);
        let is_plain =
            arena.ty(id) == Type::I64 && !rest.terms.keys().any(|&atom| arena.uses(atom, moves));
        let is_small = least.abs().max(most.abs()) < 1 << 62;
        (is_plain && is_small).then_some(Form {
            sizes,
            step,
            least: least as i64,
            most: most as i64,
        })
    }

    /// `k`, if `id` is so many times the size, plus `k`.
    fn offset(&mut self, arena: &Arena, id: ExprId, sizes: i128) -> Option<i64> {
        let form = self.form(arena, id)?;
        (form.sizes == sizes && form.step.is_none() && form.least == form.most)
            .then_some(form.least)
    }

    fn past_size(&mut self, arena: &Arena, extent: ExprId) -> Option<i64> {
        match (self.size, arena[extent]) {
            (Size::Fixed(size), _) => (arena.as_int(extent) == Some(size)).then_some(0),
            (_, Expr::Binary(BinaryOp::Max, a, b)) if arena.as_int(b) == Some(0) => {
                self.offset(arena, a, 1)
            }
            _ => self.offset(arena, extent, 1),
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
            let excess = self.past_size(&original.arena, extent).ok_or_else(|| {
                format!("`{name}` has the extent {}", original.arena.show(extent))
            })?;
            let inner = buffer.shape[axis + 1..].iter().try_fold(1i64, |count, &extent| {
                count.checked_mul(self.offset(&original.arena, extent, 0)?)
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

    /// Finds the loops along the axis. `around` is the index of a loop that may not have one within it.
    fn survey(&mut self, original: &Kernel, block: &[Stmt], around: Option<VarId>) -> Outcome {
        for stmt in block {
            let mut around = around;
            if let Stmt::Require(requirement) = stmt {
                return Err(format!("it tests as it runs that {}", requirement.text));
            }
            if let Some(range) = stmt.range() {
                let ends = self
                    .offset(&original.arena, range.start, 0)
                    .zip(self.past_size(&original.arena, range.end));
                if let Some((start, end)) = ends.filter(|(start, end)| start + self.excess >= *end)
                {
                    self.check_loop(original, stmt, around)?;
                    self.loops.insert(range.index, Steps { start, end, reads: None });
                    around = Some(range.index);
                }
                around = around.or(matches!(stmt, Stmt::Fold(_)).then_some(range.index));
            }
            stmt.blocks().into_iter().try_for_each(|inner| self.survey(original, inner, around))?;
        }
        Ok(())
    }

    fn check_loop(&self, original: &Kernel, stmt: &Stmt, around: Option<VarId>) -> Outcome {
        let arena = &original.arena;
        if let Stmt::Fold(fold) = stmt
            && (fold.states.is_empty() || fold.exit.is_some())
        {
            return Err(match fold.exit {
                Some(_) => {
                    format!("its loop over `{}` may end early", arena[fold.range.index].name)
                }
                None => "each step needs what the steps before it have stored".into(),
            });
        }
        if let Some(index) = around {
            let index = &arena[index].name;
            return Err(format!("it goes over all of that axis again at each step of `{index}`"));
        }
        let Effects { written, allocated, .. } = Effects::of(std::slice::from_ref(stmt));
        match written.difference(&allocated).filter(|buffer| !self.cut.contains_key(buffer)).min() {
            Some(&buffer) => Err(format!("`{}` is written from all along it", arena[buffer].name)),
            None => Ok(()),
        }
    }

    fn readdress(&mut self, body: &mut [Stmt]) -> Outcome {
        let mut arena = std::mem::take(&mut self.kernel.arena);
        let mut outcome = Ok(());
        let mut locate = |this: &mut Windowed, arena: &mut Arena, buffer, index| {
            let cut = *this.cut.get(&buffer)?;
            let found = this.locate(arena, buffer, cut, index);
            if found.is_none() && outcome.is_ok() {
                let element = arena.load(buffer, index);
                let element = arena.show(element);
                outcome = Err(format!("the element {element} does not keep in step with it"));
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
            _ => {
                if let Some(range) =
                    stmt.range_mut().filter(|range| self.loops.contains_key(&range.index))
                {
                    (range.start, range.end) = (first, end);
                }
            }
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
    fn locate(
        &mut self,
        arena: &mut Arena,
        buffer: BufferId,
        cut: Cut,
        index: ExprId,
    ) -> Option<(BufferId, ExprId)> {
        let mut subscripts = arena.subscripts(index);
        if cut.axis >= subscripts.len() - usize::from(cut.inner > 1) {
            return None;
        }
        let Form { sizes, step, least, most } = self.form(arena, subscripts[cut.axis])?;
        let (formula, window) = (Formula::new(arena), self.window);
        let from = |base: VarId, step: VarId, shift: i64| {
            (step, (formula.var(step) - formula.var(base) - shift).id)
        };
        let (source, moved) = match (self.sources.get(&buffer).copied(), step, sizes) {
            (Some(_), Some(step), 0) => {
                let reads = &mut self.loops.get_mut(&step)?.reads;
                let (low, high) = reads.unwrap_or((least, most));
                *reads = Some((low.min(least), high.max(most)));
                (None, from(window.origin, step, 0))
            }
            (Some(Source::Piece(input)), None, 0 | 1) => {
                let (source, depth) = if sizes == 0 {
                    (Source::First(input), most + 1)
                } else {
                    (Source::Last(input), cut.excess - least)
                };
                self.edge = self.edge.max(Some(depth).filter(|&n| n <= tree::BLOCK as i64)?);
                (Some(source), (self.length, (formula.var(window.edge) - cut.excess).id))
            }
            (None, Some(step), 0) => {
                let (steps, offset) =
                    (self.loops[&step], *self.cut.get_mut(&buffer)?.offset.get_or_insert(least));
                let is_within = steps.start + offset >= 0 && steps.end + offset <= cut.excess;
                (is_within && (least, most) == (offset, offset))
                    .then(|| (None, from(window.first, step, offset)))?
            }
            _ => return None,
        };
        subscripts[cut.axis] = arena.substitute(subscripts[cut.axis], &[moved]);
        let buffer = source.map_or(buffer, |source| self.end(arena, buffer, cut, source));
        Some((buffer, arena.position(buffer, &subscripts)))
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
                    !arena.uses(end, |var| var == self.length || !self.kernel.params.contains(&var))
                };
                if let Some(ragged) = cells.iter().find(|c| !is_fixed(c.start) || !is_fixed(c.end))
                {
                    let index = &arena[ragged.index].name;
                    return Err(format!("the range of `{index}`, around its fold, is not fixed"));
                }
                let summary = Summary::new(arena, fold, self.loops[&fold.range.index].start)?;
                self.sites.push(Site {
                    index: fold.range.index,
                    cells: cells.clone(),
                    record: summary.record(arena, fold),
                    summary,
                    follows_tree: fold.regroups(arena) && fold.order == Order::Tree,
                });
            }
            let depth = cells.len();
            cells.extend(stmt.range());
            stmt.blocks().into_iter().try_for_each(|inner| self.find_sites(inner, cells))?;
            cells.truncate(depth);
        }
        Ok(())
    }
}
