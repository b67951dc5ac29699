//! The console, as an operator uses it in a browser.

use rustix::process::Signal;
use serde_json::json;
use testbed::eventually;

use super::browser::Browser;
use super::node::{Serve, segment};
use super::{ADMIN, CREATE, READ, deduct, start, start_with_tokens};
use crate::run::Cli;

const MARKUP: &str = "<img src=x onerror=alert(1)>/周五";

#[tokio::test]
async fn an_operator_signs_in_watches_a_sale_and_steers_it() {
    let (redis, serve) = start_with_tokens(&[]).await;
    let other = Serve::start(&Cli::on(redis.url()), &[]).await;
    let (shop, browser) = (&other.http, Browser::start().await);
    shop.send(CREATE).await.is(201);

    browser.open(&serve.http, "/").await;
    let sign_in = async |secret| browser.fill("#token", &format!("{secret}\n")).await;
    sign_in("not-a-token-that-it-knows").await;
    browser.sees("#sign-in-error", "does not know").await;
    sign_in(READ).await;
    browser.sees("#tiles", "¥1,000.00").await;
    browser
        .awaits("document.querySelector('#pause').disabled")
        .await;
    browser.click("#sign-out").await;
    sign_in(ADMIN).await;
    browser.sees("#caller", "值班").await;

    // These go through the other node.
    shop.send(&deduct("a", "ann", 1505)).await.is(201);
    shop.send(&deduct("b", "ann", 1)).await.is(409);
    browser.sees("#tiles", "¥984.95").await;
    browser.sees("#reasons", "subject.orders").await;
    browser
        .awaits("document.querySelectorAll('#pace polyline').length == 2")
        .await;
    let falls = "((line) => line[0].y < line[line.length - 1].y)";
    browser
        .awaits(&format!(
            "{falls}(document.querySelector('#burn polyline').points)"
        ))
        .await;

    browser
        .awaits("!document.querySelector('#pause').disabled")
        .await;
    browser.click("#pause").await;
    browser.click("#dismiss").await;
    shop.send("GET /v1/campaigns/c").await.has("/state", "open");
    for (button, state) in [("#pause", "paused"), ("#resume", "open")] {
        browser.click(button).await;
        browser.fill("#reason", "a test\n").await;
        browser.sees("#state", state).await;
    }
    browser.click("#top-up").await;
    browser.fill("[name=amount]", "0.295").await;
    browser
        .awaits("document.querySelector('#confirm').disabled")
        .await;
    browser.fill("[name=amount]", "0.29").await;
    browser.sees("#effect", "from ¥1,000.00 to ¥1,000.29").await;
    browser.fill("#reason", "more\n").await;
    browser.sees("#tiles", "¥985.24").await;
    let journal = shop.send("GET /v1/campaigns/c/journal?after=2").await;
    journal
        .has("/entries/0/kind", "paused")
        .has("/entries/0/reason", "a test");
    journal
        .has("/entries/2/amount", 29)
        .has("/entries/2/actor", "值班");

    serve.end(Signal::TERM).await.exits(0);
    browser.sees("#trouble", "not up to date").await;
    assert_eq!(browser.faults().await, [json!(null); 0]);
}

#[tokio::test]
async fn text_stays_text_and_a_page_of_another_origin_gets_nowhere() {
    let (redis, serve) = start(&[]).await;
    let (http, browser) = (&serve.http, Browser::start().await);
    browser.open(http, "/").await;
    browser.sees("#empty", "No campaigns yet").await;
    let campaign = format!("/v1/campaigns/{}", segment(MARKUP));
    http.send(&format!(r#"PUT {campaign} {{"limits":{{}}}}"#))
        .await
        .is(201);
    let order = json!({ "subject": MARKUP, "amount": 7 });
    http.send(&format!("PUT {campaign}/orders/%FF.. {order}"))
        .await
        .is(201);

    browser.open(http, "/").await;
    browser.sees("#name", MARKUP).await;
    browser.sees("nav", MARKUP).await;
    let heading = "document.querySelector('#name').textContent";
    assert_eq!(browser.evaluate(heading).await, MARKUP);
    browser.fill("#wanted", "none\n").await;
    browser.sees("#found", "has no order").await;
    browser.fill("#wanted", "..\n").await;
    browser.sees("#found", "granted").await;
    browser.click("#found .link").await;
    browser.sees("#found", &format!("{MARKUP}\nhas 7")).await;
    assert_eq!(
        browser.evaluate("document.images.length").await,
        1,
        "only the logo"
    );

    let background = "getComputedStyle(document.body).backgroundColor";
    browser.prefer("light").await;
    let light = browser.evaluate(background).await;
    browser.prefer("dark").await;
    assert_ne!(browser.evaluate(background).await, light);
    let loaded = "performance.getEntriesByType('resource')";
    browser
        .awaits(&format!(
            "{loaded}.every((it) => it.name.startsWith(location.origin))"
        ))
        .await;
    assert_eq!(browser.faults().await, [json!(null); 0]);

    let elsewhere = Serve::start(&Cli::on(redis.url()), &[]).await;
    browser.open(&elsewhere.http, "/healthz").await;
    let url = format!("http://{}{campaign}/close", http.address);
    browser
        .evaluate(&format!(
            "fetch('{url}', {{ method: 'POST', mode: 'no-cors' }}).catch(String)"
        ))
        .await;
    let refusal = r#"{route="close",outcome="cross_origin"} 1"#;
    eventually(async || http.send("GET /metrics").await.text.contains(refusal)).await;
    http.send(&format!("GET {campaign}"))
        .await
        .has("/state", "open");
}
