//! One part's trouble stays there: a dead replica, overdue holds, a backlog, a full memory.

use boxoffice::Error;
use boxoffice::campaign::{Event, State};
use futures_util::future::join_all;
use testbed::{Proxy, Replicated, eventually};
use tokio::time::{self, Instant};

use super::*;

#[tokio::test]
async fn reads_answer_while_a_replica_is_dead_and_orders_wait_for_it() {
    let mut redis = Replicated::start(1).await;
    let client = Client::connect(redis.primary.url()).await.unwrap();
    let sale = client.campaign("sale");
    sale.create(&budget(100), &by()).await.unwrap();
    accepted(sale.deduct(order(1, 10)).await);
    accepted(
        sale.deduct(order("brief", 1).hold(Duration::from_millis(1)))
            .await,
    );
    redis.replicas[0].kill();
    assert_eq!(sale.status().await.unwrap().spent.amount, 10);

    let reads = async {
        assert_eq!(sale.order("1").await.unwrap().amount, 10);
        accepted(sale.check(order(3, 1)).await);
        assert_eq!(sale.history("1").await.unwrap().entries.len(), 1);
        assert_eq!(sale.subject("buyer of 1").await.unwrap().used.amount, 10);
        assert_eq!(client.campaigns().await.unwrap().len(), 1);
        assert_eq!(
            kinds(&entries(&sale).await)[..3],
            ["created", "granted", "held"]
        );
        verified(&sale).await
    };
    let mut follower = sale.journal(Cursor::after(3)).follow();
    tokio::select! {
        status = reads => assert_eq!((status.state, status.held.amount), (State::Open, 0)),
        answer = sale.deduct(order(2, 10)) => panic!("the order came first: {answer:?}"),
        entry = follower.next() => panic!("a follower got what no replica has: {entry:?}"),
    }
}

#[tokio::test]
async fn an_order_waits_only_for_overdue_holds_that_could_make_room_for_it() {
    let node = Node::start().await;
    let limited = budget(1_000_000)
        .limit(Limit::SUBJECT_ORDERS, 1)
        .tag("device");
    let sale = create(&node.url(), &limited.limit(limit("device.orders"), 1)).await;
    let of = |id: &str, subject: &str, device: &str| {
        Order::new(id, 1).subject(subject).tag("device", device)
    };
    set_clock(&node, &sale, far_future()).await;
    let holds = (0..10_000)
        .map(|id| id.to_string())
        .map(|id| of(&id, &id, &id).hold(hours(1)));
    assert_eq!(sell(&sale, holds).await, 10_000);
    accepted(sale.deduct(of("paid", "ann", "phone").hold(hours(1))).await);
    accepted(sale.confirm("paid").await);
    for last in ["bo", "cy"] {
        accepted(sale.deduct(of(last, last, last).hold(hours(2))).await);
    }
    set_clock(&node, &sale, far_future() + hours(3)).await;
    sale.definition().await.unwrap();

    let before = node.script_calls().await;
    assert_eq!(
        refused(sale.deduct(of("again", "ann", "new")).await).reason(),
        "subject.orders"
    );
    assert_eq!(
        refused(sale.deduct(of("again", "new", "phone")).await).reason(),
        "device.orders"
    );
    accepted(sale.deduct(of("bo again", "bo", "other")).await);
    assert_eq!(node.script_calls().await - before, 3);

    // This one's device is held by the last hold of all, and nobody waits behind it.
    let mut waiter = std::pin::pin!(sale.deduct(of("same device", "dee", "cy")));
    tokio::select! {
        biased;
        answer = &mut waiter => panic!("it did not wait: {answer:?}"),
        answer = sale.deduct(of("bystander", "eve", "eve")) => drop(accepted(answer)),
    }
    accepted(waiter.await);
    assert_eq!(verified(&sale).await.spent.orders, 4);
}

