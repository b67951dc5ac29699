//! The only code that speaks to Redis.
//!
//! It routes calls itself, over plain connections. The `redis` crate's Cluster client resends
//! silently and may change connection between a write and its WAIT, and nothing in the crate
//! follows a Sentinel failover.

mod address;
mod call;
mod deliver;
mod dialler;
mod endpoint;
mod examine;
mod facts;
mod failure;
mod inbox;
mod link;
mod map;
mod node;
mod place;
mod pulse;
mod settings;
mod slot;
mod survey;
mod topology;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
/// What can be one or more of a call's arguments.
pub(crate) use redis::ToRedisArgs as Words;
use redis::{Cmd, FromRedisValue};
use tokio::time::Instant;

use self::address::Address;
use self::call::Parcel;
pub(crate) use self::call::{Call, Joined, Needs, Purpose, Reply, Script};
pub(crate) use self::examine::{Exam, ShardExam, Vitals};
use self::failure::Failure;
pub(crate) use self::failure::is_out_of_memory;
pub(crate) use self::inbox::{Inbox, Notice, Topic};
pub(crate) use self::place::Place;
pub(crate) use self::pulse::Pulse;
pub use self::settings::Replicas;
pub(crate) use self::settings::Settings;
pub(crate) use self::slot::Slot;
use self::survey::{PATIENCE, Surveyor};
use self::topology::Topology;
use crate::tasks::Tasks;
use crate::{Error, Result};

/// How many keys one step of a scan looks at.
const SCAN_STEP: usize = 2_000;
/// Some proxies let a script span the slots of one shard. So many keys are not all on one.
const SPREAD_KEYS: usize = 32;

/// An id, and the name and value of the one field.
pub(crate) type StreamEntry = (Vec<u8>, (Vec<u8>, Vec<u8>));

#[derive(Clone)]
pub(crate) struct Store(Arc<Shared>);

struct Shared {
    address: Arc<Address>,
    settings: Settings,
    topology: Topology,
    /// Whether a script can touch only the keys of one slot.
    is_sharded: bool,
    inbox: Inbox,
    elections: Inbox,
    tasks: Tasks,
}

impl Store {
    pub(crate) async fn connect(url: &str, settings: Settings) -> Result<Self> {
        let address = Arc::new(Address::parse(url, settings.tls.clone())?);
        let tasks = Tasks::here();
        let topology = Topology::start(Surveyor::new(Arc::clone(&address)), &tasks).await?;
        let is_sharded = topology.is_cluster || is_sharding_proxy(&topology, &settings).await;
        let [inbox, elections] = [
            &format!("inbox:{:016x}", rand::random::<u64>()),
            "elections",
        ]
        .map(|name| format!("{}:{name}", settings.namespace))
        .map(|channel| Inbox::new(channel, topology.clone(), tasks.clone()));
        let store = Self(Arc::new(Shared {
            address,
            settings,
            topology,
            is_sharded,
            inbox,
            elections,
            tasks,
        }));
        store.check_wait().await?;
        Ok(store)
    }

