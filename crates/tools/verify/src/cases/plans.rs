//! Which patterns, layouts and special scalars each shape is tried with.

use super::values::SPECIAL;
use super::{Arrays, Generator, Layout, Origin, Pattern, Shape, Spot, Strides};
use crate::Assumption;

/// Up to this many elements, every pattern is tried.
pub(super) const EVERY_PATTERN: usize = 140;
/// Past this many steps, only the patterns that show a lost block are.
const FEW_PATTERNS: usize = 8000;
const FEWEST_PATTERNS: usize = 20_000;
/// The strided arrays that are tried in every mixture of packed and not.
const MOST_MIXED: usize = 5;
/// The steps that the special scalars may take at one shape.
const SPECIAL_STEPS: usize = 150_000;

/// All that decides a case, but for its shape and its seed.
#[derive(Clone)]
pub(super) struct Plan {
    pub(super) pattern: Pattern,
    pub(super) layout: Layout,
    /// Inputs of one element, and the value that each is given.
    pub(super) scalars: Vec<(usize, i64)>,
    /// The input whose elements the pattern marks. Chance picks one otherwise.
    pub(super) marked: Option<usize>,
}

fn plan(pattern: Pattern, layout: Layout) -> Plan {
    Plan { pattern, layout, scalars: Vec::new(), marked: None }
}

