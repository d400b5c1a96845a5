//! Selection networks: the minima and maxima that find some ranks of a list, without branches.
//!
//! No one construction is smallest for every length and rank, so several are built, each is pruned
//! to the wanted ranks, and the smallest is kept.

use std::collections::HashMap;

/// Wires are numbered from 0: first the inputs, then the result of each step.
#[derive(Clone, Debug)]
pub(crate) struct Network {
    pub steps: Vec<(Keep, Wire, Wire)>,
    /// One wire for each wanted rank.
    pub outputs: Vec<Wire>,
}

pub(crate) type Wire = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Keep {
    Lesser,
    Greater,
}

/// The most inputs for which all orders are tracked, to drop steps that decide nothing.
const TRACKED_INPUTS: usize = 12;

impl Network {
    /// Finds `ranks` (0 is the least) in a list that holds input `n` `copies[n]` times.
    pub(crate) fn select(copies: &[usize], ranks: &[usize]) -> Network {
        let list: Vec<Wire> =
            copies.iter().enumerate().flat_map(|(wire, &n)| std::iter::repeat_n(wire, n)).collect();
        let build = |construct: &dyn Fn(&mut Draft) -> Vec<Wire>| {
            let mut draft = Draft::new(copies.len());
            let outputs = construct(&mut draft);
            draft.prune(&outputs)
        };
        let pick = |sorted: Vec<Wire>| ranks.iter().map(|&rank| sorted[rank]).collect();
        let mut networks = vec![build(&|draft| pick(draft.merge_sort(&list)))];
        let padding = list.len().next_power_of_two() - list.len();
        for below in [0, padding / 2, padding] {
            networks.push(build(&|draft| pick(draft.pairwise_sort(&list, below))));
        }
        if let [rank] = *ranks {
            let heights = (2..list.len().min(17)).filter(|h| list.len().is_multiple_of(*h));
            networks
                .extend(heights.map(|h| build(&|draft| vec![draft.grid_select(&list, h, rank)])));
        }
        networks.into_iter().min_by_key(|network| network.steps.len()).expect("one was built")
    }

    /// Runs the network on values of any kind.
    pub(crate) fn apply<T: Copy>(
        &self,
        inputs: &[T],
        mut step: impl FnMut(Keep, T, T) -> T,
    ) -> Vec<T> {
        let mut wires = inputs.to_vec();
        for &(keep, a, b) in &self.steps {
            wires.push(step(keep, wires[a], wires[b]));
        }
        self.outputs.iter().map(|&wire| wires[wire]).collect()
    }
}

/// Padding that is below, or above, every value.
const BOTTOM: Wire = Wire::MAX - 1;
const TOP: Wire = Wire::MAX;

struct Draft {
    inputs: usize,
    steps: Vec<(Keep, Wire, Wire)>,
    known: HashMap<(Keep, Wire, Wire), Wire>,
    /// Each wire's value on every input of zeros and ones. By the 0-1 principle, wires with one
    /// table always carry one value. Empty beyond [`TRACKED_INPUTS`].
    tables: Vec<Vec<u64>>,
}

impl Draft {
    fn new(inputs: usize) -> Draft {
        let table = |input: usize| -> Vec<u64> {
            let word = |word: usize| {
                (0..64).fold(0, |bits, bit| bits | ((word * 64 + bit) as u64 >> input & 1) << bit)
            };
            (0..(1_usize << inputs).div_ceil(64)).map(word).collect()
        };
        let tables =
            if inputs <= TRACKED_INPUTS { (0..inputs).map(table).collect() } else { vec![] };
        Draft { inputs, steps: Vec::new(), known: HashMap::new(), tables }
    }

    fn order(&mut self, a: Wire, b: Wire) -> [Wire; 2] {
        if a == b || a == BOTTOM || b == TOP {
            [a, b]
        } else if a == TOP || b == BOTTOM {
            [b, a]
        } else {
            [Keep::Lesser, Keep::Greater].map(|keep| self.step((keep, a.min(b), a.max(b))))
        }
    }

