//! Journal entries, which convert both ways so that an export can be replayed.

use std::collections::BTreeMap;

use boxoffice::campaign::{self as library, Event, Movement, Note, Step, TopUp};
use boxoffice::{Error, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Allotment, Definition, Order};

/// What an entry records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "these are the library's `Step` and `Event`")]
pub enum Kind {
    #[default]
    Granted,
    Held,
    Confirmed,
    Expired,
    Released,
    Regranted,
    Voided,
    Refunded,
    Cancelled,
    Blocked,
    Repaired,
    Created,
    Edited,
    ToppedUp,
    Allotted,
    ClockReset,
    Paused,
    Resumed,
    Closed,
    Suspended,
}

/// One change to a campaign. Which members it has depends on its kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Its number in the journal: 1, 2, 3 and so on, without gaps.
    pub seq: u64,
    /// When it happened.
    pub time: Timestamp,
    /// What happened.
    pub kind: Kind,
    /// The order that took a step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<String>,
    /// That order's customer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// That order's tags, if it has any.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    /// The id of a refund or a top-up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The money that the step took, confirmed or gave back, or that a top-up added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<i64>,
    /// The same in units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub units: Option<i64>,
    /// The orders that a top-up added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub orders: Option<i64>,
    /// When a hold ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    /// The terms after a creation or an edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Box<Definition>>,
    /// The limits that single values of a tag were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allotted: Option<Box<Allotted>>,
    /// For a suspension, the entry that was found to be gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<u64>,
    /// The operator, or the name of the token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// The operator's reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The limits that single values of a tag were given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Allotted {
    /// The tag, or the tag with a period.
    pub scope: String,
    /// The values.
    pub values: Vec<Allotment>,
}

impl From<library::Entry> for Entry {
    fn from(library::Entry { seq, time, event }: library::Entry) -> Self {
        let note = event.note();
        let mut entry = Self {
            seq,
            time,
            actor: note.map(|note| note.actor.clone()),
            reason: note.map(|note| note.reason.clone()),
            ..Self::default()
        };
        let mut with_terms = |kind, terms: Box<library::Definition>| {
            entry.definition = Some(Box::new((*terms).into()));
            kind
        };
        entry.kind = match event {
            Event::Created(terms, _) => with_terms(Kind::Created, terms),
            Event::Edited(terms, _) => with_terms(Kind::Edited, terms),
            Event::Order(movement) => entry.fill(movement),
            Event::ToppedUp(top_up, _) => {
                (entry.id, entry.amount) = (Some(top_up.id), Some(top_up.amount));
                (entry.units, entry.orders) = (Some(top_up.units), Some(top_up.orders));
                Kind::ToppedUp
            }
            Event::Allotted(scope, values, _) => {
                let (scope, values) = (
                    scope.to_string(),
                    values.into_iter().map(Into::into).collect(),
                );
                entry.allotted = Some(Box::new(Allotted { scope, values }));
                Kind::Allotted
            }
            Event::ClockReset(_) => Kind::ClockReset,
            Event::Paused(_) => Kind::Paused,
            Event::Resumed(_) => Kind::Resumed,
            Event::Closed(_) => Kind::Closed,
            Event::Suspended { lost } => {
                entry.lost = Some(lost);
                Kind::Suspended
            }
        };
        entry
    }
}

impl TryFrom<Entry> for library::Entry {
    type Error = Error;

    fn try_from(mut entry: Entry) -> Result<Self> {
        let (seq, time) = (entry.seq, entry.time);
        let event = entry.take_event().map_err(|member| {
            Error::Invalid(format!("entry {seq} needs a valid {member:?} for its kind"))
        })?;
        Ok(Self { seq, time, event })
    }
}

/// The error is the name of the member that is missing or wrong.
type Member<T> = Result<T, &'static str>;

