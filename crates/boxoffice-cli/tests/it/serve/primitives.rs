//! Locks, flights and throttles over HTTP.

use serde_json::json;
use testbed::eventually;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::{begin, queued, start};

#[tokio::test]
async fn a_lock_goes_to_its_waiters_in_order_with_rising_fences() {
    let (_redis, serve) = start(&[]).await;
    let http = &serve.http;
    let take = r#"PUT /v1/locks/l/leases/0 {"lease_ms":600000}"#;
    let mut grant = http.send(take).await;
    grant.is(200).has("/valid_ms", 540_000);
    http.send(take)
        .await
        .has("/fence", grant.json["fence"].clone());
    http.send("PUT /v1/locks/l/leases/x")
        .await
        .fails(409, "not_acquired");
    http.send(r#"PUT /v1/locks/l/leases/y {"wait_ms":20}"#)
        .await
        .fails(409, "not_acquired");

    let first = begin(
        http,
        r#"PUT /v1/locks/l/leases/1 {"wait_ms":900000,"lease_ms":600000}"#,
    );
    queued(http, 1).await;
    let second = begin(
        http,
        r#"PUT /v1/locks/l/leases/2 {"wait_ms":900000,"lease_ms":600000}"#,
    );
    queued(http, 2).await;
    for (id, next) in [first, second].into_iter().enumerate() {
        let fence = grant.json["fence"].as_str().unwrap().to_owned();
        let body = json!({ "fence": fence });
        http.send(&format!("POST /v1/locks/l/leases/{id}/release {body}"))
            .await
            .is(200);
        let late = http
            .send(&format!("POST /v1/locks/l/leases/{id}/renew {body}"))
            .await;
        late.fails(409, "lock_lost");
        grant = next.await.unwrap();
        let higher: i64 = grant.is(200).json["fence"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        assert!(higher > fence.parse().unwrap());
    }
    http.send("POST /v1/locks/l/break")
        .await
        .has("/broken", true);
    let renew = format!(
        "POST /v1/locks/l/leases/2/renew {}",
        json!({ "fence": grant.json["fence"] })
    );
    http.send(&renew).await.fails(409, "lock_lost");
}

#[tokio::test]
async fn a_long_wait_is_told_to_ask_again_and_a_dropped_one_leaves_the_queue() {
    let (_redis, serve) = start(&[]).await;
    let http = &serve.http;
    http.send(r#"PUT /v1/locks/l/leases/0 {"lease_ms":600000}"#)
        .await
        .is(200);

    let body = r#"{"wait_ms":900000,"lease_ms":600000}"#;
    let head = format!(
        "PUT /v1/locks/l/leases/1 HTTP/1.1\r\ncontent-length: {}",
        body.len()
    );
    let mut stream = TcpStream::connect(&http.address).await.unwrap();
    stream
        .write_all(format!("{head}\r\n\r\n{body}").as_bytes())
        .await
        .unwrap();
    queued(http, 1).await;
    drop(stream);
    queued(http, 0).await;

    let wait = http
        .send(r#"PUT /v1/locks/l/leases/2 {"wait_ms":900000,"lease_ms":300}"#)
        .await;
    wait.is(202).has("/state", "queued");
}

#[tokio::test]
async fn one_claim_leads_and_the_others_get_its_value() {
    let (_redis, serve) = start(&[]).await;
    let http = &serve.http;
    let act = async |what: &str, mut body: serde_json::Value, generation: &serde_json::Value| {
        body["generation"] = generation.clone();
        http.send(&format!("POST /v1/flights/f/{what} {body}"))
            .await
    };
    http.send("GET /v1/flights/f").await.fails(404, "not_found");
    let lead = http
        .send(r#"PUT /v1/flights/f/claims/a {"lease_ms":600000}"#)
        .await;
    let first = &lead.is(201).json["generation"];
    http.send(r#"PUT /v1/flights/f/claims/b {"wait_ms":0}"#)
        .await
        .is(202);
    act("claims/a/renew", json!({}), first).await.is(200);

    let successor = begin(http, r#"PUT /v1/flights/f/claims/b {"lease_ms":600000}"#);
    act("claims/a/fail", json!({ "message": "down" }), first)
        .await
        .is(200);
    let lead = successor.await.unwrap();
    let second = &lead.is(201).json["generation"];
    let late = act(
        "claims/a/publish",
        json!({ "value": "old", "ttl_ms": 9000 }),
        first,
    )
    .await;
    late.fails(409, "lead_lost");

    let follower = begin(http, "PUT /v1/flights/f/claims/c");
    act("claims/b/publish", json!({ "ttl_ms": 1 }), second)
        .await
        .fails(400, "invalid");
    let bytes = json!({ "value_base64": "/wA=", "ttl_ms": 600_000 });
    act("claims/b/publish", bytes, second).await.is(200);
    follower.await.unwrap().is(200).has("/value_base64", "/wA=");

    act("invalidate", json!({}), first)
        .await
        .has("/invalidated", false);
    act("invalidate", json!({}), second)
        .await
        .has("/invalidated", true);
    let lead = http.send("PUT /v1/flights/f/claims/d").await;
    let text = json!({ "value": "令牌", "ttl_ms": 600_000 });
    act("claims/d/publish", text, &lead.json["generation"])
        .await
        .is(200);
    http.send("GET /v1/flights/f").await.has("/value", "令牌");
}

#[tokio::test]
async fn throttles_refuse_and_say_when_to_retry() {
    let (_redis, serve) = start(&[]).await;
    let send = async |line: &str| serve.http.send(line).await;
    send(r#"PUT /v1/gates/g/entries/a {"period_ms":600000}"#)
        .await
        .is(201);
    send(r#"PUT /v1/gates/g/entries/a {"period_ms":600000}"#)
        .await
        .is(200);
    let shut = send(r#"PUT /v1/gates/g/entries/b {"period_ms":600000}"#).await;
    assert!(shut.fails(409, "gate_shut").json["retry_after_ms"].as_u64() > Some(500_000));

    send(r#"POST /v1/counters/n/add {"by":2,"id":"a"}"#)
        .await
        .is(200)
        .has("/value", 2);
    send(r#"POST /v1/counters/n/add {"by":2,"id":"a"}"#)
        .await
        .has("/replayed", true);
    send(r#"POST /v1/counters/n/add {"by":3,"id":"a"}"#)
        .await
        .fails(422, "conflict");
    send(r#"POST /v1/counters/n/add {"cap":2}"#)
        .await
        .fails(409, "cap_reached")
        .has("/value", 2);
    send("DELETE /v1/counters/n").await.is(200);
    send("GET /v1/counters/n").await.has("/value", 0);
    send(r#"POST /v1/counters/n/add {"period_ms":1}"#)
        .await
        .has("/value", 1);
    eventually(async || send("GET /v1/counters/n").await.json["value"] == 0).await;

    let take = r#"POST /v1/rates/r/take {"rate":1,"per_ms":3600000,"burst":3,"cost":2}"#;
    let allowed = send(take).await;
    assert_eq!(allowed.is(200).headers["ratelimit-limit"], "3");
    assert_eq!(allowed.headers["ratelimit-remaining"], "1");
    let refused = send(take).await;
    let millis = refused.fails(429, "rate_limited").json["retry_after_ms"]
        .as_u64()
        .unwrap();
    assert_eq!(
        refused.headers["retry-after"],
        millis.div_ceil(1000).to_string()
    );
    send(r#"POST /v1/rates/r/take {"rate":1,"per_ms":1,"cost":2}"#)
        .await
        .fails(409, "never_fits");
}
