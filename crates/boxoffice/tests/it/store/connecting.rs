use boxoffice::{Client, Error};
use testbed::{Cluster, Node, Replicated, Sentinel};

#[tokio::test]
async fn every_topology_answers() {
    let (node, replicated, sentinel, cluster) = tokio::join!(
        Node::start(),
        Replicated::start(1),
        Sentinel::start(1),
        Cluster::start(0)
    );
    let urls = [
        node.url(),
        node.socket_url(),
        replicated.url(),
        sentinel.url(),
        cluster.url(),
        cluster.nodes[0].url(),
    ];
    for url in urls {
        let client = Client::connect(&url).await.unwrap();
        assert_eq!(client.ping().await, Ok(()), "{url}");
    }
}

#[tokio::test]
async fn a_bad_url_is_refused_without_repeating_its_password() {
    for url in [
        "",
        "hunter2",
        "http://:hunter2@127.0.0.1",
        "redis://:hunter2@",
        "redis://:hunter2@127.0.0.1:port",
        "redis://:hunter2/x@127.0.0.1",
        "redis://user:1?hunter2@127.0.0.1",
        "redis+sentinel://:hunter2@127.0.0.1",
    ] {
        let error = Client::connect(url).await.unwrap_err();
        assert!(matches!(error, Error::Invalid(_)), "{url}: {error}");
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn a_missing_server_is_named() {
    let mut node = Node::start().await;
    node.kill();
    let error = Client::connect(&node.url()).await.unwrap_err();
    assert!(matches!(error, Error::NotApplied(_)));
    assert!(
        error.to_string().contains(&node.port().to_string()),
        "{error}"
    );
}
