//! The file being written, and one C function within it.

use crate::expr::{Lanes, Val};
use crate::helpers::{Helpers, Shape};
use crate::names::{Names, scalar_type};
use foldwork_ir::{
    Arena, BufferId, Expr, ExprId, Memo, Role, Stmt, Type, VarId, defined_in, each_stmt,
};
use foldwork_passes::analysis::{Interval, Ranges};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The bytes of C in one function beyond which the C compiler's time would grow as their square.
const HUGE: usize = 128 << 10;

pub(crate) struct Unit {
    pub(crate) arena: Arena,
    pub(crate) ranges: Ranges,
    pub(crate) names: Names,
    pub(crate) helpers: Helpers,
    /// Each output with an input whose very array it may be.
    pub(crate) in_place: Vec<(BufferId, BufferId)>,
    pub(crate) unread_outputs: HashSet<BufferId>,
    /// For each scalar so far, its degree as a polynomial.
    pub(crate) degrees: HashMap<ExprId, usize>,
    /// Types and functions, each before its users.
    pub(crate) definitions: String,
    count: usize,
}

impl Unit {
    pub(crate) fn new(arena: Arena, params: &[VarId], ranges: Ranges) -> Unit {
        let names = Names::new(&arena, params);
        Unit {
            arena,
            ranges,
            names,
            helpers: Helpers::default(),
            in_place: Vec::new(),
            unread_outputs: HashSet::new(),
            degrees: HashMap::new(),
            definitions: String::new(),
            count: 0,
        }
    }

    pub(crate) fn interval(&mut self, id: ExprId) -> Interval {
        self.ranges.of(&self.arena, id)
    }

    /// A name that nothing else has.
    pub(crate) fn fresh(&mut self, stem: &str) -> String {
        self.count += 1;
        format!("{stem}{}", self.count)
    }

    pub(crate) fn var(&self, var: VarId) -> String {
        self.names.var(&self.arena, var)
    }

    pub(crate) fn buffer(&self, buffer: BufferId) -> String {
        self.names.buffer(&self.arena, buffer)
    }

    /// Defines the function `head`, whose statements `write` writes.
    pub(crate) fn define(&mut self, head: &str, write: impl FnOnce(&mut Function)) {
        let mut function = Function::new(self);
        function.braces(head, write);
        let mut code = function.code;
        if code.len() > HUGE {
            code = format!("FW_HUGE {}", code.replace("FW_UNROLL ", ""));
        }
        self.definitions += &format!("\n{code}");
    }

    /// What a function that runs `block` must be given.
    pub(crate) fn captures(&self, block: &[Stmt]) -> Captures {
        let (mut vars, mut buffers) = (BTreeSet::new(), BTreeSet::new());
        for id in self.arena.nodes_in(block) {
            match self.arena[id] {
                Expr::Var(var) => vars.extend([var]),
                Expr::Load(buffer, _) => buffers.extend([buffer]),
                _ => {}
            }
        }
        buffers.extend(block.iter().flat_map(Stmt::writes));
        // How to load and store these depends on their sizes.
        let given = buffers.iter().map(|&buffer| &self.arena[buffer]);
        let given = given.filter(|buffer| matches!(buffer.role, Role::Input | Role::Output));
        for id in self.arena.nodes(given.flat_map(|buffer| buffer.shape.clone())) {
            if let Expr::Var(var) = self.arena[id] {
                vars.insert(var);
            }
        }
        let inner = defined_in(block);
        vars.retain(|var| !inner.contains(var));
        each_stmt(block, &mut |stmt| {
            if let Stmt::Alloc(buffer) = stmt {
                buffers.remove(buffer);
            }
        });
        buffers.retain(|&buffer| !matches!(self.arena[buffer].role, Role::Table(_)));
        self.declare(vars, buffers)
    }

    pub(crate) fn declare(
        &self,
        vars: impl IntoIterator<Item = VarId>,
        buffers: impl IntoIterator<Item = BufferId>,
    ) -> Captures {
        let vars = vars
            .into_iter()
            .map(|var| (format!("{} ", scalar_type(self.arena[var].ty)), self.var(var)));
        let buffers = buffers.into_iter().map(|id| {
            let constness = if self.arena[id].is_writable() { "" } else { "const " };
            let is_shared =
                self.in_place.iter().any(|&(output, input)| output == id || input == id);
            let alone = if is_shared { "" } else { "__restrict " };
            (format!("{constness}{} *{alone}", scalar_type(self.arena[id].ty)), self.buffer(id))
        });
        Captures(vars.chain(buffers).collect())
    }
}

/// Types and names of scalars and buffers that pass from one function to another, under the same names.
pub(crate) struct Captures(pub(crate) Vec<(String, String)>);

