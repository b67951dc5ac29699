//! Reading campaigns, their orders, their subjects and their journals.

use boxoffice::campaign::Cursor;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::{Campaign, Campaigns, History, JournalPage, Order, Subject};
use crate::{Answer, Context, Nothing, Problem, Reply};

/// How many entries a page of the journal has by default.
pub const JOURNAL_PAGE: usize = 1_000;
const LARGEST_PAGE: usize = 10_000;

/// Lists the campaigns.
pub async fn list_campaigns(
    context: Context<'_>,
    []: [String; 0],
    _: Nothing,
) -> Answer<Campaigns> {
    Ok(Reply::ok(context.client.campaigns().await?.into()))
}

/// Shows a campaign's terms and balances.
pub async fn show_campaign(
    context: Context<'_>,
    [name]: [String; 1],
    _: Nothing,
) -> Answer<Campaign> {
    let status = context.client.campaign(name).status().await?;
    Ok(Reply::ok(status.into()))
}

/// Shows an order.
pub async fn show_order(
    context: Context<'_>,
    [name, id]: [String; 2],
    _: Nothing,
) -> Answer<Order> {
    let order = context.client.campaign(name).order(id).await?;
    Ok(Reply::ok(order.into()))
}

/// Shows an order with every step that it has taken.
pub async fn show_history(
    context: Context<'_>,
    [name, id]: [String; 2],
    _: Nothing,
) -> Answer<History> {
    let history = context.client.campaign(name).history(id).await?;
    Ok(Reply::ok(history.into()))
}

/// Which part of a journal to read.
#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Stretch {
    /// A sequence number, or the `next` of an earlier page. By default, the start.
    #[param(pattern = "^[0-9]+(-[0-9a-f]{36})?$")]
    pub after: Option<String>,
    /// The most entries to give: 1,000 by default.
    #[param(minimum = 1, maximum = 10_000)]
    pub limit: Option<usize>,
}

/// Reads a page of a campaign's journal.
pub async fn read_journal(
    context: Context<'_>,
    [name]: [String; 1],
    Stretch { after, limit }: Stretch,
) -> Answer<JournalPage> {
    let limit = page_size(limit, JOURNAL_PAGE)?;
    let after = after.map_or(Ok(Cursor::START), |text| text.parse())?;
    let mut journal = context.client.campaign(name).journal(after);
    if context.is_read_only {
        journal = journal.without_suspending();
    }
    let mut entries = Vec::new();
    while entries.len() < limit
        && let Some(entry) = journal.next().await?
    {
        entries.push(entry.into());
    }
    let next = journal.cursor().to_string();
    Ok(Reply::ok(JournalPage { entries, next }))
}

/// Which of a subject's orders to show.
#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SubjectPage {
    /// The `next` of an earlier page.
    #[param(min_length = 1, max_length = 256)]
    pub from: Option<String>,
}

/// Shows what a subject has had.
pub async fn show_subject(
    context: Context<'_>,
    [name, subject]: [String; 2],
    page: SubjectPage,
) -> Answer<Subject> {
    let campaign = context.client.campaign(name);
    let status = match page.from {
        Some(order) => campaign.subject_from(subject, order).await?,
        None => campaign.subject(subject).await?,
    };
    Ok(Reply::ok(status.into()))
}

pub(super) fn page_size(limit: Option<usize>, default: usize) -> Result<usize, Problem> {
    let size = Some(limit.unwrap_or(default)).filter(|size| (1..=LARGEST_PAGE).contains(size));
    size.ok_or_else(|| Problem::invalid(format!("the limit is from 1 to {LARGEST_PAGE}")))
}
