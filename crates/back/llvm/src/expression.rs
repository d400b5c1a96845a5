//! The IR's operations, on scalars and vectors alike. None may be undefined, as some are in LLVM.

use crate::Writer;
use crate::builder::{Builder, Lanes, Val, type_name};
use foldwork_ir::{BinaryOp, CompareOp, Expr, ExprId, Type, UnaryOp};

impl Writer {
    pub(crate) fn scalar(&mut self, root: ExprId) -> Val {
        for id in self.known.missing(&self.arena, root) {
            let known = |id| self.known.get(id).expect("operands come first").clone();
            let operands: Vec<Val> = self.arena[id].operands().map(known).collect();
            let value = match self.arena[id] {
                Expr::Const(value) => value.into(),
                Expr::Var(var) => self.vars[&var].clone(),
                Expr::VScale => {
                    self.code.intrinsic((Type::I64, Lanes::Scalar), "", "vscale.i64", &[])
                }
                Expr::Load(buffer, _) => {
                    let pointer = &self.pointers[&buffer];
                    self.code.load(self.arena.ty(id), Lanes::Scalar, pointer, &operands[0])
                }
                expr => self.code.operation(expr, &operands),
            };
            self.known.insert(&self.arena, id, value);
        }
        self.known.get(root).expect("it has just been computed").clone()
    }
}

impl Builder {
    /// Any expression that is a function of its operands alone.
    pub(crate) fn operation(&mut self, expr: Expr, operands: &[Val]) -> Val {
        match (expr, operands) {
            (Expr::Unary(op, _), [a]) => self.unary(op, a),
            (Expr::Binary(op, ..), [a, b]) => self.binary(op, "", a, b),
            (Expr::Compare(op, ..), [a, b]) => self.compare(op, a, b),
            (Expr::Select(..), [condition, a, b]) => self.select(condition, a, b),
            (Expr::Cast(to, _), [a]) => self.cast(a, to),
            (Expr::Bitcast(to, _), [a]) => self.convert("bitcast", a, to),
            _ => unreachable!("{expr:?} is a leaf or a load"),
        }
    }

    fn unary(&mut self, op: UnaryOp, a: &Val) -> Val {
        let name = match op {
            UnaryOp::Neg if a.ty.is_float() => {
                return self.value(a.ty, a.lanes, format!("fneg {a}"));
            }
            UnaryOp::Neg => return self.arithmetic("sub", &a.like(0), a),
            UnaryOp::Not => return self.arithmetic("xor", a, &a.like(-1)),
            UnaryOp::Abs if a.ty.is_int() => {
                let poison_at_least = Lanes::Scalar.constant(false.into());
                return self.elementwise("", "abs", &[a, &poison_at_least]);
            }
            UnaryOp::Abs => "fabs",
            UnaryOp::Sqrt => "sqrt",
            UnaryOp::Floor => "floor",
            UnaryOp::Ceil => "ceil",
            UnaryOp::Trunc => "trunc",
            UnaryOp::Round => "roundeven",
            UnaryOp::ReduceAngle => unreachable!("it has been expanded"),
        };
        self.elementwise("", name, &[a])
    }

