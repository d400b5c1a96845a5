//! The example in the manual.

use crate::gallery::docs;
use crate::harness::*;

#[test]
fn the_example_averages_along_a_row() {
    let manual = std::fs::read_to_string(docs().join("mfg.md")).unwrap();
    let example = manual.split("```").find_map(|block| block.strip_prefix("mfg")).unwrap();
    let spot = Picture::new(7, 1, |x, _| [if x == 3 { 100 } else { 0 }; 4]);
    let blues: Vec<u8> = Run::new(example).on(&spot).pixels.iter().map(|pixel| pixel[0]).collect();
    assert_eq!(blues, [0, 20, 20, 20, 20, 20, 0]);
}