#[tokio::test]
async fn confirms_and_cancels_in_a_batch_overtake_a_backlog_of_new_orders() {
    let node = Node::start().await;
    let patient = Client::builder(node.url()).timeout(hours(1));
    let sale = patient.connect().await.unwrap().campaign("sale");
    sale.create(&Definition::new(), &by()).await.unwrap();
    sell(
        &sale,
        ["paid", "unpaid"].map(|id| order(id, 1).hold(hours(1))),
    )
    .await;

    let mixed = vec![
        Operation::Deduct(order("new", 1).hold(hours(1))),
        Operation::Confirm("new".into()),
        Operation::Cancel("unpaid".into()),
        Operation::Confirm("paid".into()),
    ];
    let (_, answers) =
        tokio::join!(biased; sell(&sale, (0..5_000).map(|id| order(id, 1))), sale.batch(mixed));
    answers
        .unwrap()
        .into_iter()
        .for_each(|answer| drop(accepted(answer)));
    let entries = entries(&sale).await;
    let last_of = |id| {
        entries
            .iter()
            .rposition(|entry| entry.order_id() == Some(id))
            .unwrap()
    };
    assert!(last_of("unpaid") < last_of("paid"));
    assert!(last_of("paid") < 1_000 && last_of("new") > 5_000);
}

#[tokio::test]
async fn a_backlog_that_a_cancel_has_overtaken_ends_by_its_own_timeout_when_redis_stalls() {
    const TIMEOUT: Duration = Duration::from_secs(100);
    let mut node = Node::start().await;
    let proxy = Proxy::start(&node).await;
    let client = Client::builder(proxy.url()).timeout(TIMEOUT).connect();
    let sale = client.await.unwrap().campaign("sale");
    sale.create(&Definition::new(), &by()).await.unwrap();
    accepted(sale.deduct(order("unpaid", 1)).await);

    node.freeze();
    let asked = Instant::now();
    let orders = (0..2_000).map(|id| Operation::Deduct(order(id, 1)));
    let backlog = async { (sale.batch(orders.collect()).await.unwrap(), asked.elapsed()) };
    let overtake_and_stall = async {
        time::pause();
        time::advance(TIMEOUT / 2).await;
        time::resume();
        let mut cancel = proxy.delay_next_request("unpaid");
        node.thaw();
        tokio::join!(sale.cancel("unpaid"), async {
            cancel.sprung().await;
            proxy.black_hole();
            // From here on the time is virtual, so a busy machine cannot add to it.
            time::pause();
        })
    };
    let ((answers, took), _) = tokio::join!(biased; backlog, overtake_and_stall);
    assert!(matches!(answers[1_999], Err(Error::NotApplied(_))));
    assert!(took < TIMEOUT * 11 / 10, "{took:?}");
}

#[tokio::test]
async fn a_full_redis_lets_through_what_shares_a_script_with_new_orders() {
    let node = Node::start().await;
    let client = Client::connect(node.url()).await.unwrap();
    let names = Vec::from_iter((0..8).map(|number| number.to_string()));
    let of = |id: &str| order(id, 1).tag("show", id).hold(hours(1));
    for sale in names.iter().map(|name| client.campaign(name)) {
        sale.create(&budget(100).tag("show"), &by()).await.unwrap();
        sell(&sale, ["paid", "unpaid", "left"].map(of)).await;
    }
    node.run(&["CONFIG", "SET", "maxmemory", "1"]).await;

    let mixed = async |name| {
        let operations = [
            Operation::Deduct(of("new").retry()),
            Operation::Confirm("paid".into()),
            Operation::Deduct(of("newer")),
            Operation::Cancel("unpaid".into()),
            Operation::Release("left".into()),
            Operation::Show("paid".into()),
        ];
        let sale = client.campaign(name);
        let answers = join_all(operations.map(|operation| sale.apply(operation))).await;
        let code = |answer: &Result<_>| {
            answer
                .as_ref()
                .map(Outcome::is_accepted)
                .map_err(Error::code)
        };
        let (unknown, not_applied, done) = (Err("outcome_unknown"), Err("not_applied"), Ok(true));
        assert_eq!(
            Vec::from_iter(answers.iter().map(code)),
            [unknown, done, not_applied, done, done, done]
        );
        assert_eq!(verified(&sale).await.spent.orders, 1);
    };
    join_all(names.iter().map(mixed)).await;
    assert_eq!(client.campaigns().await.unwrap().len(), 8);
}

