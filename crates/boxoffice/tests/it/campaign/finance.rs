//! The journal, and what is worked out from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use boxoffice::Error;
use boxoffice::campaign::{Discrepancy, Event, Refund, Replay, Statement, Step, TopUp, Usage};
use jiff::civil::date;
use jiff::tz::Offset;
use testbed::soon;

use super::*;

#[tokio::test]
async fn reading_goes_on_from_any_cursor() {
    let node = Node::start().await;
    let sale = create(&node.url(), &Definition::new()).await;
    sell(&sale, (0..3_000).map(|id| order(id, 1))).await;
    let all = entries(&sale).await;
    assert!(all.iter().map(|entry| entry.seq).eq(1..=3_001));

    let (mut read, mut saved) = (Vec::new(), Cursor::START.to_string());
    while read.len() < all.len() {
        let mut journal = sale.journal(saved.parse().unwrap());
        for _ in 0..700 {
            read.extend(journal.next().await.unwrap());
        }
        saved = journal.cursor().to_string();
    }
    assert_eq!(read, all);
    assert_eq!(saved, sale.status().await.unwrap().position.to_string());
    assert_eq!(
        sale.journal(Cursor::after(2_999)).next().await,
        Ok(Some(all[2_999].clone()))
    );
    assert_eq!(sale.journal(Cursor::after(3_001)).next().await, Ok(None));

    let staging = Client::builder(node.url()).namespace("staging");
    let other = staging.connect().await.unwrap().campaign("sale");
    let foreign = other
        .create(&budget(1), &by())
        .await
        .unwrap()
        .status
        .position;
    for wrong in [foreign, Cursor::after(3_002), Cursor::after(u64::MAX)] {
        assert!(matches!(
            sale.journal(wrong).next().await,
            Err(Error::Invalid(_))
        ));
    }
    accepted(sale.deduct(order("not suspended", 1)).await);
}

#[tokio::test]
async fn a_follower_hears_of_orders_and_of_expiries_that_nobody_else_notices() {
    let node = Node::start().await;
    let sale = create(&node.url(), &budget(100)).await;
    let mut follower = sale.journal(sale.status().await.unwrap().position).follow();
    let writes = async || node.command_counts().await["hset"];
    let before = writes().await;
    let idle = tokio::time::timeout(Duration::from_millis(100), follower.next()).await;
    assert!(idle.is_err() && writes().await == before);

    accepted(
        sale.deduct(order(1, 10).hold(Duration::from_millis(100)))
            .await,
    );
    for kind in ["held", "expired"] {
        assert_eq!(
            soon(follower.next()).await.unwrap().unwrap().event.kind(),
            kind
        );
    }
}

#[tokio::test]
async fn a_finished_day_of_a_statement_never_changes() {
    let node = Node::start().await;
    let sale = create(&node.url(), &budget(1_000).day_offset(Offset::constant(8))).await;
    let statement = async || {
        let mut statement = Statement::new();
        entries(&sale)
            .await
            .iter()
            .for_each(|entry| statement.apply(entry));
        statement
    };
    set_clock(
        &node,
        &sale,
        "2100-01-01T23:59:59.999+08:00".parse().unwrap(),
    )
    .await;
    accepted(sale.deduct(order(1, 100)).await);
    accepted(sale.deduct(order(2, 200).hold(hours(1))).await);
    let first_day = statement().await.days()[1];

    set_clock(&node, &sale, "2100-01-02T00:00:00+08:00".parse().unwrap()).await;
    accepted(sale.refund(Refund::new("1", "r", 30)).await);
    accepted(sale.confirm("2").await);
    accepted(sale.repair(order(3, 5), &by()).await);
    accepted(sale.top_up(&TopUp::new("t", 500), &by()).await);

    let statement = statement().await;
    assert_eq!(statement.days()[1], first_day);
    let figures = statement.days()[1..].iter().map(|(date, day)| {
        let amounts = [day.granted, day.repaired, day.returned, day.spent, day.held];
        (
            *date,
            amounts.map(|usage| usage.amount),
            day.available.amount,
        )
    });
    let expected = [
        (date(2100, 1, 1), [300, 0, 0, 100, 200], Some(700)),
        (date(2100, 1, 2), [5, 5, 30, 275, 0], Some(1_225)),
    ];
    assert_eq!(Vec::from_iter(figures), expected);
    assert_eq!(statement.whole().granted, Usage::new(305, 3, 3));
    assert_eq!(
        statement.whole().available,
        verified(&sale).await.available()
    );
}

