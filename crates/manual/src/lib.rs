//! Runs the Rust in the README and `docs/` as doctests.
//!
//! Every block compiles. One that has a `main`, or an `async fn example(client: Client)`, also runs,
//! with a private Redis in place of `redis://127.0.0.1`, unless it names another server. The
//! campaign "friday" exists there, if the block creates none itself.

use boxoffice::Client;
use boxoffice::campaign::{Definition, Limit, Note};
use boxoffice_local::Server;

/// Starts a Redis that ends with this process, and gives its URL.
pub async fn redis(with_campaign: bool) -> String {
    let url = Box::leak(Box::new(Server::temporary().await.unwrap())).url();
    if with_campaign {
        let sale = Client::connect(&url).await.unwrap().campaign("friday");
        let terms = Definition::new().limit(Limit::TOTAL_AMOUNT, 1_000_000);
        sale.create(&terms, &Note::new("test", "")).await.unwrap();
    }
    url
}

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/blocks.rs"));
