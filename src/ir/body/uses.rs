//! Operands and use lists.

use std::iter::successors;

use super::{Body, List, Op, Value};

pub(super) const NO_USE: u32 = u32::MAX;

/// One operand slot's place in the use list of its value.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub user: Op,
    pub prev: u32,
    pub next: u32,
}

/// One operand of one op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The op that uses the value.
    pub op: Op,
    /// Which of its operands.
    pub index: usize,
}

impl Body {
    #[inline]
    fn use_slots(&self, value: Value) -> impl Iterator<Item = usize> + '_ {
        let slot = |index: u32| (index != NO_USE).then_some(index as usize);
        successors(slot(self.value(value).first_use), move |&at| slot(self.links[at].next))
    }

    /// The uses of `value`, newest first.
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> + '_ {
        self.use_slots(value).map(|slot| {
            let op = self.links[slot].user;
            Use { op, index: slot - self.op(op).operands.range().start }
        })
    }

    /// The op of each use of `value`, so one op may come several times.
    #[inline]
    pub fn users(&self, value: Value) -> impl Iterator<Item = Op> + '_ {
        self.use_slots(value).map(|slot| self.links[slot].user)
    }

    /// Whether any op uses `value`.
    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.value(value).first_use != NO_USE
    }

    /// Whether `value` has exactly one use.
    pub fn has_one_use(&self, value: Value) -> bool {
        self.use_slots(value).take(2).count() == 1
    }

    /// Points one operand at another value.
    #[track_caller]
    pub fn set_operand(&mut self, op: Op, index: usize, value: Value) {
        let slot = self.op(op).operands.range().nth(index).expect("the op has no operand with this index");
        self.unlink_use(slot);
        self.operands[slot] = value;
        self.link_use(slot, op);
    }

    /// Replaces all operands. An op with several variadic groups needs [`Body::set_operand_group`] instead.
    pub fn set_operands(&mut self, op: Op, values: &[Value]) {
        self.drop_operands(op);
        let mut list = self.op(op).operands;
        let kept = list.len().min(values.len());
        list.truncate(kept);
        self.operands[list.range()].copy_from_slice(&values[..kept]);
        for &value in &values[kept..] {
            list.push(&mut self.operands, value);
        }
        self.op_mut(op).operands = list;
        self.link_operands(op, list);
    }

    /// Adds operands after the existing ones.
    pub fn append_operands(&mut self, op: Op, values: &[Value]) {
        let all = [self.operands(op), values].concat();
        self.set_operands(op, &all);
    }

    /// Drops the operands of one declared field whose `indices` within it are given in rising order.
    #[track_caller]
    pub fn remove_from_operand_group(&mut self, op: Op, group: usize, indices: &[usize]) {
        let mut doomed = indices.iter().peekable();
        let old = self.operand_group(op, group).iter().enumerate();
        let rest: crate::Values = old.filter(|(at, _)| doomed.next_if_eq(&at).is_none()).map(|(_, &own)| own).collect();
        assert!(doomed.next().is_none(), "the indices must rise, and lie within the field");
        self.set_operand_group(op, group, &rest);
    }

    /// Makes every use of `old` use `new`.
    #[inline]
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        self.replace_uses_if(old, new, |_, _| true);
    }

    /// Makes the uses of `old` by ops that satisfy `wanted` use `new`.
    #[inline]
    pub fn replace_uses_if(&mut self, old: Value, new: Value, mut wanted: impl FnMut(&Body, Op) -> bool) {
        let mut slot = self.value(old).first_use;
        while old != new && slot != NO_USE {
            let Link { user, next, .. } = self.links[slot as usize];
            if wanted(self, user) {
                self.unlink_use(slot as usize);
                self.operands[slot as usize] = new;
                self.link_use(slot as usize, user);
            }
            slot = next;
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn link_operands(&mut self, user: Op, list: List) {
        while self.links.len() < self.operands.len() {
            self.links.push(Link { user, prev: NO_USE, next: NO_USE });
        }
        for slot in list.range() {
            self.link_use(slot, user);
        }
    }

    /// Takes the op's operands off their use lists.
    #[inline(always)]
    pub(super) fn drop_operands(&mut self, op: Op) {
        for slot in self.op(op).operands.range() {
            self.unlink_use(slot);
        }
    }

    #[inline]
    #[track_caller]
    fn link_use(&mut self, slot: usize, user: Op) {
        let next = std::mem::replace(&mut self.value_mut(self.operands[slot]).first_use, slot as u32);
        self.links[slot] = Link { user, prev: NO_USE, next };
        if let Some(following) = self.links.get_mut(next as usize) {
            following.prev = slot as u32;
        }
    }

    #[inline(always)]
    fn unlink_use(&mut self, slot: usize) {
        let Link { prev, next, .. } = self.links[slot];
        match self.links.get_mut(prev as usize) {
            Some(preceding) => preceding.next = next,
            None => self.value_mut(self.operands[slot]).first_use = next,
        }
        if let Some(following) = self.links.get_mut(next as usize) {
            following.prev = prev;
        }
    }
}