#[tokio::test]
async fn verify_is_exact_during_a_sale() {
    let node = Node::start().await;
    let sale = create(&node.url(), &Definition::new()).await;
    let is_over = Arc::new(AtomicBool::new(false));
    let (seller, seller_is_over) = (open(&node.url()).await, Arc::clone(&is_over));
    let selling = tokio::spawn(async move {
        for id in (0_u32..).take_while(|_| !seller_is_over.load(Ordering::Relaxed)) {
            let hold = order(id, 10).subject("ann").hold(Duration::from_millis(3));
            let steps = [
                Operation::Deduct(hold),
                Operation::Confirm((id / 2).to_string()),
            ];
            seller.batch(steps.into()).await.unwrap();
        }
    });
    let mut last = 0;
    while last < 300 {
        last = soon(verified(&sale)).await.position.seq();
    }
    is_over.store(true, Ordering::Relaxed);
    selling.await.unwrap();
}

#[tokio::test]
async fn verify_finds_what_was_changed_behind_the_journal() {
    let node = Node::start().await;
    let client = Client::connect(&node.url()).await.unwrap();
    let copy = |from, to| format!("redis.call('HSET', B, '{to}', redis.call('HGET', B, '{from}'))");
    let spend_one_more = "local head = redis.call('HGET', B, 'head')
        redis.call('HSET', B, 'head', head:sub(1, 65) .. struct.pack('<d', 31) .. head:sub(74))";
    let tamperings = [
        (spend_one_more.to_owned(), "spent: "),
        ("redis.call('HDEL', B, 'o2')".into(), "order \"2\""),
        (copy("o1", "o2"), "order \"2\""),
        (copy("sbuyer of 1", "sbuyer of 2"), "subject \"buyer of 2\""),
        ("redis.call('XDEL', J, '2')".into(), "entry 2 is missing"),
        ("redis.call('XDEL', J, '3')".into(), "entry 3 is missing"),
    ];
    for (number, (tampering, finding)) in tamperings.into_iter().enumerate() {
        let sale = client.campaign(number.to_string());
        sale.create(&budget(100), &by()).await.unwrap();
        accepted(sale.deduct(order(1, 10)).await);
        accepted(sale.deduct(order(2, 20)).await);
        let book = book_key(&sale);
        let script = format!("local B, J = KEYS[1], KEYS[2] {tampering}");
        node.run(&[
            "EVAL",
            &script,
            "2",
            &book,
            &book.replace(":book", ":journal"),
        ])
        .await;

        let replay = sale.verify().await.unwrap().replay;
        let found: Vec<_> = replay
            .discrepancies()
            .iter()
            .map(ToString::to_string)
            .collect();
        assert!(
            found.len() == 1 && found[0].starts_with(finding),
            "{found:?}"
        );
    }
}

#[tokio::test]
async fn a_replay_finds_what_was_changed_in_an_export() {
    let node = Node::start().await;
    let sale = create(&node.url(), &budget(100)).await;
    accepted(sale.deduct(order(1, 60)).await);
    accepted(sale.refund(Refund::new("1", "r", 10)).await);
    accepted(sale.cancel("1").await);
    accepted(sale.deduct(order(2, 100)).await);
    let export = entries(&sale).await;

    let first_finding = |change: fn(&mut Vec<Entry>)| {
        let (mut export, mut replay) = (export.clone(), Replay::new());
        change(&mut export);
        export.iter().for_each(|entry| replay.apply(entry));
        replay.discrepancies().first().map(Discrepancy::code)
    };
    fn moved(entry: &mut Entry) -> &mut boxoffice::campaign::Movement {
        match &mut entry.event {
            Event::Order(movement) => movement,
            other => panic!("{other:?}"),
        }
    }
    let impossible: [fn(&mut Vec<Entry>); 6] = [
        |export| moved(&mut export[2]).amount = 61,
        |export| moved(&mut export[3]).amount = 60,
        |export| moved(&mut export[3]).subject = None,
        |export| moved(&mut export[3]).step = Step::Released,
        |export| moved(&mut export[4]).order = "1".into(),
        |export| export[4].time = Timestamp::UNIX_EPOCH,
    ];
    assert_eq!(impossible.map(first_finding), [Some("impossible"); 6]);
    assert_eq!(first_finding(|_| {}), None);
    assert_eq!(first_finding(|export| drop(export.remove(2))), Some("gap"));
    assert_eq!(
        first_finding(|export| export.insert(1, export[1].clone())),
        Some("gap")
    );
    assert_eq!(
        first_finding(|export| moved(&mut export[4]).amount = 101),
        Some("over_limit")
    );
}
