//! Which values matter, and until when.

use crate::graph::{Graph, Node};

/// After every value.
pub(super) const THE_END: usize = usize::MAX;

/// For each value that some output depends on, the position of the last thing that needs it.
pub(super) fn last_uses(graph: &Graph) -> Vec<Option<usize>> {
    let live = live(graph);
    let mut last: Vec<Option<usize>> = (0..live.len()).map(|id| live[id].then_some(id)).collect();
    // Of each open loop: its first carried value, and its end.
    let mut loops: Vec<(usize, usize)> = Vec::new();
    for (id, value) in graph.values.iter().enumerate().filter(|(id, _)| live[*id]) {
        for &operand in &value.operands {
            let outside = loops.iter().find(|(first, _)| operand < *first);
            last[operand] = last[operand].max(Some(outside.map_or(id, |&(_, end)| end)));
        }
        match value.node {
            Node::Loop { end } => {
                let before = graph.values[..id].iter().rev();
                loops.push((
                    id - before.take_while(|it| matches!(it.node, Node::Carried)).count(),
                    end,
                ));
            }
            Node::End => _ = loops.pop(),
            _ => {}
        }
    }
    graph.outputs.iter().for_each(|output| last[output.value] = Some(THE_END));
    last
}

fn live(graph: &Graph) -> Vec<bool> {
    let mut pending: Vec<usize> = graph.outputs.iter().map(|output| output.value).collect();
    let mut assignments = vec![None; graph.values.len()];
    for (id, value) in graph.values.iter().enumerate() {
        match value.node {
            Node::Assign(carried) => assignments[carried] = Some(id),
            Node::Loop { .. } | Node::End => pending.push(id),
            _ => {}
        }
    }
    let mut live = vec![false; graph.values.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut live[id], true) {
            pending.extend(graph.values[id].operands.iter().chain(&assignments[id]));
            if let Node::Final(carried) = graph.values[id].node {
                pending.push(carried);
            }
        }
    }
    live
}
