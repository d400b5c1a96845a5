//! A filter's settings, and its application to one image.

use super::Filter;
use super::pixels::{self, Pixels};
use crate::array::element_of;
use crate::{Array, Error, Number, Report, View};
use foldwork_diagnostic::printable;
use foldwork_ir::{Arguments, BufferId, Kernel, Type, Value, VarId};
use foldwork_mfg::{self as mfg, Depth, Origin};
use std::collections::BTreeMap;
use std::time::Instant;

/// Settings and other layers, which can be applied to any number of images.
#[must_use]
pub struct FilterCall<'a> {
    pub(super) filter: &'a Filter,
    pub(super) settings: mfg::Settings,
    pub(super) layers: BTreeMap<i32, View<'a>>,
    pub(super) depth: Option<Depth>,
}

/// What a filter made of one image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Filtered<Image = Array> {
    /// Of the input's shape, and of its depth unless [`FilterCall::depth`] gave another.
    pub image: Image,
    /// The text and the value of each `@print_expr`.
    pub prints: Vec<(String, Number)>,
    /// Says so if the filter works in 8 bits and the image has 16, of which the low 8 are lost.
    pub warning: Option<String>,
    /// How the run went.
    pub report: Report,
}

impl<'a> FilterCall<'a> {
    /// Sets a parameter from text: a number, `0.3,0.7`, `#RRGGBB[AA]`, or a dropdown's label.
    pub fn set(mut self, name: &str, text: &str) -> Result<Self, Error> {
        let parameters = &self.filter.filter.parameters;
        let parameter = parameters.iter().find(|parameter| parameter.name == name);
        let names = parameters.iter().map(|parameter| parameter.name.as_str());
        let parameter = parameter.ok_or_else(|| Error::unknown("parameter", name, names))?;
        self.settings.values.insert(name.to_owned(), parameter.parse(text).map_err(Error::usage)?);
        Ok(self)
    }

    /// Seeds `rand()`. The default is 0.
    pub fn seed(mut self, seed: u32) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Sets `fore_color()` from `#RRGGBB`. The default is black.
    pub fn fore(mut self, colour: &str) -> Result<Self, Error> {
        self.settings.fore = mfg::parse_colour(colour).map_err(Error::usage)?;
        Ok(self)
    }

    /// Sets `back_color()` from `#RRGGBB`. The default is white.
    pub fn back(mut self, colour: &str) -> Result<Self, Error> {
        self.settings.back = mfg::parse_colour(colour).map_err(Error::usage)?;
        Ok(self)
    }

    /// Sets the result's bits for each sample, 8 or 16. The default is the image's.
    pub fn depth(mut self, bits: u32) -> Result<Self, Error> {
        self.depth = Some(match bits {
            8 => Depth::U8,
            16 => Depth::U16,
            _ => return Err(Error::usage(format_args!("the depth is 8 or 16, not {bits}"))),
        });
        Ok(self)
    }

    /// Gives a layer above the image (from 1) or below it (from -1). One not given is all zeros.
    pub fn layer(mut self, layer: i32, image: View<'a>) -> Result<Self, Error> {
        let others = self.filter.layers().into_iter().filter(|&other| other != 0);
        if !others.clone().any(|other| other == layer) {
            let names: Vec<String> = others.map(|other| other.to_string()).collect();
            return Err(Error::unknown(
                "extra layer",
                &layer.to_string(),
                names.iter().map(|n| &**n),
            ));
        }
        pixels::size(&image)?;
        self.layers.insert(layer, image);
        Ok(self)
    }

