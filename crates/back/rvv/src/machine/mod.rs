//! Instructions on virtual registers, and the passes that make them fit the machine.
//!
//! A register may be written many times. Control is structured: a value that a loop carries is
//! first written before the loop.

mod allocate;
mod clean;
mod configure;
mod frame;
mod inst;
mod legalise;
mod live;
mod unwind;

pub(crate) use inst::{Arg, Avl, Class, Config, Inst, Kind, Label, Reg, Registers};
pub(crate) use legalise::fits_immediate;

pub(crate) struct Function {
    /// It ends with its result in `a0` or `fa0`, at an instruction of [`Kind::Return`].
    pub(crate) code: Vec<Inst>,
    pub(crate) registers: Registers,
    /// What [`Kind::Local`] may address.
    pub(crate) local_bytes: i64,
    pub(crate) labels: u32,
}

pub(crate) fn finish(function: Function) -> Vec<Inst> {
    let Function { mut code, mut registers, local_bytes, labels } = function;
    clean::drop_dead(&mut code);
    clean::forward_results(&mut code);
    clean::raise_additions(&mut code);
    let code = allocate::place_masks(configure::configure(code));
    let (code, slots) = allocate::allocate(code, &mut registers);
    legalise::legalise(frame::build(code, slots, local_bytes), labels)
}

/// Whether the vectors of `code`, none of which lives beyond it, all stay in registers.
pub(crate) fn vectors_fit(code: &[Inst]) -> bool {
    let mut code = code.to_vec();
    clean::forward_results(&mut code);
    allocate::vectors_fit(&allocate::place_masks(code))
}
