//! One call of a program: its arguments, and what can be done with them.

use crate::language::{Lowered, Purpose, Request, Supply};
use crate::plan::{self, Plan};
use crate::steps::Steps;
use crate::{
    Array, Element, Error, Format, Number, Program, Report, Target, Tensor, View, integers, target,
};
use foldwork_diagnostic::Diagnostic;
use foldwork_ir::{Arguments, Expr, Formula, Kernel, Requirement, Value};
use foldwork_native::IeeeMode;
use foldwork_passes::Counts;
use foldwork_sure::{Data, System};
use std::sync::Arc;
use std::time::Duration;

type InputData = Result<Vec<Data>, Vec<Diagnostic>>;

/// The arguments of a call, as they are gathered. A wrong name is reported when the call is used.
///
/// Sizes come from the inputs' shapes. What is not given comes from the program's own text, unless
/// that is sample data beside the caller's.
#[must_use]
pub struct Call<'a> {
    pub(crate) program: &'a Program,
    pub(crate) request: Request,
    /// One for each input; empty where no array is given.
    pub(crate) arrays: Vec<&'a [u8]>,
    fault: Option<Error>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(program: &'a Program) -> Call<'a> {
        let arrays = vec![&[][..]; program.inputs().len()];
        Call { program, request: Request::new(program), arrays, fault: None }
    }

    /// Gives an input its elements. One of integers refuses a number that it cannot hold.
    pub fn input(self, name: &str, array: impl Into<View<'a>>) -> Call<'a> {
        let View { bytes, layout } = array.into();
        let size = layout.encoding.element.size();
        if layout.strides.is_none() && !layout.is_filled_by(bytes.len()) {
            let (count, shape) = (bytes.len() / size, layout.shape);
            let message = format_args!("`{name}` has {count} elements, not the shape {shape:?}");
            return self.fail(Error::usage(message).about(vec![name.to_owned()]));
        }
        let wants_integers = self.request.wants_integers();
        let check = |input, bytes| match wants_integers {
            true => integers::check_whole(name, layout.encoding, bytes),
            false => integers::check(input, layout.encoding, bytes),
        };
        let may_not_fit = |input: &&Tensor| match wants_integers {
            true => layout.encoding.element.is_float(),
            false => input.element.is_some_and(|wanted| !wanted.is_float()),
        };
        let fits = self.declared(name).filter(may_not_fit).map(|input| match &layout.strides {
            Some(strides) => strides
                .places(&layout.shape)
                .try_for_each(|place| check(input, &bytes[place * size..][..size])),
            None => check(input, bytes),
        });
        match fits {
            Some(Err(error)) => self.fail(error),
            _ => self.supply(name, Supply::Array(layout), bytes),
        }
    }

    /// Runs a program of vectors on each line along an axis, which counts from the last if it is
    /// negative. Each line's result has the bits of a call on that line alone.
    ///
    /// The other axes are broadcast, as are all those of an array for a scalar input. A vector, or
    /// an input that is declared a matrix, serves every line. An output has the other axes, with
    /// any of its own in the place of this one.
    pub fn axis(mut self, axis: isize) -> Call<'a> {
        self.request.axis = Some(axis);
        self
    }

    /// Makes an input 0, 1, 2, ..., with no storage.
    pub fn iota(self, name: &str) -> Call<'a> {
        self.supply(name, Supply::Iota, &[])
    }

    /// Sets a parameter, or fills an input with one number.
    pub fn set(mut self, name: &str, value: impl Into<Number>) -> Call<'a> {
        let (value, program) = (value.into(), self.program);
        let mut parameters = program.parameters().iter().map(|parameter| parameter.name.as_str());
        if parameters.any(|parameter| parameter == name) {
            let Some(whole) = integers::whole(value).and_then(|n| i64::try_from(n).ok()) else {
                let message = format_args!("`{name}` takes a whole number of 64 bits, not {value}");
                return self.fail(Error::usage(message));
            };
            self.request.sets.push((name.to_owned(), whole));
            return self;
        }
        let Some(input) = self.declared(name) else {
            let settable = program.parameters().iter().filter(|p| !p.derived).map(|p| &*p.name);
            let known = settable.chain(program.inputs().iter().map(|input| &*input.name));
            return self.fail(Error::unknown("parameter or input", name, known));
        };
        match integers::convert(input, value) {
            Ok(fill) => self.supply(name, Supply::Fill(fill), &[]),
            Err(error) => self.fail(error),
        }
    }

    fn declared(&self, name: &str) -> Option<&'a Tensor> {
        self.program.inputs().iter().find(|input| input.name == name)
    }

    pub(crate) fn supply(mut self, name: &str, supply: Supply, bytes: &'a [u8]) -> Call<'a> {
        let names = self.program.inputs().iter().map(|input| input.name.as_str());
        let Some(input) = names.clone().position(|known| known == name) else {
            return self.fail(Error::unknown("input", name, names));
        };
        if self.request.supplies[input].replace(supply).is_some() {
            return self.fail(Error::usage(format_args!("the input `{name}` is given twice")));
        }
        self.arrays[input] = bytes;
        self
    }

    fn fail(mut self, error: Error) -> Call<'a> {
        self.fault.get_or_insert(error);
        self
    }

    pub(crate) fn request(&self) -> Result<&Request, Error> {
        self.fault.clone().map_or(Ok(&self.request), Err)
    }

    /// Runs the program, and gives its outputs in declared order.
    pub fn run(self) -> Result<Vec<Array>, Error> {
        self.prepare()?.run().map(|(outputs, _)| outputs)
    }

    /// Settles the sizes and compiles if need be, for a caller that provides the outputs' memory,
    /// or wants the warnings or the [`Report`]. A Python function also runs now, if the shape of a
    /// result depends on the data.
    pub fn prepare(self) -> Result<Prepared<'a>, Error> {
        let (plan, compile_time) = self.program.plans.get(self.program, self.request()?)?;
        self.prepared(plan, compile_time)
    }

    /// Compiles if need be, runs nothing, and gives the warnings. Not a stable interface.
    #[doc(hidden)]
    pub fn compile(self) -> Result<Vec<String>, Error> {
        Ok(self.program.plans.get(self.program, self.request()?)?.0.compiled.warnings.clone())
    }

    /// Where only a run shows the outputs' shapes, this is that run.
    pub(crate) fn prepared(
        self,
        plan: Arc<Plan>,
        compile_time: Duration,
    ) -> Result<Prepared<'a>, Error> {
        let Some(function) = plan.function.as_ref().filter(|function| function.is_measured())
        else {
            return Ok(Prepared { arrays: self.arrays, plan, compile_time, finished: None });
        };
        let (outputs, report) = function.measure(&self.request, |request| {
            let plan = self.program.plan_like(&plan, request)?;
            Prepared { arrays: self.arrays.clone(), plan, compile_time, finished: None }.run()
        })?;
        let shapes = plan.outputs.iter().zip(&outputs);
        let shapes = shapes
            .map(|((name, element, _), array)| (name.clone(), *element, array.shape().to_vec()));
        let plan = Arc::new(Plan { outputs: shapes.collect(), ..Plan::clone(&plan) });
        Ok(Prepared {
            arrays: self.arrays,
            plan,
            compile_time,
            finished: Some(Box::new((outputs, report))),
        })
    }

    /// Like [`Call::prepare`], but `None` where that would compile or wait for another thread.
    #[doc(hidden)]
    pub fn prepare_if_compiled(self) -> Result<Option<Prepared<'a>>, Error> {
        let plan = self.program.plans.get_if_compiled(self.program, self.request()?)?;
        plan.map(|plan| self.prepared(plan, Duration::ZERO)).transpose()
    }

    /// Finds every error that the program has at these sizes, or else gives its warnings.
    /// Like [`Call::explain`] and [`Call::emit`], it needs no data.
    pub fn check(self) -> Result<Vec<String>, Error> {
        let warnings = self.program.front.check(self.request()?)?;
        Ok(plan::render(&self.program.source, &warnings))
    }

    /// Says what each fold is and how it was split, or why it was not. Given arrays, it also runs
    /// any loop whose way depends on the data, and says how much of that had to be run again.
    pub fn explain(self) -> Result<String, Error> {
        let _mode = IeeeMode::enter();
        let Lowered { kernel, order } = plan::show(self.program, self.request()?)?;
        let text = target::explain(kernel, &self.program.source, order, &self.program.options)?;
        Ok(self.counts().into_iter().flatten().fold(text, |text, line| format!("{text}- {line}\n")))
    }

    /// A call that cannot run has none, and is still explained.
    fn counts(&self) -> Option<Vec<String>> {
        let has_data = self.arrays.iter().any(|bytes| !bytes.is_empty());
        (has_data && self.program.options.target == Target::Cpu).then_some(())?;
        let plan = Arc::new(plan::counting(self.program, &self.request).ok()??);
        let own = plan.compiled.lowered.outputs().count();
        let prepared = Prepared {
            arrays: self.arrays.clone(),
            plan: Arc::clone(&plan),
            compile_time: Duration::ZERO,
            finished: None,
        };
        let (outputs, _) = prepared.run().ok()?;
        let each = plan.outputs.iter().zip(&outputs).skip(own);
        each.map(|((name, ..), counts)| {
            Counts::describe(name, *counts.as_slice::<i64>()?.first_chunk()?)
        })
        .collect()
    }

    /// The kernel as text, with one exported function. A parameter that is set is built in, and the
    /// function refuses any other value for it. An input cannot be: it is always an argument.
    pub fn emit(mut self, format: Format) -> Result<String, Error> {
        let has_types = matches!(format, Format::C | Format::Rvv | Format::Llvm);
        if has_types && !self.program.front.stored().is_empty() {
            return Ok(self.export(format, &Default::default(), None)?.code);
        }
        let _mode = IeeeMode::enter();
        self.request.lacks_f64 = format == Format::Wgsl;
        let kernel = self.with_sizes_built_in()?;
        self.refuse_set_arguments(|name| kernel.inputs().any(|it| kernel.arena[it].name == name))?;
        target::emit(kernel, format, &self.program.options)
    }

    pub(crate) fn with_sizes_built_in(&self) -> Result<Kernel, Error> {
        let request = self.request()?;
        let mut kernel = plan::show(self.program, request)?.kernel;
        for (input, supply) in self.program.inputs().iter().zip(&request.supplies) {
            if let Some(Supply::Fill(value)) = supply
                && self.program.front.function().is_some_and(|function| !function.is_fixed)
            {
                build_in(&mut kernel, &input.name, value.bits() as i64);
            }
        }
        request.sets.iter().rev().for_each(|(name, value)| build_in(&mut kernel, name, *value));
        Ok(kernel)
    }

    /// A value for an input that the function `takes` would be dropped.
    pub(crate) fn refuse_set_arguments(&self, takes: impl Fn(&str) -> bool) -> Result<(), Error> {
        for (Tensor { name, .. }, supply) in
            self.program.inputs().iter().zip(&self.request.supplies)
        {
            let is_array = |supply: &_| matches!(supply, Supply::Array(layout) if !layout.is_list);
            if takes(name) && !supply.as_ref().is_none_or(is_array) {
                return Err(Error::usage(format_args!(
                    "`{name}` is an argument of the emitted function, so it cannot be set here: pass \
                     it in the call, or write the number in the program"
                )));
            }
        }
        Ok(())
    }

    /// The checked system at the call's sizes, and its inputs' data or why there is none, for this
    /// workspace's own tools. Not a stable interface.
    #[doc(hidden)]
    pub fn recurrence(&self) -> Result<(System, InputData), Error> {
        let system = self.program.front.system(self.request()?)?;
        let (mut data, mut errors) = (Vec::new(), Vec::new());
        for ((input, supply), bytes) in
            system.inputs.iter().zip(&self.request.supplies).zip(&self.arrays)
        {
            match supply {
                Some(Supply::Array(layout)) => {
                    data.push(Data::Values(layout.numbers(bytes).collect()))
                }
                Some(Supply::Fill(value)) => data.push(Data::Fill(value.as_f64())),
                Some(Supply::Iota) => data.push(Data::Iota),
                Some(Supply::Values(_) | Supply::Integers(_)) | None => {
                    match input.own_data(&input.shape) {
                        Ok(own) => data.push(own.clone()),
                        Err(error) => errors.push(error),
                    }
                }
            }
        }
        Ok((system, if errors.is_empty() { Ok(data) } else { Err(errors) }))
    }

    /// By name, the value of each of the kernel's parameters, and the numbers of each input that a
    /// setting or the program's text gives; one number is a fill. For this workspace's own tools.
    #[doc(hidden)]
    pub fn data(&self) -> Result<Vec<(String, Vec<Value>)>, Error> {
        let binding = self.program.front.bind(self.request()?, Purpose::Show)?;
        let names = self.program.parameters().iter().filter(|parameter| !parameter.derived);
        let mut data: Vec<_> = names
            .zip(binding.params)
            .map(|(each, value)| (each.name.clone(), vec![value]))
            .collect();
        for ((input, supply), bytes) in
            self.program.inputs().iter().zip(binding.supplies).zip(&self.arrays)
        {
            let values = match supply {
                Some(Supply::Array(layout)) => integers::decode(layout.encoding, bytes)
                    .map(|number| integers::convert(input, number))
                    .collect::<Result<_, _>>()?,
                Some(Supply::Fill(value)) => vec![value],
                Some(Supply::Values(values)) => values.iter().copied().map(Value::from).collect(),
                Some(Supply::Integers(values)) => values.iter().copied().map(Value::from).collect(),
                Some(Supply::Iota) | None => continue,
            };
            data.push((input.name.clone(), values));
        }
        Ok(data)
    }

    /// The kernel as the front end gave it, for this workspace's own tools. Not a stable interface.
    #[doc(hidden)]
    pub fn lower(self) -> Result<Kernel, Error> {
        Ok(plan::show(self.program, self.request()?)?.kernel)
    }
}

