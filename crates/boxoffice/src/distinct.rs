//! Numbers the different items of a batch, so that each is sent to Redis once.

use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};

pub(crate) struct Distinct<T> {
    items: Vec<T>,
    indexes: HashMap<T, usize>,
}

impl<T: Copy + Eq + Hash> Distinct<T> {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self {
            items: Vec::with_capacity(capacity),
            indexes: HashMap::with_capacity(capacity),
        }
    }

    /// The item's index in [`items`](Self::items), to which it is added if it is new.
    pub(crate) fn index(&mut self, item: T) -> usize {
        // Most batches are for one hot name, which is not worth hashing again and again.
        if self.items.first() == Some(&item) {
            return 0;
        }
        *self.indexes.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }

    /// In the order in which they first came.
    pub(crate) fn items(&self) -> &[T] {
        &self.items
    }
}
