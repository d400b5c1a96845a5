//! Reads the text that a kernel prints as, so that a pass can be tested on a file of IR.
//!
//! A line is one statement, and `//` starts a comment. Operators have no precedence: every inner
//! operation is in brackets. A number takes the type that its place needs.

use super::{COMPARISONS, OPERATORS, word};
use crate::{
    BinaryOp, Block, BufferId, Expr, ExprId, Extreme, Field, Fold, Invalid, Join, Kernel, Merge,
    OnNan, Order, Parallel, Part, Range, Reduction, Requirement, Role, Selection, State, Stmt, Tie,
    Type, UnaryOp, Value, VarId,
};
use std::collections::HashMap;
use std::fmt::Debug;
use std::str::FromStr;

const TYPES: [Type; 11] = {
    use Type::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64]
};
const UNARY: [UnaryOp; 8] = {
    use UnaryOp::*;
    [Abs, Not, Sqrt, Floor, Ceil, Trunc, Round, ReduceAngle]
};
const BINARY: [BinaryOp; 11] = {
    use BinaryOp::*;
    [Min, Max, Minimum, Maximum, MinBytes, MaxBytes, Add, Mul, And, Or, Xor]
};

type Parsed<T> = Result<T, String>;

impl FromStr for Kernel {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Kernel, Invalid> {
        let lines = (1..).zip(text.lines());
        let mut tokens: Vec<_> = lines
            .flat_map(|(n, line)| tokens(line).into_iter().map(move |token| (token, n)))
            .collect();
        tokens.reverse();
        let mut parser = Parser { tokens, ..Parser::default() };
        match parser.kernel() {
            Ok(()) => Ok(parser.kernel),
            Err(why) => Err(Invalid(format!("line {}: {why}", parser.line))),
        }
    }
}

