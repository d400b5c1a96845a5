//! Works out the sizes from the values that are set and the shapes of the arrays that are given.

use crate::scope::{Problem, affine, unknown};
use crate::syntax::{Declaration, Statement, Term};
use crate::{Data, Spec, Tensor, limits};
use foldwork_poly::Affine;
use std::fmt;

/// The value of each parameter and the shape of each tensor, all in declared order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sizes {
    pub parameters: Vec<i64>,
    pub inputs: Vec<Vec<i64>>,
    pub outputs: Vec<Vec<i64>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BindError {
    pub message: String,
    /// The inputs whose arrays are at fault, if any are.
    pub inputs: Vec<String>,
}

impl fmt::Display for BindError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for BindError {}

fn fault(message: String) -> BindError {
    BindError { message, inputs: Vec::new() }
}

pub(crate) fn bind(
    spec: &Spec,
    sets: &[(String, i64)],
    arrays: &[(&str, &[usize])],
) -> Result<Sizes, BindError> {
    let mut binder = Binder { spec, known: vec![None; spec.parameters().len()] };
    for (name, value) in sets {
        binder.set(name, *value)?;
    }
    let arrays = arrays.iter().map(|&(name, shape)| Array::new(spec, name, shape));
    let arrays: Vec<Array> = arrays.collect::<Result<_, _>>()?;
    // What literal data depends on keeps its value for as long as something else can give way.
    let literal = |tensor: &&Tensor| {
        matches!(tensor.data, Some((Data::Values(_), _)))
            && arrays.iter().all(|array| array.declared.name.text != tensor.name)
    };
    let held = spec.inputs().iter().filter(literal).map(|tensor| input(spec, &tensor.name));
    let held: Vec<usize> = held.flatten().flat_map(|each| binder.uses(&each.extents)).collect();
    for fallback in held.into_iter().chain((0..spec.parameters().len()).rev()) {
        while arrays.iter().any(|array| binder.learn_from(array)) {}
        let open = |array: &Array| binder.uses(&array.declared.extents).contains(&fallback);
        if arrays.iter().any(open) {
            binder.known[fallback] = Some((spec.parameters()[fallback].value, Origin::File));
        }
    }
    for (known, parameter) in binder.known.iter_mut().zip(spec.parameters()) {
        known.get_or_insert((parameter.value, Origin::File));
    }
    let forms = binder.forms();
    arrays.iter().try_for_each(|array| binder.verify(array, &forms))?;
    binder.sizes(&forms)
}

pub(crate) fn share_a_size(spec: &Spec, a: &str, b: &str) -> bool {
    let binder = Binder { spec, known: vec![None; spec.parameters().len()] };
    let sizes = |name| input(spec, name).map_or(Vec::new(), |each| binder.reached(&each.extents));
    let of_b = sizes(b);
    sizes(a).iter().any(|size| of_b.contains(size))
}

pub(crate) fn fixed_extents(spec: &Spec, tensor: &Tensor) -> Vec<Option<i64>> {
    let declared = declarations(spec).find(|declared| declared.span == tensor.span);
    let terms = declared.into_iter().flat_map(|declared| &declared.extents);
    terms.zip(&tensor.shape).map(|(term, &n)| (!term.mentions(&|_| true)).then_some(n)).collect()
}

fn declarations(spec: &Spec) -> impl Iterator<Item = &Declaration> {
    spec.file.statements.iter().filter_map(|each| match each {
        Statement::Input(Some(declared), _) | Statement::Output(declared, ..) => Some(declared),
        _ => None,
    })
}

fn input<'a>(spec: &'a Spec, name: &str) -> Option<&'a Declaration> {
    spec.file.statements.iter().find_map(|statement| match statement {
        Statement::Input(Some(declared), _) if declared.name.text == name => Some(declared),
        _ => None,
    })
}

struct Array<'a> {
    declared: &'a Declaration,
    given: &'a [usize],
    /// One extent for each of the tensor's; `None` for a flat list, which only has to be as long.
    extents: Option<Vec<i64>>,
}

impl<'a> Array<'a> {
    /// A row or a column serves for a vector. In a matrix, to drop an axis would change what the others are.
    fn new(spec: &'a Spec, name: &str, given: &'a [usize]) -> Result<Array<'a>, BindError> {
        let names = spec.inputs().iter().map(|input| input.name.as_str());
        let declared = input(spec, name).ok_or_else(|| no_such("input", name, names))?;
        let rank = declared.extents.len();
        let mut extents: Vec<i64> = given.iter().map(|&extent| extent as i64).collect();
        while let Some(unit) =
            extents.iter().rposition(|&n| n == 1).filter(|_| rank == 1 && extents.len() > 1)
        {
            extents.remove(unit);
        }
        if extents.iter().all(|&extent| extent == 1) {
            extents.resize(rank, 1);
        }
        if extents.len() != rank && extents.len() != 1 {
            let (shape, found) = (&declared.shape, describe(given));
            let message = format!("`{name}` has {found}, but {name}{shape} has rank {rank}");
            return Err(BindError { message, inputs: vec![name.to_owned()] });
        }
        Ok(Array { declared, given, extents: (extents.len() == rank).then_some(extents) })
    }
}

