//! Who holds a lock, and who waits.

use std::time::Duration;

use super::handle::Lock;
use super::profile::{Mode, Profile};
use super::protocol::fence;
use super::script::newer_format;
use super::target::call_on;
use crate::Result;
use crate::store::Script;

static STATUS: Script = Script::new(concat!(
    include_str!("lua/format.lua"),
    include_str!("lua/read.lua"),
    include_str!("lua/decode.lua"),
    include_str!("lua/status.lua")
));

const MAX_LISTED: usize = 100;

/// Who holds a lock, and who waits. Callers of one process that came together show as one turn.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LockStatus {
    /// The first of the holders.
    pub holder: Option<TurnStatus>,
    /// The first 100 turns that hold the lock, in order.
    pub holders: Vec<TurnStatus>,
    /// How many turns hold it.
    pub holding: u64,
    /// The first 100 turns that wait, in order.
    pub queue: Vec<TurnStatus>,
    /// How many turns wait. Past the first 1,000, dead ones count too.
    pub waiting: u64,
}

/// One turn in a lock's queue.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TurnStatus {
    /// The fence of its first caller. The others follow by ones.
    pub fence: i64,
    /// How much of the lock it takes.
    pub mode: Mode,
    /// The `host:pid` that joined the queue.
    pub owner: String,
    /// The [label](Lock::label) of its first caller, or of the one that held the lock at its latest
    /// renewal.
    pub label: Option<String>,
    /// What it publishes as an election's leader.
    pub value: Option<String>,
    /// Whether `owner` joined for a remote caller.
    pub remote: bool,
    /// How long ago it joined.
    pub age: Duration,
    /// When it expires, unless it is renewed.
    pub expires_in: Duration,
    /// Whether its renewals are refused.
    pub broken: bool,
}

type Listed = (u64, u64, u64, bool, bool, Vec<u8>, Vec<u8>);
/// How many turns there are, and the first of them.
type Counted = (u64, Vec<Listed>);

impl Lock {
    /// Who holds the lock, and who waits for it.
    pub async fn status(&self) -> Result<LockStatus> {
        self.status_listing(MAX_LISTED).await
    }

    pub(super) async fn status_listing(&self, count: usize) -> Result<LockStatus> {
        let store = &self.locks.store;
        let mut call = call_on(&STATUS, store, self.only_target()?.place().as_slice());
        call.arg(count).read_only();
        let reply: Option<(Counted, Counted)> = store.run(call, store.deadline()).await?.parse()?;
        let ((holding, holders), (waiting, queue)) = reply.ok_or_else(newer_format)?;
        let holders = Vec::from_iter(holders.into_iter().map(turn_status));
        Ok(LockStatus {
            holder: holders.first().cloned(),
            holders,
            holding,
            queue: queue.into_iter().map(turn_status).collect(),
            waiting,
        })
    }
}

fn turn_status((number, age, left, broken, remote, profile, note): Listed) -> TurnStatus {
    let (owner, Profile { mode, label, value }) = Profile::unpack(&profile, &note);
    TurnStatus {
        fence: fence(number, 0),
        mode,
        owner,
        label: label.as_deref().map(String::from),
        value: value.as_deref().map(String::from),
        remote,
        age: Duration::from_micros(age),
        expires_in: Duration::from_micros(left),
        broken,
    }
}
