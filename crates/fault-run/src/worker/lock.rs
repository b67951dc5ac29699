//! Callers of locks.

use anyhow::Result;
use boxoffice::{Client, Lock};
use rand::RngExt;

use super::caller::{Caller, LEASE, LEASE_MILLIS};
use super::recorder::Recorder;
use crate::campaigns::ROOMY;
use crate::clock::{now, pause};
use crate::history::{Answer, Event, Mode, Request};

const SEMAPHORE: &str = "vendor";
const PERMITS: u32 = 4;

fn lock_of(client: &Client, name: &str, mode: Mode) -> Lock {
    match mode {
        Mode::Exclusive => client.lock(name),
        Mode::Shared => client.lock(name).shared(),
        Mode::Permits { take, of } => client.semaphore(name, of).take(take),
    }
}

/// Once the workers have gone, what the dead among them held must come back.
pub(crate) async fn never_freed(client: &Client) -> Result<Vec<String>> {
    let (take, of) = (PERMITS, PERMITS);
    let locks = ROOMY.into_iter().map(|name| (name, Mode::Exclusive));
    let mut stuck = Vec::new();
    for (name, mode) in locks.chain([(SEMAPHORE, Mode::Permits { take, of })]) {
        let lock = lock_of(client, name, mode).lease(LEASE);
        if lock.acquire_timeout(2 * LEASE).await?.is_none() {
            stuck.push(name.into());
        }
    }
    Ok(stuck)
}

impl Caller {
    /// Readers and writers share their locks.
    pub(super) fn choose_a_lock(&mut self) -> (&'static str, Mode) {
        let name = ROOMY[self.rng.random_range(..ROOMY.len())];
        match self.rng.random_range(0..7) {
            0..=2 => (name, Mode::Exclusive),
            3..=4 => (name, Mode::Shared),
            _ => {
                let (take, of) = (self.rng.random_range(1..PERMITS), PERMITS);
                (SEMAPHORE, Mode::Permits { take, of })
            }
        }
    }

    pub(super) async fn hold_a_lock(&mut self) {
        let (name, mode) = self.choose_a_lock();
        let outlasts_its_lease = self.rng.random_ratio(1, 150);
        let millis = if outlasts_its_lease {
            LEASE_MILLIS * 3 / 2
        } else {
            30
        };
        let lock = lock_of(&self.client, name, mode).lease(LEASE);
        let call = Recorder::ask(Request::Lock {
            name: name.into(),
            mode,
        });
        let acquired = lock.acquire().await;
        if let Ok(guard) = &acquired {
            let (mut at, fence) = (now(), guard.fence());
            let end = at + 1_000 * millis.cast_signed();
            while at < end && guard.is_valid() {
                call.write(at, Event::Holding { fence });
                pause(millis / 30 + 10).await;
                at = now();
            }
        }
        call.tell(acquired.map(|_| Answer::Done));
    }
}
