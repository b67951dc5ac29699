//! For operators: see a lock's queue, break it, and sweep up after crashes.

use std::time::Duration;

use futures_util::future::try_join_all;

use super::handle::Lock;
use super::keys::{Group, KIND};
use super::turn::fence;
use super::wire::{Answer, Id, Verb, newer_format};
use crate::store::Script;
use crate::{Client, Error, Result};

static STATUS: Script = Script::new(concat!(
    include_str!("format.lua"),
    include_str!("queue.lua"),
    include_str!("status.lua")
));

const MAX_LISTED: usize = 100;
const SWEPT_AT_ONCE: usize = 512;

/// Who holds a lock, and who waits. Callers of one process that came together show as one turn.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LockStatus {
    /// The turn at the head of the queue.
    pub holder: Option<TurnStatus>,
    /// The first 100 turns behind it, in order.
    pub queue: Vec<TurnStatus>,
    /// How many turns are behind it. Past the first 1,000, dead ones count too.
    pub waiting: u64,
}

/// One turn in a lock's queue.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TurnStatus {
    /// The fence of its first caller. The others follow by ones.
    pub fence: i64,
    /// The `host:pid` that joined the queue.
    pub owner: String,
    /// Whether `owner` joined for a remote caller.
    pub remote: bool,
    /// How long ago it joined.
    pub age: Duration,
    /// When it expires, unless it is renewed.
    pub expires_in: Duration,
    /// Whether its renewals are refused.
    pub broken: bool,
}

type Listed = (u64, u64, u64, bool, bool, Vec<u8>);

impl Lock {
    /// Who holds the lock, and who waits for it.
    pub async fn status(&self) -> Result<LockStatus> {
        let (store, place) = (&self.locks.store, self.place()?);
        let mut call = Group::of(store, place).call(&STATUS, store, &[place]);
        call.arg(MAX_LISTED + 1).read_only();
        let reply: Option<(u64, Vec<Listed>)> = store.run(call, store.deadline()).await?.parse()?;
        let (unlisted, listed) = reply.ok_or_else(newer_format)?;
        let mut turns = listed.into_iter().map(turn_status);
        let holder = turns.next();
        let queue: Vec<_> = turns.collect();
        let waiting = queue.len() as u64 + unlisted;
        Ok(LockStatus {
            holder,
            queue,
            waiting,
        })
    }

    /// Takes the lock from a stuck holder, and returns whether there was one.
    ///
    /// The holder is told at once and is no longer renewed. The lock passes on when the holder lets
    /// go or its lease runs out, never sooner, so exclusion still holds.
    pub async fn break_holder(&self) -> Result<bool> {
        match self.take(Id::default(), Verb::Break).await? {
            Answer::Swept { .. } => Err(Error::OutcomeUnknown(
                "the connection broke; look at the lock before breaking it again".into(),
            )),
            answer => Ok(matches!(answer, Answer::Done)),
        }
    }

    async fn sweep(self) -> Result<u64> {
        let mut total = 0;
        while let Answer::Swept { count, is_finished } =
            self.take(Id::default(), Verb::Sweep).await?
        {
            total += count;
            if is_finished {
                break;
            }
        }
        Ok(total)
    }
}

impl Client {
    /// Removes what dead processes left in locks that nobody has used since, and returns how many
    /// turns that was. It is safe at any time, and walks all of Redis's keys in small steps.
    pub async fn sweep_locks(&self) -> Result<u64> {
        let mut total = 0;
        for names in self.0.store.scan(KIND).await?.chunks(SWEPT_AT_ONCE) {
            let counts = try_join_all(names.iter().map(|name| self.lock(name).sweep())).await?;
            total += counts.iter().sum::<u64>();
        }
        Ok(total)
    }
}

fn turn_status((number, age, left, broken, remote, owner): Listed) -> TurnStatus {
    TurnStatus {
        fence: fence(number, 0),
        owner: String::from_utf8_lossy(&owner).trim_end().into(),
        remote,
        age: Duration::from_micros(age),
        expires_in: Duration::from_micros(left),
        broken,
    }
}
