//! What a runner keeps, and how it fails.

use crate::filters::Filter;
use crate::suite::{GPU, cramped};
use foldwork_gpu::{Error, Gpu, Runner, Source};
use foldwork_ir::{Arguments, Order, Verified};

const BLUR: &str = include_str!("../../../../../docs/MFG/box_blur.mfg");

#[test]
#[ignore = "needs Vulkan"]
fn a_batch_reuses_its_pipelines_and_buffers() {
    let filter = Filter::new(BLUR);
    let mut runner = Runner::new(&GPU, &filter.kernel, Order::Tree);
    filter.call(40, 30).by(&mut runner, &filter.kernel).unwrap();
    let made = runner.resources_made();
    for (width, height) in [(40, 30), (17, 50), (1, 1)] {
        let call = filter.call(width, height);
        assert_eq!(call.by(&mut runner, &filter.kernel).unwrap(), call.interpreted(&filter.kernel));
    }
    assert!(made > 0 && runner.resources_made() == made);
}

#[test]
#[ignore = "needs Vulkan"]
fn data_beyond_the_limits_is_refused_with_the_limit() {
    let filter = Filter::new(BLUR);
    let narrow =
        GPU.with_limits(foldwork_wgsl::Limits { bindings: 8, ..cramped(256, 1000).limits() });
    let error = filter.call(40, 30).on(&narrow, &filter.kernel).unwrap_err().to_string();
    assert!(error.contains("limit is 8 storage bindings of 256 bytes"), "{error}");
    let short = GPU.with_limits(foldwork_wgsl::Limits { groups: 23, ..GPU.limits() });
    let error = filter.call(400, 400).on(&short, &filter.kernel).unwrap_err();
    assert!(error.to_string().contains("limit is 529 workgroups"), "{error}");
}

#[test]
#[ignore = "needs Vulkan"]
fn a_lost_device_is_an_error() {
    let (gpu, filter) = (Gpu::open("").unwrap(), Filter::new(BLUR));
    let (mut runner, call) = (Runner::new(&gpu, &filter.kernel, Order::Tree), filter.call(4, 4));
    call.by(&mut runner, &filter.kernel).unwrap();
    gpu.destroy();
    for _ in 0..2 {
        let error = call.by(&mut runner, &filter.kernel).unwrap_err();
        assert!(matches!(error, Error::Lost(_)), "{error}");
    }
}

fn catalog(name: &str) -> Verified {
    let mut options = foldwork::Options::default();
    options.precision = Some(foldwork::Precision::F32);
    let kernel = foldwork::Program::open(name, &options).unwrap().call().lower().unwrap();
    foldwork_passes::pipeline::Target::Gpu.optimise(kernel).unwrap()
}

#[test]
#[ignore = "needs Vulkan"]
fn a_small_call_is_one_submission() {
    let (x, mut at) = (1_f32.to_le_bytes().repeat(100_000), vec![9; 8]);
    let mut arguments =
        Arguments { params: vec![100_000_i64.into()], inputs: vec![&x], outputs: vec![&mut at] };
    let times = Runner::new(&GPU, &catalog("iamax"), Order::Tree).run(&mut arguments, 1).unwrap();
    assert_eq!((times.submissions, at), (1, vec![0; 8]));
}

/// In one page each, in several, and where so few bindings are allowed that arrays share pages.
#[test]
#[ignore = "needs Vulkan"]
fn an_output_stays_on_the_device_as_the_next_input() {
    let floats = |f: fn(f32) -> f32| (0..3001).flat_map(|n| f(n as f32).to_le_bytes()).collect();
    let (x, expected): (Vec<u8>, Vec<u8>) = (floats(|n| n), floats(|n| 7.0 * n));
    let few = foldwork_wgsl::Limits { bindings: 1, ..GPU.limits() };
    for gpu in [GPU.clone(), cramped(4096, 1000), GPU.with_limits(few)] {
        let mut axpy = Runner::new(&gpu, &catalog("axpy"), Order::Tree);
        let (x, three) = (gpu.upload(&x).unwrap(), 3_f32.to_le_bytes());
        let mut y = x.clone();
        for _ in 0..2 {
            let inputs = [Source::Device(&x), Source::Device(&y), Source::Host(&three)];
            y = axpy.run_resident(&[3001_i64.into()], &inputs, 1).unwrap().0.remove(0);
        }
        let mut found = vec![0; expected.len()];
        gpu.download(&y, &mut found).unwrap();
        assert!(found == expected, "{:?}", gpu.limits());
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn bytes_of_any_length_come_back_as_they_went() {
    for length in [0, 1, 7, (40 << 20) + 3] {
        let bytes: Vec<u8> =
            (0..251).collect::<Vec<u8>>().repeat(length / 251 + 1)[..length].into();
        let mut back = vec![0; length];
        GPU.download(&GPU.upload(&bytes).unwrap(), &mut back).unwrap();
        assert!(back == bytes, "{length}");
    }
}
