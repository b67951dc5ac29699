//! A campaign's terms as the scripts need them: where its keys are, which scopes it counts, and
//! the plan of limits and periods that holds at a moment.
//!
//! This is the one place that turns limits into tallies. further.lua treats all periods alike.

use bytes::BufMut;
use jiff::civil::date;
use jiff::{Timestamp, ZonedDateTime};

use super::calendar::bounds;
use super::format::{self, Bytes, Counted, Reset, Rules};
use super::scope::Owner;
use super::{Definition, Measure, Operation, Period, Refusal, Scope, Tags};
use crate::store::{Slot, Store};
use crate::{Error, Result};

/// Where a campaign is stored.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Keys {
    pub(super) slot: Slot,
    pub(super) book: String,
    pub(super) journal: String,
    holds: String,
}

impl Keys {
    pub(super) const KIND: &str = "campaign";

    pub(super) fn new(store: &Store, name: &str, group: Option<&str>) -> Self {
        let (place, prefix) = match group {
            Some(group) => (store.place("group", group), [name, ":"].concat()),
            None => (store.place(Self::KIND, name), String::new()),
        };
        let key = |part: &str| place.key(&[&prefix, part].concat());
        Self {
            slot: place.slot(),
            book: key("book"),
            journal: key("journal"),
            holds: key("holds"),
        }
    }

    pub(super) fn all(&self) -> [&str; 3] {
        [&self.book, &self.journal, &self.holds]
    }
}

/// What a client has read of a campaign. Every script checks that it still holds.
pub(super) struct Terms {
    pub(super) keys: Keys,
    pub(super) rules: Rules,
    /// The rules as they are stored.
    pub(super) stored: Vec<u8>,
    pub(super) created_at: Timestamp,
    /// The campaign's clock as it was stored.
    pub(super) clock: Timestamp,
    /// When they were read, by the campaign's clock; and the plan for that moment.
    pub(super) read_at: Timestamp,
    pub(super) plan: Vec<u8>,
    expected: Expected,
}

/// What a new order must name.
struct Expected {
    subject: bool,
    /// Each tag that it may have, and whether it must.
    tags: Vec<(String, bool)>,
}

impl Terms {
    pub(super) fn new(
        keys: Keys,
        stored: Vec<u8>,
        [created_at, clock, now]: [Timestamp; 3],
    ) -> Result<Self> {
        let rules = Bytes(&stored).rules()?;
        Ok(Self {
            plan: rules.plan(now),
            expected: rules.expected(),
            read_at: now,
            clock,
            keys,
            rules,
            stored,
            created_at,
        })
    }

    pub(super) fn definition(&self) -> &Definition {
        &self.rules.definition
    }

    /// What is wrong with the order of an operation, should it turn out to be new. A repair books
    /// what has happened already, and so may lack a subject or a tag.
    pub(super) fn complaint(&self, campaign: &str, operation: &Operation) -> Option<Error> {
        let (order, Expected { subject, tags }) = (operation.order()?, &self.expected);
        let is_unknown = |name: &&String| !tags.iter().any(|(tag, _)| tag == *name);
        if let Some(tag) = order.tags.keys().find(is_unknown) {
            return Some(Error::Invalid(self.definition().no_tag(tag)));
        } else if matches!(operation, Operation::Repair(..)) {
            return None;
        }
        let is_missing = |(tag, must): &&(String, bool)| *must && !order.tags.contains_key(tag);
        let lack = match tags.iter().find(is_missing) {
            Some((tag, _)) => format!("{tag}, so an order must have that tag"),
            None if *subject && order.subject.is_none() => {
                "subject, so an order must name one".into()
            }
            None => return None,
        };
        let complaint = format!("the campaign {campaign:?} has a limit for each {lack}");
        Some(Error::Invalid(complaint))
    }

    /// Ends the nonce of every batch, and so tells this campaign's cursors from those of a namesake
    /// on another Redis.
    pub(super) fn seal(&self) -> [u8; 2] {
        (self.created_at.as_millisecond() as u16).to_le_bytes()
    }
}

impl Rules {
    /// The rules of a new campaign.
    pub(super) fn first(definition: &Definition) -> Self {
        Self::default().edited(definition)
    }

    /// The rules after an edit. A scope that has been counted stays so, and keeps its number.
    pub(super) fn edited(&self, definition: &Definition) -> Self {
        let mut next = Self {
            definition: definition.clone(),
            ..self.clone()
        };
        let tags = definition.tags.iter().filter_map(|tag| tag.parse().ok());
        let limited = definition.limits.iter().map(|(limit, _)| limit.scope());
        tags.chain(limited).for_each(|scope| next.count(scope));
        next
    }

    /// The rules once single values have limits in a scope.
    pub(super) fn allotted(&self, scope: Scope) -> Self {
        let mut next = self.clone();
        next.count(scope);
        (next.further.iter_mut()).for_each(|it| it.is_allotted |= it.scope == scope);
        next
    }

    fn count(&mut self, scope: Scope) {
        if !self.counts(scope) {
            let is_allotted = false;
            self.further.push(Counted { scope, is_allotted });
        }
    }

    fn counts(&self, scope: Scope) -> bool {
        scope.is_packed() || self.further.iter().any(|it| it.scope == scope)
    }

    /// A scope that `next` begins to count, and that earlier orders would have been in.
    pub(super) fn first_missed_by(&self, next: &Self) -> Option<Scope> {
        let is_old = |scope: &Scope| self.counts(Scope::of(scope.owner, None));
        let mut added = next.further.iter().map(|it| it.scope);
        added.find(|scope| !self.counts(*scope) && is_old(scope))
    }

