//! `serve`: real processes on a real Redis, called over HTTP and from a browser.

mod access;
mod browser;
mod campaigns;
mod console;
mod flights;
mod lifecycle;
mod limits;
mod lock_kinds;
pub(crate) mod node;
mod primitives;
mod promotions;
mod reports;
mod telemetry;

use std::io::Write;

use tempfile::NamedTempFile;
use testbed::{Node, eventually};

use self::node::{Http, Serve};
use crate::run::Cli;

const READ: &str = "the-secret-of-the-reader";
const USE: &str = "the-secret-of-the-shop";
const ADMIN: &str = "the-secret-of-the-operator";

const CREATE: &str = r#"PUT /v1/campaigns/c {"currency":"CNY",
    "limits":{"total":{"amount":100000},"subject":{"orders":1}}}"#;

async fn start(options: &[&str]) -> (Node, Serve) {
    let redis = Node::start().await;
    let serve = Serve::start(&Cli::on(redis.url()), options).await;
    (redis, serve)
}

async fn start_with_tokens(options: &[&str]) -> (Node, Serve) {
    let file = file_of(&format!(
        "\u{feff}# name role secret\ndashboard read {READ}\n\nshop use {USE}\r\n值班 admin {ADMIN}\n"
    ));
    start(&[&["--tokens", file.path().to_str().unwrap()], options].concat()).await
}

fn file_of(text: &str) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

/// A deduct from the campaign "c".
fn deduct(order: &str, subject: &str, amount: u64) -> String {
    let body = serde_json::json!({ "subject": subject, "amount": amount });
    format!("PUT /v1/campaigns/c/orders/{} {body}", node::segment(order))
}

/// Waits until `count` turns stand behind the holder of the lock "l".
async fn queued(http: &Http, count: u64) {
    eventually(async || http.send("GET /v1/locks/l").await.json["waiting"] == count).await;
}

/// Sends a request that will wait.
fn begin(http: &Http, line: &'static str) -> tokio::task::JoinHandle<node::Reply> {
    let http = http.clone();
    tokio::spawn(async move { http.send(line).await })
}
