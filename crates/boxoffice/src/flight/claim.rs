//! The protocol of one claimant: claim, and then either wait, or renew and publish.
//!
//! All that a claimant needs is in Redis, so each step may go through another process.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep, sleep_until};

use super::change::{Clocks, Kind, Verdict};
use super::pushes::{Published, Watcher};
use super::read::Found;
use super::{Flight, Loaded, Value};
use crate::{Error, Result, name};

/// The rest of a longer message is left out.
const MAX_MESSAGE_BYTES: usize = 2048;

/// The answer to [`Flight::claim`].
#[must_use = "a caller who leads must publish or fail"]
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    /// There is a value.
    Ready(Value<Bytes>),
    /// This caller must load it.
    Lead(Lead),
    /// The wait ran out first. Ask again.
    Pending,
}

/// The right to make one attempt at a load.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lead {
    /// Names the attempt, and the value that it publishes.
    pub generation: u64,
    /// How long the lead lasts unless it is renewed.
    pub valid_for: Duration,
    /// If this attempt is a refresh, the value that is still good meanwhile.
    pub current: Option<Value<Bytes>>,
}

/// The steps that [`get_or_load`](Self::get_or_load) takes, for a caller whose loader runs
/// elsewhere, such as a client of the HTTP service. Each is safe to repeat, through any client.
impl Flight {
    /// Waits up to `wait` for the value, or for the lead. `id` must be this caller's alone.
    ///
    /// It fails with [`Error::LoadFailed`] if the last attempt fails while it waits, or was its own.
    ///
    /// # Cancel safety
    ///
    /// If a dropped call has won the lead, the same id is given it again. Otherwise the others wait
    /// for its lease to run out.
    pub async fn claim(&self, id: &str, wait: Duration) -> Result<Claim> {
        name::check("id", id)?;
        let patience = sleep(wait);
        let current = match self.read(0).await? {
            Found::Fresh(value) => return Ok(Claim::Ready(value)),
            found => found.value(),
        };
        let mut claimant = Claimant::new(self, id).await?;
        Ok(match claimant.contend(patience).await? {
            Some(Role::Reader(value)) => Claim::Ready(value),
            Some(Role::Leader(attempt)) => Claim::Lead(Lead {
                generation: attempt.generation,
                valid_for: time_until(attempt.lease_ends),
                current,
            }),
            None => Claim::Pending,
        })
    }

    /// Keeps the lead for another lease, within the attempt time, and says how long that is. `None`
    /// means that the lead is lost, and its holder should stop loading.
    pub async fn renew(&self, id: &str, generation: u64) -> Result<Option<Duration>> {
        Ok(match self.change(id, generation, Kind::Renew).await?.0 {
            Verdict::Lead { until, .. } => Some(time_until(until)),
            _ => None,
        })
    }

    /// Stores the value and pushes it to all who wait. `None` means that the lead was lost, and
    /// nothing was stored.
    pub async fn publish(
        &self,
        id: &str,
        generation: u64,
        loaded: Loaded<impl Into<Bytes>>,
    ) -> Result<Option<Value<Bytes>>> {
        let loaded = loaded.into_bytes()?;
        let (value, ttl) = (loaded.value.clone(), loaded.ttl);
        let (verdict, clocks) = self.change(id, generation, Kind::Publish(loaded)).await?;
        Ok(matches!(verdict, Verdict::Done).then(|| Value {
            value,
            generation,
            expires_in: ttl.saturating_sub(clocks.sent.elapsed()),
        }))
    }

    /// Gives up the lead, so that another caller takes over at once. If this was the last attempt,
    /// all who wait get the first 2,048 bytes of `message`. `false` means that the lead was lost
    /// already. To go on waiting, claim again.
    pub async fn fail(&self, id: &str, generation: u64, message: &str) -> Result<bool> {
        let fits = |&(at, c): &(usize, char)| at + c.len_utf8() <= MAX_MESSAGE_BYTES;
        let message = message.char_indices().take_while(fits).map(|(_, c)| c);
        let failure = Kind::Fail(message.collect());
        let (verdict, _) = self.change(id, generation, failure).await?;
        Ok(matches!(verdict, Verdict::Done))
    }
}

pub(super) enum Role {
    Reader(Value<Bytes>),
    Leader(Attempt),
}

#[derive(Clone, Copy)]
pub(super) struct Attempt {
    pub generation: u64,
    /// When the claim was sent.
    pub claimed: Instant,
    lease_ends: Instant,
}

pub(super) struct Claimant<'a> {
    pub flight: &'a Flight,
    pub id: &'a str,
    pub watcher: Watcher,
    /// The first generation that this claimant waited for or led, or zero.
    since: u64,
}

impl<'a> Claimant<'a> {
    pub(super) async fn new(flight: &'a Flight, id: &'a str) -> Result<Self> {
        let watcher = flight.shared.pushes.watch(&flight.target()?.key);
        flight.shared.store.inbox().ready().await;
        Ok(Self {
            flight,
            id,
            watcher,
            since: 0,
        })
    }

    /// Waits for the value or the lead. It asks at least once, and gives up only between calls, so
    /// that it never wins a lead without knowing.
    pub(super) async fn contend(
        &mut self,
        give_up: impl Future<Output = ()>,
    ) -> Result<Option<Role>> {
        let mut give_up = pin!(give_up);
        loop {
            self.watcher.catch_up();
            let claim = Kind::Claim(self.flight.target()?.settings);
            let (verdict, clocks) = self.flight.change(self.id, self.since, claim).await?;
            let value = match verdict {
                Verdict::Lead { generation, until } => {
                    self.note(generation);
                    return Ok(Some(Role::Leader(Attempt {
                        generation,
                        claimed: clocks.sent,
                        lease_ends: until,
                    })));
                }
                Verdict::Wait { generation, until } => {
                    self.note(generation);
                    tokio::select! {
                        biased;
                        push = self.watcher.next() => {
                            push.and_then(|push| accept(push, generation, clocks))
                        }
                        () = &mut give_up => return Ok(None),
                        () = sleep_until(until) => None,
                    }
                }
                Verdict::Failed(message) => return Err(Error::LoadFailed(message)),
                _ => self.flight.read(self.since).await?.value(),
            };
            if let Some(value) = value {
                return Ok(Some(Role::Reader(value)));
            }
        }
    }

    fn note(&mut self, generation: u64) {
        if self.since == 0 {
            self.since = generation;
        }
    }
}

/// The pushed value, unless the push is so late that the value was gone when this claimant asked,
/// or has expired since.
fn accept(push: Published, awaited: u64, clocks: Clocks) -> Option<Value<Bytes>> {
    let expires_in = time_until(clocks.instant(push.expires_at));
    let is_alive = push.life == 0 || !expires_in.is_zero();
    (push.generation >= awaited && is_alive).then_some(Value {
        value: push.value,
        generation: push.generation,
        expires_in,
    })
}

fn time_until(instant: Instant) -> Duration {
    instant.saturating_duration_since(Instant::now())
}
