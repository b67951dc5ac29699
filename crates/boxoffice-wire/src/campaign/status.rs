//! A campaign's balances, and a subject's.

use std::collections::BTreeMap;

use boxoffice::campaign as library;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Definition, Order, Room, Tally, Usage, tallies};

/// A campaign at one moment. The figures are those of all processes.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Campaign {
    /// Its name.
    pub name: String,
    /// `open`, `sold_out`, `scheduled`, `outside_hours`, `ended`, `paused`, `suspended` or `closed`.
    pub state: &'static str,
    /// Its terms now, after top-ups and edits.
    #[serde(flatten)]
    pub definition: Definition,
    /// What spent orders take.
    pub spent: Usage,
    /// What held orders take.
    pub held: Usage,
    /// What the `total` limits leave: limit = spent + held + available.
    pub available: Room,
    /// How far repairs have taken it past the `total` limits.
    pub overdraft: Usage,
    /// What the held and spent orders that were charged today take.
    pub today: Usage,
    /// What the `day` limits leave.
    pub available_today: Room,
    /// Its tallies: in all, and in each period that is counted.
    pub tallies: Vec<Tally>,
    /// How many grants there have been, including those since returned.
    pub grants: u64,
    /// How many refusals there have been, by limit or code.
    pub refusals: BTreeMap<String, u64>,
    /// 1 at creation, and one more for each top-up or edit.
    pub revision: u64,
    /// The journal's cursor at this moment.
    pub position: String,
    /// When it was created.
    pub created_at: Timestamp,
    /// The time of the journal's last entry.
    pub last_entry_at: Timestamp,
    /// This moment, by Redis's clock.
    pub now: Timestamp,
    /// How far the campaign's clock is ahead of Redis's, if it is.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub clock_ahead_ms: u64,
}

impl From<library::Status> for Campaign {
    fn from(status: library::Status) -> Self {
        Self {
            state: status.state.name(),
            spent: status.spent.into(),
            held: status.held.into(),
            available: status.available().into(),
            overdraft: status.overdraft().into(),
            today: status.today.into(),
            available_today: status.available_today().into(),
            tallies: tallies(&status.tallies),
            grants: status.grants,
            revision: status.revision,
            position: status.position.to_string(),
            created_at: status.created_at,
            last_entry_at: status.last_entry_at,
            now: status.now,
            clock_ahead_ms: crate::millis_down(status.clock_ahead),
            name: status.name,
            definition: status.definition.into(),
            refusals: status.refusals,
        }
    }
}

/// Every campaign.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Campaigns {
    /// In the order of their names.
    pub campaigns: Vec<Campaign>,
}

impl From<Vec<library::Status>> for Campaigns {
    fn from(statuses: Vec<library::Status>) -> Self {
        let campaigns = statuses.into_iter().map(Campaign::from).collect();
        Self { campaigns }
    }
}

/// A campaign after an operator's act.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Applied {
    /// The campaign afterwards.
    #[serde(flatten)]
    pub campaign: Campaign,
    /// It had been done before, so this changed nothing.
    pub replayed: bool,
}

impl From<library::Applied> for Applied {
    fn from(applied: library::Applied) -> Self {
        Self {
            campaign: applied.status.into(),
            replayed: applied.replayed,
        }
    }
}

/// What one subject has had from a campaign.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Subject {
    /// The subject.
    pub subject: String,
    /// What its held and spent orders take.
    pub used: Usage,
    /// What those of them that were charged today take.
    pub today: Usage,
    /// What the `subject` limits leave it.
    pub available: Room,
    /// What the `subject_day` limits leave it.
    pub available_today: Room,
    /// Its tallies: in all, and in each period that is counted.
    pub tallies: Vec<Tally>,
    /// Up to 100 of its orders, newest first.
    pub orders: Vec<Order>,
    /// If it has more, the order to pass as `from`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl From<library::SubjectStatus> for Subject {
    fn from(status: library::SubjectStatus) -> Self {
        Self {
            subject: status.subject,
            used: status.used.into(),
            today: status.today.into(),
            available: status.available.into(),
            available_today: status.available_today.into(),
            tallies: tallies(&status.tallies),
            orders: status.orders.into_iter().map(Order::from).collect(),
            next: status.next,
        }
    }
}
