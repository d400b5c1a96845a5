//! A compiled filter, and how to call its kernel.

use crate::{Parameter, Value};
use foldwork_diagnostic::Diagnostic;
use foldwork_ir::{self as ir, Kernel};
use std::collections::BTreeMap;

/// The kernel's inputs are `images`, in order. Its outputs are `result`, an image of the input's
/// size, and then a scalar for each of `prints`, named `print0`, `print1` and so on.
#[derive(Clone, Debug)]
pub struct Filter {
    pub title: Option<String>,
    pub version: Option<String>,
    pub parameters: Vec<Parameter>,
    /// Only those whose pixels are read.
    pub images: Vec<Image>,
    pub result: Depth,
    /// The text of each `@print_expr`.
    pub prints: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    pub kernel: Kernel,
    /// The filter for 16-bit images, where the program has a result of each depth.
    pub deep: Option<Box<Filter>>,
    /// The kernel's parameters that [`Filter::arguments`] supplies.
    pub(crate) scalars: Vec<(String, Supply)>,
}

/// A pixel is one element of a buffer, with R, G, B, A from the lowest address up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// A `u32` for each pixel.
    U8,
    /// A `u64` for each pixel.
    U16,
}

#[derive(Clone, Debug)]
pub struct Image {
    /// The name of the kernel's input.
    pub buffer: String,
    pub depth: Depth,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// 0 is the input and -1 the layer below it. All have one size; an absent one is zeros.
    Layer(i32),
    /// A PNG from the package. `width` and `height` name the kernel's `i32` parameters for its size.
    File { name: String, bytes: Vec<u8>, width: String, height: String },
}

/// What the user chose for one run.
#[derive(Clone, Debug)]
pub struct Settings {
    /// By name. A parameter that is absent has its default.
    pub values: BTreeMap<String, Value>,
    pub seed: u32,
    /// B, G, R, A. A filter always sees an alpha of 1.
    pub fore: [f32; 4],
    pub back: [f32; 4],
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { values: BTreeMap::new(), seed: 0, fore: [0.0, 0.0, 0.0, 1.0], back: [1.0; 4] }
    }
}

/// Where the value of a kernel's parameter comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Supply {
    Width,
    Height,
    Seed,
    Fore(usize),
    Back(usize),
    Parameter { index: usize, component: usize },
}

impl Filter {
    /// The kernel's parameters by name and in order, but for the sizes of [`Origin::File`]s.
    pub fn arguments(
        &self,
        width: u32,
        height: u32,
        settings: &Settings,
    ) -> Vec<(String, ir::Value)> {
        // An extent beyond i32 must fail the kernel's requirement, and not wrap into it.
        let extent = |n: u32| i32::try_from(n).unwrap_or(i32::MAX).into();
        let value = |supply| match supply {
            Supply::Width => extent(width),
            Supply::Height => extent(height),
            Supply::Seed => settings.seed.into(),
            Supply::Fore(channel) => settings.fore[channel].into(),
            Supply::Back(channel) => settings.back[channel].into(),
            Supply::Parameter { index, component } => {
                let Parameter { name, default, .. } = &self.parameters[index];
                let components = components(*settings.values.get(name).unwrap_or(default));
                // A value of the wrong kind gets a type that the kernel's check refuses.
                components.get(component).copied().unwrap_or(false.into())
            }
        };
        self.scalars.iter().map(|(name, supply)| (name.clone(), value(*supply))).collect()
    }
}

pub(crate) fn components(value: Value) -> Vec<ir::Value> {
    match value {
        Value::Integer(n) => vec![n.into()],
        Value::Float(x) => vec![x.into()],
        Value::Point(point) => point.map(Into::into).to_vec(),
        Value::Colour(colour) => colour.map(Into::into).to_vec(),
    }
}
