//! What holds a vector loop back, going by its work: memory, or the latency of its arithmetic.

use foldwork_ir::{Arena, BufferId, Expr, ExprId, Role, VarId};
use foldwork_passes::analysis::constant_stride;
use std::collections::{BTreeSet, HashMap};

/// The most nodes in a light iteration, and in one that is worth copies of itself.
const LIGHT: usize = 24;
const COPIED: usize = 120;

/// Float operations in a row, from which one iteration overlaps poorly with the next.
const LONG_CHAIN: usize = 16;

/// Vectors that take their chains of arithmetic side by side. A stride of a fold has a multiple.
pub(crate) const INTERLEAVED: usize = 4;

/// Data of this size is in no cache. On less, fetching far ahead costs up to a fifth.
pub(crate) const DISTANT_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Intensity {
    /// It waits for memory.
    Light,
    /// It waits for its own results, as a polynomial does.
    Chained,
    /// It keeps the processor busy.
    Heavy,
}

impl Intensity {
    /// Of a loop over `index` that evaluates `nodes`.
    pub(crate) fn of(arena: &Arena, nodes: &[ExprId], index: VarId) -> Intensity {
        let varying = arena.dependents(nodes, |var| var == index);
        let mut depths: HashMap<ExprId, usize> = HashMap::new();
        for &id in nodes.iter().filter(|id| varying.contains(id)) {
            let before = arena[id].operands().filter_map(|operand| depths.get(&operand)).max();
            depths.insert(id, before.unwrap_or(&0) + usize::from(arena.ty(id).is_float()));
        }
        match varying.len() {
            ..=LIGHT => Intensity::Light,
            work if work <= COPIED && depths.values().any(|&depth| depth >= LONG_CHAIN) => {
                Intensity::Chained
            }
            _ => Intensity::Heavy,
        }
    }
}

/// The inputs of which such a loop loads whole vectors, of elements of `width` bytes.
pub(crate) fn streams(
    arena: &mut Arena,
    nodes: &[ExprId],
    index: VarId,
    width: usize,
) -> BTreeSet<BufferId> {
    let stream = |&id: &ExprId| {
        let Expr::Load(buffer, at) = arena[id] else { return None };
        let stride = constant_stride(arena, at, index);
        let is_whole = stride == Some(1) && arena[buffer].ty.bytes() == width;
        (is_whole && arena[buffer].role == Role::Input).then_some(buffer)
    };
    nodes.iter().filter_map(stream).collect()
}
