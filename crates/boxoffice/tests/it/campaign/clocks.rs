//! Redis's clock leaps ahead, and is put right again.

use boxoffice::campaign::{OrderState, Refund, State, Statement};
use testbed::{Clock, eventually};

use super::*;

const YEAR: i64 = 365 * 24 * 3600;

fn until_tomorrow() -> Definition {
    let daily = budget(1_000).limit(Limit::SUBJECT_DAY_ORDERS, 1);
    daily.ends_at(Timestamp::now() + hours(24))
}

async fn holds_expire(sale: &Campaign) {
    accepted(
        sale.deduct(order("brief", 1).hold(Duration::from_millis(20)))
            .await,
    );
    eventually(async || sale.order("brief").await.unwrap().state == OrderState::Expired).await;
}

#[tokio::test]
async fn no_read_moves_the_clock() {
    let clock = Clock::create();
    let node = clock.node(&[]).await;
    let client = Client::connect(node.url()).await.unwrap();
    let (sale, busy) = (
        create(&node.url(), &until_tomorrow()).await,
        client.campaign("busy"),
    );
    busy.create(&until_tomorrow(), &by()).await.unwrap();
    accepted(sale.deduct(order(1, 10)).await);
    accepted(busy.deduct(order(1, 10).hold(hours(1))).await);

    clock.set_lead(YEAR);
    assert_eq!(verified(&sale).await.state, State::Ended);
    sale.subject("buyer of 1").await.unwrap();
    assert_eq!(refused(sale.check(order(2, 1)).await), Refusal::Ended);
    assert_eq!(busy.order("1").await.unwrap().state, OrderState::Expired);
    assert_eq!(client.campaigns().await.unwrap().len(), 2);
    clock.set_lead(0);

    assert_eq!(verified(&busy).await.held.amount, 10);
    for sale in [sale, busy] {
        let status = sale.status().await.unwrap();
        assert_eq!(
            (status.state, status.clock_ahead, status.today.amount),
            (State::Open, Duration::ZERO, 10)
        );
        holds_expire(&sale).await;
    }
}

#[tokio::test]
async fn a_read_that_frees_a_hold_takes_the_clock_no_further_than_its_deadline() {
    let clock = Clock::create();
    let node = clock.node(&[]).await;
    let sale = create(&node.url(), &until_tomorrow()).await;
    accepted(
        sale.deduct(order(1, 10).hold(Duration::from_secs(60)))
            .await,
    );
    clock.set_lead(YEAR);
    assert_eq!(sale.status().await.unwrap().held.amount, 0);
    clock.set_lead(0);
    assert!(verified(&sale).await.clock_ahead <= Duration::from_secs(60));
}

#[tokio::test]
async fn one_journalled_act_recovers_a_campaign_that_sold_while_the_clock_was_ahead() {
    for lead in [YEAR, 600] {
        let clock = Clock::create();
        let node = clock.node(&[]).await;
        let weekly = budget(1_000)
            .tag("show")
            .limit(limit("show_week.amount"), 500);
        let sale = create(&node.url(), &weekly.limit(Limit::SUBJECT_DAY_AMOUNT, 500)).await;
        let order = |id: &str| Order::new(id, 10).subject("ann").tag("show", "1");
        accepted(sale.deduct(order("before")).await);
        clock.set_lead(lead);
        accepted(sale.deduct(order("ahead")).await);
        clock.set_lead(0);
        let holds = (0..300).map(|id| {
            let free = Order::new(format!("held {id}"), 0).subject("bo");
            free.tag("show", "2").hold(hours(1))
        });
        assert_eq!(sell(&sale, holds).await, 300);
        assert!(sale.status().await.unwrap().clock_ahead > Duration::from_secs(500));

        let status = accepted(sale.reset_clock(&by()).await).status;
        assert_eq!(
            (status.clock_ahead, status.held.orders),
            (Duration::ZERO, 0)
        );
        assert!(accepted(sale.reset_clock(&by()).await).replayed);
        accepted(
            sale.deduct(order("brief").hold(Duration::from_millis(20)))
                .await,
        );
        eventually(async || sale.status().await.unwrap().held.orders == 0).await;
        accepted(sale.deduct(order("after")).await);

        // What earlier orders give back makes no room in the periods that began with the reset.
        accepted(sale.refund(Refund::new("ahead", "r", 1)).await);
        accepted(sale.cancel("ahead").await);
        accepted(sale.cancel("before").await);
        let week = sale.tag_value("show", "1").await.unwrap().tallies[1];
        let today = sale.subject("ann").await.unwrap().today;
        assert_eq!(
            [
                week.used.amount,
                today.amount,
                verified(&sale).await.spent.amount
            ],
            [10; 3]
        );
        let mut statement = Statement::new();
        entries(&sale)
            .await
            .iter()
            .for_each(|entry| statement.apply(entry));
        assert!(statement.days().last().unwrap().0 <= status.definition.day_of(Timestamp::now()));
    }
}

#[tokio::test]
async fn a_subject_whose_day_has_the_same_number_after_a_reset_keeps_its_daily_limit() {
    let clock = Clock::create();
    let node = clock.node(&[]).await;
    let daily = budget(1_000).limit(Limit::SUBJECT_DAY_AMOUNT, 500);
    let sale = create(&node.url(), &daily).await;
    clock.set_lead(600);
    accepted(sale.deduct(Order::new("before", 10).subject("ann")).await);
    clock.set_lead(0);
    accepted(sale.reset_clock(&by()).await);
    accepted(sale.deduct(Order::new("after", 10).subject("bo")).await);
    // That happens at one reset in 65,536.
    let copy_day = "local ann, bo = unpack(redis.call('HMGET', KEYS[1], 'sann', 'sbo'))
        redis.call('HSET', KEYS[1], 'sann', ann:sub(1, 16) .. bo:sub(17, 18) .. ann:sub(19))";
    node.run(&["EVAL", copy_day, "1", &book_key(&sale)]).await;

    accepted(sale.cancel("before").await);
    let too_much = sale.deduct(Order::new("large", 501).subject("ann")).await;
    assert_eq!(refused(too_much).reason(), "subject_day.amount");
}
