//! Counts instructions retired. qemu has no counter of its own, and its trace of single steps is
//! hundreds of times slower than a run, so each basic block adds its length to `tp`, a register
//! that the calling convention keeps from every kernel.

use std::fmt::Write;

/// The most that one `addi` adds, with room for an instruction that counts twice.
const LONGEST_RUN: u32 = 2040;

/// `assembly` has one statement a line. Of its pseudo-instructions only `lla` and `jump` expand.
pub(crate) fn instrument(assembly: &str) -> String {
    let mut text = String::with_capacity(assembly.len() * 5 / 4);
    let mut run = 0;
    for line in assembly.lines() {
        let word = line.split_whitespace().next().unwrap_or("#");
        let is_label = word.ends_with(':');
        if !is_label && !word.starts_with(['.', '#']) {
            run += if matches!(word, "lla" | "jump") { 2 } else { 1 };
        }
        let leaves = word.starts_with(['b', 'j']) || matches!(word, "ret" | "call");
        if run > 0 && (is_label || leaves || run >= LONGEST_RUN) {
            let _ = writeln!(text, "addi tp, tp, {}", std::mem::take(&mut run));
        }
        text.extend([line, "\n"]);
    }
    text
}
