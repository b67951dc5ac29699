//! Metrics and logs.

use rustix::process::Signal;
use serde_json::Value;
use testbed::eventually;

use super::node::segment;
use super::{ADMIN, CREATE, deduct, start, start_with_tokens};

#[tokio::test]
async fn metrics_and_logs_count_outcomes_and_name_no_subject_id_or_secret() {
    let (_redis, serve) = start_with_tokens(&["--log", "debug"]).await;
    let http = serve.http.bearing(ADMIN);
    http.send(CREATE).await.is(201);
    http.send(&deduct("private-1", "private", 1500))
        .await
        .is(201);
    http.send(&deduct("private-2", "private", 1500))
        .await
        .is(409);
    let batch = r#"POST /v1/campaigns/c/batch {"operations":[
        {"op":"deduct","order":"private-3","subject":"private","amount":1},
        {"op":"deduct","order":"private-4","subject":"private","amount":1}]}"#;
    http.send(batch).await.is(200);
    http.send("GET /v1/campaigns/c/subjects/private")
        .await
        .is(200);
    http.send("GET /v1/campaigns/private").await.is(404);
    http.send("GET /private").await.is(404);
    http.send("PUT /v1/locks/private/leases/private")
        .await
        .is(200);

    let budget = r#"boxoffice_campaign_available{campaign="c",measure="amount"} 98500"#;
    eventually(async || http.send("GET /metrics").await.text.contains(budget)).await;
    let metrics = http.send("GET /metrics").await;
    for series in [
        r#"boxoffice_http_requests_total{route="deduct",outcome="created"} 1"#,
        r#"boxoffice_http_requests_total{route="deduct",outcome="limit_reached"} 1"#,
        r#"boxoffice_http_request_duration_seconds_count{route="deduct"} 2"#,
        r#"boxoffice_order_operations_total{operation="deduct",outcome="subject.orders"} 3"#,
        r#"boxoffice_batch_size_sum{batcher="campaign"} 4"#,
        r#"boxoffice_queue_depth{batcher="campaign"} 0"#,
    ] {
        metrics.mentions(series);
    }
    let log = serve.end(Signal::TERM).await.stderr;
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .any(|line| line["route"] == "show_subject" && line["token"] == "值班")
    );
    for text in [&metrics.text, &log] {
        assert!(!text.contains("private") && !text.contains(ADMIN), "{text}");
    }
}

#[tokio::test]
async fn budgets_are_reported_for_the_hundred_newest_campaigns_under_any_name() {
    let (_redis, serve) = start(&[]).await;
    let odd = [r#"a"b"#, r#"a\"b"#, r"a\b", r"a\\b", "a\nb"].map(String::from);
    for name in (0..110).map(|number| number.to_string()).chain(odd) {
        let create = format!(r#"PUT /v1/campaigns/{} {{"limits":{{}}}}"#, segment(&name));
        serve.http.send(&create).await.is(201);
    }
    let scrape = async || serve.http.send("GET /metrics").await.text;
    let escaped = [r#"a\"b"#, r#"a\\\"b"#, r"a\\b", r"a\\\\b", r"a\nb"];
    eventually(async || {
        let text = scrape().await;
        text.matches("boxoffice_campaign_state{").count() == 100
            && escaped
                .iter()
                .all(|name| text.contains(&format!(r#"{{campaign="{name}","#)))
    })
    .await;
}
