//! What waits in a lane: one operation, or several that stand or fall together.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Doubt, Objection, Operation, Outcome, Receipt, format};
use crate::store::Slot;
use crate::{Error, Result, name};

/// Requests that can share a script.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Lane {
    pub(super) slot: Slot,
    /// A slot has a few lanes, so that Redis works on one while the next is being prepared.
    pub(super) stripe: u8,
    /// Reads have lanes of their own, where no write that waits for a replica holds them up.
    pub(super) only_reads: bool,
}

pub(super) struct Member {
    pub(super) campaign: Arc<str>,
    /// Never [`Operation::InDoubt`].
    pub(super) operation: Operation,
    pub(super) doubt: Doubt,
}

impl Member {
    pub(super) fn new(campaign: Arc<str>, operation: Operation) -> Result<Self> {
        let doubt = operation.doubt();
        let operation = operation.into_plain();
        name::check("campaign name", &campaign)?;
        operation.check()?;
        Ok(Self {
            campaign,
            operation,
            doubt,
        })
    }
}

pub(super) struct Request {
    /// Not inline, even if there is one: a request is moved a dozen times on its way.
    pub(super) members: Vec<Member>,
    pub(super) is_together: bool,
    pub(super) series: Option<Series>,
}

/// Requests that keep their order: once one must wait, so must those behind it.
#[derive(Clone, Default)]
pub(super) struct Series(Arc<AtomicBool>);

impl Series {
    pub(super) fn halt(&self) {
        self.0.store(true, Relaxed);
    }

    pub(super) fn is_halted(&self) -> bool {
        self.0.load(Relaxed)
    }
}

pub(super) enum Reply {
    Alone(Outcome),
    Together(Outcome<Vec<Receipt>, Objection>),
    /// Overdue holds could make room for it, and more of them must be freed first.
    Later(Box<Request>),
}

impl Reply {
    pub(super) fn alone(self) -> Result<Outcome> {
        match self {
            Self::Alone(outcome) => Ok(outcome),
            _ => Err(format::damaged()),
        }
    }
}

impl Request {
    pub(super) fn alone(member: Member) -> Self {
        Self {
            members: vec![member],
            is_together: false,
            series: None,
        }
    }

    pub(super) fn only_reads(&self) -> bool {
        self.members.iter().all(|it| it.operation.only_reads())
    }

    pub(super) fn is_urgent(&self) -> bool {
        self.members.iter().all(|it| it.operation.is_urgent())
    }

    /// Notes that a copy of it may have run, or may still.
    pub(super) fn put_in_doubt(&mut self) {
        (self.members.iter_mut()).for_each(|member| member.doubt = Doubt::Retry);
    }

    pub(super) fn stakes(&self) -> Stakes {
        let doubt = self.members.iter().map(|member| member.doubt).max();
        Stakes(doubt.filter(|_| !self.only_reads()))
    }
}

/// The doubt of a request that can change something.
#[derive(Clone, Copy)]
pub(super) struct Stakes(Option<Doubt>);

impl Stakes {
    /// What a failure means for the request.
    pub(super) fn judge(self, failure: Error) -> Error {
        match (self.0, failure) {
            (Some(doubt), failure) => doubt.judge(failure),
            (None, Error::OutcomeUnknown(cause)) => Error::NotApplied(cause),
            (None, failure) => failure,
        }
    }
}
