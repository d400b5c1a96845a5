//! Arrays that stay on the GPU between calls.

use crate::array::Layout;
use crate::language::Supply;
use crate::plan::{Input, Plan};
use crate::target::gpu;
use crate::{Array, Call, Element, Error, Report, View, integers};
use foldwork_gpu::{Resident, Source};

/// A row-major array in the GPU's memory, which calls read in place. It never changes, and its
/// clones share that memory.
///
/// ```no_run
/// use foldwork::{DeviceArray, Options, Program, Target, View};
///
/// let mut options = Options::default();
/// options.target = Target::Gpu;
/// let x = DeviceArray::new(View::new(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2]))?;
/// let (p, _) = Program::open("softmax", &options)?.call().run_on_device(&[("X", &x)])?;
/// println!("{:?}", p[0].to_host()?.as_slice::<f32>());
/// # Ok::<(), foldwork::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DeviceArray {
    pub(crate) resident: Resident,
    pub(crate) layout: Layout,
}

impl DeviceArray {
    /// Copies an array to the process's one GPU, which this opens if need be.
    pub fn new<'a>(array: impl Into<View<'a>>) -> Result<DeviceArray, Error> {
        let View { bytes, layout } = array.into();
        let size = layout.encoding.element.size();
        if !layout.is_filled_by(bytes.len()) {
            let (count, shape) = (bytes.len() / size, layout.shape);
            return Err(Error::usage(format_args!("{count} elements are not the shape {shape:?}")));
        }
        if layout.encoding.swapped {
            return Err(Error::usage("an array on the GPU must have this machine's byte order"));
        }
        Ok(DeviceArray { resident: gpu::device()?.upload(bytes).map_err(Error::machine)?, layout })
    }

    pub(crate) fn holding(resident: Resident, element: Element, shape: &[usize]) -> DeviceArray {
        DeviceArray { resident, layout: Layout::new(shape, element.into()) }
    }

    /// The element type.
    pub fn element(&self) -> Element {
        self.layout.encoding.element
    }

    /// The extents.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// Copies it back.
    pub fn to_host(&self) -> Result<Array, Error> {
        let mut array = Array::zeroed("a copy from the GPU", self.element(), self.shape())?;
        gpu::device()?.download(&self.resident, array.bytes_mut()).map_err(Error::machine)?;
        Ok(array)
    }
}

impl Call<'_> {
    /// Runs on [`Target::Gpu`](crate::Target::Gpu) with these further inputs, by name, and leaves the
    /// outputs there, in declared order.
    pub fn run_on_device(
        mut self,
        arrays: &[(&str, &DeviceArray)],
    ) -> Result<(Vec<DeviceArray>, Report), Error> {
        let program = self.program;
        let mut residents = vec![None; program.inputs().len()];
        for &(name, array) in arrays {
            self = self.supply(name, Supply::Array(array.layout.clone()), &[]);
            if let Some(place) = program.inputs().iter().position(|input| input.name == name) {
                residents[place] = Some(array);
            }
        }
        let request = self.request()?;
        for (input, array) in program.inputs().iter().zip(&residents) {
            // Only the host can name a number that the program's integers do not hold.
            let Some(array) = array else { continue };
            let (element, encoding) = (array.element(), array.layout.encoding);
            if request.wants_integers() && element.is_float() {
                integers::check_whole(&input.name, encoding, array.to_host()?.bytes())?;
            } else if !request.wants_integers() && !integers::always_fits(input, element) {
                integers::check(input, encoding, array.to_host()?.bytes())?;
            }
        }
        let (plan, compile) = program.plans.get(program, request)?;
        let run = |plan: &Plan| run(plan, &self.arrays, &residents);
        let (outputs, report) = match plan.function.as_ref().filter(|it| it.is_measured()) {
            // The outputs are cut to shapes that only a run shows, which the host does.
            Some(function) => {
                let (outputs, report) = function.measure(request, |request| {
                    let (outputs, report) = run(&program.plans.get(program, request)?.0)?;
                    Ok((
                        outputs.iter().map(DeviceArray::to_host).collect::<Result<_, _>>()?,
                        report,
                    ))
                })?;
                (outputs.iter().map(DeviceArray::new).collect::<Result<_, _>>()?, report)
            }
            None => run(&plan)?,
        };
        Ok((outputs, Report { compile: compile + report.compile, ..report }))
    }
}

/// Both lists have a place for each of the program's inputs.
fn run(
    plan: &Plan,
    on_host: &[&[u8]],
    on_device: &[Option<&DeviceArray>],
) -> Result<(Vec<DeviceArray>, Report), Error> {
    let sources = plan.inputs.iter().map(|input| match input {
        &Input::Given(place) if let Some(array) = on_device[place] => {
            Source::Device(&array.resident)
        }
        _ => Source::Host(input.bytes(on_host)),
    });
    let ran = gpu::run_resident(&plan.compiled, &plan.params, &Vec::from_iter(sources));
    let (outputs, report) = ran.map_err(|error| match &plan.function {
        Some(function) => function.raised(error),
        None => error,
    })?;
    let outputs = (outputs.into_iter().zip(plan.outputs.iter()))
        .map(|(resident, (_, element, shape))| DeviceArray::holding(resident, *element, shape));
    Ok((outputs.collect(), report))
}
