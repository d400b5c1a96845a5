//! Copies and launches, gathered into submissions of bounded size.
//!
//! A device may drop a submission without a word: wgpu does not report a command buffer that Metal
//! aborts. So each one ends with a dispatch that passes on a token of its own, and nothing that it
//! read counts unless that token comes back too.

use crate::launch::{Bound, Clock, Seal};
use crate::{Error, Gpu};
use foldwork_wgsl::{Launch, Piece, Region};
use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use wgpu::{Buffer, BufferAsyncError, BufferUsages, SubmissionIndex};

/// The most that one submission copies each way. The host fills or empties one while the device
/// works on another.
const STAGE_BYTES: u64 = 16 << 20;
const IN_FLIGHT: usize = 2;
const MOST_LAUNCHES: usize = 256;

/// A stage starts with two timestamps and the token. What was read follows.
const TOKEN_OFFSET: u64 = 16;
const HEADER_BYTES: u64 = 24;

pub(crate) struct Queue<'a> {
    gpu: &'a Gpu,
    seal: Seal,
    next: Batch<'a>,
    flying: VecDeque<Flight<'a>>,
    spare_stages: Vec<Buffer>,
    /// The time in the launches of each run.
    times: Vec<Duration>,
    submissions: usize,
}

/// One submission. Its writes come first, and then its parts in this order.
#[derive(Default)]
struct Batch<'a> {
    written_bytes: u64,
    copies: Vec<[Span<'a>; 2]>,
    launches: Vec<(&'a Launch, &'a Bound<'a>)>,
    reads: Vec<Read<'a>>,
}

type Span<'a> = (&'a Buffer, Piece);

struct Read<'a> {
    from: Span<'a>,
    to: &'a mut [u8],
    /// Of an element, if each has a word to itself on the device.
    narrow_bytes: Option<usize>,
}

struct Flight<'a> {
    index: Option<SubmissionIndex>,
    token: u32,
    stage: Buffer,
    mapped: Receiver<Result<(), BufferAsyncError>>,
    reads: Vec<Read<'a>>,
    /// The run that its launches belong to, if it has any.
    run: Option<usize>,
    start: Instant,
}

/// What a queue's work took.
pub(crate) struct Tally {
    pub runs: Vec<Duration>,
    pub submissions: usize,
}

