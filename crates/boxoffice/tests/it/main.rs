//! Tests against real Redis servers and real processes.

mod campaign;
mod conformance;
mod flight;
mod lock;
mod store;
mod threads;
mod throttles;

use std::time::Duration;

use boxoffice::{Client, ClientBuilder};

/// As a lease, this is longer than any test waits: what happens under it does not happen by timer.
const HOUR: Duration = Duration::from_secs(3600);

/// A client whose calls do not time out on a busy machine.
async fn patient(builder: ClientBuilder) -> Client {
    let builder = builder.timeout(Duration::from_secs(30));
    builder.connect().await.unwrap()
}
