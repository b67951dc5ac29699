//! The bytes that the scripts take, store and return. docs/format.md describes them, and the Lua
//! beside this module agrees with it. Format 2 only adds to format 1, so one codec serves both.

mod decode;
mod encode;
mod rules;

pub(super) use self::decode::{Bytes, Head, Outline, Recorded, StoredTally};
pub(super) use self::encode::{
    allotments, digest, double, has_extras, journalled, order_field, owner_and_suffix, request,
    subject_field, tally_field, top_up, verb,
};
pub(super) use self::rules::{Counted, Reset, Rules, definition};
use super::Refusal;
use crate::{Error, Result};

/// The newest version of the stored format that this code reads and writes.
pub(super) const NEWEST_FORMAT: u8 = 2;

/// Comes before each tag in a string of owners. No text has this byte.
pub(super) const SEPARATOR: u8 = 254;

/// The refusals that are not of a limit and need no detail, by the scripts' numbers.
pub(super) static PLAIN_REASONS: [(u8, Refusal); 13] = [
    (15, Refusal::Paused),
    (16, Refusal::NotStarted),
    (17, Refusal::Ended),
    (18, Refusal::Suspended),
    (19, Refusal::Closed),
    (20, Refusal::Cancelled),
    (21, Refusal::Expired),
    (22, Refusal::NotConfirmed),
    (23, Refusal::RefundTooLarge),
    (25, Refusal::NotClosed),
    (26, Refusal::OutsideHours),
    (27, Refusal::AlreadySpent),
    (28, Refusal::RefusedBefore),
];
const STALE_REVISION: u8 = 24;
pub(super) const NOT_COUNTED: u8 = 29;

/// The refusal that a number stands for, unless that is a limit's.
pub(super) fn refusal(reason: u8, detail: u64) -> Result<Refusal> {
    if reason == STALE_REVISION {
        return Ok(Refusal::StaleRevision { current: detail });
    }
    let found = PLAIN_REASONS.iter().find(|(number, _)| *number == reason);
    found.map(|(_, why)| why.clone()).ok_or_else(damaged)
}

pub(super) fn reason(refusal: &Refusal) -> u8 {
    let found = PLAIN_REASONS.iter().find(|(_, why)| why == refusal);
    found.map_or(0, |(number, _)| *number)
}

pub(super) fn damaged() -> Error {
    Error::Incompatible(
        "a campaign's data in Redis is damaged: it does not follow its format".into(),
    )
}
