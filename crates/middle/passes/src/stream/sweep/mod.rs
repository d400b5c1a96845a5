//! Runs a kernel on the pieces of an axis in order, whatever its loops carry.
//!
//! One kernel serves each piece. Every loop along the axis takes the steps for which the data has
//! come, and every other statement runs once: with the first piece, or after the last. All that lives
//! from one piece to the next is in a record: variables, whole buffers, and the last few positions
//! of each buffer that has the axis.

mod along;
mod facts;
mod prepare;
mod timing;
mod write;

use super::{Division, Size, window};
use crate::analysis::{Effects, Ranges};
use foldwork_ir::{
    Arena, Buffer, BufferId, Expr, ExprId, Formula, Kernel, Requirement, Role, Stmt, Value, VarId,
};
use std::collections::BTreeMap;

type Outcome<T = ()> = Result<T, String>;

/// How the pieces go through such a kernel. Its stage's last output is the record for the next.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// How many positions before each piece the inputs must still hold.
    pub history: usize,
    /// How many must have come before the first run, unless that is the last.
    pub lead: usize,
    /// For each output that has the axis, how far it stays behind the inputs until the last run.
    pub delays: Vec<usize>,
}

/// One run of it.
pub struct Run {
    pub pass: usize,
    /// The positions that it takes. Those before them have been through the runs of this pass.
    pub positions: std::ops::Range<usize>,
    pub is_last: bool,
}

impl Run {
    /// The parameters that follow the original's.
    pub fn params(&self) -> [Value; 4] {
        [self.pass, self.positions.start, self.positions.end, self.is_last.into()]
            .map(|n| Value::from(n as i64))
    }
}

/// The axis, in a kernel whose other parameters have become constants.
struct Axis {
    length: VarId,
    /// The inputs' extent, less the size.
    excess: i64,
    /// The buffers that have it: at which place in their shape, and with what extent less the size.
    cut: BTreeMap<BufferId, (usize, i64)>,
}

pub(super) fn divide(
    original: &Kernel,
    place: usize,
    params: &[Value],
    length_is_known: bool,
) -> Outcome<Division> {
    let (mut kernel, size, length) =
        (original.clone(), Size::Parameter(place), original.params[place]);
    kernel.notes.clear();
    kernel.rewrite(|arena, expr| {
        let own = original
            .params
            .iter()
            .position(|&param| expr == Expr::Var(param) && param != length)?;
        Some(arena.constant(params[own]))
    });
    prepare::inline(&mut kernel);
    let axis = Axis::new(&kernel, size, length)?;
    prepare::run(&mut kernel, &axis);
    let f = Formula::new(&mut kernel.arena);
    let condition = (f.var(length).ge(-axis.excess.max(0)) & f.var(length).le(1 << 61)).id;
    kernel.requires = vec![Requirement { condition, text: String::new() }];
    let mut ranges = Ranges::new(&kernel);
    kernel.requires.clear();
    let facts = facts::of(&mut kernel.arena, &mut ranges, &axis, &kernel.body)?;
    let timing = timing::of(&kernel, &axis, &facts, length_is_known)?;
    let (inputs, outputs): (_, Vec<_>) = (super::axes(&kernel, size), kernel.outputs().collect());
    let sweep = Sweep {
        history: timing.history as usize,
        lead: timing.lead as usize,
        delays: outputs.iter().map(|id| timing.delays.get(id).map_or(0, |&n| n as usize)).collect(),
    };
    Ok(Division {
        finish: write::stage(kernel, &axis, &timing)?,
        outputs: outputs.iter().map(|id| Some(axis.cut.get(id)?.0)).collect(),
        inputs,
        excess: axis.excess,
        tracks: Vec::new(),
        passes: timing.passes,
        edge: 0,
        independent: false,
        sweep: Some(sweep),
    })
}

impl Axis {
    fn new(kernel: &Kernel, size: Size, length: VarId) -> Outcome<Axis> {
        let (arena, mut axis) = (&kernel.arena, Axis { length, excess: 0, cut: BTreeMap::new() });
        let mut model: Option<&String> = None;
        let allocated = Effects::of(&kernel.body).allocated;
        let is_used = |id, buffer: &Buffer| buffer.role != Role::Temp || allocated.contains(&id);
        for (id, buffer) in arena.buffers().filter(|&(id, buffer)| is_used(id, buffer)) {
            let name = &buffer.name;
            let place = match window::axes_of(kernel, id, size)[..] {
                [] => continue,
                [place] => place,
                _ => return Err(format!("`{name}` has that size along more than one axis")),
            };
            let extent = buffer.shape[place];
            let excess = axis
                .past(arena, extent)
                .ok_or_else(|| format!("`{name}` has the extent {}", arena.show(extent)))?;
            match model {
                _ if buffer.role != Role::Input => {}
                Some(model) if excess != axis.excess => {
                    return Err(format!("`{model}` and `{name}` differ in length"));
                }
                _ => (model, axis.excess) = (Some(name), excess),
            }
            axis.cut.insert(id, (place, excess));
        }
        Ok(axis)
    }

    /// Whether a statement is a branch or a parallel loop, with a loop along the axis within it.
    fn is_open(&self, arena: &Arena, stmt: &Stmt) -> bool {
        let holds = |inner: &Stmt| self.along(arena, inner).is_some() || self.is_open(arena, inner);
        let is_cells = stmt.range().is_none_or(|range| range.constant_length(arena).is_some());
        is_cells && !matches!(stmt, Stmt::Fold(_)) && stmt.blocks().into_iter().flatten().any(holds)
    }

    /// The subscript along the axis of an access to a buffer that has it.
    fn subscript(&self, arena: &Arena, buffer: BufferId, index: ExprId) -> Option<ExprId> {
        let (subscripts, place) = (arena.subscripts(index), self.cut.get(&buffer)?.0);
        let is_own = place + 1 < subscripts.len() || subscripts.len() == arena[buffer].shape.len();
        is_own.then(|| subscripts[place])
    }
}
