//! Bytes that stay on the device between calls.

use crate::queue::Queue;
use crate::{Error, Gpu};
use foldwork_wgsl::{Region, pages_for};
use wgpu::Buffer;

/// It lies in pages as an input does, so that a shader can take it in place. Clones share it, and
/// nothing changes it once it is made.
#[derive(Clone, Debug)]
pub struct Resident {
    pub(crate) pages: Vec<Buffer>,
    pub(crate) region: Region,
    pub(crate) bytes: usize,
}

impl Gpu {
    pub fn upload(&self, bytes: &[u8]) -> Result<Resident, Error> {
        self.attempt(|| {
            let (resident, mut queue) = (self.blank(bytes.len()), Queue::new(self));
            queue.write(&resident.pages, &resident.region, bytes)?;
            queue.finish()?;
            Ok(resident)
        })
    }

    /// `bytes` is as long as what it holds.
    pub fn download(&self, resident: &Resident, bytes: &mut [u8]) -> Result<(), Error> {
        assert_eq!(bytes.len(), resident.bytes);
        self.attempt(|| {
            let mut queue = Queue::new(self);
            queue.read(&resident.pages, &resident.region, bytes, None)?;
            queue.finish().map(drop)
        })
    }

    pub(crate) fn blank(&self, bytes: usize) -> Resident {
        let (sizes, region) = pages_for(bytes as u64, &self.limits());
        Resident { pages: sizes.into_iter().map(|size| self.page(size)).collect(), region, bytes }
    }
}
