//! Leader election: a lock in strict order, whose holder publishes a value.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::timeout;

use super::guard::Guard;
use super::handle::Lock;
use super::status::TurnStatus;
use super::target::QUEUE;
use crate::{Client, Result};

/// An election, by name. Candidates lead in the order that they asked.
///
/// ```no_run
/// # async fn schedule_jobs(_term: i64) {}
/// # async fn example(client: boxoffice::Client) -> boxoffice::Result<()> {
/// let lead = client.election("scheduler").lead("10.0.0.7:8080").await?;
/// tokio::select! {
///     () = schedule_jobs(lead.fence()) => {}
///     () = lead.lost() => {}
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "an Election does nothing until it is led or read"]
pub struct Election {
    lock: Lock,
}

/// Who leads an election.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leader {
    /// What it published.
    pub value: String,
    /// Its guard's fence, which is above that of every earlier leader.
    pub term: i64,
    /// The `host:pid` that it leads through.
    pub owner: String,
    /// See [`Lock::label`].
    pub label: Option<String>,
}

impl Client {
    /// The election of this name. It is also the lock of this name, which shows its candidates and
    /// can be broken to depose its leader.
    pub fn election(&self, name: impl AsRef<str>) -> Election {
        let lock = self.lock(name);
        Election { lock }
    }
}

impl Election {
    /// How long a dead leader goes unreplaced. See [`Lock::lease`].
    pub fn lease(self, lease: Duration) -> Self {
        let lock = self.lock.lease(lease);
        Self { lock }
    }

    /// See [`Lock::label`].
    pub fn label(self, label: impl Into<Arc<str>>) -> Self {
        let lock = self.lock.label(label);
        Self { lock }
    }

    /// Waits until this caller leads, and publishes a value of up to 4,096 bytes. Release or drop
    /// the guard to resign. [`Guard::lost`] returns before another can lead. Cancel safe.
    pub async fn lead(&self, value: impl Into<Arc<str>>) -> Result<Guard> {
        self.candidate(value).acquire().await
    }

    /// The lock whose holder leads with this value, for a try, a timed wait or a remote caller.
    pub fn candidate(&self, value: impl Into<Arc<str>>) -> Lock {
        let mut lock = self.lock.clone();
        lock.profile.value = Some(value.into());
        lock
    }

    /// Who leads now. A leader that has died is named until its lease runs out.
    pub async fn leader(&self) -> Result<Option<Leader>> {
        Ok(self.holder().await?.and_then(Leader::of))
    }

    /// Waits until the leader's term is not `known`, where `None` stands for no leader. Redis says
    /// when to look, so this does not poll. It can miss a term that is over before it has looked.
    /// Cancel safe.
    pub async fn changed(&self, known: Option<i64>) -> Result<Option<Leader>> {
        let (locks, lease) = (&self.lock.locks, self.lock.options(false)?.lease.length());
        let key = self
            .lock
            .only_target()?
            .place()
            .map(|place| place.key(QUEUE));
        let mut watcher = locks.watchers.watch(&key.unwrap_or_default().into());
        loop {
            let is_subscribed = locks.store.elections().ready().now_or_never().is_some();
            watcher.catch_up();
            let holder = self.holder().await?;
            // Nobody announces a leader's death, and an announcement can be lost.
            let longest = (holder.as_ref()).map_or(lease, |turn| turn.expires_in.min(lease));
            let leader = holder.and_then(Leader::of);
            if leader.as_ref().map(|leader| leader.term) != known {
                return Ok(leader);
            } else if is_subscribed {
                let _ = timeout(longest, watcher.next()).await;
            } else {
                locks.store.elections().ready().await;
            }
        }
    }

    async fn holder(&self) -> Result<Option<TurnStatus>> {
        Ok(self.lock.status_listing(1).await?.holder)
    }
}

impl Leader {
    fn of(holder: TurnStatus) -> Option<Self> {
        Some(Self {
            value: holder.value.filter(|_| !holder.broken)?,
            term: holder.fence,
            owner: holder.owner,
            label: holder.label,
        })
    }
}
