//! Turns wire types into responses.

use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use serde::Serialize;

use crate::wire::{Problem, Progress};

pub(crate) const JSON: &str = "application/json";
pub(crate) const PROBLEM_JSON: &str = "application/problem+json";
/// An order or a refusal fits without growing.
const USUAL_BYTES: usize = 256;

pub(crate) type Answer = Result<Response, Problem>;

/// A problem's code, kept with its response for the metrics and the log.
#[derive(Clone, Copy)]
pub(crate) struct Code(pub(crate) &'static str);

pub(crate) fn ok(body: &impl Serialize) -> Answer {
    json(StatusCode::OK, body)
}

pub(crate) fn json(status: StatusCode, body: &impl Serialize) -> Answer {
    Ok(respond(
        status,
        const { HeaderValue::from_static(JSON) },
        body,
    ))
}

pub(crate) fn done(state: &'static str) -> Answer {
    ok(&Progress { state })
}

pub(crate) fn ask_again(state: &'static str) -> Answer {
    json(StatusCode::ACCEPTED, &Progress { state })
}

/// The status of a request that makes something under an id.
pub(crate) fn made_unless(replayed: bool) -> StatusCode {
    if replayed {
        StatusCode::OK
    } else {
        StatusCode::CREATED
    }
}

/// For headers that count whole seconds.
pub(crate) fn seconds(millis: u64) -> HeaderValue {
    millis.div_ceil(1000).into()
}

pub(crate) fn to_json(body: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    serde_json::to_writer(&mut bytes, body).expect("wire types have only text for keys");
    bytes
}

fn respond(status: StatusCode, kind: HeaderValue, body: &impl Serialize) -> Response {
    let mut response = Response::new(to_json(body).into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, kind);
    response
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).expect("it was made from a status");
        let kind = const { HeaderValue::from_static(PROBLEM_JSON) };
        let mut response = respond(status, kind, &self);
        response.extensions_mut().insert(Code(self.code));
        let headers = response.headers_mut();
        if let Some(millis) = self.facts.retry_after_ms {
            headers.insert(RETRY_AFTER, seconds(millis));
        }
        if status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
