//! Bad programs, as their authors are told of them.

use crate::lower_with;
use foldwork_mlir::Options;

fn errors(text: &str) -> String {
    lower_with(text, Options::default()).map(|_| ()).expect_err(text)
}

/// A program, and after `=>` a part of its only error.
const FAULTS: &str = "\
 => holds no operations
%r = vector.gather {a = 1} %a, %b : vector<4xf32> => unsupported operation `vector.gather`
%r = linalg.matvec ins(%a, %b : tensor<2x2xf32>, tensor<2xf32>) => vectorise it first
%r = vector.contract %a, %b, %c : vector<4xf32>, vector<4xf32> into f32 => needs three `indexing_maps`
%r = vector.transfer_read %t[%i], %p : tensor<?xf32>, vector<4xf32> => `%t` has a dynamic shape
%r = vector.transfer_read %t[%i, %i], %p : tensor<4xf32>, vector<4xf32> => not (tensor<4xf32>, index, index, f32)
%r = vector.transfer_read %t[%i], %p {permutation_map = #m} : tensor<4xf32>, vector<4xf32> => `#m` is not defined
%r = vector.transfer_read %t[%i], %p : tensor<4xf32>, vector<4xf64> => cannot move
%r = tensor.extract_slice %t[0] [2] [1] : tensor<4xf32> to tensor<3xf32> => sizes that are not those of
%r = scf.for %i = %a to %b step %c iter_args(%s = %x) -> f32 { } => must yield (f32), not ()
%r:2 = vector.scan <add>, %x, %s {inclusive = true, reduction_dim = 1} : vector<4xf32>, vector<f32> => no such dimension
%r = \"math.erf\"(%a) : (f32) -> f32 => operations are absf, sqrt, rsqrt
%r = arith.addf %a, %b : vector<4xf80> => unsupported type `f80`
%r = arith.addf %a, %b : vector<4xi32> => works on floats, not i32
%r = arith.addf %a : f32 => needs 2 operands, not 1
%r = arith.addf %a, %b => expected `:`, found the end of the file
%r = arith.addf %a, %b fastmath<quick> : f32 => unknown fastmath flag `quick`
%r, %s = arith.addf %a, %b : f32 => has one result
%r = arith.addf %r, %b : f32 => `%r` is defined twice
%r = arith.cmpf gt, %a, %b : f32 => unknown predicate `gt`
%r = arith.extf %a : f64 to f32 => cannot convert f64 to f32
%r = arith.truncf %a downward : f64 to f32 => only supported rounding
%r = vector.reduction <max>, %v : vector<4xf32> into f32 => one of add, mul, maxnumf
%r = vector.reduction <maxsi>, %v : vector<4xf32> into f32 => `maxsi` reduces integers, not f32
%r = vector.reduction <add>, %v : vector<4xf32> into f64 => gives f32 here, not f64
%r = vector.reduction <add>, %v : vector<4x4xf32> into f32 => takes one dimension
%r = vector.reduction <add>, %v, %v : vector<4xf32> into f32 => but it is vector<4xf32>
%r = vector.multi_reduction <add>, %v [0] : vector<4xf32> to f32 => needs 2 operands
%r = vector.multi_reduction <add>, %v, %a [1] : vector<4xf32> to f32 => has no dimension 1
%r = vector.multi_reduction <add>, %v, %a [0, 0] : vector<4xf32> to f32 => listed twice
%r = vector.multi_reduction <add>, %v, %a [0] fastmath<fast> : vector<4xf32> to f32 => takes no `fastmath`
%r = vector.multi_reduction <add>, %v, %a [0] : vector<2x[3]xf32> to vector<3xf32> => gives vector<[3]xf32>
%r = vector.mask %k { arith.negf %v : vector<4xf32> } : vector<4xi1> -> vector<4xf32> => not `arith.negf`
%r = vector.mask %k { vector.reduction <or>, %v : vector<4xi8> into i8 } : vector<8xi1> -> i8 => is a vector<4xi1>
%r = vector.broadcast %v : vector<4xf32> to vector<4x8xf32> => cannot broadcast
%r = vector.transpose %v, [0] : vector<2x3xf32> to vector<3x2xf32> => each dimension
%r = vector.shape_cast %v : vector<[4]xf32> to vector<2x2xf32> => keeps the number of elements
%r = vector.extract %v[4] : f32 from vector<4xf32> => outside vector<4xf32>
%r = vector.extract %v[%i] : f32 from vector<4xf32> => only constants
%r = vector.constant_mask [2] : vector<[4]xi1> => wholly or not at all
%r = arith.constant 256 : i8 => `256` is not a value of i8
%r = arith.constant dense<[1.0, 2.0]> : vector<3xf32> => does not fill
%r = arith.constant dense<[[1], [2, 3]]> : vector<2x2xi8> => differ in length
%r = arith.constant dense<[1, 2]> : vector<[2]xi8> => one value throughout
%r = arith.constant dense<\"0x0102\"> : vector<3xi8> => 2 bytes do not fill
%r = arith.negf %v : vector<0xf32> => at least 1
%r = arith.negf %v : vector<99999x99999x99999x99999xf32> => limit of 16777216 elements
%r = arith.negf %v : vector<1x1x1x1x1x1x1x1x1xf32> => the limit is 8
%r = arith.negf %v : vector<99999999999999999999xf32> => does not fit in 64 bits
func.func @f(%a: f32) -> f32 { return %b : f32 } => `%b` is not defined
func.func @f(%a: f32) -> f64 { return %a : f32 } => declared to return (f64)
func.func @f(%a: f32) -> f32 { %b = arith.negf %a : f32 } => does not end in `return`
func.func @f(%a: f32) { return } => returns nothing
func.func @f(%a: f32) -> f32 { return %a : f32 => never closed
func.func @f(%a f32) -> f32 { return %a : f32 } => expected `:`, found `f32`";

#[test]
fn each_fault_gets_one_error_that_names_it() {
    for (text, wanted) in FAULTS.lines().map(|line| line.rsplit_once("=> ").unwrap()) {
        let found = errors(text);
        assert!(found.contains(wanted), "`{wanted}` is missing from\n{found}");
        assert_eq!(found.matches("error:").count(), 1, "{found}");
    }
}

#[test]
fn one_run_reports_every_independent_error_in_order() {
    let found = errors(
        "func.func @f(%m: complex<f32>, %x: f32) -> f32 {
           %a:2 = scf.while (%p = %x, %q = %x) : (f32, f32)
               -> (f32, f32) {
             scf.yield %p, %q : f32, f32
           }
           %b = arith.addf %a#0, %a#1 : f32
           %c = arith.addi %x, %x : f32
           %d = arith.mulf %c, %missing : f32
           return %d : f32
         }",
    );
    let places: Vec<&str> =
        found.lines().filter_map(|line| line.split("test.mlir:").nth(1)).collect();
    assert_eq!(places, ["1:18", "2:19", "7:17", "8:32"], "{found}");
}

#[test]
fn input_past_a_limit_is_refused() {
    assert!(errors(&"module {".repeat(50_000)).contains("deeper than the limit of 16"));
    assert!(
        errors(&"%r = vector.mask %k {".repeat(20_000)).contains("deeper than the limit of 16")
    );
    assert!(
        errors(&format!("%c = arith.constant dense<{}", "[".repeat(50_000))).contains("limit of 8")
    );
    let chain = |length| -> String {
        (0..length).map(|n| format!("%{} = arith.addi %{n}, %x : i8\n", n + 1)).collect()
    };
    assert!(errors(&chain(10_001)).contains("limited to 10000 operations"));
    assert!(lower_with(&chain(10_000), Options::default()).unwrap().kernel.verify().is_ok());
    assert!(errors(&"%r = no.such\n".repeat(500)).ends_with("stopped after 50 errors"));
    assert!(errors(&" ".repeat(17 << 20)).contains("limit of 16 MiB"));
}

#[test]
fn damaged_programs_give_errors_or_valid_kernels() {
    damage(include_str!("programs/assorted.mlir"));
    damage(include_str!("programs/tiled_memrefs.mlir"));
    damage(include_str!("programs/tiled_tensors.mlir"));
}

fn damage(text: &str) {
    let pieces: Vec<&str> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..1000 {
        let mut damaged = pieces.clone();
        let (at, other) = (random.usize(..pieces.len()), pieces[random.usize(..pieces.len())]);
        match random.u8(..4) {
            0 => damaged.truncate(at),
            1 => damaged[at] = "é",
            _ => damaged[at] = other,
        }
        let source = foldwork_diagnostic::Source::new("damaged.mlir", &damaged.concat());
        match foldwork_mlir::lower(&source, Options::default()) {
            Ok(lowered) => _ = lowered.kernel.verify().unwrap(),
            Err(errors) => assert!(!errors.is_empty()),
        }
    }
}
