//! The one task that waits, or loads, for all of a process's callers of a key.
//!
//! A round belongs to no caller, so any of them may be cancelled. Once they all are, it finishes
//! the attempt that it is making, which other processes may need, and starts no other.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::caller::{Caller, random_id};
use super::claim::{Attempt, Claimant, Role};
use super::failure::{self, Failure};
use super::named::{Ending, Named};
use super::value::Awaited;
use super::{LoadError, Loaded};
use crate::Result;
use crate::lease::{Lease, Validity};

pub(super) type Loader =
    Arc<dyn Fn() -> BoxFuture<'static, Result<Loaded<Bytes>, LoadError>> + Send + Sync>;

/// A caller's interest in a round.
pub(super) struct Ticket {
    ending: watch::Receiver<Ending>,
    /// Whether this caller started the round, so that all it reads is read after the caller came.
    pub is_first: bool,
}

impl Ticket {
    /// `None` if the round stopped short.
    pub(super) async fn ending(&mut self) -> Ending {
        self.ending.wait_for(Option::is_some).await.ok()?.clone()
    }
}

/// Joins the key's round, or starts one with `loader`. Nobody waits for a refresh.
pub(super) fn join(named: &Named, loader: &Loader, is_refresh: bool) -> Ticket {
    let (callers, ending) = match named.shared.rounds.lock().entry(Arc::clone(&named.key)) {
        Entry::Occupied(round) => {
            let ending = round.get().subscribe();
            let is_first = false;
            return Ticket { ending, is_first };
        }
        Entry::Vacant(vacant) => {
            let (callers, ending) = watch::channel(None);
            (vacant.insert(callers).clone(), ending)
        }
    };
    let round = Round {
        named: named.clone(),
        loader: Arc::clone(loader),
        is_refresh,
    };
    named.shared.store.tasks().spawn_flushed(async move {
        let ending = round.run(&callers).await.transpose();
        if let Some(Err(error)) = &ending
            && callers.is_closed()
        {
            // No caller is there to be told.
            round.report(&error.to_string());
        }
        // First, so that a caller who cannot use this ending finds room for a new round.
        drop(round);
        callers.send_replace(ending);
    });
    let is_first = true;
    Ticket { ending, is_first }
}

struct Round {
    named: Named,
    loader: Loader,
    is_refresh: bool,
}

impl Drop for Round {
    fn drop(&mut self) {
        self.named.shared.rounds.lock().remove(&self.named.key);
    }
}

impl Round {
    async fn run(&self, callers: &watch::Sender<Ending>) -> Result<Option<Awaited>> {
        let id = random_id();
        let caller = Caller::local(&self.named, &id);
        let mut claimant = Claimant::new(caller).await;
        loop {
            let attempt = match claimant.contend(callers.closed()).await? {
                Some(Role::Leader(attempt)) => attempt,
                Some(Role::Reader(awaited)) => return Ok(Some(awaited)),
                None => return Ok(None),
            };
            let generation = attempt.generation;
            match self.load(&mut claimant, attempt).await {
                Ok(loaded) => {
                    if let Some(awaited) = caller.publish(generation, loaded).await? {
                        return Ok(Some(awaited));
                    }
                    tracing::warn!(
                        key = &*self.named.key,
                        "a replaced leader's value was discarded"
                    );
                }
                Err(failure) => {
                    self.report(&failure.message);
                    caller.fail(generation, failure).await?;
                }
            }
            if callers.is_closed() {
                return Ok(None);
            }
        }
    }

    fn report(&self, cause: &str) {
        let (key, attempt) = (&*self.named.key, failure::count(self.is_refresh));
        tracing::warn!(key, attempt, cause, "an attempt at a flight failed");
    }

    /// Runs the loader for as long as the lead lasts.
    async fn load(
        &self,
        claimant: &mut Claimant<'_>,
        attempt: Attempt,
    ) -> Result<Loaded<Bytes>, Failure> {
        let settings = self.named.settings;
        let validity = Validity::until(settings.lease.valid_until(attempt.claimed));
        // In a task of its own, a loader that panics or hogs its thread does not stop the renewals.
        let loader = Arc::clone(&self.loader);
        let loading = AbortOnDropHandle::new(tokio::spawn(async move { loader().await }));
        tokio::select! {
            biased;
            ended = loading => match ended {
                Ok(result) => result.map_err(|error| Failure::of_error(&error)),
                Err(stop) => Err(Failure::of_panic(stop.try_into_panic().ok().as_deref())),
            },
            () = sleep_until(attempt.claimed + settings.attempt_time) => {
                let limit = settings.attempt_time;
                Err(Failure::passing(&format!("the loader ran past its attempt time of {limit:?}")))
            }
            () = validity.lost() => Err(Failure::passing("the leader could not renew its lease")),
            () = keep_lead(claimant, attempt, settings.lease, &validity) => {
                Err(Failure::passing("the leader was replaced"))
            }
        }
    }
}

/// Renews the lease until Redis refuses.
async fn keep_lead(
    claimant: &mut Claimant<'_>,
    attempt: Attempt,
    lease: Lease,
    validity: &Validity,
) {
    let mut renew_at = lease.renew_at(attempt.claimed);
    loop {
        // A push to the leader is likely to mean that it has been replaced.
        let _ = timeout_at(renew_at, claimant.watcher.next()).await;
        let sent = Instant::now();
        match claimant.caller.renew(attempt.generation).await {
            Ok(Some(_)) => {
                validity.extend(lease.valid_until(sent));
                renew_at = lease.renew_at(sent);
            }
            Ok(None) => return,
            Err(_) => renew_at = lease.retry_at(Instant::now()),
        }
    }
}
