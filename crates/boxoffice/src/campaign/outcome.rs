//! Answers: done, or refused and why.

use std::fmt;

use super::{Limit, OrderRecord, Status, Usage};

/// A campaign's answer. A refusal is a value, since it is no failure.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "the campaign may have refused"]
pub enum Outcome<T = Receipt> {
    /// It is done, now or earlier.
    Accepted(T),
    /// It is not done.
    Refused(Refusal),
}

impl<T> Outcome<T> {
    /// Whether it is done.
    pub fn is_accepted(&self) -> bool {
        matches!(self, Self::Accepted(_))
    }

    /// Turns a refusal into an error, for callers to whom it is one.
    pub fn into_result(self) -> Result<T, Refusal> {
        match self {
            Self::Accepted(done) => Ok(done),
            Self::Refused(why) => Err(why),
        }
    }
}

/// What an operation on an order did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The order afterwards.
    pub order: OrderRecord,
    /// It had been done before, perhaps by an attempt whose reply was lost; this changed nothing.
    pub replayed: bool,
    /// What this call gave back to the campaign.
    pub returned: Usage,
}

/// What an operator's act did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// The campaign afterwards.
    pub status: Status,
    /// It had been done before; this changed nothing.
    pub replayed: bool,
}

/// Why a campaign said no.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The order does not fit a limit. Of several, the first in this order of scopes is named:
    /// `order`, `total`, `day`, `subject`, `subject_day`.
    LimitReached {
        /// Which limit.
        limit: Limit,
        /// What is left of it.
        left: u64,
    },
    /// An operator has paused new orders.
    Paused,
    /// The campaign's start is still to come.
    NotStarted,
    /// The campaign's end has passed.
    Ended,
    /// Redis has lost history. An operator must repair the campaign and resume it.
    Suspended,
    /// The campaign is closed for good.
    Closed,
    /// The order is cancelled, or its id is blocked.
    Cancelled,
    /// The order's hold ran out.
    Expired,
    /// Only a spent order can be refunded, and this one is held.
    NotConfirmed,
    /// The refund is of more than the order has left.
    RefundTooLarge,
    /// A `total` limit cannot be lowered past what is held and spent.
    BelowUsed {
        /// Which limit.
        limit: Limit,
        /// What is held and spent.
        used: u64,
    },
    /// The campaign has been edited or topped up since the edit's revision.
    StaleRevision {
        /// The revision now.
        current: u64,
    },
    /// Only a closed campaign can be purged.
    NotClosed,
}

impl Refusal {
    /// A stable name for the kind of refusal, such as `limit_reached`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::LimitReached { .. } => "limit_reached",
            Self::Paused => "paused",
            Self::NotStarted => "not_started",
            Self::Ended => "ended",
            Self::Suspended => "suspended",
            Self::Closed => "closed",
            Self::Cancelled => "cancelled",
            Self::Expired => "expired",
            Self::NotConfirmed => "not_confirmed",
            Self::RefundTooLarge => "refund_too_large",
            Self::BelowUsed { .. } => "below_used",
            Self::StaleRevision { .. } => "stale_revision",
            Self::NotClosed => "not_closed",
        }
    }

    /// What it is counted under in [`Status::refusals`]: the limit's name, or else the code.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::LimitReached { limit, .. } => limit.name(),
            other => other.code(),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LimitReached { limit, left } => {
                return write!(f, "the limit {limit} has {left} left");
            }
            Self::BelowUsed { limit, used } => {
                return write!(f, "{limit} cannot go below the {used} held and spent");
            }
            Self::StaleRevision { current } => {
                return write!(f, "the campaign has since changed, to revision {current}");
            }
            Self::Paused => "the campaign is paused",
            Self::NotStarted => "the campaign has not started",
            Self::Ended => "the campaign has ended",
            Self::Suspended => "Redis lost history: the campaign must be repaired and resumed",
            Self::Closed => "the campaign is closed",
            Self::Cancelled => "the order is cancelled",
            Self::Expired => "the order's hold has expired",
            Self::NotConfirmed => "the order is held, and only a spent order can be refunded",
            Self::RefundTooLarge => "the refund is of more than the order has left",
            Self::NotClosed => "the campaign is not closed",
        })
    }
}

impl std::error::Error for Refusal {}
