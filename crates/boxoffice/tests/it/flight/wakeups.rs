//! Pushes that come, come late or never come.

use futures_util::future::join_all;
use testbed::Proxy;

use super::*;

struct Scene {
    node: Node,
    proxy: Proxy,
    leader: Flight,
    /// Goes through the proxy.
    follower: Flight,
    source: Source,
}

impl Scene {
    async fn start() -> Self {
        let node = Node::start().await;
        let proxy = Proxy::start(&node).await;
        Self {
            leader: flight_at(&node.url()).await,
            follower: flight_at(&proxy.url()).await,
            source: Source::new(&[Act::Give(HOUR)]),
            node,
            proxy,
        }
    }

    async fn follow(&self) -> JoinHandle<Result<Value<u32>>> {
        let caller = self.source.spawn_get(&self.follower);
        watched_by(&self.node, 2).await;
        caller
    }
}

#[tokio::test]
async fn followers_neither_poll_nor_read_what_is_pushed() {
    let scene = Scene::start().await;
    let lead = lead(&scene.leader, "a").await;
    let caller = scene.follow().await;
    let before = scene.node.script_calls().await;
    tokio::time::sleep(BRIEF).await;
    assert!(publish(&scene.leader, "a", &lead, 7).await);
    assert_eq!(caller.await.unwrap().unwrap().value, 7);
    assert_eq!(scene.node.script_calls().await, before + 1);
}

#[tokio::test]
async fn without_any_push_a_follower_is_served_within_a_lease() {
    let scene = Scene::start().await;
    scene.proxy.drop_pushes();
    let lead = lead(&scene.leader.clone().lease(8 * BRIEF), "a").await;
    let caller = scene.follow().await;
    assert!(publish(&scene.leader, "a", &lead, 7).await);
    assert_eq!(caller.await.unwrap().unwrap().value, 7);
}

#[tokio::test]
async fn a_user_who_may_not_push_can_still_load() {
    let node = Node::start().await;
    node.run(&["ACL", "SETUSER", "default", "resetchannels"])
        .await;
    let source = Source::new(&[Act::Fail, Act::Give(HOUR)]);
    let loaded = source.get(&flight_at(&node.url()).await).await;
    assert_eq!(loaded.unwrap().value, 2);
}

#[tokio::test]
async fn a_follower_asks_again_when_its_inbox_is_back() {
    let scene = Scene::start().await;
    let lead = lead(&scene.leader, "a").await;
    let caller = scene.follow().await;
    scene.proxy.drop_pushes();
    assert!(publish(&scene.leader, "a", &lead, 7).await);
    scene.proxy.cut_subscribers();
    assert_eq!(caller.await.unwrap().unwrap().value, 7);
}

#[tokio::test]
async fn a_late_push_is_not_given_to_a_caller_who_came_after_the_invalidation() {
    let scene = Scene::start().await;
    let lead = lead(&scene.leader, "a").await;
    let early = scene.follow().await;
    scene.proxy.delay_pushes();
    assert!(publish(&scene.leader, "a", &lead, 7).await);
    assert_eq!(scene.leader.invalidate().await, Ok(true));

    let (late, _) = tokio::join!(biased; scene.source.get(&scene.follower), async {
        // This shares the late caller's read, which has then been answered.
        assert_eq!(scene.follower.get_bytes().await, Ok(None));
        scene.proxy.heal();
    });
    assert_eq!(early.await.unwrap().unwrap().value, 7);
    assert_eq!(late.unwrap().value, 1);
}

#[tokio::test]
async fn a_push_that_outlives_its_value_is_not_used() {
    let scene = Scene::start().await;
    let generation = lead(&scene.leader, "a").await.generation;
    let caller = scene.follow().await;
    scene.proxy.delay_pushes();
    let brief = Loaded::new("7", BRIEF);
    scene
        .leader
        .remote("a")
        .publish(generation, brief)
        .await
        .unwrap();
    eventually(async || scene.leader.get_bytes().await == Ok(None)).await;
    scene.proxy.heal();
    assert_eq!(caller.await.unwrap().unwrap().value, 1);
}

#[tokio::test]
async fn a_publish_whose_reply_is_lost_counts_once() {
    let scene = Scene::start().await;
    let mut trap = scene.proxy.drop_next_reply("\r\npublish\r\n");
    assert_eq!(scene.source.get(&scene.follower).await.unwrap().value, 1);
    trap.sprung().await;
    let mut trap = scene.proxy.drop_next_reply("\r\ninvalidate\r\n");
    assert_eq!(scene.follower.invalidate().await, Ok(true));
    trap.sprung().await;
    let mut trap = scene.proxy.drop_next_reply("\r\nclaim\r\n");
    assert_eq!(scene.source.get(&scene.follower).await.unwrap().value, 2);
    trap.sprung().await;
}

#[tokio::test]
async fn thousands_of_keys_share_a_few_connections_and_calls() {
    let scene = Scene::start().await;
    let patient = Client::builder(scene.proxy.url()).timeout(HOUR);
    let client = patient.connect().await.unwrap();
    let get = async |n: u32| {
        let flight = client.flight(n.to_string()).lease(HOUR);
        let loaded = flight.get_or_load(move || async move { Ok(Loaded::new(n, HOUR)) });
        assert_eq!(loaded.await.unwrap().value, n);
    };
    soon(join_all((0..2000).map(get))).await;
    assert!(scene.proxy.connections() <= 8);
    assert!(scene.node.script_calls().await < 200);
}
