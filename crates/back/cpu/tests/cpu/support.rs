use fastrand::Rng;
use foldwork_ir::{Arguments, BufferId, Type, Value, Verified};
use foldwork_native::{Compiler, Library};

/// `cc` for this machine, and for each narrower vector that this machine can run.
pub(crate) fn compilers(cc: &str) -> Vec<String> {
    let mut flags = vec![""];
    #[cfg(target_arch = "x86_64")]
    {
        flags.push(" -march=x86-64");
        if is_x86_feature_detected!("avx2") {
            flags.push(" -march=haswell");
        }
    }
    flags.into_iter().map(|flags| format!("{cc}{flags}")).collect()
}

pub(crate) fn emit(kernel: &Verified) -> String {
    foldwork_cpu::emit(
        &foldwork_passes::pipeline::Target::Cpu
            .optimise(foldwork_ir::Kernel::clone(kernel))
            .unwrap(),
    )
}

pub(crate) fn compile(kernel: &Verified, command: &str) -> Library {
    let compiler = Compiler::new(command).unwrap().with_cache(None);
    compiler.build(&emit(kernel)).unwrap_or_else(|error| panic!("{error}\n{}", **kernel))
}

/// Values in memory, `offset` elements past a 64-byte boundary.
pub(crate) struct Array {
    words: Vec<u64>,
    bytes: std::ops::Range<usize>,
    ty: Type,
}

impl Array {
    pub(crate) fn new(ty: Type, values: &[Value], offset: usize) -> Array {
        let words = vec![0x5555_5555_5555_5555u64; values.len() + offset + 8];
        let start = words.as_ptr().align_offset(64) * 8 + offset * ty.bytes();
        let mut array = Array { words, bytes: start..start + values.len() * ty.bytes(), ty };
        let bytes = array.bytes_mut();
        values.iter().enumerate().for_each(|(n, value)| value.write(bytes, n).unwrap());
        array
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[self.bytes.clone()]
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[self.bytes.clone()]
    }

    fn values(&self) -> Vec<Value> {
        (0..).map_while(|n| Value::read(self.ty, self.bytes(), n)).collect()
    }
}

pub(crate) type Outputs = Vec<Vec<Value>>;

fn outputs_of(
    kernel: &Verified,
    params: &[Value],
    inputs: &[Array],
    run: impl FnOnce(&mut Arguments),
) -> Outputs {
    let blank = |id: BufferId| {
        let ty = kernel.arena[id].ty;
        Array::new(
            ty,
            &vec![Value::int(ty, 77); kernel.shape(id, params).unwrap().iter().product()],
            1,
        )
    };
    let mut outputs: Vec<Array> = kernel.outputs().map(blank).collect();
    run(&mut Arguments {
        params: params.to_vec(),
        inputs: inputs.iter().map(Array::bytes).collect(),
        outputs: outputs.iter_mut().map(Array::bytes_mut).collect(),
    });
    outputs.iter().map(Array::values).collect()
}

pub(crate) fn interpret(kernel: &Verified, params: &[Value], inputs: &[Array]) -> Outputs {
    outputs_of(kernel, params, inputs, |arguments| foldwork_interp::run(kernel, arguments).unwrap())
}

pub(crate) fn call(
    library: &Library,
    kernel: &Verified,
    params: &[Value],
    inputs: &[Array],
    threads: usize,
) -> Outputs {
    outputs_of(kernel, params, inputs, |arguments| {
        library.call(kernel, arguments, threads).unwrap()
    })
}

#[track_caller]
pub(crate) fn assert_same(
    kernel: &Verified,
    found: &Outputs,
    expected: &Outputs,
    context: impl Fn() -> String,
) {
    for ((id, found), expected) in kernel.outputs().zip(found).zip(expected) {
        if let Some(n) = (0..expected.len()).find(|&n| !found[n].same(expected[n])) {
            panic!(
                "{}[{n}] is {:?}, not {:?}: {}",
                kernel.arena[id].name,
                found[n],
                expected[n],
                context()
            );
        }
    }
}

pub(crate) fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}
