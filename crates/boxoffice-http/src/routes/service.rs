//! Routes about the service itself.

use axum::Extension;
use axum::extract::State;
use axum::response::IntoResponse;
use boxoffice::doctor::Trouble;
use boxoffice_wire::Progress;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::{self, Answer, problem};
use crate::app::App;
use crate::telemetry::RECORDER;
use crate::tokens::Caller;

/// Liveness
#[utoipa::path(get, path = "/healthz", responses(
    (status = 200, description = "The process is running", body = Progress),
))]
pub(super) async fn liveness() -> Answer {
    answer::ok(&Progress { state: "alive" })
}

/// A node that takes calls.
#[derive(Serialize, ToSchema)]
struct Readiness {
    /// `ready`, or `degraded` if some calls fail.
    state: &'static str,
    /// Why some calls fail. It is left out if none do.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

/// Readiness
#[utoipa::path(get, path = "/readyz", responses(
    (status = 200, description = "Redis serves, wholly or in part", body = Readiness),
    (status = 503, description = "`not_ready`: Redis does not, or the node is stopping"),
))]
pub(super) async fn readiness(State(app): State<App>) -> Answer {
    let not_ready =
        |why: &str| Err(problem(StatusCode::SERVICE_UNAVAILABLE, "not_ready", why).into());
    if app.leaving.is_cancelled() {
        return not_ready("this node is stopping");
    }
    // A store that syncs every write ends at the first that fails, so it cannot say this itself.
    if app
        .data_dir
        .as_deref()
        .is_some_and(boxoffice_local::is_disk_full)
    {
        return not_ready(&Trouble::DiskFull.to_string());
    }
    let health = app.client.health().await;
    let causes: Vec<_> = health.troubles.iter().map(Trouble::to_string).collect();
    let (state, detail) = match (health.is_serving, causes.join("; ")) {
        (false, detail) => return not_ready(&detail),
        (true, _) if causes.is_empty() => ("ready", None),
        (true, detail) => ("degraded", Some(detail)),
    };
    answer::ok(&Readiness { state, detail })
}

/// Metrics
#[utoipa::path(get, path = "/metrics", responses(
    (status = 200, description = "Prometheus's format", body = String, content_type = "text/plain"),
))]
pub(super) async fn scrape(State(app): State<App>) -> impl IntoResponse {
    let budgets = app.budgets.render().await;
    let kind = [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    (kind, RECORDER.render() + &budgets)
}

/// Who the service takes a caller for.
#[derive(Serialize, ToSchema)]
struct Identity<'a> {
    /// The token's name, or `anonymous` if the service has no tokens.
    name: &'a str,
    /// `read`, `use` or `admin`.
    role: &'a str,
}

/// Show the caller's name and role
#[utoipa::path(get, path = "/v1/caller", responses(
    (status = 200, description = "The caller", body = Identity),
))]
pub(super) async fn show_caller(Extension(caller): Extension<Caller>) -> Answer {
    answer::ok(&Identity {
        name: &caller.name,
        role: caller.role.name(),
    })
}
