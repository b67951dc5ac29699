use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use boxoffice::Client;
use testbed::{Node, Replicated, Sentinel};

use super::{assert_says, buy, open_sale};
use crate::conformance::documented_acl;

#[tokio::test]
async fn a_wrong_or_missing_password_is_named_but_not_shown() {
    let node = Node::start().await;
    node.run(&["CONFIG", "SET", "requirepass", "p@ss/w:rd%"])
        .await;
    let url = |login: &str| node.url().replacen("://", &format!("://{login}"), 1);
    for (login, cause) in [
        ("", "NOAUTH"),
        (":hunter2@", "WRONGPASS"),
        ("nobody:hunter2@", "WRONGPASS"),
    ] {
        let error = Client::connect(&url(login)).await.unwrap_err();
        assert_says(&error, "not_applied", &[cause]);
        assert!(!format!("{error:?}").contains("hunter2"), "{error}");
    }
    buy(&open_sale(&url(":p%40ss%2Fw%3Ard%25@")).await, "a")
        .await
        .unwrap();
}

#[tokio::test]
async fn a_replica_is_not_taken_for_a_primary() {
    let set = Replicated::start(1).await;
    let error = Client::connect(&set.replicas[0].url()).await.unwrap_err();
    assert_says(&error, "not_applied", &["is a replica"]);
}

#[tokio::test]
async fn a_url_of_the_wrong_kind_or_service_is_explained() {
    let set = Sentinel::start(0).await;
    let (sentinel, server) = (set.sentinels[0].url(), set.nodes[0].url());
    for (url, cause) in [
        (set.url() + "-typo", "No such master"),
        (sentinel, "redis+sentinel://"),
        (
            server.replace("redis:", "redis+sentinel:") + "/main",
            "not a Sentinel",
        ),
        (
            server.replace("redis:", "redis+cluster:"),
            "cluster support disabled",
        ),
    ] {
        assert_says(
            &Client::connect(&url).await.unwrap_err(),
            "not_applied",
            &[cause],
        );
    }
}

fn commands_in_scripts(folder: &Path, found: &mut BTreeSet<String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            commands_in_scripts(&path, found);
        } else if path.extension().is_some_and(|kind| kind == "lua") {
            let source = fs::read_to_string(path).unwrap().replace('"', "'");
            let calls = source.split("call('").skip(1);
            found.extend(calls.map(|call| call.split('\'').next().unwrap().to_lowercase()));
        }
    }
}

#[test]
fn the_documented_acl_has_every_command_of_every_script() {
    let mut commands = BTreeSet::new();
    commands_in_scripts(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        &mut commands,
    );
    assert!(commands.contains("xadd"));
    let acl = documented_acl("boxoffice");
    commands.retain(|command| !acl.contains(&format!("+{command}").as_str()));
    assert!(
        commands.is_empty(),
        "add {commands:?} to docs/production.md and store/examine.rs"
    );
}