impl Generator<'_> {
    /// `turn` counts the shapes, which share among them what each cannot afford alone.
    pub(super) fn plans(&self, shape: &Shape, turn: usize) -> Vec<Plan> {
        let patterns = self.patterns_for(shape, turn).into_iter();
        let mut plans: Vec<Plan> = patterns.map(|it| plan(it, Layout::Packed)).collect();
        if !shape.empty && (shape.elements <= 2 * EVERY_PATTERN || self.free.is_empty()) {
            plans.push(plan(Pattern::Rising, Layout::AfterGuard));
        }
        if !shape.empty && (shape.elements < 1100 || self.free.is_empty()) {
            plans.extend(self.strided(turn));
        }
        plans
    }

    fn patterns_for(&self, shape: &Shape, turn: usize) -> Vec<Pattern> {
        let all = &self.patterns;
        match shape.elements {
            _ if shape.empty => vec![Pattern::Rising, Pattern::Sinking],
            _ if self.free.is_empty() && shape.steps <= FEWEST_PATTERNS => {
                all.repeat((2000 / shape.steps.max(1)).clamp(2, 8))
            }
            _ if self.free.is_empty() && shape.steps <= 10 * FEWEST_PATTERNS => all.clone(),
            ..=EVERY_PATTERN if shape.steps <= FEWEST_PATTERNS => all.clone(),
            _ if shape.steps > FEW_PATTERNS => {
                // Each is of one sign, and starts with its greatest element.
                let heavy =
                    if all.contains(&Pattern::Seams) { Pattern::Seams } else { Pattern::Falling };
                let first = (shape.steps <= FEWEST_PATTERNS).then_some(Pattern::Peak(Spot::First));
                [Pattern::Peak(Spot::Last), heavy].into_iter().chain(first).collect()
            }
            // Long arrays take in turn the patterns that do not depend on where strips end.
            _ => {
                let others = (0..2).map(|n| all[(turn + n * all.len() / 2) % all.len()]);
                let always = [
                    Pattern::Peak(Spot::Last),
                    Pattern::Mixed,
                    Pattern::TwoPeaks(Spot::Last),
                    Pattern::Nan(Spot::First),
                    Pattern::Least,
                ];
                always.into_iter().filter(|it| all.contains(it)).chain(others).collect()
            }
        }
    }

    fn strided(&self, turn: usize) -> Vec<Plan> {
        let arrays = self.frames.strided();
        let mut plans = Vec::new();
        if !arrays.is_empty() {
            plans.extend([
                plan(Pattern::Rising, Layout::Gaps(Strides::Unequal, 1)),
                plan(Pattern::Falling, Layout::Gaps(Strides::Unequal, 1)),
                plan(Pattern::Mixed, Layout::Gaps(Strides::Unequal, 2 + turn % 5)),
            ]);
        }
        if arrays.len() > 1 {
            // Shapes take the mixtures in turn, if there are enough shapes.
            let mut mixtures: Vec<Strides> = subsets(&arrays).map(Strides::SomePacked).collect();
            *mixtures.last_mut().expect("there are arrays") = Strides::Equal;
            let count = if self.free.is_empty() { mixtures.len() } else { 2 };
            let taken = mixtures.iter().cycle().skip(2 * turn).take(count);
            plans.extend(taken.map(|strides| plan(Pattern::Shuffled, Layout::Gaps(*strides, 1))));
        }
        plans
    }

    /// Strides of 0 and below, for the vectors whose stride is signed. Only an input can have 0.
    pub(super) fn backward(&self, shape: &Shape) -> Vec<Plan> {
        let mut vectors = self.frames.strided();
        vectors.retain(|&it| shape.extents[it].len() == 1 && self.frames.has_signed_stride(it));
        let mut read = vectors.clone();
        read.retain(|&it| self.frames.sharers(it)[1] < self.frames.inputs);
        read.retain(|_| !self.request.assumes(Assumption::Distinct));
        let negative = subsets(&vectors).flat_map(|arrays| {
            [Origin::LowestAddress, Origin::First].map(|origin| Strides::Negative(arrays, origin))
        });
        let mut plans = Vec::new();
        for strides in subsets(&read).map(Strides::Zero).chain(negative) {
            plans.push(plan(Pattern::Rising, Layout::Gaps(strides, 0)));
            plans.push(plan(Pattern::Shuffled, Layout::Gaps(strides, 1)));
        }
        plans
    }

    /// Every pattern with each special value of the scalars, since kernels take shortcuts there.
    pub(super) fn with_special_scalars(&self, shape: &Shape) -> Vec<Plan> {
        let mut plans = Vec::new();
        for scalars in self.special_scalars() {
            let mut floats = self.float_inputs();
            floats.retain(|input| scalars.iter().all(|scalar| scalar.0 != *input));
            let mut own = self.strided(0);
            for &pattern in &self.patterns {
                let is_marking = pattern.marks() && !floats.is_empty();
                let marked = if is_marking {
                    floats.iter().copied().map(Some).collect()
                } else {
                    vec![None]
                };
                own.extend(
                    marked
                        .into_iter()
                        .map(|marked| Plan { marked, ..plan(pattern, Layout::Packed) }),
                );
            }
            plans.extend(own.into_iter().map(|plan| Plan { scalars: scalars.clone(), ..plan }));
        }
        let thinning = (plans.len() * shape.steps).div_ceil(SPECIAL_STEPS).max(1);
        plans.into_iter().step_by(thinning).collect()
    }

    /// Each scalar alone, each two of the first few, and all alike.
    fn special_scalars(&self) -> Vec<Vec<(usize, i64)>> {
        let scalars = self.scalar_inputs();
        let singles = scalars.iter().flat_map(|&input| SPECIAL.map(|value| (input, value)));
        let singles: Vec<(usize, i64)> = singles.filter(|it| self.allows(it.0, it.1)).collect();
        let mut choices: Vec<Vec<(usize, i64)>> = singles.iter().map(|it| vec![*it]).collect();
        let paired = &singles[..singles.len().min(3 * SPECIAL.len())];
        for first in paired {
            choices.extend(paired.iter().filter(|it| it.0 > first.0).map(|it| vec![*first, *it]));
        }
        if scalars.len() > 2 {
            let alike = |value| singles.iter().copied().filter(|it| it.1 == value).collect();
            choices.extend(SPECIAL.map(alike));
        }
        choices
    }
}

/// Those that are not empty, with the whole set last.
fn subsets(arrays: &[usize]) -> impl Iterator<Item = Arrays> {
    let arrays = &arrays[..arrays.len().min(MOST_MIXED)];
    let subset = |bits: usize| (0..arrays.len()).filter(move |n| bits >> n & 1 == 1);
    (1..1 << arrays.len()).map(move |bits| Arrays::of(subset(bits).map(|n| arrays[n])))
}
