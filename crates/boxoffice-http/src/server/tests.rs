//! The time limits, on a real Redis. Each test shortens its own, and the rest outlast any test.

use std::time::{Duration, Instant};

use boxoffice::Client;
use boxoffice::flight::Claim;
use testbed::{Node, soon};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{Options, Server, Times};

const BRIEF: Duration = Duration::from_millis(200);
const HOUR: Duration = Duration::from_secs(3600);
const PATIENT: Times = Times {
    idle: HOUR,
    body: HOUR,
    wait: HOUR,
    drain: HOUR,
};

const HEAD_ALONE: &str =
    "POST /v1/counters/n/add HTTP/1.1\r\nexpect: 100-continue\r\ncontent-length: 8\r\n\r\n";

struct Redis {
    _node: Node,
    client: Client,
}

impl Redis {
    async fn start() -> Self {
        let _node = Node::start().await;
        let patient = Client::builder(_node.url()).timeout(HOUR);
        let client = patient.connect().await.unwrap();
        Self { _node, client }
    }

    /// The request is sent before the server runs, so that no limit can pass before it arrives.
    async fn serve(&self, times: Times, request: &str) -> Exchange {
        let options = Options {
            times,
            ..Options::default()
        };
        let server = Server::bind("127.0.0.1:0", options).await.unwrap();
        let mut stream = TcpStream::connect(server.address()).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        let stop = CancellationToken::new();
        let running = server.run(self.client.clone(), stop.clone().cancelled_owned());
        Exchange {
            began: Instant::now(),
            running: tokio::spawn(running),
            stream,
            stop,
        }
    }
}

/// A server with one connection.
struct Exchange {
    began: Instant,
    running: JoinHandle<()>,
    stream: TcpStream,
    stop: CancellationToken,
}

impl Exchange {
    /// Returns once a handler waits for the body of [`HEAD_ALONE`].
    async fn is_asked_for_the_body(&mut self) {
        let expected = b"HTTP/1.1 100 Continue\r\n\r\n";
        let mut interim = expected.map(|_| 0);
        soon(self.stream.read_exact(&mut interim)).await.unwrap();
        assert_eq!(&interim, expected);
    }

    /// What the server sends until it closes the connection.
    async fn rest(&mut self) -> String {
        let mut text = String::new();
        soon(self.stream.read_to_string(&mut text)).await.unwrap();
        text
    }

    async fn rest_after(&mut self, least: Duration) -> String {
        let text = self.rest().await;
        assert!(self.began.elapsed() >= least, "too early: {text}");
        text
    }
}

fn put(path: &str, body: &str) -> String {
    let length = body.len();
    format!("PUT {path} HTTP/1.1\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}")
}

#[track_caller]
fn assert_answer(text: &str, status: u16, part: &str) {
    let has_status = text.starts_with(&format!("HTTP/1.1 {status} "));
    assert!(has_status && text.contains(part), "{text}");
}

#[tokio::test]
async fn a_connection_that_brings_no_whole_head_is_closed() {
    let (redis, times) = (
        Redis::start().await,
        Times {
            idle: BRIEF,
            ..PATIENT
        },
    );
    for request in ["", "GET /healthz HTTP/1.1\r\n"] {
        let mut exchange = redis.serve(times, request).await;
        assert_eq!(exchange.rest_after(BRIEF).await, "");
    }
    let mut kept_alive = redis.serve(times, "GET /healthz HTTP/1.1\r\n\r\n").await;
    assert_answer(&kept_alive.rest_after(BRIEF).await, 200, "alive");
}

#[tokio::test]
async fn a_body_that_stalls_is_refused_and_changes_nothing() {
    let (redis, times) = (
        Redis::start().await,
        Times {
            body: BRIEF,
            ..PATIENT
        },
    );
    // What has come is a whole request, but for its length.
    let request = "POST /v1/counters/n/add HTTP/1.1\r\ncontent-length: 8\r\n\r\n{}";
    let mut exchange = redis.serve(times, request).await;
    assert_answer(&exchange.rest_after(BRIEF).await, 408, "too_slow");
    assert_eq!(redis.client.counter("n").read().await.unwrap().value, 0);
}

#[tokio::test]
async fn a_long_wait_for_a_lock_is_told_to_ask_again_and_keeps_its_place() {
    let (redis, times) = (
        Redis::start().await,
        Times {
            wait: BRIEF,
            ..PATIENT
        },
    );
    let lock = redis.client.lock("l").lease(HOUR);
    let _guard = lock.acquire().await.unwrap();
    let request = put(
        "/v1/locks/l/leases/a",
        r#"{"wait_ms":3600000,"lease_ms":3600000}"#,
    );
    let mut exchange = redis.serve(times, &request).await;
    assert_answer(&exchange.rest_after(BRIEF).await, 202, "queued");
    assert_eq!(lock.status().await.unwrap().waiting, 1);
}

#[tokio::test]
async fn a_long_wait_for_a_flight_is_told_to_ask_again_and_is_not_idle() {
    let times = Times {
        idle: BRIEF,
        wait: 2 * BRIEF,
        ..PATIENT
    };
    let redis = Redis::start().await;
    let flight = redis.client.flight("f").lease(HOUR).attempt_time(HOUR);
    let lead = flight.remote("leader").claim(HOUR).await;
    assert!(matches!(lead, Ok(Claim::Lead(_))));
    for body in ["", r#"{"wait_ms":3600000}"#] {
        let request = put("/v1/flights/f/claims/a", body);
        let mut exchange = redis.serve(times, &request).await;
        assert_answer(&exchange.rest_after(times.wait).await, 202, "pending");
    }
}

#[tokio::test]
async fn a_stopping_server_closes_a_request_that_outlasts_the_drain() {
    let (redis, times) = (
        Redis::start().await,
        Times {
            drain: BRIEF,
            ..PATIENT
        },
    );
    let mut exchange = redis.serve(times, HEAD_ALONE).await;
    exchange.is_asked_for_the_body().await;
    exchange.began = Instant::now();
    exchange.stop.cancel();
    assert_eq!(exchange.rest_after(BRIEF).await, "");
    soon(exchange.running).await.unwrap();
}

#[tokio::test]
async fn a_dropped_server_leaves_no_connection_open() {
    let redis = Redis::start().await;
    let mut exchange = redis.serve(PATIENT, HEAD_ALONE).await;
    exchange.is_asked_for_the_body().await;
    exchange.running.abort();
    assert_eq!(exchange.rest().await, "");
}
