//! Input and output faces, seen alike: where data crosses the domain's boundary, and which way.

use crate::schedule::dot;
use foldwork_diagnostic::Span;
use foldwork_poly::Polyhedron;
use foldwork_sure::System;
use std::fmt;

#[derive(Clone, Copy, Debug)]
pub struct Face<'a> {
    pub is_input: bool,
    /// The tensor that it declares, or else the first that it reads.
    pub tensor: Option<&'a str>,
    /// The variable that it feeds, or the first that it reads.
    pub variable: Option<&'a str>,
    pub region: &'a Polyhedron,
    /// Points away from the domain. An output's region that has no equality has none.
    pub normal: Option<&'a [i64]>,
    pub span: Span,
}

/// The inputs and then the outputs, each in declared order.
pub fn faces(system: &System) -> Vec<Face<'_>> {
    let variable = |n: usize| system.variables[n].name.as_str();
    let inputs = system.input_faces.iter().map(|face| Face {
        is_input: true,
        tensor: (face.input.or(face.value.reads.first().map(|read| read.tensor)))
            .map(|n| system.inputs[n].name.as_str()),
        variable: Some(variable(face.variable)),
        region: &face.region,
        normal: Some(&face.normal),
        span: face.span,
    });
    let outputs = system.output_faces.iter().map(|face| Face {
        is_input: false,
        tensor: Some(&system.outputs[face.target.tensor].name),
        variable: face.value.taps.first().map(|tap| variable(tap.variable)),
        region: &face.region,
        normal: face.normal.as_deref(),
        span: face.span,
    });
    inputs.chain(outputs).collect()
}

impl Face<'_> {
    /// `tau·n`
    pub fn flux(&self, tau: &[i64]) -> Option<i128> {
        Some(dot(tau, self.normal?))
    }

    /// The flux rule: time runs into the domain at an input, and out of it at an output.
    pub fn admits(&self, tau: &[i64]) -> bool {
        self.flux(tau).is_none_or(|flux| if self.is_input { flux < 0 } else { flux > 0 })
    }

    pub fn kind(&self) -> &'static str {
        if self.is_input { "input" } else { "output" }
    }
}

/// `X -> x` for an input, and `S <- s` for an output.
impl fmt::Display for Face<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [tensor, variable] = [self.tensor, self.variable].map(|name| name.unwrap_or("(const)"));
        write!(f, "{tensor} {} {variable}", if self.is_input { "->" } else { "<-" })
    }
}
