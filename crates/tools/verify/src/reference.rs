//! What a right kernel gives, and how far from that another order of rounding may land.

use crate::cases::{Case, Input};
use crate::convention::Convention;
use crate::mutation::{self, Mutation};
use crate::{Assumption, Error, Kind, Request};
use fastrand::Rng;
use foldwork_ir::{Arguments, BinaryOp, Expr, Kernel, Order, Type, UnaryOp, Value, Verified};
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// A list for each pointer that takes a result, then one for the returned value.
pub(crate) type Results = Vec<Vec<Value>>;

/// Roundings allowed for what stands around the folds, such as a square root or an `exp`.
const SPARE_ROUNDINGS: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Match {
    Right,
    /// It would be right in `any` order.
    Regrouped,
    Wrong,
}

pub(crate) struct Expected {
    pub(crate) results: Results,
    /// How far each result moves when the program's roundings are disturbed.
    spread: OnceCell<Spread>,
    /// How far when all inputs grow alike, which signs drawn at random may never do to a pair.
    growth: OnceCell<Spread>,
}

type Spread = Vec<Vec<f64>>;
type Variant = (Vec<Mutation>, Option<u32>);

pub(crate) struct Reference<'a> {
    request: &'a Request,
    convention: &'a Convention,
    variants: RefCell<HashMap<Variant, Rc<Verified>>>,
    pub(crate) unit: f64,
}

pub(crate) fn at_vlen(program: &Kernel, vlen: u32) -> Kernel {
    let mut program = program.clone();
    program.fix_vscale(i64::from(vlen / 64));
    program
}

pub(crate) fn unit_roundoff(ty: Type) -> f64 {
    if ty == Type::F32 { f64::from(f32::EPSILON) / 2.0 } else { f64::EPSILON / 2.0 }
}

/// Below it, the spacing of floats no longer shrinks with their size.
pub(crate) fn least_normal(ty: Type) -> f64 {
    if ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
}

pub(crate) fn rounds(expr: Expr) -> bool {
    use BinaryOp::{Add, Div, Mul, Sub};
    matches!(expr, Expr::Binary(Add | Sub | Mul | Div, ..) | Expr::Unary(UnaryOp::Sqrt, _))
}

/// The unit roundoff of the narrowest float that the program rounds to; 0 if it never rounds.
pub(crate) fn rounding_unit(program: &Kernel) -> f64 {
    let arena = &program.arena;
    let nodes = arena.nodes_in(&program.body).into_iter();
    let rounded = nodes.filter(|id| rounds(arena[*id])).map(|id| arena.ty(id));
    rounded.filter(|ty| ty.is_float()).map(unit_roundoff).fold(0.0, f64::max)
}

