//! One caller's wait for a value, or for the lead.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Value;
use super::caller::Caller;
use super::change::{Clocks, Kind, Ruling, time_until};
use super::pushes::{Published, Watcher};
use super::read::{Found, malformed};
use super::value::Awaited;
use crate::{Error, Result};

pub(super) enum Role {
    Reader(Awaited),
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
    pub caller: Caller<'a>,
    pub watcher: Watcher,
    /// The first generation that this claimant waited for or led, or zero.
    since: u64,
}

impl<'a> Claimant<'a> {
    pub(super) async fn new(caller: Caller<'a>) -> Self {
        let named = caller.named;
        let watcher = named.shared.pushes.watch(&named.key);
        named.shared.store.inbox().ready().await;
        Self {
            caller,
            watcher,
            since: 0,
        }
    }

    /// Waits for the value or the lead. It asks at least once, and gives up only between calls, so
    /// that it never wins a lead without knowing.
    pub(super) async fn contend(
        &mut self,
        give_up: impl Future<Output = ()>,
    ) -> Result<Option<Role>> {
        let (named, mut give_up) = (self.caller.named, pin!(give_up));
        loop {
            self.watcher.catch_up();
            let claim = Kind::Claim(named.settings);
            let (ruling, clocks) = self.caller.change(self.since, claim).await?;
            let got = match ruling {
                Ruling::Lead { generation, until } => {
                    self.note(generation);
                    return Ok(Some(Role::Leader(Attempt {
                        generation,
                        claimed: clocks.sent,
                        lease_ends: until,
                    })));
                }
                Ruling::Wait { generation, until } => {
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
                Ruling::Failed(message) => return Err(Error::LoadFailed(message)),
                Ruling::Ready { since } => {
                    let found = named.read(since).await?;
                    let is_outdated = matches!(found, Found::Outdated(_));
                    found.value().map(|value| Awaited { value, is_outdated })
                }
                _ => return Err(malformed()),
            };
            if let Some(got) = got {
                return Ok(Some(Role::Reader(got)));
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
fn accept(push: Published, awaited: u64, clocks: Clocks) -> Option<Awaited> {
    // Redis's clock may have jumped since this claimant asked, but the life is right.
    let life = Duration::from_micros(push.life);
    let expires_in = time_until(clocks.instant(push.expires_at)).min(life);
    let is_alive = life.is_zero() || !expires_in.is_zero();
    let value = Value {
        value: push.value,
        generation: push.generation,
        expires_in,
    };
    let is_outdated = false;
    (value.generation >= awaited && is_alive).then_some(Awaited { value, is_outdated })
}
