//! What can cross threads is part of the API, though no signature shows it.

use boxoffice::campaign::{Cursor, Definition, Journal, Note};
use boxoffice::flight::RemoteClaim;
use boxoffice::lock::RemoteLease;
use boxoffice::{
    Campaign, Client, Counter, Error, Flight, Gate, Guard, Loaded, Lock, Order, Quota, Rate, Result,
};
use testbed::Node;

use crate::HOUR;

const _: () = {
    const fn is_shareable<T: Send + Sync + 'static>() {}
    is_shareable::<(Client, Error, Campaign, Journal, Lock, Guard, RemoteLease)>();
    is_shareable::<(Flight, RemoteClaim, Gate, Counter, Rate)>();
};

async fn use_everything(url: String) -> Result<()> {
    let (client, name) = (Client::connect(url).await?, || String::from("a"));

    let sale = client.campaign(name());
    (sale.create(&Definition::new(), &Note::new(name(), ""))).await?;
    assert!(sale.deduct(Order::new(name(), 1)).await?.is_accepted());
    assert_eq!(sale.history(name()).await?.entries.len(), 1);
    assert_eq!(sale.subject(name()).await?.orders, []);
    assert!(sale.journal(Cursor::START).next().await?.is_some());
    assert_eq!(sale.verify().await?.replay.discrepancies(), []);
    assert_eq!(client.campaigns().await?.len(), 1);

    let lock = client.lock(name());
    lock.acquire().await?.release().await?;
    lock.run(async |_| ()).await?;
    let _ = lock.remote(name()).acquire(HOUR).await?;
    client.sweep_locks().await?;

    let flight = client.flight(name());
    (flight.get_or_load(async || Ok(Loaded::new(7, HOUR)))).await?;
    let _ = flight.remote(name()).claim(HOUR).await?;

    let _ = client.gate(name(), HOUR).enter_with_id(name()).await?;
    let _ = client.counter(name()).add_with_id(name(), 1).await?;
    let rate = client.rate(name(), Quota::per_second(1));
    let _ = rate.take_with_id(name(), 1).await?;

    client.doctor().await;
    client.close().await;
    Ok(())
}

#[tokio::test]
async fn every_primitive_works_in_a_spawned_task_with_owned_names() {
    let node = Node::start().await;
    let task = tokio::spawn(use_everything(node.url()));
    assert_eq!(task.await.unwrap(), Ok(()));
}
