//! A million holds run out at once.

use std::time::Duration;

use boxoffice::campaign::{Definition, Limit, MAX_BATCH, Note, Operation};
use boxoffice::{Client, Order};
use futures_util::future::join_all;
use testbed::Clock;

const HOLDS: usize = 1_000_000;
const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn a_customer_over_a_limit_makes_nobody_wait_for_a_million_overdue_holds() {
    let clock = Clock::create();
    let node = clock.node(&["auto-aof-rewrite-percentage 0"]).await;
    let patient = Client::builder(node.url()).timeout(HOUR);
    let filler = patient.connect().await.unwrap().campaign("sale");
    let one_each = Definition::new().limit(Limit::SUBJECT_ORDERS, 1);
    let by = Note::new("tester", "a test");
    filler.create(&one_each, &by).await.unwrap();
    let of = |id: &str, subject: &str| Order::new(id, 1).subject(subject);
    for first in (0..HOLDS).step_by(MAX_BATCH) {
        let ids = (first..first + MAX_BATCH).map(|id| id.to_string());
        let holds = ids.map(|id| Operation::Deduct(of(&id, &id).hold(HOUR)));
        let answers = filler.batch(holds.collect()).await.unwrap();
        assert!(answers.into_iter().all(|it| it.unwrap().is_accepted()));
    }
    let paid = filler.deduct(of("paid", "ann")).await;
    assert!(paid.unwrap().is_accepted());
    clock.set_lead(2 * 3600);

    // Ann has used her one order. The last customer's is the last hold of all to be freed.
    let sale = Client::connect(node.url()).await.unwrap().campaign("sale");
    let orders = [
        of("again", "ann"),
        of("bystander", "bo"),
        of("second try", &(HOLDS - 1).to_string()),
    ];
    let answers = join_all(orders.map(|order| sale.deduct(order))).await;
    let reasons = answers.into_iter().map(|answer| match answer {
        Ok(outcome) => outcome
            .into_result()
            .err()
            .map(|it| it.reason().to_string()),
        Err(error) => Some(error.to_string()),
    });
    assert_eq!(
        Vec::from_iter(reasons),
        [Some("subject.orders".into()), None, None]
    );
    let overdue = ["ZCARD", "boxoffice:campaign:{sale}:holds"];
    assert!(node.query::<usize>(&overdue).await > HOLDS - 2_000);
}
