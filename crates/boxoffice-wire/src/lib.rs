//! The JSON of every request and answer, and [`carry_out`], which runs a request on a client. The
//! HTTP service and the Java client go through it, and the CLI's `--json` prints the same shapes.
//!
//! The JSON is stable, but these types are not: they are public only for boxoffice's own front
//! ends, which pin this crate's version.
//!
//! Each primitive has a folder with its shapes and its *calls*. A call is a function of a
//! [`Context`], the ids of what it acts on, and a request. It translates, and decides nothing. To
//! add one, write the function and name it in its folder's `calls!`.
//!
//! An answer converts `From` the library's type. Where that type can be a refusal, the conversion
//! is `TryFrom`, and fails with the [`Problem`] to send.

mod call;
mod campaign;
mod doctor;
mod flight;
mod lock;
mod problem;
mod reply;
mod status;
mod strict;
mod throttle;

use std::time::Duration;

pub use call::{Context, Nothing, parse};
pub use campaign::*;
pub use doctor::{Examination, Finding};
pub use flight::*;
pub use lock::*;
pub use problem::{Facts, Problem};
pub use reply::{Answer, Progress, Reply, to_json};
pub use status::Status;
pub use throttle::*;

use futures_util::future::BoxFuture;

/// Carries out the call of this name, such as `deduct`, and gives its answer as JSON.
///
/// `ids` name what it acts on, outermost first: a campaign and then an order, for one. `request` is
/// a JSON object, or empty for `{}`. It is read at once, so it can be freed while the call waits.
pub fn carry_out<'a>(
    context: Context<'a>,
    call: &str,
    mut ids: Vec<String>,
    request: &[u8],
) -> BoxFuture<'a, Answer<Vec<u8>>> {
    let primitives = [campaign::start, lock::start, flight::start, throttle::start];
    let started = (primitives.iter())
        .find_map(|try_call| try_call(context, call, &mut ids, request).transpose())
        .unwrap_or_else(|| Err(Problem::invalid(format!("there is no call {call:?}"))));
    started.unwrap_or_else(|problem| Box::pin(async { Err(problem) }))
}

/// Rounded down, for how long something may be trusted.
fn millis_down(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Rounded up, for how long to wait.
fn millis_up(time: Duration) -> u64 {
    millis_down(time.saturating_add(Duration::from_nanos(999_999)))
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
