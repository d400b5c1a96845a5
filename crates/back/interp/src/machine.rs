//! Runs a plan.

use crate::Error;
use crate::plan::{Body, Step, regrouped};
use crate::tree::Tree;
use foldwork_ir::{
    Arena, Arguments, BufferId, CallError, Expr, ExprId, Fold, Kernel, Range, Role, Stmt, Value,
};

/// Fills a new buffer, so that a use of its unspecified contents shows in the result.
const POISON: u8 = 0x7b;

/// It runs on one thread, but cuts work up as if for several, so that it judges that too.
const THREADS: i64 = 3;

enum Memory<'a> {
    Input(&'a [u8]),
    Output(&'a mut [u8]),
    Own(Vec<u8>),
}

pub(crate) struct Machine<'a> {
    arena: &'a Arena,
    /// The latest value of each expression, variable and buffer.
    values: Vec<Value>,
    vars: Vec<Value>,
    memory: Vec<Memory<'a>>,
    stops: fn() -> bool,
}

type Outcome<T = ()> = Result<T, Error>;

impl<'a> Machine<'a> {
    /// The arguments have passed the kernel's check.
    pub(crate) fn new(
        kernel: &'a Kernel,
        arguments: &'a mut Arguments,
        stops: fn() -> bool,
    ) -> Machine<'a> {
        let arena = &kernel.arena;
        let mut vars = vec![false.into(); arena.var_count()];
        for (param, &value) in kernel.params.iter().zip(&arguments.params) {
            vars[param.index()] = value;
        }
        if let Some(threads) = kernel.threads {
            vars[threads.index()] = THREADS.into();
        }
        let (mut inputs, mut outputs) = (arguments.inputs.iter(), arguments.outputs.iter_mut());
        let memory = arena.buffers().map(|(_, buffer)| match &buffer.role {
            Role::Input => Memory::Input(inputs.next().expect("the inputs were counted")),
            Role::Output => Memory::Output(outputs.next().expect("the outputs were counted")),
            Role::Temp => Memory::Own(Vec::new()),
            Role::Table(values) => {
                let bytes =
                    |value: &Value| value.bits().to_le_bytes().into_iter().take(buffer.ty.bytes());
                Memory::Own(values.iter().flat_map(bytes).collect())
            }
        });
        Machine {
            arena,
            values: vec![false.into(); arena.expr_count()],
            vars,
            memory: memory.collect(),
            stops,
        }
    }

    pub(crate) fn block(&mut self, steps: &[Step]) -> Outcome {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn body(&mut self, body: &Body) -> Outcome {
        self.block(&body.steps)?;
        self.evaluate(&body.after)
    }

    fn step(&mut self, step: &Step) -> Outcome {
        self.evaluate(&step.nodes)?;
        match *step.stmt {
            Stmt::Let { var, value } => self.vars[var.index()] = self.value(value),
            Stmt::Alloc(buffer) => self.allocate(buffer)?,
            Stmt::Store { buffer, index, value } => {
                self.store(buffer, self.value(index).as_int(), self.value(value))?
            }
            Stmt::Sort { buffer, start, stride, count } => {
                let start = self.value(start).as_int();
                self.sort(
                    buffer,
                    (0..count).map(|n| start + i128::from(n) * i128::from(stride)).collect(),
                )?;
            }
            Stmt::If { condition, ref results, .. } => {
                let holds = self.value(condition).is_true();
                self.body(&step.bodies[usize::from(!holds)])?;
                for join in results {
                    self.vars[join.var.index()] = self.value(join.value(holds));
                }
            }
            Stmt::Require(ref requirement) => {
                if !self.value(requirement.condition).is_true() {
                    return Err(Error::Call(CallError::Unmet(requirement.text.clone())));
                }
            }
            Stmt::Parallel(ref each) => {
                // Backwards, so that iterations which wrongly rely on their order give a wrong result.
                for index in self.indices(each.range).rev() {
                    self.vars[each.range.index.index()] = index;
                    self.body(&step.bodies[0])?;
                }
            }
            Stmt::Fold(ref fold) => self.fold(fold, step)?,
        }
        Ok(())
    }

    fn fold(&mut self, fold: &Fold, step: &Step) -> Outcome {
        let seeds: Vec<Value> = fold.states.iter().map(|state| self.value(state.seed)).collect();
        let mut trees: Vec<_> = regrouped(self.arena, fold)
            .map(|sum| (sum, Tree::new(sum.op, self.arena.ty(sum.term))))
            .collect();
        for (state, &seed) in fold.states.iter().zip(&seeds) {
            self.vars[state.var.index()] = seed;
        }
        for index in self.indices(fold.range) {
            self.vars[fold.range.index.index()] = index;
            self.body(&step.bodies[0])?;
            for (sum, tree) in &mut trees {
                tree.add(self.value(sum.term));
            }
            for state in &fold.states {
                self.vars[state.var.index()] = self.value(state.next);
            }
            if fold.exit.is_some_and(|exit| self.value(exit).is_true()) {
                break;
            }
            if fold.exit.is_some() && index.bits() % 64 == 63 && (self.stops)() {
                return Err(Error::Stopped);
            }
        }
        for state in &fold.states {
            self.vars[state.result.index()] = self.vars[state.var.index()];
        }
        for (sum, tree) in trees {
            self.vars[fold.states[sum.state].result.index()] = tree.finish(seeds[sum.state]);
        }
        Ok(())
    }

    fn indices(&self, range: Range) -> impl DoubleEndedIterator<Item = Value> + use<> {
        let ty = self.arena[range.index].ty;
        let end = |id| self.value(id).as_int() as i64;
        (end(range.start)..end(range.end)).map(move |n| Value::int(ty, n))
    }

    fn evaluate(&mut self, nodes: &[ExprId]) -> Outcome {
        for &id in nodes {
            self.values[id.index()] = match self.arena[id] {
                Expr::Var(var) => self.vars[var.index()],
                Expr::Load(buffer, index) => self.load(buffer, self.value(index).as_int())?,
                expr => match expr.apply(|operand| Some(self.value(operand))) {
                    Some(value) => value,
                    None => return Err(Error::UnfixedVScale),
                },
            };
        }
        Ok(())
    }

    #[inline]
    fn value(&self, id: ExprId) -> Value {
        self.values[id.index()]
    }

    fn allocate(&mut self, id: BufferId) -> Outcome {
        let buffer = &self.arena[id];
        let mut length = buffer.ty.bytes();
        for &extent in &buffer.shape {
            let extent = usize::try_from(self.value(extent).as_int());
            length = length.saturating_mul(
                extent.map_err(|_| Error::Call(CallError::Shape(buffer.name.clone())))?,
            );
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length).map_err(|_| Error::OutOfMemory(buffer.name.clone()))?;
        bytes.resize(length, POISON);
        self.memory[id.index()] = Memory::Own(bytes);
        Ok(())
    }

    fn load(&self, buffer: BufferId, index: i128) -> Outcome<Value> {
        let bytes: &[u8] = match &self.memory[buffer.index()] {
            Memory::Input(bytes) => bytes,
            Memory::Output(bytes) => bytes,
            Memory::Own(bytes) => bytes,
        };
        let value = usize::try_from(index)
            .ok()
            .and_then(|index| Value::read(self.arena[buffer].ty, bytes, index));
        value.ok_or_else(|| self.out_of_range(buffer, index))
    }

    fn store(&mut self, buffer: BufferId, index: i128, value: Value) -> Outcome {
        let bytes: &mut [u8] = match &mut self.memory[buffer.index()] {
            Memory::Input(_) => unreachable!("a verified kernel writes no input"),
            Memory::Output(bytes) => bytes,
            Memory::Own(bytes) => bytes,
        };
        let stored = usize::try_from(index).ok().and_then(|index| value.write(bytes, index));
        stored.ok_or_else(|| self.out_of_range(buffer, index))
    }

    fn sort(&mut self, buffer: BufferId, indices: Vec<i128>) -> Outcome {
        let mut values: Vec<Value> =
            indices.iter().map(|&index| self.load(buffer, index)).collect::<Outcome<_>>()?;
        if self.arena[buffer].ty.is_float() {
            values.sort_by(|a, b| {
                a.is_nan().cmp(&b.is_nan()).then(a.as_f64().total_cmp(&b.as_f64()))
            });
        } else {
            values.sort_by_key(|value| value.as_int());
        }
        indices
            .into_iter()
            .zip(values)
            .try_for_each(|(index, value)| self.store(buffer, index, value))
    }

    fn out_of_range(&self, buffer: BufferId, index: i128) -> Error {
        Error::OutOfRange { buffer: self.arena[buffer].name.clone(), index }
    }
}
