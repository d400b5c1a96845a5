//! Small tensors that depend on nothing given at run time become tables of constants.

use foldwork_ir::{
    Arena, BufferId, Expr, ExprId, Kernel, Order, Range, Role, Stmt, Value, VarId, each_stmt,
};
use std::collections::{BTreeMap, HashMap, HashSet};

const MOST_ELEMENTS: usize = 1024;
/// The most nodes and steps that are evaluated, in the whole kernel.
const WORK: usize = 200_000;

pub(crate) fn run(kernel: &mut Kernel) {
    let mut writers: HashMap<BufferId, usize> = HashMap::new();
    for buffer in kernel.body.iter().flat_map(Stmt::writes) {
        *writers.entry(buffer).or_default() += 1;
    }
    let mut allocated = HashSet::new();
    let mut run = Evaluation::default();
    let mut tables: HashMap<BufferId, BufferId> = HashMap::new();
    let Kernel { arena, body, .. } = kernel;
    body.retain_mut(|stmt| {
        if !tables.is_empty() {
            let block = std::slice::from_mut(stmt);
            arena.rewrite_block(block, &mut HashMap::new(), &mut |arena, expr| {
                let Expr::Load(buffer, index) = expr else { return None };
                Some(arena.load(*tables.get(&buffer)?, index))
            });
        }
        if let Stmt::Alloc(buffer) = *stmt {
            allocated.insert(buffer);
        }
        // Only a parallel loop defines nothing else.
        if !matches!(stmt, Stmt::Parallel(_)) {
            return true;
        }
        let is_own = |buffer| allocated.contains(&buffer) && writers[&buffer] == 1;
        let filled = stmt.writes().into_iter().all(is_own).then(|| run.fill(arena, stmt));
        let Some(filled) = filled.flatten().filter(|filled| !filled.is_empty()) else {
            return true;
        };
        for (buffer, values) in filled {
            let old = arena[buffer].clone();
            let table = arena.new_buffer(old.name, old.ty, old.shape, Role::Table(values));
            tables.insert(buffer, table);
        }
        false
    });
    body.retain(|stmt| !matches!(stmt, Stmt::Alloc(buffer) if tables.contains_key(buffer)));
}

#[derive(Default)]
struct Evaluation {
    vars: HashMap<VarId, Value>,
    stored: BTreeMap<BufferId, Vec<Option<Value>>>,
    work: usize,
}

impl Evaluation {
    /// What a statement of the kernel's own block leaves in each buffer that it writes.
    fn fill(&mut self, arena: &Arena, stmt: &Stmt) -> Option<Vec<(BufferId, Vec<Value>)>> {
        let blank = |buffer: BufferId| {
            let length = usize::try_from(arena.constant_length(buffer)?).ok()?;
            // Every target has tables of words.
            let suits = arena[buffer].ty.bytes() == 4;
            (suits && (1..=MOST_ELEMENTS).contains(&length)).then(|| (buffer, vec![None; length]))
        };
        self.stored = stmt.writes().into_iter().map(blank).collect::<Option<_>>()?;
        let mut in_order = true;
        each_stmt(std::slice::from_ref(stmt), &mut |stmt| {
            in_order &= !matches!(stmt, Stmt::Fold(fold) if fold.order != Order::Sequential);
        });
        if !in_order {
            return None;
        }
        self.stmt(arena, stmt)?;
        let finite = |value: Option<Value>| value.filter(|value| value.as_f64().is_finite());
        let whole = |(buffer, values): (BufferId, Vec<_>)| {
            Some((buffer, values.into_iter().map(finite).collect::<Option<_>>()?))
        };
        std::mem::take(&mut self.stored).into_iter().map(whole).collect()
    }

    fn stmt(&mut self, arena: &Arena, stmt: &Stmt) -> Option<()> {
        match stmt {
            Stmt::Let { var, value } => self.assign(arena, &[(*var, *value)]),
            Stmt::Store { buffer, index, value } => {
                let found = self.values(arena, &[*index, *value])?;
                let index = usize::try_from(found[0].as_int()).ok()?;
                *self.stored.get_mut(buffer)?.get_mut(index)? = Some(found[1]);
                Some(())
            }
            Stmt::Parallel(each) => self.repeat(arena, each.range, &each.body, &[]),
            Stmt::Fold(fold) if fold.exit.is_none() => {
                let seeds: Vec<_> = fold.states.iter().map(|s| (s.var, s.seed)).collect();
                let nexts: Vec<_> = fold.states.iter().map(|s| (s.var, s.next)).collect();
                self.assign(arena, &seeds)?;
                self.repeat(arena, fold.range, &fold.body, &nexts)?;
                for state in &fold.states {
                    self.vars.insert(state.result, self.vars[&state.var]);
                }
                Some(())
            }
            _ => None,
        }
    }

    fn repeat(
        &mut self,
        arena: &Arena,
        range: Range,
        body: &[Stmt],
        nexts: &[(VarId, ExprId)],
    ) -> Option<()> {
        let ends = self.values(arena, &[range.start, range.end])?;
        for index in ends[0].as_int()..ends[1].as_int() {
            self.vars.insert(range.index, Value::from_bits(ends[0].ty(), index as u64));
            body.iter().try_for_each(|stmt| self.stmt(arena, stmt))?;
            self.assign(arena, nexts)?;
        }
        Some(())
    }

    /// Sets all the variables at once.
    fn assign(&mut self, arena: &Arena, pairs: &[(VarId, ExprId)]) -> Option<()> {
        let (vars, roots): (Vec<VarId>, Vec<ExprId>) = pairs.iter().copied().unzip();
        let values = self.values(arena, &roots)?;
        self.vars.extend(vars.into_iter().zip(values));
        Some(())
    }

    fn values(&mut self, arena: &Arena, roots: &[ExprId]) -> Option<Vec<Value>> {
        self.work += 1 + arena.nodes(roots.iter().copied()).len();
        if self.work > WORK {
            return None;
        }
        arena.evaluate(roots, |leaf, index| match leaf {
            Expr::Var(var) => self.vars.get(&var).copied(),
            Expr::Load(buffer, _) if let Role::Table(values) = &arena[buffer].role => {
                values.get(usize::try_from(index?.as_int()).ok()?).copied()
            }
            _ => None,
        })
    }
}
