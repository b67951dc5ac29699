//! Turns for callers in other processes, such as those of the HTTP service.
//!
//! Such a caller has a turn of its own, under an id that it chose, and all that is known of it is
//! in Redis. So each of its requests may come through a different client.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use tokio::time::{Instant, sleep, timeout};

use super::alongside::rest_after;
use super::guard::{Held, lost};
use super::handle::Lock;
use super::protocol::{Verb, number_in};
use super::step::{Answer, Id, Step};
use super::target::Target;
use super::turn::Options;
use crate::lease::Lease;
use crate::{Error, Result, name};

/// No node knows how long a remote caller has held an old lock, so it is taken to be this long.
const USUAL_HOLD: Duration = Duration::from_millis(50);

/// The fence of each lock of a grant, by name.
pub type Fences = BTreeMap<String, i64>;

/// A remote caller's lease on a lock. Nothing renews it but the caller's own requests.
///
/// Each step is safe to repeat, through any client. A renewal or release that is dropped may still
/// take effect.
#[derive(Clone, Debug)]
#[must_use = "a RemoteLease does nothing until it is acquired"]
pub struct RemoteLease {
    lock: Lock,
    id: Result<Id>,
}

/// The answer to [`RemoteLease::acquire`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum RemoteAnswer {
    /// The caller holds the lock.
    Granted {
        /// See [`Guard::fence`](super::Guard::fence).
        fence: i64,
        /// How long it holds it unless it renews, counted from when it asked.
        valid_for: Duration,
    },
    /// The caller is still queued. It keeps its place by asking again at once.
    Queued,
    /// The wait is over, other callers have the lock, and the place has been given up.
    NotAcquired,
}

impl Lock {
    /// The lease of a caller in another process. `id` is that caller's choice, and is used for one
    /// grant only. The lock's window and `max_hold` do not apply.
    pub fn remote(&self, id: impl AsRef<str>) -> RemoteLease {
        let id = id.as_ref();
        let id = name::check("lease id", id).map(|()| Id::of_name(id));
        RemoteLease {
            lock: self.clone(),
            id,
        }
    }
}

impl RemoteLease {
    /// Joins the queue, or keeps the place in it, and waits. After a third of a lease, a longer
    /// `wait` answers [`Queued`](RemoteAnswer::Queued). Asking again after a grant repeats it.
    ///
    /// Cancel safe: dropping the future gives up the place, unless another request shares it.
    pub async fn acquire(&self, wait: Duration) -> Result<RemoteAnswer> {
        self.acquire_until(wait, pending()).await
    }

    /// Like [`acquire`](Self::acquire), but it also answers [`Queued`](RemoteAnswer::Queued) as
    /// soon as `interruption` is ready, such as when this process must stop.
    pub async fn acquire_until(
        &self,
        wait: Duration,
        interruption: impl Future<Output = ()>,
    ) -> Result<RemoteAnswer> {
        Ok(self.acquire_each(wait, interruption).await?.0)
    }

