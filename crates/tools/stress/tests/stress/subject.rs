//! One program of any language, as the library opens, runs and emits it.

use crate::trial::{Data, Input, Outcome, Trial};
use fastrand::Rng;
use foldwork::{Call, Element, Encoding, Error, Filter, Format, Language, Options, Order, Program};
use foldwork_ir::{Kernel, Stmt, Value};
use foldwork_stress::{EXTENTS, pick};

pub(crate) struct Subject {
    pub(crate) file: String,
    pub(crate) text: String,
    pub(crate) options: Options,
    /// How a `.sure` program's inputs are stored.
    pub(crate) encoding: Encoding,
}

pub(crate) enum Opened {
    Program(Box<Program>),
    Filter(Box<Filter>),
}

impl Subject {
    pub(crate) fn language(&self) -> Language {
        Language::of(&self.file)
    }

    pub(crate) fn open(&self, change: impl FnOnce(&mut Options)) -> Opened {
        let (file, text, mut options) = (&self.file, &self.text, self.options.clone());
        change(&mut options);
        let opened = match self.language() {
            Language::Mfg => {
                Filter::from_source(file, text, &options).map(Box::new).map(Opened::Filter)
            }
            _ => Program::from_source(file, text, &options).map(Box::new).map(Opened::Program),
        };
        opened.unwrap_or_else(|error| panic!("{error}"))
    }

    /// Arguments for about `points` values at most, unless the program has no such sizes.
    pub(crate) fn trial(&self, rng: &mut Rng, points: usize, data: Data) -> Option<Trial> {
        let Opened::Program(program) = self.open(|_| ()) else {
            return Some(self.image_trial(rng, points / 40, data));
        };
        let (mut sets, mut inputs) = (Vec::new(), Vec::new());
        if self.language() == Language::Sure {
            let shapes;
            (sets, shapes) = sizes(&program, rng, points)?;
            let given = program.inputs().iter().zip(shapes).filter(|(input, _)| !input.is_iota);
            inputs.extend(
                given.map(|(x, shape)| Input::new(&x.name, shape, self.encoding, data, rng)),
            );
        }
        let mut kernel = call(&program, &sets, &inputs).lower().unwrap_or_else(|e| panic!("{e}"));
        kernel.fix_vscale(i64::from(self.options.vlen.unwrap_or(128) / 64));
        if self.language() == Language::Mlir {
            if points > 100_000 {
                return None;
            }
            for (input, id) in program.inputs().iter().zip(kernel.inputs()) {
                let (shape, element) = (kernel.shape(id, &[]).unwrap(), input.element?);
                inputs.push(Input::new(&input.name, shape, element.into(), data, rng));
            }
        }
        let params = sets.iter().map(|&(_, value)| Value::from(value)).collect();
        Some(Trial { kernel: kernel.verify().unwrap(), params, sets, inputs, data })
    }

    fn image_trial(&self, rng: &mut Rng, pixels: usize, data: Data) -> Trial {
        let package = foldwork_mfg::Package::from_text(&self.file, &self.text);
        let filter = foldwork_mfg::compile(&package, "en").unwrap();
        let width = extent(rng, pixels).max(1);
        let height =
            if pixels > 10_000 { pixels / width } else { extent(rng, pixels / width) }.max(1);
        let (mut settings, mut sets) = (foldwork_mfg::Settings::default(), Vec::new());
        if filter.parameters.iter().any(|parameter| parameter.name == "p") {
            let p = rng.i32(0..=5);
            settings.values.insert("p".into(), foldwork_mfg::Value::Integer(p));
            sets.push(("p".to_owned(), p.into()));
        }
        let params = filter.arguments(width as u32, height as u32, &settings);
        let params = params.into_iter().map(|(_, value)| value).collect();
        // The library converts one image to each depth that the filter reads.
        let deep = filter.images.first().is_some_and(|it| it.depth == foldwork_mfg::Depth::U16);
        let element = if deep { Element::U16 } else { Element::U8 };
        let image = Input::new("image", vec![height, width, 4], element.into(), data, rng);
        let mut kernel: Kernel = filter.kernel;
        let order = match self.options.order {
            Some(Order::Tree) => foldwork_ir::Order::Tree,
            Some(Order::Any) => foldwork_ir::Order::Any,
            _ => foldwork_ir::Order::Sequential,
        };
        foldwork_ir::each_stmt_mut(&mut kernel.body, &mut |stmt| {
            if let Stmt::Fold(fold) = stmt {
                fold.order = order;
            }
        });
        let mut inputs = vec![image];
        for other in filter.images.iter().skip(1) {
            inputs.push(inputs[0].at_depth(other.depth == foldwork_mfg::Depth::U16));
        }
        Trial { kernel: kernel.verify().unwrap(), params, sets, inputs, data }
    }
}

