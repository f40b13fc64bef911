//! Gathers the batches that the NPUs of a row-split group ran together.

use std::collections::VecDeque;

use hexprof_model::{Batch, Group};

use crate::losses::{Loss, Losses};

/// The backend queues no more batches than this, so a member's partners are not further behind.
const DEEPEST_QUEUE: usize = 16;

#[derive(Default)]
pub(super) struct Groups {
    waiting: Vec<Batch>,
}

/// Each batch of a group starts with an op that gives the number of members.
fn member_count(batch: &Batch) -> Option<usize> {
    let first = batch.ops.first().map(hexprof_model::Op::shape).filter(|shape| shape.op == "MDEV_GROUP")?;
    Some(first.kernel.number("count")?.try_into().ok()?).filter(|count| *count > 1)
}

impl Groups {
    pub(super) fn pass(&mut self, batch: Batch, ready: &mut VecDeque<Batch>, losses: &mut Losses) {
        let Some(members) = member_count(&batch) else { return ready.push_back(batch) };
        self.waiting.push(batch);
        let oldest = self.oldest_of_each_session();
        if oldest.len() >= members || self.waiting.len() > DEEPEST_QUEUE * oldest.len() {
            self.release(ready, losses);
        }
    }

    pub(super) fn finish(&mut self, ready: &mut VecDeque<Batch>, losses: &mut Losses) {
        while !self.waiting.is_empty() {
            self.release(ready, losses);
        }
    }

    fn oldest_of_each_session(&self) -> Vec<usize> {
        let session = |index: usize| self.waiting[index].session.id;
        (0..self.waiting.len())
            .filter(|&index| (0..index).all(|earlier| session(earlier) != session(index)))
            .collect()
    }

    fn release(&mut self, ready: &mut VecDeque<Batch>, losses: &mut Losses) {
        let oldest = self.oldest_of_each_session();
        let mut members: Vec<Batch> = oldest.iter().rev().map(|&index| self.waiting.remove(index)).collect();
        members.reverse();
        // The first member is printed last, and only its name has no `:`.
        let named_for_group = members.iter().rfind(|batch| !batch.session.name.contains(':'));
        let Some(leader) = named_for_group.or(members.last()) else { return };
        if let Some(expected) = member_count(leader).filter(|expected| *expected > members.len()) {
            let what = || {
                format!(
                    "only {} of a group's {expected} NPUs logged the batch that starts here",
                    members.len()
                )
            };
            losses.add(Loss::IncompleteBatch, leader.line, what);
        }
        let mut group = Group::default();
        group.leader = leader.session.clone();
        group.size = members.len();
        for mut batch in members {
            batch.group = Some(group.clone());
            ready.push_back(batch);
        }
    }
}
