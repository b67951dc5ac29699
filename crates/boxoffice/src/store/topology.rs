//! Keeps the map up to date.
//!
//! The map is surveyed on demand: when it is stale and in use, and when a call fails or is slow. An
//! idle client sends nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

use super::map::{Map, Shard};
use super::slot::Slot;
use super::survey::{PATIENCE, Surveyor};
use crate::Result;
use crate::tasks::Tasks;

/// A map that is in use is surveyed this often.
const STALE: Duration = Duration::from_secs(1);
/// An older map may have missed a replica coming and being promoted.
const UNRELIABLE: Duration = Duration::from_secs(2);
const BETWEEN_SURVEYS: Duration = Duration::from_millis(50);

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
    pub(super) is_cluster: bool,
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
            is_cluster: surveyor.is_cluster(),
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
        latest.map.shards[latest.map.index(slot)].clone()
    }

    pub(super) fn shard_index(&self, slot: Slot) -> usize {
        self.latest.borrow().map.index(slot)
    }

    /// Whether a primary other than its owner is taking this slot over.
    pub(super) fn is_moving(&self, slot: Slot) -> bool {
        self.is_cluster && self.latest.borrow().map.moving.contains(&slot)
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