/// Makes a parameter a constant. It stays in the signature, and must be given that value.
fn build_in(kernel: &mut Kernel, name: &str, value: i64) {
    let found = kernel.params.iter().find(|&&param| kernel.arena[param].name == name);
    let Some(&param) = found else { return };
    kernel.rewrite(|arena, expr| (expr == Expr::Var(param)).then(|| arena.constant(value)));
    let condition = Formula::new(&mut kernel.arena).var(param).equals(value).id;
    kernel.requires.push(Requirement { condition, text: format!("{name} = {value}") });
    let Kernel { requires, arena, .. } = kernel;
    requires.retain(|requirement| arena.as_const(requirement.condition) != Some(true.into()));
}

/// A call whose kernel is compiled and whose outputs' shapes are known.
pub struct Prepared<'a> {
    arrays: Vec<&'a [u8]>,
    plan: Arc<Plan>,
    compile_time: Duration,
    finished: Option<Box<(Vec<Array>, Report)>>,
}

impl Prepared<'_> {
    /// The name, element type and shape of each output, in declared order.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = (&str, Element, &[usize])> {
        self.plan.outputs.iter().map(|(name, element, shape)| (&**name, *element, &**shape))
    }

    /// What the user should know, each beginning with `warning:`.
    pub fn warnings(&self) -> &[String] {
        &self.plan.compiled.warnings
    }

    /// About how long the run is at most, in steps of compiled code. Not a stable interface.
    #[doc(hidden)]
    pub fn steps(&self) -> Steps {
        self.plan.steps()
    }

    fn run(self) -> Result<(Vec<Array>, Report), Error> {
        if let Some(finished) = self.finished {
            return Ok(*finished);
        }
        let outputs = self.outputs().map(|(name, ty, shape)| Array::zeroed(name, ty, shape));
        let mut outputs = outputs.collect::<Result<Vec<Array>, Error>>()?;
        let report = self.run_into(outputs.iter_mut().map(Array::bytes_mut))?;
        Ok((outputs, report))
    }

    /// Runs the kernel. Each output must have its exact size, and be aligned for its element.
    pub fn run_into<'o>(
        &self,
        outputs: impl IntoIterator<Item = &'o mut [u8]>,
    ) -> Result<Report, Error> {
        let mut arguments = Arguments {
            params: self.plan.params.clone(),
            inputs: self.plan.inputs.iter().map(|input| input.bytes(&self.arrays)).collect(),
            outputs: outputs.into_iter().map(|bytes| &mut *bytes).collect(),
        };
        if let Some((arrays, report)) = self.finished.as_deref() {
            if !arguments
                .outputs
                .iter()
                .map(|it| it.len())
                .eq(arrays.iter().map(|it| it.bytes().len()))
            {
                return Err(Error::usage(foldwork_ir::CallError::Signature));
            }
            arguments
                .outputs
                .iter_mut()
                .zip(arrays)
                .for_each(|(to, from)| to.copy_from_slice(from.bytes()));
            return Ok(report.clone());
        }
        let report =
            self.plan.compiled.run(&mut arguments).map_err(|error| match &self.plan.function {
                Some(function) => function.raised(error),
                None => error,
            })?;
        Ok(Report { compile: self.compile_time + report.compile, ..report })
    }
}
