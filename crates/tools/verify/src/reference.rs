//! What a right kernel gives, and how far from that another order of rounding may land.

use crate::cases::{Case, Input, Pattern};
use crate::formats::Format;
use crate::frame::Frames;
use crate::mutation::{self, Mutation};
use crate::roundoff::Roundoff;
use crate::{Assumption, Error, Kind, Request};
use fastrand::Rng;
use foldwork_ir::{Arguments, Kernel, Order, Stored, Value, Verified};
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// A list for each pointer that takes a result, then one for the returned value.
pub(crate) type Results = Vec<Vec<Value>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Match {
    Right,
    /// It would be right in `any` order.
    Regrouped,
    Wrong,
}

#[derive(Default)]
pub(crate) struct Expected {
    pub(crate) results: Results,
    /// The same, before any is rounded to 16 bits.
    unrounded: Results,
    /// How far each result moves when the program's states are disturbed, and when its inputs are.
    by_states: OnceCell<Spread>,
    by_inputs: OnceCell<Spread>,
    /// How far when all inputs grow alike, which signs drawn at random may never do to a pair.
    by_growth: OnceCell<Spread>,
    /// The sum of the inputs' squares, if they are all finite.
    squares: OnceCell<Option<f64>>,
    overflows: bool,
}

type Spread = Vec<Vec<f64>>;
type Variant = (Vec<Mutation>, Option<u32>);

pub(crate) struct Reference<'a> {
    request: &'a Request,
    frames: &'a Frames,
    variants: RefCell<HashMap<Variant, Rc<Verified>>>,
    pub(crate) roundoff: Roundoff,
}

/// One case's true results, and the rules by which others are held against them.
struct Yardstick<'a> {
    reference: &'a Reference<'a>,
    case: &'a Case,
    expected: &'a Expected,
    roundoff: Roundoff,
    /// Whether anything passes where finite inputs overflow, which another order need not.
    excuses_overflow: bool,
}

pub(crate) fn at_vlen(program: &Kernel, vlen: u32) -> Kernel {
    let mut program = program.clone();
    program.fix_vscale(i64::from(vlen / 64));
    program
}

impl<'a> Reference<'a> {
    pub(crate) fn new(
        request: &'a Request,
        frames: &'a Frames,
        roundoff: Roundoff,
    ) -> Reference<'a> {
        Reference { request, frames, variants: RefCell::default(), roundoff }
    }

    /// Nothing, if the program or the bindings do not allow the case.
    pub(crate) fn expected(&self, case: &Case) -> Result<Option<Expected>, Error> {
        let Some(unrounded) = self.results(&[], case, &case.inputs)? else { return Ok(None) };
        let results = self.rounded(unrounded.clone());
        let overflows = results.iter().flatten().any(|x| x.as_f64().is_infinite());
        Ok(Some(Expected { results, unrounded, overflows, ..Expected::default() }))
    }

    fn rounded(&self, mut results: Results) -> Results {
        for (list, stored) in results.iter_mut().zip(self.frames.result_formats()) {
            if stored.is_half_width_float() {
                list.iter_mut().for_each(|value| *value = stored.round(*value));
            }
        }
        results
    }

    /// Whether the program with these faults gives what the kernel gave.
    pub(crate) fn reproduces(
        &self,
        faults: &[Mutation],
        case: &Case,
        expected: &Expected,
        found: &Results,
    ) -> bool {
        let results = self.results(faults, case, &case.inputs).ok().flatten();
        let yardstick = Yardstick { excuses_overflow: false, ..self.yardstick(case, expected) };
        results
            .is_some_and(|results| yardstick.compare(&self.rounded(results), found) != Match::Wrong)
    }

    pub(crate) fn judge(&self, case: &Case, expected: &Expected, found: &Results) -> Match {
        self.yardstick(case, expected).compare(&expected.results, found)
    }

    /// Whether the results would be right if sums had only the bits of the data.
    pub(crate) fn fits_data_type(&self, case: &Case, expected: &Expected, found: &Results) -> bool {
        let Roundoff { data, .. } = self.roundoff;
        let roundoff = Roundoff { sum: data, term: data, ..self.roundoff };
        let yardstick = Yardstick { roundoff, ..self.yardstick(case, expected) };
        yardstick.compare(&expected.results, found) != Match::Wrong
    }

    fn yardstick<'s>(&'s self, case: &'s Case, expected: &'s Expected) -> Yardstick<'s> {
        let mut roundoff = self.roundoff;
        // Whole results of powers of two come from terms that no type rounds.
        let is_whole = |x: &Value| x.as_f64().fract() == 0.0;
        if case.pattern == Pattern::Spike && expected.results.iter().flatten().all(is_whole) {
            roundoff.term = roundoff.sum;
        }
        Yardstick { reference: self, case, expected, roundoff, excuses_overflow: true }
    }

    fn results(
        &self,
        mutations: &[Mutation],
        case: &Case,
        inputs: &[Input],
    ) -> Result<Option<Results>, Error> {
        let (program, sizes) = (self.variant(mutations, case.shape.vlen)?, &case.shape.sizes);
        let blank = |id: foldwork_ir::BufferId| {
            Ok(Input { ty: program.arena[id].ty, bytes: vec![0; program.byte_length(id, sizes)?] })
        };
        let mut outputs: Vec<Input> = program.outputs().map(blank).collect::<Result<_, Error>>()?;
        let mut arguments = Arguments {
            params: sizes.clone(),
            inputs: inputs.iter().map(|input| &input.bytes[..]).collect(),
            outputs: outputs.iter_mut().map(|output| &mut output.bytes[..]).collect(),
        };
        match foldwork_interp::run(&program, &mut arguments) {
            Ok(()) => Ok(self
                .frames
                .expected(case, &outputs.iter().map(Input::values).collect::<Vec<_>>())),
            Err(foldwork_interp::Error::Call(_)) => Ok(None),
            Err(error) => Err(Error(error.to_string())),
        }
    }

    fn variant(&self, mutations: &[Mutation], vlen: Option<u32>) -> Result<Rc<Verified>, Error> {
        let key = (mutations.to_vec(), vlen);
        if let Some(known) = self.variants.borrow().get(&key) {
            return Ok(Rc::clone(known));
        }
        let mut program = at_vlen(&self.request.program, vlen.unwrap_or(128));
        mutations.iter().for_each(|mutation| mutation.apply(&mut program));
        if self.request.order == Order::Tree && mutations.is_empty() {
            foldwork_passes::pipeline::Target::Interpreter
                .passes()
                .iter()
                .for_each(|pass| (pass.run)(&mut program));
        }
        let program = Rc::new(program.verify().map_err(|error| Error(error.to_string()))?);
        self.variants.borrow_mut().insert(key, Rc::clone(&program));
        Ok(program)
    }
}

