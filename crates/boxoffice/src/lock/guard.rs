use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use futures_util::future::{join_all, select_all};
use smallvec::SmallVec;
use tokio::time::{Instant, sleep, timeout_at};

use super::alongside::rest_after;
use super::driver::Ticket;
use super::table::Grant;
use super::target::Target;
use crate::{Error, Result};

/// One target that a caller has been granted.
pub(super) struct Held {
    pub(super) target: Arc<Target>,
    pub(super) grant: Grant,
    pub(super) ticket: Ticket,
}

impl Held {
    pub(super) fn is_valid(&self) -> bool {
        let Grant {
            validity, limit, ..
        } = &self.grant;
        validity.is_valid() && limit.is_none_or(|limit| Instant::now() < limit)
    }

    /// `None` for an old lock.
    pub(super) fn fence(&self) -> Option<(&str, i64)> {
        Some((self.target.name()?, self.grant.fence))
    }

    fn valid_until(&self) -> Instant {
        let end = self.grant.validity.ends_at();
        self.grant.limit.map_or(end, |limit| limit.min(end))
    }

    async fn lost(&self) {
        match self.grant.limit {
            Some(limit) => drop(timeout_at(limit, self.grant.validity.lost()).await),
            None => self.grant.validity.lost().await,
        }
    }
}

/// There must be at least one.
pub(super) async fn any_lost(held: &[Held]) {
    select_all(held.iter().map(|one| Box::pin(one.lost()))).await;
}

/// A held lock, or several. It is renewed in the background until it is released or dropped.
///
/// Dropping the guard releases the lock without waiting, on any thread.
#[must_use = "dropping a guard releases the lock"]
pub struct Guard {
    /// In the order that they were taken, so old locks come last.
    held: SmallVec<[Held; 1]>,
    /// Set if it holds an old lock.
    old_since: Option<Instant>,
}

impl Guard {
    pub(super) fn new(held: SmallVec<[Held; 1]>) -> Self {
        let has_old = held.last().is_some_and(|one| one.target.is_old());
        let old_since = has_old.then(Instant::now);
        Self { held, old_since }
    }

    /// A positive number above that of every grant of this lock that had to end before this one
    /// began. Have the resource refuse a fence below the highest that it has seen, and even a
    /// frozen holder can do no harm. With several locks, it is that of the first name in byte order.
    pub fn fence(&self) -> i64 {
        self.held[0].grant.fence
    }

    /// The fence of the lock of this name, if the guard holds it.
    pub fn fence_of(&self, name: &str) -> Option<i64> {
        let found = self.fences().find(|&(held, _)| held == name);
        found.map(|(_, fence)| fence)
    }

    /// Each lock's name and fence, in byte order.
    pub fn fences(&self) -> impl Iterator<Item = (&str, i64)> {
        self.held.iter().filter_map(Held::fence)
    }

    /// Whether every lock is still held. Once false, it stays so.
    pub fn is_valid(&self) -> bool {
        self.held.iter().all(Held::is_valid)
    }

    /// When the lock will be lost unless it is renewed. Nobody else is granted it until a tenth of
    /// the lease after that.
    pub fn valid_until(&self) -> std::time::Instant {
        let first = self.held.iter().map(Held::valid_until).min();
        first.expect("a guard holds a lock").into_std()
    }

    /// Returns once any of its locks is lost: it could not be renewed, it was broken, or `max_hold`
    /// has run out. Stop the work, then drop the guard. Cancel safe.
    pub async fn lost(&self) {
        any_lost(&self.held).await;
    }

    /// Releases the lock, and waits until the next caller can have it. It fails with
    /// [`Error::LockLost`] if the lock had been lost before. After any other error, or if this
    /// future is dropped, the lock is free within a lease.
    pub async fn release(mut self) -> Result<()> {
        let was_valid = self.is_valid();
        let released = if self.held.len() == 1 {
            self.held.remove(0).ticket.hand_in().await
        } else {
            Box::pin(self.release_all()).await
        };
        if was_valid { released } else { Err(lost()) }
    }

    fn release_all(&mut self) -> impl Future<Output = Result<()>> + use<> {
        let time = self.old_since.take().map(|since| since.elapsed());
        release_in_order(mem::take(&mut self.held), time)
    }
}

/// Old locks go first. The others are kept a little longer, so that no new node takes the old ones
/// before an old node has had its chance.
async fn release_in_order(held: SmallVec<[Held; 1]>, old_held: Option<Duration>) -> Result<()> {
    let hand_in = |held: Vec<Held>| join_all(held.into_iter().map(|one| one.ticket.hand_in()));
    let (old, own) = held.into_iter().partition(|one| one.target.is_old());
    let old = hand_in(old).await;
    if let Some(time) = old_held {
        sleep(rest_after(time)).await;
    }
    hand_in(own).await.into_iter().chain(old).collect()
}

impl Drop for Guard {
    fn drop(&mut self) {
        if self.old_since.is_some() {
            let tasks = self.held[0].ticket.locks.store.tasks().clone();
            let released = self.release_all();
            tasks.spawn_flushed(async { drop(released.await) });
        }
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard")
            .field("fence", &self.fence())
            .finish_non_exhaustive()
    }
}

pub(super) fn lost() -> Error {
    Error::LockLost("its lease or max_hold ran out, or it was broken".into())
}
