//! Ten thousand callers in four real processes.

use futures_util::future::{join_all, select_all};
use testbed::{Child, Parent};
use tokio::sync::watch;

use super::*;

const LEASE: Duration = Duration::from_secs(3);

/// Runs 2,500 callers. Their loader says "load", and returns once the parent has said anything.
async fn run_callers(mut parent: Parent) {
    let flight = flight_at(&parent.args[0]).await.lease(LEASE);
    let (finish, may_finish) = watch::channel(false);
    let loader = move || {
        let mut may_finish = may_finish.clone();
        async move {
            Parent::tell("load");
            may_finish.wait_for(|&may| may).await?;
            Ok(Loaded::new(std::process::id(), HOUR))
        }
    };
    tokio::spawn(async move {
        parent.hear().await;
        finish.send_replace(true);
    });
    let got = join_all((0..2500).map(|_| flight.get_or_load(loader.clone()))).await;
    let mut generations: Vec<_> = got.into_iter().map(|got| got.unwrap().generation).collect();
    generations.dedup();
    Parent::tell(format!("{generations:?}"));
}

/// Starts the four, and returns the leader and the others once all are waiting.
async fn start_four(node: &Node) -> (Child, Vec<Child>) {
    let mut children: Vec<_> = (0..4).map(|_| Child::spawn(&[&node.url()])).collect();
    let leader = take_leader(&mut children).await;
    watched_by(node, 4).await;
    (leader, children)
}

async fn take_leader(children: &mut Vec<Child>) -> Child {
    let hearing = children.iter_mut().map(|child| Box::pin(child.hear()));
    let (said, index, others) = select_all(hearing).await;
    drop(others);
    assert_eq!(said, "load");
    children.remove(index)
}

/// Requires that the children load nothing more, and that all their callers get the stored value.
async fn all_agree(node: &Node, children: Vec<Child>) {
    let said = join_all(children.into_iter().map(Child::finish)).await;
    let stored = flight_at(&node.url()).await.get_bytes().await.unwrap();
    let expected = format!("[{}]", stored.unwrap().generation);
    assert!(said.iter().all(|lines| *lines == [&*expected]), "{said:?}");
}

#[tokio::test]
async fn they_cause_exactly_one_load() {
    if let Some(parent) = Parent::of_this_process() {
        return run_callers(parent).await;
    }
    let node = Node::start().await;
    let (mut leader, mut all) = start_four(&node).await;
    leader.say("finish").await;
    all.push(leader);
    all_agree(&node, all).await;
    let scripts = node.script_calls().await;
    assert!(scripts < 200, "{scripts} calls for 10,000 callers");
}

#[tokio::test]
async fn they_cause_exactly_two_loads_when_the_first_leader_is_killed() {
    if let Some(parent) = Parent::of_this_process() {
        return run_callers(parent).await;
    }
    let node = Node::start().await;
    let (mut leader, mut rest) = start_four(&node).await;
    leader.kill().await;
    let mut successor = take_leader(&mut rest).await;
    successor.say("finish").await;
    rest.push(successor);
    all_agree(&node, rest).await;
}

#[tokio::test]
async fn a_frozen_leader_that_finishes_late_overwrites_nothing() {
    if let Some(parent) = Parent::of_this_process() {
        return run_callers(parent).await;
    }
    let node = Node::start().await;
    let (mut leader, mut rest) = start_four(&node).await;
    leader.freeze();
    let mut successor = take_leader(&mut rest).await;
    successor.say("finish").await;
    rest.push(successor);
    all_agree(&node, rest).await;
    leader.say("finish").await;
    leader.thaw();
    let flight = flight_at(&node.url()).await;
    let before = flight.get::<u32>().await.unwrap().unwrap().value;
    all_agree(&node, vec![leader]).await;
    assert_eq!(flight.get::<u32>().await.unwrap().unwrap().value, before);
}
