//! Transfers, loops, contractions, scans and prints, as people write them.

use crate::{evaluate, lower, run};
use foldwork_ir::{Role, Type, Value};

const INDICES: &str = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index\n%c4 = arith.constant 4 : index\n%c6 = arith.constant 6 : index
    %pad = arith.constant -1.0 : f32\n";

fn function(head: &str, body: &str) -> String {
    format!("func.func @f{head} {{\n{INDICES}{body}\n}}")
}

#[test]
fn a_transfer_is_padded_masked_and_permuted() {
    let text = function(
        "(%a: tensor<2x3xf32>, %k: vector<2x3xi1>) -> (vector<4xf32>, vector<3x2xf32>, tensor<2x3xf32>)",
        "%edge = vector.transfer_read %a[%c1, %c1], %pad : tensor<2x3xf32>, vector<4xf32>
        %turned = vector.transfer_read %a[%c0, %c0], %pad, %k
            {permutation_map = affine_map<(i, j) -> (j, i)>} : tensor<2x3xf32>, vector<3x2xf32>
        %cut = vector.transfer_write %edge, %a[%c0, %c2] : vector<4xf32>, tensor<2x3xf32>
        return %edge, %turned, %cut : vector<4xf32>, vector<3x2xf32>, tensor<2x3xf32>",
    );
    let found =
        evaluate(&text, 1, &[&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &[1.0, 0.0, 1.0, 1.0, 1.0, 1.0]]);
    assert_eq!(found[0], [5.0, 6.0, -1.0, -1.0]);
    assert_eq!(found[1], [1.0, 4.0, -1.0, 5.0, 3.0, 6.0]);
    assert_eq!(found[2], [1.0, 2.0, 5.0, 4.0, 5.0, 6.0]);
}

#[test]
fn a_false_promise_of_bounds_touches_no_other_memory() {
    let text = function(
        "(%m: memref<4xf32>, %at: index)",
        "%v = vector.transfer_read %m[%at], %pad {in_bounds = [true]} : memref<4xf32>, vector<2xf32>
        %w = arith.negf %v : vector<2xf32>
        vector.store %w, %m[%at] : memref<4xf32>, vector<2xf32>\nreturn",
    );
    let at = |at: f64| evaluate(&text, 1, &[&[1.0, 2.0, 3.0, 4.0], &[at]]).remove(0);
    assert_eq!(
        [at(3.0), at(-1.0), at(1e18)],
        [[1.0, 2.0, 3.0, -4.0], [-1.0, 2.0, 3.0, 4.0], [1.0, 2.0, 3.0, 4.0]]
    );
}

#[test]
fn a_read_keeps_what_was_there_when_it_ran() {
    let text = function(
        "(%m: memref<6xf32>) -> vector<2xf32>",
        "scf.for %i = %c0 to %c4 step %c2 {
          %v = vector.load %m[%i] : memref<6xf32>, vector<3xf32>
          %next = arith.addi %i, %c1 : index
          vector.store %v, %m[%next] : memref<6xf32>, vector<3xf32>
        }
        %old = vector.load %m[%c4] : memref<6xf32>, vector<2xf32>
        memref.store %pad, %m[%c4] : memref<6xf32>
        return %old : vector<2xf32>",
    );
    let found = evaluate(&text, 1, &[&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]]);
    assert_eq!(found, [vec![3.0, 5.0], vec![1.0, 1.0, 2.0, 2.0, -1.0, 5.0]]);
}

#[test]
fn carried_values_change_all_at_once() {
    let text = function(
        "(%x: vector<2xf32>, %y: vector<2xf32>, %n: index) -> (vector<2xf32>, vector<2xf32>, f32)",
        "%r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %y, %s = %pad)
            -> (vector<2xf32>, vector<2xf32>, f32) {
          %sum = arith.addf %a, %b : vector<2xf32>
          %t = vector.reduction <add>, %a, %s : vector<2xf32> into f32
          scf.yield %b, %sum, %t : vector<2xf32>, vector<2xf32>, f32
        }
        return %r#0, %r#1, %r#2 : vector<2xf32>, vector<2xf32>, f32",
    );
    let after = |n: f64| evaluate(&text, 1, &[&[0.0, 2.0], &[1.0, 1.0], &[n]]);
    assert_eq!(after(5.0), [vec![5.0, 11.0], vec![8.0, 18.0], vec![23.0]]);
    assert_eq!(after(-3.0), [vec![0.0, 2.0], vec![1.0, 1.0], vec![-1.0]]);
}