impl Entry {
    fn fill(&mut self, movement: Movement) -> Kind {
        (self.order, self.subject) = (Some(movement.order), movement.subject);
        self.tags = movement.tags;
        self.amount = movement.amount.try_into().ok();
        self.units = movement.units.try_into().ok();
        match movement.step {
            Step::Granted => Kind::Granted,
            Step::Held { expires_at } => {
                self.expires_at = Some(expires_at);
                Kind::Held
            }
            Step::Confirmed => Kind::Confirmed,
            Step::Expired => Kind::Expired,
            Step::Released => Kind::Released,
            Step::Regranted => Kind::Regranted,
            Step::Voided => Kind::Voided,
            Step::Refunded { id } => {
                self.id = Some(id);
                Kind::Refunded
            }
            Step::Cancelled => Kind::Cancelled,
            Step::Blocked => Kind::Blocked,
            Step::Repaired(_) => Kind::Repaired,
        }
    }

    fn take_event(&mut self) -> Member<Event> {
        let step = match self.kind {
            Kind::Granted => Step::Granted,
            Kind::Held => Step::Held {
                expires_at: self.expires_at.ok_or("expires_at")?,
            },
            Kind::Confirmed => Step::Confirmed,
            Kind::Expired => Step::Expired,
            Kind::Released => Step::Released,
            Kind::Regranted => Step::Regranted,
            Kind::Voided => Step::Voided,
            Kind::Refunded => Step::Refunded {
                id: self.id.take().ok_or("id")?,
            },
            Kind::Cancelled => Step::Cancelled,
            Kind::Blocked => Step::Blocked,
            Kind::Repaired => Step::Repaired(self.take_note()?),
            Kind::Created => return Ok(Event::Created(self.take_terms()?, self.take_note()?)),
            Kind::Edited => return Ok(Event::Edited(self.take_terms()?, self.take_note()?)),
            Kind::ToppedUp => return Ok(Event::ToppedUp(self.take_top_up()?, self.take_note()?)),
            Kind::Allotted => {
                let Allotted { scope, values } = *self.allotted.take().ok_or("allotted")?;
                let scope = scope.parse().or(Err("allotted"))?;
                let values = values.into_iter().map(Into::into).collect();
                return Ok(Event::Allotted(scope, values, self.take_note()?));
            }
            Kind::ClockReset => return Ok(Event::ClockReset(self.take_note()?)),
            Kind::Paused => return Ok(Event::Paused(self.take_note()?)),
            Kind::Resumed => return Ok(Event::Resumed(self.take_note()?)),
            Kind::Closed => return Ok(Event::Closed(self.take_note()?)),
            Kind::Suspended => {
                return self
                    .lost
                    .map(|lost| Event::Suspended { lost })
                    .ok_or("lost");
            }
        };
        let unsigned = |number: Option<i64>| number?.try_into().ok();
        Ok(Event::Order(Movement {
            step,
            order: self.order.take().ok_or("order")?,
            subject: self.subject.take(),
            tags: std::mem::take(&mut self.tags),
            amount: unsigned(self.amount).ok_or("amount")?,
            units: unsigned(self.units).ok_or("units")?,
        }))
    }

    fn take_note(&mut self) -> Member<Note> {
        let actor = self.actor.take().ok_or("actor")?;
        Ok(Note::new(actor, self.reason.take().ok_or("reason")?))
    }

    fn take_terms(&mut self) -> Member<Box<library::Definition>> {
        let terms = self.definition.take().ok_or("definition")?;
        Ok(Box::new((*terms).into()))
    }

    fn take_top_up(&mut self) -> Member<TopUp> {
        let top_up = TopUp::new(self.id.take().ok_or("id")?, self.amount.ok_or("amount")?);
        Ok((top_up.units(self.units.ok_or("units")?)).orders(self.orders.ok_or("orders")?))
    }
}

/// A stretch of a journal.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct JournalPage {
    /// Oldest first. There are none at the journal's end.
    pub entries: Vec<Entry>,
    /// The cursor to pass as `after`. Unlike a bare number, it notices lost history.
    pub next: String,
}

/// An order, and how it came to be so.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct History {
    /// The order now.
    #[serde(flatten)]
    pub order: Order,
    /// The journal's entries about it, oldest first.
    pub entries: Vec<Entry>,
}

impl From<library::OrderHistory> for History {
    fn from(history: library::OrderHistory) -> Self {
        Self {
            order: history.order.into(),
            entries: history.entries.into_iter().map(Entry::from).collect(),
        }
    }
}
