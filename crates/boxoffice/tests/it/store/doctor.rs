use boxoffice::campaign::Note;
use boxoffice::doctor::{Finding, Level, Report};
use boxoffice::{Client, ClientBuilder, Replicas};
use futures_util::future::try_join_all;
use testbed::{Clock, Cluster, Node, Replicated, eventually, soon};

use super::{assert_says, buy, create, patient};
use crate::conformance::documented_acl;

async fn examine(builder: ClientBuilder) -> Report {
    builder.connect().await.unwrap().doctor().await
}

#[track_caller]
fn finding<'a>(report: &'a Report, node: &Node, check: &str) -> &'a Finding {
    let is_it = |found: &&Finding| node.url().ends_with(&found.server) && found.check == check;
    report
        .findings
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("{report:#?}"))
}

#[track_caller]
fn assert_advises(finding: &Finding, level: Level, advice: &str) {
    assert_eq!(finding.level, level, "{finding:?}");
    assert!(
        finding.advice.as_ref().unwrap().contains(advice),
        "{finding:?}"
    );
}

#[tokio::test]
async fn a_sound_set_up_passes_and_keeps_nothing_but_the_list_of_campaigns() {
    let set = Replicated::start(1).await;
    let report = examine(patient(&set.url())).await;
    for check in [
        "version",
        "persistence",
        "eviction",
        "memory",
        "clock",
        "replicas",
        "permissions",
    ] {
        assert_eq!(
            finding(&report, &set.primary, check).level,
            Level::Ok,
            "{report:#?}"
        );
    }
    eventually(async || set.primary.keys().await == ["boxoffice:index:{campaign}:names"]).await;
}

#[tokio::test]
async fn a_forgetful_server_is_a_problem_unless_that_is_allowed() {
    let node = Node::with(&[
        "appendonly no",
        "maxmemory 1gb",
        "maxmemory-policy allkeys-lru",
    ])
    .await;
    for (is_allowed, level) in [(false, Level::Problem), (true, Level::Warning)] {
        let report = examine(patient(&node.url()).allow_volatile(is_allowed)).await;
        assert_advises(
            finding(&report, &node, "persistence"),
            level,
            "appendonly yes",
        );
        assert_advises(finding(&report, &node, "eviction"), level, "noeviction");
        assert_advises(
            finding(&report, &node, "replicas"),
            Level::Warning,
            "add a replica",
        );
        assert_eq!(report.level(), level);
    }
}

#[tokio::test]
async fn turning_aof_on_fails_and_does_not_hang_if_its_file_cannot_be_written() {
    let node = Node::with(&["appendonly no"]).await;
    // Folders stand where Redis 6 and later versions put the file.
    for file in ["appendonly.aof", "appendonlydir/appendonly.aof.1.base.rdb"] {
        std::fs::create_dir_all(node.dir().join(file)).unwrap();
    }
    let client = patient(&node.url()).connect().await.unwrap();
    let error = soon(client.turn_on_aof()).await.unwrap_err();
    assert_says(&error, "not_applied", &["log"]);
    // Redis may now say that AOF is on, though it has no file.
    let findings = client.doctor().await.findings;
    let persistence = findings.iter().find(|found| found.check == "persistence");
    assert_eq!(persistence.unwrap().level, Level::Problem);
}

#[tokio::test]
async fn a_full_server_is_a_problem() {
    let node = Node::with(&["maxmemory 1"]).await;
    let report = examine(patient(&node.url())).await;
    assert_advises(
        finding(&report, &node, "memory"),
        Level::Problem,
        "maxmemory",
    );
}

#[tokio::test]
async fn replicas_are_counted_and_examined() {
    let set = Replicated::start(1).await;
    set.replicas[0]
        .run(&["CONFIG", "SET", "appendonly", "no"])
        .await;
    for (count, level) in [(0, Level::Warning), (2, Level::Problem)] {
        let report = examine(patient(&set.url()).replicas(Replicas::Exactly(count))).await;
        assert_advises(
            finding(&report, &set.primary, "replicas"),
            level,
            "--replicas",
        );
        assert_advises(
            finding(&report, &set.replicas[0], "persistence"),
            Level::Problem,
            "appendonly",
        );
    }
}

#[tokio::test]
async fn missing_permissions_are_named_with_the_documented_cure() {
    let node = Node::start().await;
    let acl = documented_acl("boxoffice");
    node.run(&[&acl[..], &["-xadd", "-zrem", "-scan", "resetchannels"]].concat())
        .await;
    let url = node.url().replacen("://", "://boxoffice:PASSWORD@", 1);
    let report = examine(patient(&url)).await;
    let finding = finding(&report, &node, "permissions");
    assert_eq!(
        finding.summary,
        "denied: PUBLISH, XADD, ZREM, SCAN, SUBSCRIBE"
    );
    let rules = acl
        .iter()
        .skip_while(|word| !word.starts_with('~'))
        .copied();
    assert!(
        finding
            .advice
            .as_ref()
            .unwrap()
            .ends_with(&rules.collect::<Vec<_>>().join(" "))
    );
}

#[tokio::test]
async fn a_dead_shard_does_not_hide_the_others() {
    let mut cluster = Cluster::start(0).await;
    cluster.nodes[1].kill();
    let report = examine(patient(&cluster.url()).timeout(super::BRIEF)).await;
    assert_advises(
        finding(&report, &cluster.nodes[1], "connection"),
        Level::Problem,
        "running",
    );
    assert_eq!(
        finding(&report, &cluster.nodes[2], "version").level,
        Level::Ok
    );
}

async fn advice_on(client: &Client, check: &str) -> Option<String> {
    let mut findings = client.doctor().await.findings.into_iter();
    let found = findings.find(|found| found.check == check)?;
    assert!(found.summary.contains("friday"), "{found:?}");
    found.advice
}

#[tokio::test]
async fn a_campaign_that_is_too_large_to_move_is_named() {
    let node = Node::with(&["cluster-enabled yes", "cluster-node-timeout 10"]).await;
    node.serve_all_slots().await;
    let client = patient(&node.url()).connect().await.unwrap();
    let sale = create(&client).await.unwrap();
    assert_eq!(advice_on(&client, "resharding").await, None);
    let ids: Vec<_> = (0..1_000).map(|id| id.to_string()).collect();
    try_join_all(ids.iter().map(|id| buy(&sale, id)))
        .await
        .unwrap();
    let advice = advice_on(&client, "resharding").await.unwrap();
    assert!(advice.ends_with("`cluster-node-timeout` to 32"), "{advice}");
}

#[tokio::test]
async fn a_campaign_that_sold_while_the_clock_was_ahead_is_named_with_its_cure() {
    let clock = Clock::create();
    let node = clock.node(&[]).await;
    let client = patient(&node.url()).connect().await.unwrap();
    let sale = create(&client).await.unwrap();
    clock.set_lead(86_400);
    buy(&sale, "a").await.unwrap();
    clock.set_lead(0);
    assert!(
        advice_on(&client, "campaign_clock")
            .await
            .unwrap()
            .contains("reset-clock")
    );
    let reset = sale.reset_clock(&Note::new("tester", "a test")).await;
    assert!(reset.unwrap().is_accepted());
    assert_eq!(advice_on(&client, "campaign_clock").await, None);
}
