//! Where the elements of an array lie.

/// In elements of the memory that holds them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Strides {
    pub(super) length: usize,
    pub(super) first: usize,
    pub(super) steps: Vec<isize>,
}

impl Strides {
    /// `None` unless every element of `shape` lies within the memory.
    pub(crate) fn new(
        shape: &[usize],
        length: usize,
        first: usize,
        steps: &[isize],
    ) -> Option<Strides> {
        let (mut low, mut high) = (first, first);
        for (&extent, &step) in shape.iter().zip(steps) {
            let reach = isize::try_from(extent.checked_sub(1)?).ok()?.checked_mul(step)?;
            let end = if reach < 0 { &mut low } else { &mut high };
            *end = end.checked_add_signed(reach)?;
        }
        (shape.len() == steps.len() && high < length).then(|| Strides {
            length,
            first,
            steps: steps.to_vec(),
        })
    }

    pub(super) fn row_major(shape: &[usize]) -> Strides {
        let (mut steps, mut length) = (vec![0; shape.len()], 1usize);
        for (step, &extent) in steps.iter_mut().zip(shape).rev() {
            *step = length as isize;
            length = length.saturating_mul(extent);
        }
        Strides { length, first: 0, steps }
    }

    /// The place of each element, in row-major order.
    pub(crate) fn places(&self, shape: &[usize]) -> impl Iterator<Item = usize> {
        (0..shape.iter().product()).map(move |mut rest: usize| {
            shape.iter().zip(&self.steps).rev().fold(self.first, |place, (&extent, &step)| {
                let subscript = rest % extent;
                rest /= extent;
                place.wrapping_add_signed(subscript as isize * step)
            })
        })
    }
}