impl Opened {
    pub(crate) fn run(&self, trial: &Trial) -> Outcome {
        trial.outcome(|mut outputs| match self {
            Opened::Program(program) => {
                call(program, &trial.sets, &trial.inputs).prepare()?.run_into(outputs).map(drop)
            }
            Opened::Filter(filter) => {
                let samples: usize = trial.inputs[0].shape.iter().product();
                let mut call = filter.call().depth((8 * outputs[0].len() / samples) as u32)?;
                for (name, value) in &trial.sets {
                    call = call.set(name, &value.to_string())?;
                }
                outputs[0].copy_from_slice(call.apply(trial.inputs[0].view())?.image.bytes());
                Ok::<(), Error>(())
            }
        })
    }

    pub(crate) fn emit(&self, trial: &Trial, format: Format) -> Result<String, Error> {
        match self {
            // A size that is set would be built in.
            Opened::Program(program) => call(program, &[], &trial.inputs).emit(format),
            Opened::Filter(filter) => filter.emit(format),
        }
    }
}

fn call<'a>(program: &'a Program, sets: &[(String, i64)], inputs: &'a [Input]) -> Call<'a> {
    let call = sets.iter().fold(program.call(), |call, (name, value)| call.set(name, *value));
    inputs.iter().fold(call, |call, input| call.input(&input.name, input.view()))
}

/// A boundary of at most `most`, more often a large one.
fn extent(rng: &mut Rng, most: usize) -> usize {
    let fitting = &EXTENTS[..EXTENTS.partition_point(|&extent| extent <= most)];
    pick(rng, fitting).max(pick(rng, fitting))
}

type Sizes = (Vec<(String, i64)>, Vec<Vec<usize>>);

/// The parameters, and the shape of each input. The largest parameter shrinks until the system fits.
fn sizes(program: &Program, rng: &mut Rng, points: usize) -> Option<Sizes> {
    let free = program.parameters().iter().filter(|parameter| !parameter.derived);
    let mut sets: Vec<(String, i64)> = free.map(|parameter| (parameter.name.clone(), 0)).collect();
    let mut order: Vec<usize> = (0..sets.len()).collect();
    rng.shuffle(&mut order);
    let mut room = points;
    for (turn, &n) in order.iter().enumerate() {
        let fills = points > 100_000 && turn + 1 == order.len();
        let value = if fills { room - rng.usize(..=room / 8) } else { extent(rng, room) };
        (sets[n].1, room) = (value as i64, room / value.max(1));
    }
    loop {
        let (system, _) = call(program, &sets, &[]).recurrence().ok()?;
        let work = foldwork_schedule::Analysis::new(&system).ok()?.work()?;
        let tensors = system.inputs.iter().chain(&system.outputs);
        let elements: i64 = tensors.map(|tensor| tensor.shape.iter().product::<i64>()).sum();
        if work <= 3 * points as u128 + 100 && elements <= 8 * points as i64 + 1000 {
            let shape = |shape: &[i64]| shape.iter().map(|&n| n as usize).collect();
            return Some((sets, system.inputs.iter().map(|input| shape(&input.shape)).collect()));
        }
        let (_, largest) = sets.iter_mut().max_by_key(|(_, value)| *value)?;
        *largest = extent(rng, *largest as usize / 2) as i64;
    }
}
