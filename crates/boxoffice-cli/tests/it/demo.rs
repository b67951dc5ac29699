//! The demo, with a small crowd.

use rustix::process::Signal;
use testbed::{Cluster, Node, Sentinel, eventually};

use crate::run::Cli;
use crate::running::Running;

#[tokio::test]
async fn it_sells_audits_and_races_on_a_private_redis() {
    let ran = Cli::without_redis().run("demo --orders 1000").await;
    ran.exits(0).says("a private Redis").says("1,000 orders,");
    ran.says("✓ that is within the budget of ¥10,000.00")
        .says("SETNX spin lock");
    assert_eq!(ran.stdout.matches('✓').count(), 8, "{}", ran.stdout);
}

#[tokio::test]
async fn it_leaves_the_users_redis_as_it_was() {
    let node = Node::with(&[
        "appendonly no",
        "user shop on >pw ~shop-demo-* &shop-demo-* +@all",
    ])
    .await;
    node.run(&["SET", "shop:mine", "1"]).await;
    let cli = Cli::on(format!("redis://shop:pw@127.0.0.1:{}", node.port()));
    let report = cli
        .run("demo --orders 1000 --namespace shop --json")
        .await
        .exits(0)
        .json();
    for figure in ["repeats", "granted", "refused", "cancelled"] {
        assert!(report["sale"][figure].as_u64().unwrap() > 0, "{report}");
    }
    let race = report["race"].as_array().unwrap();
    let methods: Vec<_> = race.iter().map(|standing| &standing["method"]).collect();
    assert_eq!(methods, ["spin_lock", "fair_lock", "budget"]);
    assert_eq!(node.keys().await, ["shop:mine"]);
}

#[tokio::test]
async fn it_runs_on_a_cluster_and_leaves_no_key() {
    let cluster = Cluster::start(0).await;
    let url = cluster.url().replace("redis:", "redis+cluster:");
    Cli::on(url).run("demo --orders 1000").await.exits(0);
    assert_eq!(cluster.keys().await, [""; 0]);
}

#[tokio::test]
async fn it_runs_on_the_primary_that_sentinels_name_and_leaves_no_key() {
    let set = Sentinel::start(1).await;
    Cli::on(set.url()).run("demo --orders 1000").await.exits(0);
    assert_eq!(set.nodes[0].keys().await, [""; 0]);
}

#[tokio::test]
async fn an_interrupted_demo_sweeps_up() {
    let node = Node::start().await;
    let demo = Running::start(&mut Cli::on(node.url()).command(&["demo"]));
    eventually(async || node.script_calls().await > 20).await;
    demo.signal(Signal::INT);
    demo.finish().await.exits(130);
    assert_eq!(node.keys().await, [""; 0]);
}
