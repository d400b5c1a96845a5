//! The comment at the top of the file, which is the data sheet of the array.

use crate::module::identifier;
use crate::{Blueprint, Port};
use foldwork_poly::Affine;
use foldwork_schedule::design::Design;
use foldwork_schedule::joined;
use foldwork_schedule::notation::tuple;
use foldwork_sure::{Binary, Node, System};

pub(crate) const FOOTER: &str = "`default_nettype wire\n";

const PROTOCOL: &str = "\
// All registers change on the rising edge of clk. A step is a cycle with busy high and stall low.
//
//   rst    in   Synchronous, active high. Hold it for a cycle before the first run.
//   start  in   While busy is low, begins a run: busy is high from the next cycle.
//   stall  in   Freezes the array for this cycle: inputs are ignored, and outputs must not be taken.
//   busy   out  High until the end of the last step.
//   done   out  High from then until the next start.
//
// A tensor T has some lanes, side by side in three vectors, with lane 0 in the lowest bits.
//
//   T_en    out  The lane moves a word in this step.
//   T_addr  out  The element's row-major position.
//   T_data       An input's element must be here in that same cycle; raise stall until it is.
//                An output's element is here in that cycle, to be stored at its end.
//
// T_en and T_addr depend on registers alone, so stall may depend on them.
";

/// Lint would have each module in a file of its own.
const DIRECTIVES: &str = "/* verilator lint_off DECLFILENAME */\n`default_nettype none\n";

pub(crate) fn write(blueprint: &Blueprint, design: &Design, top: &str, ports: &[Port]) -> String {
    let Blueprint { system, linear, array, typing, .. } = *blueprint;
    let (indices, layout) = (indices(system), &design.layout);
    let sizes = system
        .parameters
        .iter()
        .map(|each| format!(", {} = {}", identifier(&each.name), each.value));
    let offsets =
        linear.shifted(system).map(|(name, steps)| format!(", {} {steps:+}", identifier(name)));
    let cell =
        layout.axes.iter().map(|axis| Affine::new(&axis.row[..], -axis.origin).display(&indices));
    let tiles = match layout.is_tiled() {
        true => format!(
            ", cut into {} tiles that start {} steps apart",
            joined(layout.axes.iter().map(|axis| axis.tiles), " x "),
            layout.interval
        ),
        false => String::new(),
    };
    let mut text = format!(
        "// Module {top}: a systolic array, written by Foldwork.\n//\n\
         // Arithmetic in {}{}.\n\
         // Schedule tau = {}{}, projected along {}.\n\
         // Point ({}) is in cell ({}){tiles}.\n\
         // It has {} cells, and a run takes {} steps.\n//\n{PROTOCOL}//\n",
        typing.element,
        joined(sizes, ""),
        tuple(&linear.tau),
        joined(offsets, ""),
        tuple(&array.projection.direction),
        indices.join(","),
        joined(cell, ", "),
        array.cells,
        design.cycles(),
    );
    for Port { is_input, tensor, name, ty, lanes, address_bits, .. } in ports {
        let (kind, tensors) =
            if *is_input { ("Input ", &system.inputs) } else { ("Output", &system.outputs) };
        let shape = joined(tensors[*tensor].shape.iter().map(|extent| format!("[{extent}]")), "");
        text += &format!(
            "//   {kind} {name}{shape}: lanes {lanes}, data {ty}, address bits {address_bits}\n"
        );
    }
    for (tensor, _) in system.inputs.iter().zip(blueprint.inputs).filter(|(_, ty)| ty.is_none()) {
        text += &format!(
            "//   Input  {} is iota, so the array counts it, and it has no port.\n",
            identifier(&tensor.name)
        );
    }
    format!("{text}\n{DIRECTIVES}")
}

fn indices(system: &System) -> Vec<String> {
    system.indices.iter().map(|index| identifier(index)).collect()
}

/// An equation, written out from the model so that no text of the user's gets into a comment.
pub(crate) fn equation_text(system: &System, equation: usize) -> String {
    const LONGEST: usize = 200;
    let (equation, indices) = (&system.equations[equation], indices(system));
    let forms = |forms: &[Affine], between: &str| {
        joined(forms.iter().map(|form| form.display(&indices).replace(' ', "")), between)
    };
    // Each with whether it needs brackets as an operand.
    let mut texts: Vec<(String, bool)> = Vec::new();
    for node in &equation.value.nodes {
        let bare = |n: usize| &texts[n].0;
        let operand =
            |n: usize| if texts[n].1 { format!("({})", bare(n)) } else { bare(n).clone() };
        let infix = |a: usize, sign: &str, b: usize| {
            (format!("{} {sign} {}", operand(a), operand(b)), true)
        };
        let (text, is_infix) = match *node {
            Node::Binary(Binary::Add, a, b) => infix(a, "+", b),
            Node::Binary(Binary::Sub, a, b) => infix(a, "-", b),
            Node::Binary(Binary::Mul, a, b) => infix(a, "*", b),
            Node::Binary(Binary::Div, a, b) => infix(a, "/", b),
            Node::Binary(op, a, b) => {
                (format!("{}({}, {})", format!("{op:?}").to_lowercase(), bare(a), bare(b)), false)
            }
            Node::Unary(op, a) => (
                format!("{}({})", format!("{op:?}").to_lowercase().replace("neg", "-"), bare(a)),
                false,
            ),
            Node::Select(c, a, b) => {
                (format!("select({}, {}, {})", bare(c), bare(a), bare(b)), false)
            }
            Node::Number(number) => {
                (format!("{number:?}").trim_end_matches(".0").to_owned(), false)
            }
            Node::Parameter(n) => (identifier(&system.parameters[n].name), false),
            Node::Index(axis) => (indices[axis].clone(), false),
            Node::Tap(n) => {
                let tap = &equation.value.taps[n];
                (
                    format!(
                        "{}({})",
                        identifier(&system.variables[tap.variable].name),
                        forms(&tap.map, ",")
                    ),
                    false,
                )
            }
            Node::Read(n) => {
                let read = &equation.value.reads[n];
                (
                    format!(
                        "{}[{}]",
                        identifier(&system.inputs[read.tensor].name),
                        forms(&read.subscripts, "][")
                    ),
                    false,
                )
            }
        };
        texts.push((
            if text.len() > LONGEST { format!("{}...", &text[..LONGEST]) } else { text },
            is_infix,
        ));
    }
    let value = texts.pop().unwrap_or_default().0;
    format!(
        "{}({}) = {value}",
        identifier(&system.variables[equation.variable].name),
        indices.join(",")
    )
}