    fn step(&mut self, step @ (keep, a, b): (Keep, Wire, Wire)) -> Wire {
        if let Some(&wire) = self.known.get(&step) {
            return wire;
        }
        if !self.tables.is_empty() {
            let combine = |(x, y): (&u64, &u64)| if keep == Keep::Lesser { x & y } else { x | y };
            let table: Vec<u64> = self.tables[a].iter().zip(&self.tables[b]).map(combine).collect();
            if let Some(wire) = self.tables.iter().position(|known| *known == table) {
                return wire;
            }
            self.tables.push(table);
        }
        let wire = self.inputs + self.steps.len();
        self.steps.push(step);
        self.known.insert(step, wire);
        wire
    }

    /// Batcher's odd-even merge sort.
    fn merge_sort(&mut self, list: &[Wire]) -> Vec<Wire> {
        if list.len() <= 1 {
            return list.to_vec();
        }
        let (left, right) = list.split_at(list.len() / 2);
        let (left, right) = (self.merge_sort(left), self.merge_sort(right));
        self.merge(&left, &right)
    }

    fn merge(&mut self, left: &[Wire], right: &[Wire]) -> Vec<Wire> {
        match (left, right) {
            ([], only) | (only, []) => only.to_vec(),
            (&[a], &[b]) => self.order(a, b).to_vec(),
            // The greatest of three does not wait for the middle one, which pruning may drop.
            (&[a], &[low, high]) => {
                let greatest = self.order(a, high)[1];
                let [least, rest] = self.order(a, low);
                vec![least, self.order(rest, high)[0], greatest]
            }
            _ => {
                let evens = self.merge(&every(left, 0, 2), &every(right, 0, 2));
                let odds = self.merge(&every(left, 1, 2), &every(right, 1, 2));
                let pairs = odds.len().min(evens.len() - 1);
                let mut merged = vec![evens[0]];
                for n in 0..pairs {
                    merged.extend(self.order(odds[n], evens[n + 1]));
                }
                merged.extend(odds[pairs..].iter().chain(&evens[pairs + 1..]));
                merged
            }
        }
    }

    /// Parberry's pairwise sort, padded to a power of two with `below` of the padding at the bottom.
    fn pairwise_sort(&mut self, list: &[Wire], below: usize) -> Vec<Wire> {
        let mut padded = [vec![BOTTOM; below], list.to_vec()].concat();
        padded.resize(list.len().next_power_of_two(), TOP);
        self.pairwise(&padded)[below..below + list.len()].to_vec()
    }

    fn pairwise(&mut self, list: &[Wire]) -> Vec<Wire> {
        if list.len() == 1 {
            return list.to_vec();
        }
        let pairs: Vec<Wire> =
            list.chunks(2).flat_map(|pair| self.order(pair[0], pair[1])).collect();
        let (lows, highs) =
            (self.pairwise(&every(&pairs, 0, 2)), self.pairwise(&every(&pairs, 1, 2)));
        let mut wires: Vec<Wire> =
            lows.into_iter().zip(highs).flat_map(<[Wire; 2]>::from).collect();
        for reach in (1..list.len().ilog2()).rev().map(|power| (1 << power) - 1) {
            for low in (1..list.len() - reach).step_by(2) {
                [wires[low], wires[low + reach]] = self.order(wires[low], wires[low + reach]);
            }
        }
        wires
    }

    /// Sorts the columns of a grid and then its rows. An element then has all that lies up and to
    /// the left below it, and all that lies down and to the right above it, which rules most out.
    fn grid_select(&mut self, list: &[Wire], height: usize, rank: usize) -> Wire {
        let width = list.len() / height;
        let columns: Vec<Wire> = list.chunks(height).flat_map(|c| self.merge_sort(c)).collect();
        let mut candidates = Vec::new();
        let mut too_low = 0;
        for y in 0..height {
            for (x, wire) in self.merge_sort(&every(&columns, y, height)).into_iter().enumerate() {
                if (width - x) * (height - y) > list.len() - rank {
                    too_low += 1;
                } else if (x + 1) * (y + 1) <= rank + 1 {
                    candidates.push(wire);
                }
            }
        }
        self.merge_sort(&candidates)[rank - too_low]
    }

