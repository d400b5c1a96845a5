//! The output faces. They keep no value live: what they read is copied as it is computed.

use super::Run;
use super::formula::position;
use crate::analysis::Origin;
use crate::geometry::{Walk, count, image};
use crate::limits::{OUTPUTS, total};
use crate::{Result, joined};
use foldwork_diagnostic::Diagnostic;
use foldwork_sure::{OutputFace, System, Tensor};

#[derive(Clone, Debug, Default)]
pub struct Outputs {
    /// For each output face, the value at each of its points, in lexicographic order.
    pub faces: Vec<Vec<f64>>,
    /// The first division by zero in each expression.
    pub warnings: Vec<Diagnostic>,
}

impl Outputs {
    /// Each output tensor, row-major. An element that nothing writes is 0.
    pub fn arrays(&self, system: &System) -> Result<Vec<Vec<f64>>> {
        OUTPUTS.admit(total(system.outputs.iter().map(elements)))?;
        let zeros = |tensor: &Tensor| vec![0.0; elements(tensor).unwrap_or(0) as usize];
        let mut arrays: Vec<Vec<f64>> = system.outputs.iter().map(zeros).collect();
        for (OutputFace { target, region, .. }, values) in
            system.output_faces.iter().zip(&self.faces)
        {
            let position = position(target, &system.outputs[target.tensor].shape, &[]);
            for (point, &value) in region.scan()?.points().zip(values) {
                arrays[target.tensor][position.at(&point) as usize] = value;
            }
        }
        Ok(arrays)
    }

    /// The first `most` writes, in order: each an element, such as `Z[1][0]`, and its value.
    pub fn writes(
        &self,
        system: &System,
        most: usize,
        mut visit: impl FnMut(String, f64),
    ) -> Result<()> {
        let mut left = 0..most;
        for (face, values) in system.output_faces.iter().zip(&self.faces) {
            for ((point, &value), _) in face.region.scan()?.points().zip(values).zip(&mut left) {
                visit(element(system, face, &point), value);
            }
        }
        Ok(())
    }
}

fn element(system: &System, face: &OutputFace, point: &[i64]) -> String {
    let subscripts = face.target.subscripts.iter().map(|form| form.at(point));
    format!("{}[{}]", system.outputs[face.target.tensor].name, joined(subscripts, "]["))
}

pub(super) fn elements(tensor: &Tensor) -> Option<u128> {
    tensor.shape.iter().try_fold(1u128, |count, &extent| count.checked_mul(extent as u128))
}

pub(super) fn admit(system: &System) -> Result<usize> {
    let size =
        |face: &OutputFace| count(&face.region)?.checked_mul(1 + face.value.taps.len() as u128);
    OUTPUTS.admit(total(system.output_faces.iter().map(size)))
}

impl Run<'_> {
    /// Gives each read of a computed value a slot in `tapped`. `read` takes the slot, the block and
    /// the point, and gives what the slot starts with.
    pub(super) fn tap_outputs(
        &mut self,
        mut read: impl FnMut(usize, usize, &[i64]) -> f64,
    ) -> Result<()> {
        let faces = self.analysis.system.output_faces.iter().zip(&self.analysis.output_routes);
        for (face, routes) in faces.filter(|_| self.keep_outputs) {
            Walk::lexicographic(&face.region)?.points(|point| {
                for (tap, routes) in face.value.taps.iter().zip(routes) {
                    let route = routes.iter().find(|route| route.guard.contains(point));
                    if let Some(Origin::Block(block)) = route.map(|route| route.origin) {
                        let read_at = &image(&tap.map, point)[..point.len()];
                        self.tapped.push(read(self.tapped.len(), block, read_at));
                    }
                }
            });
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Outputs> {
        let (system, keep_outputs) = (self.analysis.system, self.keep_outputs);
        let mut tapped = std::mem::take(&mut self.tapped).into_iter();
        let mut faces = Vec::new();
        let wanted = system.output_faces.iter().zip(&self.analysis.output_routes);
        for (face, routes) in wanted.filter(|_| keep_outputs) {
            let mut rule = self.rule(&face.value, routes, &[], |_, _| ());
            let mut values = Vec::new();
            Walk::lexicographic(&face.region)?.points(|point| {
                rule.gather(point, &mut self, |()| tapped.next().expect("each read has a slot"));
                let warn = || self.warn(element(system, face, point), face.value.span);
                values.push(rule.formula.run(warn));
            });
            faces.push(values);
        }
        self.warnings.sort_by_key(|warning| warning.labels[0].0);
        Ok(Outputs { faces, warnings: self.warnings })
    }
}

/// Picks the values that outputs read out of a stream that comes in ascending order of some key.
pub(crate) struct Drain {
    width: usize,
    keys: Vec<i64>,
    /// Which key, and the slot that waits for it. Once sorted, the next to come is the last.
    requests: Vec<(u32, u32)>,
}

impl Drain {
    pub(super) fn new(width: usize) -> Drain {
        Drain { width, keys: Vec::new(), requests: Vec::new() }
    }

    /// Gives what the slot holds while it waits.
    pub(super) fn request(&mut self, key: &[i64], slot: usize) -> f64 {
        self.keys.extend(key);
        self.requests.push((self.requests.len() as u32, slot as u32));
        f64::NAN
    }

    pub(super) fn sorted(mut self) -> Drain {
        let key = |n: u32| &self.keys[n as usize * self.width..][..self.width];
        self.requests.sort_unstable_by(|a, b| key(b.0).cmp(key(a.0)));
        self
    }

    #[inline]
    pub(crate) fn offer(&mut self, key: &[i64], value: f64, slots: &mut [f64]) {
        while let Some(&(n, slot)) = self.requests.last()
            && key.iter().zip(&self.keys[n as usize * self.width..]).all(|(a, b)| a == b)
        {
            slots[slot as usize] = value;
            self.requests.pop();
        }
    }
}
