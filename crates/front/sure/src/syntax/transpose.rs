//! The file that would have been written for an input whose axes are stored in reverse order.

use super::{File, Kind, Statement, Term};

impl File {
    pub(crate) fn transpose(&mut self, input: &str) {
        for statement in &mut self.statements {
            match statement {
                Statement::System(_, equations) => {
                    equations.iter_mut().for_each(|equation| equation.value.transpose(input));
                }
                Statement::Input(declared, face) => {
                    if let Some(declared) = declared.as_mut().filter(|it| it.name.text == input) {
                        declared.extents.reverse();
                    }
                    face.iter_mut().for_each(|(_, face)| face.value.transpose(input));
                }
                Statement::Output(.., value) => value.transpose(input),
                Statement::Parameter(..) | Statement::Tau(..) | Statement::Data(..) => {}
            }
        }
    }
}

impl Term {
    fn transpose(&mut self, input: &str) {
        match &mut self.kind {
            Kind::Number(_) | Kind::Name(_) => {}
            Kind::Negate(term) => term.transpose(input),
            Kind::Chain(first, rest) => {
                first.transpose(input);
                rest.iter_mut().for_each(|(_, term)| term.transpose(input));
            }
            Kind::Apply(_, terms) => terms.iter_mut().for_each(|term| term.transpose(input)),
            Kind::Subscript(name, subscripts) if name.text == input => subscripts.reverse(),
            Kind::Subscript(..) => {}
        }
    }
}
