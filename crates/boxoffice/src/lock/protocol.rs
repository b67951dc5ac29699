//! What a turn and Redis say to each other.

use tokio::time::Instant;

use crate::{Error, Result};

/// The low bits of a fence are the caller's seat in its turn.
const SEAT_BITS: u32 = 11;
pub(super) const SEATS: u16 = 1 << SEAT_BITS;

pub(super) fn fence(number: u64, seat: u16) -> i64 {
    (number << SEAT_BITS | u64::from(seat)).cast_signed()
}

pub(super) fn number_in(fence: i64) -> Result<u64> {
    match fence >> SEAT_BITS {
        number @ 1.. => Ok(number.cast_unsigned()),
        _ => Err(Error::Invalid(format!(
            "{fence} is not a fence that a lock has issued"
        ))),
    }
}

/// What is asked of Redis. A number is a turn's, and `None` stands for any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Verb {
    /// Takes a place in the queue, or keeps the one that the turn has.
    Join,
    /// Joins only if the lock can be granted at once.
    Try,
    Renew(u64),
    /// Takes the grant for a remote caller, if it is due, without renewing.
    Claim(u64),
    Leave(Option<u64>),
    /// A leave that others wait for. It does not wait for a batch that is in flight.
    HandOver,
    /// Ends one request for a remote turn, and the turn too if no other request knows of it.
    Withdraw,
    /// Ends one request for a remote turn, and keeps the turn for the caller's next.
    Interrupt,
    Break(Option<u64>),
    Sweep,
}

impl Verb {
    /// Whether it is a turn's last, so that no turn waits for the answer.
    pub(super) fn is_parting(self) -> bool {
        matches!(
            self,
            Self::Leave(_) | Self::HandOver | Self::Withdraw | Self::Interrupt
        )
    }
}

/// What Redis said of a turn, once its replicas had heard it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Standing {
    pub(super) number: u64,
    /// 0 if the turn is granted, and so needs no push.
    pub(super) stamp: u64,
    /// If a join has to wait, the number that was issued before this one. Otherwise 0.
    pub(super) previous: u64,
    /// When the request was sent.
    pub(super) sent: Instant,
    /// When another turn expires, unless it is renewed. `None` if this one is granted.
    pub(super) behind_until: Option<Instant>,
    /// The server has no AOF and is newly started, so until this time it may not know of a holder.
    pub(super) embargo: Option<Instant>,
}

/// A primary's word that a turn is granted. The primary may have been deposed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Push {
    pub(super) stamp: u64,
    pub(super) number: u64,
}
