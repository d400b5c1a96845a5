//! The points at which a system has no meaning: overlaps, undefined reads, subscripts out of range.
//!
//! At given sizes each is an error. With the sizes as columns, they give the sizes to refuse.

use crate::model::commas;
use crate::{Element, Expr, System, Tap, Tensor};
use foldwork_diagnostic::Diagnostic;
use foldwork_poly::{Affine, Constraint, Polyhedron, Result};

pub(crate) struct Hazard<'a> {
    /// There is at least one, and none is empty.
    pub(crate) pieces: Vec<Polyhedron>,
    kind: Kind<'a>,
}

enum Kind<'a> {
    Overlap {
        equations: [usize; 2],
    },
    Undefined(&'a Tap),
    Ambiguous {
        tap: &'a Tap,
        faces: [usize; 2],
    },
    /// With a tap, the element is on an input face, and the points are those of its reader.
    OutOfRange {
        element: &'a Element,
        tensor: &'a Tensor,
        through: Option<&'a Tap>,
    },
}

pub(crate) fn hazards<'a>(system: &'a System, sizes: &Polyhedron) -> Result<Vec<Hazard<'a>>> {
    let mut finder = Finder { system, sizes, found: Vec::new() };
    for variable in &system.variables {
        for equations in pairs(&variable.equations) {
            let [first, second] = equations.map(|n| &system.equations[n].domain);
            finder.add(Kind::Overlap { equations }, [first.intersect(second)], &[])?;
        }
    }
    for equation in &system.equations {
        finder.value(&equation.value, &equation.domain)?;
    }
    for face in &system.output_faces {
        finder.value(&face.value, &face.region)?;
        let (element, tensor) = (&face.target, &system.outputs[face.target.tensor]);
        let outside = escapes(&face.region, element, tensor, &[]);
        finder.add(Kind::OutOfRange { element, tensor, through: None }, outside, &[])?;
    }
    Ok(finder.found)
}

fn pairs(items: &[usize]) -> impl Iterator<Item = [usize; 2]> {
    (0..items.len())
        .flat_map(move |second| (0..second).map(move |first| [items[first], items[second]]))
}

/// What keeps subscripts within a tensor.
pub(crate) fn in_range(subscripts: &[Affine], tensor: &Tensor) -> Vec<Constraint> {
    let axes = subscripts.iter().zip(&tensor.extents);
    axes.flat_map(|(at, extent)| [Constraint::ge(at, 0), Constraint::lt(at, extent)]).collect()
}

fn escapes(
    region: &Polyhedron,
    element: &Element,
    tensor: &Tensor,
    map: &[Affine],
) -> Vec<Polyhedron> {
    let rules = in_range(&element.subscripts, tensor);
    rules.iter().map(|rule| region.and(rule.compose(map).violations())).collect()
}

struct Finder<'a, 'b> {
    system: &'a System,
    sizes: &'b Polyhedron,
    found: Vec<Hazard<'a>>,
}

impl<'a> Finder<'a, '_> {
    fn value(&mut self, value: &'a Expr, region: &Polyhedron) -> Result<()> {
        for element in &value.reads {
            let tensor = &self.system.inputs[element.tensor];
            let outside = escapes(region, element, tensor, &[]);
            self.add(Kind::OutOfRange { element, tensor, through: None }, outside, &[])?;
        }
        value.taps.iter().try_for_each(|tap| self.tap(tap, region))
    }

    /// A face counts only at the points that are read from it.
    fn tap(&mut self, tap: &'a Tap, region: &Polyhedron) -> Result<()> {
        let system = self.system;
        let variable = &system.variables[tap.variable];
        let lands = |definition| system.defined(definition).0.preimage(&tap.map);
        let defined: Vec<Polyhedron> = system.definitions(tap.variable).map(lands).collect();
        self.add(Kind::Undefined(tap), [region.clone()], &defined)?;
        let (computed, on_faces) = defined.split_at(variable.equations.len());
        let mut reached: Vec<(usize, &Polyhedron)> = Vec::new();
        for (&face, on_face) in variable.input_faces.iter().zip(on_faces) {
            let readers = region.intersect(on_face);
            if readers.intersect(self.sizes).is_empty()? {
                continue;
            }
            for &(other, on_other) in &reached {
                let kind = Kind::Ambiguous { tap, faces: [other, face] };
                self.add(kind, [readers.intersect(on_other)], computed)?;
            }
            reached.push((face, on_face));
            for element in &system.input_faces[face].value.reads {
                let tensor = &system.inputs[element.tensor];
                let outside = escapes(&readers, element, tensor, &tap.map);
                self.add(
                    Kind::OutOfRange { element, tensor, through: Some(tap) },
                    outside,
                    computed,
                )?;
            }
        }
        Ok(())
    }

    /// Records the points of `sets` that lie in none of `except`, if there are any.
    fn add(
        &mut self,
        kind: Kind<'a>,
        sets: impl IntoIterator<Item = Polyhedron>,
        except: &[Polyhedron],
    ) -> Result<()> {
        let mut pieces = Vec::new();
        for set in sets {
            pieces.extend(set.intersect(self.sizes).subtract(except)?);
        }
        if !pieces.is_empty() {
            self.found.push(Hazard { pieces, kind });
        }
        Ok(())
    }
}

impl Hazard<'_> {
    /// The error, with the first point at which it arises. The sizes must be numbers.
    pub(super) fn report(&self, system: &System) -> Result<Diagnostic> {
        let firsts: Vec<_> = self.pieces.iter().map(Polyhedron::first).collect::<Result<_>>()?;
        let point = firsts.into_iter().flatten().min().unwrap_or_default();
        let at = |point: &[i64]| format!("at ({}) = ({})", system.indices.join(","), commas(point));
        let read = |tap: &Tap| system.describe(tap.variable, &tap.at(&point));
        Ok(match self.kind {
            Kind::Overlap { equations } => {
                let [first, second] = equations.map(|n| &system.equations[n]);
                let both = system.describe(first.variable, &point);
                Diagnostic::error(format!("equations overlap: two of them define {both}"))
                    .at(second.span)
                    .label(first.span, "the other")
            }
            Kind::Undefined(tap) => {
                Diagnostic::error(format!("no equation or input face defines {}", read(tap)))
                    .label(tap.span, format!("read {}", at(&point)))
            }
            Kind::Ambiguous { tap, faces } => {
                Diagnostic::error(format!("two input faces define {}", read(tap)))
                    .label(tap.span, format!("read {}", at(&point)))
                    .label(system.input_faces[faces[0]].span, "one")
                    .label(system.input_faces[faces[1]].span, "the other")
            }
            Kind::OutOfRange { element, tensor, through } => {
                let point = through.map_or(point.clone(), |tap| tap.at(&point));
                let subscripts =
                    element.subscripts.iter().map(|form| format!("[{}]", form.at(&point)));
                let shape: String =
                    tensor.shape.iter().map(|extent| format!("[{extent}]")).collect();
                let (name, subscripts) = (&tensor.name, subscripts.collect::<String>());
                Diagnostic::error(format!("{name}{subscripts} is out of range"))
                    .label(element.span, at(&point))
                    .label(tensor.span, format!("`{name}` has shape {shape}"))
            }
        })
    }
}