    /// Runs the filter. Other layers must be of this image's size.
    pub fn apply(&self, image: View) -> Result<Filtered, Error> {
        let (width, height) = self.matching_layers(pixels::size(&image)?)?;
        let start = Instant::now();
        let depth = self.depth.unwrap_or(pixels::depth(&image));
        let (described, compiled) = self.filter.compiled(depth)?;
        let compile = start.elapsed();
        let kernel = &compiled.kernel;

        let inputs = described.images.iter().map(|wanted| self.pixels(wanted, &image));
        let inputs = inputs.collect::<Result<Vec<Pixels>, Error>>()?;
        let mut result = pixels::blank(described.result, &image.layout.shape)?;
        let cell = |id: BufferId| Array::zeroed("print", element_of(kernel.arena[id].ty), &[]);
        let mut cells =
            kernel.outputs().skip(1).map(cell).collect::<Result<Vec<Array>, Error>>()?;
        let outputs = [&mut result].into_iter().chain(&mut cells).map(Array::bytes_mut);
        let report = compiled.run(&mut Arguments {
            params: self.params(described, kernel, width, height),
            inputs: inputs.iter().map(Pixels::bytes).collect(),
            outputs: outputs.collect(),
        })?;

        let is_cut = self.depth.is_none() && depth == Depth::U16 && is_shallow(described);
        let name = self.filter.file_name();
        Ok(Filtered {
            image: pixels::at_depth(result, depth)?,
            warning: is_cut.then(|| {
                format!("{name} works in 8 bits, so the low 8 of the image's 16 are lost")
            }),
            prints: prints(described, kernel, &cells),
            report: Report { compile: compile + report.compile, ..report },
        })
    }

    pub(super) fn matching_layers(&self, (width, height): (u32, u32)) -> Result<(u32, u32), Error> {
        for (layer, other) in &self.layers {
            let (w, h) = pixels::size(other)?;
            if (w, h) != (width, height) {
                return Err(Error::usage(format_args!(
                    "the image is {width} by {height}, but layer {layer} is {w} by {h}"
                )));
            }
        }
        Ok((width, height))
    }

    pub(super) fn pixels<'v>(
        &'v self,
        wanted: &mfg::Image,
        image: &View<'v>,
    ) -> Result<Pixels<'v>, Error> {
        match wanted.origin {
            Origin::File { .. } => {
                Pixels::new(&pixels::view(&self.filter.loaded[&wanted.buffer]), wanted.depth)
            }
            Origin::Layer(0) => Pixels::new(image, wanted.depth),
            Origin::Layer(layer) => match self.layers.get(&layer) {
                Some(other) => Pixels::new(other, wanted.depth),
                None => pixels::blank(wanted.depth, &image.layout.shape).map(Pixels::Owned),
            },
        }
    }

    /// The filter's own arguments, with the sizes of its loaded files in their places.
    pub(super) fn params(
        &self,
        filter: &mfg::Filter,
        kernel: &Kernel,
        width: u32,
        height: u32,
    ) -> Vec<Value> {
        let mut sizes = BTreeMap::new();
        for image in &filter.images {
            if let Origin::File { width, height, .. } = &image.origin {
                let picture = &self.filter.loaded[&image.buffer];
                sizes.extend([(width, picture.width as i32), (height, picture.height as i32)]);
            }
        }
        let mut own = filter.arguments(width, height, &self.settings).into_iter();
        let value = |&param: &VarId| match sizes.get(&kernel.arena[param].name) {
            Some(&extent) => Some(Value::from(extent)),
            None => own.next().map(|(_, value)| value),
        };
        kernel.params.iter().filter_map(value).collect()
    }
}

/// `cells` are the kernel's outputs after the image.
pub(super) fn prints(
    filter: &mfg::Filter,
    kernel: &Kernel,
    cells: &[Array],
) -> Vec<(String, Number)> {
    let values = kernel.outputs().skip(1).zip(cells).filter_map(|(buffer, cell)| {
        let value = Value::read(kernel.arena[buffer].ty, cell.bytes(), 0)?;
        Some(match value.ty() {
            Type::F32 => Number::F32(value.as_f64() as f32),
            _ => Number::Integer(value.as_int()),
        })
    });
    filter.prints.iter().map(|text| printable(text).into_owned()).zip(values).collect()
}

/// Whether a filter writes 8 bits, or reads only 8 of the image's.
fn is_shallow(filter: &mfg::Filter) -> bool {
    let reads =
        |depth| filter.images.iter().any(|it| it.origin == Origin::Layer(0) && it.depth == depth);
    filter.result == Depth::U8 || (reads(Depth::U8) && !reads(Depth::U16))
}
