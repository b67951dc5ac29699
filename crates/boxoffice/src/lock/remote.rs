//! Turns for callers in other processes, such as those of the HTTP service.
//!
//! Such a caller has a turn of its own, under an id that it chose, and all that is known of it is
//! in Redis. So each of its requests may come through a different client. For it a push is only a
//! hint: the grant is a *claim*, which the replicas acknowledge.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::guard::lost;
use super::handle::Lock;
use super::turn::{fence, number_in};
use super::wire::{Answer, Id, Step, Verb};
use crate::lease::Lease;
use crate::{Error, Result, name};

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
    /// The wait is over, and the place has been given up.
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
        let (asked, mut interruption) = (Instant::now(), pin!(interruption));
        let lease = Lease::new(self.lock.lease)?;
        self.lock.locks.store.inbox().ready().await;
        let mut request = Request::new(self)?;
        let attempt = request.attempt;
        let only_if_free = wait.is_zero();
        let mut answer = self
            .take(Verb::Join {
                attempt,
                lease,
                only_if_free,
            })
            .await;
        let is_last_spell = wait <= lease.renewal_interval();
        let end = if is_last_spell {
            asked + wait
        } else {
            lease.renew_at(Instant::now())
        };
        let mut has_stood = false;
        let outcome = loop {
            let standing = match answer {
                Ok(Answer::Stands(standing, _)) => standing,
                Ok(Answer::Busy) => break RemoteAnswer::NotAcquired,
                // The join finds a turn gone only if it was granted, and then broken.
                Ok(_) if !has_stood => return Err(lost()),
                Ok(_) => break RemoteAnswer::Queued,
                Err(error) => {
                    // The caller will ask again under its id, and should find its place kept.
                    request.keep_place();
                    return Err(error);
                }
            };
            has_stood = true;
            let embargo = standing.embargo.filter(|&end| Instant::now() < end);
            let Some(look_again) = standing.behind_until.or(embargo) else {
                let fence = fence(standing.number, 0);
                break RemoteAnswer::Granted {
                    fence,
                    valid_for: trusted_for(lease),
                };
            };
            tokio::select! {
                biased;
                _ = timeout_at(look_again.min(end), request.pushed.notified()) => {}
                () = &mut interruption => {
                    request.settle();
                    self.take(Verb::Interrupt { attempt }).await?;
                    break RemoteAnswer::Queued;
                }
            }
            if Instant::now() < end {
                answer = self
                    .take(Verb::Claim {
                        attempt,
                        number: standing.number,
                    })
                    .await;
            } else if is_last_spell {
                self.take(Verb::Withdraw { attempt }).await?;
                break RemoteAnswer::NotAcquired;
            } else {
                break RemoteAnswer::Queued;
            }
        };
        request.settle();
        Ok(outcome)
    }

    /// Renews a held lease, and returns how long it is now valid, counted from this call. It fails
    /// with [`Error::LockLost`] if the lease has run out or been broken.
    pub async fn renew(&self, fence: i64) -> Result<Duration> {
        match self
            .take(Verb::Renew {
                number: number(fence)?,
            })
            .await?
        {
            Answer::Stands(standing, lease) if standing.behind_until.is_none() => {
                Ok(trusted_for(lease))
            }
            _ => Err(lost()),
        }
    }

    /// Releases the lock. If this lease no longer holds it, nothing changes.
    pub async fn release(&self, fence: i64) -> Result<()> {
        let number = Some(number(fence)?);
        self.take(Verb::Leave { number }).await.map(drop)
    }

    async fn take(&self, verb: Verb) -> Result<Answer> {
        self.lock.take(self.id.clone()?, verb).await
    }
}

fn trusted_for(lease: Lease) -> Duration {
    lease.length() - lease.margin()
}

fn number(fence: i64) -> Result<u64> {
    match number_in(fence) {
        number if fence > 0 && number > 0 => Ok(number),
        _ => Err(Error::Invalid(format!(
            "{fence} is not a fence that a lock has issued"
        ))),
    }
}

/// One waiting request. Unless it is settled, it is withdrawn when dropped.
struct Request<'a> {
    lock: &'a Lock,
    attempt: Id,
    pushed: Arc<Notify>,
    withdrawal: Option<Step>,
}

impl<'a> Request<'a> {
    fn new(lease: &'a RemoteLease) -> Result<Self> {
        let (place, id) = (Arc::clone(lease.lock.place()?), lease.id.clone()?);
        let pushed = Arc::new(Notify::new());
        let wake = Arc::clone(&pushed);
        let attempt = lease.lock.locks.change(|table| table.expect_push(wake));
        let withdrawal = Some(Step {
            place,
            id,
            verb: Verb::Withdraw { attempt },
        });
        Ok(Self {
            lock: &lease.lock,
            attempt,
            pushed,
            withdrawal,
        })
    }

    fn keep_place(&mut self) {
        if let Some(step) = &mut self.withdrawal {
            step.verb = Verb::Interrupt {
                attempt: self.attempt,
            };
        }
    }

    fn settle(&mut self) {
        self.withdrawal = None;
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        self.lock
            .locks
            .change(|table| table.stop_expecting(self.attempt));
        if let Some(step) = self.withdrawal.take() {
            self.lock.locks.post(step, drop);
        }
    }
}
