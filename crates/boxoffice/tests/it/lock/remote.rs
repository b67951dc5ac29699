use std::time::Duration;

use boxoffice::Error;
use boxoffice::lock::RemoteAnswer;
use testbed::{eventually, soon};

use super::*;

const LONG: Duration = Duration::from_secs(600);

fn fence_of(answer: boxoffice::Result<RemoteAnswer>) -> i64 {
    match answer {
        Ok(RemoteAnswer::Granted { fence, .. }) => fence,
        other => panic!("not granted: {other:?}"),
    }
}

fn ask(lock: &Lock, id: &str) -> JoinHandle<boxoffice::Result<RemoteAnswer>> {
    let lease = lock.remote(id);
    tokio::spawn(async move { lease.acquire(LONG).await })
}

#[tokio::test]
async fn a_lease_is_repeated_renewed_and_released_through_any_client() {
    let (_node, [first, second]) = contenders(FOREVER).await;
    let fence = fence_of(first.remote("a").acquire(Duration::ZERO).await);
    assert_eq!(fence_of(second.remote("a").acquire(LONG).await), fence);
    assert_eq!(second.remote("a").renew(fence).await, Ok(FOREVER / 10 * 9));
    assert!(second.status().await.unwrap().holder.unwrap().remote);

    let waiter = ask(&first, "b");
    until_waiting(&first, 1).await;
    second.remote("a").release(fence).await.unwrap();
    assert!(fence_of(soon(waiter).await.unwrap()) > fence);
    assert!(matches!(
        first.remote("a").renew(fence).await,
        Err(Error::LockLost(_))
    ));
}

#[tokio::test]
async fn a_wrong_fence_neither_renews_nor_releases() {
    let (_node, [lock]) = contenders(FOREVER).await;
    let lease = lock.remote("a");
    let fence = fence_of(lease.acquire(LONG).await);
    assert!(matches!(
        lease.renew(fence / 2).await,
        Err(Error::LockLost(_))
    ));
    assert!(matches!(lease.release(0).await, Err(Error::Invalid(_))));
    lease.release(fence / 2).await.unwrap();
    lock.remote("b").release(fence).await.unwrap();
    assert!(lease.renew(fence).await.is_ok());
}

#[tokio::test]
async fn a_deadline_never_shortens() {
    let (_node, [lock]) = contenders(FOREVER).await;
    fence_of(lock.remote("a").acquire(LONG).await);
    fence_of(lock.clone().lease(LEASE).remote("a").acquire(LONG).await);
    assert!(lock.status().await.unwrap().holder.unwrap().expires_in > LEASE);
}

#[tokio::test]
async fn a_wait_that_ends_gives_up_the_place() {
    let (_node, [lock]) = contenders(FOREVER).await;
    let _guard = lock.acquire().await.unwrap();
    for wait in [Duration::ZERO, Duration::from_millis(20)] {
        assert_eq!(
            lock.remote("a").acquire(wait).await,
            Ok(RemoteAnswer::NotAcquired)
        );
        assert_eq!(lock.status().await.unwrap().waiting, 0);
    }
}

#[tokio::test]
async fn asking_again_keeps_the_place_and_not_asking_loses_it() {
    let (_node, [lock, other]) = contenders(LEASE).await;
    let guard = lock.clone().lease(FOREVER).acquire().await.unwrap();
    assert_eq!(
        lock.remote("a").acquire(LONG).await,
        Ok(RemoteAnswer::Queued)
    );
    let behind = queue_up(&lock.clone().lease(FOREVER)).await;
    guard.release().await.unwrap();

    let fence = fence_of(other.remote("a").acquire(LONG).await);
    assert!(soon(behind).await.unwrap().fence() > fence);
    assert!(matches!(
        other.remote("a").renew(fence).await,
        Err(Error::LockLost(_))
    ));
}

