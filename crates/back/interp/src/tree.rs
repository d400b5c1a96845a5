//! The tree order, written as its definition reads.

use foldwork_ir::{BinaryOp, Type, Value, tree};

/// Joins terms, one step at a time.
pub(crate) struct Tree {
    op: BinaryOp,
    identity: Value,
    lanes: Vec<Value>,
    /// Steps so far in this block.
    steps: usize,
    blocks: Vec<Value>,
}

impl Tree {
    pub(crate) fn new(op: BinaryOp, ty: Type) -> Tree {
        let identity = op.identity(ty).expect("a reduction's operation has an identity");
        Tree { op, identity, lanes: vec![identity; tree::lanes(ty)], steps: 0, blocks: Vec::new() }
    }

    pub(crate) fn add(&mut self, term: Value) {
        let lane = self.steps % self.lanes.len();
        self.lanes[lane] = self.op.apply(self.lanes[lane], term);
        self.steps += 1;
        if self.steps == tree::BLOCK {
            self.close_block();
        }
    }

    pub(crate) fn finish(mut self, seed: Value) -> Value {
        if self.steps > 0 {
            self.close_block();
        }
        let join = |values: &[Value]| values.iter().copied().reduce(|a, b| self.op.apply(a, b));
        while self.blocks.len() > 1 {
            self.blocks = self.blocks.chunks(2).filter_map(join).collect();
        }
        self.blocks.first().map_or(seed, |&total| self.op.apply(seed, total))
    }

    fn close_block(&mut self) {
        let mut half = self.lanes.len() / 2;
        while half > 0 {
            for lane in 0..half {
                self.lanes[lane] = self.op.apply(self.lanes[lane], self.lanes[lane + half]);
            }
            half /= 2;
        }
        self.blocks.push(self.lanes[0]);
        self.lanes.fill(self.identity);
        self.steps = 0;
    }
}
