//! The JSON of every request and answer. The CLI's `--json` prints the same.
//!
//! The JSON is stable, but these types are not: they are public only for the `boxoffice` command,
//! which pins this crate's version.
//!
//! An answer converts `From` the library's type. Where that type can be a refusal, the conversion
//! is `TryFrom`, and fails with the [`Problem`] to send.

mod campaign;
mod definition;
mod flight;
mod journal;
mod limits;
mod lock;
mod order;
mod problem;
pub(crate) mod strict;
mod throttle;

use std::time::Duration;

pub use self::campaign::{Applied, Campaign, Campaigns, Room, Subject, Usage};
pub(crate) use self::definition::{ActRequest, CreateRequest, EditRequest, TopUpRequest};
pub use self::definition::{DayOffset, Definition};
pub(crate) use self::flight::{
    ClaimRequest, FailRequest, InvalidateRequest, Lead, LeadRequest, PublishRequest,
};
pub use self::flight::{Invalidated, Value};
pub use self::journal::{Entry, History, JournalPage, Kind};
pub use self::limits::Limits;
pub use self::lock::{Broken, Fence, Lock, Turn};
pub(crate) use self::lock::{FenceRequest, Lease, LeaseRequest};
pub(crate) use self::order::{
    BatchAnswer, BatchRequest, BatchResult, DeductRequest, RefundRequest,
};
pub use self::order::{CheckRequest, Order, Receipt};
pub use self::problem::{Facts, Problem};
pub(crate) use self::throttle::{AddRequest, EnterRequest, TakeRequest};
pub use self::throttle::{Added, Admitted, Allowed, Count};

/// An answer that has nothing to say but its state.
#[derive(Clone, Copy, Debug, serde::Serialize, utoipa::ToSchema)]
pub struct Progress {
    /// `queued`, `pending`, `released`, `failed`, `purged`, `alive` or `ready`.
    pub state: &'static str,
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
