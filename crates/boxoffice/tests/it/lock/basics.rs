use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use boxoffice::Error;
use futures_util::future::join_all;
use testbed::{Cluster, Node, Proxy, Replicated, eventually, soon};

use super::*;

const FLOOR: &str = "boxoffice:locks:{all}:floor";

#[tokio::test]
async fn a_release_pushes_the_lock_to_the_next_client() {
    let (node, [first, second]) = contenders(FOREVER).await;
    let guard = first.acquire().await.unwrap();
    let waiter = queue_up(&second).await;
    assert!(!waiter.is_finished());

    let (fence, calls) = (guard.fence(), node.script_calls().await);
    guard.release().await.unwrap();
    let next = soon(waiter).await.unwrap();
    assert!(next.fence() > fence);
    assert_eq!(node.script_calls().await, calls + 1, "only the release");
}

#[tokio::test]
async fn turns_are_served_in_order_also_past_the_front_of_the_queue() {
    let (_node, locks) = contenders::<3>(FOREVER).await;
    let mut guard = locks[0].acquire().await.unwrap();
    let mut waiters = Vec::new();
    for index in 0..50 {
        waiters.push(queue_up(&locks[index * index % 3]).await);
    }
    for cancelled in [40, 20, 3] {
        waiters.remove(cancelled).abort();
    }
    until_waiting(&locks[0], 47).await;

    for waiter in waiters {
        let fence = guard.fence();
        assert!(!waiter.is_finished());
        drop(guard);
        guard = soon(waiter).await.unwrap();
        assert!(guard.fence() > fence);
    }
}

#[tokio::test]
async fn callers_within_a_window_share_a_turn() {
    let (_node, [lock]) = contenders(FOREVER).await;
    let lock = lock.window(Duration::from_secs(1));
    drop(lock.acquire().await.unwrap());
    let fences = join_all((0..5).map(|_| async { lock.acquire().await.unwrap().fence() })).await;
    assert_eq!(fences, Vec::from_iter(fences[0]..fences[0] + 5));
}

#[tokio::test]
async fn a_caller_after_the_window_does_not_overtake_another_client() {
    let (_node, [first, second]) = contenders(FOREVER).await;
    let guard = first.acquire().await.unwrap();
    let other = queue_up(&second).await;
    // The time that passes is the subject of this test.
    tokio::time::sleep(Duration::from_millis(6)).await;
    let late = tokio::spawn(async move { first.acquire().await.unwrap() });
    until_waiting(&second, 2).await;

    drop(guard);
    let fence = soon(other).await.unwrap().fence();
    assert!(soon(late).await.unwrap().fence() > fence);
}

#[tokio::test]
async fn try_and_timed_acquire_give_up_and_leave_nothing() {
    let (_node, [first, second]) = contenders(FOREVER).await;
    let guard = first.try_acquire().await.unwrap().unwrap();
    for lock in [&first, &second] {
        assert!(lock.try_acquire().await.unwrap().is_none());
        let wait = Duration::from_millis(30);
        assert!(lock.acquire_timeout(wait).await.unwrap().is_none());
    }
    until_waiting(&first, 0).await;

    drop(guard);
    let again = first.acquire_timeout(Duration::ZERO).await.unwrap();
    again.unwrap().release().await.unwrap();
    assert!(
        second
            .acquire_timeout(Duration::MAX)
            .await
            .unwrap()
            .is_some()
    );
}

#[tokio::test]
async fn max_hold_tells_the_holder_before_the_lock_passes_on() {
    let (_node, [first, second]) = contenders(LEASE).await;
    let stuck = first
        .max_hold(Duration::from_millis(200))
        .acquire()
        .await
        .unwrap();
    let next = soon(second.acquire()).await.unwrap();
    assert!(!stuck.is_valid());
    assert!(matches!(stuck.release().await, Err(Error::LockLost(_))));
    assert_eq!(
        second.status().await.unwrap().holder.unwrap().fence,
        next.fence()
    );
}

#[tokio::test]
async fn a_broken_lock_tells_its_holder_and_waits_for_it_to_let_go() {
    let (_node, [first, second]) = contenders(FOREVER).await;
    assert!(!second.break_holder().await.unwrap());
    let guard = first.acquire().await.unwrap();
    let waiter = queue_up(&second).await;

    assert!(second.break_holder().await.unwrap());
    soon(guard.lost()).await;
    let status = second.status().await.unwrap();
    let holder = status.holder.unwrap();
    assert_eq!((holder.fence, holder.broken), (guard.fence(), true));
    assert!(holder.owner.ends_with(&format!(":{}", std::process::id())));
    assert!(!waiter.is_finished());

    drop(guard);
    assert!(soon(waiter).await.unwrap().is_valid());
}

#[tokio::test]
async fn run_returns_the_output_or_drops_the_work_when_the_lock_is_lost() {
    let (_node, [lock]) = contenders(FOREVER).await;
    assert!(lock.run(async |fence| fence).await.unwrap() > 0);
    let broken = lock.run(async |_| {
        lock.break_holder().await.unwrap();
        pending::<()>().await;
    });
    assert!(matches!(soon(broken).await, Err(Error::LockLost(_))));
    until_free(&lock).await;
}

