//! Telling and passing the time.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Microseconds on the monotonic clock that all processes of a machine share.
pub(crate) type Micros = i64;

pub(crate) fn now() -> Micros {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec * 1_000_000 + time.tv_nsec / 1_000
}

pub(crate) async fn pause(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}
