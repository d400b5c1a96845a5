//! Choosing an adapter, opening it, and turning what goes wrong on it into errors.

use crate::Error;
use crate::launch::Pipeline;
use foldwork_wgsl::Limits;
use pollster::block_on;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use wgpu::{DeviceType, ErrorFilter};

/// Mesa's software driver ends every loop once an invocation has taken 65535 steps.
const SOFTWARE_STEPS: u64 = 50_000;

/// The operations of one submission, where the GPU shares the processor's memory. At 10^11 a
/// second, which the slowest of those manage, it is a twelfth of the 2 s that Windows allows.
const INTEGRATED_WORK: u64 = 1 << 34;

/// An open device. Clones share it.
#[derive(Clone)]
pub struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) seal_pipeline: Arc<OnceLock<Pipeline>>,
    name: String,
    limits: Limits,
    lost: Arc<OnceLock<String>>,
}

impl Gpu {
    /// Opens the best adapter whose name contains `wanted`, in any case: a discrete GPU, else an
    /// integrated one, and a software one last.
    pub fn open(wanted: &str) -> Result<Gpu, Error> {
        let adapter = adapter(wanted)?;
        let (info, limits) = (adapter.get_info(), adapter.limits());
        let features =
            adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::SUBGROUP);
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: features,
            required_limits: limits.clone(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        });
        let (device, queue) =
            block_on(request).map_err(|error| Error::Driver(error.to_string()))?;
        let lost = Arc::new(OnceLock::new());
        let record = Arc::clone(&lost);
        device.set_device_lost_callback(move |reason, cause| {
            _ = record.set(if cause.is_empty() {
                format!("{reason:?}").to_lowercase()
            } else {
                cause
            });
        });
        let is_software = info.device_type == DeviceType::Cpu;
        let is_discrete = info.device_type == DeviceType::DiscreteGpu;
        let has_subgroups = features.contains(wgpu::Features::SUBGROUP);
        // The uniforms take a binding too.
        let buffers = limits
            .max_buffers_and_acceleration_structures_per_shader_stage
            .min(limits.max_bindings_per_bind_group)
            - 1;
        let limits = Limits {
            binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
            bindings: limits.max_storage_buffers_per_shader_stage.min(buffers) as usize,
            groups: limits.max_compute_workgroups_per_dimension,
            steps: if is_software { SOFTWARE_STEPS } else { Limits::HARDWARE.steps },
            work: if is_discrete { Limits::HARDWARE.work } else { INTEGRATED_WORK },
            subgroup: if has_subgroups { info.subgroup_min_size.into() } else { 1 },
            exact_division: is_software,
        };
        Ok(Gpu {
            device,
            queue,
            seal_pipeline: Arc::default(),
            name: describe(&info),
            limits,
            lost,
        })
    }

    /// Such as "NVIDIA H100 (Vulkan)". That of a software adapter says so.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// The same device, with work cut to fit other limits.
    pub fn with_limits(&self, limits: Limits) -> Gpu {
        Gpu { limits, ..self.clone() }
    }

    /// Frees the device. It is then lost to every clone.
    pub fn destroy(&self) {
        self.device.destroy();
    }

    /// Does some work, and gives the first cause of its failure. wgpu reports most faults only
    /// afterwards, and panics when a device is lost while it waits.
    pub(crate) fn attempt<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let faults: Vec<wgpu::Error> =
            scopes.into_iter().rev().filter_map(|scope| block_on(scope.pop())).collect();
        match (self.lost.get(), faults.first(), outcome) {
            (_, Some(wgpu::Error::OutOfMemory { .. }), _) => Err(Error::OutOfMemory),
            (Some(cause), ..) => Err(Error::Lost(cause.clone())),
            (_, Some(fault), _) => Err(Error::Driver(fault.to_string())),
            (_, _, Ok(outcome)) => outcome,
            (_, _, Err(panic)) => {
                Err(Error::Driver(panic.downcast_ref::<String>().cloned().unwrap_or_default()))
            }
        }
    }

    /// For that submission, or else for all.
    pub(crate) fn wait(
        &self,
        submission_index: Option<wgpu::SubmissionIndex>,
    ) -> Result<(), Error> {
        let until = wgpu::PollType::Wait { submission_index, timeout: None };
        let outcome = self.device.poll(until);
        outcome.map_err(|error| Error::Driver(error.to_string()))?;
        self.lost.get().map_or(Ok(()), |cause| Err(Error::Lost(cause.clone())))
    }

    /// A buffer for shaders.
    pub(crate) fn page(&self, size: u64) -> wgpu::Buffer {
        use wgpu::BufferUsages as Usages;
        self.buffer(size, Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST)
    }

    pub(crate) fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&descriptor)
    }
}

fn adapter(wanted: &str) -> Result<wgpu::Adapter, Error> {
    let backends = wgpu::Backends::VULKAN | wgpu::Backends::METAL;
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapters = block_on(instance.enumerate_adapters(backends));
    let found: Vec<String> = adapters.iter().map(|adapter| describe(&adapter.get_info())).collect();
    if found.is_empty() {
        return Err(Error::NoAdapter);
    }
    let named = adapters
        .into_iter()
        .zip(&found)
        .filter(|(_, name)| name.to_lowercase().contains(&wanted.to_lowercase()));
    let best = named.map(|(adapter, _)| adapter).min_by_key(|adapter| {
        match adapter.get_info().device_type {
            DeviceType::DiscreteGpu => 0,
            DeviceType::IntegratedGpu => 1,
            DeviceType::VirtualGpu | DeviceType::Other => 2,
            DeviceType::Cpu => 3,
        }
    });
    best.ok_or_else(|| Error::NoSuchAdapter { wanted: wanted.to_owned(), found })
}

fn describe(info: &wgpu::AdapterInfo) -> String {
    let kind = if info.device_type == DeviceType::Cpu { ", software" } else { "" };
    format!("{} ({:?}{kind})", info.name, info.backend)
}