    /// The scopes of an owner that are counted, the one without a period first.
    pub(super) fn scopes_of(&self, owner: Owner) -> Vec<Scope> {
        let periods = [None].into_iter().chain(Period::ALL.map(Some));
        let scopes = periods.map(|period| Scope::of(owner, period));
        scopes.filter(|&scope| self.counts(scope)).collect()
    }

    fn is_limited(&self, scope: Scope) -> bool {
        let is_allotted = |it: &Counted| it.scope == scope && it.is_allotted;
        self.definition.limits.of(scope) != Default::default()
            || self.further.iter().any(is_allotted)
    }

    fn expected(&self) -> Expected {
        let subjects = self.scopes_of(Owner::Subject);
        let tags = self.further.iter().filter(|it| it.scope.period.is_none());
        let is_limited = |scope| self.is_limited(scope);
        let tag = |Counted { scope, .. }: &Counted| {
            let is_required = self.scopes_of(scope.owner).into_iter().any(is_limited);
            Some((scope.tag()?.to_owned(), is_required))
        };
        Expected {
            subject: subjects.into_iter().any(is_limited),
            tags: tags.filter_map(tag).collect(),
        }
    }

    /// When a scope's period began and when it ends. A reset of the clock begins every period anew.
    pub(super) fn period(
        &self,
        scope: Scope,
        moment: &ZonedDateTime,
    ) -> Option<(Timestamp, Timestamp)> {
        let (start, end) = bounds(scope.period?, moment);
        Some((start.max(self.reset.at), end))
    }

    /// The same start as a tally stores it.
    pub(super) fn since(&self, scope: Scope, moment: &ZonedDateTime) -> u64 {
        (self.period(scope, moment)).map_or(0, |(start, _)| start.as_millisecond() as u64)
    }

    /// The number that a subject's record has if it was changed today.
    pub(super) fn day_number(&self, moment: &ZonedDateTime) -> u16 {
        let days = moment.date().duration_since(date(1970, 1, 1)).as_hours() / 24;
        (days + self.reset.at.as_millisecond()) as u16
    }

    pub(super) fn moment(&self, time: Timestamp) -> ZonedDateTime {
        time.to_zoned_datetime(self.definition.zone())
    }

    /// Why the calendar refuses new orders, and a later time until which that stays so.
    pub(super) fn shut(&self, moment: &ZonedDateTime) -> (Option<Refusal>, Timestamp) {
        let (definition, now) = (&self.definition, moment.timestamp());
        let end = definition.ends_at.unwrap_or(Timestamp::MAX);
        match (definition.starts_at, &definition.hours) {
            (Some(start), _) if now < start => (Some(Refusal::NotStarted), start),
            _ if now >= end => (Some(Refusal::Ended), Timestamp::MAX),
            (_, None) => (None, end),
            (_, Some(hours)) => {
                let (is_open, until) = hours.at(moment);
                ((!is_open).then_some(Refusal::OutsideHours), until.min(end))
            }
        }
    }

    /// What plan.lua reads. The scopes are in the order in which their limits are checked.
    pub(super) fn plan(&self, now: Timestamp) -> Vec<u8> {
        let moment = self.moment(now);
        let mut further = Vec::from_iter(self.further.iter().map(|it| it.scope));
        further.sort();

        let (shut, until) = self.shut(&moment);
        let periods =
            (further.iter().chain([&Scope::DAY])).filter_map(|&it| self.period(it, &moment));
        let until = periods.fold(until, |until, (_, end)| until.min(end));
        let mut out = Vec::new();
        out.put_f64_le(now.as_millisecond() as f64);
        out.put_f64_le(until.as_millisecond().max(now.as_millisecond() + 1) as f64);
        out.put_f64_le(self.since(Scope::DAY, &moment) as f64);
        out.put_u16_le(self.day_number(&moment));
        let has_daily_limits = self.is_limited(Scope::DAY) || self.is_limited(Scope::SUBJECT_DAY);
        let shut = shut.map_or(0, |why| format::reason(&why));
        out.extend([shut, has_daily_limits.into()]);
        let Reset { at, seq } = self.reset;
        out.put_uint_le(at.as_millisecond() as u64, 6);
        out.put_uint_le(seq, 5);
        out.push(further.len() as u8);
        for scope in further {
            out.push(self.first_reason(scope));
            let limits = self.definition.limits.of(scope);
            for measure in Measure::ALL {
                // One more than the largest limit stands for none.
                let none = measure.largest_limit() + 1;
                out.put_f64_le(limits.get(measure).map_or(none as f64, |it| it as f64));
            }
            out.put_uint_le(self.since(scope, &moment), 6);
            format::owner_and_suffix(scope, &mut out);
        }
        out
    }

    /// The refusal that a script's number stands for, for an order with these tags.
    pub(super) fn refusal(&self, reason: u8, detail: u64, tags: &Tags) -> Result<Refusal> {
        let Some(limit) = self.limit(reason) else {
            return format::refusal(reason, detail);
        };
        let left = detail;
        Ok(match limit.scope().tag().and_then(|tag| tags.get(tag)) {
            Some(value) => {
                let value = value.clone();
                Refusal::TagLimitReached { limit, value, left }
            }
            None => Refusal::LimitReached { limit, left },
        })
    }
}
