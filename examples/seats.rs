//! Forty customers on four nodes race for ten seats. The lock makes a read and a write safe.
//!
//! ```text
//! cargo run -p examples --example seats
//! ```

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use boxoffice::Client;
use tokio::task::JoinSet;

const SEATS: u32 = 10;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let redis = examples::Redis::for_example().await?;
    // It stands for a row in a database.
    let sold = Arc::new(AtomicU32::new(0));

    let mut nodes = Vec::new();
    let mut customers = JoinSet::new();
    for node in 1..=4 {
        let client = Client::connect(&redis.url).await?;
        for _ in 0..10 {
            let (lock, sold) = (client.lock("seats:42"), Arc::clone(&sold));
            customers.spawn(async move { lock.run(|fence| book(&sold, node, fence)).await });
        }
        nodes.push(client);
    }

    let mut tickets = 0;
    for booked in customers.join_all().await {
        tickets += u32::from(booked?);
    }
    for client in nodes {
        client.close().await;
    }
    anyhow::ensure!(tickets == SEATS, "{tickets} tickets for {SEATS} seats");
    println!("{tickets} tickets for {SEATS} seats");
    Ok(())
}

async fn book(sold: &AtomicU32, node: u32, fence: i64) -> bool {
    let seat = sold.load(Ordering::SeqCst) + 1;
    if seat > SEATS {
        return false;
    }
    tokio::time::sleep(Duration::from_millis(2)).await;
    sold.store(seat, Ordering::SeqCst);
    println!("node {node} sold seat {seat:2} under fence {fence}");
    true
}
