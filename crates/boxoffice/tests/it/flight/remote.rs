//! Callers who take each step themselves, through any client.

use boxoffice::Error;
use futures_util::future::join_all;

use super::*;

async fn two_nodes() -> (Node, Flight, Flight) {
    let node = Node::start().await;
    let (one, two) = (flight_at(&node.url()).await, flight_at(&node.url()).await);
    (node, one, two)
}

#[tokio::test]
async fn each_step_may_be_repeated_through_another_client() {
    let (_node, one, two) = two_nodes().await;
    let first = lead(&one, "a").await;
    assert_eq!(lead(&two, "a").await.generation, first.generation);
    assert_eq!(
        two.remote("b").claim(Duration::ZERO).await,
        Ok(Claim::Pending)
    );
    assert!(two.remote("a").renew(first.generation).await.unwrap() > Some(HOUR / 2));
    for flight in [&one, &two] {
        assert_eq!(
            flight.remote("a").fail(first.generation, "no").await,
            Ok(true)
        );
    }
    let second = lead(&one, "b").await;
    assert!(publish(&two, "b", &second, 7).await);
    assert!(publish(&one, "b", &second, 8).await);
    let claim = one.remote("a").claim(Duration::MAX).await;
    assert!(matches!(claim, Ok(Claim::Ready(got)) if got.value == "7"));
}

#[tokio::test]
async fn only_the_current_leader_can_renew_publish_or_fail() {
    let (_node, one, two) = two_nodes().await;
    let lapsed = lead(&one.clone().lease(BRIEF), "a").await;
    let current = lead(&two, "b").await;
    for (id, lead) in [("a", &lapsed), ("a", &current), ("b", &lapsed)] {
        assert_eq!(one.remote(id).renew(lead.generation).await, Ok(None));
        assert!(!publish(&one, id, lead, 1).await);
        assert_eq!(one.remote(id).fail(lead.generation, "no").await, Ok(false));
    }
    assert!(publish(&two, "b", &current, 2).await);
    assert!(!publish(&one, "a", &lapsed, 1).await);
    assert_eq!(one.get::<u32>().await.unwrap().unwrap().value, 2);
}

#[tokio::test]
async fn renewals_end_at_the_attempt_time() {
    let (_node, one, _) = two_nodes().await;
    let lead = lead(&one.clone().attempt_time(BRIEF), "a").await;
    assert!(lead.valid_for <= BRIEF);
    eventually(async || one.remote("a").renew(lead.generation).await == Ok(None)).await;
    assert!(!publish(&one, "a", &lead, 1).await);
}

#[tokio::test]
async fn the_leader_of_the_last_attempt_hears_its_own_error_cut_short() {
    let (_node, one, _) = two_nodes().await;
    for _ in 0..3 {
        let generation = lead(&one, "a").await.generation;
        one.remote("a")
            .fail(generation, &"票".repeat(1000))
            .await
            .unwrap();
    }
    let error = Error::LoadFailed("票".repeat(682));
    assert_eq!(one.remote("a").claim(HOUR).await, Err(error));
}

#[tokio::test]
async fn three_silent_leaders_end_the_wait_with_an_error() {
    let (node, one, two) = two_nodes().await;
    let one = one.lease(BRIEF);
    lead(&one, "a").await;
    lead(&one, "b").await;
    lead(&one.lease(6 * BRIEF), "c").await;
    let waiter = two.remote("d");
    let (claim, ()) = tokio::join!(soon(waiter.claim(HOUR)), watched_by(&node, 2));
    assert_eq!(
        claim,
        Err(Error::LoadFailed("the leader went silent".into()))
    );
}

#[tokio::test]
async fn callers_who_are_between_two_requests_get_the_last_error() {
    let (_node, one, two) = two_nodes().await;
    for id in ["a", "b", "c"] {
        let generation = lead(&one, id).await.generation;
        let claim = one.remote("waiter").claim(Duration::ZERO).await;
        assert_eq!(claim, Ok(Claim::Pending));
        one.remote(id).fail(generation, id).await.unwrap();
    }
    let all_get_the_error = async || {
        for id in ["waiter", "a", "b", "c"] {
            let claim = two.remote(id).claim(Duration::ZERO).await;
            assert_eq!(claim, Err(Error::LoadFailed("c".into())), "{id}");
        }
    };
    all_get_the_error().await;
    lead(&one, "newcomer").await;
    all_get_the_error().await;
}

#[tokio::test]
async fn a_caller_who_is_between_two_requests_gets_a_value_with_no_life() {
    let (_node, one, two) = two_nodes().await;
    let generation = lead(&one, "a").await.generation;
    let claim = one.remote("waiter").claim(Duration::ZERO).await;
    assert_eq!(claim, Ok(Claim::Pending));
    let fleeting = Loaded::new("7", Duration::ZERO);
    one.remote("a").publish(generation, fleeting).await.unwrap();

    let claim = soon(two.remote("waiter").claim(HOUR)).await;
    assert!(matches!(claim, Ok(Claim::Ready(got)) if got.value == "7"));
    lead(&two, "newcomer").await;
}

#[tokio::test]
async fn a_claim_is_forgotten_a_minute_after_the_lease() {
    let (node, one, _) = two_nodes().await;
    lead(&one, "a").await;
    let left = node.query(&["TTL", "boxoffice:flight:{k}:claim:a"]).await;
    assert!((HOUR / 2..HOUR + HOUR / 50).contains(&Duration::from_secs(left)));
}

#[tokio::test]
async fn a_thousand_remote_callers_have_one_leader() {
    let (_node, one, two) = two_nodes().await;
    let flights = [one, two];
    let caller = async |n: usize| {
        let (id, flight) = (n.to_string(), &flights[n % 2]);
        match flight.remote(&id).claim(HOUR).await.unwrap() {
            Claim::Lead(lead) => usize::from(publish(flight, &id, &lead, 7).await),
            Claim::Ready(got) if got.value == "7" => 0,
            other => panic!("{other:?}"),
        }
    };
    let leaders = soon(join_all((0..1000).map(caller))).await;
    assert_eq!(leaders.iter().sum::<usize>(), 1);
}
