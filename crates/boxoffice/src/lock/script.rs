//! Sends steps to Redis in batches. lua/step.lua is the other end.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut};
use foldhash::{HashMap, HashMapExt};
use tokio::time::Instant;

use super::profile::{Profile, this_process};
use super::protocol::{Push, Standing, Verb};
use super::step::{Answer, Id, Step};
use super::target::{Target, call_on};
use crate::batch::{Combine, Priority};
use crate::lease::Lease;
use crate::store::{Call, Needs, Purpose, Script, Store, is_out_of_memory};
use crate::{Error, Result};

/// Redis builds a script's functions anew on each call, so each part is reached only if it is needed.
static BATCH: Script = Script::new(concat!(
    include_str!("lua/format.lua"),
    include_str!("lua/step.lua"),
    include_str!("lua/alone.lua"),
    "if contended then\n",
    include_str!("lua/read.lua"),
    include_str!("lua/queue.lua"),
    include_str!("lua/steps.lua"),
    "function rare()\n",
    include_str!("lua/decode.lua"),
    include_str!("lua/upkeep.lua"),
    include_str!("lua/rare_steps.lua"),
    "rare = function() return Rare end\nreturn Rare\nend\n",
    include_str!("lua/contended.lua"),
    "end\n",
    include_str!("lua/write.lua"),
));
static ALONGSIDE: Script = Script::new(concat!(
    include_str!("lua/step.lua"),
    include_str!("lua/alongside.lua"),
));

const STEP_SIZE: usize = 20;
const USUAL_DETAILS_SIZE: usize = 80;
const INBOX_DIGITS: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Lane {
    /// `None` where one call can serve every lock.
    target: Option<Arc<Target>>,
    is_for_hand_overs: bool,
}

impl Step {
    pub(super) fn lane(&self, store: &Store) -> Lane {
        let is_alone = store.is_sharded() || self.target.is_old();
        Lane {
            target: is_alone.then(|| Arc::clone(&self.target)),
            is_for_hand_overs: self.verb == Verb::HandOver,
        }
    }

    pub(super) fn priority(&self) -> Priority {
        match self.verb {
            Verb::Join | Verb::Try | Verb::Sweep => Priority::Normal,
            _ => Priority::Urgent,
        }
    }

    /// A failover that undoes the others only brings back a turn that nobody wants.
    fn must_be_replicated(&self) -> bool {
        !self.verb.is_parting() && self.verb != Verb::Sweep
    }

    /// Its letter in the scripts, and the details if that letter needs any.
    fn parts(&self) -> (u8, Option<Details<'_>>) {
        let (letter, number) = match self.verb {
            Verb::Leave(None) | Verb::HandOver => return (b'L', None),
            Verb::Leave(Some(number)) => (b'N', number),
            Verb::Join => (b'J', 0),
            Verb::Try => (b'T', 0),
            Verb::Renew(number) => (b'R', number),
            Verb::Claim(number) => (b'C', number),
            Verb::Withdraw => (b'W', 0),
            Verb::Interrupt => (b'I', 0),
            Verb::Break(number) => (b'B', number.unwrap_or(0)),
            Verb::Sweep => (b'S', 0),
        };
        let details = Details {
            number,
            lease: self.lease,
            remote: (self.recipient != self.id).then_some(&self.recipient),
            profile: self.profile.as_ref(),
        };
        (letter, Some(details))
    }
}

/// What most steps of a batch have in common, so that it is sent only when it changes.
#[derive(PartialEq)]
struct Details<'a> {
    number: u64,
    lease: Lease,
    remote: Option<&'a Id>,
    profile: Option<&'a Profile>,
}

impl Details<'_> {
    fn pack(&self, owner: &str, out: &mut Vec<u8>) {
        let remote = self.remote.map_or(&[][..], |id| &id.0);
        out.put_f64_le(self.number as f64);
        out.put_u32_le(self.lease.millis());
        out.put_u8(remote.len() as u8);
        out.put_slice(remote);
        match self.profile {
            Some(profile) => profile.pack(owner, out),
            // Two lengths of zero.
            None => out.put_bytes(0, 3),
        }
    }
}

pub(super) struct Scripts {
    store: Store,
    pub(super) inbox: u64,
    channel_prefix: String,
    owner: String,
}

impl Scripts {
    pub(super) fn new(store: &Store) -> Self {
        let channel = store.inbox().channel();
        let digits = &channel[channel.len() - INBOX_DIGITS..];
        Self {
            store: store.clone(),
            inbox: u64::from_str_radix(digits, 16).expect("an inbox's name ends in hex digits"),
            channel_prefix: format!("{}:", store.namespace()),
            owner: this_process(),
        }
    }