impl Captures {
    /// A parameter list that ends in `rest`.
    pub(crate) fn params(&self, rest: &str) -> String {
        self.0.iter().map(|(ty, name)| format!("{ty}{name}, ")).collect::<String>() + rest
    }

    /// An argument list that ends in `rest`.
    pub(crate) fn args(&self, rest: &str) -> String {
        self.args_from("", rest)
    }

    pub(crate) fn args_from(&self, prefix: &str, rest: &str) -> String {
        self.0.iter().map(|(_, name)| format!("{prefix}{name}, ")).collect::<String>() + rest
    }
}

pub(crate) struct Function<'u> {
    pub(crate) unit: &'u mut Unit,
    code: String,
    depth: usize,
    pub(crate) values: Memo<Val>,
    /// Variables that are something other than the scalar of their own name.
    pub(crate) bound: HashMap<VarId, Val>,
    pub(crate) lanes: Lanes,
    /// The size of the elements that fill a vector here.
    pub(crate) width: usize,
    /// The size of the widest element that a vector has held.
    widest: usize,
    /// Whether `pool` is in scope.
    pub(crate) has_pool: bool,
    /// Whether it may have stored past the cache, and so must end in a fence.
    pub(crate) has_streamed: bool,
    /// The index of the loop that is all that it does.
    pub(crate) outermost: Option<VarId>,
}

impl<'u> Function<'u> {
    fn new(unit: &'u mut Unit) -> Function<'u> {
        let (values, bound) = (Memo::default(), HashMap::new());
        Function {
            unit,
            code: String::new(),
            depth: 0,
            values,
            bound,
            lanes: Lanes::default(),
            width: 8,
            widest: 1,
            has_pool: false,
            has_streamed: false,
            outermost: None,
        }
    }

    pub(crate) fn line(&mut self, text: impl AsRef<str>) {
        self.code += &format!("{}{}\n", "    ".repeat(self.depth), text.as_ref());
    }

    /// A C block. What is evaluated or bound within it is forgotten after it.
    pub(crate) fn braces(&mut self, head: impl AsRef<str>, write: impl FnOnce(&mut Self)) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.depth += 1;
        self.scoped(write);
        self.depth -= 1;
        self.line("}");
    }

    /// Writes `copies` runs of independent statements a line of each at a time, so that the
    /// processor sees their long chains of arithmetic side by side. `write` must open no block.
    pub(crate) fn interleave(&mut self, copies: usize, mut write: impl FnMut(&mut Self, usize)) {
        let mut runs = Vec::new();
        for copy in 0..copies {
            let start = self.code.len();
            self.scoped(|function| write(function, copy));
            runs.push(self.code.split_off(start));
        }
        let mut runs: Vec<_> = runs.iter().map(|run| run.split_inclusive('\n')).collect();
        while let line = runs.iter_mut().filter_map(Iterator::next).collect::<String>()
            && !line.is_empty()
        {
            self.code += &line;
        }
    }

    fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = (self.bound.clone(), self.lanes.clone());
        self.values.enter();
        write(self);
        self.values.leave();
        (self.bound, self.lanes) = outer;
    }

    /// Names the value of a C expression.
    pub(crate) fn temp(&mut self, ty: &str, text: impl AsRef<str>) -> String {
        let name = self.unit.fresh("t");
        self.line(format!("const {ty} {name} = {};", text.as_ref()));
        name
    }

    pub(crate) fn shape(&mut self, ty: Type) -> Shape {
        self.widest = self.widest.max(ty.bytes());
        Shape { ty, width: self.width }
    }

    pub(crate) fn vector_type(&mut self, ty: Type) -> String {
        let shape = self.shape(ty);
        self.unit.helpers.vector_type(shape)
    }

    /// A call of a helper on vectors of `ty`.
    pub(crate) fn vector_call(&mut self, helper: &str, ty: Type, args: &[&str]) -> String {
        let shape = self.shape(ty);
        format!("{}({})", self.unit.helpers.vector(helper, shape), args.join(", "))
    }

    pub(crate) fn scalar_call(&mut self, helper: &str, ty: Type, args: &[&str]) -> String {
        format!("{}({})", self.unit.helpers.scalar(helper, ty), args.join(", "))
    }

    /// Sets the width to that of the widest vector element in what `write` writes, which is dropped.
    /// If `write` gives up, so does this.
    pub(crate) fn fit_width(
        &mut self,
        write: impl FnOnce(&mut Function) -> Option<()>,
    ) -> Option<()> {
        let (helpers, count) = (std::mem::take(&mut self.unit.helpers), self.unit.count);
        let mut trial = Function::new(self.unit);
        let fits = write(&mut trial);
        self.width = trial.widest;
        (self.unit.helpers, self.unit.count) = (helpers, count);
        fits
    }
}
