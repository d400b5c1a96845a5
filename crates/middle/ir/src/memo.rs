//! Which expressions a back end has already evaluated, and may use again.

use crate::{Arena, ExprId};
use std::collections::HashMap;

/// Maps expressions to whatever holds their values, such as registers or names.
///
/// Wrap each inner block in [`enter`](Memo::enter) and [`leave`](Memo::leave). Call
/// [`forget_loads`](Memo::forget_loads) after each write, and before entering a loop that writes.
#[derive(Clone, Debug)]
pub struct Memo<T> {
    values: HashMap<ExprId, T>,
    /// The keys in order of insertion, and how many there were when each open block began.
    log: Vec<ExprId>,
    marks: Vec<usize>,
    volatile: Vec<ExprId>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo { values: HashMap::new(), log: Vec::new(), marks: Vec::new(), volatile: Vec::new() }
    }
}

impl<T> Memo<T> {
    pub fn get(&self, id: ExprId) -> Option<&T> {
        self.values.get(&id)
    }

    /// What must be evaluated, in this order, for `root` to be known.
    pub fn missing(&self, arena: &Arena, root: ExprId) -> Vec<ExprId> {
        arena.post_order([root], |id| self.values.contains_key(&id))
    }

    pub fn insert(&mut self, arena: &Arena, id: ExprId, value: T) {
        self.values.insert(id, value);
        self.log.push(id);
        if arena.is_volatile(id) {
            self.volatile.push(id);
        }
    }

    pub fn enter(&mut self) {
        self.marks.push(self.log.len());
    }

    pub fn leave(&mut self) {
        let mark = self.marks.pop().expect("each `leave` follows an `enter`");
        for id in self.log.drain(mark..) {
            self.values.remove(&id);
        }
    }

    pub fn forget_loads(&mut self) {
        for id in self.volatile.drain(..) {
            self.values.remove(&id);
        }
    }
}
