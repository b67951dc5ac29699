use boxoffice::Error;
use boxoffice::lock::{Election, Leader};
use testbed::{Cluster, Proxy, soon};

use super::*;

#[tokio::test]
async fn candidates_lead_in_order_and_a_watcher_hears_of_each() {
    let (node, clients) = clients::<3>(FOREVER).await;
    let [first, second, watcher] = clients.map(|client| client.election("boss"));
    assert_eq!(watcher.leader().await, Ok(None));
    let (leader, lead) = tokio::join!(watcher.changed(None), first.lead("节点 1\0"));
    let (leader, lead) = (leader.unwrap().unwrap(), lead.unwrap());
    assert_eq!((&*leader.value, leader.term), ("节点 1\0", lead.fence()));

    let next = queue_up(&second.candidate("")).await;
    assert_eq!(watcher.leader().await, Ok(Some(leader.clone())));
    lead.release().await.unwrap();
    let successor = watcher.changed(Some(leader.term)).await.unwrap().unwrap();
    let lead = soon(next).await.unwrap();
    assert_eq!((&*successor.value, successor.term), ("", lead.fence()));
    assert!(successor.term > leader.term);

    drop(lead);
    assert_eq!(soon(watcher.changed(Some(successor.term))).await, Ok(None));
    assert_eq!(node.keys().await, ["boxoffice:locks:{all}:floor"]);
    let too_long = first.lead("x".repeat(4_097)).await;
    assert!(matches!(too_long, Err(Error::Invalid(_))));
}

#[tokio::test]
async fn a_leader_that_is_cut_off_hears_of_it_before_another_leads() {
    let (node, [near]) = clients(LEASE).await;
    let proxy = Proxy::start(&node).await;
    let far = connect(&proxy.url()).await.election("boss").lease(LEASE);
    let lead = far.lead("far").await.unwrap();
    let next = queue_up(&near.election("boss").candidate("near")).await;
    proxy.black_hole();
    let _next = soon(next).await.unwrap();
    assert!(!lead.is_valid());
    let leader = near.election("boss").leader().await.unwrap().unwrap();
    assert_eq!(leader.value, "near");
}

/// Starts a watcher, and returns once it has looked.
async fn watch(node: &Node, election: &Election, term: Option<i64>) -> JoinHandle<Option<Leader>> {
    let (election, before) = (election.clone(), node.script_calls().await);
    let watcher = tokio::spawn(async move { election.changed(term).await.unwrap() });
    eventually(async || node.script_calls().await > before).await;
    watcher
}

/// Watches a leader come, so that the client has subscribed and Redis has the scripts.
async fn start_watching(election: &Election) {
    let (leader, lead) = tokio::join!(election.changed(None), async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        election.lead("").await.unwrap()
    });
    assert!(leader.unwrap().is_some());
    lead.release().await.unwrap();
}

#[tokio::test]
async fn a_watcher_does_not_poll_and_every_kind_of_change_is_pushed() {
    let (node, [client, other]) = clients(FOREVER).await;
    let (boss, watcher) = (client.election("boss"), other.election("boss"));
    let told = async |watcher: JoinHandle<Option<Leader>>| soon(watcher).await.unwrap();
    start_watching(&watcher).await;

    let watching = watch(&node, &watcher, None).await;
    let before = node.script_calls().await;
    tokio::time::sleep(Duration::from_millis(400)).await;
    assert!(node.script_calls().await <= before + 2);
    let lead = boss.lead("first").await.unwrap();
    assert_eq!(told(watching).await.unwrap().value, "first");

    let watching = watch(&node, &watcher, Some(lead.fence())).await;
    client.lock("boss").break_holder().await.unwrap();
    assert_eq!(told(watching).await, None);
    lead.release().await.unwrap_or_default();

    let plain = client.lock("boss").acquire().await.unwrap();
    let next = queue_up(&boss.candidate("second")).await;
    let watching = watch(&node, &watcher, None).await;
    drop(plain);
    let leader = told(watching).await.unwrap();
    assert_eq!(leader.value, "second");

    let watching = watch(&node, &watcher, Some(leader.term)).await;
    drop(next.await);
    assert_eq!(told(watching).await, None);
}

#[tokio::test]
async fn a_watcher_hears_of_a_dead_leader_and_of_what_it_missed_while_it_was_cut_off() {
    let (node, [client]) = clients(FOREVER).await;
    let proxy = Proxy::start(&node).await;
    let watcher = connect(&proxy.url()).await.election("boss").lease(FOREVER);
    start_watching(&watcher).await;

    let watching = watch(&node, &watcher, None).await;
    proxy.cut_subscribers();
    let boss = client.election("boss").lease(LEASE);
    let lead = boss.lead("mortal").await.unwrap();
    assert!(soon(watching).await.unwrap().is_some());
    client.stop_renewing_locks();
    assert_eq!(soon(watcher.changed(Some(lead.fence()))).await, Ok(None));
}

#[tokio::test]
async fn a_watcher_hears_of_leaders_on_every_shard() {
    let cluster = Cluster::start(0).await;
    let client = connect(&cluster.url()).await;
    for name in ["a", "b", "c", "{座位}"] {
        soon(start_watching(&client.election(name).lease(FOREVER))).await;
    }
}
