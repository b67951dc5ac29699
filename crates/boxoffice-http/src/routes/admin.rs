//! What operators do to campaigns.

use axum::extract::FromRequestParts;
use boxoffice::campaign::{self as library, Note, TopUp};
use boxoffice::{Campaign, Outcome, Refusal};
use http::request::Parts;

use crate::answer::{self, Answer, made_unless};
use crate::app::App;
use crate::extract::{Ids, Json, Nothing};
use crate::tokens::Caller;
use crate::wire::{
    ActRequest, Applied, CreateRequest, EditRequest, Problem, Progress, TopUpRequest,
};

/// Who acts, and on which campaign.
pub(super) struct Operator {
    caller: Caller,
    campaign: Campaign,
}

impl Operator {
    fn note(&self, reason: Option<String>) -> Note {
        Note::new(&*self.caller.name, reason.unwrap_or_default())
    }
}

impl FromRequestParts<App> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let Ids([name]) = Ids::from_request_parts(parts, app).await?;
        let caller = parts.extensions.remove();
        Ok(Self {
            caller: caller.expect("an admin's endpoint records who called"),
            campaign: app.client.campaign(name),
        })
    }
}

/// Create a campaign
#[utoipa::path(put, path = "/v1/campaigns/{campaign}", request_body = CreateRequest, responses(
    (status = 201, description = "Created", body = Applied),
    (status = 200, description = "It had been created with these terms", body = Applied),
    (status = 422, description = "`conflict`: it had been created with other terms"),
))]
pub(super) async fn create_campaign(
    operator: Operator,
    Json(mut request): Json<CreateRequest>,
) -> Answer {
    let by = operator.note(request.reason.take());
    made(operator.campaign.create(&request.into(), &by).await?)
}

/// Change a campaign's limits or times
#[utoipa::path(patch, path = "/v1/campaigns/{campaign}", request_body = EditRequest, responses(
    (status = 200, description = "Changed", body = Applied),
    (status = 409, description = "`stale_revision`, `below_used` or `closed`"),
))]
pub(super) async fn edit_campaign(operator: Operator, Json(request): Json<EditRequest>) -> Answer {
    let campaign = &operator.campaign;
    let mut status = campaign.status().await?;
    let current = status.revision;
    if request.revision.is_some_and(|expected| expected != current) {
        return Err(Refusal::StaleRevision { current }.into());
    }
    request.apply_to(&mut status.definition);
    let by = operator.note(request.reason);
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
    operator: Operator,
    Ids([_, id]): Ids<2>,
    Json(request): Json<TopUpRequest>,
) -> Answer {
    let top_up = TopUp::new(id, request.amount)
        .units(request.units)
        .orders(request.orders);
    let by = operator.note(request.reason);
    let outcome = operator.campaign.top_up(&top_up, &by).await?;
    made(outcome.into_result()?)
}

/// Stop new orders
#[utoipa::path(post, path = "/v1/campaigns/{campaign}/pause", request_body = Option<ActRequest>,
    responses(
        (status = 200, description = "Paused, or still suspended", body = Applied),
        (status = 409, description = "`closed`"),
    ),
)]
pub(super) async fn pause(operator: Operator, Json(request): Json<ActRequest>) -> Answer {
    let by = operator.note(request.reason);
    applied(operator.campaign.pause(&by).await?)
}

/// End a pause or a suspension
#[utoipa::path(post, path = "/v1/campaigns/{campaign}/resume", request_body = Option<ActRequest>,
    responses(
        (status = 200, description = "Resumed", body = Applied),
        (status = 409, description = "`closed`, or `suspended` if it has just found a loss"),
    ),
)]
pub(super) async fn resume(operator: Operator, Json(request): Json<ActRequest>) -> Answer {
    let by = operator.note(request.reason);
    applied(operator.campaign.resume(&by).await?)
}

/// End a campaign for good
#[utoipa::path(post, path = "/v1/campaigns/{campaign}/close", request_body = Option<ActRequest>,
    responses(
        (status = 200, description = "Closed", body = Applied),
    ),
)]
pub(super) async fn close(operator: Operator, Json(request): Json<ActRequest>) -> Answer {
    let by = operator.note(request.reason);
    applied(operator.campaign.close(&by).await?)
}

/// Delete a closed campaign, with its orders and journal
#[utoipa::path(delete, path = "/v1/campaigns/{campaign}", responses(
    (status = 200, description = "Purged", body = Progress),
    (status = 409, description = "`not_closed`"),
))]
pub(super) async fn purge(operator: Operator, _: Json<Nothing>) -> Answer {
    operator.campaign.purge().await?.into_result()?;
    answer::done("purged")
}

fn made(applied: library::Applied) -> Answer {
    answer::json(made_unless(applied.replayed), &Applied::from(applied))
}

fn applied(outcome: Outcome<library::Applied>) -> Answer {
    answer::ok(&Applied::from(outcome.into_result()?))
}
