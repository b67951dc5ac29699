//! Reads ids, queries and bodies from a request, and refuses those that are malformed or too large.

use std::borrow::Cow;
use std::pin::pin;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use boxoffice::Error;
use bytes::Bytes;
use futures_util::future::poll_immediate;
use http::StatusCode;
use http::request::Parts;
use http_body_util::BodyExt;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_path_to_error::Path;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::app::App;
use crate::limits;
use crate::wire::Problem;
use crate::wire::strict::Object;

/// URL libraries remove the segments `.` and `..`, however they are encoded. So a segment may start
/// with this byte, which is dropped. No UTF-8 has it, so it is never a part of an id.
const DOT_GUARD: &[u8] = &[0xFF];
/// A complaint about JSON quotes the input, and is cut here.
const COMPLAINT_CHARS: usize = 400;

/// The ids in a path of the form `/v1/kind/{id}/kind/{id}…`.
pub(crate) struct Ids<const N: usize>(pub(crate) [String; N]);

impl<const N: usize> FromRequestParts<App> for Ids<N> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let mut ids = [const { String::new() }; N];
        let segments = parts.uri.path().split('/').skip(3).step_by(2);
        for (id, segment) in ids.iter_mut().zip(segments) {
            let bytes = Cow::from(percent_decode_str(segment));
            *id = str::from_utf8(bytes.strip_prefix(DOT_GUARD).unwrap_or(&bytes))
                .map_err(|_| Problem::invalid("an id in the path is not percent-encoded UTF-8"))?
                .into();
        }
        Ok(Self(ids))
    }
}

pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        match axum::extract::Query::try_from_uri(&parts.uri) {
            Ok(query) => Ok(Self(query.0)),
            Err(rejection) => Err(complaint(&rejection.body_text())),
        }
    }
}

/// A JSON object of at most `LIMIT` bytes, whatever the content type says. No body is `{}`.
pub(crate) struct Json<T, const LIMIT: usize = { limits::BODY_BYTES }>(pub(crate) T);

/// The body of a request that takes none. It keeps a member from being silently ignored.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nothing {}

impl<T: DeserializeOwned, const LIMIT: usize> FromRequest<App> for Json<T, LIMIT> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        let mut reading = pin!(read(request.into_body(), LIMIT, &app.buffers));
        // A small body has come with its head, and needs no timer.
        let bytes = match poll_immediate(&mut reading).await {
            Some(read) => read?,
            None => timeout(app.times.body, reading)
                .await
                .map_err(|_| too_slow(app.times.body))??,
        };
        parse(if bytes.is_empty() { b"{}" } else { &bytes }).map(Self)
    }
}

async fn read(mut body: Body, limit: usize, buffers: &Semaphore) -> Result<Bytes, Problem> {
    let too_large = || Problem::too_large(format!("this body may have at most {limit} bytes"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let mut whole = Vec::new();
    let mut permits: Vec<SemaphorePermit<'_>> = Vec::new();
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| Problem::invalid("the body was cut short"))?;
        let Ok(chunk) = frame.into_data() else { break };
        let length = whole.len() + chunk.len();
        if length > limit {
            return Err(too_large());
        }
        if whole.is_empty() && body.is_end_stream() {
            return Ok(chunk);
        }
        while length > (permits.len() + 1) * limits::BODY_BYTES {
            let permit = buffers.try_acquire_many(limits::BODY_BYTES as u32);
            permits.push(permit.map_err(|_| Error::Overloaded("too many large bodies".into()))?);
        }
        whole.extend_from_slice(&chunk);
    }
    Ok(whole.into())
}

fn too_slow(limit: Duration) -> Problem {
    let detail = format!("the body took over {limit:?} to arrive");
    Problem::new(StatusCode::REQUEST_TIMEOUT, "too_slow", detail)
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    let error = match serde_json::from_slice::<Object<T>>(bytes) {
        Ok(object) => return Ok(object.0),
        Err(error) => error,
    };
    // Tracking the path is slow, so only a bad body pays for it.
    let mut again = serde_json::Deserializer::from_slice(bytes);
    let tracked = serde_path_to_error::deserialize::<_, Object<T>>(&mut again).err();
    let is_amount = |path: &Path| path.to_string().ends_with("amount");
    Err(complaint(&match tracked {
        Some(cause) if is_amount(cause.path()) => {
            format!("an amount is a whole number of minor units, as 1550 is ¥15.50: {cause}")
        }
        Some(cause) => format!("bad JSON: {cause}"),
        None => format!("bad JSON: {error}"),
    }))
}

fn complaint(text: &str) -> Problem {
    Problem::invalid(text.chars().take(COMPLAINT_CHARS).collect::<String>())
}
