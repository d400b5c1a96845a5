//! The operations of the language as circuits, with the bits that every other target gives.

use crate::datapath::Formula;
use crate::module::{FALSE, Module, Signal, TRUE};
use crate::shape::Shape;
use foldwork_ir::{BinaryOp, CompareOp, Type, UnaryOp, Value, math};
use foldwork_sure::{Binary, Step, Unary};

/// What a formula reads.
#[derive(Default)]
pub(crate) struct Leaves {
    pub(crate) taps: Vec<Signal>,
    pub(crate) reads: Vec<Signal>,
    /// For each [`Step::Index`], in order.
    pub(crate) indices: Vec<Signal>,
}

/// The bits of exponent and of fraction.
fn format(ty: Type) -> &'static str {
    if ty == Type::F32 { "8, 23" } else { "11, 52" }
}

impl Module {
    /// `hint` begins the names of the wires.
    pub(crate) fn evaluate(&mut self, hint: &str, formula: &Formula, leaves: &Leaves) -> Signal {
        let (mut done, mut indices) = (Vec::<Signal>::new(), leaves.indices.iter());
        for (step, &shape) in formula.steps.iter().zip(&formula.shapes) {
            let index = if let Step::Index(_) = step { indices.next() } else { None };
            let signal = match *step {
                _ if let Some(value) = shape.constant() => Signal::of(value),
                Step::Constant(value) => Signal::of(value),
                Step::Index(_) => index.expect("each index is given").clone(),
                Step::Tap(tap) => leaves.taps[tap].clone(),
                Step::Read(read) => leaves.reads[read].clone(),
                Step::Cast(_, a) => self.convert(hint, &done[a], shape),
                Step::Unary(op, a) => self.unary(hint, op, &done[a], shape),
                Step::Binary(op, a, b) => self.binary(hint, op, [&done[a], &done[b]], shape),
                Step::Select(condition, a, b) => {
                    let cases = [
                        (is_true(&done[condition]), done[a].clone()),
                        (TRUE.to_owned(), done[b].clone()),
                    ];
                    self.choice(&format!("{hint}_choice"), shape, &cases)
                }
            };
            done.push(signal);
        }
        done.pop().expect("a formula has a step")
    }

    /// As [`Value::cast`] does.
    pub(crate) fn convert(&mut self, hint: &str, a: &Signal, to: Shape) -> Signal {
        let (from, hint) = (a.shape, &format!("{hint}_{}", to.ty));
        let (module, operand) = match (from.ty.is_float(), to.ty.is_float()) {
            _ if let Some(value) = a.constant => return Signal::of(value.cast(to.ty)),
            (false, false) => return self.reshaped(hint, a, to),
            (true, true) if from.ty == to.ty => return a.clone(),
            (true, true) => {
                (format!("convert #({}, {})", format(to.ty), format(from.ty)), a.text.clone())
            }
            (false, true) => {
                let width = from.signed_width();
                (format!("from_integer #({}, {width})", format(to.ty)), a.sized(width))
            }
            (true, false) => {
                let (width, signed) = (to.ty.bits(), u8::from(to.ty.is_signed()));
                (format!("to_integer #({}, {width}, 1'b{signed})", format(from.ty)), a.text.clone())
            }
        };
        self.unit(hint, to, &module, &[operand])
    }

    pub(crate) fn unary(&mut self, hint: &str, op: Unary, a: &Signal, shape: Shape) -> Signal {
        let (word, operation) = match op {
            Unary::Neg => ("negated", UnaryOp::Neg),
            Unary::Abs => ("abs", UnaryOp::Abs),
            Unary::Sqrt => ("root", UnaryOp::Sqrt),
            Unary::Exp => return self.expand(&format!("{hint}_exp"), math::exp, a),
            Unary::Log => return self.expand(&format!("{hint}_log"), math::log, a),
        };
        if let Some(value) = a.constant {
            return Signal::of(operation.apply(value));
        }
        let (hint, width) = (&format!("{hint}_{word}"), shape.width());
        let (sign, whole) = (a.sign_bit(), a.sized(width));
        let value = match op {
            Unary::Sqrt => {
                return self.unit(hint, shape, &format!("sqrt #({})", format(shape.ty)), &[whole]);
            }
            Unary::Neg if shape.ty.is_float() => format!("{whole} ^ {{1'b1, {}'d0}}", width - 1),
            _ if shape.ty.is_float() => format!("{whole} & ~{{1'b1, {}'d0}}", width - 1),
            Unary::Neg => format!("-{whole}"),
            _ if a.shape.is_signed() => format!("{sign} ? -{whole} : {whole}"),
            _ => whole,
        };
        self.wire(hint, shape, value)
    }