    /// Like [`acquire_until`](Self::acquire_until), for several locks: a grant has all the fences.
    pub async fn acquire_each(
        &self,
        wait: Duration,
        interruption: impl Future<Output = ()>,
    ) -> Result<(RemoteAnswer, Fences)> {
        let (asked, targets) = (Instant::now(), self.lock.targets()?);
        if targets.iter().filter(|target| target.is_old()).count() > 1 {
            let cause = "a remote caller can hold a lock alongside only one old lock";
            return Err(Error::Invalid(cause.into()));
        }
        let options = Options {
            max_hold: None,
            is_remote: true,
            ..self.lock.options(wait.is_zero())?
        };
        let mut attempt = self.lock.attempt(options, Some(self.id.clone()?));
        // The caller must be back in time to prolong its turn.
        let longest = options.lease.renewal_interval();
        if wait > longest {
            attempt.await_every_answer();
        }
        let end = async {
            if !wait.is_zero() {
                let _ = timeout(wait.min(longest), interruption).await;
            }
        };
        let taken = attempt.take_all(targets, end).await;

        let is_over = asked.elapsed() >= wait;
        let fences = attempt.held.iter().filter_map(Held::fence);
        let fences = Fences::from_iter(fences.map(|(name, fence)| (name.into(), fence)));
        let (answer, parting) = match taken {
            Ok(None) => {
                let (fence, valid_for) = (attempt.held[0].grant.fence, options.lease.trusted_for());
                (Ok(RemoteAnswer::Granted { fence, valid_for }), None)
            }
            Ok(Some(miss)) if is_over => {
                let answer = miss.check().map(|()| RemoteAnswer::NotAcquired);
                (answer, Some(Verb::Withdraw))
            }
            Ok(Some(_)) => (Ok(RemoteAnswer::Queued), Some(Verb::Interrupt)),
            Err(error) if is_over => (Err(error), Some(Verb::Withdraw)),
            Err(error) => (Err(error), Some(Verb::Interrupt)),
        };
        let tickets = attempt.held.into_iter().map(|one| one.ticket);
        let tickets = tickets.chain(attempt.waiting);
        let parted = Vec::from_iter(tickets.map(|ticket| ticket.part_with(parting)));
        let answer = answer?;
        try_join_all(parted).await?;
        Ok((
            answer,
            if parting.is_none() {
                fences
            } else {
                Fences::new()
            },
        ))
    }

    /// Renews a held lease, and returns how long it is now valid, counted from this call. It fails
    /// with [`Error::LockLost`] if the lease has run out or been broken.
    pub async fn renew(&self, fence: i64) -> Result<Duration> {
        self.renew_each(&self.only(fence)?).await
    }

    /// Like [`renew`](Self::renew), for several locks.
    pub async fn renew_each(&self, fences: &Fences) -> Result<Duration> {
        let renew = async |step| match self.lock.locks.call(step).await? {
            Answer::Stands(standing, lease) if standing.behind_until.is_none() => Ok(lease),
            _ => Err(lost()),
        };
        let steps = self.steps(fences, Verb::Renew)?;
        let leases = try_join_all(steps.into_iter().map(renew)).await?;
        let lease = leases.into_iter().min().unwrap_or(Lease::DEFAULT);
        if let Some(step) = self.step_on_old(Verb::Renew(0))? {
            renew(Step { lease, ..step }).await?;
        }
        Ok(lease.trusted_for())
    }

    /// Releases the lock. If this lease no longer holds it, nothing changes.
    pub async fn release(&self, fence: i64) -> Result<()> {
        self.release_each(&self.only(fence)?).await
    }

    /// Like [`release`](Self::release), for several locks.
    pub async fn release_each(&self, fences: &Fences) -> Result<()> {
        let locks = &self.lock.locks;
        let steps = self.steps(fences, |number| Verb::Leave(Some(number)))?;
        if let Some(step) = self.step_on_old(Verb::Leave(None))? {
            locks.call(step).await?;
            sleep(rest_after(USUAL_HOLD)).await;
        }
        let answers = join_all(steps.into_iter().map(|step| locks.call(step))).await;
        answers.into_iter().try_for_each(|answer| answer.map(drop))
    }

    fn only(&self, fence: i64) -> Result<Fences> {
        let name = self.lock.only_target()?.name();
        Ok(Fences::from_iter(name.map(|name| (name.into(), fence))))
    }

    /// A step on each of boxoffice's locks, for the turn that its fence names.
    fn steps(&self, fences: &Fences, verb: fn(u64) -> Verb) -> Result<Vec<Step>> {
        let step = |(target, name): (&Arc<Target>, &str)| {
            let missing = || Error::Invalid(format!("the fence of the lock {name:?} is missing"));
            let number = number_in(*fences.get(name).ok_or_else(missing)?)?;
            Ok(Step::apart(target, verb(number), self.id.clone()?))
        };
        let targets = self.lock.targets()?.iter();
        let named = targets.filter_map(|target| Some((target, target.name()?)));
        named.map(step).collect()
    }

    fn step_on_old(&self, verb: Verb) -> Result<Option<Step>> {
        let id = self.id.clone()?;
        let old = self.lock.targets()?.iter().find(|target| target.is_old());
        Ok(old.map(|target| Step::apart(target, verb, id)))
    }
}
