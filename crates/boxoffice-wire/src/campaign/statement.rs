//! A campaign's statement, which is added up from its whole journal.

use boxoffice::campaign::{self as library, Cursor, Statement};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{DayOffset, Room, Usage};
use crate::{Answer, Context, Reply};

/// What moved in a campaign, and its balances.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct StatementReport {
    /// The campaign's name.
    pub campaign: String,
    /// What its amounts count.
    pub currency: Option<String>,
    /// Where its days start, unless it has a time zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day_offset: Option<DayOffset>,
    /// The zone of its days.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    /// The moment of the statement.
    pub now: Timestamp,
    /// The last entry that it counts.
    pub last_seq: u64,
    /// The whole campaign.
    #[serde(flatten)]
    pub figures: Figures,
    /// By day: each on which anything happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub days: Option<Vec<Figures>>,
    /// By a tag: each value that has had an order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Vec<ValueFigures>>,
}

/// What moved for one value of a tag.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ValueFigures {
    /// The value, or `null` for the orders that lack the tag.
    pub value: Option<String>,
    /// Its figures. Nothing is said to be available.
    #[serde(flatten)]
    pub figures: Figures,
}

impl StatementReport {
    fn whole(status: &library::Status, statement: &Statement) -> Self {
        let zone = status.definition.time_zone.as_ref();
        Self {
            campaign: status.name.clone(),
            currency: status.definition.currency.clone(),
            day_offset: zone
                .is_none()
                .then_some(DayOffset(status.definition.day_offset)),
            time_zone: zone.map(ToString::to_string),
            now: status.now,
            last_seq: status.position.seq(),
            figures: statement.whole().into(),
            days: None,
            values: None,
        }
    }
}

/// What moved in a part of a campaign, and the balances at its end.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Figures {
    /// The day, if they are of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Date>,
    /// The day is over, so its figures will never change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished: Option<bool>,
    /// Taken by orders, holds, late confirmations and repairs.
    pub granted: Usage,
    /// The part of `granted` that repairs took.
    pub repaired: Usage,
    /// Given back by cancellations, refunds and expired holds.
    pub returned: Usage,
    /// Spent at the end.
    pub spent: Usage,
    /// Held at the end.
    pub held: Usage,
    /// What the `total` limits left at the end.
    pub available: Room,
    /// How far repairs had taken it past them.
    pub overdraft: Usage,
}

impl Figures {
    /// The figures of one day.
    pub fn of_day(day: Date, figures: &library::Figures, today: Date) -> Self {
        Self {
            day: Some(day),
            finished: Some(day < today),
            ..figures.into()
        }
    }
}

impl From<&library::Figures> for Figures {
    fn from(figures: &library::Figures) -> Self {
        Self {
            day: None,
            finished: None,
            granted: figures.granted.into(),
            repaired: figures.repaired.into(),
            returned: figures.returned.into(),
            spent: figures.spent.into(),
            held: figures.held.into(),
            available: figures.available.into(),
            overdraft: figures.available.overdraft().into(),
        }
    }
}

/// How to divide a statement.
#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Grouping {
    /// `day`, or a tag's name. By default the statement is only given whole.
    pub by: Option<String>,
}

impl Grouping {
    /// The tag by whose values it divides, if it does.
    pub fn tag(&self) -> Option<&str> {
        self.by.as_deref().filter(|&by| by != "day")
    }

    /// An empty statement, to be given the journal.
    pub fn start(&self, status: &library::Status) -> boxoffice::Result<Statement> {
        let Some(tag) = self.tag() else {
            return Ok(Statement::new());
        };
        status.definition.check_tag(tag)?;
        Ok(Statement::by_tag(tag))
    }

    /// The report of a statement that has had every entry up to `status`.
    pub fn report(&self, status: &library::Status, statement: &Statement) -> StatementReport {
        let mut report = StatementReport::whole(status, statement);
        if self.tag().is_some() {
            let of_value = |(value, figures): (Option<&str>, &library::Figures)| ValueFigures {
                value: value.map(String::from),
                figures: figures.into(),
            };
            report.values = Some(statement.values().map(of_value).collect());
        } else if self.by.is_some() {
            let today = status.definition.day_of(status.now);
            let of_day = |(day, figures): &(Date, _)| Figures::of_day(*day, figures, today);
            report.days = Some(statement.days().iter().map(of_day).collect());
        }
        report
    }
}

/// Adds up a campaign's journal.
pub async fn show_statement(
    context: Context<'_>,
    [name]: [String; 1],
    grouping: Grouping,
) -> Answer<StatementReport> {
    let campaign = context.client.campaign(name);
    let status = campaign.status().await?;
    let mut statement = grouping.start(&status)?;
    let mut journal = campaign.journal(Cursor::START).until(status.position);
    while let Some(entry) = journal.next().await? {
        statement.apply(&entry);
    }
    Ok(Reply::ok(grouping.report(&status, &statement)))
}
