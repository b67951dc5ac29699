//! Reads ids, queries and bodies from a request, and refuses those that are malformed or too large.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::FromRequestParts;
use boxoffice_wire::Problem;
use bytes::Bytes;
use futures_util::future::poll_immediate;
use http::StatusCode;
use http::request::Parts;
use http_body_util::BodyExt;
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::answer::{Failure, problem};
use crate::app::App;
use crate::limits::HEAD_BYTES;
use crate::memory::{Pool, Share};

/// URL libraries remove the segments `.` and `..`, however they are encoded. So a segment may start
/// with this byte, which is dropped. No UTF-8 has it, so it is never a part of an id.
const DOT_GUARD: &[u8] = &[0xFF];

/// The ids in a path of the form `/v1/kind/{id}/kind/{id}…`.
pub(crate) fn ids(path: &str) -> Result<Vec<String>, Problem> {
    let decode = |segment| {
        let bytes = Cow::from(percent_decode_str(segment));
        str::from_utf8(bytes.strip_prefix(DOT_GUARD).unwrap_or(&bytes))
            .map(String::from)
            .map_err(|_| Problem::invalid("an id in the path is not percent-encoded UTF-8"))
    };
    path.split('/').skip(3).step_by(2).map(decode).collect()
}

pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Failure> {
        match axum::extract::Query::try_from_uri(&parts.uri) {
            Ok(query) => Ok(Self(query.0)),
            Err(rejection) => Err(Problem::complaint(&rejection.body_text()).into()),
        }
    }
}

/// A body of at most `limit` bytes, whatever the content type says.
pub(crate) async fn body(body: Body, limit: usize, app: &App) -> Result<Bytes, Problem> {
    let mut reading = pin!(read(body, limit, &app.arriving));
    // A small body has come with its head, and needs no timer.
    match poll_immediate(&mut reading).await {
        Some(read) => read,
        None => timeout(app.times.body, reading)
            .await
            .map_err(|_| too_slow(app.times.body))?,
    }
}

async fn read(mut body: Body, limit: usize, pool: &Arc<Pool>) -> Result<Bytes, Problem> {
    let too_large = || Problem::too_large(format!("this body may have at most {limit} bytes"));
    let declared = body.size_hint().lower();
    if declared > limit as u64 {
        return Err(too_large());
    }
    let (mut whole, mut share) = (Vec::new(), Share::default());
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
        // Taking all the room at once refuses a body early, and leaves no outgrown copies of it.
        let expected = length.max(declared as usize);
        // The connection's own buffer grows with what comes through it.
        share.grow_to(pool, expected + 2 * expected.min(HEAD_BYTES))?;
        whole.reserve(expected - whole.len());
        whole.extend_from_slice(&chunk);
    }
    Ok(whole.into())
}

fn too_slow(limit: Duration) -> Problem {
    let detail = format!("the body took over {limit:?} to arrive");
    problem(StatusCode::REQUEST_TIMEOUT, "too_slow", detail)
}
