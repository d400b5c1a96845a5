//! What a runner keeps, and how it fails.

use crate::filters::Filter;
use crate::suite::{GPU, cramped};
use foldwork_gpu::{Error, Gpu, Runner};

const BLUR: &str = include_str!("../../../../../docs/MFG/box_blur.mfg");

#[test]
#[ignore = "needs Vulkan"]
fn a_batch_reuses_its_pipelines_and_buffers() {
    let filter = Filter::new(BLUR);
    let mut runner = Runner::new(&GPU, &filter.kernel);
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
    let error = filter.call(400, 400).on(&cramped(1 << 20, 1000), &filter.kernel).unwrap_err();
    assert!(error.to_string().contains("limit is 529 workgroups"), "{error}");
}

#[test]
#[ignore = "needs Vulkan"]
fn a_lost_device_is_an_error() {
    let (gpu, filter) = (Gpu::open("").unwrap(), Filter::new(BLUR));
    let (mut runner, call) = (Runner::new(&gpu, &filter.kernel), filter.call(4, 4));
    call.by(&mut runner, &filter.kernel).unwrap();
    gpu.destroy();
    for _ in 0..2 {
        let error = call.by(&mut runner, &filter.kernel).unwrap_err();
        assert!(matches!(error, Error::Lost(_)), "{error}");
    }
}