fn tokens(line: &str) -> Vec<&str> {
    let (mut rest, mut tokens) = (line.split("//").next().unwrap_or_default().trim(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let is_word = |&(at, c): &(usize, char)| {
            let is_exponent = c == '-' && first.is_ascii_digit() && rest[..at].ends_with('e');
            c.is_ascii_alphanumeric() || "_.%".contains(c) || is_exponent
        };
        let is_pair =
            ["->", "<<", ">>", "<=", "==", "!="].iter().any(|pair| rest.starts_with(pair));
        let length = rest.char_indices().take_while(is_word).count().max(if is_pair {
            2
        } else {
            first.len_utf8()
        });
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens.extend((!tokens.is_empty()).then_some("\n"));
    tokens
}

#[derive(Clone)]
enum Operand {
    Typed(ExprId),
    Number(String),
}

#[derive(Default)]
struct Parser<'t> {
    /// With their lines. The next is the last.
    tokens: Vec<(&'t str, usize)>,
    line: usize,
    kernel: Kernel,
    /// Variables, and the expressions that `%1` and the like stand for.
    values: HashMap<&'t str, ExprId>,
    buffers: HashMap<&'t str, BufferId>,
}

impl<'t> Parser<'t> {
    fn kernel(&mut self) -> Parsed<()> {
        self.expect("kernel")?;
        self.kernel.name = self.next()?.to_owned();
        self.expect("(")?;
        self.kernel.params = self.list(")", Self::declaration)?;
        self.kernel.body = self.block(|this, keyword| {
            match keyword {
                "input" => _ = this.buffer(Role::Input)?,
                "output" => _ = this.buffer(Role::Output)?,
                "table" => _ = this.buffer(Role::Table(Vec::new()))?,
                "threads" => this.kernel.threads = Some(this.new_var(Type::I64)?),
                "inplace" => {
                    let pair = (
                        this.known_buffer()?,
                        this.expect(",").and_then(|()| this.known_buffer())?,
                    );
                    this.kernel.in_place.push(pair);
                }
                "require" if this.buffers.is_empty() => {
                    let requirement = this.requirement()?;
                    this.kernel.requires.push(requirement);
                }
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        Ok(())
    }

    fn buffer(&mut self, mut role: Role) -> Parsed<BufferId> {
        let name = self.next()?;
        self.expect(":")?;
        let ty = self.one_of(&TYPES)?;
        self.expect("[")?;
        let shape = self.list("]", |this| this.typed(Type::I64))?;
        if let Role::Table(values) = &mut role {
            while self.accept("=") || self.accept(",") {
                let value = self.typed(ty)?;
                values.push(self.kernel.arena.as_const(value).ok_or("a table holds numbers")?);
            }
        }
        let buffer = self.kernel.arena.new_buffer(plain(name), ty, shape, role);
        self.buffers.insert(name, buffer);
        Ok(buffer)
    }

    /// Statements in braces. Given the first word of a line, `special` may read the rest itself.
    fn block(
        &mut self,
        mut special: impl FnMut(&mut Self, &'t str) -> Parsed<bool>,
    ) -> Parsed<Block> {
        self.expect("{ \n")?;
        let mut block = Block::new();
        while !self.accept("}") {
            let first = self.next()?;
            if first.starts_with('%') {
                let value = self.expect("=").and_then(|()| self.typed(Type::I64))?;
                self.values.insert(first, value);
            } else if self.peek() == "[" {
                let (buffer, index) = self.element(first)?;
                let value =
                    self.expect("=").and_then(|()| self.typed(self.kernel.arena[buffer].ty))?;
                block.push(Stmt::Store { buffer, index, value });
            } else if !special(self, first)? {
                block.push(self.stmt(first)?);
            }
            self.accept("\n");
        }
        self.accept("\n");
        Ok(block)
    }

    fn stmt(&mut self, keyword: &str) -> Parsed<Stmt> {
        Ok(match keyword {
            "let" => self.definition().map(|(var, value)| Stmt::Let { var, value })?,
            "temp" => Stmt::Alloc(self.buffer(Role::Temp)?),
            "require" => Stmt::Require(self.requirement()?),
            "sort" => {
                let count = self.count()?;
                let name = self.expect("from").and_then(|()| self.next())?;
                let (buffer, start) = self.element(name)?;
                Stmt::Sort {
                    buffer,
                    start,
                    count,
                    stride: self.expect("by").and_then(|()| self.count())?,
                }
            }
            "if" => self.branch()?,
            "parallel" => Stmt::Parallel(Parallel {
                range: self.range()?,
                body: self.block(|_, _| Ok(false))?,
            }),
            "fold" => Stmt::Fold(self.fold()?),
            _ => return Err(format!("`{keyword}` starts no statement")),
        })
    }

    fn requirement(&mut self) -> Parsed<Requirement> {
        let condition = self.typed(Type::Bool)?;
        Ok(Requirement { condition, text: self.kernel.arena.show(condition) })
    }

    fn branch(&mut self) -> Parsed<Stmt> {
        let (condition, mut results) = (self.typed(Type::Bool)?, Vec::new());
        while self.accept(",") {
            let var = self.declaration()?;
            let missing = self.kernel.arena.var(var);
            results.push(Join { var, then: missing, otherwise: missing });
        }
        let mut arm = |this: &mut Self, holds: bool| {
            this.block(|this, keyword| {
                if keyword == "yield" {
                    let (n, value) = this.assignment(results.iter().map(|join| join.var))?;
                    *(if holds { &mut results[n].then } else { &mut results[n].otherwise }) = value;
                }
                Ok(keyword == "yield")
            })
        };
        let then = arm(self, true)?;
        let otherwise = if self.accept("else") { arm(self, false)? } else { Block::new() };
        Ok(Stmt::If { condition, then, otherwise, results })
    }

    fn range(&mut self) -> Parsed<Range> {
        let is_typed = self.tokens.iter().nth_back(1).is_some_and(|token| token.0 == ":");
        let index = if is_typed { self.declaration()? } else { self.new_var(Type::I64)? };
        let ty = self.kernel.arena[index].ty;
        let mut end = |after| self.expect(after).and_then(|()| self.typed(ty));
        Ok(Range { index, start: end("in")?, end: end("..")? })
    }

    fn fold(&mut self) -> Parsed<Fold> {
        let mut fold = Fold::new(self.range()?, Vec::new(), Block::new(), Order::Sequential);
        while self.accept(",") {
            if self.tokens.iter().nth_back(1).is_some_and(|token| token.0 == ":") {
                fold.states.push(self.state()?);
            } else if self.accept("no") {
                fold.no_nans = self.expect("NaNs").is_ok();
            } else {
                fold.order = self.one_of(&[Order::Sequential, Order::Tree, Order::Any])?;
                self.expect("order")?;
            }
        }
        let vars: Vec<VarId> = fold.states.iter().map(|state| state.var).collect();
        fold.body = self.block(|this, keyword| {
            match keyword {
                "next" => this
                    .assignment(vars.iter().copied())
                    .map(|(n, next)| fold.states[n].next = next)?,
                "exit" => fold.exit = Some(this.typed(Type::Bool)?),
                "split" => fold.parts.push(this.part(&vars)?),
                "merge" => fold.merges.push(this.merge(&vars)?),
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        Ok(fold)
    }

    /// `name: type = seed -> result`
    fn state(&mut self) -> Parsed<State> {
        let (var, seed) = self.definition()?;
        let result = self.expect("->").and_then(|()| self.new_var(self.kernel.arena[var].ty))?;
        Ok(State { var, seed, next: self.kernel.arena.var(var), result })
    }

    fn part(&mut self, vars: &[VarId]) -> Parsed<Part> {
        let states = self.list("as", |this| this.among(vars.iter().copied()))?;
        if !matches!(self.peek(), "first" | "last") {
            let (op, &state) =
                (self.one_of(&BINARY)?, states.first().ok_or("a part has no state")?);
            let term =
                self.expect("of").and_then(|()| self.typed(self.kernel.arena[vars[state]].ty))?;
            return Ok(Part::Reduction(Reduction { state, op, term }));
        }
        let (tie, extreme) = (
            self.one_of(&[Tie::First, Tie::Last])?,
            self.one_of(&[Extreme::Greatest, Extreme::Least])?,
        );
        let key = self.typed(Type::F32)?;
        let on_nan =
            self.expect(", on NaN").and_then(|()| self.one_of(&[OnNan::Skip, OnNan::Rerun]))?;
        Ok(Part::Selection(Selection { states, key, extreme, tie, on_nan }))
    }

    fn merge(&mut self, vars: &[VarId]) -> Parsed<Merge> {
        let (exact, valid) = (self.next()? == "exact", self.kernel.arena.constant(true));
        let mut merge =
            Merge { states: Vec::new(), fields: Vec::new(), apply: Vec::new(), valid, exact };
        while self.accept(",") {
            let State { var, seed, next, result } = self.state()?;
            merge.fields.push(Field {
                earlier: var,
                later: result,
                identity: seed,
                step: next,
                combine: next,
            });
        }
        let fields: Vec<VarId> = merge.fields.iter().map(|field| field.earlier).collect();
        self.block(|this, keyword| {
            if keyword == "valid" {
                merge.valid = this.typed(Type::Bool)?;
                return Ok(true);
            }
            let (n, value) =
                this.assignment(if keyword == "apply" { vars } else { &fields }.iter().copied())?;
            match keyword {
                "step" => merge.fields[n].step = value,
                "combine" => merge.fields[n].combine = value,
                _ => _ = (merge.states.push(n), merge.apply.push(value)),
            }
            Ok(true)
        })?;
        Ok(merge)
    }

    /// `name: type`
    fn declaration(&mut self) -> Parsed<VarId> {
        let name = self.next()?;
        let ty = self.expect(":").and_then(|()| self.one_of(&TYPES))?;
        self.tokens.push((name, self.line));
        self.new_var(ty)
    }

    /// `name: type = value`
    fn definition(&mut self) -> Parsed<(VarId, ExprId)> {
        let var = self.declaration()?;
        Ok((var, self.expect("=").and_then(|()| self.typed(self.kernel.arena[var].ty))?))
    }

    /// `name = value`, for one of `vars`, whose position it gives.
    fn assignment(
        &mut self,
        mut vars: impl Iterator<Item = VarId> + Clone,
    ) -> Parsed<(usize, ExprId)> {
        let position = self.among(vars.clone())?;
        let ty = vars.nth(position).map_or(Type::I64, |var| self.kernel.arena[var].ty);
        Ok((position, self.expect("=").and_then(|()| self.typed(ty))?))
    }

    fn among(&mut self, mut vars: impl Iterator<Item = VarId>) -> Parsed<usize> {
        let name = self.next()?;
        let var = self.values.get(name).and_then(|&id| self.kernel.arena.as_var(id));
        vars.position(|own| Some(own) == var).ok_or(format!("`{name}` cannot be set here"))
    }

    fn new_var(&mut self, ty: Type) -> Parsed<VarId> {
        let name = self.next()?;
        let var = self.kernel.arena.new_var(plain(name), ty);
        self.values.insert(name, self.kernel.arena.var(var));
        Ok(var)
    }

    fn known_buffer(&mut self) -> Parsed<BufferId> {
        let name = self.next()?;
        self.buffers.get(name).copied().ok_or(format!("`{name}` is no buffer"))
    }

    fn element(&mut self, name: &'t str) -> Parsed<(BufferId, ExprId)> {
        self.tokens.push((name, self.line));
        let buffer = self.known_buffer()?;
        let subscripts = self.expect("[").and_then(|()| self.list("]", Self::expression))?;
        let subscripts = self.alike(subscripts)?;
        let arena = &mut self.kernel.arena;
        let is_index = |&id: &ExprId| arena.is_index(id) && arena.ty(id) == arena.ty(subscripts[0]);
        if subscripts.len() > arena[buffer].shape.len().max(1) || !subscripts.iter().all(is_index) {
            return Err(format!("`{name}` cannot take these subscripts"));
        }
        Ok((buffer, arena.position(buffer, &subscripts)))
    }

    /// An expression. If it is a number, it has the type `ty`.
    fn typed(&mut self, ty: Type) -> Parsed<ExprId> {
        self.expression().and_then(|operand| self.settle(operand, ty))
    }

    fn expression(&mut self) -> Parsed<Operand> {
        let (first, symbol) = (self.operand()?, self.peek());
        let (binary, compare) = (
            OPERATORS.iter().find(|op| op.1 == symbol),
            COMPARISONS.iter().find(|op| op.1 == symbol),
        );
        if binary.is_none() && compare.is_none() {
            return Ok(first);
        }
        let second = self.next().and_then(|_| self.operand())?;
        let both = self.alike(vec![first, second])?;
        let expr = binary.map(|op| Expr::Binary(op.0, both[0], both[1]));
        self.make(expr.or(compare.map(|op| Expr::Compare(op.0, both[0], both[1]))), symbol)
    }

    fn operand(&mut self) -> Parsed<Operand> {
        let token = self.next()?;
        match token {
            "(" => self.expression().and_then(|inner| self.expect(")").map(|()| inner)),
            "-" => match self.operand()? {
                Operand::Number(text) => Ok(Operand::Number(format!("-{text}"))),
                Operand::Typed(id) => self.make(Some(Expr::Unary(UnaryOp::Neg, id)), token),
            },
            "vscale" => self.make(Some(Expr::VScale), token),
            "true" | "false" => self.make(Some(Expr::Const((token == "true").into())), token),
            _ if self.accept("(") => self.call(token),
            _ if self.peek() == "[" => {
                let (buffer, index) = self.element(token)?;
                self.make(Some(Expr::Load(buffer, index)), token)
            }
            _ => Ok(self
                .values
                .get(token)
                .map_or(Operand::Number(token.into()), |&id| Operand::Typed(id))),
        }
    }

    fn call(&mut self, name: &str) -> Parsed<Operand> {
        let mut operands = self.list(")", Self::expression)?;
        if let (Some(ty), [Operand::Number(_)]) = (named(&TYPES, name), &operands[..]) {
            return self.settle(operands.remove(0), ty).map(Operand::Typed);
        }
        let rest = operands.split_off(usize::from(name == "select").min(operands.len()));
        let bits = name.strip_prefix("bits_as_").and_then(|name| named(&TYPES, name));
        let expr = match [self.alike(operands)?, self.alike(rest)?].concat()[..] {
            [a] => (named(&UNARY, name).map(|op| Expr::Unary(op, a)))
                .or(named(&TYPES, name).map(|ty| Expr::Cast(ty, a)))
                .or(bits.map(|ty| Expr::Bitcast(ty, a))),
            [a, b] => named(&BINARY, name).map(|op| Expr::Binary(op, a, b)),
            [a, b, c] if name == "subscript" => Some(Expr::Subscript(a, b, c)),
            [c, a, b] if name == "select" => Some(Expr::Select(c, a, b)),
            _ => None,
        };
        self.make(expr, name)
    }

    fn make(&mut self, expr: Option<Expr>, name: &str) -> Parsed<Operand> {
        let expr = expr.filter(|&expr| self.kernel.arena.type_of(expr).is_some());
        Ok(Operand::Typed(
            self.kernel.arena.make(expr.ok_or(format!("`{name}` cannot take these operands"))?),
        ))
    }

    /// Gives the numbers among `operands` the type of the others, or else `i64`.
    fn alike(&mut self, operands: Vec<Operand>) -> Parsed<Vec<ExprId>> {
        let ty = operands.iter().find_map(|operand| match operand {
            Operand::Typed(id) => Some(self.kernel.arena.ty(*id)),
            Operand::Number(_) => None,
        });
        operands.into_iter().map(|operand| self.settle(operand, ty.unwrap_or(Type::I64))).collect()
    }

    fn settle(&mut self, operand: Operand, ty: Type) -> Parsed<ExprId> {
        let text = match operand {
            Operand::Typed(id) => return Ok(id),
            Operand::Number(text) => text,
        };
        let value = match ty {
            Type::F32 => text.parse::<f32>().ok().map(Value::from),
            Type::F64 => text.parse::<f64>().ok().map(Value::from),
            _ => text.parse::<i128>().ok().map(|n| Value::from_bits(ty, n as u64)),
        };
        Ok(self.kernel.arena.constant(
            value.ok_or(format!("`{text}` is neither a name nor a number of type {ty}"))?,
        ))
    }

    /// Items with commas between them, up to and with the token `end`.
    fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn count(&mut self) -> Parsed<u32> {
        self.next()?.parse().map_err(|_| "expected a count".into())
    }

    fn one_of<T: Copy + Debug>(&mut self, options: &[T]) -> Parsed<T> {
        let token = self.next()?;
        named(options, token).ok_or(format!("expected one of {}, not {token:?}", word(options)))
    }

    /// Takes the tokens that `wanted` has, with spaces between them.
    fn expect(&mut self, wanted: &str) -> Parsed<()> {
        let missing = wanted.split(' ').find(|token| !self.accept(token));
        missing.map_or(Ok(()), |token| Err(format!("expected {token:?}, not {:?}", self.peek())))
    }

    fn accept(&mut self, token: &str) -> bool {
        self.peek() == token && self.next().is_ok()
    }

    fn peek(&self) -> &'t str {
        self.tokens.last().map_or("", |token| token.0)
    }

    fn next(&mut self) -> Parsed<&'t str> {
        let token;
        (token, self.line) = self.tokens.pop().ok_or("the text ends too soon")?;
        Ok(token)
    }
}

fn named<T: Copy + Debug>(options: &[T], name: &str) -> Option<T> {
    options.iter().copied().find(|&option| word(option) == name)
}

/// A name without the number that tells it from its namesakes.
fn plain(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}
