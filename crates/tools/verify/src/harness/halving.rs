//! Makes the kernel run as on hardware that grants vl = ceil(AVL / 2) when AVL is between VLMAX and
//! twice that. qemu never does, so each `vsetvli` becomes a jump to code that asks for that length.

use super::objects::{instructions, output};
use super::protocol::Patch;
use super::{Harness, Objects};
use crate::Error;

const START: &str = "fw_verify_start";
const ROOM: &str = "fw_verify_room";
const DETOUR_WORDS: usize = 15;
/// How far `jal` goes.
const REACH: u64 = 1 << 20;

/// The text of two files to link before and after the user's: a mark, and room for the detours.
pub(super) fn bounds(objects: &Objects) -> (String, String) {
    let count = objects.words.iter().filter_map(|word| Request::decode(*word)).count();
    let bytes = 4 * DETOUR_WORDS * count + 4;
    let section = |name| format!(".section .text.{name}, \"axR\"\n.balign 4\n{name}:");
    (format!("{} unimp\n", section(START)), format!("{} .zero {bytes}\n", section(ROOM)))
}

impl Objects {
    pub(crate) fn asks_for_lengths(&self) -> bool {
        self.words.iter().any(|word| Request::decode(*word).is_some())
    }
}

impl Harness<'_> {
    /// None, if the kernel asks for no length.
    pub(crate) fn halving_patches(&self) -> Result<Vec<Patch>, Error> {
        let binutil = |name| {
            let mut tool = self.objects.toolchain.binutil(name);
            tool.arg(self.path("driver"));
            tool
        };
        let symbols = output(&mut binutil("nm"), "cannot list the linked kernel")?;
        let address = |name: &str| {
            let line = symbols.lines().find(|line| line.ends_with(name));
            line.and_then(|line| u64::from_str_radix(line.split(' ').next()?, 16).ok()).unwrap_or(0)
        };
        let (start, mut room) = (address(START), address(ROOM));
        let range = [format!("--start-address={start}"), format!("--stop-address={room}")];
        let listing = output(binutil("objdump").arg("-d").args(range), "cannot list the kernel")?;
        let mut patches = Vec::new();
        for (address, word) in instructions(&listing) {
            let Some(request) = Request::decode(word) else { continue };
            let end = room + 4 * DETOUR_WORDS as u64;
            if end - address >= REACH {
                continue;
            }
            patches.push(Patch { address, word: jump(address, room) });
            let words = request.detour().into_iter().chain([jump(end - 4, address + 4)]);
            patches.extend(
                (room..).step_by(4).zip(words).map(|(address, word)| Patch { address, word }),
            );
            room = end;
        }
        Ok(patches)
    }
}

/// A `vsetvli`, a `vsetivli` or a `vsetvl` that names a length.
#[derive(Clone, Copy)]
struct Request {
    word: u32,
    is_immediate: bool,
}

impl Request {
    fn decode(word: u32) -> Option<Request> {
        let names_length = word & 0x707f == 0x7057 && field(word, 15) != 0;
        names_length.then_some(Request { word, is_immediate: word >> 30 == 0b11 })
    }

    /// The same type of vector, for another destination and length register.
    fn with(self, granted: u32, wanted: u32) -> u32 {
        let vtype = self.word & if self.is_immediate { 0x3ff0_0000 } else { 0xfff0_0000 };
        vtype | wanted << 15 | granted << 7 | 0x7057
    }

    fn detour(self) -> [u32; DETOUR_WORDS - 1] {
        const SP: u32 = 2;
        let [granted, wanted, vtype] = [7, 15, 20].map(|at| field(self.word, at));
        let mut spare = (5..).filter(|register| ![granted, wanted, vtype].contains(register));
        let [most, length] = [(); 2].map(|()| spare.next().expect("three registers are taken"));
        [
            addi(SP, SP, -16),
            store(most, SP, 0),
            store(length, SP, 8),
            if self.is_immediate {
                addi(length, 0, wanted as i32)
            } else {
                addi(length, wanted, 0)
            },
            self.with(most, 0),
            skip_unless_below(most, length, 4),
            immediate(SLLI, most, most, 1),
            skip_unless_below(length, most, 2),
            addi(length, length, 1),
            immediate(SRLI, length, length, 1),
            self.with(granted, length),
            immediate(LD, most, SP, 0),
            immediate(LD, length, SP, 8),
            addi(SP, SP, 16),
        ]
    }
}

const ADDI: u32 = 0x0013;
const SLLI: u32 = 0x1013;
const SRLI: u32 = 0x5013;
const LD: u32 = 0x3003;

fn field(word: u32, at: u32) -> u32 {
    word >> at & 31
}

fn immediate(operation: u32, to: u32, from: u32, number: i32) -> u32 {
    (number as u32) << 20 | from << 15 | to << 7 | operation
}

fn addi(to: u32, from: u32, number: i32) -> u32 {
    immediate(ADDI, to, from, number)
}

/// `sd`, at an offset below 32.
fn store(register: u32, base: u32, offset: u32) -> u32 {
    register << 20 | base << 15 | offset << 7 | 0x3023
}

/// `bgeu`, past fewer than 7 instructions.
fn skip_unless_below(a: u32, b: u32, count: u32) -> u32 {
    b << 20 | a << 15 | (4 * (count + 1)) << 7 | 0x7063
}

fn jump(from: u64, to: u64) -> u32 {
    let offset = to.wrapping_sub(from) as u32;
    let bits = |low: u32, count: u32| offset >> low & ((1 << count) - 1);
    bits(20, 1) << 31 | bits(1, 10) << 21 | bits(11, 1) << 20 | bits(12, 8) << 12 | 0x6f
}
