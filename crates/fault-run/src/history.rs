//! What callers asked and were told. The checker sees nothing else, and none of the library's
//! types.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::clock::Micros;

/// One line of a worker's output.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) call: u64,
    pub(crate) at: Micros,
    pub(crate) event: Event,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Event {
    Asked(Request),
    /// Over HTTP.
    AskedRemotely(Request),
    /// The caller read the clock, and then saw that its guard was valid.
    Holding {
        fence: i64,
    },
    Told(Answer),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Request {
    Lock {
        name: String,
        mode: Mode,
    },
    Order(OrderKey, Step),
    /// A caller that has to load makes `offer` the value.
    Flight {
        key: String,
        offer: String,
    },
    Gate {
        name: String,
    },
    Count {
        name: String,
        cap: u64,
    },
    Rate {
        name: String,
        burst: u64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Mode {
    Exclusive,
    Shared,
    Permits { take: u32, of: u32 },
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct OrderKey {
    pub(crate) campaign: String,
    pub(crate) id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Step {
    Deduct {
        subject: String,
        amount: u64,
        at_least: Option<u64>,
        hold: bool,
    },
    Confirm,
    Cancel,
    /// An order gets at most one refund, which may be asked for many times.
    Refund {
        amount: u64,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Answer {
    Done,
    Value {
        generation: u64,
        value: String,
    },
    Counted(u64),
    Refused,
    NotApplied,
    Unknown,
    /// An error that no fault should cause.
    Failed(String),
}

/// A request and what came of it.
#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub(crate) worker: u32,
    pub(crate) is_remote: bool,
    pub(crate) request: Request,
    pub(crate) asked: Micros,
    pub(crate) hold: Option<Hold>,
    pub(crate) told: Option<(Micros, Answer)>,
}

/// A span through which a caller was certainly told that it held the lock.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Hold {
    pub(crate) fence: i64,
    pub(crate) from: Micros,
    pub(crate) until: Micros,
}

impl Call {
    pub(crate) fn answer(&self) -> Option<&Answer> {
        self.told.as_ref().map(|(_, answer)| answer)
    }
}

/// A campaign as Redis has it once the faults are over and every hold has expired.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Books {
    pub(crate) amount_limit: u64,
    pub(crate) orders_per_subject: u64,
    pub(crate) spent: u64,
    pub(crate) held: u64,
    pub(crate) available: u64,
    pub(crate) suspended: bool,
    pub(crate) orders: BTreeMap<String, Standing>,
    /// The campaign that each of its orders was sent to as well.
    pub(crate) partner: Option<String>,
    /// What the auditor has found. It holds each grant to the limits on tags and periods.
    pub(crate) discrepancies: Vec<String>,
}

/// Where an order stands at the end.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) enum Standing {
    /// Spent, and this much of it not refunded.
    Charged(u64),
    /// Cancelled, expired or blocked.
    Void,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub(crate) calls: Vec<Call>,
    pub(crate) killed_workers: BTreeSet<u32>,
    pub(crate) books: BTreeMap<String, Books>,
    /// The locks and semaphores that could not be had whole, well over a lease after the end.
    pub(crate) never_freed: Vec<String>,
}

impl History {
    /// Adds all that one worker process wrote.
    pub(crate) fn add(&mut self, worker: u32, records: impl IntoIterator<Item = Record>) {
        let mut calls = BTreeMap::new();
        for Record { call, at, event } in records {
            let is_remote = matches!(event, Event::AskedRemotely(_));
            if let Event::Asked(request) | Event::AskedRemotely(request) = event {
                let (hold, told) = (None, None);
                calls.insert(
                    call,
                    Call {
                        worker,
                        is_remote,
                        request,
                        asked: at,
                        hold,
                        told,
                    },
                );
                continue;
            }
            let call = calls
                .get_mut(&call)
                .expect("a call begins with its request");
            match event {
                Event::Holding { fence } => {
                    let from = call.hold.map_or(at, |hold| hold.from);
                    call.hold = Some(Hold {
                        fence,
                        from,
                        until: at,
                    });
                }
                Event::Told(answer) => call.told = Some((at, answer)),
                Event::Asked(_) | Event::AskedRemotely(_) => {}
            }
        }
        self.calls.extend(calls.into_values());
    }
}

impl History {
    /// The calls for which `key` gives a key, by that key.
    pub(crate) fn grouped<'a, K: Ord>(
        &'a self,
        key: impl Fn(&'a Call) -> Option<K>,
    ) -> BTreeMap<K, Vec<&'a Call>> {
        let mut groups = BTreeMap::<K, Vec<_>>::new();
        for call in &self.calls {
            if let Some(key) = key(call) {
                groups.entry(key).or_default().push(call);
            }
        }
        groups
    }
}
