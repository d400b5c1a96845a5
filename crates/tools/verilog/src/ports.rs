//! Where tensors are read and written, and the faces' own arithmetic, which is done once at each port.

use crate::Blueprint;
use crate::arithmetic::Leaves;
use crate::array::Top;
use crate::datapath::Formula;
use crate::module::{Module, Signal, identifier};
use crate::shape::Shape;
use crate::sites::Place;
use foldwork_ir::Type;
use foldwork_poly::{Affine, Polyhedron};
use foldwork_schedule::design::compose;
use foldwork_sure::{Step, Tensor};

/// All the ports of one tensor, side by side in three vectors. Lane 0 has the lowest bits.
#[derive(Clone, Debug)]
pub struct Port {
    pub is_input: bool,
    /// Among the inputs or the outputs.
    pub tensor: usize,
    /// The vectors are `NAME_en`, `NAME_addr` and `NAME_data`.
    pub name: String,
    pub ty: Type,
    pub elements: u64,
    pub lanes: u32,
    pub address_bits: u32,
}

/// A tensor's ports, as they are added.
pub(crate) struct Lanes(Port);

impl Lanes {
    pub(crate) fn of_tensors(blueprint: &Blueprint, module: &mut Module) -> Vec<Lanes> {
        let mut stems = Module::default();
        let mut lanes = |is_input: bool, n: usize, tensor: &Tensor, ty: Type| {
            let (name, elements) =
                (stems.fresh(&identifier(&tensor.name)), tensor.shape.iter().product::<i64>());
            ["en", "addr", "data"]
                .iter()
                .for_each(|part| drop(module.fresh(&format!("{name}_{part}"))));
            let address_bits = Shape::below(elements).width();
            Lanes(Port {
                is_input,
                tensor: n,
                name,
                ty,
                elements: elements as u64,
                lanes: 0,
                address_bits,
            })
        };
        let inputs = blueprint.system.inputs.iter().zip(blueprint.inputs).enumerate();
        let mut all: Vec<Lanes> = inputs
            .map(|(n, (tensor, ty))| lanes(true, n, tensor, ty.unwrap_or(Type::I64)))
            .collect();
        let outputs = blueprint.system.outputs.iter().zip(blueprint.outputs).enumerate();
        all.extend(outputs.map(|(n, (tensor, &ty))| lanes(false, n, tensor, ty)));
        all
    }

    /// Adds a lane, and gives its part of the data.
    fn add(&mut self, module: &mut Module, enable: &str, address: &Signal) -> String {
        let Port { name, ty, lanes, address_bits, .. } = &mut self.0;
        let lane = std::mem::replace(lanes, *lanes + 1);
        let part = |width: u32| format!("[{}:{}]", (lane + 1) * width - 1, lane * width);
        module.assign(&format!("{name}_en[{lane}]"), enable);
        module
            .assign(&format!("{name}_addr{}", part(*address_bits)), &address.sized(*address_bits));
        format!("{name}_data{}", part(ty.bits()))
    }

    /// `None` for a tensor that needs no port.
    pub(crate) fn finish(self, module: &mut Module) -> Option<Port> {
        let Port { is_input, name, ty, lanes, address_bits, .. } = &self.0;
        let last = lanes.checked_sub(1)?;
        module.port(format!("output wire [{last}:0] {name}_en"));
        module.port(format!("output wire [{}:0] {name}_addr", lanes * address_bits - 1));
        module.port(format!(
            "{} wire [{}:0] {name}_data",
            if *is_input { "input " } else { "output" },
            lanes * ty.bits() - 1
        ));
        Some(self.0)
    }
}

fn row_major(tensor: &Tensor, subscripts: &[Affine]) -> Affine {
    subscripts
        .iter()
        .zip(&tensor.shape)
        .fold(Affine::default(), |position, (subscript, &extent)| position * extent + subscript)
}

/// In all of these, forms are over the columns of the place, and a port is enabled at `sites`.
impl Top<'_> {
    fn address(
        &mut self,
        lanes: usize,
        tensor: &Tensor,
        place: &Place,
        subscripts: &[Affine],
    ) -> Signal {
        let Port { name, elements, .. } = &self.lanes[lanes].0;
        let (hint, shape) = (format!("{name}_position"), Shape::below(*elements as i64));
        self.sites.value(&mut self.module, &hint, place, &row_major(tensor, subscripts), shape)
    }

    /// An element of an input, in the type of the arithmetic. That of an `iota` is its own address.
    pub(crate) fn read(
        &mut self,
        input: usize,
        place: &Place,
        sites: &Polyhedron,
        subscripts: &[Affine],
    ) -> Signal {
        let address =
            self.address(input, &self.parts.blueprint.system.inputs[input], place, subscripts);
        let Some(ty) = self.parts.blueprint.inputs[input] else { return address };
        let enable = self.sites.is_at(&mut self.module, place, sites);
        let hint = format!("{}_lane{}", self.lanes[input].0.name, self.lanes[input].0.lanes);
        let data = self.lanes[input].add(&mut self.module, &enable, &address);
        let stored = self.module.wire(&hint, Shape::whole(ty), data);
        self.module.convert(&hint, &stored, self.parts.datapath.inputs[input])
    }

    /// A face's formula at a point.
    fn evaluate(
        &mut self,
        hint: &str,
        formula: &Formula,
        (place, sites): (&Place, &Polyhedron),
        point: &[Affine],
        taps: Vec<Signal>,
    ) -> Signal {
        let mut leaves = Leaves { taps, ..Leaves::default() };
        for read in &formula.expr.reads {
            leaves.reads.push(self.read(
                read.tensor,
                place,
                sites,
                &compose(&read.subscripts, point),
            ));
        }
        for (step, &shape) in formula.steps.iter().zip(&formula.shapes) {
            if let Step::Index(form) = step {
                leaves.indices.push(self.sites.value(
                    &mut self.module,
                    &format!("{hint}_index"),
                    place,
                    &form.compose(point),
                    shape,
                ));
            }
        }
        self.module.evaluate(hint, formula, &leaves)
    }

    /// What an input face gives its variable at a point.
    pub(crate) fn face_value(
        &mut self,
        face: usize,
        place: &Place,
        sites: &Polyhedron,
        point: &[Affine],
    ) -> Signal {
        let hint = format!(
            "{}_face",
            self.parts.variable_name(self.parts.blueprint.system.input_faces[face].variable)
        );
        self.evaluate(
            &hint,
            &self.parts.datapath.input_faces[face],
            (place, sites),
            point,
            Vec::new(),
        )
    }

    /// Writes an output face's element for a point.
    pub(crate) fn write(
        &mut self,
        face: usize,
        place: &Place,
        sites: &Polyhedron,
        point: &[Affine],
        taps: Vec<Signal>,
    ) {
        let system = self.parts.blueprint.system;
        let target = &system.output_faces[face].target;
        let lanes = system.inputs.len() + target.tensor;
        let (hint, ty) = (format!("{}_value", self.lanes[lanes].0.name), self.lanes[lanes].0.ty);
        let value = self.evaluate(
            &hint,
            &self.parts.datapath.output_faces[face],
            (place, sites),
            point,
            taps,
        );
        let stored = self.module.convert(&hint, &value, Shape::whole(ty));
        let address = self.address(
            lanes,
            &system.outputs[target.tensor],
            place,
            &compose(&target.subscripts, point),
        );
        let enable = self.sites.is_at(&mut self.module, place, sites);
        let data = self.lanes[lanes].add(&mut self.module, &enable, &address);
        self.module.assign(&data, &stored.sized(ty.bits()));
    }
}
