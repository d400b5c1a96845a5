//! A costly function of one small integer, such as the gamma curve of a pixel's level, is computed
//! for each value before the loops, and looked up within them.

use crate::facts::Interval;
use crate::pass::Pass;
use foldwork_ir::{
    BufferId, Expr, ExprId, Formula, Parallel, Range, Role, Stmt, Type, VarId, each_stmt,
};
use std::collections::{HashMap, HashSet};

const ENTRIES: i128 = 1024;
/// A vector's worth of lookups costs about half as many operations.
const WORTHWHILE: usize = 24;

/// An expression that is the same throughout a loop nest, or would be but for its `key`.
#[derive(Clone, Copy)]
struct Function {
    key: Option<ExprId>,
    /// It uses none of the nest's variables, and has the argument variable for the key.
    formula: ExprId,
}

impl Pass {
    pub(crate) fn tabulate(&mut self) {
        let argument = self.arena.new_var("argument", Type::I32);
        let mut tables = HashMap::new();
        for mut stmt in std::mem::take(&mut self.block) {
            if matches!(stmt, Stmt::Parallel(_)) {
                self.tabulate_in(&mut stmt, argument, &mut tables);
            }
            self.block.push(stmt);
        }
    }

    fn tabulate_in(
        &mut self,
        nest: &mut Stmt,
        argument: VarId,
        tables: &mut HashMap<(ExprId, Interval), BufferId>,
    ) {
        self.start_statement(nest.writes());
        let nest = std::slice::from_mut(nest);
        let mut nodes = self.arena.nodes_in(nest);
        nodes.sort_unstable();
        let defined = self.definitions(nest);
        let functions = self.functions(&nodes, &defined, argument);
        let chosen = self.outermost(nest, &defined, &functions);
        if chosen.is_empty() {
            return;
        }
        let mut done: HashMap<ExprId, ExprId> = HashMap::new();
        for id in nodes {
            let new = match functions.get(&id) {
                Some(&Function { key: Some(key), formula }) if chosen.contains(&id) => {
                    let keys = self.interval(key);
                    let table = *tables
                        .entry((formula, keys))
                        .or_insert_with(|| self.table(formula, argument, keys));
                    (Formula::new(&mut self.arena).term(done[&key]) - keys.low as i64)
                        .load_from(table)
                        .id
                }
                _ => self.arena.make(self.arena[id].map_operands(|operand| done[&operand])),
            };
            done.insert(id, new);
        }
        self.arena.rewrite_block(nest, &mut done, &mut |_, _| None);
    }

    /// The variables that the nest defines, as expressions. A `Let`'s comes with its value, if that is
    /// older, so that the order of the arena is also an order of dependence.
    fn definitions(&mut self, nest: &[Stmt]) -> HashMap<ExprId, Option<ExprId>> {
        let mut defined = Vec::new();
        each_stmt(nest, &mut |stmt| match stmt {
            Stmt::Let { var, value } => defined.push((*var, Some(*value))),
            Stmt::Parallel(each) => defined.push((each.range.index, None)),
            Stmt::Fold(fold) => {
                let states = fold.states.iter().flat_map(|state| [state.var, state.result]);
                defined.extend(states.chain([fold.range.index]).map(|var| (var, None)));
            }
            _ => {}
        });
        let entry = |(var, value): (VarId, Option<ExprId>)| {
            let id = self.arena.var(var);
            (id, value.filter(|&value| value < id))
        };
        defined.into_iter().map(entry).collect()
    }

    fn functions(
        &mut self,
        nodes: &[ExprId],
        defined: &HashMap<ExprId, Option<ExprId>>,
        argument: VarId,
    ) -> HashMap<ExprId, Function> {
        let mut functions: HashMap<ExprId, Function> = HashMap::new();
        for &id in nodes {
            let expr = self.arena[id];
            let function = match defined.get(&id) {
                Some(value) => value.and_then(|value| functions.get(&value).copied()),
                None if matches!(expr, Expr::Load(..)) => None,
                None if expr.operands().all(|operand| functions.contains_key(&operand)) => {
                    let mut keys = expr.operands().filter_map(|operand| functions[&operand].key);
                    let key = keys.next();
                    let formula = expr.map_operands(|operand| functions[&operand].formula);
                    keys.all(|other| Some(other) == key)
                        .then(|| Function { key, formula: self.arena.make(formula) })
                }
                None => None,
            };
            let as_key = || {
                self.is_key(id)
                    .then(|| Function { key: Some(id), formula: self.arena.var(argument) })
            };
            functions.extend(function.or_else(as_key).map(|function| (id, function)));
        }
        functions
    }

    fn is_key(&mut self, id: ExprId) -> bool {
        let Interval { low, high } = self.interval(id);
        self.arena.ty(id) == Type::I32 && high - low < ENTRIES && !self.may_change(id)
    }

    /// The costly functions that are used other than as a part of a larger one.
    fn outermost(
        &self,
        nest: &[Stmt],
        defined: &HashMap<ExprId, Option<ExprId>>,
        functions: &HashMap<ExprId, Function>,
    ) -> HashSet<ExprId> {
        let mut used = Vec::new();
        each_stmt(nest, &mut |stmt| match stmt {
            Stmt::Let { value, .. } if functions.contains_key(value) => {}
            _ => used.extend(stmt.exprs()),
        });
        let keyed = functions.values().filter(|function| function.key.is_some());
        let keyed: HashSet<ExprId> = keyed.map(|function| function.formula).collect();
        let cost = |formula| self.arena.post_order([formula], |id| !keyed.contains(&id)).len();
        let (mut seen, mut chosen) = (HashSet::new(), HashSet::new());
        while let Some(id) = used.pop() {
            match (functions.get(&id), defined.get(&id)) {
                _ if !seen.insert(id) => {}
                (_, Some(value)) => used.extend(value),
                (Some(&Function { key: Some(key), formula }), _)
                    if self.arena.ty(id) != Type::Bool && cost(formula) >= WORTHWHILE =>
                {
                    chosen.insert(id);
                    used.push(key);
                }
                _ => used.extend(self.arena[id].operands()),
            }
        }
        chosen
    }

    /// Emits the statements that fill a table of `formula` over `keys`.
    fn table(&mut self, formula: ExprId, argument: VarId, keys: Interval) -> BufferId {
        let length = (keys.high - keys.low + 1) as i64;
        let shape = vec![self.arena.constant(length)];
        let buffer = self.arena.new_buffer("table", self.arena.ty(formula), shape, Role::Temp);
        let (index, entry) =
            self.variable("entry", Type::I32, Interval::new(0, keys.high - keys.low));
        let key = (Formula::new(&mut self.arena).term(entry) + keys.low as i64).id;
        let value = self.arena.substitute(formula, &[(argument, key)]);
        let range =
            Range { index, start: self.arena.constant(0), end: self.arena.int(Type::I32, length) };
        let body = vec![Stmt::Store { buffer, index: entry, value }];
        self.block.extend([Stmt::Alloc(buffer), Stmt::Parallel(Parallel { range, body })]);
        self.notes.push(format!(
            "A costly function of one small integer is looked up in a table of its {length} values."
        ));
        buffer
    }
}
