//! What operators say: a campaign's definition, a top-up, and who acts and why.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::{Limit, Limits, Measure};
use crate::{Error, Result, name};

/// The longest reason in a [`Note`], in bytes of UTF-8.
pub const MAX_REASON_BYTES: usize = 1024;

/// The terms of a campaign.
///
/// ```
/// use boxoffice::campaign::{Definition, Limit};
///
/// let friday = Definition::new()
///     .currency("CNY")
///     .limit(Limit::TOTAL_AMOUNT, 1_000_000)
///     .limit(Limit::SUBJECT_ORDERS, 1);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    /// A label for amounts, of 3 to 12 capital letters, such as `CNY`. Fixed at creation.
    pub currency: Option<String>,
    /// The limits.
    pub limits: Limits,
    /// When new orders are first granted, to the millisecond.
    pub starts_at: Option<Timestamp>,
    /// When new orders stop being granted, to the millisecond.
    pub ends_at: Option<Timestamp>,
    /// The UTC offset at whose midnight a day starts. Fixed at creation.
    pub day_offset: Offset,
}

impl Definition {
    /// No limits, no schedule, and days in UTC.
    pub fn new() -> Self {
        Self {
            currency: None,
            limits: Limits::default(),
            starts_at: None,
            ends_at: None,
            day_offset: Offset::UTC,
        }
    }

    /// Sets the currency.
    #[must_use]
    pub fn currency(mut self, currency: impl Into<String>) -> Self {
        self.currency = Some(currency.into());
        self
    }

    /// Sets a limit.
    #[must_use]
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.limits.set(limit, value);
        self
    }

    /// Sets the start.
    #[must_use]
    pub fn starts_at(mut self, time: Timestamp) -> Self {
        self.starts_at = Some(time);
        self
    }

    /// Sets the end.
    #[must_use]
    pub fn ends_at(mut self, time: Timestamp) -> Self {
        self.ends_at = Some(time);
        self
    }

    /// Sets where days start.
    #[must_use]
    pub fn day_offset(mut self, offset: Offset) -> Self {
        self.day_offset = offset;
        self
    }

    /// The campaign's day at a time.
    pub fn day_of(&self, time: Timestamp) -> Date {
        self.day_offset.to_datetime(time).date()
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Some(currency) = &self.currency {
            let is_capitals = currency.bytes().all(|byte| byte.is_ascii_uppercase());
            if !is_capitals || !(3..=12).contains(&currency.len()) {
                let rule = "a currency has 3 to 12 capital letters, such as CNY";
                return Err(Error::Invalid(rule.into()));
            }
            // A code that ISO 4217 lacks has no decimals, so every fen would be shown as a yuan.
            if ["RMB", "YUAN"].contains(&currency.as_str()) {
                return Err(Error::Invalid("the yuan's code is CNY".into()));
            }
        }
        for (limit, value) in self.limits.iter() {
            at_most(limit.name(), value, limit.measure().largest_limit())?;
        }
        match (self.starts_at, self.ends_at) {
            (Some(start), Some(end)) if end.as_millisecond() <= start.as_millisecond() => Err(
                Error::Invalid(format!("the end, {end}, is not after the start, {start}")),
            ),
            _ => Ok(()),
        }
    }
}

impl Default for Definition {
    fn default() -> Self {
        Self::new()
    }
}

/// A change of the `total` limits, up or down, that is applied once for its id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TopUp {
    /// Unique in the campaign.
    pub id: String,
    /// Added to `total.amount`.
    pub amount: i64,
    /// Added to `total.units`.
    pub units: i64,
    /// Added to `total.orders`.
    pub orders: i64,
}

impl TopUp {
    /// A change of the budget.
    pub fn new(id: impl Into<String>, amount: i64) -> Self {
        Self {
            id: id.into(),
            amount,
            units: 0,
            orders: 0,
        }
    }

    /// Changes `total.units` too.
    #[must_use]
    pub fn units(mut self, units: i64) -> Self {
        self.units = units;
        self
    }

    /// Changes `total.orders` too.
    #[must_use]
    pub fn orders(mut self, orders: i64) -> Self {
        self.orders = orders;
        self
    }

    /// The change of one measure.
    pub fn get(&self, measure: Measure) -> i64 {
        [self.amount, self.units, self.orders][measure as usize]
    }

    pub(super) fn check(&self) -> Result<()> {
        name::check("top-up id", &self.id)?;
        if Measure::ALL.iter().all(|&measure| self.get(measure) == 0) {
            return Err(Error::Invalid("the top-up is of nothing".into()));
        }
        Measure::ALL.into_iter().try_for_each(|measure| {
            let size = self.get(measure).unsigned_abs();
            at_most("the top-up", size, measure.largest_limit())
        })
    }
}

/// Who does something to a campaign, and why. The journal keeps it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The person or system, in 1 to 256 bytes.
    pub actor: String,
    /// Why, in at most [`MAX_REASON_BYTES`]. It may be empty.
    pub reason: String,
}

impl Note {
    /// Who, and why.
    pub fn new(actor: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            actor: actor.into(),
            reason: reason.into(),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        name::check("actor", &self.actor)?;
        let length = self.reason.len() as u64;
        at_most(
            "the reason's length in bytes",
            length,
            MAX_REASON_BYTES as u64,
        )
    }
}

pub(super) fn at_most(what: &str, value: u64, largest: u64) -> Result<()> {
    if value > largest {
        return Err(Error::Invalid(format!(
            "{what} is {value}, and the most is {largest}"
        )));
    }
    Ok(())
}