impl Yardstick<'_> {
    /// The worst match between `found` and `wanted`, within the bounds of the true results.
    fn compare(&self, wanted: &Results, found: &Results) -> Match {
        let mut worst = Match::Right;
        for (list, stored) in self.reference.frames.result_formats().into_iter().enumerate() {
            let pairs = wanted[list].iter().zip(&found[list]).enumerate();
            for (n, (&wanted, &found)) in pairs.filter(|(_, (a, b))| !a.same(**b)) {
                worst = worst.max(self.compare_one((list, n), stored, wanted, found));
                if worst == Match::Wrong {
                    return worst;
                }
            }
        }
        worst
    }

    fn compare_one(
        &self,
        at: (usize, usize),
        stored: Stored,
        wanted: Value,
        found: Value,
    ) -> Match {
        let request = self.reference.request;
        let is_any = request.order == Order::Any;
        let (x, y) = (wanted.as_f64(), found.as_f64());
        let is_tolerant = is_any || request.tolerance.is_some();
        let near = if is_tolerant { Match::Right } else { Match::Regrouped };
        let unsigned_zeros =
            (is_any && self.roundoff.program > 0.0) || request.assumes(Assumption::NoSignedZeros);
        if !wanted.ty().is_float() {
            Match::Wrong
        } else if request.absolute_tolerance.is_some_and(|most| (x - y).abs() <= most) {
            Match::Right
        } else if x == y {
            if unsigned_zeros { Match::Right } else { Match::Wrong }
        } else if (!(x - y).is_finite() && self.overflowed(x))
            || (x.is_finite() && self.is_within_bound(at, stored, x, y))
        {
            near
        } else {
            Match::Wrong
        }
    }

    fn is_within_bound(&self, (list, n): (usize, usize), stored: Stored, x: f64, y: f64) -> bool {
        let (request, Roundoff { program, sum, term, .. }) =
            (self.reference.request, self.roundoff);
        let (relative, tolerance) =
            (self.roundoff.relative(self.case.shape.depth), request.tolerance);
        let scale = tolerance.filter(|_| relative > 0.0).map_or(1.0, |it| it / relative);
        let normal =
            2.0 * stored.least_normal().max(if program > 0.0 { term.least_normal() } else { 0.0 });
        // A fast `exp` stops at the least normal number, which is no fault beside ordinary results.
        let has_floor =
            relative > 0.0 && !matches!(self.case.pattern, Pattern::Tiny | Pattern::Subnormal);
        let own = (tolerance.unwrap_or(relative) * x.abs().max(normal)).max(if has_floor {
            normal
        } else {
            0.0
        });
        // A result just short of the greatest float may rightly round to an infinity.
        let y = if y.is_infinite() && relative > 0.0 { stored.greatest().copysign(y) } else { y };
        let mut excess = (x - y).abs() - own - request.absolute_tolerance.unwrap_or(0.0);
        let spreads: [&dyn Fn() -> f64; 3] = [
            &|| self.by_states()[list][n] * sum.unit_roundoff() / program,
            &|| self.by_inputs()[list][n],
            &|| self.by_growth()[list][n],
        ];
        for spread in spreads.into_iter().filter(|_| program > 0.0) {
            if excess > 0.0 {
                excess -= scale * spread();
            }
        }
        excess <= 0.0
    }

    /// Whether finite inputs gave a result past the range, which another order need not.
    fn overflowed(&self, result: f64) -> bool {
        let squares = self.expected.squares.get_or_init(|| {
            let values = self.case.inputs.iter().flat_map(Input::values);
            self.case.is_finite().then(|| values.map(|x| x.as_f64().powi(2)).sum())
        });
        let Some(squares) =
            squares.filter(|_| self.excuses_overflow && self.roundoff.program > 0.0)
        else {
            return false;
        };
        match self.case.pattern.probes() {
            _ if self.case.shape.empty => false,
            Kind::Range => !result.is_finite(),
            _ if result.is_finite() && result.abs() > self.roundoff.term.greatest() => true,
            Kind::Zero => false,
            // Ordinary values leave the range of f16 at a few hundred.
            _ if self.roundoff.sum == Stored::Half && squares > Stored::Half.greatest() => true,
            _ => self.expected.overflows && !result.is_nan(),
        }
    }

    fn by_states(&self) -> &Spread {
        self.expected.by_states.get_or_init(|| {
            let underflow = self.case.pattern.probes() == Kind::Range;
            let states = mutation::disturbances(&self.reference.request.program, underflow);
            self.movement(states.into_iter().map(|it| (vec![it], self.case.inputs.clone())))
        })
    }

    /// Disturbed inputs would break ties, which no order may.
    fn by_inputs(&self) -> &Spread {
        let Case { inputs, pattern, seed, .. } = self.case;
        self.expected.by_inputs.get_or_init(|| {
            self.movement((0..inputs.len()).filter(|_| !pattern.has_ties()).map(|n| {
                let (mut inputs, mut random) = (inputs.clone(), Rng::with_seed(*seed));
                inputs[n] = self.disturbed(&inputs[n], || random.bool());
                (Vec::new(), inputs)
            }))
        })
    }

    fn by_growth(&self) -> &Spread {
        self.expected.by_growth.get_or_init(|| {
            let grown = || self.case.inputs.iter().map(|it| self.disturbed(it, || true)).collect();
            self.movement(
                (!self.case.pattern.has_ties()).then(|| (Vec::new(), grown())).into_iter(),
            )
        })
    }

    /// The sum of what `runs` move each result by.
    fn movement(&self, runs: impl Iterator<Item = (Vec<Mutation>, Vec<Input>)>) -> Spread {
        let right = &self.expected.unrounded;
        let mut spread: Spread = right.iter().map(|list| vec![0.0; list.len()]).collect();
        for (mutations, inputs) in runs {
            let results = self.reference.results(&mutations, self.case, &inputs);
            let results = results.ok().flatten().unwrap_or_default();
            let pairs = results.iter().flatten().zip(right.iter().flatten());
            for (total, (moved, right)) in spread.iter_mut().flatten().zip(pairs) {
                *total += (moved.as_f64() - right.as_f64()).abs().max(0.0);
            }
        }
        spread
    }

    /// Each float a few roundings larger or smaller.
    fn disturbed(&self, input: &Input, mut grows: impl FnMut() -> bool) -> Input {
        let (ty, values) = (input.ty, input.values());
        let step = 8.0 * self.reference.roundoff.term.unit_roundoff();
        let moved = |x: &Value| match if grows() { step } else { -step } {
            change if ty.is_float() => Value::float(ty, x.as_f64() * (1.0 + change)),
            _ => *x,
        };
        Input::new(ty, values.len(), values.iter().map(moved))
    }
}
