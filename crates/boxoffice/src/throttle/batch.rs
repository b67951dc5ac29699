//! Folds queued requests into runs, sends them as one call, and deals out the answers.
//!
//! Callers who ask the same of the same name share a run, so Redis does no more for a thousand of
//! them than for one.

use bytes::{Buf, BufMut};
use tokio::time::Instant;

use super::request::{Action, Answer, Request, Terms};
use super::sweep::Sweeper;
use crate::batch::{Batcher, Combine};
use crate::distinct::Distinct;
use crate::store::{Call, Script, Slot, Store};
use crate::{Error, Result};

static COUNTER: Script = Script::new(concat!(
    include_str!("stored.lua"),
    include_str!("batch.lua"),
    include_str!("counter.lua")
));
static RATE: Script = Script::new(RATE_SOURCE);
pub(super) const RATE_SOURCE: &str = concat!(
    include_str!("stored.lua"),
    include_str!("batch.lua"),
    include_str!("rate.lua")
);

/// What all the throttles of a client share.
pub(crate) struct Throttles {
    pub(super) store: Store,
    pub(super) batcher: Batcher<Sender>,
}

impl Throttles {
    pub(crate) fn new(store: &Store) -> Self {
        Self::with_rate_script(store, &RATE)
    }

    pub(super) fn with_rate_script(store: &Store, rate: &'static Script) -> Self {
        let sender = Sender {
            store: store.clone(),
            rate,
            sweeper: Sweeper::new(store),
        };
        Self {
            store: store.clone(),
            batcher: Batcher::new(sender, store),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Lane {
    pub slot: Slot,
    pub is_rate: bool,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Effect {
    Read,
    /// The answer does not wait for the replicas.
    Write,
    ReplicatedWrite,
}

pub(super) struct Sender {
    store: Store,
    rate: &'static Script,
    sweeper: Sweeper,
}

impl Combine for Sender {
    type Lane = Lane;
    type Request = Request;
    type Reply = Answer;

    const NAME: &str = "throttle";
    /// Two keys and one argument each stay under the 3,999 that some hosts allow a call.
    const MAX_WEIGHT: usize = 1024;

    fn shard(&self, lane: &Lane) -> usize {
        self.store.shard_index(lane.slot)
    }

    async fn send(
        &self,
        lane: &Lane,
        requests: Vec<Request>,
        deadline: Instant,
    ) -> Result<Vec<Result<Answer>>> {
        let script = if lane.is_rate { self.rate } else { &COUNTER };
        let mut folded = Folded::with_capacity(requests.len());
        let positions: Vec<_> = requests.iter().map(|request| folded.add(request)).collect();
        let sweep_list = match lane.effect {
            Effect::Read => None,
            _ => self.sweeper.list(lane.slot),
        };
        let keys = folded.keys.items().iter().copied();
        let mut call = Call::new(script, lane.slot, keys.chain(sweep_list.as_deref()));
        folded.write(&mut call);
        match lane.effect {
            Effect::Read => call.read_only(),
            Effect::Write => &mut call,
            Effect::ReplicatedWrite => call.replicated(),
        };

        let reply: Vec<u8> = self.store.run(call, deadline).await?.parse()?;
        let (now, answers) = split(&reply, folded.runs.len())
            .ok_or_else(|| Error::Incompatible("a throttle's reply is malformed".into()))?;
        let answer = |at: &Position| at.answer(&answers[at.run], now);
        Ok(positions.iter().map(answer).collect())
    }
}

/// `RUN` in `batch.lua`. Its indexes are Lua's, which start at one.
struct Run {
    state: u16,
    receipt: u16,
    terms: u16,
    callers: u16,
}

/// Where one caller finds its answer.
struct Position {
    run: usize,
    ahead: u16,
}

/// `ANSWER` in `batch.lua`, and the rule's numbers.
struct RunAnswer<'a> {
    ruling: u8,
    granted: u16,
    numbers: &'a [u8],
}

/// The time, and the answer to each of `count` runs.
fn split(mut reply: &[u8], count: usize) -> Option<(u64, Vec<RunAnswer<'_>>)> {
    let now = reply.try_get_f64_le().ok()? as u64;
    let mut answers = Vec::with_capacity(count);
    for _ in 0..count {
        let (ruling, granted) = (reply.try_get_u8().ok()?, reply.try_get_u16_le().ok()?);
        let length = reply.try_get_u8().ok()?;
        answers.push(RunAnswer {
            ruling,
            granted,
            numbers: reply.split_off(..usize::from(length))?,
        });
    }
    Some((now, answers))
}

/// The keys, terms and runs of one call, each without repeats.
struct Folded<'a> {
    keys: Distinct<&'a str>,
    terms: Distinct<&'a Terms>,
    runs: Vec<Run>,
    /// For each key, the latest run that has it as its state.
    latest: Vec<Option<usize>>,
}

impl<'a> Folded<'a> {
    fn with_capacity(requests: usize) -> Self {
        Self {
            keys: Distinct::with_capacity(requests),
            terms: Distinct::with_capacity(1),
            runs: Vec::with_capacity(requests),
            latest: vec![None; 2 * requests],
        }
    }

    fn add(&mut self, request: &'a Request) -> Position {
        let state = self.keys.index(&request.state);
        let receipt = request.receipt.as_deref().map(|key| self.keys.index(key));
        let run = Run {
            state: state as u16 + 1,
            receipt: receipt.map_or(0, |index| index as u16 + 1),
            terms: self.terms.index(&request.terms) as u16 + 2,
            callers: 1,
        };

        let latest = &mut self.latest[state];
        if let Some(index) = *latest
            && let shared = &mut self.runs[index]
            && (shared.terms, shared.receipt, run.receipt) == (run.terms, 0, 0)
            && request.terms.can_share_a_run()
        {
            // Those who only look are not in each other's way.
            let mut ahead = 0;
            if request.terms.action != Action::Look {
                ahead = shared.callers;
                shared.callers += 1;
            }
            return Position { run: index, ahead };
        }
        let index = *latest.insert(self.runs.len());
        self.runs.push(run);
        Position {
            run: index,
            ahead: 0,
        }
    }

    fn write(&self, call: &mut Call) {
        let mut packed = Vec::with_capacity((self.runs.len() + 2) * size_of::<Run>());
        packed.put_f64_le(rand::random_range(-(1_i64 << 53)..0) as f64);
        packed.put_u16_le(self.keys.items().len() as u16);
        for run in &self.runs {
            for field in [run.state, run.receipt, run.terms, run.callers] {
                packed.put_u16_le(field);
            }
        }
        call.arg(packed);
        for terms in self.terms.items() {
            call.arg(terms.pack());
        }
    }
}

impl Position {
    fn answer(&self, run: &RunAnswer<'_>, now: u64) -> Result<Answer> {
        let pair = |mut pair: &[u8]| [pair.get_f64_le() as u64, pair.get_f64_le() as u64];
        match run.ruling {
            0 | 1 => Ok(Answer {
                granted: self.ahead < run.granted,
                replayed: run.ruling == 1,
                ahead: self.ahead.min(run.granted).into(),
                found: (run.numbers.chunks_exact(size_of::<[f64; 2]>()).map(pair)).collect(),
                now,
            }),
            2 => Err(Error::Conflict(
                "this id has been used with another amount".into(),
            )),
            3 => Err(Error::OutcomeUnknown(
                "Redis's reply was lost, and a call without an id cannot be repeated safely".into(),
            )),
            5 => Err(Error::Invalid(
                "a rate has at most 32 periods in use: to change its pace, keep the period".into(),
            )),
            _ => Err(Error::Incompatible(
                "this throttle's key holds something that this version did not write".into(),
            )),
        }
    }
}
