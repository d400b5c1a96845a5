//! Writes a systolic array as synthesisable Verilog-2005, and runs it in a simulator.
//!
//! The schedule crate's [`Design`] says which cells, links, buffers and ports there are. This crate
//! adds the widths, the arithmetic and the control, and decides nothing about time.
//!
//! | Part | Module |
//! |---|---|
//! | How wide each value is | `shape`, `datapath` |
//! | Wires, registers and instances, as text | `module`, `library` |
//! | Operations | `arithmetic`, `elementary` |
//! | The counters, and the site that each cell is at | `control`, `sites` |
//! | The cells, and the array with its ports | `cell`, `array`, `ports`, `late` |
//! | Simulation | `bench`, `simulator` |

mod arithmetic;
mod array;
mod bench;
mod cell;
mod control;
mod datapath;
mod elementary;
mod header;
mod late;
mod library;
mod limits;
mod module;
mod ports;
mod shape;
mod simulator;
mod sites;

pub use bench::{Moved, Outcome};
pub use ports::Port;
pub use simulator::{Error, Simulator};

use foldwork_diagnostic::Diagnostic;
use foldwork_ir::Type;
use foldwork_schedule::design::Design;
use foldwork_schedule::{Array, Linear};
use foldwork_sure::{System, Typing};

/// What is to be built.
#[derive(Clone, Copy)]
pub struct Blueprint<'a> {
    /// Begins the name of every module.
    pub name: &'a str,
    pub system: &'a System,
    pub typing: &'a Typing,
    pub linear: &'a Linear,
    pub array: &'a Array,
    /// How each input is stored. One that is `iota` has no type, and gets no port.
    pub inputs: &'a [Option<Type>],
    /// How each output is stored.
    pub outputs: &'a [Type],
}

#[derive(Clone, Debug)]
pub struct Verilog {
    pub text: String,
    /// The name of the top module.
    pub top: String,
    /// The steps from `start` to `done`, not counting stalls.
    pub cycles: u64,
    pub ports: Vec<Port>,
    /// About how many operations a simulator does in each step.
    effort: u64,
}

pub fn emit(blueprint: Blueprint) -> Result<Verilog, Diagnostic> {
    let design: &Design = blueprint.array.design.as_ref().map_err(Clone::clone)?;
    let cycles = limits::admit(&blueprint, design)?;
    let datapath = datapath::Datapath::new(&blueprint)?;
    let prefix = module::identifier(blueprint.name);
    let built = array::build(&blueprint, design, &datapath, &prefix)?;
    let top = format!("{prefix}_array");
    let header = header::write(&blueprint, design, &top, &built.ports);
    let text = [
        header,
        built.modules.join("\n"),
        library::used_by(&built.modules, &prefix),
        header::FOOTER.to_owned(),
    ];
    let text = text.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
    Ok(Verilog { text, top, cycles, ports: built.ports, effort: built.effort })
}