impl<'a> Queue<'a> {
    pub(crate) fn new(gpu: &'a Gpu) -> Queue<'a> {
        Queue {
            gpu,
            seal: gpu.seal(),
            next: Batch::default(),
            flying: VecDeque::new(),
            spare_stages: Vec::new(),
            times: Vec::new(),
            submissions: 0,
        }
    }

    /// No launch before this may use the region. The bytes may end within its last word.
    pub(crate) fn write(
        &mut self,
        pages: &[Buffer],
        region: &Region,
        mut bytes: &[u8],
    ) -> Result<(), Error> {
        for Piece { page, offset, bytes: size } in stages(region) {
            let is_worth_overlapping = size == STAGE_BYTES && !self.next.launches.is_empty();
            if self.next.written_bytes >= STAGE_BYTES || is_worth_overlapping {
                self.submit()?;
            }
            let stage;
            (stage, bytes) = bytes.split_at(bytes.len().min(size as usize));
            let (words, rest) = stage.as_chunks::<4>();
            self.gpu.queue.write_buffer(&pages[page], offset, words.as_flattened());
            if !rest.is_empty() {
                let mut last = [0; 4];
                last[..rest.len()].copy_from_slice(rest);
                self.gpu.queue.write_buffer(&pages[page], offset + size - 4, &last);
            }
            self.next.written_bytes += size;
        }
        Ok(())
    }

    /// Between regions whose pieces have the same sizes.
    pub(crate) fn copy(&mut self, ends: [(&'a [Buffer], &Region); 2]) -> Result<(), Error> {
        if !self.next.launches.is_empty() || !self.next.reads.is_empty() {
            self.submit()?;
        }
        let [from, to] = ends.map(|(pages, region)| region.iter().map(|&it| (&pages[it.page], it)));
        self.next.copies.extend(from.zip(to).map(<[Span; 2]>::from));
        Ok(())
    }

    /// The launches from here on are timed together.
    pub(crate) fn start_run(&mut self) -> Result<(), Error> {
        if !self.next.launches.is_empty() {
            self.submit()?;
        }
        self.times.push(Duration::ZERO);
        Ok(())
    }

    pub(crate) fn launch(&mut self, launch: &'a Launch, shader: &'a Bound) -> Result<(), Error> {
        let earlier = &self.next.launches;
        let work = earlier.iter().fold(launch.work, |sum, (it, _)| sum.saturating_add(it.work));
        let is_full = earlier.len() == MOST_LAUNCHES || work > self.gpu.limits().work;
        if is_full && !earlier.is_empty() {
            self.submit()?;
        }
        self.next.launches.push((launch, shader));
        Ok(())
    }

    /// Fills `bytes` by the time that [`Queue::finish`] returns. No launch may follow.
    pub(crate) fn read(
        &mut self,
        pages: &'a [Buffer],
        region: &Region,
        mut bytes: &'a mut [u8],
        narrow_bytes: Option<usize>,
    ) -> Result<(), Error> {
        for piece in stages(region) {
            if self.next.read_bytes() >= STAGE_BYTES {
                self.submit()?;
            }
            let length = piece.bytes as usize / 4 * narrow_bytes.unwrap_or(4);
            let to;
            (to, bytes) = bytes.split_at_mut(length.min(bytes.len()));
            self.next.reads.push(Read { from: (&pages[piece.page], piece), to, narrow_bytes });
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Tally, Error> {
        self.submit()?;
        while let Some(flight) = self.flying.pop_front() {
            self.collect(flight)?;
        }
        Ok(Tally { runs: self.times, submissions: self.submissions })
    }

    fn submit(&mut self) -> Result<(), Error> {
        let batch = std::mem::take(&mut self.next);
        let stage = self.stage(HEADER_BYTES + batch.read_bytes());
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        for [(from, source), (to, target)] in batch.copies {
            encoder.copy_buffer_to_buffer(from, source.offset, to, target.offset, source.bytes);
        }
        let run = self.times.len().checked_sub(1).filter(|_| !batch.launches.is_empty());
        if run.is_some() {
            let clock = Clock::new(self.gpu);
            self.gpu.dispatch(&mut encoder, &batch.launches, clock.as_ref());
            clock.inspect(|clock| clock.copy(&mut encoder, &stage));
        }
        let mut place = HEADER_BYTES;
        for Read { from: (buffer, piece), .. } in &batch.reads {
            encoder.copy_buffer_to_buffer(buffer, piece.offset, &stage, place, piece.bytes);
            place += piece.bytes;
        }
        let token = self.seal.close(self.gpu, &mut encoder, &stage, TOKEN_OFFSET);
        let (commands, start) = (Some(encoder.finish()), Instant::now());
        #[cfg(test)]
        let commands = commands.filter(|_| tests::DROPPED.get() != Some(self.submissions));
        let index = self.gpu.queue.submit(commands);
        self.submissions += 1;

        // Another thread's wait may be the one that maps it.
        let (sender, mapped) = mpsc::channel();
        stage.map_async(wgpu::MapMode::Read, .., move |outcome| _ = sender.send(outcome));
        self.flying.push_back(Flight {
            index,
            token,
            stage,
            mapped,
            reads: batch.reads,
            run,
            start,
        });
        if self.flying.len() < IN_FLIGHT {
            return Ok(());
        }
        self.flying.pop_front().map_or(Ok(()), |oldest| self.collect(oldest))
    }

    fn stage(&mut self, bytes: u64) -> Buffer {
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let spare = self.spare_stages.pop().filter(|stage| stage.size() >= bytes);
        spare.unwrap_or_else(|| self.gpu.buffer(bytes, usage))
    }

    fn collect(&mut self, flight: Flight) -> Result<(), Error> {
        self.gpu.wait(flight.index)?;
        let elapsed = flight.start.elapsed();
        let failed = |error: &dyn std::error::Error| Error::Driver(error.to_string());
        flight.mapped.recv().map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;
        let view = flight.stage.get_mapped_range(..).map_err(|error| failed(&error))?;
        let (header, mut data) = view.split_at(HEADER_BYTES as usize);
        if !header[TOKEN_OFFSET as usize..].starts_with(&flight.token.to_le_bytes()) {
            return Err(Error::Dropped);
        }
        if let Some(run) = flight.run {
            self.times[run] += Clock::read(self.gpu, header).unwrap_or(elapsed);
        }
        for read in flight.reads {
            let words;
            (words, data) = data.split_at(read.from.1.bytes as usize);
            read.take(words);
        }
        drop(view);
        flight.stage.unmap();
        self.spare_stages.push(flight.stage);
        Ok(())
    }
}

impl Batch<'_> {
    fn read_bytes(&self) -> u64 {
        self.reads.iter().map(|read| read.from.1.bytes).sum()
    }
}

impl Read<'_> {
    fn take(self, words: &[u8]) {
        let Some(size) = self.narrow_bytes else {
            return self.to.copy_from_slice(&words[..self.to.len()]);
        };
        let pairs = self.to.chunks_exact_mut(size).zip(words.chunks_exact(4));
        pairs.for_each(|(element, word)| element.copy_from_slice(&word[..size]));
    }
}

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

#[cfg(test)]
mod tests {
    use crate::{Error, Gpu, Runner};
    use foldwork_ir::{Arguments, Order};
    use foldwork_wgsl::Limits;
    use std::cell::Cell;

    thread_local! {
        /// The number of a submission whose commands never reach the device.
        pub(super) static DROPPED: Cell<Option<usize>> = const { Cell::new(None) };
    }

    const COPY: &str = "kernel copy(N: i64) {
        input X: u32[N]
        output Y: u32[N]
        parallel i in 0 .. N {
          Y[i] = X[i]
        }
    }";

    #[test]
    #[ignore = "needs Vulkan"]
    fn any_submission_that_never_ran_is_an_error() {
        let gpu = Gpu::open("").unwrap();
        let gpu = gpu.with_limits(Limits { work: 1, ..gpu.limits() });
        let kernel = COPY.parse::<foldwork_ir::Kernel>().unwrap().verify().unwrap();
        let mut runner = Runner::new(&gpu, &kernel, Order::Tree);
        let mut copy = |word: u32| {
            let (x, mut y) = (word.to_le_bytes().repeat(1000), vec![0; 4000]);
            let params = vec![1000_i64.into()];
            let mut arguments = Arguments { params, inputs: vec![&x], outputs: vec![&mut y] };
            runner.run(&mut arguments, 1).map(|times| (x == y, times.submissions))
        };
        assert_eq!(copy(9), Ok((true, 4)));
        for submission in 0..4 {
            DROPPED.set(Some(submission));
            assert_eq!(copy(7), Err(Error::Dropped));
            DROPPED.set(None);
            assert_eq!(copy(submission as u32), Ok((true, 4)));
        }
    }
}
