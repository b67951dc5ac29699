//! Operations on orders, alone and in batches.

use axum::extract::State;
use boxoffice::Outcome;
use boxoffice::campaign::{MAX_BATCH, Operation, Refund};
use http::StatusCode;

use crate::answer::{self, Answer, made_unless};
use crate::app::App;
use crate::extract::{Ids, Json, Nothing};
use crate::limits::BATCH_BYTES;
use crate::telemetry::count_operations;
use crate::wire::{
    BatchAnswer, BatchRequest, BatchResult, CheckRequest, DeductRequest, History, Order, Problem,
    Receipt, RefundRequest,
};

/// Take an order from the budget
#[utoipa::path(put, path = "/v1/campaigns/{campaign}/orders/{order}", request_body = DeductRequest,
    responses(
        (status = 201, description = "Granted", body = Receipt),
        (status = 200, description = "It had been granted", body = Receipt),
        (status = 409, description = "Refused: `limit_reached`, `paused` and so on"),
        (status = 422, description = "`conflict`: the id has another subject, amount or units"),
    ),
)]
pub(super) async fn deduct(
    State(app): State<App>,
    Ids([name, id]): Ids<2>,
    Json(request): Json<DeductRequest>,
) -> Answer {
    apply(&app, &name, Operation::Deduct(request.into_order(id))).await
}

/// Ask what a deduct would answer, and change nothing
#[utoipa::path(post, path = "/v1/campaigns/{campaign}/check", request_body = CheckRequest,
    responses(
        (status = 200, description = "It would be accepted", body = Receipt),
        (status = 409, description = "It would be refused"),
        (status = 422, description = "`conflict`: the id has other content"),
    ),
)]
pub(super) async fn check(
    State(app): State<App>,
    Ids([name]): Ids<1>,
    Json(request): Json<CheckRequest>,
) -> Answer {
    apply(&app, &name, Operation::Check(request.into())).await
}

/// Turn a held order into a spent one
#[utoipa::path(post, path = "/v1/campaigns/{campaign}/orders/{order}/confirm", responses(
    (status = 200, description = "Spent", body = Receipt),
    (status = 409, description = "`cancelled` or `closed`; if late, a limit or `suspended`"),
))]
pub(super) async fn confirm(
    State(app): State<App>,
    Ids([name, id]): Ids<2>,
    _: Json<Nothing>,
) -> Answer {
    apply(&app, &name, Operation::Confirm(id)).await
}

/// End an order and give back what it has, or block an unknown id
#[utoipa::path(post, path = "/v1/campaigns/{campaign}/orders/{order}/cancel", responses(
    (status = 200, description = "Cancelled", body = Receipt),
    (status = 409, description = "`closed`"),
))]
pub(super) async fn cancel(
    State(app): State<App>,
    Ids([name, id]): Ids<2>,
    _: Json<Nothing>,
) -> Answer {
    apply(&app, &name, Operation::Cancel(id)).await
}

/// Give back part of a spent order
#[utoipa::path(put, path = "/v1/campaigns/{campaign}/orders/{order}/refunds/{id}",
    request_body = RefundRequest,
    responses(
        (status = 201, description = "Refunded", body = Receipt),
        (status = 200, description = "It had been refunded", body = Receipt),
        (status = 409, description = "`refund_too_large`, `not_confirmed`, `cancelled` and so on"),
        (status = 422, description = "`conflict`: the id has another amount or units"),
    ),
)]
pub(super) async fn refund(
    State(app): State<App>,
    Ids([name, order, id]): Ids<3>,
    Json(request): Json<RefundRequest>,
) -> Answer {
    let refund = Refund::new(order, id, request.amount).units(request.units);
    apply(&app, &name, Operation::Refund(refund)).await
}

/// Show an order
#[utoipa::path(get, path = "/v1/campaigns/{campaign}/orders/{order}", responses(
    (status = 200, description = "The order", body = Order),
))]
pub(super) async fn show_order(State(app): State<App>, Ids([name, id]): Ids<2>) -> Answer {
    answer::ok(&Order::from(app.client.campaign(name).order(id).await?))
}

/// Show an order with every step that it has taken
#[utoipa::path(get, path = "/v1/campaigns/{campaign}/orders/{order}/history", responses(
    (status = 200, description = "The order and its entries", body = History),
    (status = 409, description = "`history_lost`"),
))]
pub(super) async fn show_history(State(app): State<App>, Ids([name, id]): Ids<2>) -> Answer {
    answer::ok(&History::from(app.client.campaign(name).history(id).await?))
}

/// Carry out many operations
#[utoipa::path(post, path = "/v1/campaigns/{campaign}/batch", request_body = BatchRequest,
    responses((status = 200, description = "A result for each", body = BatchAnswer)),
)]
pub(super) async fn batch(
    State(app): State<App>,
    Ids([name]): Ids<1>,
    Json(request): Json<BatchRequest, BATCH_BYTES>,
) -> Answer {
    if request.operations.len() > MAX_BATCH {
        return Err(Problem::too_large(format!(
            "a batch has at most {MAX_BATCH} operations"
        )));
    }
    let operations: Vec<_> = request
        .operations
        .into_iter()
        .map(Operation::from)
        .collect();
    let verbs: Vec<_> = operations.iter().map(Verb::of).collect();
    let outcomes = app.client.campaign(name).batch(operations).await?;

    let labels: Vec<_> = (verbs.iter().zip(&outcomes))
        .map(|(verb, outcome)| (verb.name, label(outcome)))
        .collect();
    for run in labels.chunk_by(PartialEq::eq) {
        count_operations(run[0].0, run[0].1, run.len() as u64);
    }
    let results = (verbs.into_iter().zip(outcomes))
        .map(|(verb, outcome)| match verb.settle(outcome) {
            Ok((status, receipt)) => BatchResult::Done {
                status: status.as_u16(),
                receipt,
            },
            Err(problem) => BatchResult::Problem(problem),
        })
        .collect();
    answer::ok(&BatchAnswer { results })
}

async fn apply(app: &App, campaign: &str, operation: Operation) -> Answer {
    let verb = Verb::of(&operation);
    let outcome = app.client.campaign(campaign).apply(operation).await;
    count_operations(verb.name, label(&outcome), 1);
    let (status, receipt) = verb.settle(outcome)?;
    answer::json(status, &receipt)
}

/// What must be remembered of an operation to report on it.
#[derive(Clone, Copy)]
struct Verb {
    name: &'static str,
    /// Whether its first success is a 201.
    makes: bool,
}

impl Verb {
    fn of(operation: &Operation) -> Self {
        let (name, makes) = match operation {
            Operation::Deduct(_) => ("deduct", true),
            Operation::Refund(_) => ("refund", true),
            Operation::Confirm(_) => ("confirm", false),
            Operation::Cancel(_) => ("cancel", false),
            Operation::Check(_) => ("check", false),
            _ => ("show", false),
        };
        Self { name, makes }
    }

    fn settle(self, outcome: boxoffice::Result<Outcome>) -> Result<(StatusCode, Receipt), Problem> {
        let receipt = outcome?.into_result()?;
        Ok((made_unless(receipt.replayed || !self.makes), receipt.into()))
    }
}

fn label(outcome: &boxoffice::Result<Outcome>) -> &'static str {
    match outcome {
        Ok(Outcome::Accepted(receipt)) if receipt.replayed => "replayed",
        Ok(Outcome::Accepted(_)) => "accepted",
        Ok(Outcome::Refused(why)) => why.reason(),
        Err(error) => error.code(),
    }
}