    pub(crate) fn binary(
        &mut self,
        hint: &str,
        op: Binary,
        [a, b]: [&Signal; 2],
        shape: Shape,
    ) -> Signal {
        let (word, operation) = match op {
            Binary::Add => ("sum", Some(BinaryOp::Add)),
            Binary::Sub => ("difference", Some(BinaryOp::Sub)),
            Binary::Mul => ("product", Some(BinaryOp::Mul)),
            Binary::Div => ("quotient", Some(BinaryOp::Div)),
            Binary::Min => ("min", Some(BinaryOp::Min)),
            Binary::Max => ("max", Some(BinaryOp::Max)),
            Binary::Gt => ("gt", None),
        };
        let hint = &format!("{hint}_{word}");
        match (a.constant.zip(b.constant), operation) {
            (Some((a, b)), Some(operation)) => Signal::of(operation.apply(a, b)),
            (Some((a, b)), None) => Signal::of(Value::from(i64::from(CompareOp::Lt.apply(b, a)))),
            (None, _) if a.shape.ty.is_float() => self.on_floats(hint, op, [a, b], shape),
            (None, _) => self.on_integers(hint, op, [a, b], shape),
        }
    }

    fn on_floats(&mut self, hint: &str, op: Binary, [a, b]: [&Signal; 2], shape: Shape) -> Signal {
        let b = if op == Binary::Sub { self.unary(hint, Unary::Neg, b, shape) } else { b.clone() };
        let (module, more) = match op {
            Binary::Add | Binary::Sub => ("add", ""),
            Binary::Mul => ("multiply", ""),
            Binary::Div => ("divide", ""),
            Binary::Gt => ("greater", ""),
            Binary::Min => ("extreme", ", 1'b0"),
            Binary::Max => ("extreme", ", 1'b1"),
        };
        self.unit(
            hint,
            shape,
            &format!("{module} #({}{more})", format(a.shape.ty)),
            &[a.text.clone(), b.text],
        )
    }

    /// Sums and products are right in as many low bits as are kept. The rest need whole operands.
    fn on_integers(
        &mut self,
        hint: &str,
        op: Binary,
        [a, b]: [&Signal; 2],
        shape: Shape,
    ) -> Signal {
        let (width, common) = (shape.width(), a.shape.signed_width().max(b.shape.signed_width()));
        let signed = |x: &Signal, width: u32| format!("$signed({})", x.sized(width));
        let greater = format!("{} > {}", signed(a, common), signed(b, common));
        let value = match op {
            Binary::Add => format!("{} + {}", a.sized(width), b.sized(width)),
            Binary::Sub => format!("{} - {}", a.sized(width), b.sized(width)),
            // Synthesis makes a smaller multiplier of operands that are not extended.
            Binary::Mul if a.shape.is_signed() || b.shape.is_signed() => {
                [a, b].map(|x| signed(x, x.shape.signed_width().min(width))).join(" * ")
            }
            Binary::Mul => [a, b].map(|x| x.sized(x.shape.width().min(width))).join(" * "),
            Binary::Gt => greater,
            Binary::Min => format!("{greater} ? {} : {}", b.sized(width), a.sized(width)),
            Binary::Max => format!("{greater} ? {} : {}", a.sized(width), b.sized(width)),
            Binary::Div => {
                let wide = Shape { low: -(1 << common), high: (1 << common) - 1, ..shape };
                let exact = format!("{} / {}", signed(a, common + 1), signed(b, common + 1));
                let cases =
                    [(is_true(b), self.wire(hint, wide, exact)), (TRUE.to_owned(), a.clone())];
                return self.choice(hint, shape, &cases);
            }
        };
        self.wire(hint, shape, value)
    }
}

/// Anything but a zero.
fn is_true(signal: &Signal) -> String {
    let (text, width) = (&signal.text, signal.shape.width());
    match signal.constant {
        Some(value) => (if value.cast(Type::Bool).is_true() { TRUE } else { FALSE }).to_owned(),
        None if signal.shape.ty.is_float() => format!("({text} << 1 != {width}'d0)"),
        None if width == 1 => text.clone(),
        None => format!("(|{text})"),
    }
}
