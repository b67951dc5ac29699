use testbed::{Cluster, Network, Node, Replicated, Sentinel, eventually};

#[tokio::test]
async fn a_restart_keeps_the_data_unless_it_is_empty() {
    let mut node = Node::start().await;
    node.run(&["SET", "seat", "1"]).await;
    node.restart().await;
    assert_eq!(node.keys().await, ["seat"]);
    assert_eq!(node.command_counts().await["keys"], 1);
    node.restart_empty().await;
    assert!(node.keys().await.is_empty());
}

#[tokio::test]
async fn replicas_follow() {
    let set = Replicated::start(2).await;
    set.primary.run(&["SET", "seat", "1"]).await;
    eventually(async || set.replicas[1].keys().await == ["seat"]).await;
}

#[tokio::test]
async fn sentinels_replace_an_isolated_primary_that_clients_still_reach() {
    let network = Network::default();
    let set = Sentinel::on(&network, 1, &[]).await;
    network.isolate(&set.nodes[0]);
    eventually(async || set.primary().await == 1).await;
    assert!(set.nodes[0].is_primary().await);
}

#[tokio::test]
async fn a_cluster_replaces_an_isolated_primary_and_takes_it_back() {
    let network = Network::default();
    let cluster = Cluster::on(&network, 1, &[]).await;
    network.isolate(&cluster.nodes[0]);
    eventually(async || cluster.nodes[3].is_primary().await).await;
    assert!(cluster.nodes[0].is_primary().await);
    network.heal();
    eventually(async || !cluster.nodes[0].is_primary().await).await;
}

#[tokio::test]
async fn a_slot_moves_with_its_keys() {
    let cluster = Cluster::start(0).await;
    let from = cluster.owner("seat").await;
    cluster.nodes[from].run(&["SET", "seat", "1"]).await;
    let to = (from + 1) % 3;
    cluster.move_slot("seat", to).await;
    assert_eq!(cluster.nodes[to].keys().await, ["seat"]);
}
