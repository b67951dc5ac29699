//! The calls that wait in one lane, and the choice of the next batch.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::Combine;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Priority {
    /// New work.
    Normal,
    /// Work that keeps or returns something. It overtakes a backlog.
    Urgent,
}

pub(super) fn runtime_stopped() -> Error {
    let cause = "the runtime that this client was connected on has stopped";
    Error::OutcomeUnknown(cause.into())
}

pub(super) enum Answer<C: Combine> {
    Caller(oneshot::Sender<Result<C::Reply>>),
    Callback(Callback<C::Reply>),
}

/// It is called even if it is dropped unanswered, since a caller may be waiting behind it.
pub(super) struct Callback<T>(pub(super) Option<Box<dyn FnOnce(Result<T>) + Send>>);

impl<T> Callback<T> {
    fn call(&mut self, result: impl FnOnce() -> Result<T>) {
        if let Some(then) = self.0.take() {
            then(result());
        }
    }
}

impl<T> Drop for Callback<T> {
    fn drop(&mut self) {
        self.call(|| Err(runtime_stopped()));
    }
}

impl<C: Combine> Answer<C> {
    pub(super) fn give(self, result: Result<C::Reply>) {
        match self {
            Self::Caller(caller) => drop(caller.send(result)),
            Self::Callback(mut callback) => callback.call(|| result),
        }
    }

    fn is_wanted(&self) -> bool {
        !matches!(self, Self::Caller(caller) if caller.is_closed())
    }
}

pub(super) struct Waiting<C: Combine> {
    pub(super) request: C::Request,
    pub(super) answer: Answer<C>,
    pub(super) weight: usize,
    pub(super) deadline: Instant,
}

pub(super) struct Taken<C: Combine> {
    pub(super) requests: Vec<C::Request>,
    pub(super) answers: Vec<Answer<C>>,
    /// The earliest deadline of the requests.
    pub(super) deadline: Instant,
    /// Calls with too little time left to be sent.
    pub(super) overdue: Vec<Answer<C>>,
    /// The earliest deadline of the calls that are left waiting.
    pub(super) next_due: Option<Instant>,
}

pub(super) struct Queue<C: Combine> {
    /// Urgent calls that found a backlog. Otherwise calls keep the order that they came in.
    overtaking: VecDeque<Waiting<C>>,
    in_order: VecDeque<Waiting<C>>,
    /// The two take turns, so that a trickle of urgent calls cannot stop the backlog.
    has_just_overtaken: bool,
    weight: usize,
}

impl<C: Combine> Queue<C> {
    pub(super) fn new() -> Self {
        Self {
            overtaking: VecDeque::new(),
            in_order: VecDeque::new(),
            has_just_overtaken: false,
            weight: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.overtaking.is_empty() && self.in_order.is_empty()
    }

    pub(super) fn weight(&self) -> usize {
        self.weight
    }

    pub(super) fn push(&mut self, waiting: Waiting<C>, priority: Priority) {
        let overtakes = priority == Priority::Urgent && self.weight >= C::MAX_WEIGHT;
        self.weight += waiting.weight;
        if overtakes {
            self.overtaking.push_back(waiting);
        } else {
            self.in_order.push_back(waiting);
        }
    }

    /// The earliest deadline of those who wait.
    pub(super) fn next_due(&self) -> Option<Instant> {
        let fronts = [self.overtaking.front(), self.in_order.front()];
        fronts.into_iter().flatten().map(|call| call.deadline).min()
    }

    /// Calls with too little left of the `timeout` that each was given.
    pub(super) fn take_overdue(&mut self, timeout: Duration) -> Vec<Answer<C>> {
        // A call sent at the last moment would end with an unknown outcome, not a clean failure.
        let too_late = Instant::now() + timeout / 10;
        let mut overdue = Vec::new();
        for calls in [&mut self.overtaking, &mut self.in_order] {
            let count = calls.partition_point(|call| call.deadline < too_late);
            for call in calls.drain(..count) {
                self.weight -= call.weight;
                overdue.push(call.answer);
            }
        }
        overdue
    }

    pub(super) fn take(&mut self, timeout: Duration) -> Taken<C> {
        let overdue = self.take_overdue(timeout);
        let must_give_way = self.has_just_overtaken && !self.in_order.is_empty();
        self.has_just_overtaken = !self.overtaking.is_empty() && !must_give_way;
        let calls = if self.has_just_overtaken {
            &mut self.overtaking
        } else {
            &mut self.in_order
        };
        let deadline = calls
            .front()
            .map_or_else(Instant::now, |call| call.deadline);
        // A much younger call waits, so that it does not fail at an older one's deadline.
        let youngest = deadline + timeout / 4;
        let capacity = calls.len().min(C::MAX_WEIGHT);
        let mut taken = Taken {
            requests: Vec::with_capacity(capacity),
            answers: Vec::with_capacity(capacity),
            deadline,
            overdue,
            next_due: None,
        };
        let mut weight = 0;
        while let Some(call) = calls.pop_front() {
            let fits = weight + call.weight <= C::MAX_WEIGHT && call.deadline <= youngest;
            if !fits && !taken.requests.is_empty() {
                calls.push_front(call);
                break;
            }
            self.weight -= call.weight;
            if call.answer.is_wanted() {
                weight += call.weight;
                taken.requests.push(call.request);
                taken.answers.push(call.answer);
            }
        }
        taken.next_due = self.next_due();
        taken
    }
}