    /// Finds out now, not at the first order, if there are replicas that cannot be waited for.
    async fn check_wait(&self) -> Result<()> {
        let topology = &self.0.topology;
        let mut shards = topology
            .slots()
            .into_iter()
            .map(|slot| topology.shard(slot));
        let Some(shard) = shards.find(|shard| self.replicas_needed(shard) > 0) else {
            return Ok(());
        };
        let probe = async {
            shard
                .primary
                .link(Purpose::Survey)
                .await?
                .count_replicas(0)
                .await
        };
        match tokio::time::timeout(self.timeout(), probe).await {
            Ok(Err(why @ (Failure::Refused(_) | Failure::Crashed(_)))) => {
                Err(Error::UnsafeServer(format!(
                    "it has replicas but blocks WAIT, so a failover could lose grants: allow \
                     WAIT, or accept the risk with --replicas 0 ({})",
                    why.into_error()
                )))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn place(&self, kind: &str, name: &str) -> Place {
        Place::new(self.namespace(), kind, name, self.0.is_sharded)
    }

    /// A place of this kind that every client finds in this slot.
    pub(crate) fn place_in(&self, kind: &str, slot: Slot) -> Place {
        let tag = if self.0.is_sharded {
            slot.lowest_tag()
        } else {
            0
        };
        self.place(kind, &tag.to_string())
    }

    /// The slot of a key that is not one of ours.
    pub(crate) fn slot_of(&self, key: &str) -> Slot {
        if self.0.is_sharded {
            Slot::of_key(key)
        } else {
            Slot(0)
        }
    }

    /// Whether a full server might evict keys that have a TTL.
    pub(crate) fn may_evict_expiring(&self, slot: Slot) -> bool {
        !self.0.topology.shard(slot).never_evicts
    }

    /// What writes to this slot are waiting for, or last failed on, until one succeeds.
    pub(crate) fn trouble(&self, slot: Slot) -> Option<String> {
        self.0.topology.shard(slot).primary.trouble.lock().clone()
    }

    pub(crate) fn is_sharded(&self) -> bool {
        self.0.is_sharded
    }

    /// Tells the shards apart, with a small number for each.
    pub(crate) fn shard_index(&self, slot: Slot) -> usize {
        self.0.topology.shard_index(slot)
    }

    pub(crate) fn namespace(&self) -> &str {
        &self.0.settings.namespace
    }

    /// This client's own channel: `namespace:inbox:` and 16 hex digits.
    pub(crate) fn inbox(&self) -> &Inbox {
        &self.0.inbox
    }

    /// The channel that every client hears which watches an election.
    pub(crate) fn elections(&self) -> &Inbox {
        &self.0.elections
    }

    pub(crate) fn tasks(&self) -> &Tasks {
        &self.0.tasks
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.0.settings.timeout
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The deadline of a call that starts now.
    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + self.timeout()
    }

    /// Runs a script, and resends it until it is answered or the deadline comes.
    pub(crate) fn run(&self, call: Call, deadline: Instant) -> impl Future<Output = Result<Reply>> {
        self.deliver(call.seal(), deadline)
    }

    /// Some fields of a hash.
    pub(crate) async fn fields(
        &self,
        slot: Slot,
        key: Joined<'_>,
        fields: impl IntoIterator<Item: Words>,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let mut command = redis::cmd("HMGET");
        command.arg(key);
        for field in fields {
            command.arg(field);
        }
        self.read(slot, &command).await
    }

    /// The first entry of a stream whose id is `id` or later.
    pub(crate) async fn entry_from(
        &self,
        slot: Slot,
        key: Joined<'_>,
        id: u64,
    ) -> Result<Option<StreamEntry>> {
        let command = redis::cmd("XRANGE").arg((key, id, "+", "COUNT", 1)).take();
        Ok(self.read::<Vec<StreamEntry>>(slot, &command).await?.pop())
    }

    /// Runs a command that changes nothing.
    async fn read<T: FromRedisValue>(&self, slot: Slot, command: &Cmd) -> Result<T> {
        let parcel = Parcel::of_read(slot, command);
        self.deliver(parcel, self.deadline()).await?.parse()
    }

    pub(crate) async fn ping(&self) -> Result<()> {
        let ping = redis::cmd("PING");
        let slots = self.0.topology.slots();
        try_join_all(slots.into_iter().map(|slot| self.read::<()>(slot, &ping))).await?;
        Ok(())
    }

    /// For work on every shard. If no survey succeeds, the last map must do.
    async fn freshen_map(&self) {
        let _ = tokio::time::timeout(self.timeout(), self.0.topology.reliable()).await;
    }

    /// The names of a kind that have any key, in order. It walks all of Redis's keys.
    pub(crate) async fn scan(&self, kind: &str) -> Result<Vec<String>> {
        self.scan_some(kind, usize::MAX).await
    }

    /// The same, but it gives up on each shard after this many steps of a few thousand keys.
    pub(crate) async fn scan_some(&self, kind: &str, steps: usize) -> Result<Vec<String>> {
        let pattern = format!("{}:{kind}:{{*", self.namespace());
        let mut names = BTreeSet::new();
        self.freshen_map().await;
        for slot in self.0.topology.slots() {
            let mut cursor = 0;
            for _ in 0..steps {
                let mut step = redis::cmd("SCAN");
                step.arg(cursor)
                    .arg("MATCH")
                    .arg(&pattern)
                    .arg("COUNT")
                    .arg(SCAN_STEP);
                let (next, keys): (u64, Vec<String>) = self.read(slot, &step).await?;
                names.extend(keys.iter().filter_map(|key| place::name_in(key)));
                cursor = next;
                if cursor == 0 {
                    break;
                }
            }
        }
        Ok(names.into_iter().collect())
    }
}

/// A sharding proxy calls itself a plain server, so only a script over many slots can tell. To keep
/// slots apart is slower but never wrong, so that is done unless the server has shown otherwise.
async fn is_sharding_proxy(topology: &Topology, settings: &Settings) -> bool {
    let place =
        |number: usize| Place::new(&settings.namespace, "doctor", &number.to_string(), true);
    let keys: Vec<_> = (0..SPREAD_KEYS).map(|n| place(n).key("probe")).collect();
    let script = redis::cmd("EVAL")
        .arg(("return 0", keys.len(), keys))
        .take();
    let primary = topology.shard(Slot(0)).primary;
    let trial = async {
        Ok(primary
            .link(Purpose::Survey)
            .await?
            .query::<()>(&script)
            .await)
    };
    let answer: Result<Result<_, Failure>, _> = tokio::time::timeout(PATIENCE, trial).await;
    // Slots are checked before a server says that it is loading or busy.
    !matches!(answer, Ok(Ok(Ok(()) | Err(Failure::NotRun(_)))))
}
