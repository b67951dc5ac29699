//! Each refusal names its fix, changes nothing, and ends once the fix is made.

use std::time::{Duration, Instant};

use boxoffice::campaign::Refusal;
use boxoffice::{Loaded, Order, Outcome, Replicas};
use testbed::{Node, Proxy, Replicated, soon};

use super::{assert_says, buy, create, open_sale, patient};

const POLICIES: [&str; 8] = [
    "noeviction",
    "volatile-lru",
    "volatile-lfu",
    "volatile-random",
    "volatile-ttl",
    "allkeys-lru",
    "allkeys-lfu",
    "allkeys-random",
];

#[tokio::test]
async fn without_aof_no_campaign_is_created() {
    let node = Node::with(&["appendonly no"]).await;
    let client = patient(&node.url()).connect().await.unwrap();
    let error = create(&client).await.unwrap_err();
    assert_says(
        &error,
        "unsafe_server",
        &["appendonly yes", "--allow-volatile"],
    );
    assert!(node.keys().await.is_empty());

    let daring = patient(&node.url())
        .namespace("daring")
        .allow_volatile(true);
    create(&daring.connect().await.unwrap()).await.unwrap();
    node.run(&["CONFIG", "SET", "appendonly", "yes"]).await;
    create(&client).await.unwrap();
}

#[tokio::test]
async fn without_aof_a_restart_makes_no_second_holder() {
    const LEASE: Duration = Duration::from_secs(2);
    let mut node = Node::with(&["appendonly no"]).await;
    let lock = async |url: String| {
        patient(&url)
            .connect()
            .await
            .unwrap()
            .lock("seats")
            .lease(LEASE)
    };
    let first = soon(lock(node.url()).await.acquire()).await.unwrap();
    let restarted = Instant::now();
    node.restart_empty().await;
    let second = soon(lock(node.url()).await.acquire()).await.unwrap();
    assert!(restarted.elapsed() >= LEASE && !first.is_valid());
    assert!(second.fence() > first.fence());
}

#[tokio::test]
async fn a_restart_from_an_old_snapshot_suspends_the_campaign_and_fences_still_rise() {
    let mut node = Node::with(&["appendonly no"]).await;
    let client = patient(&node.url())
        .allow_volatile(true)
        .connect()
        .await
        .unwrap();
    let sale = create(&client).await.unwrap();
    let next_fence = async || {
        let guard = soon(client.lock("seats").acquire()).await.unwrap();
        let fence = guard.fence();
        guard.release().await.unwrap();
        fence
    };
    next_fence().await;
    node.run(&["SAVE"]).await;
    buy(&sale, "lost").await.unwrap();
    let forgotten = next_fence().await;

    node.restart().await;
    let outcome = sale.deduct(Order::new("next", 1)).await.unwrap();
    assert_eq!(outcome, Outcome::Refused(Refusal::Suspended));
    assert!(next_fence().await > forgotten);
}

#[tokio::test]
async fn where_any_key_can_be_evicted_only_flights_and_throttles_work() {
    let node = Node::with(&["maxmemory 1gb", "maxmemory-policy allkeys-lru"]).await;
    let client = patient(&node.url()).connect().await.unwrap();
    let fix = [
        "allkeys-lru",
        "maxmemory-policy noeviction",
        "--allow-volatile",
    ];
    assert_says(&create(&client).await.unwrap_err(), "unsafe_server", &fix);
    assert_says(
        &soon(client.lock("seats").acquire()).await.unwrap_err(),
        "unsafe_server",
        &fix,
    );
    assert!(node.keys().await.is_empty());

    let load = || async { Ok(Loaded::new(7, Duration::from_secs(60))) };
    assert_eq!(
        client
            .flight("token")
            .get_or_load(load)
            .await
            .unwrap()
            .value,
        7
    );
    assert_eq!(
        client.counter("texts").add(1).await.unwrap().added(),
        Some(1)
    );

    node.run(&["CONFIG", "SET", "maxmemory-policy", "noeviction"])
        .await;
    create(&client).await.unwrap();
}

#[tokio::test]
async fn a_full_server_neither_forgets_a_campaign_nor_writes_half_an_order() {
    for policy in POLICIES {
        let node = Node::start().await;
        let before = open_sale(&node.url()).await;
        buy(&before, "a").await.unwrap();
        node.run(&["CONFIG", "SET", "maxmemory-policy", policy])
            .await;
        node.run(&["CONFIG", "SET", "maxmemory", "1"]).await;

        let sale = patient(&node.url())
            .connect()
            .await
            .unwrap()
            .campaign("friday");
        let error = buy(&sale, "b").await.unwrap_err();
        let may_evict_it = policy.starts_with("allkeys");
        match may_evict_it {
            true => assert_says(&error, "unsafe_server", &[policy]),
            false => assert_says(&error, "not_applied", &["OOM"]),
        }

        node.run(&["CONFIG", "SET", "maxmemory", "0"]).await;
        if may_evict_it {
            assert!(
                buy(&sale, "b").await.is_err(),
                "{policy} refilled the budget"
            );
        } else {
            let audit = sale.verify().await.unwrap();
            assert_eq!(
                (audit.status.spent.orders, audit.replay.discrepancy_count()),
                (1, 0)
            );
            buy(&sale, "b").await.unwrap();
        }
    }
}

#[tokio::test]
async fn replicas_that_cannot_be_waited_for_are_refused_on_connecting() {
    let set = Replicated::start(1).await;
    let proxy = Proxy::start(&set.primary).await;
    proxy.block(&["WAIT"]);
    let error = patient(&proxy.url()).connect().await.unwrap_err();
    assert_says(&error, "unsafe_server", &["WAIT", "--replicas 0"]);

    let daring = patient(&proxy.url()).replicas(Replicas::Exactly(0));
    buy(
        &create(&daring.connect().await.unwrap()).await.unwrap(),
        "a",
    )
    .await
    .unwrap();
}
