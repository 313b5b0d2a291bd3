//! A queue in which owners take turns, however much each has waiting.

use std::collections::VecDeque;

use damda_core::OwnerId;

pub(crate) struct FairQueue<T> {
    /// No owner's own queue is empty.
    owners: VecDeque<(Option<OwnerId>, VecDeque<T>)>,
}

impl<T> Default for FairQueue<T> {
    fn default() -> Self {
        Self { owners: VecDeque::new() }
    }
}

impl<T> FairQueue<T> {
    pub(crate) fn push(&mut self, owner: Option<OwnerId>, item: T) {
        match self.owners.iter_mut().find(|(waiting, _)| *waiting == owner) {
            Some((_, items)) => items.push_back(item),
            None => self.owners.push_back((owner, [item].into())),
        }
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        let (owner, mut items) = self.owners.pop_front()?;
        let item = items.pop_front();
        if !items.is_empty() {
            self.owners.push_back((owner, items));
        }
        item
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.owners.retain_mut(|(_, items)| {
            items.retain(&keep);
            !items.is_empty()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_owner_waits_for_one_piece_of_each_other() {
        let mut queue = FairQueue::default();
        for item in ["a1", "a2", "a3", "b1", "b2", "c1"] {
            queue.push(Some(item[..1].into()), item);
        }
        let order: Vec<_> = std::iter::from_fn(|| queue.pop()).collect();
        assert_eq!(order, ["a1", "b1", "c1", "a2", "b2", "a3"]);
    }
}