#[tokio::test]
async fn a_dropped_request_withdraws_only_itself() {
    for dropped in 0..2 {
        let (node, locks) = contenders::<2>(FOREVER).await;
        let guard = locks[0].acquire().await.unwrap();
        let mut requests = vec![ask(&locks[0], "a")];
        until_waiting(&locks[0], 1).await;
        let calls = node.script_calls().await;
        requests.push(ask(&locks[1], "a"));
        eventually(async || node.script_calls().await == calls + 1).await;

        requests.remove(dropped).abort();
        eventually(async || node.script_calls().await == calls + 2).await;
        drop(guard);
        assert!(fence_of(soon(requests.remove(0)).await.unwrap()) > 0);
    }
}

#[tokio::test]
async fn the_last_dropped_request_takes_the_turn_with_it() {
    let (_node, [lock]) = contenders(FOREVER).await;
    let _guard = lock.acquire().await.unwrap();
    let request = ask(&lock, "a");
    until_waiting(&lock, 1).await;
    request.abort();
    until_waiting(&lock, 0).await;
}

#[tokio::test]
async fn a_dropped_repeat_does_not_take_a_granted_lease_away() {
    let (node, [lock]) = contenders(FOREVER).await;
    let proxy = testbed::Proxy::start(&node).await;
    let client = connect(&proxy.url()).await;
    let fence = fence_of(lock.remote("a").acquire(LONG).await);

    let mut trap = proxy.delay_next_request("seats");
    let repeat = ask(&client.lock("seats"), "a");
    trap.sprung().await;
    repeat.abort();
    assert!(repeat.await.is_err());
    trap.release();
    client.close().await;
    assert!(lock.remote("a").renew(fence).await.is_ok());
}

#[tokio::test]
async fn a_request_that_failed_does_not_keep_the_turn_after_the_retry_gives_up() {
    let (node, [lock]) = contenders(FOREVER).await;
    let _guard = lock.acquire().await.unwrap();
    let proxy = testbed::Proxy::start(&node).await;
    // Too short for the join to be sent a second time.
    let hasty = Client::builder(proxy.url()).timeout(Duration::from_secs(1));
    let client = hasty.connect().await.unwrap();
    let mut trap = proxy.delay_next_request("seats");
    let failing = ask(&client.lock("seats").lease(FOREVER), "a");
    trap.sprung().await;
    // The join lands after its request has failed, and before the request is taken back.
    let mut behind = proxy.delay_next_request("seats");
    assert!(soon(failing).await.unwrap().is_err());
    behind.sprung().await;
    trap.release();
    until_waiting(&lock, 1).await;
    let calls = node.script_calls().await;
    behind.release();
    eventually(async || node.script_calls().await > calls).await;

    assert_eq!(
        lock.remote("a").acquire(Duration::ZERO).await,
        Ok(RemoteAnswer::NotAcquired)
    );
    assert_eq!(lock.status().await.unwrap().waiting, 0);
}

#[tokio::test]
async fn one_sweep_clears_several_long_dead_queues() {
    let node = Node::start().await;
    let client = connect(&node.url()).await;
    let locks = ["a", "b"].map(|name| client.lock(name).lease(Duration::from_millis(100)));
    let mut fences = Vec::new();
    for lock in &locks {
        fences.push(fence_of(
            lock.clone()
                .lease(FOREVER)
                .remote("head")
                .acquire(LONG)
                .await,
        ));
        let join = async |id: usize| lock.remote(id.to_string()).acquire(LONG).await.unwrap();
        futures_util::future::join_all((0..2_500).map(join)).await;
    }
    for (lock, fence) in locks.iter().zip(fences) {
        // Every waiter has asked for the last time, so after one lease all are dead.
        tokio::time::sleep(Duration::from_millis(100)).await;
        lock.remote("head").release(fence).await.unwrap();
    }
    assert!(client.sweep_locks().await.unwrap() > 2_000);
    assert!(node.keys().await.iter().all(|key| key.ends_with(":floor")));
}
