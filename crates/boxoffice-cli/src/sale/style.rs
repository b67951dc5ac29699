//! A campaign's figures and events in words: its currency, and times in its zone.

use boxoffice::Refusal;
use boxoffice::campaign::{
    Definition, Entry, Event, Limit, Measure, OrderRecord, Room, Step, Tags, Usage,
};
use boxoffice_wire::Money;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::output::human::{self, counted};

#[derive(Clone, Debug)]
pub(crate) struct Style {
    pub(crate) money: Money,
    pub(crate) zone: TimeZone,
}

impl Style {
    pub(crate) fn of(definition: &Definition) -> Self {
        Self {
            money: Money::of(definition.currency.as_deref()),
            zone: definition.zone(),
        }
    }

    pub(crate) fn time(&self, time: Timestamp) -> String {
        human::time(time, self.zone.to_offset(time))
    }

    pub(crate) fn quantity(&self, measure: Measure, value: impl Into<i128>) -> String {
        match measure {
            Measure::Amount => self.money.show(value),
            Measure::Units | Measure::Orders => human::count(value),
        }
    }

    /// What a limit leaves, or a dash if there is none.
    pub(crate) fn left(&self, measure: Measure, left: Option<i64>) -> String {
        left.map_or("-".into(), |left| self.quantity(measure, left))
    }

    /// A table's row, under [`MEASURES`].
    pub(crate) fn usage_row(&self, label: &str, usage: Usage) -> [String; 4] {
        labelled(label, Measure::ALL.map(|m| self.quantity(m, usage.get(m))))
    }

    pub(crate) fn room_row(&self, label: &str, room: Room) -> [String; 4] {
        labelled(label, Measure::ALL.map(|m| self.left(m, room.get(m))))
    }

    /// `¥15.00, 2 units`.
    pub(crate) fn size(&self, amount: u64, units: u64) -> String {
        format!("{}, {}", self.money.show(amount), counted(units, "unit"))
    }

    pub(crate) fn limit(&self, (limit, value): (Limit, u64)) -> String {
        format!("{limit} {}", self.quantity(limit.measure(), value))
    }

    pub(crate) fn refusal(&self, why: &Refusal) -> String {
        match *why {
            Refusal::LimitReached { limit, left } => {
                let left = self.quantity(limit.measure(), left);
                format!("the limit {limit} has {left} left")
            }
            Refusal::TagLimitReached {
                limit,
                ref value,
                left,
            } => {
                let (left, value) = (self.quantity(limit.measure(), left), human::text(value));
                format!("the limit {limit} has {left} left for {value}")
            }
            Refusal::BelowUsed { limit, used } => {
                let used = self.quantity(limit.measure(), used);
                format!("{limit} cannot go below the {used} held and spent")
            }
            _ => why.to_string(),
        }
    }

    /// `spent, ¥15.00, 1 unit, subject 13800000000`.
    pub(crate) fn order(&self, order: &OrderRecord) -> String {
        if order.blocked {
            return "cancelled, and never granted: the id is blocked".into();
        }
        let mut parts = vec![
            order.state.name().into(),
            self.size(order.amount, order.units),
        ];
        parts.extend(owners(order.subject.as_deref(), &order.tags));
        if (order.refunded_amount, order.refunded_units) != (0, 0) {
            let refunded = self.size(order.refunded_amount, order.refunded_units);
            parts.push(format!("refunded {refunded}"));
        }
        let ends = order.expires_at.map(|time| self.time(time));
        parts.extend(ends.map(|time| format!("hold until {time}")));
        human::text(&parts.join(", ")).into()
    }

    /// One line of a journal.
    pub(crate) fn entry(&self, entry: &Entry) -> String {
        let mut parts = self.details(&entry.event);
        if let Some(note) = entry.event.note() {
            parts.push(match note.reason.as_str() {
                "" => format!("by {}", note.actor),
                reason => format!("by {}: {reason}", note.actor),
            });
        }
        let (seq, time, kind) = (entry.seq, self.time(entry.time), entry.event.kind());
        let details = parts.join(", ");
        format!("{seq:>7}  {time}  {kind:<9}  {}", human::text(&details))
    }

    fn details(&self, event: &Event) -> Vec<String> {
        match event {
            Event::Order(moved) => {
                let mut parts = vec![moved.order.clone()];
                if !matches!(moved.step, Step::Blocked | Step::Voided) {
                    parts.push(self.size(moved.amount, moved.units));
                }
                parts.extend(owners(moved.subject.as_deref(), &moved.tags));
                parts.extend(match &moved.step {
                    Step::Held { expires_at } => Some(format!("until {}", self.time(*expires_at))),
                    Step::Refunded { id } => Some(format!("refund {id}")),
                    _ => None,
                });
                parts
            }
            Event::Created(terms, _) | Event::Edited(terms, _) => {
                let limits = terms.limits.iter().map(|limit| self.limit(limit));
                let schedule = self.schedule(terms);
                let times = schedule.map(|(what, time)| format!("{what} {time}"));
                limits.chain(times).collect()
            }
            Event::ToppedUp(top_up, _) => {
                let changes = Limit::all().zip(Measure::ALL).filter_map(|(limit, m)| {
                    let plus = if top_up.get(m) > 0 { "+" } else { "" };
                    let change = self.quantity(m, top_up.get(m));
                    (top_up.get(m) != 0).then(|| format!("{limit} {plus}{change}"))
                });
                [top_up.id.clone()].into_iter().chain(changes).collect()
            }
            Event::Suspended { lost } => vec![format!("Redis had lost entry {lost}")],
            Event::Allotted(scope, values, _) => match values.as_slice() {
                [one] => {
                    let own = |limit: Limit| Some(self.limit((limit, one.get(limit.measure())?)));
                    let limits = Limit::all_of(*scope).filter_map(own);
                    [one.value.clone()].into_iter().chain(limits).collect()
                }
                many => vec![format!(
                    "{} of {scope}",
                    counted(many.len() as u64, "value")
                )],
            },
            Event::Paused(_) | Event::Resumed(_) | Event::Closed(_) | Event::ClockReset(_) => {
                Vec::new()
            }
        }
    }

    /// The start, the end and the hours, where they are set.
    pub(crate) fn schedule(
        &self,
        terms: &Definition,
    ) -> impl Iterator<Item = (&'static str, String)> {
        let times = [("starts", terms.starts_at), ("ends", terms.ends_at)];
        let hours = terms
            .hours
            .as_ref()
            .map(|hours| ("hours", hours.to_string()));
        let times = times.map(|(what, time)| Some((what, self.time(time?))));
        times.into_iter().flatten().chain(hours)
    }
}

fn owners<'a>(subject: Option<&'a str>, tags: &'a Tags) -> impl Iterator<Item = String> {
    let tags = tags.iter().map(|(tag, value)| format!("{tag} {value}"));
    subject
        .map(|who| format!("subject {who}"))
        .into_iter()
        .chain(tags)
}

/// The heading of a table of usage.
pub(crate) const MEASURES: [&str; 4] = ["", "amount", "units", "orders"];

fn labelled(label: &str, [amount, units, orders]: [String; 3]) -> [String; 4] {
    [label.into(), amount, units, orders]
}
