//! Callers who have no library, and use the HTTP service as docs/http.md tells them to.

mod campaign;
mod flight;
mod lock;
mod throttle;

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use http_body_util::BodyExt;
use hyper::Request;
use rand::seq::IteratorRandom;
use serde_json::Value;
use tokio::time::timeout;

use super::caller::Caller;
use crate::clock::{Micros, now, pause};
use crate::history::Answer;

/// Shorter than many freezes and outages, so that a request is often overtaken by its own resend.
const PATIENCE: Duration = Duration::from_millis(1_500);
/// How long one request waits for a lock or a flight.
const WAIT_MILLIS: u64 = 1_000;

struct Reply {
    status: u16,
    body: Value,
    sent: Micros,
}

impl Reply {
    fn code(&self) -> &str {
        self.body["code"].as_str().unwrap_or_default()
    }

    fn answer(&self) -> Answer {
        match (self.status, self.code()) {
            (200 | 201, _) => Answer::Done,
            (409 | 429, code) if code != "history_lost" => Answer::Refused,
            (503, "not_applied") => Answer::NotApplied,
            (504, _) => Answer::Unknown,
            (status, _) => Answer::Failed(format!("{status} {}", self.body)),
        }
    }
}

impl Caller {
    /// Sends `METHOD PATH` to any node. Silence and a broken connection give 504, as a proxy would.
    async fn send(&self, line: &str, body: &Value) -> Reply {
        let sent = now();
        let (status, body) = match timeout(PATIENCE, self.exchange(line, body)).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(_)) | Err(_) => (504, Value::Null),
        };
        Reply { status, body, sent }
    }

    async fn exchange(&self, line: &str, body: &Value) -> Result<(u16, Value)> {
        let nodes = fs::read_to_string(&self.brief.nodes)?;
        let node = nodes.lines().choose(&mut rand::rng()).context("no node")?;
        let (method, path) = line.split_once(' ').context("no path")?;
        let request = Request::builder()
            .method(method)
            .uri(format!("{node}/v1/{path}"));
        let response = self.http.request(request.body(body.to_string())?).await?;
        let status = response.status().as_u16();
        let bytes = response.into_body().collect().await?.to_bytes();
        Ok((status, serde_json::from_slice(&bytes)?))
    }

    /// Sends a request again until it has an answer other than "ask again", or the run is over.
    async fn resend(&self, line: &str, body: &Value) -> Option<Reply> {
        loop {
            let reply = self.send(line, body).await;
            if reply.status != 202 {
                if !matches!(reply.answer(), Answer::Unknown | Answer::NotApplied) {
                    return Some(reply);
                }
                pause(self.brief.pace).await;
            }
            if self.over.is_cancelled() {
                return None;
            }
        }
    }
}
