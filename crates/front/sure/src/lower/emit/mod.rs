//! Writes the kernel: its signature and entry condition here, and its parts in the modules below.

mod constants;
mod demand;
mod forms;
mod loops;
mod notes;
mod values;

use super::nest::Nest;
use super::statement::Placement;
use super::storage::Storage;
use super::types::Types;
use super::{Context, outputs};
use crate::Tensor;
use crate::facts::those;
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Builder, ExprId, Kernel, Note, Requirement, Role, Type, VarId,
};
use foldwork_poly::{Constraint, Polyhedron, Result, Undecided};
use loops::Site;
use values::Home;

pub(super) fn emit(
    context: &Context,
    types: &Types,
    nest: &Nest,
    storage: &Storage,
) -> Result<Kernel> {
    let mut arena = Arena::default();
    let columns = vec![arena.int(Type::I64, 0); context.counter(3 * context.rank() + 1)];
    let mut emitter = Emitter {
        context,
        types,
        nest,
        storage,
        placements: nest.statements.iter().map(|statement| statement.placement(context)).collect(),
        arena,
        columns,
        inputs: Vec::new(),
        outputs: Vec::new(),
        homes: Vec::new(),
        overflowed: false,
    };
    let params = emitter.signature();
    let requires = emitter.entry_condition()?;
    let mut body = Block::new();
    for tensor in 0..context.system.outputs.len() {
        emitter.clear_gaps(tensor, &mut body)?;
    }
    emitter.make_homes()?;
    emitter.body(&nest.body, &Site::top(), &mut body)?;
    if emitter.overflowed {
        return Err(Undecided::Overflow);
    }
    let (name, notes) = (context.options.name.clone(), notes::notes(context, nest, storage));
    let notes = notes.into_iter().map(Note::Remark).collect();
    Ok(Kernel { name, arena: emitter.arena, params, requires, body, notes, ..Kernel::default() })
}

struct Emitter<'a> {
    context: &'a Context<'a>,
    types: &'a Types<'a>,
    nest: &'a Nest,
    storage: &'a Storage,
    placements: Vec<Placement>,
    arena: Arena,
    /// The present value of each column.
    columns: Vec<ExprId>,
    /// `None` for one that is `iota`.
    inputs: Vec<Option<BufferId>>,
    outputs: Vec<BufferId>,
    /// One for each array.
    homes: Vec<Home>,
    overflowed: bool,
}

impl Emitter<'_> {
    fn signature(&mut self) -> Vec<VarId> {
        let (system, options) = (self.context.system, self.context.options);
        let mut params = Vec::new();
        for (position, parameter) in
            system.parameters.iter().enumerate().filter(|(_, each)| !each.derived)
        {
            let var = self.arena.new_var(&parameter.name, Type::I64);
            self.columns[system.rank() + position] = self.arena.var(var);
            params.push(var);
        }
        for (input, tensor) in system.inputs.iter().enumerate() {
            let shape =
                if options.scalar.contains(&tensor.name) { Vec::new() } else { self.shape(tensor) };
            let stored = !self.context.is_iota(input);
            self.inputs.push(
                stored.then(|| {
                    self.arena.new_buffer(&tensor.name, options.element, shape, Role::Input)
                }),
            );
        }
        for (output, tensor) in system.outputs.iter().enumerate() {
            let (ty, shape) = (self.types.of_output(output), self.shape(tensor));
            self.outputs.push(self.arena.new_buffer(&tensor.name, ty, shape, Role::Output));
        }
        params
    }

    fn shape(&mut self, tensor: &Tensor) -> Vec<ExprId> {
        tensor.extents.iter().map(|extent| self.form(extent)).collect()
    }

    fn entry_condition(&mut self) -> Result<Vec<Requirement>> {
        let facts = &self.context.facts;
        let mut clauses: Vec<Vec<Constraint>> =
            facts.known.constraints().iter().map(|each| vec![each.clone()]).collect();
        for sizes in &facts.excluded {
            let ways_out = sizes.constraints().iter().flat_map(Constraint::violations);
            clauses.push(those(ways_out, |way| Ok(!facts.known.and([way.clone()]).is_empty()?))?);
        }
        let requirement = |choices: Vec<Constraint>| {
            let text: Vec<String> =
                choices.iter().map(|choice| notes::relation(self.context, choice)).collect();
            let choices: Vec<Polyhedron> =
                choices.into_iter().map(|choice| Polyhedron::new(0, [choice])).collect();
            Requirement { condition: self.in_any(&choices), text: text.join(" or ") }
        };
        Ok(clauses.into_iter().map(requirement).collect())
    }

    /// Elements that no point writes are 0.
    fn clear_gaps(&mut self, tensor: usize, block: &mut Block) -> Result<()> {
        let sizes = outputs::sizes_with_gaps(self.context, tensor)?;
        let condition = self.in_any(&sizes);
        if sizes.is_empty() {
            return Ok(());
        }
        self.guarded(condition, &[], &Site::top(), block, |this, block| {
            this.clear(this.outputs[tensor], block);
            Ok(())
        })
    }

    fn clear(&mut self, buffer: BufferId, block: &mut Block) {
        let (ty, shape) = (self.arena[buffer].ty, self.arena[buffer].shape.clone());
        let (count, zero) = (self.product(&shape), self.arena.int(ty, 0));
        Builder::new(&mut self.arena, block)
            .parallel("element", count, |out, index| out.store(buffer, index, zero));
    }

    fn product(&mut self, factors: &[ExprId]) -> ExprId {
        let one = self.int(1);
        factors
            .iter()
            .fold(one, |product, &factor| self.arena.binary(BinaryOp::Mul, product, factor))
    }
}
