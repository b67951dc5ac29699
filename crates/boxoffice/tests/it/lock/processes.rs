use std::future::pending;
use std::time::Duration;

use futures_util::future::join_all;
use redis::AsyncCommands;
use testbed::{Child, Parent, eventually, soon};

use super::*;

const PROCESSES: usize = 3;
const CALLERS: usize = 16;
const ROUNDS: usize = 20;

/// Adds to a counter with a read and a write, and says each value with its fence.
async fn count_under_the_lock(parent: &Parent) {
    let url = &parent.args[0];
    let client = connect(url).await;
    let redis = redis::Client::open(url.as_str()).unwrap();
    let patient = redis::AsyncConnectionConfig::new().set_response_timeout(None);
    let redis = redis
        .get_multiplexed_async_connection_with_config(&patient)
        .await
        .unwrap();
    join_all((0..CALLERS).map(async |_| {
        for _ in 0..ROUNDS {
            let guard = client.lock("seats").acquire().await.unwrap();
            let value: Option<usize> = redis.clone().get("count").await.unwrap();
            let value = value.unwrap_or(0) + 1;
            let () = redis.clone().set("count", value).await.unwrap();
            parent.say(format!("{value} {}", guard.fence()));
        }
    }))
    .await;
    client.close().await;
}

#[tokio::test]
async fn processes_exclude_each_other_and_fences_rise() {
    if let Some(parent) = Parent::of_this_process() {
        return count_under_the_lock(&parent).await;
    }
    let node = Node::start().await;
    let children = (0..PROCESSES).map(|_| Child::spawn(&[&node.url()]).finish());
    let mut grants: Vec<(usize, i64)> = (join_all(children).await.iter().flatten())
        .map(|line| line.split_once(' ').unwrap())
        .map(|(value, fence)| (value.parse().unwrap(), fence.parse().unwrap()))
        .collect();
    grants.sort_unstable();
    let values = grants.iter().map(|&(value, _)| value);
    assert!(values.eq(1..=PROCESSES * CALLERS * ROUNDS));
    assert!(grants.is_sorted_by(|earlier, later| earlier.1 < later.1));
}

#[tokio::test]
async fn processes_are_served_in_the_order_that_they_asked() {
    if let Some(mut parent) = Parent::of_this_process() {
        let client = connect(&parent.args[0]).await;
        loop {
            let ticket = parent.hear().await;
            let lock = client.lock("seats").lease(FOREVER);
            tokio::spawn(async move {
                Parent::tell(format!(
                    "{} {ticket}",
                    lock.acquire().await.unwrap().fence()
                ));
            });
        }
    }
    let (node, [lock]) = contenders(FOREVER).await;
    let guard = lock.acquire().await.unwrap();
    let mut children = [(); PROCESSES].map(|()| Child::spawn(&[&node.url()]));
    let askers = [0, 1, 0, 2, 2, 1, 0];
    for (ticket, &asker) in askers.iter().enumerate() {
        children[asker].say(ticket).await;
        until_waiting(&lock, ticket as u64 + 1).await;
        // Just over the default window.
        tokio::time::sleep(Duration::from_millis(6)).await;
    }
    drop(guard);

    let mut served = Vec::new();
    for asker in askers {
        served.push(children[asker].hear().await);
    }
    served.sort();
    let tickets = served.iter().map(|line| line.split_once(' ').unwrap().1);
    assert!(
        tickets.eq(["0", "1", "2", "3", "4", "5", "6"]),
        "{served:?}"
    );
}

/// Takes the lock, and queues 1,000 more callers, each in a turn of its own.
async fn crowd(parent: &Parent) {
    let lock = connect(&parent.args[0]).await.lock("seats");
    let lock = lock.lease(LEASE).window(Duration::ZERO);
    let _guard = lock.acquire().await.unwrap();
    join_all((0..1_000).map(|_| lock.acquire())).await;
    pending().await
}

#[tokio::test]
async fn a_killed_holder_and_a_thousand_killed_waiters_cost_one_lease() {
    if let Some(parent) = Parent::of_this_process() {
        return crowd(&parent).await;
    }
    // The living never renew here, so nothing but the dead turns' expiry can wake them.
    let (node, [lock]) = contenders(FOREVER).await;
    let mut child = Child::spawn(&[&node.url()]);
    until_waiting(&lock, 1_000).await;
    let waiters = [queue_up(&lock).await, queue_up(&lock).await];
    child.kill().await;

    // Redis's clock says when the dead expire, so a slow machine cannot fail this.
    let status = lock.status().await.unwrap();
    let mut dead = status
        .holder
        .iter()
        .chain(&status.queue)
        .filter(|turn| turn.expires_in < FOREVER / 2);
    assert!(dead.all(|turn| turn.expires_in <= LEASE));
    let [first, second] = waiters;
    let guard = soon(first).await.unwrap();
    assert_eq!(lock.status().await.unwrap().waiting, 1);
    drop(guard);
    soon(second).await.unwrap().release().await.unwrap();
    assert_eq!(node.keys().await.len(), 1);
}

#[tokio::test]
async fn a_sweep_removes_what_a_crash_left_and_nothing_else() {
    if let Some(parent) = Parent::of_this_process() {
        return crowd(&parent).await;
    }
    let node = Node::start().await;
    let client = connect(&node.url()).await;
    let live = client.lock("other").acquire().await.unwrap();
    let mut child = Child::spawn(&[&node.url()]);
    until_waiting(&client.lock("seats"), 1_000).await;
    child.kill().await;

    let mut swept = 0;
    eventually(async || {
        swept += client.sweep_locks().await.unwrap();
        swept == 1_001
    })
    .await;
    assert_eq!(node.keys().await.len(), 2);
    let holder = client.lock("other").status().await.unwrap().holder;
    assert_eq!(holder.unwrap().fence, live.fence());
}

#[tokio::test]
async fn a_frozen_holder_wakes_to_find_the_lock_lost() {
    if let Some(mut parent) = Parent::of_this_process() {
        let lock = connect(&parent.args[0]).await.lock("seats").lease(LEASE);
        let guard = lock.acquire().await.unwrap();
        parent.say(guard.fence());
        parent.hear().await;
        parent.say(guard.is_valid());
        return parent.say(guard.release().await.unwrap_err().code());
    }
    let (node, [lock]) = contenders(FOREVER).await;
    let mut child = Child::spawn(&[&node.url()]);
    let stale: i64 = child.hear().await.parse().unwrap();
    child.freeze();
    let guard = soon(lock.acquire()).await.unwrap();
    assert!(guard.fence() > stale);

    child.thaw();
    child.say("go on").await;
    assert_eq!(child.finish().await, ["false", "lock_lost"]);
    assert_eq!(
        lock.status().await.unwrap().holder.unwrap().fence,
        guard.fence()
    );
}
