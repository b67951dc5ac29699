//! Campaign budgets, fair locks, single-flight and throttles on Redis, built for contention.
//!
//! Callers queue inside the process, and Redis gets one call for the whole queue. Make one
//! [`Client`], inside a Tokio runtime, and take a handle from it for each thing that is shared:
//!
//! | handle | shares |
//! |---|---|
//! | [`Campaign`] | a budget, with limits, holds, refunds and a journal |
//! | [`Lock`] | one holder at a time, or readers, or permits: first come, first served |
//! | [`Election`] | one leader, and what it publishes |
//! | [`Flight`] | one load of a value, for all who want it |
//! | [`Gate`], [`Counter`], [`Rate`] | admission without queueing |
//!
//! ```no_run
//! use boxoffice::{Client, Order, Outcome};
//!
//! # async fn example() -> boxoffice::Result<()> {
//! let client = Client::connect("redis://127.0.0.1").await?;
//! match client.campaign("friday").deduct(Order::new("A1001", 1500)).await? {
//!     Outcome::Accepted(receipt) => println!("{} off", receipt.order.amount),
//!     Outcome::Refused(why) => println!("full price: {why}"),
//! }
//! client.close().await;
//! # Ok(()) }
//! ```
//!
//! A refusal is a value. An [`Error`] means that nothing was changed, unless it is
//! [`Error::OutcomeUnknown`]. A name or id is any text of 1 to 256 bytes, and a bad one is reported
//! by the first call that uses it.
//!
//! The `tls` feature adds `rediss://` URLs. Times are those of [`jiff`], raw values are
//! [`Bytes`](flight::Bytes), and a flight's typed values use `serde`; no other crate's types are
//! part of the API.

mod batch;
pub mod campaign;
mod client;
mod distinct;
pub mod doctor;
mod error;
pub mod flight;
mod lease;
pub mod lock;
mod name;
mod store;
mod tasks;
pub mod throttle;
mod watchers;

pub use campaign::{Campaign, Order, Outcome, Receipt, Refusal};
pub use client::{Client, ClientBuilder};
pub use error::{Error, Result};
pub use flight::{Flight, Loaded};
pub use jiff;
pub use lock::{Election, Guard, Lock};
pub use name::MAX_NAME_BYTES;
pub use store::Replicas;
pub use throttle::{Counter, Gate, Quota, Rate};
