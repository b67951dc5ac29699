//! What operators say: a campaign's definition, a top-up, and who acts and why.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};

use super::scope::TagName;
use super::{Doubt, Hours, Limit, Limits, MAX_TAGS, Measure, Room, Zone};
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
    /// The zone by whose clocks periods and hours go, in place of `day_offset`. Fixed at creation.
    pub time_zone: Option<Zone>,
    /// The hours of the week in which new orders are granted.
    pub hours: Option<Hours>,
    /// The names of the tags that orders can have: at most [`MAX_TAGS`]. An edit can add more.
    pub tags: Vec<String>,
    /// Campaigns of one group can be changed [`together`](crate::Client::together), and are served
    /// by one Redis primary. Fixed at creation.
    pub group: Option<String>,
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
            time_zone: None,
            hours: None,
            tags: Vec::new(),
            group: None,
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

    /// Sets the time zone.
    #[must_use]
    pub fn time_zone(mut self, zone: Zone) -> Self {
        self.time_zone = Some(zone);
        self
    }

    /// Sets the opening hours.
    #[must_use]
    pub fn hours(mut self, hours: Hours) -> Self {
        self.hours = Some(hours);
        self
    }

    /// Declares a tag, whose name has up to 24 small letters, digits and `_`.
    #[must_use]
    pub fn tag(mut self, name: impl Into<String>) -> Self {
        self.tags.push(name.into());
        self
    }

    /// Puts the campaign in a group.
    #[must_use]
    pub fn group(mut self, group: impl Into<String>) -> Self {
        self.group = Some(group.into());
        self
    }

    /// The campaign's time zone, or else its offset.
    pub fn zone(&self) -> TimeZone {
        (self.time_zone.as_ref()).map_or_else(|| self.day_offset.to_time_zone(), |it| it.0.clone())
    }

    /// The campaign's day at a time.
    pub fn day_of(&self, time: Timestamp) -> Date {
        match &self.time_zone {
            Some(zone) => zone.0.to_datetime(time).date(),
            None => self.day_offset.to_datetime(time).date(),
        }
    }

    /// Fails with [`Error::Invalid`] unless the tag is declared.
    pub fn check_tag(&self, tag: &str) -> Result<()> {
        let is_declared = self.tags.iter().any(|declared| declared == tag);
        (is_declared.then_some(())).ok_or_else(|| Error::Invalid(self.no_tag(tag)))
    }

    pub(super) fn no_tag(&self, tag: &str) -> String {
        match self.tags.join(", ").as_str() {
            "" => format!("the campaign has no tag {tag:?}, nor any other"),
            tags => format!("the campaign has no tag {tag:?}; its tags are: {tags}"),
        }
    }

    /// Checks that an edit to `next` leaves alone what is fixed.
    pub(super) fn check_edit(&self, next: &Self) -> Result<()> {
        if (&self.currency, self.day_offset) != (&next.currency, next.day_offset)
            || (&self.time_zone, &self.group) != (&next.time_zone, &next.group)
        {
            let rule =
                "the currency, the day offset, the time zone and the group are fixed at creation";
            return Err(Error::Invalid(rule.into()));
        }
        match self.tags.iter().find(|tag| !next.tags.contains(tag)) {
            Some(tag) => Err(Error::Invalid(format!(
                "the tag {tag:?} cannot be removed, but its limits can be lifted"
            ))),
            None => Ok(()),
        }
    }

    fn check_tags(&self) -> Result<()> {
        at_most(
            "the number of tags",
            self.tags.len() as u64,
            MAX_TAGS as u64,
        )?;
        for (index, tag) in self.tags.iter().enumerate() {
            TagName::new(tag)?;
            if self.tags[..index].contains(tag) {
                return Err(Error::Invalid(format!("the tag {tag:?} is declared twice")));
            }
        }
        for (limit, _) in self.limits.iter() {
            if let Some(tag) = limit
                .scope()
                .tag()
                .filter(|tag| self.check_tag(tag).is_err())
            {
                return Err(Error::Invalid(format!(
                    "the limit {limit} is on a tag {tag:?}, which is not declared: declare it, as \
                     `--tag {tag}` does. Without a tag, the scopes are total, order, hour, day, \
                     week, month, and subject with or without a period"
                )));
            }
        }
        Ok(())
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
        if let Some(group) = &self.group {
            name::check("group", group)?;
        }
        if self.time_zone.is_some() && self.day_offset != Offset::UTC {
            return Err(Error::Invalid(
                "give a time zone or a day offset, not both".into(),
            ));
        }
        self.check_tags()?;
        for (limit, value) in self.limits.iter() {
            at_most(&limit.name(), value, limit.measure().largest_limit())?;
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
    /// Whether another copy of this request may exist.
    pub doubt: Doubt,
}

impl TopUp {
    /// A change of the budget.
    pub fn new(id: impl Into<String>, amount: i64) -> Self {
        Self {
            id: id.into(),
            amount,
            units: 0,
            orders: 0,
            doubt: Doubt::None,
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

/// The limits of one value of a tag. On a measure that it leaves out, the scope's limit holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allotment {
    /// The tag's value.
    pub value: String,
    /// Its limit on money.
    pub amount: Option<u64>,
    /// Its limit on units.
    pub units: Option<u64>,
    /// Its limit on orders.
    pub orders: Option<u64>,
}

impl Allotment {
    /// No limits of its own.
    pub fn new(value: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            ..Self::default()
        }
    }

    /// Sets its limit on a measure.
    #[must_use]
    pub fn limit(mut self, measure: Measure, limit: u64) -> Self {
        *[&mut self.amount, &mut self.units, &mut self.orders][measure as usize] = Some(limit);
        self
    }

    /// Its limit on a measure.
    pub fn get(&self, measure: Measure) -> Option<u64> {
        [self.amount, self.units, self.orders][measure as usize]
    }

    pub(super) fn room(&self) -> Room {
        Room::from_fn(|measure| self.get(measure).map(|limit| limit as i64))
    }

    pub(super) fn check_all(allotments: &[Self]) -> Result<()> {
        let mut seen = foldhash::HashSet::default();
        for allotment @ Self { value, .. } in allotments {
            name::check("tag's value", value)?;
            if !seen.insert(value) {
                return Err(Error::Invalid(format!(
                    "the value {value:?} is given twice"
                )));
            }
            for measure in Measure::ALL {
                let limit = allotment.get(measure).unwrap_or(0);
                at_most("an allotment", limit, measure.largest_limit())?;
            }
        }
        (!seen.is_empty())
            .then_some(())
            .ok_or_else(|| Error::Invalid("there are no values".into()))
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
