//! An image filter. The package spells its settings as the command line does.

use crate::arrays::{self, Input};
use crate::error::{raised, warn};
use crate::source::{Files, Options, word};
use crate::waiting;
use foldwork::{FilterCall, Filtered};
use pyo3::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// What a pixel costs a fairly heavy filter.
const PIXEL_STEPS: f64 = 256.0;

#[pyclass(frozen, module = "foldwork._native")]
pub(crate) struct Filter {
    filter: Arc<foldwork::Filter>,
    is_compiled: AtomicBool,
    is_native: bool,
}

/// The seed of `rand()`, the host's two colours, and the result's depth.
type Host = (u32, Option<String>, Option<String>, Option<u32>);

/// The text and the value of each `@print_expr`.
pub(crate) type Prints = Vec<(String, String)>;

/// The settings, the other layers, and the host's part.
pub(crate) type Setup<'py> = (Vec<(String, String)>, Vec<(i32, Bound<'py, PyAny>)>, Host);

#[pymethods]
impl Filter {
    #[new]
    fn new(
        py: Python,
        file_name: String,
        text: String,
        files: Files,
        options: &Options,
    ) -> PyResult<Filter> {
        let (is_native, options) = (options.0.target == foldwork::Target::Cpu, options.0.clone());
        let read = move || foldwork::Filter::from_files(&file_name, &text, files, &options);
        let filter = Arc::new(waiting::compile(py, read)?.map_err(raised)?);
        Ok(Filter { filter, is_compiled: AtomicBool::new(false), is_native })
    }

    /// The name and the default of each.
    fn parameters(&self) -> Vec<(String, String)> {
        self.filter.controls().into_iter().map(|control| (control.name, control.default)).collect()
    }

    fn layers(&self) -> Vec<i32> {
        self.filter.layers()
    }

    fn warnings(&self) -> Vec<String> {
        self.filter.warnings()
    }

    fn explain(&self, py: Python) -> PyResult<String> {
        self.ask(py, foldwork::Filter::explain)
    }

    fn emit(&self, py: Python, format: &str) -> PyResult<String> {
        let format = word(format)?;
        self.ask(py, move |filter| filter.emit(format))
    }

    fn apply<'py>(
        &self,
        image: &Bound<'py, PyAny>,
        setup: Setup,
    ) -> PyResult<(Bound<'py, PyAny>, Prints)> {
        let py = image.py();
        let image = Input::converted(image)?;
        let steps = PIXEL_STEPS * image.shape().iter().take(2).product::<usize>() as f64;
        let apply = move |call: FilterCall| call.apply(image.view());
        let (image, prints) = self.run(py, setup, steps, apply)?;
        Ok((arrays::to_numpy(py, image)?, prints))
    }
}

impl Filter {
    pub(crate) fn run<Image: Send + 'static>(
        &self,
        py: Python,
        (settings, layers, host): Setup,
        steps: f64,
        apply: impl FnOnce(FilterCall) -> Result<Filtered<Image>, foldwork::Error> + Send + 'static,
    ) -> PyResult<(Image, Prints)> {
        let layers = layers.iter().map(|(layer, image)| Ok((*layer, Input::converted(image)?)));
        let layers = layers.collect::<PyResult<Vec<_>>>()?;
        if !self.is_compiled.load(Ordering::Relaxed) {
            warn(py, &self.ask(py, |filter| Ok(filter.compile()?.to_vec()))?)?;
            self.is_compiled.store(true, Ordering::Relaxed);
        }
        let filter = Arc::clone(&self.filter);
        let apply = move || {
            let (seed, fore, back, depth) = host;
            let mut call = filter.call().seed(seed);
            call = fore.iter().try_fold(call, |call, colour| call.fore(colour))?;
            call = back.iter().try_fold(call, |call, colour| call.back(colour))?;
            call = depth.into_iter().try_fold(call, |call, bits| call.depth(bits))?;
            call = settings.iter().try_fold(call, |call, (name, text)| call.set(name, text))?;
            call = layers.iter().try_fold(call, |call, (n, image)| call.layer(*n, image.view()))?;
            apply(call)
        };
        let is_brief = self.is_native && steps < waiting::LONG_STEPS;
        let filtered = if is_brief { py.detach(apply) } else { waiting::run(py, apply)? };
        let filtered = filtered.map_err(raised)?;
        let advise = |cause| format!("warning: {cause}; `depth=8` reduces the depth");
        warn(py, &Vec::from_iter(filtered.warning.map(advise)))?;
        let prints = filtered.prints.into_iter().map(|(text, value)| (text, value.to_string()));
        Ok((filtered.image, prints.collect()))
    }

    fn ask<T: Send + 'static>(
        &self,
        py: Python,
        question: impl FnOnce(&foldwork::Filter) -> Result<T, foldwork::Error> + Send + 'static,
    ) -> PyResult<T> {
        let filter = Arc::clone(&self.filter);
        waiting::compile(py, move || question(&filter))?.map_err(raised)
    }
}