    /// Keeps the steps that `outputs` need, depth first and with the two halves of a comparison
    /// side by side, so that few values are alive at once.
    fn prune(&self, outputs: &[Wire]) -> Network {
        let mut needed = vec![false; self.inputs + self.steps.len()];
        outputs.iter().for_each(|&wire| needed[wire] = true);
        for (n, &(_, a, b)) in self.steps.iter().enumerate().rev() {
            if needed[self.inputs + n] {
                (needed[a], needed[b]) = (true, true);
            }
        }
        let mut placed: HashMap<Wire, Wire> = (0..self.inputs).map(|wire| (wire, wire)).collect();
        let mut steps = Vec::new();
        let outputs =
            outputs.iter().map(|&w| self.place(w, &needed, &mut placed, &mut steps)).collect();
        Network { steps, outputs }
    }

    fn place(
        &self,
        wire: Wire,
        needed: &[bool],
        placed: &mut HashMap<Wire, Wire>,
        steps: &mut Vec<(Keep, Wire, Wire)>,
    ) -> Wire {
        if !placed.contains_key(&wire) {
            let (_, a, b) = self.steps[wire - self.inputs];
            let [first, second] = [a, b].map(|operand| self.place(operand, needed, placed, steps));
            for keep in [Keep::Lesser, Keep::Greater] {
                if let Some(&half) = self.known.get(&(keep, a, b)).filter(|&&half| needed[half]) {
                    placed.insert(half, self.inputs + steps.len());
                    steps.push((keep, first, second));
                }
            }
        }
        placed[&wire]
    }
}

fn every(list: &[Wire], first: usize, stride: usize) -> Vec<Wire> {
    list.iter().skip(first).step_by(stride).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_selects(network: &Network, copies: &[usize], ranks: &[usize], values: &[u32]) {
        let repeated = values.iter().zip(copies).flat_map(|(&v, &n)| std::iter::repeat_n(v, n));
        let mut sorted: Vec<u32> = repeated.collect();
        sorted.sort();
        let found = network
            .apply(values, |keep, a, b| if keep == Keep::Lesser { a.min(b) } else { a.max(b) });
        assert_eq!(found, ranks.iter().map(|&rank| sorted[rank]).collect::<Vec<_>>(), "{values:?}");
    }

    #[test]
    fn short_lists_are_right_on_all_zeros_and_ones() {
        let lists =
            (1..=9).map(|n| vec![1; n]).chain([vec![1, 2, 1, 2, 3, 2, 1, 2, 1], vec![4, 1]]);
        for copies in lists {
            let all: Vec<usize> = (0..copies.iter().sum()).collect();
            for ranks in all.chunks(1).chain([all.as_slice()]) {
                let network = Network::select(&copies, ranks);
                for bits in 0..1_u32 << copies.len() {
                    let values: Vec<u32> = (0..copies.len()).map(|n| bits >> n & 1).collect();
                    assert_selects(&network, &copies, ranks, &values);
                }
            }
        }
    }

    #[test]
    fn long_lists_are_right_on_random_values() {
        let mut state = 1_u32;
        let mut random = || {
            state = state.wrapping_mul(1664525).wrapping_add(1013904223);
            state >> 24
        };
        for length in (10..=36).chain([49, 64, 81]) {
            let copies = vec![1; length];
            for ranks in
                [vec![length / 2], vec![length / 5], vec![0, length - 1], (0..length).collect()]
            {
                let network = Network::select(&copies, &ranks);
                for _ in 0..50 {
                    let values: Vec<u32> = (0..length).map(|_| random()).collect();
                    assert_selects(&network, &copies, &ranks, &values);
                }
            }
        }
    }

    #[test]
    fn medians_are_small() {
        let steps = [9, 25, 49].map(|n| Network::select(&vec![1; n], &[n / 2]).steps.len());
        assert_eq!(steps, [30, 184, 516]);
        assert_eq!(Network::select(&[1; 49], &[0]).steps.len(), 48);
    }
}