fn describe(shape: &[usize]) -> String {
    match shape {
        [] | [1] => "1 value".to_owned(),
        [length] => format!("{length} values"),
        _ => {
            format!("shape {}", shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" x "))
        }
    }
}

fn no_such<'a>(what: &str, name: &str, names: impl Iterator<Item = &'a str>) -> BindError {
    let names = names.collect::<Vec<_>>().join(", ");
    let names = if names.is_empty() { "none" } else { &names };
    fault(format!("the spec has no {what} `{name}`; it has {names}"))
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    Set,
    Array(&'a str),
    File,
}

struct Binder<'a> {
    spec: &'a Spec,
    /// The entries of derived parameters are never read.
    known: Vec<Option<(i64, Origin<'a>)>>,
}

impl<'a> Binder<'a> {
    fn set(&mut self, name: &str, value: i64) -> Result<(), BindError> {
        let parameters = self.spec.parameters();
        let Some(found) = parameters.iter().position(|parameter| parameter.name == name) else {
            return Err(no_such(
                "parameter",
                name,
                parameters.iter().map(|each| each.name.as_str()),
            ));
        };
        if parameters[found].derived {
            return Err(fault(format!("`{name}` is derived from other parameters: set those")));
        }
        if value.unsigned_abs() > limits::MAGNITUDE as u64 {
            return Err(fault(format!("{name} = {value} is too large: the limit is 2^60")));
        }
        self.known[found] = Some((value, Origin::Set));
        Ok(())
    }

    /// Solves an extent that has one unknown left in it. Says whether there was one.
    fn learn_from(&mut self, array: &Array<'a>) -> bool {
        let declared = &array.declared.extents;
        let solved = match &array.extents {
            Some(extents) => declared.iter().zip(extents).find_map(|(term, &extent)| {
                let [unknown] = self.uses(std::slice::from_ref(term))[..] else { return None };
                Some((unknown, self.solve(term, unknown, extent)))
            }),
            None => self.solve_flat(declared, array.given.iter().product::<usize>() as i64),
        };
        let Some((unknown, value)) = solved else { return false };
        self.known[unknown] = Some((value, Origin::Array(&array.declared.name.text)));
        true
    }

    /// The value that comes closest. If it is not exact, `verify` says so.
    fn solve(&mut self, term: &Term, unknown: usize, extent: i64) -> i64 {
        if let Ok(form) = evaluate(term, &self.forms()) {
            let exact = (extent - form.constant()).checked_div(form.coefficient(unknown));
            return exact.unwrap_or(self.spec.parameters()[unknown].value);
        }
        self.bisect(std::slice::from_ref(term), unknown, extent)
    }

    /// A flat list settles the last of its tensor's sizes, unless another is only the file's sample.
    fn solve_flat(&mut self, extents: &[Term], count: i64) -> Option<(usize, i64)> {
        let [unknown] = self.uses(extents)[..] else { return None };
        let is_sample = |used: usize| matches!(self.known[used], Some((_, Origin::File)));
        let is_guess = self.reached(extents).into_iter().any(is_sample);
        (!is_guess).then(|| (unknown, self.bisect(extents, unknown, count)))
    }

    /// The least value at which a product that grows with its unknown, such as N*N, reaches `wanted`.
    fn bisect(&mut self, factors: &[Term], unknown: usize, wanted: i64) -> i64 {
        let (mut low, mut high) = (0, wanted);
        while low < high {
            let middle = low + (high - low) / 2;
            self.known[unknown] = Some((middle, Origin::File));
            let forms = self.forms();
            let product = factors.iter().try_fold(1i64, |product, term| {
                product.checked_mul(evaluate(term, &forms).ok()?.constant().max(0))
            });
            match product {
                Some(product) if product < wanted => low = middle + 1,
                _ => high = middle,
            }
        }
        low
    }

    fn verify(&self, array: &Array, forms: &Forms) -> Result<(), BindError> {
        let Declaration { name, extents, shape, .. } = array.declared;
        let wanted = shape_of(array.declared, forms);
        let fits = wanted.as_ref().is_ok_and(|wanted| match &array.extents {
            Some(extents) => wanted == extents,
            None => {
                let count = wanted.iter().try_fold(1usize, |n, &each| n.checked_mul(each as usize));
                count == Some(array.given.iter().product())
            }
        });
        if fits {
            return Ok(());
        }
        let (name, mut inputs) = (&name.text, vec![name.text.clone()]);
        let mut reasons = Vec::new();
        for used in self.reached(extents) {
            let (parameter, Some((value, origin))) =
                (&self.spec.parameters()[used], self.known[used])
            else {
                continue;
            };
            let origin = match origin {
                Origin::Set => "as set".to_owned(),
                Origin::File => "as in the spec".to_owned(),
                Origin::Array(other) if other == name => "at best".to_owned(),
                Origin::Array(other) => {
                    inputs.push(other.to_owned());
                    format!("from `{other}`")
                }
            };
            reasons.push(format!("{} = {value} {origin}", parameter.name));
        }
        inputs.dedup();
        let reasons = if reasons.is_empty() {
            String::new()
        } else {
            format!(" with {}", reasons.join(", "))
        };
        let found = describe(array.given);
        let message = format!("`{name}` has {found}, which does not fit {name}{shape}{reasons}");
        Err(BindError { message, inputs })
    }

    fn sizes(&self, forms: &Forms) -> Result<Sizes, BindError> {
        let mut parameters = Vec::new();
        for (name, form) in forms {
            let too_large = || fault(format!("`{name}` is too large: the limit is 2^60"));
            parameters.push(form.as_ref().ok_or_else(too_large)?.constant());
        }
        let shapes = |tensors: &[Tensor]| -> Result<Vec<Vec<i64>>, BindError> {
            let first =
                |declared: &&Declaration| tensors.iter().any(|each| each.span == declared.span);
            declarations(self.spec)
                .filter(first)
                .map(|declared| shape_of(declared, forms))
                .collect()
        };
        let (inputs, outputs) = (shapes(self.spec.inputs())?, shapes(self.spec.outputs())?);
        Ok(Sizes { parameters, inputs, outputs })
    }

    /// Each parameter in terms of the unknown ones, which are columns; `None` where it is not affine.
    fn forms(&self) -> Vec<(&'a str, Option<Affine>)> {
        let mut forms = Vec::new();
        for (position, (name, term)) in self.spec.file.parameters().enumerate() {
            let form = match self.known[position] {
                _ if self.spec.parameters()[position].derived => evaluate(term, &forms).ok(),
                Some((value, _)) => Some(Affine::from(value)),
                None => Some(Affine::column(position)),
            };
            forms.push((name.text.as_str(), form));
        }
        forms
    }

    /// The unknown parameters on which some terms depend.
    fn uses(&self, terms: &[Term]) -> Vec<usize> {
        if self.known.iter().all(Option::is_some) {
            return Vec::new();
        }
        let mut used = self.reached(terms);
        used.retain(|&used| self.known[used].is_none());
        used
    }

    /// The parameters, other than derived ones, on which some terms depend.
    fn reached(&self, terms: &[Term]) -> Vec<usize> {
        let (mut reached, mut definitions) = (Vec::new(), Vec::new());
        let positions = (0..self.known.len()).rev();
        for (position, (name, definition)) in positions.zip(self.spec.file.parameters().rev()) {
            let mut terms = terms.iter().chain(definitions.iter().copied());
            if terms.any(|term| term.mentions(&|text| text == name.text)) {
                match self.spec.parameters()[position].derived {
                    true => definitions.push(definition),
                    false => reached.insert(0, position),
                }
            }
        }
        reached
    }
}

type Forms<'a> = [(&'a str, Option<Affine>)];

fn shape_of(declared: &Declaration, forms: &Forms) -> Result<Vec<i64>, BindError> {
    let (name, shape) = (&declared.name.text, &declared.shape);
    let extent = |term| match evaluate(term, forms).map(|form| form.constant()) {
        Ok(extent @ 0..) => Ok(extent),
        Ok(extent) => Err(fault(format!("{name}{shape} would have a negative extent, {extent}"))),
        Err(_) => Err(fault(format!("{name}{shape} is too large: the limit is 2^60"))),
    };
    declared.extents.iter().map(extent).collect()
}

fn evaluate(term: &Term, forms: &Forms) -> Result<Affine, Problem> {
    affine(term, &|name, span| {
        let form =
            forms.iter().find(|(known, _)| *known == name).and_then(|(_, form)| form.clone());
        form.ok_or_else(|| unknown("parameter", name, span))
    })
}
