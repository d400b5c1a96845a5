//! The stretch of a text that is in memory, as UTF-8, and the line at which it starts.

use crate::Error;
use crate::tape::Tape;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Decoder;

/// The bytes that are read at once, which stay in the cache while they are decoded.
const READ: usize = 1 << 18;

pub(super) struct Window {
    pub(super) file: String,
    tape: Tape,
    decoder: Option<Decoder>,
    raw: Vec<u8>,
    text: String,
    /// The text runs to the end of the file.
    pub(super) is_last: bool,
    /// The line feeds and the carriage returns before it.
    passed: [usize; 2],
    /// So many lines at its end are held back, since they may be the file's last.
    skip_last: usize,
}

impl Window {
    pub(super) fn new(tape: Tape, skip_last: usize) -> Window {
        let (file, raw, text) = (tape.location.file_name(), vec![0; READ], String::new());
        Window { file, tape, decoder: None, raw, text, is_last: false, passed: [0; 2], skip_last }
    }

    pub(super) fn text(&self) -> &[u8] {
        let mut text = self.text.as_bytes();
        for _ in 0..self.skip_last.min(text.len()) {
            text = &text[..line_start(text.trim_ascii_end())];
        }
        text
    }

    /// Reads until it has `length` bytes or the file ends.
    pub(super) fn fill(&mut self, length: usize) -> Result<(), Error> {
        while self.text.len() < length && !self.is_last {
            let count = self.tape.fill(&mut self.raw).map_err(|e| Error::new(&self.file, e))?;
            self.is_last = count < READ;
            let decoder = self.decoder.get_or_insert_with(|| {
                let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
                detector.feed(&self.raw[..count.min(READ / 8)], false);
                // A header has few letters to go by, so the domain tips the guess towards Windows-1252.
                detector.guess(Some(b"uk"), Utf8Detection::Allow).new_decoder()
            });
            let room =
                self.text.try_reserve(decoder.max_utf8_buffer_length(count).unwrap_or(usize::MAX));
            room.map_err(|_| Error::new(&self.file, "there is not enough memory for one row"))?;
            let _ = decoder.decode_to_string(&self.raw[..count], &mut self.text, self.is_last);
        }
        Ok(())
    }

    pub(super) fn skip_lines(&mut self, mut count: usize) -> Result<(), Error> {
        while count > 0 && !(self.is_last && self.text.is_empty()) {
            self.fill(READ)?;
            let end = if self.text.contains('\n') { '\n' } else { '\r' };
            let lines = self.text.split_inclusive(end).take(count);
            let length =
                lines.inspect(|line| count -= usize::from(line.ends_with(end))).map(str::len).sum();
            self.advance(length);
        }
        Ok(())
    }

    /// Moves past some bytes, which end a row or a cell.
    pub(super) fn advance(&mut self, length: usize) {
        self.passed = self.ends_before(length);
        self.text.drain(..length);
    }

    /// Where a slice of the text starts.
    pub(super) fn offset(&self, place: &[u8]) -> usize {
        place.as_ptr().addr() - self.text.as_ptr().addr()
    }

    pub(super) fn line(&self, place: &[u8]) -> usize {
        let [feeds, returns] = self.ends_before(self.offset(place));
        1 + if feeds > 0 { feeds } else { returns }
    }

    pub(super) fn refuse(&self, place: &[u8], message: String) -> Error {
        Error { file: self.file.clone(), line: Some(self.line(place)), message }
    }

    /// The option that leaves out a row and all below it, if those are few.
    pub(super) fn skip_last_from(&self, row: &[u8]) -> Option<String> {
        let lines = self.text[self.offset(row)..].split(['\r', '\n']);
        let count = lines.filter(|line| !line.trim_ascii().is_empty()).take(50).count();
        (self.is_last && count < 50).then(|| format!("--skip-last {count}"))
    }

    fn ends_before(&self, length: usize) -> [usize; 2] {
        // Counting in bytes lets the loop be vectorised.
        let count = |end: u8| {
            let within = |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte == end)).sum::<u8>();
            self.text.as_bytes()[..length]
                .chunks(128)
                .map(|chunk| usize::from(within(chunk)))
                .sum::<usize>()
        };
        [self.passed[0] + count(b'\n'), self.passed[1] + count(b'\r')]
    }
}

/// Where the last line of a text starts.
pub(super) fn line_start(text: &[u8]) -> usize {
    text.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |at| at + 1)
}
