//! Keeps a map of which primary serves each slot, and how many replicas its writes must reach.
//!
//! The map is surveyed on demand: when it is stale and in use, and when a call fails or is slow. An
//! idle client sends nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

use super::Slot;
use super::node::Node;
use super::survey::{PATIENCE, Surveyor};
use crate::Result;
use crate::tasks::Tasks;

/// A map that is in use is surveyed this often.
const STALE: Duration = Duration::from_secs(1);
/// An older map may have missed a replica coming and being promoted.
const UNRELIABLE: Duration = Duration::from_secs(2);
const BETWEEN_SURVEYS: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(super) struct Shard {
    pub(super) primary: Arc<Node>,
    /// How many replicas could be promoted.
    pub(super) replicas: usize,
    /// Behind one URL: the server that was surveyed, since the name may now lead to another.
    pub(super) run_id: Option<Arc<str>>,
    /// Another endpoint by which a redirection may name the primary.
    pub(super) alias: Option<Arc<str>>,
    /// A Cluster lists a primary without slots both before its first import and after its fall.
    pub(super) has_slots: bool,
}

impl Shard {
    pub(super) fn new(primary: Arc<Node>, replicas: usize) -> Self {
        Self {
            primary,
            replicas,
            run_id: None,
            alias: None,
            has_slots: true,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Map {
    pub(super) shards: Vec<Shard>,
    /// The first slot of each range, in order, and the index of its shard.
    pub(super) ranges: Vec<(Slot, usize)>,
}

impl Map {
    pub(super) fn of_one(shard: Shard) -> Self {
        Self {
            shards: vec![shard],
            ranges: vec![(Slot(0), 0)],
        }
    }

    /// A slot that nobody serves goes to a neighbour, which says so.
    fn shard(&self, slot: Slot) -> &Shard {
        let next = self.ranges.partition_point(|&(first, _)| first <= slot);
        &self.shards[self.ranges[next.saturating_sub(1)].1]
    }

    /// What has become of a shard of an earlier map, unless its primary has been deposed.
    fn successor(&self, earlier: &Shard) -> Option<&Shard> {
        self.shards.iter().find(|shard| {
            shard.primary.endpoint == earlier.primary.endpoint
                && shard.run_id == earlier.run_id
                && (shard.has_slots || !earlier.has_slots)
        })
    }
}

struct Surveyed {
    map: Map,
    /// When the last survey began. If it failed, the map is an earlier one's, in use ever since.
    at: Instant,
    took: Duration,
}

impl Surveyed {
    /// While silent Sentinels make every survey slow, no fresher map is to be had.
    fn is_reliable_at(&self, time: Instant) -> bool {
        time.duration_since(self.at) < UNRELIABLE + 2 * self.took.min(PATIENCE)
    }
}

#[derive(Clone)]
pub(super) struct Topology {
    latest: watch::Receiver<Surveyed>,
    wanted: Arc<Notify>,
    pub(super) is_sharded: bool,
}

impl Topology {
    /// Surveys once, and then on demand until the last clone is dropped.
    pub(super) async fn start(mut surveyor: Surveyor, tasks: &Tasks) -> Result<Self> {
        let at = Instant::now();
        let map = surveyor.first_survey().await?;
        let (publish, latest) = watch::channel(Surveyed {
            map,
            at,
            took: at.elapsed(),
        });
        let topology = Self {
            latest,
            wanted: Arc::default(),
            is_sharded: surveyor.is_sharded(),
        };
        let wanted = Arc::clone(&topology.wanted);
        tasks.spawn(async move {
            tokio::select! {
                () = publish.closed() => {}
                _ = survey_on_demand(surveyor, &wanted, &publish) => {}
            }
        });
        Ok(topology)
    }

    pub(super) fn shard(&self, slot: Slot) -> Shard {
        let latest = self.latest.borrow();
        if latest.at.elapsed() > STALE {
            self.survey_soon();
        }
        latest.map.shard(slot).clone()
    }

    /// The shard that a redirection leads to.
    pub(super) fn shard_at(&self, endpoint: &str, is_importing: bool) -> Option<Shard> {
        let is_named = |shard: &&Shard| {
            shard.primary.endpoint == endpoint || shard.alias.as_deref() == Some(endpoint)
        };
        let latest = self.latest.borrow();
        let shard = latest.map.shards.iter().find(is_named)?;
        (shard.has_slots || is_importing).then(|| shard.clone())
    }

    /// The shard as the latest map has it, unless its primary has been deposed.
    pub(super) fn refresh(&self, shard: &Shard) -> Option<Shard> {
        self.latest.borrow().map.successor(shard).cloned()
    }

    /// One slot of each shard.
    pub(super) fn slots(&self) -> Vec<Slot> {
        let mut ranges = self.latest.borrow().map.ranges.clone();
        ranges.sort_by_key(|&(_, shard)| shard);
        ranges.dedup_by_key(|&mut (_, shard)| shard);
        ranges.into_iter().map(|(slot, _)| slot).collect()
    }

    pub(super) fn survey_soon(&self) {
        self.wanted.notify_one();
    }

    /// Whether the map is recent enough to acknowledge a write by.
    pub(super) fn is_reliable(&self) -> bool {
        self.latest.borrow().is_reliable_at(Instant::now())
    }

    /// Returns once the map is.
    pub(super) async fn reliable(&self) {
        let asked = Instant::now();
        let mut latest = self.latest.clone();
        while !latest.borrow_and_update().is_reliable_at(asked) {
            self.survey_soon();
            if latest.changed().await.is_err() {
                return;
            }
        }
    }

    /// Returns once a survey finds that the shard has lost its primary.
    pub(super) async fn deposed(&self, shard: &Shard) {
        let is_gone = |latest: &Surveyed| latest.map.successor(shard).is_none();
        let _ = self.latest.clone().wait_for(is_gone).await;
    }
}

async fn survey_on_demand(
    mut surveyor: Surveyor,
    wanted: &Notify,
    publish: &watch::Sender<Surveyed>,
) {
    let mut was_failing = false;
    loop {
        wanted.notified().await;
        let at = Instant::now();
        let surveyed = surveyor.survey().await;
        if let (Err(error), false) = (&surveyed, was_failing) {
            tracing::warn!(%error, "could not survey Redis; keeping the last map");
        }
        was_failing = surveyed.is_err();
        let took = at.elapsed();
        publish.send_modify(|latest| {
            // Failing to confirm a map does not bring an old one back into trust.
            if surveyed.is_ok() || latest.is_reliable_at(at) {
                (latest.at, latest.took) = (at, took);
            }
            if let Ok(map) = surveyed {
                latest.map = map;
            }
        });
        sleep(BETWEEN_SURVEYS).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_primary_that_is_listed_without_its_slots_is_deposed() {
        let node = Node::new("a:1", redis::Client::open("redis://a:1").unwrap());
        let serving = Shard::new(Arc::clone(&node), 1);
        let bare = Shard {
            has_slots: false,
            ..Shard::new(node, 0)
        };
        assert!(Map::of_one(bare.clone()).successor(&serving).is_none());
        assert!(Map::of_one(serving).successor(&bare).is_some());
    }
}
