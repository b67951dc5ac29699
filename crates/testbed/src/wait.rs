//! Waiting on conditions instead of sleeping.

use std::panic::Location;
use std::time::Duration;

/// Long enough for an overloaded machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

/// Awaits `future`, and panics instead of hanging.
#[track_caller]
pub fn soon<T>(future: impl Future<Output = T>) -> impl Future<Output = T> {
    let caller = Location::caller();
    async move {
        tokio::time::timeout(PATIENCE, future)
            .await
            .unwrap_or_else(|_| panic!("still waiting at {caller} after {PATIENCE:?}"))
    }
}

/// Waits until `condition` holds.
#[track_caller]
pub fn eventually(mut condition: impl AsyncFnMut() -> bool) -> impl Future<Output = ()> {
    eventually_some(async move || condition().await.then_some(()))
}

/// Waits until `attempt` gives a value.
#[track_caller]
pub fn eventually_some<T>(mut attempt: impl AsyncFnMut() -> Option<T>) -> impl Future<Output = T> {
    soon(async move {
        loop {
            if let Some(value) = attempt().await {
                return value;
            }
            tokio::time::sleep(POLL).await;
        }
    })
}
