//! Which primary serves each slot, and how many replicas its writes must reach.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::facts::Facts;
use super::node::Node;
use super::slot::Slot;

#[derive(Clone)]
pub(super) struct Shard {
    pub(super) primary: Arc<Node>,
    pub(super) replication: Replication,
    /// Behind one URL: the server that was surveyed, since the name may now lead to another.
    pub(super) run_id: Option<Arc<str>>,
    /// Another endpoint by which a redirection may name the primary.
    pub(super) alias: Option<Arc<str>>,
    /// A Cluster lists a primary without slots both before its first import and after its fall.
    pub(super) has_slots: bool,
    /// Whether the primary is known to evict nothing.
    pub(super) never_evicts: bool,
}

/// What a survey found of a primary's replicas.
#[derive(Clone, Default)]
pub(crate) struct Replication {
    /// How many must have a write, so that all that could be promoted do.
    pub(crate) needed: usize,
    /// How many more are loading or being filled.
    pub(crate) newcomers: usize,
    /// Which of those needed are not in step, in words.
    pub(crate) missing: Option<Arc<str>>,
}

impl Shard {
    pub(super) fn new(primary: Arc<Node>, replication: Replication, facts: Option<&Facts>) -> Self {
        Self {
            primary,
            replication,
            run_id: None,
            alias: None,
            has_slots: true,
            never_evicts: facts.is_some_and(|facts| facts.never_evicts),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Map {
    pub(super) shards: Vec<Shard>,
    /// The first slot of each range, in order, and the index of its shard.
    pub(super) ranges: Vec<(Slot, usize)>,
    /// Slots that a primary other than their owner is taking over.
    pub(super) moving: BTreeSet<Slot>,
}

impl Map {
    pub(super) fn of_one(shard: Shard) -> Self {
        Self {
            shards: vec![shard],
            ranges: vec![(Slot(0), 0)],
            moving: BTreeSet::new(),
        }
    }

    /// A slot that nobody serves goes to a neighbour, which says so.
    pub(super) fn index(&self, slot: Slot) -> usize {
        let next = self.ranges.partition_point(|&(first, _)| first <= slot);
        self.ranges[next.saturating_sub(1)].1
    }

    /// What has become of a shard of an earlier map, unless its primary has been deposed.
    pub(super) fn successor(&self, earlier: &Shard) -> Option<&Shard> {
        self.shards.iter().find(|shard| {
            shard.primary.endpoint == earlier.primary.endpoint
                && shard.run_id == earlier.run_id
                && (shard.has_slots || !earlier.has_slots)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::dialler::Dialler;

    #[test]
    fn a_primary_that_is_listed_without_its_slots_is_deposed() {
        let node = Node::new(
            "a:1",
            Dialler::new(redis::Client::open("redis://a:1").unwrap()),
        );
        let serving = Shard::new(Arc::clone(&node), Replication::default(), None);
        let bare = Shard {
            has_slots: false,
            ..Shard::new(node, Replication::default(), None)
        };
        assert!(Map::of_one(bare.clone()).successor(&serving).is_none());
        assert!(Map::of_one(serving).successor(&bare).is_some());
    }
}
