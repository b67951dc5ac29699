//! Orders, and what can be asked about them.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;

use super::Tags;
use super::definition::at_most;
use super::scope::TagName;
use super::{MAX_TAGS, Usage};
use crate::{Error, Result, name};

/// The largest amount of one order, in minor units.
pub const MAX_ORDER_AMOUNT: u64 = 100_000_000_000_000;
/// The most units in one order.
pub const MAX_ORDER_UNITS: u64 = 1_000_000_000;
/// The longest hold.
pub const MAX_HOLD: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// A request for part of a budget. Its *content* is its subject, tags, amount and units.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Order {
    /// Unique in the campaign. Sending the same id again never charges twice.
    pub id: String,
    /// The customer. It is required if the campaign has a limit on subjects.
    pub subject: Option<String>,
    /// Its tags. Each that the campaign has a limit on is required.
    pub tags: Tags,
    /// Money, in minor units.
    pub amount: u64,
    /// If less than `amount` is left, the least that it accepts.
    pub at_least: Option<u64>,
    /// Tickets, or whatever an order has several of.
    pub units: u64,
    /// How long to hold the grant for a confirmation. Without it, the grant is spent at once.
    pub hold: Option<Duration>,
    /// An earlier attempt had an unknown outcome.
    pub retry: bool,
}

impl Order {
    /// An order of one unit.
    pub fn new(id: impl Into<String>, amount: u64) -> Self {
        Self {
            id: id.into(),
            subject: None,
            tags: Tags::new(),
            amount,
            at_least: None,
            units: 1,
            hold: None,
            retry: false,
        }
    }

    /// Names the customer.
    #[must_use]
    pub fn subject(mut self, subject: impl Into<String>) -> Self {
        self.subject = Some(subject.into());
        self
    }

    /// Gives it a value for one of the campaign's tags. Values are compared byte for byte.
    #[must_use]
    pub fn tag(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.tags.insert(name.into(), value.into());
        self
    }

    /// Accepts what the limits on amounts leave, if that is less than was asked for but at least
    /// this. The receipt says what was granted, and sending the order again replays that.
    #[must_use]
    pub fn at_least(mut self, amount: u64) -> Self {
        self.at_least = Some(amount);
        self
    }

    /// Sets the number of units.
    #[must_use]
    pub fn units(mut self, units: u64) -> Self {
        self.units = units;
        self
    }

    /// Holds the grant until it is confirmed or cancelled, or `duration` has passed.
    #[must_use]
    pub fn hold(mut self, duration: Duration) -> Self {
        self.hold = Some(duration);
        self
    }

    /// Marks the order as sent again after [`Error::OutcomeUnknown`]. If it is refused now, its id
    /// is blocked, so that the first attempt cannot land later and charge it.
    #[must_use]
    pub fn retry(mut self) -> Self {
        self.retry = true;
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        at_most(
            "the number of tags",
            self.tags.len() as u64,
            MAX_TAGS as u64,
        )?;
        for (tag, value) in &self.tags {
            TagName::new(tag)?;
            name::check("tag's value", value)?;
        }
        if let Some(least) = self.at_least.filter(|&least| least > self.amount) {
            let cause = format!("at_least is {least}, which is more than the amount");
            return Err(Error::Invalid(cause));
        }
        if let Some(subject) = &self.subject {
            name::check("subject", subject)?;
        }
        let possible = Duration::from_millis(1)..=MAX_HOLD;
        if let Some(hold) = self.hold.filter(|hold| !possible.contains(hold)) {
            return Err(Error::Invalid(format!(
                "a hold lasts from 1 ms to 366 days, not {hold:?}"
            )));
        }
        check_size(self.amount, self.units)
    }
}

/// The return of part of a spent order. It is applied once for its id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refund {
    /// The order's id.
    pub order: String,
    /// Unique among the order's refunds.
    pub id: String,
    /// Money to give back, in minor units.
    pub amount: u64,
    /// Units to give back.
    pub units: u64,
}

impl Refund {
    /// A refund of money and no units.
    pub fn new(order: impl Into<String>, id: impl Into<String>, amount: u64) -> Self {
        Self {
            order: order.into(),
            id: id.into(),
            amount,
            units: 0,
        }
    }

    /// Gives back units too.
    #[must_use]
    pub fn units(mut self, units: u64) -> Self {
        self.units = units;
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        name::check("refund id", &self.id)?;
        if (self.amount, self.units) == (0, 0) {
            return Err(Error::Invalid("the refund is of nothing".into()));
        }
        check_size(self.amount, self.units)
    }
}

fn check_size(amount: u64, units: u64) -> Result<()> {
    at_most("the amount", amount, MAX_ORDER_AMOUNT)?;
    at_most("the number of units", units, MAX_ORDER_UNITS)
}

/// Where an order stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum OrderState {
    /// Granted, and waiting for a confirmation.
    Held,
    /// Granted for good, less any refunds.
    Spent,
    /// Its hold ran out. A late confirmation can still revive it.
    Expired,
    /// Ended. Its id cannot be charged again.
    Cancelled,
}

impl OrderState {
    /// Its name, such as `held`.
    pub fn name(self) -> &'static str {
        ["held", "spent", "expired", "cancelled"][self as usize]
    }
}

impl fmt::Display for OrderState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An order as the campaign has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OrderRecord {
    /// The order's id.
    pub id: String,
    /// The customer.
    pub subject: Option<String>,
    /// Its tags.
    pub tags: Tags,
    /// The money that was granted, before refunds.
    pub amount: u64,
    /// The units that were granted, before refunds.
    pub units: u64,
    /// Where it stands.
    pub state: OrderState,
    /// It is cancelled and was never granted, so it has no content.
    pub blocked: bool,
    /// The money that refunds have given back.
    pub refunded_amount: u64,
    /// The units that refunds have given back.
    pub refunded_units: u64,
    /// When it was last charged, or when it was blocked.
    pub charged_at: Timestamp,
    /// When its hold ends or ended, if it is held or expired.
    pub expires_at: Option<Timestamp>,
}

impl OrderRecord {
    /// What it takes from the limits now.
    pub fn used(&self) -> Usage {
        match self.state {
            OrderState::Held | OrderState::Spent => self.rest(),
            OrderState::Expired | OrderState::Cancelled => Usage::default(),
        }
    }

    pub(super) fn rest(&self) -> Usage {
        let refunded = Usage::new(self.refunded_amount, self.refunded_units, 0);
        Usage::new(self.amount, self.units, 1).minus(refunded)
    }
}