#[tokio::test]
async fn campaigns_share_scripts_and_one_that_is_missing_fails_alone() {
    let node = Node::start().await;
    let client = Client::connect(node.url()).await.unwrap();
    let sales = Vec::from_iter((0..100).map(|number| client.campaign(number.to_string())));
    for sale in &sales[1..] {
        sale.create(&budget(10), &by()).await.unwrap();
    }
    accepted(sales[1].deduct(order("warm", 1)).await);
    let before = node.script_calls().await;
    let mut answers = join_all(sales.iter().map(|sale| sale.deduct(order(1, 1)))).await;
    assert!(node.script_calls().await - before <= 5);
    assert!(matches!(answers.remove(0), Err(Error::NotFound(_))));
    answers
        .into_iter()
        .for_each(|answer| drop(accepted(answer)));
    assert!(matches!(
        entries(&sales[99]).await[1].event,
        Event::Order(_)
    ));
}

#[tokio::test]
async fn a_listing_does_not_walk_all_keys_and_finds_what_an_older_version_made() {
    let node = Node::start().await;
    let client = Client::connect(node.url()).await.unwrap();
    let unlisted = async |name: &str| {
        let sale = Client::connect(node.url()).await.unwrap().campaign(name);
        sale.create(&budget(1), &by()).await.unwrap();
        node.run(&["SREM", "boxoffice:index:{campaign}:names", name])
            .await;
        node.run(&["HDEL", &book_key(&sale), "listed"]).await;
    };
    node.run(&[
        "EVAL",
        "for i = 1, 50000 do redis.call('SET', i, i) end",
        "0",
    ])
    .await;
    unlisted("old").await;
    assert_eq!(client.campaign_names().await.unwrap(), ["old"]);

    client
        .campaign("new")
        .create(&budget(1).group("g"), &by())
        .await
        .unwrap();
    unlisted("opened").await;
    client.campaign("opened").status().await.unwrap();
    eventually(async || client.campaigns().await.unwrap().len() == 3).await;
    let before = node.command_counts().await["scan"];
    client.campaigns().await.unwrap();
    assert_eq!(node.command_counts().await["scan"] - before, 1);
}

/// A campaign with a backlog of overdue holds, behind which are those of `last`.
async fn overdue(node: &Node, definition: &Definition, last: Vec<Order>) -> (Client, Campaign) {
    let client = Client::builder(node.url())
        .timeout(hours(1))
        .connect()
        .await
        .unwrap();
    let sale = client.campaign("sale");
    sale.create(definition, &by()).await.unwrap();
    set_clock(node, &sale, far_future()).await;
    sell(&sale, (0..1_500).map(|id| order(id, 1).hold(hours(1)))).await;
    sell(&sale, last).await;
    set_clock(node, &sale, far_future() + hours(3)).await;
    (client, sale)
}

#[tokio::test]
async fn linked_operations_that_are_refused_among_overdue_holds_leave_their_subject_as_it_was() {
    let node = Node::start().await;
    let of = |id, amount| Order::new(id, amount).subject("ann");
    let definition = budget(5_000).limit(Limit::SUBJECT_AMOUNT, 100);
    let last = vec![of("paid", 50), of("left", 50).hold(hours(2))];
    let (client, sale) = overdue(&node, &definition, last).await;
    let exchange = [
        Operation::Cancel("paid".into()),
        Operation::Deduct(of("large", 101)),
    ];
    let answer = client
        .together(exchange.map(|it| ("sale", it)).into())
        .await;
    assert!(!answer.unwrap().is_accepted());

    // No hold could make room for more than the whole budget, so this does not wait.
    let before = node.script_calls().await;
    assert_eq!(
        refused(sale.deduct(order("huge", 5_001)).await).reason(),
        "total.amount"
    );
    assert_eq!(node.script_calls().await - before, 1);
    assert_eq!(sale.subject("ann").await.unwrap().used.amount, 50);
    verified(&sale).await;
}

#[tokio::test]
async fn subjects_that_each_need_several_holds_freed_leave_a_readable_journal() {
    let node = Node::start().await;
    let of = |id: String, number: u32, amount| Order::new(id, amount).subject(number.to_string());
    let holds = (0..1_024).map(|id| of(format!("held {id}"), id / 4, 1).hold(hours(2)));
    let definition = Definition::new().limit(Limit::SUBJECT_AMOUNT, 4);
    let (_client, sale) = overdue(&node, &definition, holds.collect()).await;
    assert_eq!(
        sell(&sale, (0..256).map(|id| of(format!("new {id}"), id, 4))).await,
        256
    );
    assert_eq!(verified(&sale).await.spent.orders, 256);
}
