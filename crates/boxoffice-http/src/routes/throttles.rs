//! Gates, counters and rates.

use std::time::Duration;

use axum::extract::State;
use axum::response::IntoResponse;
use boxoffice::{Counter, Quota};
use http::HeaderName;

use crate::answer::{self, Answer, made_unless, seconds};
use crate::app::App;
use crate::extract::{Ids, Json, Nothing};
use crate::wire::{AddRequest, Added, Admitted, Allowed, Count, EnterRequest, TakeRequest};

const LIMIT: HeaderName = HeaderName::from_static("ratelimit-limit");
const REMAINING: HeaderName = HeaderName::from_static("ratelimit-remaining");
const RESET: HeaderName = HeaderName::from_static("ratelimit-reset");

/// Enter a gate, and shut it to others for a period
#[utoipa::path(put, path = "/v1/gates/{name}/entries/{id}", request_body = EnterRequest, responses(
    (status = 201, description = "Admitted", body = Admitted),
    (status = 200, description = "This id had been admitted", body = Admitted),
    (status = 409, description = "`gate_shut`"),
))]
pub(super) async fn enter_gate(
    State(app): State<App>,
    Ids([name, id]): Ids<2>,
    Json(request): Json<EnterRequest>,
) -> Answer {
    let gate = app
        .client
        .gate(name, Duration::from_millis(request.period_ms));
    let admitted = Admitted::try_from(gate.enter_with_id(id).await?)?;
    answer::json(made_unless(admitted.replayed), &admitted)
}

/// Add to a counter
#[utoipa::path(post, path = "/v1/counters/{name}/add", request_body = Option<AddRequest>, responses(
    (status = 200, description = "Added", body = Added),
    (status = 409, description = "`cap_reached`"),
    (status = 422, description = "`conflict`: the id has another amount"),
))]
pub(super) async fn add_to_counter(
    State(app): State<App>,
    Ids([name]): Ids<1>,
    Json(request): Json<AddRequest>,
) -> Answer {
    let mut counter = app
        .client
        .counter(name)
        .cap(request.cap.unwrap_or(Counter::MAX));
    if let Some(millis) = request.period_ms {
        counter = counter.period(Duration::from_millis(millis));
    }
    let by = request.by.unwrap_or(1);
    answer::ok(&Added::try_from(match request.id {
        Some(id) => counter.add_with_id(id, by).await?,
        None => counter.add(by).await?,
    })?)
}

/// Read a counter
#[utoipa::path(get, path = "/v1/counters/{name}", responses(
    (status = 200, description = "Its total, which is zero if it is unused", body = Count),
))]
pub(super) async fn show_counter(State(app): State<App>, Ids([name]): Ids<1>) -> Answer {
    answer::ok(&Count::from(app.client.counter(name).read().await?))
}

/// Return a counter to zero
#[utoipa::path(delete, path = "/v1/counters/{name}", responses(
    (status = 200, description = "Reset", body = Count),
))]
pub(super) async fn reset_counter(
    State(app): State<App>,
    Ids([name]): Ids<1>,
    _: Json<Nothing>,
) -> Answer {
    app.client.counter(name).reset().await?;
    answer::ok(&Count::default())
}

/// Take permits from a rate
///
/// 200 and 429 have the headers `RateLimit-Limit`, `RateLimit-Remaining` and `RateLimit-Reset`, and
/// 429 has `Retry-After`.
#[utoipa::path(post, path = "/v1/rates/{name}/take", request_body = TakeRequest, responses(
    (status = 200, description = "Allowed", body = Allowed),
    (status = 409, description = "`never_fits`: the cost is above the burst"),
    (status = 422, description = "`conflict`: the id has another cost"),
    (status = 429, description = "`rate_limited`: see `retry_after_ms`"),
))]
pub(super) async fn take_rate(
    State(app): State<App>,
    Ids([name]): Ids<1>,
    Json(request): Json<TakeRequest>,
) -> Answer {
    let (burst, cost) = (
        request.burst.unwrap_or(request.rate),
        request.cost.unwrap_or(1),
    );
    let quota = Quota::new(request.rate, Duration::from_millis(request.per_ms)).burst(burst);
    let rate = app.client.rate(name, quota);
    let decision = match request.id {
        Some(id) => rate.take_with_id(id, cost).await?,
        None => rate.take(cost).await?,
    };
    let (remaining, reset_ms, mut response) = match Allowed::try_from(decision) {
        Ok(allowed) => (
            allowed.remaining,
            allowed.resets_in_ms,
            answer::ok(&allowed)?,
        ),
        Err(problem) => match problem.facts.remaining.zip(problem.facts.retry_after_ms) {
            Some((remaining, millis)) => (remaining, millis, problem.into_response()),
            None => return Err(problem),
        },
    };
    let headers = [
        (LIMIT, burst.into()),
        (REMAINING, remaining.into()),
        (RESET, seconds(reset_ms)),
    ];
    response.headers_mut().extend(headers);
    Ok(response)
}
