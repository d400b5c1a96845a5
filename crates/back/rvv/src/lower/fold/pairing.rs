//! Partial sums of the tree pair up as the bits of their count carry, so those that wait form a stack.

use crate::lower::Lowering;
use crate::lower::scalar::{access, precision};
use crate::lower::vector::Shape;
use crate::machine::Arg::{At, Both, Def, Imm, Offset, Use};
use crate::machine::{Class, Inst, Kind, Reg};
use foldwork_ir::{Expr, ExprId, Range, Type, tree};

/// The most sums of blocks that wait: one for each bit of a count of blocks.
const MOST_BLOCKS: i64 = 63 - tree::BLOCK.ilog2() as i64;

pub(super) struct Stack {
    /// The sums that are being made, which go on the stack together: scalars, or one group.
    pub(super) latest: Vec<Reg>,
    ty: Type,
    /// That of the group.
    shape: Option<Shape>,
    /// What gives the address of the first entry.
    bottom: Kind,
    top: Reg,
    entry_bytes: ExprId,
}

impl Lowering {
    pub(super) fn scalar_stack(&mut self, ty: Type, sums: usize) -> Stack {
        let bytes = (sums * ty.bytes()) as i64;
        let bottom = Kind::Local(self.reserve(MOST_BLOCKS * bytes));
        let latest = (0..sums).map(|_| self.registers.fresh(Class::Float, 1)).collect();
        let (top, entry_bytes) = (self.locate(bottom), self.arena.constant(bytes));
        Stack { latest, ty, shape: None, bottom, top, entry_bytes }
    }

    /// It has room for the tree's lanes to pair up too. Only one is in use at a time.
    pub(super) fn vector_stack(&mut self, ty: Type, shape: Shape, sum: Reg) -> Stack {
        let entries = MOST_BLOCKS + i64::from(tree::lanes(ty).ilog2());
        let bottom = Kind::VectorLocal(entries * i64::from(sum.group));
        let vscale = self.arena.make(Expr::VScale);
        let entry_bytes = self.build(vscale, |vscale| vscale * (8 * i64::from(sum.group)));
        let top = self.locate(bottom);
        Stack { latest: vec![sum], ty, shape: Some(shape), bottom, top, entry_bytes }
    }

    /// Leaves the sums over `range`, which is not empty, where `sum_block` leaves those of a block.
    pub(super) fn pair_blocks(
        &mut self,
        range: Range,
        stack: &Stack,
        sum_block: impl FnOnce(&mut Self, Range),
    ) {
        self.each_block(range, tree::BLOCK as i64, |this, block| {
            sum_block(this, block);
            this.unless_empty(Range { start: block.end, ..range }, |this| {
                this.remark(
                    "More blocks follow: pair this one as far as it goes, and let it wait.",
                );
                let shift = i64::from(tree::BLOCK.ilog2());
                let earlier = this.build(block.start, |start| (start - range.start) >> shift);
                let (carry, paired) = (this.variable(earlier), this.label("paired"));
                this.repeat("pair", |this, head| {
                    let is_odd = this.compute(Class::Int, "andi", &[Use(carry), Imm(1)]);
                    this.jump_if("beq", is_odd, Reg::ZERO, paired);
                    this.pop_and_add(stack);
                    this.op("srli", [Def(carry), Use(carry), Imm(1)]);
                    this.jump(head);
                    this.place(paired);
                });
                this.push(stack);
            });
        });
        let bottom = self.locate(stack.bottom);
        self.unless("beq", stack.top, bottom, |this| {
            this.remark("The last block joins all that wait.");
            this.repeat("join", |this, head| {
                this.pop_and_add(stack);
                this.jump_if("bne", stack.top, bottom, head);
            });
        });
    }

    pub(super) fn push(&mut self, stack: &Stack) {
        let Stack { ty, top, .. } = *stack;
        for (n, &sum) in stack.latest.iter().enumerate() {
            self.emit(match stack.shape {
                Some(shape) => Inst::new(format!("vse{}.v", ty.bits()), [Use(sum), At(top)])
                    .needing(shape.config(None)),
                None => {
                    Inst::new(access("s", ty), [Use(sum), Offset(top, (n * ty.bytes()) as i64)])
                }
            });
        }
        self.increase(top, stack.entry_bytes);
    }

    pub(super) fn pop_and_add(&mut self, stack: &Stack) {
        let Stack { ty, top, .. } = *stack;
        let down = self.build(stack.entry_bytes, |bytes| -bytes);
        self.increase(top, down);
        for (n, &sum) in stack.latest.iter().enumerate() {
            if let Some(shape) = stack.shape {
                let waiting = self.lanewise(shape, ty, format!("vle{}.v", ty.bits()), &[At(top)]);
                let add = Inst::new("vfadd.vv", [Both(sum), Use(sum), Use(waiting)]);
                self.emit(add.needing(shape.config(Some(ty.bits()))));
            } else {
                let address = Offset(top, (n * ty.bytes()) as i64);
                let waiting = self.compute(Class::Float, access("l", ty), &[address]);
                self.add_float(ty, sum, waiting);
            }
        }
    }

    pub(super) fn add_float(&mut self, ty: Type, sum: Reg, addend: Reg) {
        self.op(format!("fadd.{}", precision(ty)), [Def(sum), Use(sum), Use(addend)]);
    }
}
