//! The bytes that the scripts take, store and return. docs/format.md describes them, and the Lua
//! beside this module agrees with it.

mod decode;
mod encode;

use std::ops::RangeInclusive;

pub(super) use self::decode::{Bytes, Head, Recorded};
pub(super) use self::encode::{
    definition, double, journalled, opening, operations, order_field, subject_field, subjects,
    top_up,
};
use super::{Limit, Refusal};
use crate::{Error, Result};

/// The version of the stored format that this code reads and writes.
pub(super) const FORMAT_VERSION: u8 = 1;

pub(super) const BOOK: &str = "book";
pub(super) const JOURNAL: &str = "journal";
pub(super) const HOLDS: &str = "holds";

/// The reasons for which an operation on an order can be refused.
pub(super) const COUNTED_REASONS: RangeInclusive<u8> = 1..=23;

/// Stands for the start or end of a campaign that has none.
const FOREVER: f64 = f64::INFINITY;

/// The refusal that a script's number stands for. `detail` is what is left, or the revision.
pub(super) fn refusal(reason: u8, detail: u64) -> Result<Refusal> {
    Ok(match reason {
        15 => Refusal::Paused,
        16 => Refusal::NotStarted,
        17 => Refusal::Ended,
        18 => Refusal::Suspended,
        19 => Refusal::Closed,
        20 => Refusal::Cancelled,
        21 => Refusal::Expired,
        22 => Refusal::NotConfirmed,
        23 => Refusal::RefundTooLarge,
        24 => Refusal::StaleRevision { current: detail },
        25 => Refusal::NotClosed,
        _ => Refusal::LimitReached {
            limit: (Limit::all().nth(usize::from(reason.wrapping_sub(1)))).ok_or_else(damaged)?,
            left: detail,
        },
    })
}

pub(super) fn damaged() -> Error {
    Error::Incompatible(format!(
        "a campaign's data in Redis is damaged: it does not follow format {FORMAT_VERSION}"
    ))
}
