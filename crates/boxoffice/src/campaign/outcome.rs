//! Answers: done, or refused and why.

use std::borrow::Cow;
use std::fmt;

use super::{Limit, OrderRecord, Scope, Usage};

/// A campaign's answer. A refusal is a value, since it is no failure.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "the campaign may have refused"]
pub enum Outcome<T = Receipt, R = Refusal> {
    /// It is done, now or earlier.
    Accepted(T),
    /// It is not done.
    Refused(R),
}

impl<T, R> Outcome<T, R> {
    /// Whether it is done.
    pub fn is_accepted(&self) -> bool {
        matches!(self, Self::Accepted(_))
    }

    /// Turns a refusal into an error, for callers to whom it is one.
    pub fn into_result(self) -> Result<T, R> {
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

/// Why a campaign said no.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The order does not fit a limit. Of several, the first in this order of scopes is named:
    /// `order`, `total`, `day`, `subject`, `subject_day`, their other periods, and the tags.
    LimitReached {
        /// Which limit.
        limit: Limit,
        /// What is left of it.
        left: u64,
    },
    /// The order does not fit the limit for one of its tags.
    TagLimitReached {
        /// Which limit. Its scope names the tag.
        limit: Limit,
        /// The order's value for that tag.
        value: String,
        /// What is left of the limit for that value.
        left: u64,
    },
    /// It is outside the campaign's hours.
    OutsideHours,
    /// The order has been confirmed, so it has no hold to release.
    AlreadySpent,
    /// The same request has been refused within the hour, and this may be a late copy of it.
    RefusedBefore,
    /// A limit cannot be set in a scope that has not counted the orders so far.
    NotCounted {
        /// Which scope.
        scope: Scope,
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
            Self::LimitReached { .. } | Self::TagLimitReached { .. } => "limit_reached",
            Self::OutsideHours => "outside_hours",
            Self::AlreadySpent => "already_spent",
            Self::RefusedBefore => "refused_before",
            Self::NotCounted { .. } => "not_counted",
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

    /// What it is counted under in [`refusals`](super::Status::refusals): the limit's name, or else the code.
    pub fn reason(&self) -> Cow<'static, str> {
        match self {
            Self::LimitReached { limit, .. } | Self::TagLimitReached { limit, .. } => {
                limit.name().into()
            }
            other => other.code().into(),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LimitReached { limit, left } => {
                return write!(f, "the limit {limit} has {left} left");
            }
            Self::TagLimitReached { limit, value, left } => {
                return write!(f, "the limit {limit} has {left} left for {value:?}");
            }
            Self::NotCounted { scope } => {
                return write!(
                    f,
                    "the campaign already has orders, which were not counted by {scope}"
                );
            }
            Self::BelowUsed { limit, used } => {
                return write!(f, "{limit} cannot go below the {used} held and spent");
            }
            Self::StaleRevision { current } => {
                return write!(f, "the campaign has since changed, to revision {current}");
            }
            Self::OutsideHours => "it is outside the campaign's hours",
            Self::AlreadySpent => "the order has been confirmed, so it is not released",
            Self::RefusedBefore => "the same request has been refused: try again under a new id",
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

/// Why none of several operations was done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    /// The first operation that was refused, counted from 0.
    pub index: usize,
    /// Why it was.
    pub refusal: Refusal,
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.refusal.fmt(f)
    }
}

impl std::error::Error for Objection {}
