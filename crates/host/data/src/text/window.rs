//! The stretch of a text that is in memory, as UTF-8, and the line at which it starts.

use super::Remark;
use crate::Error;
use crate::tape::Tape;
use encoding_rs::{Decoder, UTF_8};

/// The bytes that are read at once, which stay in the cache while they are decoded.
const READ: usize = 1 << 18;

pub(super) struct Window {
    pub(super) file: String,
    tape: Tape,
    decoder: Decoder,
    raw: Vec<u8>,
    text: String,
    /// The text runs to the end of the file.
    pub(super) is_last: bool,
    /// The line feeds and the carriage returns before it.
    passed: [usize; 2],
}

impl Window {
    pub(super) fn new(tape: Tape) -> Window {
        let (file, decoder) = (tape.location.file_name(), UTF_8.new_decoder());
        let (raw, text) = (vec![0; READ], String::new());
        Window { file, tape, decoder, raw, text, is_last: false, passed: [0; 2] }
    }

    pub(super) fn text(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// Reads until it has `length` bytes or the file ends.
    pub(super) fn fill(&mut self, length: usize) -> Result<(), Error> {
        while self.text.len() < length && !self.is_last {
            let count = self.tape.fill(&mut self.raw).map_err(|e| Error::new(&self.file, e))?;
            self.is_last = count < READ;
            let most = self.decoder.max_utf8_buffer_length(count).unwrap_or(usize::MAX);
            let room = self.text.try_reserve(most);
            room.map_err(|_| Error::new(&self.file, "there is not enough memory for one row"))?;
            let _ = self.decoder.decode_to_string(&self.raw[..count], &mut self.text, self.is_last);
        }
        Ok(())
    }

    /// Moves past some bytes, which end a row or a cell.
    pub(super) fn advance(&mut self, length: usize) {
        self.passed = self.ends_before(length);
        self.text.drain(..length);
    }

    /// The line of a slice of the text.
    pub(super) fn line(&self, place: &[u8]) -> usize {
        let [feeds, returns] = self.ends_before(place.as_ptr().addr() - self.text.as_ptr().addr());
        1 + feeds.max(returns)
    }

    pub(super) fn error(&self, remark: Remark) -> Error {
        self.error_at(remark.place.map(|place| self.line(place)), remark.message)
    }

    pub(super) fn error_at(&self, line: Option<usize>, message: String) -> Error {
        Error { file: self.file.clone(), line, message }
    }

    fn ends_before(&self, length: usize) -> [usize; 2] {
        // Counting in bytes lets the loop be vectorised.
        let count = |end: u8| {
            let within = |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte == end)).sum::<u8>();
            self.text()[..length].chunks(128).map(|chunk| usize::from(within(chunk))).sum::<usize>()
        };
        [self.passed[0] + count(b'\n'), self.passed[1] + count(b'\r')]
    }
}
