//! Leases on locks. The caller renews its own, through any node.

use std::time::Duration;

use axum::extract::State;
use boxoffice::lock::RemoteAnswer;
use tokio::time::timeout;

use crate::answer::{self, Answer};
use crate::app::App;
use crate::extract::{Ids, Json, Nothing};
use crate::wire::{Broken, FenceRequest, Lease, LeaseRequest, Lock, Problem, Progress};

/// Acquire a lock
///
/// The id is the caller's choice, and is for one grant. Asking again under it keeps the place in
/// the queue, or repeats the grant.
#[utoipa::path(put, path = "/v1/locks/{name}/leases/{id}", request_body = Option<LeaseRequest>,
    responses(
        (status = 200, description = "The caller holds the lock", body = Lease),
        (status = 202, description = "Still queued: ask again at once", body = Progress),
        (status = 409, description = "`not_acquired`, or `lock_lost` if its grant was broken"),
    ),
)]
pub(super) async fn acquire_lock(
    State(app): State<App>,
    Ids([name, id]): Ids<2>,
    Json(request): Json<LeaseRequest>,
) -> Answer {
    let mut lock = app.client.lock(name);
    if let Some(millis) = request.lease_ms {
        lock = lock.lease(Duration::from_millis(millis));
    }
    let interruption = async {
        let _ = timeout(app.times.wait, app.draining.cancelled()).await;
    };
    let wait = Duration::from_millis(request.wait_ms);
    match lock.remote(id).acquire_until(wait, interruption).await? {
        RemoteAnswer::Granted { fence, valid_for } => answer::ok(&Lease::new(fence, valid_for)),
        RemoteAnswer::Queued => answer::ask_again("queued"),
        RemoteAnswer::NotAcquired => Err(Problem::not_acquired()),
    }
}

/// Renew a held lock
#[utoipa::path(post, path = "/v1/locks/{name}/leases/{id}/renew", request_body = FenceRequest,
    responses(
        (status = 200, description = "Renewed", body = Lease),
        (status = 409, description = "`lock_lost`: stop working"),
    ),
)]
pub(super) async fn renew_lock(
    State(app): State<App>,
    Ids([name, id]): Ids<2>,
    Json(FenceRequest { fence }): Json<FenceRequest>,
) -> Answer {
    let valid_for = app.client.lock(name).remote(id).renew(fence.0).await?;
    answer::ok(&Lease::new(fence.0, valid_for))
}

/// Release a lock
#[utoipa::path(post, path = "/v1/locks/{name}/leases/{id}/release", request_body = FenceRequest,
    responses((status = 200, description = "This lease does not hold it now", body = Progress)),
)]
pub(super) async fn release_lock(
    State(app): State<App>,
    Ids([name, id]): Ids<2>,
    Json(FenceRequest { fence }): Json<FenceRequest>,
) -> Answer {
    app.client.lock(name).remote(id).release(fence.0).await?;
    answer::done("released")
}

/// Show who holds a lock, and who waits
#[utoipa::path(get, path = "/v1/locks/{name}", responses(
    (status = 200, description = "The lock's queue", body = Lock),
))]
pub(super) async fn show_lock(State(app): State<App>, Ids([name]): Ids<1>) -> Answer {
    answer::ok(&Lock::from(app.client.lock(name).status().await?))
}

/// Refuse the renewals of a stuck holder
#[utoipa::path(post, path = "/v1/locks/{name}/break", responses(
    (status = 200, description = "It passes on when released or expired", body = Broken),
))]
pub(super) async fn break_lock(
    State(app): State<App>,
    Ids([name]): Ids<1>,
    _: Json<Nothing>,
) -> Answer {
    let broken = app.client.lock(name).break_holder().await?;
    answer::ok(&Broken { broken })
}
