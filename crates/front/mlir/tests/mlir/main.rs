mod elementwise;
mod errors;
mod forms;
mod kinds;
mod memory;
mod shapes;

use foldwork_diagnostic::Source;
use foldwork_ir::{Arguments, Kernel, Value};
use foldwork_mlir::{Lowered, Options};

fn lower_with(text: &str, options: Options) -> Result<Lowered, String> {
    let source = Source::new("dir/test.mlir", text);
    foldwork_mlir::lower(&source, options).map_err(|errors| source.render(&errors))
}

fn lower(text: &str) -> Kernel {
    lower_with(text, Options::default()).unwrap_or_else(|errors| panic!("{errors}\n{text}")).kernel
}

/// Each input is converted to its buffer's type.
fn run(kernel: &Kernel, vscale: i64, inputs: &[Vec<Value>]) -> Vec<Vec<Value>> {
    let mut kernel = kernel.clone();
    kernel.fix_vscale(vscale);
    let kernel = kernel.verify().unwrap();
    let encode = |(id, values): (foldwork_ir::BufferId, &Vec<Value>)| {
        let ty = kernel.arena[id].ty;
        values.iter().flat_map(|x| x.cast(ty).bits().to_le_bytes()[..ty.bytes()].to_vec()).collect()
    };
    let inputs: Vec<Vec<u8>> = kernel.inputs().zip(inputs).map(encode).collect();
    let mut outputs: Vec<Vec<u8>> =
        kernel.outputs().map(|id| vec![0xa5; kernel.byte_length(id, &[]).unwrap()]).collect();
    let mut arguments = Arguments {
        params: Vec::new(),
        inputs: inputs.iter().map(Vec::as_slice).collect(),
        outputs: outputs.iter_mut().map(Vec::as_mut_slice).collect(),
    };
    foldwork_interp::run(&kernel, &mut arguments).unwrap();
    let decode = |(id, bytes): (foldwork_ir::BufferId, &Vec<u8>)| {
        (0..).map_while(|n| Value::read(kernel.arena[id].ty, bytes, n)).collect()
    };
    kernel.outputs().zip(&outputs).map(decode).collect()
}

fn evaluate(text: &str, vscale: i64, inputs: &[&[f64]]) -> Vec<Vec<f64>> {
    let inputs: Vec<Vec<Value>> =
        inputs.iter().map(|input| input.iter().map(|x| Value::from(*x)).collect()).collect();
    let outputs = run(&lower(text), vscale, &inputs);
    outputs.iter().map(|output| output.iter().map(|value| value.as_f64()).collect()).collect()
}

/// Seeded inputs of the right sizes: small whole numbers, and bits for masks.
fn random_inputs(kernel: &Kernel, vscale: i64) -> Vec<Vec<Value>> {
    let mut kernel = kernel.clone();
    kernel.fix_vscale(vscale);
    let mut random = fastrand::Rng::with_seed(5);
    let input = |id| {
        let count = kernel.shape(id, &[]).unwrap().iter().product();
        let range = if kernel.arena[id].ty == foldwork_ir::Type::U8 { 0..2 } else { -9..10 };
        (0..count).map(|_| Value::from(random.i64(range.clone()))).collect()
    };
    kernel.inputs().map(input).collect()
}
