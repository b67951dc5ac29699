//! Reading and administering campaigns.

use axum::Extension;
use axum::extract::State;
use boxoffice::campaign::{self as library, Cursor, Note, TopUp};
use boxoffice::{Outcome, Refusal};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::answer::{self, Answer, made_unless};
use crate::app::App;
use crate::extract::{Ids, Json, Nothing, Query};
use crate::limits;
use crate::tokens::Caller;
use crate::wire::{
    ActRequest, Applied, Campaign, Campaigns, CreateRequest, EditRequest, JournalPage, Problem,
    Progress, Subject, TopUpRequest,
};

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
        Some(order) => campaign.subject_from(&subject, &order).await?,
        None => campaign.subject(&subject).await?,
    }))
}

/// Create a campaign
#[utoipa::path(put, path = "/v1/campaigns/{campaign}", request_body = CreateRequest, responses(
    (status = 201, description = "Created", body = Applied),
    (status = 200, description = "It had been created with these terms", body = Applied),
    (status = 422, description = "`conflict`: it had been created with other terms"),
))]
pub(super) async fn create_campaign(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Ids([name]): Ids<1>,
    Json(mut request): Json<CreateRequest>,
) -> Answer {
    let by = note(&caller, request.reason.take());
    made(
        app.client
            .campaign(name)
            .create(&request.into(), &by)
            .await?,
    )
}

/// Change a campaign's limits or times
#[utoipa::path(patch, path = "/v1/campaigns/{campaign}", request_body = EditRequest, responses(
    (status = 200, description = "Changed", body = Applied),
    (status = 409, description = "`stale_revision`, `below_used` or `closed`"),
))]
pub(super) async fn edit_campaign(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Ids([name]): Ids<1>,
    Json(request): Json<EditRequest>,
) -> Answer {
    let campaign = app.client.campaign(name);
    let mut status = campaign.status().await?;
    let current = status.revision;
    if request.revision.is_some_and(|expected| expected != current) {
        return Err(Refusal::StaleRevision { current }.into());
    }
    request.apply_to(&mut status.definition);
    let by = note(&caller, request.reason);
    applied(campaign.edit(current, &status.definition, &by).await?)
}

/// Raise or lower the total limits
#[utoipa::path(put, path = "/v1/campaigns/{campaign}/top-ups/{id}", request_body = TopUpRequest,
    responses(
        (status = 201, description = "Applied", body = Applied),
        (status = 200, description = "It had been applied", body = Applied),
        (status = 409, description = "`below_used` or `closed`"),
        (status = 422, description = "`conflict`: the id has other changes"),
    ),
)]
pub(super) async fn top_up(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Ids([name, id]): Ids<2>,
    Json(request): Json<TopUpRequest>,
) -> Answer {
    let top_up = TopUp::new(id, request.amount)
        .units(request.units)
        .orders(request.orders);
    let by = note(&caller, request.reason);
    made(
        app.client
            .campaign(name)
            .top_up(&top_up, &by)
            .await?
            .into_result()?,
    )
}

/// Stop new orders
#[utoipa::path(post, path = "/v1/campaigns/{campaign}/pause", request_body = Option<ActRequest>,
    responses(
        (status = 200, description = "Paused", body = Applied),
        (status = 409, description = "`closed` or `suspended`"),
    ),
)]
pub(super) async fn pause(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Ids([name]): Ids<1>,
    Json(request): Json<ActRequest>,
) -> Answer {
    applied(
        app.client
            .campaign(name)
            .pause(&note(&caller, request.reason))
            .await?,
    )
}

/// End a pause or a suspension
#[utoipa::path(post, path = "/v1/campaigns/{campaign}/resume", request_body = Option<ActRequest>,
    responses(
        (status = 200, description = "Resumed", body = Applied),
        (status = 409, description = "`closed`"),
    ),
)]
pub(super) async fn resume(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Ids([name]): Ids<1>,
    Json(request): Json<ActRequest>,
) -> Answer {
    applied(
        app.client
            .campaign(name)
            .resume(&note(&caller, request.reason))
            .await?,
    )
}

/// End a campaign for good
#[utoipa::path(post, path = "/v1/campaigns/{campaign}/close", request_body = Option<ActRequest>,
    responses(
        (status = 200, description = "Closed", body = Applied),
        (status = 409, description = "`suspended`"),
    ),
)]
pub(super) async fn close(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Ids([name]): Ids<1>,
    Json(request): Json<ActRequest>,
) -> Answer {
    applied(
        app.client
            .campaign(name)
            .close(&note(&caller, request.reason))
            .await?,
    )
}

/// Delete a closed campaign, with its orders and journal
#[utoipa::path(delete, path = "/v1/campaigns/{campaign}", responses(
    (status = 200, description = "Purged", body = Progress),
    (status = 409, description = "`not_closed`"),
))]
pub(super) async fn purge(State(app): State<App>, Ids([name]): Ids<1>, _: Json<Nothing>) -> Answer {
    app.client.campaign(name).purge().await?.into_result()?;
    answer::done("purged")
}

fn note(caller: &Caller, reason: Option<String>) -> Note {
    Note::new(&*caller.name, reason.unwrap_or_default())
}

fn made(applied: library::Applied) -> Answer {
    answer::json(made_unless(applied.replayed), &Applied::from(applied))
}

fn applied(outcome: Outcome<library::Applied>) -> Answer {
    answer::ok(&Applied::from(outcome.into_result()?))
}
