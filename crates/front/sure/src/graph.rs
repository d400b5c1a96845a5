//! Directed graphs, as a list of successors for each node.

/// The strongly connected components, by Tarjan's method. Each is sorted, and comes after every
/// component that it has an edge to.
pub fn components(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    const CLOSED: usize = usize::MAX;
    let mut found = Vec::new();
    // The lowest place in `open` that each node that has been met is known to reach.
    let mut reach: Vec<Option<usize>> = vec![None; successors.len()];
    let mut open = Vec::new();
    for root in 0..successors.len() {
        let mut path = Vec::new();
        let mut entering = reach[root].is_none().then_some(root);
        loop {
            if let Some(node) = entering.take() {
                reach[node] = Some(open.len());
                path.push((node, open.len(), 0));
                open.push(node);
            }
            let Some((node, place, edge)) = path.last_mut() else { break };
            match successors[*node].get(*edge) {
                Some(&next) if reach[next].is_none() => entering = Some(next),
                Some(&next) => {
                    reach[*node] = reach[*node].min(reach[next]);
                    *edge += 1;
                }
                None => {
                    if reach[*node] == Some(*place) {
                        let mut component = open.split_off(*place);
                        component.iter().for_each(|&member| reach[member] = Some(CLOSED));
                        component.sort_unstable();
                        found.push(component);
                    }
                    path.pop();
                }
            }
        }
    }
    found
}

pub(crate) fn is_cyclic(component: &[usize], successors: &[Vec<usize>]) -> bool {
    component.len() > 1 || successors[component[0]].contains(&component[0])
}

/// For each node, whether a path to or from `node` passes through a third. Merging such a pair
/// would make a cycle. Edges from a node to itself are ignored, and there is no other cycle.
pub(crate) fn distant(successors: &[Vec<usize>], node: usize) -> Vec<bool> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (from, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|&to| predecessors[to].push(from));
    }
    let mut found = vec![false; successors.len()];
    for edges in [successors, &predecessors] {
        let beyond = |from: usize| edges[from].iter().copied().filter(move |&to| to != from);
        let mut pending: Vec<usize> = beyond(node).flat_map(beyond).collect();
        while let Some(next) = pending.pop() {
            if !std::mem::replace(&mut found[next], true) {
                pending.extend(beyond(next));
            }
        }
    }
    found
}