#[test]
fn tiles_are_written_in_place_but_never_over_a_tensor_that_is_still_needed() {
    let text = |returned| {
        let body = format!(
            "%e = tensor.empty() : tensor<6xf32>
            %z = linalg.fill ins(%pad : f32) outs(%e : tensor<6xf32>) -> tensor<6xf32>
            %r = scf.for %i = %c0 to %c6 step %c2 iter_args(%t = %z) -> (tensor<6xf32>) {{
              %v = vector.transfer_read %a[%i], %pad : tensor<6xf32>, vector<2xf32>
              %w = vector.transfer_write %v, %t[%i] : vector<2xf32>, tensor<6xf32>
              scf.yield %w : tensor<6xf32>
            }}
            return %r, {returned} : tensor<6xf32>, tensor<6xf32>"
        );
        function("(%a: tensor<6xf32>) -> (tensor<6xf32>, tensor<6xf32>)", &body)
    };
    let a = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    assert_eq!(evaluate(&text("%z"), 1, &[&a]), [a, [-1.0; 6]]);
    assert!(lower(&text("%a")).arena.buffers().all(|(_, buffer)| buffer.role != Role::Temp));
}

#[test]
fn a_contraction_follows_its_maps() {
    let text = r#"#maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (n, m)>]
        #trait = {indexing_maps = #maps, iterator_types = ["parallel", "parallel", "reduction"]}
        %r = vector.contract #trait %a, %b, %c : vector<2x2xi8>, vector<2x1xi8> into vector<1x2xi32>"#;
    let found = evaluate(text, 1, &[&[-128.0, 2.0, -128.0, 4.0], &[-128.0, -100.0], &[1.0, 2.0]]);
    assert_eq!(found, [[29185.0, -654.0]]);
}

#[test]
fn a_scan_is_as_mlir_lowers_it() {
    let scan = |inclusive, axis| {
        let text = format!(
            "%r:2 = vector.scan <add>, %x, %first {{inclusive = {inclusive}, reduction_dim = {axis}}} : vector<2x2xf32>, vector<2xf32>"
        );
        evaluate(&text, 1, &[&[1.0, 2.0, 3.0, 4.0], &[10.0, 20.0]])
    };
    assert_eq!(scan(true, 1), [vec![1.0, 3.0, 3.0, 7.0], vec![3.0, 7.0]]);
    assert_eq!(scan(false, 0), [vec![10.0, 20.0, 11.0, 22.0], vec![11.0, 22.0]]);
}

#[test]
fn each_print_is_an_output() {
    let text = function(
        "()",
        r#"vector.print str "halves"
        scf.for %i = %c1 to %c6 step %c2 {
          %half = affine.apply affine_map<(d) -> ((d - 4) floordiv 2)>(%i)
          vector.print %half : index punctuation <comma>
        }
        vector.print %pad : f32
        return"#,
    );
    assert_eq!(evaluate(&text, 1, &[]), [vec![-2.0, -1.0, 0.0], vec![-1.0]]);
}

#[test]
fn fma_rounds_once() {
    let mut random = fastrand::Rng::with_seed(7);
    for ty in [Type::F32, Type::F64] {
        let mut numbers = || -> Vec<Value> {
            (0..500).map(|_| Value::float(ty, random.f64() * 4.0 - 2.0)).collect()
        };
        let (a, b, mut c) = (numbers(), numbers(), numbers());
        (0..250).for_each(|n| c[n] = Value::float(ty, -a[n].as_f64() * b[n].as_f64()));
        let fused = |n: usize| match [a[n], b[n], c[n]].map(Value::as_f64) {
            [a, b, c] if ty == Type::F32 => Value::from((a as f32).mul_add(b as f32, c as f32)),
            [a, b, c] => a.mul_add(b, c).into(),
        };
        let wanted: Vec<Value> = (0..500).map(fused).collect();
        let kernel = lower(&format!("%r = vector.fma %a, %b, %c : vector<500x{ty}>"));
        assert_eq!(run(&kernel, 1, &[a, b, c]), [wanted]);
    }
}

#[test]
fn floats_of_16_bits_round_to_nearest_even() {
    let mut random = fastrand::Rng::with_seed(8);
    // Each is at, or just beside, the midpoint of two neighbours.
    let near_tie =
        |_| f32::from_bits((random.u32(..) & !0xfff).wrapping_add(random.u32(..3)).wrapping_sub(1));
    let mut numbers: Vec<f32> = (0..3000).map(near_tie).collect();
    numbers.extend([65519.996, 65520.0, 2.9802322e-8, 2.9802326e-8, -0.0, f32::INFINITY, 6.1e-5]);
    type Round = fn(f32) -> f32;
    let rounders: [(&str, Round); 2] = [
        ("f16", |x| half::f16::from_f32(x).to_f32()),
        ("bf16", |x| half::bf16::from_f32(x).to_f32()),
    ];
    for (name, round) in rounders {
        let kernel =
            lower(&format!("%r = arith.truncf %x : vector<3007xf32> to vector<3007x{name}>"));
        let found = run(&kernel, 1, &[numbers.iter().map(|x| Value::from(*x)).collect()]);
        for (x, found) in numbers.iter().zip(&found[0]) {
            assert!(found.same(round(*x).into()), "{x:e} as {name} is not {found}");
        }
    }
}
