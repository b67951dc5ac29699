use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use futures_util::future::try_join_all;
use testbed::{Proxy, eventually, soon};
use tokio::task::JoinSet;

use super::*;

const CROWD: usize = 100_000;

/// On a busy machine a crowd's steps outlast the usual timeout, and a leave that times out is lost.
async fn connect_patiently(url: &str) -> Client {
    let client = Client::builder(url).timeout(Duration::from_secs(60));
    client.lease(FOREVER).connect().await.unwrap()
}

/// Has each caller take the lock once, and checks that fences rise.
async fn stampede(lock: &Lock, callers: usize) {
    let last = Arc::new(AtomicI64::new(0));
    let mut tasks = JoinSet::new();
    for _ in 0..callers {
        let (lock, last) = (lock.clone(), Arc::clone(&last));
        tasks.spawn(async move {
            let guard = lock.acquire().await.unwrap();
            assert!(last.swap(guard.fence(), Ordering::SeqCst) < guard.fence());
        });
    }
    assert_eq!(tasks.join_all().await.len(), callers);
}

#[tokio::test]
async fn script_calls_for_each_grant_do_not_grow_with_the_crowd() {
    let node = Node::start().await;
    let client = connect_patiently(&node.url()).await;
    let lock = client.lock("seats");
    lock.acquire().await.unwrap().release().await.unwrap();
    for callers in [1, 10, 100, 1_000, 10_000, CROWD] {
        let before = node.script_calls().await;
        stampede(&lock.clone().window(Duration::from_secs(1)), callers).await;
        client.close().await;
        let calls = node.script_calls().await - before;
        until_free(&lock).await;
        assert!(calls <= 20 + callers as u64 / 100, "{calls} for {callers}");
    }
}

#[tokio::test]
async fn one_client_holds_and_renews_a_hundred_thousand_locks() {
    let node = Node::start().await;
    let client = connect(&node.url()).await;
    // An unoptimised build on a busy machine needs longer for a round of renewals.
    let lease = Duration::from_secs(45);
    let mut guards = Vec::new();
    for first in (0..CROWD).step_by(2_000) {
        let locks = (first..first + 2_000).map(|index| client.lock(index.to_string()).lease(lease));
        guards.extend(
            try_join_all(locks.map(async |lock| lock.acquire().await))
                .await
                .unwrap(),
        );
    }
    let last = guards.last().unwrap();
    let first_end = last.valid_until();
    eventually(async || last.valid_until() > first_end).await;
    assert!(guards.iter().all(Guard::is_valid));
}

#[tokio::test]
async fn waiting_on_ten_thousand_names_takes_no_more_connections() {
    let node = Node::start().await;
    let proxy = Proxy::start(&node).await;
    let holder = connect_patiently(&node.url()).await;
    let waiter = connect_patiently(&proxy.url()).await;
    let locks =
        |client: &Client| Vec::from_iter((0..10_000).map(|index| client.lock(index.to_string())));
    let mut guards = Vec::new();
    for some in locks(&holder).chunks(2_000) {
        guards.extend(try_join_all(some.iter().map(Lock::acquire)).await.unwrap());
    }
    let mut waiters = JoinSet::new();
    for (index, lock) in locks(&waiter).into_iter().enumerate() {
        waiters.spawn(async move { lock.acquire().await.map(drop) });
        if index % 2_000 == 1_999 {
            until_waiting(&holder.lock(index.to_string()), 1).await;
        }
    }
    assert!(proxy.connections() <= 4);
    drop(guards);
    assert!(soon(waiters.join_all()).await.iter().all(Result::is_ok));
}
