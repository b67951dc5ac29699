//! Ways to turn callers away without making them queue.
//!
//! - A [`Gate`] admits the first caller for a period.
//! - A [`Counter`] adds and returns the total, with an optional cap and period.
//! - A [`Rate`] admits so many a second, or a day, with a burst.
//!
//! A refused call uses nothing up. A call with an id has one effect, however often and from
//! wherever it is sent. A call without one is never applied twice either: if its reply is lost, it
//! fails with [`Error::OutcomeUnknown`](crate::Error::OutcomeUnknown).
//!
//! # Cancel safety
//!
//! A call that is dropped may still be applied, once.

mod batch;
mod bounds;
mod counter;
mod gate;
mod named;
mod quota;
mod rate;
mod request;
mod sweep;
#[cfg(test)]
mod tests;

pub(crate) use batch::Throttles;
pub use counter::{Addition, Count, Counter};
pub use gate::{Admission, Gate};
pub use quota::Quota;
pub use rate::{Decision, Rate};
