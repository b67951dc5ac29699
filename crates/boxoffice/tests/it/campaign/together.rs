//! Operations on several campaigns, all or none.

use boxoffice::Error;
use boxoffice::campaign::Objection;
use futures_util::future::join_all;
use testbed::{Child, Cluster, Parent, Proxy};

use super::*;

async fn linked(url: &str, shop: &Definition, bank: &Definition) -> Client {
    let client = Client::connect(url).await.unwrap();
    for (name, definition) in [("shop", shop), ("bank", bank)] {
        let grouped = definition.clone().group("q1");
        client.campaign(name).create(&grouped, &by()).await.unwrap();
    }
    client
}

fn both(operation: Operation) -> Vec<(&'static str, Operation)> {
    vec![("shop", operation.clone()), ("bank", operation)]
}

#[tokio::test]
async fn a_group_shares_a_slot_on_a_cluster_and_its_names_stay_flat() {
    let cluster = Cluster::start(0).await;
    let admin = linked(&cluster.url(), &budget(100), &budget(10)).await;
    let client = Client::connect(cluster.url()).await.unwrap();
    let deduct = |id| client.together(both(Operation::Deduct(order(id, 10))));
    assert!(deduct(1).await.unwrap().is_accepted());
    let refusal = limit_reached(Limit::TOTAL_AMOUNT, 0);
    assert_eq!(
        deduct(2).await,
        Ok(Outcome::Refused(Objection { index: 1, refusal }))
    );
    assert_eq!(verified(&client.campaign("shop")).await.spent.amount, 10);
    assert_eq!(client.campaign_names().await.unwrap(), ["bank", "shop"]);

    let bank = admin.campaign("bank");
    for other in [budget(10), budget(10).group("q2"), budget(11).group("q1")] {
        assert!(matches!(
            bank.create(&other, &by()).await,
            Err(Error::Conflict(_))
        ));
    }
    accepted(bank.close(&by()).await);
    accepted(bank.purge().await);
    bank.create(&budget(50), &by()).await.unwrap();
    assert!(matches!(deduct(3).await, Err(Error::Invalid(cause)) if cause.contains("one group")));
    accepted(client.campaign("bank").deduct(order(3, 50)).await);
}

#[tokio::test]
async fn linked_operations_whose_reply_is_lost_have_one_effect() {
    let node = Node::start().await;
    let near = linked(&node.url(), &budget(100), &budget(100)).await;
    let proxy = Proxy::start(&node).await;
    let far = Client::connect(proxy.url()).await.unwrap();
    far.together(both(Operation::Deduct(order("warm", 0))))
        .await
        .unwrap()
        .into_result()
        .unwrap();
    for step in [
        Operation::Deduct(order("A1001", 10).hold(hours(1))),
        Operation::Confirm("A1001".into()),
    ] {
        let mut lost = proxy.drop_next_reply("A1001");
        let receipts = far
            .together(both(step))
            .await
            .unwrap()
            .into_result()
            .unwrap();
        lost.sprung().await;
        assert!(receipts.iter().all(|receipt| receipt.replayed));
    }
    assert_eq!(
        kinds(&entries(&near.campaign("bank")).await),
        ["created", "granted", "held", "confirmed"]
    );

    let twice = vec![("shop", Operation::Cancel("A".into())); 2];
    for bad in [Vec::new(), twice, both(Operation::Show("A1001".into()))] {
        assert!(matches!(far.together(bad).await, Err(Error::Invalid(_))));
    }
}

const CUSTOMERS: u64 = 1_500;

/// A customer's order for the shop. Some share a phone or a device with another. Half go to one
/// cinema, so that its limit binds before the total does, whichever process is fastest.
fn ticket(number: u64) -> Order {
    (Order::new(number.to_string(), 1_500).subject((number % 1_400).to_string()))
        .tag("cinema", (number % 19).min(9).to_string())
        .tag("show", (number * number % 31).to_string())
        .tag("device", (number % 1_300).to_string())
        .units(1 + number / 3 % 3)
        .at_least(1)
}

fn with_subsidy(number: u64) -> Vec<(&'static str, Operation)> {
    let subsidy = Order::new(number.to_string(), 500).hold(hours(1));
    vec![
        ("shop", Operation::Deduct(ticket(number).hold(hours(1)))),
        ("bank", Operation::Deduct(subsidy)),
    ]
}

#[tokio::test]
async fn a_promotion_across_processes_refuses_no_order_that_fits() {
    if let Some(mut parent) = Parent::of_this_process() {
        let client = Client::builder(&parent.args[0])
            .timeout(hours(1))
            .connect()
            .await
            .unwrap();
        let process: u64 = parent.hear().await.parse().unwrap();
        let buy = async |number: u64| {
            let is_held = client
                .together(with_subsidy(number))
                .await
                .unwrap()
                .is_accepted();
            if is_held {
                let paid = client
                    .together(both(Operation::Confirm(number.to_string())))
                    .await;
                assert!(paid.unwrap().is_accepted());
            }
            format!("{number} {is_held}")
        };
        for line in join_all((process..CUSTOMERS).step_by(3).map(buy)).await {
            parent.say(line);
        }
        return;
    }
    let node = Node::start().await;
    let shop = (budget(400_000).time_zone("Asia/Shanghai".parse().unwrap()))
        .hours("Fri 10:00-12:00".parse().unwrap())
        .tag("cinema")
        .tag("show")
        .tag("device")
        .limit(limit("cinema_day.amount"), 50_100)
        .limit(limit("show.units"), 50)
        .limit(limit("subject_week.orders"), 1)
        .limit(limit("device_week.orders"), 1);
    let client = linked(&node.url(), &shop, &budget(200_000)).await;
    let [shop, bank] = ["shop", "bank"].map(|name| client.campaign(name));
    set_clock(&node, &shop, "2100-01-01T10:30+08:00".parse().unwrap()).await;
    let mut children = [(); 3].map(|()| Child::spawn(&[&node.url()]));
    for (process, child) in children.iter_mut().enumerate() {
        child.say(process).await;
    }

    // Nothing is given back, so room only shrinks: an order that fits now fitted when it was refused.
    let mut winners = 0;
    for line in join_all(children.map(Child::finish)).await.concat() {
        let (number, is_held) = line.split_once(' ').unwrap();
        if is_held == "true" {
            winners += 1;
        } else {
            let again = client.together(with_subsidy(number.parse().unwrap())).await;
            assert!(!again.unwrap().is_accepted(), "order {number} fits");
        }
    }
    let (shop, bank) = (verified(&shop).await, verified(&bank).await);
    assert_eq!((shop.spent.amount, shop.spent.orders), (400_000, winners));
    assert_eq!((bank.spent.amount, bank.held.amount), (500 * winners, 0));
    assert!(shop.refusals.len() > 1, "{:?}", shop.refusals);
}