    fn call(&self, steps: &[Step], is_full: bool) -> Call {
        let mut places = Vec::with_capacity(steps.len());
        let mut indices = HashMap::with_capacity(steps.len());
        let mut packed = Vec::with_capacity(steps.len() * STEP_SIZE + USUAL_DETAILS_SIZE);
        let mut sent = None;
        for step in steps {
            let index = *indices.entry(step.target.name()).or_insert_with(|| {
                places.extend(step.target.place());
                // The floor is at 1.
                places.len() as u16 + 1
            });
            let (letter, details) = step.parts();
            let details = details.filter(|details| sent.as_ref() != Some(details));
            packed.push(letter);
            packed.extend(index.to_le_bytes());
            packed.extend(step.id.0);
            packed.push(details.is_some().into());
            if let Some(details) = details {
                sent.insert(details).pack(&self.owner, &mut packed);
            }
        }

        let mut call;
        if let Target::Old(old) = &*steps[0].target {
            call = Call::new(
                &ALONGSIDE,
                self.store.slot_of(old.key()),
                [old.key()].iter(),
            );
            call.arg((packed, is_full)).arg(old.protocol());
        } else {
            call = call_on(&BATCH, &self.store, &places);
            let nonce = rand::random::<u64>() >> 12;
            call.arg((packed, is_full, &self.channel_prefix, nonce));
        }
        call.on(Purpose::Leases).needs(Needs::NoEviction);
        if steps.iter().any(Step::must_be_replicated) {
            call.replicated();
        }
        call
    }
}

impl Combine for Scripts {
    type Lane = Lane;
    type Request = Step;
    type Reply = Answer;

    const NAME: &'static str = "lock";
    const MAX_WEIGHT: usize = 512;

    fn shard(&self, lane: &Lane) -> usize {
        let store = &self.store;
        (lane.target.as_ref()).map_or(0, |target| store.shard_index(target.slot(store)))
    }

    async fn send(
        &self,
        _: &Lane,
        steps: Vec<Step>,
        deadline: Instant,
    ) -> Result<Vec<Result<Answer>>> {
        let mut is_full = false;
        let reply = loop {
            match self.store.run(self.call(&steps, is_full), deadline).await {
                // Told so, the script refuses new turns, and still serves those that it has.
                Err(error) if is_out_of_memory(&error) && !is_full => is_full = true,
                reply => break reply?,
            }
        };
        let times = Times {
            sent: reply.sent,
            answered: Instant::now(),
            remembers_since: reply.remembers_since,
        };
        let packed: Vec<u8> = reply.parse()?;
        let mut rest = packed.as_slice();
        Ok(steps.iter().map(|_| unpack(&mut rest, &times)).collect())
    }
}

struct Times {
    sent: Instant,
    answered: Instant,
    remembers_since: Option<Instant>,
}

fn unpack(answer: &mut &[u8], times: &Times) -> Result<Answer> {
    match answer.get_u8() {
        letter @ (b'H' | b'Q') => {
            let (number, lease) = (answer.get_f64_le() as u64, answer.get_u32_le());
            let waits = letter == b'Q';
            // Lua's numbers are doubles. A negative time left becomes zero.
            let mut next = || if waits { answer.get_f64_le() as u64 } else { 0 };
            let (stamp, previous, time_left) = (next(), next(), next());
            let lease = Lease::new(Duration::from_millis(lease.into()))?;
            let time_left = Duration::from_micros(time_left).min(lease.length());
            let standing = Standing {
                number,
                stamp,
                previous,
                sent: times.sent,
                behind_until: waits.then(|| times.answered + time_left),
                embargo: times.remembers_since.map(|since| since + lease.length()),
            };
            Ok(Answer::Stands(standing, lease))
        }
        b'B' => Ok(Answer::Busy),
        b'G' => Ok(Answer::Gone),
        b'D' => Ok(Answer::Done),
        letter @ (b'S' | b'U') => Ok(Answer::Swept {
            count: answer.get_u32_le().into(),
            is_finished: letter == b'S',
        }),
        b'F' => Err(Error::Overloaded(
            "the lock's queue in Redis is full".into(),
        )),
        b'M' => Err(Error::NotApplied(
            "no memory is left: Redis has reached maxmemory, so locks take no new callers".into(),
        )),
        b'X' => Err(Error::Conflict(
            "this lease has the lock in another mode, and cannot change it: release it first"
                .into(),
        )),
        _ => Err(newer_format()),
    }
}

/// Reads a push, and the id of the turn or request that it is for.
pub(super) fn unpack_push(mut payload: &[u8]) -> Option<(Id, Push)> {
    let to = Id(payload.try_get_u128().ok()?.to_be_bytes());
    let stamp = payload.try_get_f64_le().ok()? as u64;
    let number = payload.try_get_f64_le().ok()? as u64;
    Some((to, Push { stamp, number }))
}

pub(super) fn newer_format() -> Error {
    Error::Incompatible("the lock is stored in the format of a newer boxoffice".into())
}
