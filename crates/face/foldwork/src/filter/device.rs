//! A filter's application to an image that stays on the GPU.

use super::pixels::{self, Pixels};
use super::{FilterCall, Filtered};
use crate::array::element_of;
use crate::target::gpu;
use crate::{DeviceArray, Error, View};
use foldwork_gpu::Source;
use foldwork_ir::BufferId;
use foldwork_mfg::{self as mfg, Origin};

impl FilterCall<'_> {
    /// Runs the filter on [`Target::Gpu`](crate::Target::Gpu), and leaves the result there. An image
    /// whose depth must change passes through the host.
    pub fn apply_on_device(&self, image: &DeviceArray) -> Result<Filtered<DeviceArray>, Error> {
        let outline = View { bytes: &[], layout: image.layout.clone() };
        let (width, height) = self.matching_layers(pixels::stated_size(&outline)?)?;
        let depth = pixels::depth(&outline);
        let (described, compiled) = self.filter.compiled(self.depth.unwrap_or(depth))?;
        gpu::check_target(compiled)?;
        let is_own = |wanted: &&mfg::Image| wanted.origin == Origin::Layer(0);
        let read = described.images.iter().filter(is_own).map(|wanted| wanted.depth);
        if read.chain([described.result]).chain(self.depth).any(|other| other != depth) {
            let Filtered { image, prints, warning, report } =
                self.apply((&image.to_host()?).into())?;
            return Ok(Filtered { image: DeviceArray::new(&image)?, prints, warning, report });
        }

        let other = |wanted| (!is_own(&wanted)).then(|| self.pixels(wanted, &outline)).transpose();
        let others: Vec<Option<Pixels>> =
            described.images.iter().map(other).collect::<Result<_, _>>()?;
        let inputs = others.iter().map(|other| match other {
            Some(pixels) => Source::Host(pixels.bytes()),
            None => Source::Device(&image.resident),
        });
        let kernel = &compiled.kernel;
        let params = self.params(described, kernel, width, height);
        let (mut outputs, report) = gpu::run_resident(compiled, &params, &Vec::from_iter(inputs))?;
        let cell = |(resident, id): (_, BufferId)| {
            DeviceArray::holding(resident, element_of(kernel.arena[id].ty), &[]).to_host()
        };
        let cells = outputs.drain(1..).zip(kernel.outputs().skip(1)).map(cell);
        let prints = super::call::prints(described, kernel, &cells.collect::<Result<Vec<_>, _>>()?);
        let image = DeviceArray::holding(outputs.remove(0), image.element(), image.shape());
        Ok(Filtered { image, prints, warning: None, report })
    }
}
