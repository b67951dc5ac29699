//! The one task that waits, or loads, for all of a process's callers of a key.
//!
//! A round belongs to no caller, so any of them may be cancelled. Once they all are, it finishes
//! the attempt that it is making, which other processes may need, and starts no other.

use std::any::Any;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::caller::{Caller, random_id};
use super::claim::{Attempt, Claimant, Role};
use super::{Flight, LoadError, Loaded, Value};
use crate::Result;
use crate::lease::{Lease, Validity};

pub(super) type Loader =
    Arc<dyn Fn() -> BoxFuture<'static, Result<Loaded<Bytes>, LoadError>> + Send + Sync>;

type Ending = Option<Result<Value<Bytes>>>;

/// The rounds that are running, by key.
#[derive(Default)]
pub(super) struct Rounds(Mutex<HashMap<Arc<str>, watch::Sender<Ending>>>);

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

/// Joins the key's round, or starts one with `loader`.
pub(super) fn join(flight: &Flight, loader: &Loader) -> Result<Ticket> {
    let key = Arc::clone(&flight.target()?.key);
    let (callers, ending) = match flight.shared.rounds.0.lock().entry(Arc::clone(&key)) {
        Entry::Occupied(round) => {
            let ending = round.get().subscribe();
            let is_first = false;
            return Ok(Ticket { ending, is_first });
        }
        Entry::Vacant(vacant) => {
            let (callers, ending) = watch::channel(None);
            (vacant.insert(callers).clone(), ending)
        }
    };
    let round = Round {
        flight: flight.clone(),
        key,
        loader: Arc::clone(loader),
    };
    flight.shared.store.tasks().spawn_flushed(async move {
        let ending = round.run(&callers).await.transpose();
        // First, so that a caller who cannot use this ending finds room for a new round.
        drop(round);
        callers.send_replace(ending);
    });
    let is_first = true;
    Ok(Ticket { ending, is_first })
}

struct Round {
    flight: Flight,
    key: Arc<str>,
    loader: Loader,
}

impl Drop for Round {
    fn drop(&mut self) {
        self.flight.shared.rounds.0.lock().remove(&self.key);
    }
}

impl Round {
    async fn run(&self, callers: &watch::Sender<Ending>) -> Result<Option<Value<Bytes>>> {
        let id = random_id();
        let caller = Caller::local(&self.flight, &id);
        let mut claimant = Claimant::new(caller).await?;
        loop {
            let attempt = match claimant.contend(callers.closed()).await? {
                Some(Role::Leader(attempt)) => attempt,
                Some(Role::Reader(value)) => return Ok(Some(value)),
                None => return Ok(None),
            };
            let generation = attempt.generation;
            match self.load(&mut claimant, attempt).await? {
                Ok(loaded) => {
                    if let Some(value) = caller.publish(generation, loaded).await? {
                        return Ok(Some(value));
                    }
                    tracing::warn!(key = &*self.key, "a replaced leader's value was discarded");
                }
                Err(cause) => {
                    tracing::warn!(key = &*self.key, cause, "a flight's attempt failed");
                    caller.fail(generation, &cause).await?;
                }
            }
            if callers.is_closed() {
                return Ok(None);
            }
        }
    }

    /// Runs the loader for as long as the lead lasts. The inner error says why the attempt failed.
    async fn load(
        &self,
        claimant: &mut Claimant<'_>,
        attempt: Attempt,
    ) -> Result<Result<Loaded<Bytes>, String>> {
        let settings = self.flight.target()?.settings;
        let validity = Validity::until(settings.lease.valid_until(attempt.claimed));
        // In a task of its own, a loader that panics or hogs its thread does not stop the renewals.
        let loader = Arc::clone(&self.loader);
        let loading = AbortOnDropHandle::new(tokio::spawn(async move { loader().await }));
        Ok(tokio::select! {
            biased;
            ended = loading => match ended {
                Ok(result) => result.map_err(|error| describe(&error)),
                Err(stop) => Err(describe_panic(stop.try_into_panic().ok().as_deref())),
            },
            () = sleep_until(attempt.claimed + settings.attempt_time) => {
                Err(format!("the loader ran past its attempt time of {:?}", settings.attempt_time))
            }
            () = validity.lost() => Err("the leader could not renew its lease".into()),
            () = keep_lead(claimant, attempt, settings.lease, &validity) => {
                Err("the leader was replaced".into())
            }
        })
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
            Err(_) => renew_at = Instant::now() + lease.margin(),
        }
    }
}

/// The error's message and those of its causes.
fn describe(error: &LoadError) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.fold(error.to_string(), |all, cause| format!("{all}: {cause}"))
}

fn describe_panic(payload: Option<&(dyn Any + Send)>) -> String {
    let message = payload.and_then(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        formatted.or_else(|| payload.downcast_ref::<&str>().copied())
    });
    format!("the loader panicked: {}", message.unwrap_or("no message"))
}
