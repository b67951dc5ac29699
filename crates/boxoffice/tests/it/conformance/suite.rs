//! What every primitive must do on any Redis. Two clients contend, as two processes would.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use boxoffice::campaign::{Definition, Limit, Note, OrderState, Refund, TopUp};
use boxoffice::doctor::Level;
use boxoffice::throttle::Quota;
use boxoffice::{Client, ClientBuilder, Loaded, Order};
use futures_util::future::join_all;
use parking_lot::Mutex;
use testbed::{eventually, soon};

use crate::{HOUR, patient};

/// On a Cluster they cover all three shards. Braces must not disturb the hash tags.
const NAMES: [&str; 5] = ["b", "c", "d", "}{a}", "周五 场*"];
const CALLERS: usize = 20;

type Pair = [Client; 2];

pub(crate) async fn conform(builder: ClientBuilder) {
    let clients = [patient(builder.clone()).await, patient(builder).await];
    soon(join_all(NAMES.map(async |name| {
        tokio::join!(
            campaign(&clients, name),
            lock(&clients, name),
            flight(&clients, name),
            throttles(&clients, name),
        )
    })))
    .await;

    assert_eq!(clients[0].campaigns().await.unwrap().len(), NAMES.len());
    assert_eq!(clients[0].sweep_locks().await, Ok(0));
    let findings = clients[0].doctor().await.findings;
    assert!(
        findings
            .iter()
            .all(|finding| finding.level < Level::Problem),
        "{findings:#?}"
    );
    retire(&clients[0], NAMES[4]).await;
}

/// Runs all callers at once, alternating between the clients.
async fn crowd<T>(clients: &Pair, call: impl AsyncFn(&Client, usize) -> T) -> Vec<T> {
    join_all((0..CALLERS).map(|caller| call(&clients[caller % 2], caller))).await
}

fn yeses(answers: &[bool]) -> usize {
    answers.iter().filter(|&&yes| yes).count()
}

fn note() -> Note {
    Note::new("tester", "conformance")
}

async fn campaign(clients: &Pair, name: &str) {
    let sale = clients[0].campaign(name);
    let limits = Definition::new()
        .limit(Limit::TOTAL_AMOUNT, 500)
        .limit(Limit::SUBJECT_ORDERS, 1);
    sale.create(&limits, &note()).await.unwrap();
    let order = |id: usize| Order::new(id.to_string(), 100).subject((id / 2).to_string());
    let buy = async |client: &Client, id| {
        client
            .campaign(name)
            .deduct(order(id))
            .await
            .unwrap()
            .is_accepted()
    };
    let won = crowd(clients, buy).await;
    assert_eq!(yeses(&won), 5);
    assert_eq!(
        crowd(clients, buy).await,
        won,
        "a repeat gets the same answer"
    );

    let mut winners = (0..CALLERS).filter(|&id| won[id]).map(|id| id.to_string());
    assert!(
        sale.cancel(winners.next().unwrap())
            .await
            .unwrap()
            .is_accepted()
    );
    let refund = Refund::new(winners.next().unwrap(), "r", 30);
    assert!(sale.refund(refund).await.unwrap().is_accepted());
    assert!(
        sale.top_up(&TopUp::new("more", 100), &note())
            .await
            .unwrap()
            .is_accepted()
    );

    let hold = |id: &str, time| Order::new(id, 100).subject(id).hold(time);
    assert!(sale.deduct(hold("kept", HOUR)).await.unwrap().is_accepted());
    assert!(sale.confirm("kept").await.unwrap().is_accepted());
    assert!(
        sale.deduct(hold("lapsed", Duration::from_millis(1)))
            .await
            .unwrap()
            .is_accepted()
    );
    eventually(async || sale.order("lapsed").await.unwrap().state == OrderState::Expired).await;
    assert!(sale.deduct(hold("next", HOUR)).await.unwrap().is_accepted());

    assert_eq!(sale.subject("kept").await.unwrap().used.amount, 100);
    assert_eq!(sale.history("kept").await.unwrap().entries.len(), 2);
    let audit = clients[1].campaign(name).verify().await.unwrap();
    assert_eq!(audit.replay.discrepancy_count(), 0);
    assert_eq!(
        (audit.status.spent.amount, audit.status.held.amount),
        (470, 100)
    );
}

