//! `rand()`: a hash of the seed, the tensor, the place and the count of earlier calls. It has no
//! state across elements, so any order of evaluation gives the same noise.

use super::Lowering;
use super::value::{Scalar, Ty};
use crate::filter::Supply;
use foldwork_ir::{Formula, Term, Type};

impl Lowering<'_> {
    pub(super) fn rand(&mut self) -> Scalar {
        let seed = self.supply("rand.seed", Type::U32, Supply::Seed);
        let f = Formula::new(&mut self.filter.kernel.arena);
        let zero = f.constant(0_u32);
        let number = self.element.as_ref().map_or(0, |element| element.number);
        let [x, y] = [0, 1].map(|axis| {
            let index = self.element.as_ref().and_then(|element| element.indices.get(axis));
            index.map_or(zero, |&index| f.term(index).cast(Type::U32))
        });
        let calls = f.term(self.rand_calls);
        let keys = [f.term(seed), f.constant(number), x, y, calls];
        let state = keys.into_iter().fold(zero, |state, key| hash((state ^ key) + 0x9e37_79b9));
        self.rand_calls = (calls + 1).id;
        Ty::F32.of((state >> 8).cast(Type::I32).cast(Type::F32) * 0.5_f64.powi(24))
    }
}

fn hash<'f, 'a>(v: Term<'f, 'a>) -> Term<'f, 'a> {
    let v = (v ^ v >> 16) * 0x7feb_352d;
    let v = (v ^ v >> 15) * 0x846c_a68b;
    v ^ v >> 16
}
