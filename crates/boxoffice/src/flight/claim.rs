//! The protocol of one claimant: claim, and then either wait, or renew and publish.
//!
//! All that a claimant needs is in Redis, so each step may go through another process.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep_until};

use super::change::{Clocks, Kind, Verdict};
use super::pushes::{Published, Watcher};
use super::{Flight, Loaded, Value};
use crate::{Error, Result};

/// The rest of a longer message is left out.
const MAX_MESSAGE_BYTES: usize = 2048;

/// A leader's steps. [`RemoteClaim`](super::RemoteClaim) describes each.
impl Flight {
    pub(super) async fn renew(&self, id: &str, generation: u64) -> Result<Option<Duration>> {
        Ok(match self.change(id, generation, Kind::Renew).await?.0 {
            Verdict::Lead { until, .. } => Some(time_until(until)),
            _ => None,
        })
    }

    pub(super) async fn publish(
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

    pub(super) async fn fail(&self, id: &str, generation: u64, message: &str) -> Result<bool> {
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
    pub lease_ends: Instant,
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

pub(super) fn time_until(instant: Instant) -> Duration {
    instant.saturating_duration_since(Instant::now())
}