async fn retire(client: &Client, name: &str) {
    let sale = client.campaign(name);
    assert!(sale.close(&note()).await.unwrap().is_accepted());
    assert!(sale.purge().await.unwrap().is_accepted());
    assert_eq!(sale.status().await.unwrap_err().code(), "not_found");
}

async fn lock(clients: &Pair, name: &str) {
    // With no window each caller has a turn of its own, so the queue grows long in Redis.
    let lock = |client: &Client| client.lock(name).lease(HOUR).window(Duration::ZERO);
    let first = lock(&clients[0]).acquire().await.unwrap();
    assert!(lock(&clients[1]).try_acquire().await.unwrap().is_none());

    let fences = Mutex::new(vec![first.fence()]);
    let inside = AtomicU64::new(1);
    let queue = crowd(clients, async |client, _| {
        let guard = lock(client).acquire().await.unwrap();
        assert_eq!(inside.fetch_add(1, SeqCst), 0, "two holders");
        fences.lock().push(guard.fence());
        client.ping().await.unwrap();
        inside.fetch_sub(1, SeqCst);
        guard.release().await.unwrap();
    });
    tokio::join!(queue, async {
        eventually(async || lock(&clients[1]).status().await.unwrap().waiting >= 2).await;
        inside.fetch_sub(1, SeqCst);
        first.release().await.unwrap();
    });
    assert!(fences.into_inner().is_sorted_by(|a, b| a < b));
    eventually(async || lock(&clients[1]).status().await.unwrap().holder.is_none()).await;
}

async fn flight(clients: &Pair, name: &str) {
    let loads = Arc::new(AtomicU64::new(0));
    let fetch = async |client: &Client, _| {
        let loads = Arc::clone(&loads);
        let load = move || {
            let number = loads.fetch_add(1, SeqCst) + 1;
            async move { Ok(Loaded::new(number, HOUR)) }
        };
        let got = client
            .flight(name)
            .lease(HOUR)
            .get_or_load(load)
            .await
            .unwrap();
        (got.value, got.generation)
    };
    let first = crowd(clients, fetch).await;
    assert_eq!(first, [(1, first[0].1); CALLERS]);
    assert_eq!(
        clients[1]
            .flight(name)
            .invalidate_generation(first[0].1)
            .await,
        Ok(true)
    );
    let second = crowd(clients, fetch).await;
    assert_eq!(second, [(2, second[0].1); CALLERS]);
    assert!(second[0].1 > first[0].1);
}

async fn throttles(clients: &Pair, name: &str) {
    let enter =
        async |client: &Client, _| client.gate(name, HOUR).enter().await.unwrap().is_admitted();
    assert_eq!(yeses(&crowd(clients, enter).await), 1);

    let add = async |client: &Client, caller: usize| {
        let counter = client.counter(name).cap(7).period(HOUR);
        counter
            .add_with_id(&caller.to_string(), 1)
            .await
            .unwrap()
            .added()
    };
    let totals = crowd(clients, add).await;
    assert_eq!(totals.iter().flatten().sum::<u64>(), (1..=7).sum::<u64>());
    assert_eq!(crowd(clients, add).await, totals, "an id has one effect");
    clients[0].counter(name).reset().await.unwrap();
    assert_eq!(clients[1].counter(name).read().await.unwrap().value, 0);

    let quota = Quota::new(1, HOUR).burst(4);
    let take =
        async |client: &Client, _| client.rate(name, quota).take(1).await.unwrap().is_allowed();
    assert_eq!(yeses(&crowd(clients, take).await), 4);
}
