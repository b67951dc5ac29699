//! What happens around every handler: admission before it, and counting after it.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Method};

use crate::app::App;
use crate::telemetry::Meter;
use crate::tokens::{Caller, Role};
use crate::wire::Problem;

pub(crate) struct Endpoint {
    pub(crate) app: App,
    pub(crate) role: Role,
    pub(crate) takes_query: bool,
    pub(crate) meter: Meter,
}

impl Endpoint {
    fn admit(&self, request: &mut Request) -> Result<&Caller, Problem> {
        let caller = self.app.access.admit(request.headers(), self.role)?;
        if !self.takes_query && request.uri().query().is_some_and(|text| !text.is_empty()) {
            let detail = "this route takes no query; in an id, write `?` as %3F";
            return Err(Problem::invalid(detail));
        }
        // Only reads and an operator's acts ask who called, so orders do not pay for it.
        if matches!(self.role, Role::Read | Role::Admin) {
            request.extensions_mut().insert(caller.clone());
        }
        Ok(caller)
    }
}

pub(crate) async fn around(
    State(endpoint): State<Arc<Endpoint>>,
    mut request: Request,
    handler: Next,
) -> Response {
    let (arrived, is_read) = (Instant::now(), request.method() == Method::GET);
    let (caller, mut response) = match endpoint.admit(&mut request) {
        Ok(caller) => (Some(caller), handler.run(request).await),
        Err(problem) => (None, problem.into_response()),
    };
    if is_read {
        let headers = response.headers_mut();
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    }
    endpoint.meter.record(&response, caller, arrived.elapsed());
    response
}