#[tokio::test]
async fn close_sends_the_releases_of_dropped_guards() {
    let (node, [other]) = contenders(FOREVER).await;
    let proxy = Proxy::start(&node).await;
    let client = connect(&proxy.url()).await;
    let guard = client.lock("seats").lease(FOREVER).acquire().await.unwrap();
    let mut release = proxy.delay_next_request("seats");
    drop(guard);
    let mut close = pin!(client.close());
    tokio::select! {
        () = &mut close => panic!("closed before the release was sent"),
        () = release.sprung() => release.release(),
    }
    close.await;
    assert!(other.try_acquire().await.unwrap().is_some());
}

#[tokio::test]
async fn a_held_lock_has_no_ttl_and_a_free_one_leaves_only_a_floor_that_expires() {
    let (node, [lock]) = contenders(FOREVER).await;
    let ttl = async |key| node.query::<i64>(&["PTTL", key]).await;
    let guard = lock.acquire().await.unwrap();
    assert_eq!(ttl("boxoffice:lock:{seats}:queue").await, -1);
    guard.release().await.unwrap();
    assert_eq!(node.keys().await, [FLOOR]);
    assert!(ttl(FLOOR).await > 0);
}

#[tokio::test]
async fn fences_rise_while_the_clock_is_behind_the_last_number() {
    let (node, [first, second]) = contenders(FOREVER).await;
    let in_the_year_2100: i64 = 4_102_444_800_000_000;
    node.run(&["SET", FLOOR, &in_the_year_2100.to_string()])
        .await;
    let mut fences = Vec::new();
    for _ in 0..2 {
        let guard = first.acquire().await.unwrap();
        fences.push(guard.fence());
        guard.release().await.unwrap();

        let (guard, waiter) = (first.acquire().await.unwrap(), queue_up(&second).await);
        fences.push(guard.fence());
        drop(guard);
        let guard = soon(waiter).await.unwrap();
        fences.push(guard.fence());
        guard.release().await.unwrap();
    }
    assert_eq!(
        fences,
        Vec::from_iter((1..=6).map(|n| (in_the_year_2100 + n) << 11))
    );
}

#[tokio::test]
async fn bad_names_and_options_change_nothing() {
    let node = Node::start().await;
    let client = connect(&node.url()).await;
    for lock in [
        client.lock(""),
        client.lock("x".repeat(257)),
        client.lock("a").lease(Duration::from_millis(99)),
        client.lock("a").lease(Duration::MAX),
        client.lock("a").window(Duration::MAX),
        client.lock("a").max_hold(Duration::ZERO),
    ] {
        assert!(matches!(lock.acquire().await, Err(Error::Invalid(_))));
    }
    assert!(node.keys().await.is_empty());
}

#[tokio::test]
async fn a_lock_of_a_newer_format_is_refused_alone() {
    let node = Node::start().await;
    node.run(&["SET", "boxoffice:lock:{new}:queue", "\u{2}"])
        .await;
    let client = connect(&node.url()).await;
    let (new, old) = (client.lock("new"), client.lock("old"));
    let (refused, granted) = tokio::join!(new.acquire(), old.acquire());
    assert!(matches!(refused, Err(Error::Incompatible(_))));
    assert!(matches!(new.status().await, Err(Error::Incompatible(_))));
    assert!(granted.is_ok());
}

#[tokio::test]
async fn a_grant_is_on_the_replica_before_it_is_given() {
    let mut servers = Replicated::start(1).await;
    let lock = connect(&servers.url()).await.lock("seats");
    let has_it = async |node: &Node| {
        node.query::<bool>(&["EXISTS", "boxoffice:lock:{seats}:queue"])
            .await
    };
    servers.replicas[0].freeze();
    let mut acquire = pin!(lock.acquire());
    tokio::select! {
        early = &mut acquire => panic!("answered without the replica: {early:?}"),
        () = async {
            eventually(async || has_it(&servers.primary).await).await;
            tokio::time::sleep(Duration::from_millis(200)).await;
        } => {}
    }
    servers.replicas[0].thaw();
    let _guard = acquire.await.unwrap();
    assert!(has_it(&servers.replicas[0]).await);
}

#[tokio::test]
async fn locks_of_any_name_spread_over_a_cluster() {
    let cluster = Cluster::start(0).await;
    let (first, second) = (connect(&cluster.url()).await, connect(&cluster.url()).await);
    let mut guards = Vec::new();
    for name in ["a", "b", "c", "{}", "}{", "{a}", "%7Ba%7D", "座位/42"] {
        let guard = first.lock(name).lease(FOREVER).acquire().await.unwrap();
        let waiter = queue_up(&second.lock(name).lease(FOREVER)).await;
        drop(guard);
        guards.push(soon(waiter).await.unwrap());
    }
    for node in &cluster.nodes {
        eventually(async || !node.keys().await.is_empty()).await;
    }
}
