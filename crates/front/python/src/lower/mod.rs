//! Lowering, by running the function on symbols. Each variable holds a [`Value`] made of IR
//! expressions, and only stores, loops and the branches around them become statements.
//!
//! No IR operation traps, so an exception is a number that flows beside the variables: see `faults`.

mod arguments;
mod arithmetic;
mod arrays;
mod branch;
mod calls;
mod carried;
mod creation;
mod division;
mod expression;
mod faults;
mod folds;
mod functions;
mod library;
mod loops;
mod methods;
mod names;
mod results;
mod rotation;
mod sequence;
mod statement;
mod subscripts;
mod value;
mod versions;

use crate::bounds::Bounds;
use crate::{Failure, Fault, Lowered, Module, Options, Signature, limits, tidy};
use branch::Flow;
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::{Arena, Block, BufferId, Builder, ExprId, Kernel, Stmt, Type};
use results::Plan;
use std::collections::{HashMap, HashSet};

type Outcome<T> = Result<T, Box<Diagnostic>>;

fn error<T>(span: Span, message: impl Into<String>) -> Outcome<T> {
    Err(Diagnostic::error(message).at(span).into())
}

fn error_with<T>(span: Span, message: impl Into<String>, help: impl Into<String>) -> Outcome<T> {
    Err(Diagnostic::error(message).at(span).help(help).into())
}

struct Lowering<'a> {
    module: &'a Module,
    options: &'a Options<'a>,
    arena: Arena,
    /// The statements so far of the innermost loop or branch.
    block: Block,
    flow: Flow,
    bounds: Bounds,
    /// The function in hand comes last.
    frames: Vec<Frame>,
    nesting: Nesting,
    faults: Vec<Fault>,
    /// How many of them have their `Require` already.
    required: usize,
    /// An error that stands only if no later pass over a loop clears it.
    pending: Option<Failure>,
    arguments: arguments::Arguments,
    results: results::Results,
    learned: carried::Learned,
    rotations: Vec<rotation::Rotation>,
    /// The conditions that tell which buffer an array is in.
    questions: HashSet<ExprId>,
    /// By their conditions.
    checked: HashMap<ExprId, versions::Checked>,
    /// The elements that every step of the loop in hand could store to, whichever branches it takes.
    unguarded: HashSet<(BufferId, ExprId)>,
    operations: usize,
}

#[derive(Clone, Copy)]
struct Frame {
    function: usize,
    /// Its place in the caller.
    call: Span,
    /// How far the file has run, which for a function's body is to its end.
    offset: usize,
}

/// What surrounds the code in hand.
#[derive(Clone, Copy, Default)]
struct Nesting {
    /// Loops and branches.
    blocks: usize,
    loops: usize,
    /// The innermost loop is a `while` that does more than count.
    is_in_while: bool,
}

/// How arguments and results are laid out shows only in lowering, so a second one may be needed.
pub(crate) fn lower(
    module: &Module,
    signature: &Signature,
    options: &Options,
) -> Result<Lowered, Failure> {
    let mut plan = Plan::like(options.like.unwrap_or_default());
    loop {
        let mut lowering = Lowering::new(module, options, plan.clone());
        let (returned, revised) = lowering.run(signature)?;
        if revised == plan {
            return Ok(lowering.finish(returned));
        }
        plan = revised;
    }
}

/// Finds the errors alone.
pub(crate) fn check(
    module: &Module,
    signature: &Signature,
    options: &Options,
) -> Result<(), Failure> {
    Lowering::new(module, options, Plan::default()).run(signature).map(drop)
}

