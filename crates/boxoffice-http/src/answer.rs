//! Turns wire types into responses.

use std::fmt::Display;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use boxoffice_wire::{Problem, Status, to_json};
use http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use serde::Serialize;

pub(crate) const JSON: &str = "application/json";
pub(crate) const PROBLEM_JSON: &str = "application/problem+json";

pub(crate) type Answer = Result<Response, Failure>;

/// A problem on its way to the caller.
pub(crate) struct Failure(pub(crate) Problem);

impl<T: Into<Problem>> From<T> for Failure {
    fn from(problem: T) -> Self {
        Self(problem.into())
    }
}

/// A problem that only HTTP has.
pub(crate) fn problem(status: StatusCode, code: &'static str, detail: impl Display) -> Problem {
    let status = Status {
        code: status.as_u16(),
        title: status.canonical_reason().unwrap_or_default(),
    };
    Problem::new(status, code, detail)
}

/// A problem's code, kept with its response for the metrics and the log.
#[derive(Clone, Copy)]
pub(crate) struct Code(pub(crate) &'static str);

pub(crate) fn ok(body: &impl Serialize) -> Answer {
    Ok(json(StatusCode::OK.as_u16(), to_json(body)))
}

pub(crate) fn json(status: u16, body: impl Into<Body>) -> Response {
    respond(status, const { HeaderValue::from_static(JSON) }, body)
}

/// For headers that count whole seconds.
pub(crate) fn seconds(millis: u64) -> HeaderValue {
    millis.div_ceil(1000).into()
}

fn respond(status: u16, kind: HeaderValue, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = StatusCode::from_u16(status).expect("it was made from a status");
    response.headers_mut().insert(CONTENT_TYPE, kind);
    response
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self(problem) = self;
        let kind = const { HeaderValue::from_static(PROBLEM_JSON) };
        let mut response = respond(problem.status, kind, to_json(&problem));
        response.extensions_mut().insert(Code(problem.code));
        let headers = response.headers_mut();
        if let Some(millis) = problem.facts.retry_after_ms {
            headers.insert(RETRY_AFTER, seconds(millis));
        }
        if problem.status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