    /// Each of `flags` ends in a space; there are none for integers.
    pub(crate) fn binary(&mut self, op: BinaryOp, flags: &str, a: &Val, b: &Val) -> Val {
        let (float, signed) = (a.ty.is_float(), a.ty.is_signed());
        let pick = |on_floats, on_signed, on_unsigned| match (float, signed) {
            (true, _) => on_floats,
            (_, true) => on_signed,
            _ => on_unsigned,
        };
        let opcode = match op {
            BinaryOp::Add => pick("fadd", "add", "add"),
            BinaryOp::Sub => pick("fsub", "sub", "sub"),
            BinaryOp::Mul => pick("fmul", "mul", "mul"),
            BinaryOp::Div if float => "fdiv",
            BinaryOp::Div | BinaryOp::Rem => return self.divide(op, a, b),
            BinaryOp::And => "and",
            BinaryOp::Or => "or",
            BinaryOp::Xor => "xor",
            BinaryOp::Shl | BinaryOp::Shr => {
                let count = self.arithmetic("and", b, &b.like(i64::from(a.ty.bits()) - 1));
                let right = if signed { "ashr" } else { "lshr" };
                return self.arithmetic(if op == BinaryOp::Shl { "shl" } else { right }, a, &count);
            }
            _ => {
                // `maxnum` does not promise to rank the zeros, nor to pass over a signalling NaN.
                let name = match op {
                    BinaryOp::Min => pick("minimumnum", "smin", "umin"),
                    BinaryOp::Max => pick("maximumnum", "smax", "umax"),
                    BinaryOp::Minimum => "minimum",
                    BinaryOp::Maximum => "maximum",
                    _ => unreachable!("{op:?} was refused"),
                };
                return self.elementwise(flags, name, &[a, b]);
            }
        };
        self.arithmetic(format!("{opcode} {flags}").trim_end(), a, b)
    }

    /// Dividing by 1 gives what the IR defines for a divisor of 0, and for the least value over -1.
    fn divide(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Val {
        let sign = if a.ty.is_signed() { 's' } else { 'u' };
        let opcode = format!("{sign}{}", if op == BinaryOp::Div { "div" } else { "rem" });
        if b.text.parse().is_ok_and(|constant: i64| constant > 0) {
            return self.arithmetic(&opcode, a, b);
        }
        let mut undefined = self.test("icmp eq", b, &b.like(0));
        if a.ty.is_signed() {
            let least = self.test("icmp eq", a, &a.like(a.ty.int_range().0 as i64));
            let negates = self.test("icmp eq", b, &b.like(-1));
            let overflows = self.arithmetic("and", &least, &negates);
            undefined = self.arithmetic("or", &undefined, &overflows);
        }
        let divisor = self.select(&undefined, &b.like(1), b);
        self.arithmetic(&opcode, a, &divisor)
    }

    pub(crate) fn compare(&mut self, op: CompareOp, a: &Val, b: &Val) -> Val {
        let [on_floats, on_signed, on_unsigned] = match op {
            CompareOp::Eq => ["oeq", "eq", "eq"],
            CompareOp::Ne => ["une", "ne", "ne"],
            CompareOp::Lt => ["olt", "slt", "ult"],
            CompareOp::Le => ["ole", "sle", "ule"],
        };
        let predicate = match a.ty {
            ty if ty.is_float() => format!("fcmp {on_floats}"),
            ty if ty.is_signed() => format!("icmp {on_signed}"),
            _ => format!("icmp {on_unsigned}"),
        };
        self.test(&predicate, a, b)
    }

    pub(crate) fn cast(&mut self, a: &Val, to: Type) -> Val {
        let wider = to.bits() > a.ty.bits();
        let opcode = match (a.ty.is_float(), to.is_float()) {
            (true, false) => {
                let sign = if to.is_signed() { 's' } else { 'u' };
                let name = format!("fpto{sign}i.sat.{}.{}", a.lanes.suffix(to), a.suffix());
                return self.intrinsic((to, a.lanes), "", &name, &[a]);
            }
            (false, true) if a.ty.is_signed() => "sitofp",
            (false, true) => "uitofp",
            _ if to.bits() == a.ty.bits() => return Val { ty: to, ..a.clone() },
            (true, true) if wider => "fpext",
            (true, true) => "fptrunc",
            _ if !wider => "trunc",
            _ if a.ty.is_signed() => "sext",
            _ => "zext",
        };
        self.convert(opcode, a, to)
    }

    fn convert(&mut self, opcode: &str, a: &Val, to: Type) -> Val {
        self.value(to, a.lanes, format_args!("{opcode} {a} to {}", a.lanes.of(&type_name(to))))
    }
}
