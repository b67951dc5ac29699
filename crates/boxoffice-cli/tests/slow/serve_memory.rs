//! A node with the default limits stays under a gigabyte, whatever its callers send.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use rustix::process::{Resource, getrlimit, setrlimit};
use serde_json::json;
use testbed::{Node, eventually, soon};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::run::Cli;
use crate::serve::Serve;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

async fn start() -> (Node, Serve) {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    setrlimit(Resource::Nofile, files).unwrap();
    let redis = Node::start().await;
    let options = ["--timeout", "1m", "--log", "off"];
    let serve = Serve::start(&Cli::on(redis.url()), &options).await;
    (redis, serve)
}

#[track_caller]
fn assert_stayed_small(serve: &Serve) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", serve.process.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kib: usize = peak.unwrap().trim_end_matches("kB").trim().parse().unwrap();
    let megabytes = kib * KIB / 1_000_000;
    println!("the node's peak was {megabytes} MB");
    assert!(megabytes < 1000);
}

fn request(line: &str, body: &str) -> String {
    let length = body.len();
    format!("{line} HTTP/1.1\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}")
}

/// A node that refuses early may stop reading, so a failure to send is no failure of the test.
async fn send(serve: &Serve, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&serve.http.address).await.unwrap();
    let _ = stream.write_all(request.as_bytes()).await;
    stream
}

/// The status, which is all that is read of the answer. It is `None` if the connection was reset.
async fn status(stream: &mut TcpStream) -> Option<u16> {
    let mut start = [0; "HTTP/1.1 200".len()];
    soon(stream.read_exact(&mut start)).await.ok()?;
    str::from_utf8(&start[9..]).ok()?.parse().ok()
}

#[tokio::test]
async fn twelve_hundred_full_batches_at_once() {
    let (_redis, serve) = start().await;
    let create = r#"PUT /v1/campaigns/c {"limits":{}}"#;
    serve.http.send(create).await.is(201);
    let deduct = |n| json!({ "op": "deduct", "order": format!("{n:036}"), "amount": 1 });
    let cancel = |_| json!({ "op": "cancel", "order": "a" });
    for operations in [
        Vec::from_iter((0..10_000).map(deduct)),
        Vec::from_iter((0..10_000).map(cancel)),
    ] {
        let body = json!({ "operations": operations }).to_string();
        let batch = request("POST /v1/campaigns/c/batch", &body);
        let post = async |_| {
            let mut stream = send(&serve, &batch).await;
            (status(&mut stream).await, stream)
        };
        let answered = join_all((0..1200).map(post)).await;
        let mut counts = BTreeMap::new();
        for (status, _) in &answered {
            *counts.entry(status.unwrap_or(503)).or_insert(0) += 1;
        }
        assert!(counts.keys().eq(&[200, 503]), "{counts:?}");
        let small = r#"POST /v1/campaigns/c/batch {"operations":[{"op":"cancel","order":"b"}]}"#;
        serve.http.send(small).await.has("/results/0/status", 200);
    }
    assert_stayed_small(&serve);
}

#[tokio::test]
async fn a_hundred_and_fifty_wait_for_a_flight_of_fifteen_mebibytes() {
    let (redis, serve) = start().await;
    let lead = r#"PUT /v1/flights/f/claims/leader {"lease_ms":600000,"attempt_time_ms":600000}"#;
    let generation = serve.http.send(lead).await.is(201).json["generation"].clone();
    let claim = async |n| {
        send(
            &serve,
            &request(&format!("PUT /v1/flights/f/claims/{n}"), ""),
        )
        .await
    };
    let mut waiters = join_all((0..150).map(claim)).await;
    eventually(async || redis.keys().await.len() > 152).await;

    let value =
        json!({ "generation": generation, "value": "v".repeat(15 * MIB), "ttl_ms": 600_000 });
    let publish = format!("POST /v1/flights/f/claims/leader/publish {value}");
    serve.http.send(&publish).await.is(200);
    for waiter in &mut waiters {
        assert_eq!(status(waiter).await, Some(200));
    }
    assert_stayed_small(&serve);
}

/// Nine thousand nine hundred connections each send this, and then nothing.
async fn stall(start_of_request: &str) {
    let (_redis, serve) = start().await;
    let mut stalled = Vec::new();
    for _ in 0..99 {
        stalled.extend(join_all((0..100).map(|_| send(&serve, start_of_request))).await);
        serve.http.send("POST /v1/counters/n/add {}").await.is(200);
    }
    assert_stayed_small(&serve);
}

#[tokio::test]
async fn nine_thousand_nine_hundred_bodies_stall() {
    let mut all_but_a_byte = request("POST /v1/counters/n/add", &" ".repeat(64 * KIB));
    all_but_a_byte.pop();
    stall(&all_but_a_byte).await;
}

#[tokio::test]
async fn nine_thousand_nine_hundred_heads_stall() {
    for kib in [15, 63] {
        let long = "x".repeat(kib * KIB);
        stall(&format!("GET /healthz HTTP/1.1\r\ncookie: {long}")).await;
    }
}

#[tokio::test]
async fn nine_thousand_nine_hundred_connections_idle_after_a_large_body() {
    let large = request("POST /v1/campaigns/c/batch", &" ".repeat(256 * KIB));
    stall(&large.replace("connection: close\r\n", "")).await;
}
