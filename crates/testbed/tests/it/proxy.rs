use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, AsyncConnectionConfig, RedisResult};
use testbed::{Node, Proxy, eventually, soon};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

async fn connect(proxy: &Proxy) -> RedisResult<MultiplexedConnection> {
    let patient = AsyncConnectionConfig::new()
        .set_connection_timeout(None)
        .set_response_timeout(None);
    redis::Client::open(proxy.url())?
        .get_multiplexed_async_connection_with_config(&patient)
        .await
}

async fn add(proxy: &Proxy) -> RedisResult<u32> {
    connect(proxy).await?.incr("seat", 1).await
}

#[tokio::test]
async fn a_request_runs_although_its_reply_is_dropped() {
    let node = Node::start().await;
    let proxy = Proxy::start(&node).await;
    let mut trap = proxy.drop_next_reply("seat");
    assert!(add(&proxy).await.is_err());
    trap.sprung().await;
    assert_eq!(add(&proxy).await, Ok(2));
}

#[tokio::test]
async fn a_delayed_request_arrives_after_its_sender_has_gone() {
    let node = Node::start().await;
    let proxy = Proxy::start(&node).await;
    let mut trap = proxy.delay_next_request("seat");
    tokio::select! {
        reply = add(&proxy) => panic!("answered: {reply:?}"),
        () = trap.sprung() => {}
    }
    assert_eq!(add(&proxy).await, Ok(1));
    trap.release();
    eventually(async || node.query::<u32>(&["GET", "seat"]).await == 2).await;
}

#[tokio::test]
async fn refusals_and_blocks_last_until_healed() {
    let node = Node::start().await;
    let proxy = Proxy::start(&node).await;
    proxy.block(&["INCRBY"]);
    let refusal = add(&proxy).await.unwrap_err().to_string();
    assert!(refusal.contains("unknown command"), "{refusal}");
    proxy.heal();
    proxy.refuse();
    assert!(add(&proxy).await.is_err());
    proxy.heal();
    assert_eq!(add(&proxy).await, Ok(1));
}

#[tokio::test]
async fn pushes_are_dropped_while_replies_pass() {
    let node = Node::start().await;
    let proxy = Proxy::start(&node).await;
    let stream = TcpStream::connect(proxy.url().replace("redis://", "")).await;
    let mut stream = BufReader::new(stream.unwrap());
    let mut exchange = async |request: &str, last_line: &str| {
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut heard = String::new();
        while !heard.contains(last_line) {
            soon(stream.read_line(&mut heard)).await.unwrap();
        }
        heard
    };
    exchange("*2\r\n$9\r\nSUBSCRIBE\r\n$1\r\nc\r\n", ":1").await;

    proxy.drop_pushes();
    node.run(&["PUBLISH", "c", "lost"]).await;
    let heard = exchange("*1\r\n$4\r\nPING\r\n", "pong").await;
    assert!(!heard.contains("lost"));

    proxy.heal();
    node.run(&["PUBLISH", "c", "found"]).await;
    exchange("", "found").await;
}
