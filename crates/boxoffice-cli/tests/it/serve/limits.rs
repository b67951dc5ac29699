//! Bad and oversized input is refused at once, and changes nothing.

use std::io::ErrorKind;

use serde_json::json;
use testbed::eventually;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::node::Http;
use super::{CREATE, queued, start};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Each with a part of its complaint.
fn malformed_deducts() -> Vec<(String, &'static str)> {
    let order = "PUT /v1/campaigns/c/orders/a";
    let long = "x".repeat(257);
    vec![
        (
            format!(r#"{order} {{"subject":"s","amount":1.5}}"#),
            "minor units",
        ),
        (
            format!(r#"{order} {{"subject":"s","amount":"1"}}"#),
            "amount",
        ),
        (
            format!(r#"{order} {{"subject":"s","amount":-1}}"#),
            "amount",
        ),
        (
            format!(r#"{order} {{"subject":"s","amount":1,"amount":2}}"#),
            "duplicate",
        ),
        (
            format!(r#"{order} {{"subject":"s","amount":1,"hold":5}}"#),
            "unknown field `hold`",
        ),
        (
            format!(r#"{order} {{"subject":"s","amount":100000000000001}}"#),
            "the most is",
        ),
        (
            format!(r#"{order} {{"subject":"{long}","amount":1}}"#),
            "257 bytes",
        ),
        (
            format!(r#"{order} {{"subject":"s","amount":1}} x"#),
            "trailing",
        ),
        (format!(r#"{order} ["s",1,1,null,false]"#), "an object"),
        (
            format!(r#"{order}?dry=1 {{"subject":"s","amount":1}}"#),
            "no query",
        ),
        (
            format!(r#"{order}%FF {{"subject":"s","amount":1}}"#),
            "UTF-8",
        ),
        (
            format!(r#"{order}{long} {{"subject":"s","amount":1}}"#),
            "258 bytes",
        ),
        (order.into(), "missing field `amount`"),
    ]
}

#[tokio::test]
async fn a_malformed_request_is_told_what_is_wrong() {
    let (_redis, serve) = start(&[]).await;
    serve.http.send(CREATE).await.is(201);
    let others = [
        (
            r#"POST /v1/campaigns/c/orders/a/cancel {"amount":5}"#.into(),
            "unknown field",
        ),
        (
            r#"POST /v1/campaigns/c/batch {"operations":[["cancel","a"]]}"#.into(),
            "an object",
        ),
        (
            r#"PUT /v1/campaigns/d {"limits":{"totals":{}}}"#.into(),
            "is not a limit",
        ),
        (
            r#"PUT /v1/campaigns/d {"limits":{"total":{"amount":1,"amount":9}}}"#.into(),
            "twice",
        ),
        (
            r#"PUT /v1/campaigns/d {"limits":{},"day_offset":"8"}"#.into(),
            "+08:00",
        ),
        (
            r#"PATCH /v1/campaigns/c {"currency":"USD"}"#.into(),
            "unknown field",
        ),
        (
            "GET /v1/campaigns/c/journal?limit=10001".into(),
            "1 to 10000",
        ),
        (
            "GET /v1/campaigns/c/journal?since=1".into(),
            "unknown field",
        ),
        (
            r#"PUT /v1/locks/l/leases/a {"lease_ms":99}"#.into(),
            "100 ms to 24 hours",
        ),
        (
            r#"POST /v1/locks/l/leases/a/renew {"fence":12}"#.into(),
            "fence",
        ),
    ];
    for (line, cause) in malformed_deducts().into_iter().chain(others) {
        serve
            .http
            .send(&line)
            .await
            .fails(400, "invalid")
            .mentions(cause);
    }
    serve
        .http
        .send("GET /v1/campaigns/c/journal?after=1")
        .await
        .has("/entries", json!([]));
    serve
        .http
        .send("GET /v1/campaigns/c/orders/a/b")
        .await
        .fails(404, "no_route");
    let wrong = serve.http.send("GET /v1/campaigns/c/pause").await;
    assert_eq!(wrong.fails(405, "wrong_method").headers["allow"], "POST");
}

#[tokio::test]
async fn bodies_heads_and_batches_are_taken_up_to_their_limits() {
    let (_redis, serve) = start(&[]).await;
    let http = &serve.http;
    http.send(CREATE).await.is(201);
    let padded = |bytes: usize| format!("POST /v1/counters/n/add {{}}{}", " ".repeat(bytes - 2));
    http.send(&padded(64 * KIB)).await.is(200);
    http.send(&padded(64 * KIB + 1))
        .await
        .fails(413, "too_large");

    for (route, limit) in [
        ("campaigns/c/batch", 8 * MIB),
        ("flights/f/claims/a/publish", 32 * MIB),
    ] {
        let unsent = format!(
            "POST /v1/{route} HTTP/1.1\r\ncontent-length: {}\r\n\r\n",
            limit + 1
        );
        assert!(http.raw(&unsent).await.starts_with("HTTP/1.1 413"));
    }
    // A client that reads only once it has sent everything still gets its answer.
    let head = "POST /v1/counters/n/add HTTP/1.1\r\ntransfer-encoding: chunked";
    let chunked = format!(
        "{head}\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n",
        8 * MIB,
        " ".repeat(8 * MIB)
    );
    assert!(http.raw(&chunked).await.starts_with("HTTP/1.1 413"));
    let long_head = format!(
        "GET /healthz HTTP/1.1\r\nx: {}\r\n\r\n",
        "x".repeat(64 * KIB)
    );
    assert!(http.raw(&long_head).await.starts_with("HTTP/1.1 431"));
    let with_cookies = http.with("cookie", &"x".repeat(15 * KIB));
    with_cookies.send("GET /healthz").await.is(200);

    let batch = |count| {
        let operations = vec![json!({ "op": "show", "order": "none" }); count];
        format!(
            "POST /v1/campaigns/c/batch {}",
            json!({ "operations": operations })
        )
    };
    http.send(&batch(10_000))
        .await
        .has("/results/9999/status", 404);
    http.send(&batch(10_001)).await.fails(413, "too_large");
}

#[tokio::test]
async fn large_bodies_share_a_bounded_memory() {
    let (_redis, serve) = start(&[]).await;
    let http = &serve.http;
    let head = format!(
        "POST /v1/flights/f/claims/a/publish HTTP/1.1\r\ncontent-length: {}\r\n\r\n",
        32 * MIB
    );
    let all_but_a_byte = [head.into_bytes(), vec![b' '; 32 * MIB - 1]].concat();
    let mut stalled = Vec::new();
    for _ in 0..8 {
        let mut stream = TcpStream::connect(&http.address).await.unwrap();
        // A node that has refused a body does not go on reading it for long.
        let _ = stream.write_all(&all_but_a_byte).await;
        stalled.push(stream);
    }
    let large = format!("POST /v1/campaigns/c/batch x{}", " ".repeat(MIB));
    // Whichever body asks for memory last is refused, and that may be one of the stalled.
    let is_refused = |stream: &TcpStream| {
        !(stream.try_read(&mut [0])).is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock)
    };
    eventually(async || {
        let reply = http.try_send(&large).await;
        reply.is_some_and(|reply| reply.json["code"] == "overloaded")
            || stalled.iter().any(is_refused)
    })
    .await;
    http.send("POST /v1/counters/n/add {}").await.is(200);
    drop(stalled);
    eventually(async || {
        http.try_send(&large)
            .await
            .is_some_and(|reply| reply.status == 400)
    })
    .await;
}

#[tokio::test]
async fn an_answer_that_leaves_a_body_unread_says_that_the_connection_ends() {
    let (_redis, serve) = start(&[]).await;
    for (line, length) in [
        ("POST /nowhere", 2),
        ("POST /healthz", 2),
        ("POST /v1/counters/n/add?by=1", 2),
        ("POST /v1/counters/%FE/add", 2),
        ("POST /v1/counters/n/add", MIB),
    ] {
        let head = format!("{line} HTTP/1.1\r\ncontent-length: {length}\r\n\r\n");
        let answer = serve.http.raw(&head).await;
        assert!(answer.contains("connection: close"), "{line}: {answer}");
    }
    for line in [
        "GET /nowhere",
        "POST /v1/counters/n/add {",
        "POST /v1/counters/n/add {}",
    ] {
        let headers = serve.http.send(line).await.headers;
        assert!(!headers.contains_key("connection"), "{line}");
    }
}

#[tokio::test]
async fn a_connection_past_the_limit_is_refused_until_another_closes() {
    let (_redis, serve) = start(&["--max-connections", "2"]).await;
    let [first, second, third] = [(); 3].map(|()| Http::to(&serve.http.address));
    first.send("GET /healthz").await.is(200);
    second.send("GET /healthz").await.is(200);
    let refusal = third.raw("GET /healthz HTTP/1.1\r\n\r\n").await;
    assert!(refusal.starts_with("HTTP/1.1 503") && refusal.contains(r#""code":"overloaded""#));
    drop(first);
    let is_served = async || {
        third
            .try_send("GET /healthz")
            .await
            .is_some_and(|it| it.status == 200)
    };
    eventually(is_served).await;
}

#[tokio::test]
async fn waiters_are_refused_before_they_fill_the_connections() {
    let (_redis, serve) = start(&["--max-connections", "40"]).await;
    let fresh = || Http::to(&serve.http.address);
    let grant = fresh()
        .send(r#"PUT /v1/locks/l/leases/h {"lease_ms":600000}"#)
        .await;
    fresh()
        .send(r#"PUT /v1/flights/f/claims/h {"lease_ms":600000}"#)
        .await
        .is(201);
    let wait = |n| format!(r#"PUT /v1/locks/l/leases/{n} {{"wait_ms":900000,"lease_ms":600000}}"#);
    for n in 0..24 {
        let http = fresh();
        tokio::spawn(async move { http.try_send(&wait(n)).await });
    }
    queued(&serve.http, 24).await;

    for line in [wait(24), "PUT /v1/flights/f/claims/w".into()] {
        let refusal = fresh().send(&line).await;
        assert_eq!(
            refusal.fails(503, "overloaded").headers["connection"],
            "close"
        );
    }
    let fence = json!({ "fence": grant.json["fence"] });
    fresh()
        .send(&format!("POST /v1/locks/l/leases/h/renew {fence}"))
        .await
        .is(200);
    fresh().send("GET /healthz").await.is(200);
    // What need not wait is served as ever.
    fresh()
        .send(r#"PUT /v1/locks/free/leases/a {"wait_ms":900000}"#)
        .await
        .is(200);
    fresh()
        .send("PUT /v1/locks/l/leases/try")
        .await
        .fails(409, "not_acquired");
    queued(&serve.http, 24).await;
}

#[tokio::test]
async fn a_large_value_reaches_each_reader_whole_with_the_life_that_it_has_left() {
    let (_redis, serve) = start(&[]).await;
    let http = &serve.http;
    let value = "\"票\n".repeat(20 * KIB);
    let lead = http
        .send(r#"PUT /v1/flights/f/claims/a {"lease_ms":600000}"#)
        .await;
    let body = json!({ "generation": lead.json["generation"], "value": value, "ttl_ms": 600_000 });
    http.send(&format!("POST /v1/flights/f/claims/a/publish {body}"))
        .await
        .is(200);
    for line in ["GET /v1/flights/f", "PUT /v1/flights/f/claims/b"] {
        let got = http.send(line).await;
        got.is(200)
            .has("/value", &*value)
            .has("/generation", body["generation"].clone());
        assert!((500_000..600_000).contains(&got.json["expires_in_ms"].as_u64().unwrap()));
    }
}
