//! Flights whose loaders run in the callers.

use std::time::Duration;

use axum::extract::State;
use boxoffice::flight::Claim;
use boxoffice::{Error, Flight, Loaded};
use http::StatusCode;

use crate::answer::{self, Answer};
use crate::app::App;
use crate::extract::{Ids, Json};
use crate::limits::PUBLISH_BYTES;
use crate::wire::{
    ClaimRequest, FailRequest, InvalidateRequest, Invalidated, Lead, LeadRequest, Problem,
    Progress, PublishRequest, Value,
};

/// Get a flight's value, or the lead to load it
///
/// The id is the caller's choice, and is for one value. Asking again under it goes on waiting, or
/// repeats a lead.
#[utoipa::path(put, path = "/v1/flights/{key}/claims/{id}", request_body = Option<ClaimRequest>,
    responses(
        (status = 200, description = "The value", body = Value),
        (status = 201, description = "You lead: renew, then publish or fail", body = Lead),
        (status = 202, description = "Another is still loading: ask again", body = Progress),
        (status = 409, description = "`load_failed`: every attempt failed"),
    ),
)]
pub(super) async fn claim_flight(
    State(app): State<App>,
    Ids([key, id]): Ids<2>,
    Json(request): Json<ClaimRequest>,
) -> Answer {
    let remote = configure(app.client.flight(key), &request).remote(id);
    let wait = Duration::from_millis(request.wait_ms.unwrap_or(u64::MAX));
    let claim = tokio::select! {
        biased;
        claim = remote.claim(wait.min(app.times.wait)) => claim?,
        () = app.draining.cancelled() => Claim::Pending,
    };
    match claim {
        Claim::Ready(value) => answer::ok(&Value::from(value)),
        Claim::Lead(lead) => answer::json(StatusCode::CREATED, &Lead::from(lead)),
        Claim::Pending => answer::ask_again("pending"),
    }
}

fn configure(mut flight: Flight, request: &ClaimRequest) -> Flight {
    let setters = [
        Flight::lease,
        Flight::attempt_time,
        Flight::refresh_ahead,
        Flight::min_gap,
    ];
    let times = [
        request.lease_ms,
        request.attempt_time_ms,
        request.refresh_ahead_ms,
        request.min_gap_ms,
    ];
    for (set, millis) in setters.into_iter().zip(times) {
        if let Some(millis) = millis {
            flight = set(flight, Duration::from_millis(millis));
        }
    }
    flight
}

/// Keep the lead
#[utoipa::path(post, path = "/v1/flights/{key}/claims/{id}/renew", request_body = LeadRequest,
    responses(
        (status = 200, description = "Renewed", body = Lead),
        (status = 409, description = "`lead_lost`: stop loading"),
    ),
)]
pub(super) async fn renew_flight(
    State(app): State<App>,
    Ids([key, id]): Ids<2>,
    Json(LeadRequest { generation }): Json<LeadRequest>,
) -> Answer {
    let renewed = app.client.flight(key).remote(id).renew(generation).await?;
    answer::ok(&Lead::new(
        generation,
        renewed.ok_or_else(Problem::lead_lost)?,
    ))
}

/// Store the value, and give it to all who wait
#[utoipa::path(post, path = "/v1/flights/{key}/claims/{id}/publish", request_body = PublishRequest,
    responses(
        (status = 200, description = "Published", body = Value),
        (status = 409, description = "`lead_lost`: nothing was stored"),
    ),
)]
pub(super) async fn publish_flight(
    State(app): State<App>,
    Ids([key, id]): Ids<2>,
    Json(request): Json<PublishRequest, PUBLISH_BYTES>,
) -> Answer {
    let (generation, loaded) = (request.generation, Loaded::try_from(request)?);
    let remote = app.client.flight(key).remote(id);
    let published = remote.publish(generation, loaded).await?;
    answer::ok(&Value::from(published.ok_or_else(Problem::lead_lost)?))
}

/// Give up the lead, so that another caller takes over at once
#[utoipa::path(post, path = "/v1/flights/{key}/claims/{id}/fail", request_body = FailRequest,
    responses(
        (status = 200, description = "Noted: to go on waiting, claim again", body = Progress),
        (status = 409, description = "`lead_lost`"),
    ),
)]
pub(super) async fn fail_flight(
    State(app): State<App>,
    Ids([key, id]): Ids<2>,
    Json(request): Json<FailRequest>,
) -> Answer {
    let remote = app.client.flight(key).remote(id);
    if !remote.fail(request.generation, request.message).await? {
        return Err(Problem::lead_lost());
    }
    answer::done("failed")
}

/// Get a flight's value, without loading or waiting
#[utoipa::path(get, path = "/v1/flights/{key}", responses(
    (status = 200, description = "The value", body = Value),
))]
pub(super) async fn show_flight(State(app): State<App>, Ids([key]): Ids<1>) -> Answer {
    let value = app.client.flight(key).get_bytes().await?;
    let absent = || Error::NotFound("the flight has no value now".into());
    answer::ok(&Value::from(value.ok_or_else(absent)?))
}

/// Drop a flight's value, and void a running load
#[utoipa::path(post, path = "/v1/flights/{key}/invalidate",
    request_body = Option<InvalidateRequest>,
    responses((status = 200, description = "That value is gone", body = Invalidated)),
)]
pub(super) async fn invalidate_flight(
    State(app): State<App>,
    Ids([key]): Ids<1>,
    Json(request): Json<InvalidateRequest>,
) -> Answer {
    let flight = app.client.flight(key);
    let invalidated = match request.generation {
        Some(generation) => flight.invalidate_generation(generation).await?,
        None => flight.invalidate().await?,
    };
    answer::ok(&Invalidated { invalidated })
}