impl<'a> Lowering<'a> {
    fn new(module: &'a Module, options: &'a Options, plan: Plan) -> Lowering<'a> {
        let mut arena = Arena::default();
        Lowering {
            module,
            options,
            flow: Flow::new(&mut arena),
            arena,
            block: Block::new(),
            bounds: Bounds::default(),
            frames: vec![Frame {
                function: module.entry,
                call: Span::default(),
                offset: usize::MAX,
            }],
            nesting: Nesting::default(),
            faults: Vec::new(),
            required: 0,
            pending: None,
            arguments: Default::default(),
            results: results::Results::new(plan),
            learned: Default::default(),
            rotations: Vec::new(),
            questions: HashSet::new(),
            checked: HashMap::new(),
            unguarded: HashSet::new(),
            operations: 0,
        }
    }

    fn run(&mut self, signature: &Signature) -> Result<(value::Value, Plan), Failure> {
        let outcome =
            self.take_arguments(signature).and_then(|arguments| self.function_body(arguments));
        let returned = outcome.map_err(|error| self.failure(*error))?;
        self.pending.take().map_or(Ok(()), Err)?;
        Ok((returned, self.revised_plan()))
    }

    fn finish(mut self, returned: value::Value) -> Lowered {
        let (outputs, returned, in_place) = self.deliver(returned);
        let requires = self.bounds.assumptions.requirements(&mut self.arena);
        let (params, in_step) = self.arguments.finish(&self.arena, &requires);
        let mut kernel = Kernel {
            arena: self.arena,
            params,
            requires,
            body: self.block,
            in_place,
            ..Kernel::new(self.module.name())
        };
        tidy::tidy(&mut kernel, &self.questions, &self.results.measured, self.module.source());
        Lowered { kernel, outputs, returned, faults: self.faults, in_step }
    }

    /// An error in the function in hand, with the calls that led there.
    fn failure(&self, mut error: Diagnostic) -> Failure {
        for pair in self.frames.windows(2).rev().filter(|pair| pair[1].offset == usize::MAX).take(4)
        {
            let [caller, callee] =
                [pair[0], pair[1]].map(|frame| &self.module.functions[frame.function]);
            let (file, line) =
                (caller.scope.source.name(), caller.scope.source.line_of(pair[1].call));
            error = error.note(format!(
                "`{}` is called from `{}`, at {file}:{line}",
                callee.name, caller.name
            ));
        }
        Failure {
            progress: self.operations,
            ..Failure::new(&self.function().scope.source, vec![error])
        }
    }

    fn frame(&self) -> Frame {
        self.frames[self.frames.len() - 1]
    }

    fn function(&self) -> &'a crate::module::Defined {
        &self.module.functions[self.frame().function]
    }

    /// A place in the function in hand, after the calls that lead to it.
    fn site(&self, span: Span) -> rotation::Site {
        self.frames.iter().map(|frame| frame.call).chain([span]).collect()
    }

    fn spend(&mut self, span: Span) -> Outcome<()> {
        self.operations += 1;
        if self.operations > limits::OPERATIONS {
            let limit = limits::OPERATIONS;
            return error(
                span,
                format!(
                    "with its calls inlined, the function is over the limit of {limit} operations"
                ),
            );
        }
        if self.nesting.blocks + self.frames.len() > limits::NESTING {
            return error(
                span,
                format!(
                    "too many levels of branches, loops and calls: the limit is {}",
                    limits::NESTING
                ),
            );
        }
        Ok(())
    }

    fn builder(&mut self) -> Builder<'_> {
        Builder::new(&mut self.arena, &mut self.block)
    }

    /// A variable that `explain` can give the line of.
    fn named_var(&mut self, name: &str, ty: Type, span: Span) -> foldwork_ir::VarId {
        let var = self.arena.new_var(name, ty);
        if std::sync::Arc::ptr_eq(&self.function().scope.source, self.module.source()) {
            self.arena.set_span(var, span);
        }
        var
    }

    /// Evaluates an expression here, and nowhere else.
    fn pin(&mut self, name: &str, value: ExprId) -> ExprId {
        let var = self.arena.new_var(name, self.arena.ty(value));
        self.block.push(Stmt::Let { var, value });
        self.arena.var(var)
    }

    fn is_fixed(&self, id: ExprId) -> bool {
        self.bounds.assumptions.is_fixed(&self.arena, id)
    }
}
