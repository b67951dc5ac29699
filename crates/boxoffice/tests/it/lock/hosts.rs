//! What a host such as a JVM needs: labels, and an end to renewals.

use boxoffice::Error;
use boxoffice::lock::Mode;
use futures_util::future::join_all;
use testbed::soon;

use super::*;

async fn label_of_holder(lock: &Lock) -> Option<String> {
    lock.status().await.unwrap().holder?.label
}

#[tokio::test]
async fn a_label_of_any_length_is_shown_and_leaves_nothing() {
    let (node, [lock]) = contenders(FOREVER).await;
    for (label, shown) in [
        ("t 1".into(), "t 1".into()),
        ("a\0\x1b\nb".into(), "ab".into()),
        ("线".repeat(100), "线".repeat(66)),
    ] {
        let guard = lock
            .clone()
            .label(String::as_str(&label))
            .acquire()
            .await
            .unwrap();
        let holder = lock.status().await.unwrap().holder.unwrap();
        assert!(holder.owner.ends_with(&format!(":{}", std::process::id())));
        assert_eq!(holder.label, Some(shown));
        guard.release().await.unwrap();
    }
    assert_eq!(node.keys().await, ["boxoffice:locks:{all}:floor"]);
}

#[tokio::test]
async fn the_label_follows_the_lock_from_caller_to_caller_of_one_turn() {
    let (_node, [lock]) = contenders(LEASE).await;
    let lock = lock.window(Duration::from_secs(1));
    let (first, second) = (lock.clone().label("x".repeat(99)), lock.clone().label("y"));
    first.acquire().await.unwrap().release().await.unwrap();
    let first = first.acquire().await.unwrap();
    let (_held, ()) = tokio::join!(biased; second.acquire(), async { drop(first) });
    eventually(async || label_of_holder(&lock).await.as_deref() == Some("y")).await;
}

#[tokio::test]
async fn once_renewal_stops_a_guard_lasts_out_its_lease_and_can_be_released() {
    let (_node, [host, other]) = clients(LEASE).await;
    let kept = host.lock("kept").acquire().await.unwrap();
    let released = host
        .lock("released")
        .lease(FOREVER)
        .acquire()
        .await
        .unwrap();
    let waiter = host.lock("released");
    let waiter = tokio::spawn(async move { waiter.acquire().await });
    until_waiting(&other.lock("released"), 1).await;

    host.stop_renewing_locks();
    assert!(released.is_valid());
    assert!(matches!(
        soon(waiter).await.unwrap(),
        Err(Error::NotApplied(_))
    ));
    released.release().await.unwrap();
    assert!(!is_busy(&other.lock("released")).await);

    let later = host.lock("later").acquire().await.unwrap();
    let first_end = later.valid_until();
    let _next = soon(other.lock("kept").acquire()).await.unwrap();
    assert!(!kept.is_valid());
    eventually(async || later.valid_until() > first_end).await;
}

#[tokio::test]
async fn callers_whose_steps_share_a_batch_each_keep_their_own_options() {
    let (node, [client]) = clients(FOREVER).await;
    // Neighbours are alike in some options and differ in others, and some share a lock.
    let options = |index: u32| {
        let name = (index - index % 5 / 4).to_string();
        let label = (index / 2 % 3)
            .to_string()
            .repeat(1 + index as usize / 4 % 2 * 60);
        let is_shared = index % 5 > 2;
        (name, label, FOREVER * (1 + index / 3 % 2), is_shared)
    };
    let acquire = async |index| {
        let (name, label, lease, is_shared) = options(index);
        let lock = client.lock(name).label(label).lease(lease);
        let lock = if is_shared { lock.shared() } else { lock };
        lock.window(Duration::ZERO).acquire().await.unwrap()
    };
    let guards = join_all((0..60).map(acquire)).await;

    for (index, guard) in (0..).zip(&guards) {
        let (name, label, lease, is_shared) = options(index);
        let holders = client.lock(name).status().await.unwrap().holders;
        let turn = holders.iter().find(|turn| turn.fence == guard.fence());
        let turn = turn.unwrap();
        assert_eq!(turn.label, Some(label));
        assert_eq!(turn.mode == Mode::Shared, is_shared);
        assert!((lease - FOREVER / 2..=lease).contains(&turn.expires_in));
    }
    for released in join_all(guards.into_iter().map(Guard::release)).await {
        released.unwrap();
    }
    assert_eq!(node.keys().await, ["boxoffice:locks:{all}:floor"]);
}
