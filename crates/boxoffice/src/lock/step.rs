//! The steps that a lock takes in Redis, and their answers.

use std::sync::Arc;

use super::profile::Profile;
use super::protocol::{Standing, Verb};
use super::target::Target;
use crate::lease::Lease;

/// Names a turn, or one request for a remote turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Id(pub(super) [u8; 16]);

impl Id {
    /// An id that pushes can be sent to.
    pub(super) fn new(inbox: u64, serial: u64) -> Self {
        Self((u128::from(inbox) << 64 | u128::from(serial)).to_be_bytes())
    }

    /// The id of a turn that a remote caller has named.
    pub(super) fn of_name(name: &str) -> Self {
        let digest = sha1_smol::Sha1::from(name).digest().bytes();
        Self(std::array::from_fn(|index| digest[index]))
    }

    pub(super) fn serial(self) -> u64 {
        u128::from_be_bytes(self.0) as u64
    }
}

#[derive(Clone)]
pub(super) struct Step {
    pub(super) target: Arc<Target>,
    pub(super) verb: Verb,
    pub(super) id: Id,
    /// Who gets the pushes. It differs from `id` only for a remote caller.
    pub(super) recipient: Id,
    pub(super) lease: Lease,
    /// A join has one, and a renewal may.
    pub(super) profile: Option<Profile>,
}

impl Step {
    /// A step that belongs to none of this client's turns.
    pub(super) fn apart(target: &Arc<Target>, verb: Verb, id: Id) -> Self {
        Self {
            target: Arc::clone(target),
            verb,
            id,
            recipient: Id::default(),
            lease: Lease::DEFAULT,
            profile: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Answer {
    /// The turn is in the queue.
    Stands(Standing, Lease),
    /// The lock was not free.
    Busy,
    /// The turn has expired or been broken.
    Gone,
    Done,
    /// Nothing was done but to expire turns.
    Swept {
        count: u64,
        is_finished: bool,
    },
}
