//! The outputs that are written after the cells have finished, and the memories that they read.

use crate::array::Top;
use crate::control::{Counter, advance};
use crate::module::{Signal, TRUE, identifier, literal, range};
use crate::shape::Shape;
use crate::sites::Place;
use foldwork_ir::Value;
use foldwork_poly::{Affine, Polyhedron};
use foldwork_schedule::design::{LateOutput, LateTap, compose};
use foldwork_sure::Tap;

impl Top<'_> {
    pub(crate) fn declare_holds(&mut self) {
        for hold in &self.parts.design.holds {
            if self.holds.is_empty() {
                self.module.comment(
                    "What is kept for the outputs that come after the last step of the cells.",
                );
            }
            let name =
                self.module.fresh(&format!("{}_held", self.parts.variable_name(hold.variable)));
            let width = self.parts.datapath.variables[hold.variable].width();
            self.module.line(&format!("reg {}{name} [0:{}];", range(width), hold.words - 1), "");
            self.holds.push(name);
        }
    }

    /// The word of a hold for the value at a point.
    fn word(&mut self, n: usize, place: &Place, point: &[Affine]) -> String {
        let hold = &self.parts.design.holds[n];
        let (hint, shape) = (format!("{}_position", self.holds[n]), Shape::below(hold.words));
        let address =
            self.sites.value(&mut self.module, &hint, place, &hold.address.compose(point), shape);
        format!("{}[{}]", self.holds[n], address.sized(shape.width()))
    }

    pub(crate) fn hold(&mut self, n: usize, place: &Place, sites: &Polyhedron, value: &Signal) {
        let word = self.word(n, place, &self.parts.design.layout.point);
        let enable = self.sites.is_at(&mut self.module, place, sites);
        let value =
            value.sized(self.parts.datapath.variables[self.parts.design.holds[n].variable].width());
        self.module.in_each_step(
            format!("if ({enable}) {word} <= {value};"),
            &format!("{enable} {word} {value}"),
        );
    }

    pub(crate) fn add_late_outputs(&mut self) {
        let (system, design) = (self.parts.blueprint.system, self.parts.design);
        let mut first = design.steps;
        for output in &design.late_outputs {
            let face = &system.output_faces[output.face];
            let name = identifier(&system.outputs[face.target.tensor].name);
            self.module.comment(&format!(
                "Where {name} goes out, a point in each step from cycle {first}."
            ));
            let place = self.walk(&name, output, first);
            let point: Vec<Affine> = output
                .bounds
                .iter()
                .enumerate()
                .map(|(axis, (low, _))| Affine::column(axis) + *low)
                .collect();
            let taps = face
                .value
                .taps
                .iter()
                .zip(&output.taps)
                .map(|(tap, late)| self.late_tap(tap, late, &place, &point))
                .collect();
            self.write(output.face, &place, &face.region.preimage(&point), &point, taps);
            first += output.steps;
        }
    }

    /// Counters that go through the box of an output's points, from a cycle on.
    fn walk(&mut self, name: &str, output: &LateOutput, first: u64) -> Place {
        let cycle = &self.sites.cycle;
        let (now, width) = (&cycle.text, cycle.shape.width());
        let begun = if first == 0 {
            String::new()
        } else {
            format!(" && {now} >= {}", literal(first.into(), width))
        };
        let is_on =
            format!("busy{begun} && {now} < {}", literal((first + output.steps).into(), width));
        let is_on = self.module.wire(&format!("{name}_turn"), Shape::FLAG, is_on).text;
        let (mut counters, mut coordinates) = (Vec::new(), Vec::new());
        for (column, (low, high)) in output.bounds.iter().enumerate() {
            let count = high - low + 1;
            if count == 1 {
                coordinates.push(Signal::of(Value::from(0i64)));
                continue;
            }
            let register =
                self.module.declare("reg", &format!("{name}_point{column}"), Shape::below(count));
            counters.push(Counter { name: register.text.clone(), column, count });
            coordinates.push(register);
        }
        if !counters.is_empty() {
            let resets: String = counters
                .iter()
                .map(|each| format!("      {} <= {}'d0;\n", each.name, each.width()))
                .collect();
            let moves = advance(&counters, "      ");
            let text = format!(
                "always @(posedge clk)\n    if (!busy) begin\n{resets}    end else if (step && {is_on}) begin\n{moves}    end"
            );
            self.module.line(&text, &text);
        }
        Place::Walk(coordinates, is_on)
    }

    fn late_tap(&mut self, tap: &Tap, late: &LateTap, place: &Place, point: &[Affine]) -> Signal {
        let (read, shape) = (compose(&tap.map, point), self.parts.datapath.variables[tap.variable]);
        let (hint, mut cases) =
            (format!("{}_late", self.parts.variable_name(tap.variable)), Vec::new());
        for (face, points) in &late.faces {
            let points = points.preimage(point);
            cases.push((
                self.sites.holds(&mut self.module, place, &points),
                self.face_value(*face, place, &points, &read),
            ));
        }
        if let Some(hold) = late.hold {
            let word = self.word(hold, place, &read);
            cases.push((TRUE.to_owned(), self.module.wire(&hint, shape, word)));
        }
        self.module.choice(&hint, shape, &cases)
    }
}
