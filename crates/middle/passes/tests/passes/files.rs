//! Each file in `tests/files` is a kernel, a line `// passes: NAME...`, and what those passes make of
//! it. With `FOLDWORK_BLESS=1` the test writes that last part, for you to read.

use fastrand::Rng;
use foldwork_ir::{Arguments, Kernel, Value, Verified};
use foldwork_passes::pipeline;

const MARK: &str = "// passes: ";

/// The outputs' bytes, on small whole numbers, with which no order rounds.
fn outputs(kernel: &Verified, size: i64) -> Vec<Vec<u8>> {
    let param = |(n, &var): (i64, _)| {
        Value::int(
            kernel.arena[var as foldwork_ir::VarId].ty,
            if n == 0 { size } else { 9 - 2 * n },
        )
    };
    let params: Vec<Value> = (0..).zip(&kernel.params).map(param).collect();
    let words = |buffer| vec![0u64; kernel.byte_length(buffer, &params).unwrap().div_ceil(8)];
    let (mut inputs, mut outputs): (Vec<_>, Vec<_>) =
        (kernel.inputs().map(words).collect(), kernel.outputs().map(words).collect());
    let rng = &mut Rng::with_seed(1);
    for (buffer, words) in kernel.inputs().zip(&mut inputs) {
        let (ty, bytes) = (kernel.arena[buffer].ty, bytemuck::cast_slice_mut(words));
        (0..bytes.len() / ty.bytes())
            .for_each(|n| _ = Value::int(ty, rng.i64(-3..4)).write(bytes, n));
    }
    let length = |buffer| kernel.byte_length(buffer, &params).unwrap();
    let mut arguments = Arguments {
        params: params.clone(),
        inputs: kernel
            .inputs()
            .zip(&inputs)
            .map(|(id, words)| &bytemuck::cast_slice(words)[..length(id)])
            .collect(),
        outputs: kernel
            .outputs()
            .zip(&mut outputs)
            .map(|(id, words)| &mut bytemuck::cast_slice_mut(words)[..length(id)])
            .collect(),
    };
    foldwork_interp::run(kernel, &mut arguments).unwrap();
    arguments.outputs.iter().map(|bytes| bytes.to_vec()).collect()
}

#[test]
fn passes_give_what_their_files_say_and_keep_the_results() {
    let files: Vec<_> =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files")).unwrap().collect();
    assert!(!files.is_empty());
    for path in files.into_iter().map(|entry| entry.unwrap().path()) {
        let text = std::fs::read_to_string(&path).unwrap();
        let (given, rest) = text.split_once(MARK).unwrap();
        let (names, expected) = rest.split_once('\n').unwrap();
        let parse = |text: &str| {
            text.parse::<Kernel>()
                .and_then(Kernel::verify)
                .unwrap_or_else(|why| panic!("{path:?}: {why}"))
        };
        let passes: Vec<_> = names.split(' ').map(|name| pipeline::pass(name).unwrap()).collect();
        let found = pipeline::run(Kernel::clone(&parse(given)), &passes).unwrap().to_string();
        if std::env::var_os("FOLDWORK_BLESS").is_some() {
            std::fs::write(&path, format!("{given}{MARK}{names}\n{found}")).unwrap();
        } else {
            assert_eq!(found, expected, "{path:?}");
        }
        for size in [5, 2100] {
            assert!(
                outputs(&parse(given), size) == outputs(&parse(&found), size),
                "{path:?} at {size}"
            );
        }
    }
}

#[test]
fn text_that_is_no_kernel_is_refused_with_its_line() {
    for (line, message) in [
        ("Y[0] = x", "line 3: `x` is neither a name nor a number"),
        ("Y[0, 0] = 1.0", "line 3: `Y` cannot take these subscripts"),
        ("let v: f32 = Y[0] + N", "line 3: `+` cannot take these operands"),
        ("loop i", "line 3: `loop` starts no statement"),
    ] {
        let error = format!("kernel k(N: i64) {{\noutput Y: f32[1]\n{line}\n}}")
            .parse::<Kernel>()
            .unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}