impl<'a> Reference<'a> {
    pub(crate) fn new(request: &'a Request, convention: &'a Convention) -> Reference<'a> {
        let unit = rounding_unit(&request.program);
        Reference { request, convention, variants: RefCell::default(), unit }
    }

    /// Nothing, if the program or the bindings do not allow the case.
    pub(crate) fn expected(&self, case: &Case) -> Result<Option<Expected>, Error> {
        let results = self.results(&[], case, &case.inputs)?;
        Ok(results.map(|results| Expected {
            results,
            spread: OnceCell::new(),
            growth: OnceCell::new(),
        }))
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
        results.is_some_and(|results| {
            self.compare(case, expected, &results, found, false) != Match::Wrong
        })
    }

    pub(crate) fn judge(&self, case: &Case, expected: &Expected, found: &Results) -> Match {
        self.compare(case, expected, &expected.results, found, true)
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
                .convention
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
            foldwork_folds::split(&mut program);
        }
        let program = Rc::new(program.verify().map_err(|error| Error(error.to_string()))?);
        self.variants.borrow_mut().insert(key, Rc::clone(&program));
        Ok(program)
    }

    /// The worst match between `found` and `wanted`, within the bounds of the true results.
    fn compare(
        &self,
        case: &Case,
        expected: &Expected,
        wanted: &Results,
        found: &Results,
        excuse: bool,
    ) -> Match {
        let (tolerance, any) = (self.request.tolerance, self.request.order == Order::Any);
        let relative = (2.0 * case.shape.depth as f64 + SPARE_ROUNDINGS) * self.unit;
        let scale =
            tolerance.filter(|_| relative > 0.0).map_or(1.0, |tolerance| tolerance / relative);
        let near = if any || tolerance.is_some() { Match::Right } else { Match::Regrouped };
        let unsigned_zeros = (any && self.unit > 0.0)
            || self.request.assumptions.contains(&Assumption::NoSignedZeros);
        let one = |list: usize, n: usize| {
            let (wanted, found) = (wanted[list][n], found[list][n]);
            let (x, error) = (wanted.as_f64(), (wanted.as_f64() - found.as_f64()).abs());
            let normal = 2.0 * least_normal(wanted.ty());
            // A fast `exp` stops at the least normal number, which is no fault beside ordinary results.
            let floor = if relative > 0.0 && case.probes() != Kind::Range { normal } else { 0.0 };
            let own = (tolerance.unwrap_or(relative) * x.abs().max(normal)).max(floor);
            let spread = || own + scale * self.spread(case, expected)[list][n];
            let growth = || scale * self.growth(case, expected)[list][n];
            if wanted.same(found) {
                Match::Right
            } else if !wanted.ty().is_float() {
                Match::Wrong
            } else if error == 0.0 {
                if unsigned_zeros { Match::Right } else { Match::Wrong }
            } else if !x.is_finite() {
                if excuse && self.overflowed(case, x) { near } else { Match::Wrong }
            } else if error <= own || error <= spread() || error <= spread() + growth() {
                near
            } else {
                Match::Wrong
            }
        };
        let places = wanted
            .iter()
            .enumerate()
            .flat_map(|(list, values)| (0..values.len()).map(move |n| (list, n)));
        places.map(|(list, n)| one(list, n)).max().unwrap_or(Match::Right)
    }

    /// Whether finite inputs gave a result past the range, which another order need not.
    fn overflowed(&self, case: &Case, result: f64) -> bool {
        let plausible = match case.probes() {
            Kind::Range => true,
            Kind::Empty | Kind::Zero => false,
            _ => result.is_infinite(),
        };
        self.unit > 0.0 && plausible && case.is_finite()
    }

    /// Adds up what disturbing each rounded state, and each input, does to the results.
    fn spread<'e>(&self, case: &Case, expected: &'e Expected) -> &'e Spread {
        expected.spread.get_or_init(|| {
            let underflow = case.probes() == Kind::Range;
            let states = mutation::disturbances(&self.request.program, underflow).into_iter();
            let states = states.map(|it| (vec![it], case.inputs.clone()));
            // Disturbed inputs would break ties, which no order may.
            let inputs = (0..case.inputs.len()).filter(|_| !case.pattern.has_ties()).map(|n| {
                let (mut inputs, mut random) = (case.inputs.clone(), Rng::with_seed(case.seed));
                inputs[n] = disturbed(&inputs[n], || random.bool());
                (Vec::new(), inputs)
            });
            self.movement(case, expected, states.chain(inputs))
        })
    }

    fn growth<'e>(&self, case: &Case, expected: &'e Expected) -> &'e Spread {
        expected.growth.get_or_init(|| {
            let grown = || case.inputs.iter().map(|input| disturbed(input, || true)).collect();
            let run = (!case.pattern.has_ties()).then(|| (Vec::new(), grown()));
            self.movement(case, expected, run.into_iter())
        })
    }

    /// The sum of what `runs` move each result by. A program that never rounds is allowed nothing.
    fn movement(
        &self,
        case: &Case,
        expected: &Expected,
        runs: impl Iterator<Item = (Vec<Mutation>, Vec<Input>)>,
    ) -> Spread {
        let mut spread: Spread = expected.results.iter().map(|it| vec![0.0; it.len()]).collect();
        for (mutations, inputs) in runs.take_while(|_| self.unit > 0.0) {
            let results =
                self.results(&mutations, case, &inputs).ok().flatten().unwrap_or_default();
            let pairs = results.iter().flatten().zip(expected.results.iter().flatten());
            for (total, (moved, right)) in spread.iter_mut().flatten().zip(pairs) {
                *total += (moved.as_f64() - right.as_f64()).abs().max(0.0);
            }
        }
        spread
    }
}

/// Each float a few roundings larger or smaller.
fn disturbed(input: &Input, mut grows: impl FnMut() -> bool) -> Input {
    let (ty, values) = (input.ty, input.values());
    let moved = |x: &Value| match 8.0 * unit_roundoff(ty) * if grows() { 1.0 } else { -1.0 } {
        change if ty.is_float() => Value::float(ty, x.as_f64() * (1.0 + change)),
        _ => *x,
    };
    Input::new(ty, values.len(), values.iter().map(moved))
}
