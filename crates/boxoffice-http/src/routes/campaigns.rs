//! Reading campaigns, their journals and their subjects.

use axum::Extension;
use axum::extract::State;
use boxoffice::campaign::Cursor;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::answer::{self, Answer};
use crate::app::App;
use crate::extract::{Ids, Query};
use crate::limits;
use crate::tokens::{Caller, Role};
use crate::wire::{Campaign, Campaigns, JournalPage, Problem, Subject};

/// List the campaigns
///
/// This walks all of Redis's keys, so it is for operators and not for a request's path.
#[utoipa::path(get, path = "/v1/campaigns", responses(
    (status = 200, description = "Every campaign", body = Campaigns),
))]
pub(super) async fn list_campaigns(State(app): State<App>) -> Answer {
    answer::ok(&Campaigns::from(app.client.campaigns().await?))
}

/// Show a campaign
#[utoipa::path(get, path = "/v1/campaigns/{campaign}", responses(
    (status = 200, description = "Its terms and balances", body = Campaign),
))]
pub(super) async fn show_campaign(State(app): State<App>, Ids([name]): Ids<1>) -> Answer {
    answer::ok(&Campaign::from(app.client.campaign(name).status().await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Stretch {
    /// A sequence number, or the `next` of an earlier page. By default, the start.
    #[param(pattern = "^[0-9]+(-[0-9a-f]{36})?$")]
    after: Option<String>,
    /// The most entries to give: 1,000 by default.
    #[param(minimum = 1, maximum = 10_000)]
    limit: Option<usize>,
}

/// Read a campaign's journal
#[utoipa::path(get, path = "/v1/campaigns/{campaign}/journal", params(Stretch), responses(
    (status = 200, description = "The entries after the cursor", body = JournalPage),
    (status = 409, description = "`history_lost`: Redis no longer has the cursor's entry"),
))]
pub(super) async fn read_journal(
    State(app): State<App>,
    Ids([name]): Ids<1>,
    Extension(caller): Extension<Caller>,
    Query(stretch): Query<Stretch>,
) -> Answer {
    let (limit, most) = (
        stretch.limit.unwrap_or(limits::JOURNAL_PAGE),
        limits::LARGEST_JOURNAL_PAGE,
    );
    if !(1..=most).contains(&limit) {
        return Err(Problem::invalid(format!("the limit is from 1 to {most}")));
    }
    let after = stretch
        .after
        .map_or(Ok(Cursor::START), |text| text.parse())?;
    let mut journal = app.client.campaign(name).journal(after);
    if caller.role < Role::Use {
        journal = journal.without_suspending();
    }
    let mut entries = Vec::new();
    while entries.len() < limit
        && let Some(entry) = journal.next().await?
    {
        entries.push(entry.into());
    }
    let next = journal.cursor().to_string();
    answer::ok(&JournalPage { entries, next })
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct SubjectPage {
    /// The `next` of an earlier page.
    #[param(min_length = 1, max_length = 256)]
    from: Option<String>,
}

/// Show what a subject has had
#[utoipa::path(get, path = "/v1/campaigns/{campaign}/subjects/{subject}", params(SubjectPage),
    responses((status = 200, description = "Its usage and newest orders", body = Subject)),
)]
pub(super) async fn show_subject(
    State(app): State<App>,
    Ids([name, subject]): Ids<2>,
    Query(page): Query<SubjectPage>,
) -> Answer {
    let campaign = app.client.campaign(name);
    answer::ok(&Subject::from(match page.from {
        Some(order) => campaign.subject_from(subject, order).await?,
        None => campaign.subject(subject).await?,
    }))
}
