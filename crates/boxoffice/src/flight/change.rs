//! Sends changes to `change.lua`, and reads its rulings.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;

use super::Loaded;
use super::failure::Failure;
use super::settings::{Settings, pack};
use crate::Result;
use crate::batch::{Combine, Priority};
use crate::store::{Call, Place, Purpose, Script, Slot, Store};

static CHANGE: Script = Script::new(concat!(
    include_str!("state.lua"),
    include_str!("change.lua")
));

/// This much of a value weighs as much as one change.
const BYTES_PER_WEIGHT: usize = 4096;

#[derive(Debug)]
pub(super) struct Change {
    pub place: Place,
    pub id: String,
    pub is_remote: bool,
    pub waits_for_replicas: bool,
    /// Its meaning depends on the kind: see the script.
    pub generation: u64,
    pub kind: Kind,
}

#[derive(Debug)]
pub(super) enum Kind {
    Claim(Settings),
    Renew,
    Publish(Loaded<Bytes>),
    Fail(Failure),
    Invalidate,
    Probe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Lane {
    slot: Slot,
    /// Renewals must not wait behind large values.
    is_renewal: bool,
    waits_for_replicas: bool,
}

impl Change {
    pub(super) fn route(&self) -> (Lane, Priority) {
        let lane = Lane {
            slot: self.place.slot(),
            is_renewal: matches!(self.kind, Kind::Renew),
            waits_for_replicas: self.waits_for_replicas,
        };
        match self.kind {
            Kind::Claim(_) | Kind::Probe => (lane, Priority::Normal),
            _ => (lane, Priority::Urgent),
        }
    }

    fn keys(&self) -> impl Iterator<Item = String> {
        let claim = self
            .is_remote
            .then(|| self.place.key(&format!("claim:{}", self.id)));
        ["state", "watchers"]
            .into_iter()
            .map(|key| self.place.key(key))
            .chain(claim)
    }

    fn write(&self, call: &mut Call) {
        let mut times = Vec::new();
        let (name, text): (_, &[u8]) = match &self.kind {
            Kind::Claim(settings) => {
                let (lease, attempt_time) = (settings.lease.length(), settings.attempt_time);
                pack(&[lease, attempt_time], &mut times);
                pack(&[settings.min_gap, settings.refresh_ahead], &mut times);
                ("claim", &[])
            }
            Kind::Renew => ("renew", &[]),
            Kind::Publish(loaded) => {
                pack(&[loaded.ttl], &mut times);
                ("publish", &loaded.value)
            }
            Kind::Fail(failure) if failure.is_permanent => {
                ("fail_permanently", failure.message.as_bytes())
            }
            Kind::Fail(failure) => ("fail", failure.message.as_bytes()),
            Kind::Probe => ("probe", &[]),
            Kind::Invalidate => ("invalidate", &[]),
        };
        call.arg(name).arg(&self.id).arg(self.generation);
        call.arg(times).arg(text).arg(self.is_remote);
    }
}

#[derive(Debug)]
pub(super) enum Ruling {
    Done,
    /// The value is stored, but only for those who came before its load began.
    DoneOutdated,
    /// The failure is noted, and the value that the attempt was to replace is still fresh.
    DoneRefresh,
    Refused,
    /// There is a value to read, for a caller who has waited `since` this generation.
    Ready {
        since: u64,
    },
    /// The caller leads `generation`, and its lease lasts until `until`.
    Lead {
        generation: u64,
        until: Instant,
    },
    /// A value of `generation` or above will do. If none has come by `until`, ask again.
    Wait {
        generation: u64,
        until: Instant,
    },
    Failed(String),
}

/// Ties Redis's clock to ours.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clocks {
    /// When the call was sent, which is no later than `redis`.
    pub sent: Instant,
    redis: u64,
}

impl Clocks {
    /// An instant no later than the one at which Redis's clock shows `micros`.
    pub(super) fn instant(self, micros: u64) -> Instant {
        self.sent + Duration::from_micros(micros.saturating_sub(self.redis))
    }
}

pub(super) fn time_until(instant: Instant) -> Duration {
    instant.saturating_duration_since(Instant::now())
}

pub(super) struct Changer(pub Store);

impl Combine for Changer {
    type Lane = Lane;
    type Request = Change;
    type Reply = (Ruling, Clocks);

    const NAME: &str = "flight change";
    const MAX_WEIGHT: usize = 128;

    fn weight(change: &Change) -> usize {
        match &change.kind {
            Kind::Publish(loaded) => 1 + loaded.value.len() / BYTES_PER_WEIGHT,
            _ => 1,
        }
    }

    fn shard(&self, lane: &Lane) -> usize {
        self.0.shard_index(lane.slot)
    }

    async fn send(
        &self,
        lane: &Lane,
        changes: Vec<Change>,
        deadline: Instant,
    ) -> Result<Vec<Result<Self::Reply>>> {
        let keys = Vec::from_iter(changes.iter().flat_map(Change::keys));
        let mut call = Call::new(&CHANGE, lane.slot, keys.iter());
        call.arg(self.0.inbox().channel());
        if lane.waits_for_replicas {
            call.replicated();
            if lane.is_renewal {
                call.on(Purpose::Leases);
            }
        }
        for change in changes {
            change.write(&mut call);
        }

        let reply = self.0.run(call, deadline).await?;
        let (sent, round_trip) = (reply.sent, reply.sent.elapsed());
        let (redis, answers): (u64, Vec<(u8, u64, u64, String)>) = reply.parse()?;
        let clocks = Clocks { sent, redis };
        let ruling = |(code, generation, time, message)| match code {
            0 => Ruling::Done,
            1 => Ruling::Refused,
            2 => Ruling::Ready { since: generation },
            3 => Ruling::Lead {
                generation,
                until: clocks.instant(time),
            },
            // A lease must not end late, but asking again must not come early.
            4 => Ruling::Wait {
                generation,
                until: clocks.instant(time) + round_trip,
            },
            6 => Ruling::DoneOutdated,
            7 => Ruling::DoneRefresh,
            _ => Ruling::Failed(message),
        };
        let replies = answers
            .into_iter()
            .map(|answer| Ok((ruling(answer), clocks)));
        Ok(replies.collect())
    }
}
