//! Loads from an index of each lane's own.

use super::{Stride, Val};
use crate::function::Function;
use crate::helpers::lanes;
use crate::names::scalar_type;
use foldwork_ir::{BufferId, ExprId, Type};
use foldwork_passes::analysis::Channel;

/// The most elements that are picked from registers.
const SHORT_TABLE: i64 = 256;

/// The elements that one permutation picks from.
const PERMUTED: u64 = 32;

impl Function<'_> {
    pub(super) fn gather(&mut self, buffer: BufferId, index: ExprId) -> Val {
        let (name, ty) = (self.unit.buffer(buffer), self.unit.arena[buffer].ty);
        if let Some(found) = self.translate(buffer, index) {
            return found;
        }
        let is_near =
            matches!(self.known(index), Val::Near(_) | Val::Ramp { stride: Stride::Known(1), .. });
        let (first, last) = self.unit.interval(index).ends();
        let index = self.where_running(index);
        if self.lanes.private.contains(&buffer) {
            let (start, place) =
                (format!("({} *){name}", scalar_type(ty)), self.private_place(index));
            let call = self.vector_call("gather", ty, &[&start, &place]);
            return self.vector_temp(ty, call);
        }
        let is_long = self.unit.arena.ty(index) == Type::I64;
        let index = self.in_leading_lanes(index, "0");
        if is_long {
            let (items, count) = (self.unit.fresh("items"), lanes(self.width));
            self.line(format!("{} {items}[{count}] = {{0}};", scalar_type(ty)));
            // Loading each index from memory is quicker than taking it out of its register.
            let (vector, places) = (self.vector_type(Type::I64), self.unit.fresh("places"));
            self.line(format!("{vector} {places} = {index};"));
            self.line(format!(r#"__asm__("" : "+m"({places}));"#));
            self.each_lane(&format!("{items}[lane] = {name}[{places}[lane]];"));
            let call = self.vector_call("pack", ty, &[&items]);
            return self.vector_temp(ty, call);
        }
        let length = self.unit.arena.constant_length(buffer).filter(|_| first >= 0 && !is_near);
        if let Some(found) =
            length.and_then(|length| self.look_up(buffer, &index, last as i64, length))
        {
            return found;
        }
        let call =
            self.vector_call(if is_near { "loadnear" } else { "gather" }, ty, &[&name, &index]);
        self.vector_temp(ty, call)
    }

    /// Looks up a channel in a table of bytes, and with it the pixel's other channels.
    fn translate(&mut self, table: BufferId, index: ExprId) -> Option<Val> {
        let Channel { word, byte } = Channel::of(&self.unit.arena, index)?;
        let suits = self.unit.arena[table].ty == Type::U8
            && self.unit.arena.constant_length(table)? >= SHORT_TABLE
            && !self.lanes.written.contains(&table);
        let key = (table, suits.then(|| self.vector(word))?);
        let vector = self.vector_type(Type::I32);
        if !self.lanes.translated.contains_key(&key) {
            let args = [self.unit.buffer(table), format!("({vector}){}", key.1)];
            let call = self.vector_call("translate", Type::I32, &[&args[0], &args[1]]);
            let all = self.temp(&vector, call);
            self.lanes.translated.insert(key.clone(), all);
        }
        let all = &self.lanes.translated[&key];
        Some(Val::Widened(self.temp(&vector, format!("{all} >> {} & 255", 8 * byte))))
    }

    /// Idle lanes read element 0, which exists because some lane reads one.
    fn where_running(&mut self, index: ExprId) -> ExprId {
        let Some(active) = self.lanes.active else { return index };
        let arena = &mut self.unit.arena;
        let zero = arena.int(arena.ty(index), 0);
        arena.select(active, index, zero)
    }

    /// Reads a table in whole vectors or words, if it is long enough for that past index `last`.
    fn look_up(&mut self, buffer: BufferId, index: &str, last: i64, length: i64) -> Option<Val> {
        let (name, ty) = (self.unit.buffer(buffer), self.unit.arena[buffer].ty);
        if ty == Type::U8 && last + 4 <= length {
            let is_short = u8::from(last < SHORT_TABLE && SHORT_TABLE <= length).to_string();
            let call = self.vector_call("lookupbyte", Type::I32, &[&name, index, &is_short]);
            let vector = self.vector_type(Type::I32);
            return Some(Val::Widened(self.temp(&vector, call)));
        }
        let read = (last as u64 + 1).next_power_of_two().max(PERMUTED);
        (ty.bytes() == 4 && read as i64 <= length.min(SHORT_TABLE)).then(|| {
            let call =
                self.vector_call("lookup", ty, &[&name, index, &(read / PERMUTED).to_string()]);
            self.vector_temp(ty, call)
        })
    }
}
