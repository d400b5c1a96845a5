//! Pipelines, and the timed dispatch of a plan's launches.

use crate::{Error, Gpu};
use foldwork_wgsl::{Launch, Shader};
use std::num::NonZero;
use std::time::{Duration, Instant};
use wgpu::{BindGroup, BindGroupLayout, Buffer, BufferBindingType, BufferUsages, ComputePipeline};

/// The launches of one submission.
const BATCH: usize = 256;

#[derive(Clone)]
pub(crate) struct Pipeline {
    pipeline: ComputePipeline,
    layout: BindGroupLayout,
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
            // Each invocation writes its own element of workgroup memory before any reads it.
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });
        Pipeline { pipeline, layout }
    }

    /// Runs the launches to their end. The time is the device's own, where it has timestamps.
    pub(crate) fn launch(
        &self,
        launches: &[Launch],
        shaders: &[(&Shader, Pipeline)],
        pages: &[Buffer],
    ) -> Result<Duration, Error> {
        launches.chunks(BATCH).map(|batch| self.launch_batch(batch, shaders, pages)).sum()
    }

    fn launch_batch(
        &self,
        launches: &[Launch],
        shaders: &[(&Shader, Pipeline)],
        pages: &[Buffer],
    ) -> Result<Duration, Error> {
        let (uniforms, stride) = self.uniforms(launches)?;
        let has_clock = self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let clock = has_clock.then(|| {
            let descriptor =
                wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
            self.device.create_query_set(&descriptor)
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: clock.as_ref().map(|query_set| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            }),
        });
        let mut groups = vec![None; shaders.len()];
        for (n, launch) in launches.iter().enumerate() {
            let (shader, pipeline) = &shaders[launch.shader];
            let bind = || self.bind(shader, pipeline, (&uniforms, stride), pages);
            pass.set_pipeline(&pipeline.pipeline);
            pass.set_bind_group(
                0,
                &*groups[launch.shader].get_or_insert_with(bind),
                &[(n * stride) as u32],
            );
            pass.dispatch_workgroups(launch.groups[0], launch.groups[1], 1);
        }
        drop(pass);
        let (commands, start) = (encoder.finish(), Instant::now());
        self.queue.submit([commands]);
        self.wait()?;
        let elapsed = start.elapsed();
        Ok(clock.map(|clock| self.read_clock(&clock)).transpose()?.flatten().unwrap_or(elapsed))
    }

    /// A buffer with each launch's uniforms, and how far apart they are.
    fn uniforms(&self, launches: &[Launch]) -> Result<(Buffer, usize), Error> {
        let alignment = self.device.limits().min_uniform_buffer_offset_alignment as usize;
        let longest = launches.iter().map(|launch| launch.uniforms.len()).max().unwrap_or(1);
        let stride = longest.next_multiple_of(alignment);
        let mut bytes = vec![0; stride * launches.len()];
        for (slot, launch) in bytes.chunks_mut(stride).zip(launches) {
            slot[..launch.uniforms.len()].copy_from_slice(&launch.uniforms);
        }
        let buffer =
            self.buffer(bytes.len() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        self.queue.write_buffer(&buffer, 0, &bytes);
        self.flush()?;
        Ok((buffer, stride))
    }

    fn bind(
        &self,
        shader: &Shader,
        pipeline: &Pipeline,
        (buffer, size): (&Buffer, usize),
        pages: &[Buffer],
    ) -> BindGroup {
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

    /// `None` if the clock did not advance, as when it wraps.
    fn read_clock(&self, clock: &wgpu::QuerySet) -> Result<Option<Duration>, Error> {
        let stamps = self.buffer(16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.resolve_query_set(clock, 0..2, &stamps, 0);
        self.queue.submit([encoder.finish()]);
        let [start, end] = self.read(&stamps, 0, 16, |bytes| {
            [0, 1].map(|n| u64::from_le_bytes(bytes.as_chunks().0[n]))
        })?;
        let period = f64::from(self.queue.get_timestamp_period());
        Ok((start < end).then(|| Duration::from_secs_f64((end - start) as f64 * period * 1e-9)))
    }
}
