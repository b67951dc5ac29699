//! The counts of a run.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::check::{Kind, Violation};
use crate::clock::Micros;
use crate::crew::Crew;
use crate::history::{Answer, Call, History, Mode, Request, Step};
use crate::servers::{Fault, Topology};

const EXAMPLES: usize = 10;

/// How many calls of each kind got each answer.
type Tally = BTreeMap<&'static str, BTreeMap<&'static str, usize>>;

#[derive(Serialize)]
pub(crate) struct Report {
    pub(crate) topology: Topology,
    pub(crate) seed: u64,
    pub(crate) seconds: u64,
    pub(crate) server_faults: BTreeMap<Fault, usize>,
    pub(crate) worker_faults: BTreeMap<&'static str, usize>,
    /// Those of them that struck a JVM.
    pub(crate) jvm_faults: BTreeMap<&'static str, usize>,
    pub(crate) node_faults: BTreeMap<&'static str, usize>,
    pub(crate) calls: Tally,
    /// Those that went over HTTP.
    pub(crate) remote_calls: Tally,
    /// Those that JVMs made.
    pub(crate) jvm_calls: Tally,
    /// For each promotion: until the last undisturbed worker had a deduct accepted on that shard.
    pub(crate) resumed_after_ms: BTreeMap<Fault, Vec<i64>>,
    pub(crate) violations: BTreeMap<Kind, usize>,
    pub(crate) examples: Vec<Violation>,
}

/// A fault that struck the shard of a campaign.
pub(crate) struct Strike {
    pub(crate) fault: Fault,
    pub(crate) campaign: &'static str,
    pub(crate) promoted: Option<Micros>,
}

impl Report {
    pub(crate) fn new(topology: Topology, seed: u64, seconds: u64) -> Self {
        Self {
            topology,
            seed,
            seconds,
            server_faults: BTreeMap::new(),
            worker_faults: BTreeMap::new(),
            jvm_faults: BTreeMap::new(),
            node_faults: BTreeMap::new(),
            calls: Tally::new(),
            remote_calls: Tally::new(),
            jvm_calls: Tally::new(),
            resumed_after_ms: BTreeMap::new(),
            violations: BTreeMap::new(),
            examples: Vec::new(),
        }
    }

    pub(crate) fn count(&mut self, history: &History, strikes: &[Strike], crew: &Crew) {
        self.worker_faults = crew.faults.clone();
        self.jvm_faults = crew.jvm_faults.clone();
        for strike in strikes {
            *self.server_faults.entry(strike.fault).or_default() += 1;
            if let Some(micros) = resumption(history, strike, crew) {
                self.resumed_after_ms
                    .entry(strike.fault)
                    .or_default()
                    .push(micros / 1_000);
            }
        }
        for call in &history.calls {
            let tally = if call.is_remote {
                &mut self.remote_calls
            } else if crew.jvms.contains(&call.worker) {
                &mut self.jvm_calls
            } else {
                &mut self.calls
            };
            let answers = tally.entry(request_name(call)).or_default();
            *answers.entry(answer_name(call)).or_default() += 1;
        }
    }

    pub(crate) fn note(&mut self, violation: Violation) {
        let count = self.violations.entry(violation.kind).or_default();
        *count += 1;
        if *count <= EXAMPLES {
            self.examples.push(violation);
        }
    }
}

fn resumption(history: &History, strike: &Strike, crew: &Crew) -> Option<Micros> {
    let promoted = strike.promoted?;
    let (mut first_call, mut first_grant) = (BTreeMap::new(), BTreeMap::new());
    for call in history.calls.iter().filter(|call| !call.is_remote) {
        first_call.entry(call.worker).or_insert(call.asked);
        if let (Request::Order(key, _), Some((at, Answer::Done))) = (&call.request, &call.told)
            && key.campaign == strike.campaign
            && *at > promoted
        {
            let first = first_grant.entry(call.worker).or_insert(*at);
            *first = (*first).min(*at);
        }
    }
    let is_undisturbed = |&(worker, granted): &(u32, Micros)| {
        let mut absences = crew.absences.iter().filter(|(absent, _)| *absent == worker);
        first_call[&worker] < promoted
            && absences.all(|(_, span)| span.end < promoted || span.start > granted)
    };
    let undisturbed = first_grant.into_iter().filter(is_undisturbed);
    undisturbed.map(|(_, granted)| granted - promoted).max()
}

fn request_name(call: &Call) -> &'static str {
    match call.request {
        Request::Lock { mode, .. } => match mode {
            Mode::Exclusive => "lock",
            Mode::Shared => "shared lock",
            Mode::Permits { .. } => "semaphore",
        },
        Request::Order(_, Step::Deduct { .. }) => "deduct",
        Request::Order(_, Step::Confirm) => "confirm",
        Request::Order(_, Step::Cancel) => "cancel",
        Request::Order(_, Step::Refund { .. }) => "refund",
        Request::Flight { .. } => "flight",
        Request::Gate { .. } => "gate",
        Request::Count { .. } => "counter",
        Request::Rate { .. } => "rate",
    }
}

fn answer_name(call: &Call) -> &'static str {
    match call.answer() {
        Some(Answer::Done | Answer::Value { .. } | Answer::Counted(_)) => "done",
        Some(Answer::Refused) => "refused",
        Some(Answer::NotApplied) => "not_applied",
        Some(Answer::Unknown) => "unknown",
        Some(Answer::Failed(_)) => "failed",
        None => "unanswered",
    }
}
