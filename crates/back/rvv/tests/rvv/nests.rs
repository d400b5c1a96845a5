//! Generated kernels. Set `FOLDWORK_ROUNDS` for a longer run.

use crate::generate;
use crate::suite::{Case, FREE, Suite, Values, lmul, vlen};
use fastrand::Rng;

const KERNELS_A_ROUND: u64 = 40;

#[test]
#[ignore = "needs qemu"]
fn generated_kernels_give_the_interpreters_bits() {
    let rounds: u64 = std::env::var("FOLDWORK_ROUNDS").map_or(2, |text| text.parse().unwrap());
    for round in 0..rounds {
        let mut suite = Suite::default();
        (0..KERNELS_A_ROUND).for_each(|n| add(&mut suite, round * KERNELS_A_ROUND + n));
        suite.check();
    }
}

fn add(suite: &mut Suite, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let shape = |rng: &mut Rng| {
        let long = rng.choice([2, 8, 16, 32, 64, 128, 256, 1024]).unwrap() + rng.i64(-1..2);
        let mut shape = [long, rng.i64(0..=(600 / long).clamp(1, 20))];
        rng.shuffle(&mut shape);
        shape
    };
    let fixed = seed.is_multiple_of(3).then(|| shape(rng));
    let mut kernel = generate::kernel(rng, fixed);
    kernel.name = format!("seed {seed}");
    let case = |_| {
        let sizes = shape(rng);
        Case::draw(&kernel, &sizes[..kernel.params.len()], Values::Hard, rng)
    };
    let cases = (0..4).map(case).collect();
    let other = rng.choice([lmul(1), lmul(2), lmul(8), lmul(8), vlen(256), vlen(512)]).unwrap();
    suite.add(kernel, &[FREE, other], cases);
}
