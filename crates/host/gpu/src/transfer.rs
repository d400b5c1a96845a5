//! Bytes to and from the device, a bounded amount at a time.

use crate::{Error, Gpu};
use foldwork_wgsl::{Piece, Region};
use wgpu::{Buffer, BufferUsages};

/// The most that is staged at once.
const STAGE_BYTES: u64 = 64 << 20;

/// The region's pieces, cut to the size of a stage.
fn stages(region: &Region) -> impl Iterator<Item = Piece> {
    region.iter().flat_map(|&Piece { page, offset, bytes }| {
        let stage = move |start| Piece {
            page,
            offset: offset + start,
            bytes: STAGE_BYTES.min(bytes - start),
        };
        (0..bytes).step_by(STAGE_BYTES as usize).map(stage)
    })
}

impl Gpu {
    /// The bytes may end within the region's last word.
    pub(crate) fn upload(
        &self,
        pages: &[Buffer],
        region: &Region,
        mut bytes: &[u8],
    ) -> Result<(), Error> {
        for Piece { page, offset, bytes: size } in stages(region) {
            let stage;
            (stage, bytes) = bytes.split_at(bytes.len().min(size as usize));
            let (words, rest) = stage.as_chunks::<4>();
            self.queue.write_buffer(&pages[page], offset, words.as_flattened());
            if !rest.is_empty() {
                let mut last = [0; 4];
                last[..rest.len()].copy_from_slice(rest);
                self.queue.write_buffer(&pages[page], offset + size - 4, &last);
            }
            if size == STAGE_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    pub(crate) fn flush(&self) -> Result<(), Error> {
        self.queue.submit([]);
        self.wait()
    }

    /// Fills `bytes` with elements of this `size`. One of less than a word has a word in the region.
    pub(crate) fn download(
        &self,
        pages: &[Buffer],
        region: &Region,
        mut bytes: &mut [u8],
        size: usize,
    ) -> Result<(), Error> {
        for Piece { page, offset, bytes: length } in stages(region) {
            let out;
            (out, bytes) = bytes.split_at_mut(length as usize / 4 * size.min(4));
            self.read(&pages[page], offset, length, |words| match size {
                4.. => out.copy_from_slice(words),
                _ => {
                    let pairs = out.chunks_exact_mut(size).zip(words.chunks_exact(4));
                    pairs.for_each(|(element, word)| element.copy_from_slice(&word[..size]));
                }
            })?;
        }
        Ok(())
    }

    pub(crate) fn read<T>(
        &self,
        buffer: &Buffer,
        offset: u64,
        length: u64,
        take: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, Error> {
        let stage = self.buffer(length, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, offset, &stage, 0, length);
        self.queue.submit([encoder.finish()]);
        // Another thread's wait may be the one that maps it.
        let (sender, mapped) = std::sync::mpsc::channel();
        stage.map_async(wgpu::MapMode::Read, .., move |outcome| _ = sender.send(outcome));
        self.wait()?;
        let failed = |error: &dyn std::error::Error| Error::Driver(error.to_string());
        mapped.recv().map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;
        Ok(take(&stage.get_mapped_range(..).map_err(|error| failed(&error))?))
    }
}
