//! Pipelines, and the commands that dispatch, time and seal a submission's launches.

use crate::Gpu;
use foldwork_wgsl::{Binding, Launch, Region, Shader};
use std::collections::HashMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use wgpu::{
    BindGroup, BindGroupLayout, Buffer, BufferBindingType, BufferUsages, CommandEncoder,
    ComputePipeline,
};

const SEAL: &str = "
@group(0) @binding(0) var<uniform> token: vec4<u32>;
@group(0) @binding(1) var<storage, read_write> receipt: u32;
@compute @workgroup_size(1) fn seal() { receipt = token.x; }";

const TOKEN_BYTES: usize = 16;

#[derive(Clone)]
pub(crate) struct Pipeline {
    pipeline: ComputePipeline,
    layout: BindGroupLayout,
}

/// A shader with the pages of one call.
pub(crate) struct Bound<'a> {
    pub shader: &'a Shader,
    pub pipeline: &'a Pipeline,
    pub pages: &'a [Buffer],
}

impl Bound<'_> {
    pub(crate) fn uses(&self, region: &Region) -> bool {
        let is_bound = |page| self.shader.bindings.iter().any(|binding| binding.page == page);
        region.iter().any(|piece| is_bound(piece.page))
    }
}

impl Gpu {
    pub(crate) fn pipeline(&self, shader: &Shader) -> Pipeline {
        let storage = shader
            .bindings
            .iter()
            .map(|each| BufferBindingType::Storage { read_only: !each.writes });
        let entry = |(ty, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: binding == 0,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> =
            [BufferBindingType::Uniform].into_iter().chain(storage).zip(0..).map(entry).collect();
        let device = &self.device;
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let source = wgpu::ShaderSource::Wgsl(shader.source.as_str().into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&layout)],
                ..Default::default()
            })),
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            // A shader writes each element of workgroup memory before it reads it.
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });
        Pipeline { pipeline, layout }
    }

    pub(crate) fn dispatch(
        &self,
        encoder: &mut CommandEncoder,
        launches: &[(&Launch, &Bound)],
        clock: Option<&Clock>,
    ) {
        let (uniforms, stride) =
            self.uniforms(launches.iter().map(|(launch, _)| &launch.uniforms[..]));
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: clock.map(|clock| wgpu::ComputePassTimestampWrites {
                query_set: &clock.queries,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            }),
        });
        let mut groups = HashMap::new();
        for (n, (launch, bound)) in launches.iter().enumerate() {
            let group = groups.entry(launch.shader);
            let group = group.or_insert_with(|| self.bind(bound, (&uniforms, stride)));
            pass.set_pipeline(&bound.pipeline.pipeline);
            pass.set_bind_group(0, &*group, &[(n * stride) as u32]);
            pass.dispatch_workgroups(launch.groups[0], launch.groups[1], 1);
        }
    }

    /// A buffer with each launch's uniforms, and how far apart they are.
    fn uniforms<'a>(&self, each: impl Iterator<Item = &'a [u8]> + Clone) -> (Buffer, usize) {
        let alignment = self.device.limits().min_uniform_buffer_offset_alignment as usize;
        let stride = each.clone().map(<[u8]>::len).max().unwrap_or(1).next_multiple_of(alignment);
        let mut bytes = Vec::new();
        for uniforms in each {
            bytes.extend(uniforms);
            bytes.resize(bytes.len() + stride - uniforms.len(), 0);
        }
        let buffer =
            self.buffer(bytes.len() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        self.queue.write_buffer(&buffer, 0, &bytes);
        (buffer, stride)
    }

    fn bind(&self, bound: &Bound, (buffer, size): (&Buffer, usize)) -> BindGroup {
        let Bound { shader, pipeline, pages } = bound;
        let uniforms = wgpu::BufferBinding { buffer, offset: 0, size: NonZero::new(size as u64) };
        let storage = shader.bindings.iter().map(|each| pages[each.page].as_entire_binding());
        let resources = [wgpu::BindingResource::Buffer(uniforms)].into_iter().chain(storage);
        let entries: Vec<_> = resources
            .zip(0..)
            .map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.layout,
            entries: &entries,
        })
    }

    pub(crate) fn seal(&self) -> Seal {
        let bindings = vec![Binding { page: 0, writes: true }];
        let shader = Shader { source: SEAL.to_owned(), bindings };
        let pipeline = self.seal_pipeline.get_or_init(|| self.pipeline(&shader));
        let token = self.buffer(TOKEN_BYTES as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let pages = [self.page(4)];
        let group =
            self.bind(&Bound { shader: &shader, pipeline, pages: &pages }, (&token, TOKEN_BYTES));
        let [receipt] = pages;
        Seal { pipeline: pipeline.pipeline.clone(), group, token, receipt }
    }
}

/// The last dispatch of each submission. Its token takes the way that data does: written to the
/// device, through a shader, and copied back.
pub(crate) struct Seal {
    pipeline: ComputePipeline,
    group: BindGroup,
    token: Buffer,
    receipt: Buffer,
}

impl Seal {
    /// Gives the token that will be at `offset` in `stage` if all the commands run.
    pub(crate) fn close(
        &self,
        gpu: &Gpu,
        encoder: &mut CommandEncoder,
        stage: &Buffer,
        offset: u64,
    ) -> u32 {
        // They are odd, since new memory holds zeros.
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let token = NEXT.fetch_add(2, Ordering::Relaxed);
        gpu.queue.write_buffer(&self.token, 0, &token.to_le_bytes());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[0]);
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&self.receipt, 0, stage, offset, 4);
        token
    }
}

/// The device's timestamps at the two ends of a pass.
pub(crate) struct Clock {
    queries: wgpu::QuerySet,
    stamps: Buffer,
}

impl Clock {
    /// `None` if the device has no timestamps.
    pub(crate) fn new(gpu: &Gpu) -> Option<Clock> {
        let descriptor =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Clock {
            queries: gpu.device.create_query_set(&descriptor),
            stamps: gpu.buffer(16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
        })
    }

    /// To the start of `stage`.
    pub(crate) fn copy(&self, encoder: &mut CommandEncoder, stage: &Buffer) {
        encoder.resolve_query_set(&self.queries, 0..2, &self.stamps, 0);
        encoder.copy_buffer_to_buffer(&self.stamps, 0, stage, 0, 16);
    }

    /// `None` if the clock did not advance, as when it wraps or there is none.
    pub(crate) fn read(gpu: &Gpu, stage: &[u8]) -> Option<Duration> {
        let [start, end] = [0, 1].map(|n| u64::from_le_bytes(stage.as_chunks().0[n]));
        let period = f64::from(gpu.queue.get_timestamp_period());
        (start < end).then(|| Duration::from_secs_f64((end - start) as f64 * period * 1e-9))
    }
}
