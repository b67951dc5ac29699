use std::path::Path;

use boxoffice_local::{Error, Server, find};
use redis::{Commands, Connection};
use testbed::{Child, Node, Parent, eventually};

fn connect(url: &str) -> Connection {
    redis::Client::open(url).unwrap().get_connection().unwrap()
}

#[tokio::test]
async fn a_data_folder_has_one_owner_and_survives_its_kill() {
    if let Some(mut parent) = Parent::of_this_process() {
        let server = Server::durable(&parent.args[0]).await.unwrap();
        parent.say(server.url());
        parent.hear().await;
        return;
    }
    let root = tempfile::tempdir().unwrap();
    for name in ["短 \"$x\" #1?%".to_owned(), "long".repeat(50)] {
        let dir = root.path().join(name);
        assert!(matches!(find(&dir), Err(Error::NotRunning(_))));

        let mut owner = Child::spawn(&[dir.to_str().unwrap()]);
        let url = owner.hear().await;
        assert_eq!(find(&dir).unwrap(), url);
        assert!(matches!(Server::durable(&dir).await, Err(Error::InUse(_))));
        let () = connect(&url).set("seat", 42).unwrap();

        owner.kill().await;
        eventually(async || find(&dir).is_err()).await;
        let server = Server::durable(&dir).await.unwrap();
        assert_eq!(connect(&server.url()).get("seat"), Ok(42));
    }
}

#[tokio::test]
async fn even_a_frozen_server_ends_with_its_owner_and_leaves_nothing() {
    if let Some(mut parent) = Parent::of_this_process() {
        let mut node = Node::start().await;
        node.freeze();
        parent.say(node.port());
        parent.say(node.dir().display());
        parent.hear().await;
        return;
    }
    let mut owner = Child::spawn(&[]);
    let port: u16 = owner.hear().await.parse().unwrap();
    let dir = owner.hear().await;
    let is_taken = || std::net::TcpListener::bind(("127.0.0.1", port)).is_err();
    assert!(is_taken() && Path::new(&dir).exists());

    owner.kill().await;
    eventually(async || !is_taken() && !Path::new(&dir).exists()).await;
}

#[test]
fn a_server_outlives_the_thread_that_started_it() {
    let start =
        || tokio::runtime::Runtime::new()?.block_on(async { Ok(Server::temporary().await) });
    let started: std::io::Result<_> = std::thread::spawn(start).join().unwrap();
    let server = started.unwrap().unwrap();
    assert_eq!(connect(&server.url()).incr("seat", 1), Ok(1));

    let dir = server.dir().to_owned();
    drop(server);
    assert!(!dir.exists());
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why() {
    let error = Server::loopback(&["no-such-setting 1"]).await.unwrap_err();
    assert!(error.to_string().contains("no-such-setting"), "{error}");
}
