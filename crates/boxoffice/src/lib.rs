//! Campaign budgets, fair locks, single-flight and throttles on Redis, built for contention.
//!
//! Callers queue inside the process, and Redis gets one call for the whole queue. Start with
//! [`Client`].

mod batch;
pub mod campaign;
mod client;
pub mod doctor;
mod error;
pub mod flight;
mod lease;
pub mod lock;
mod name;
mod store;
mod tasks;
pub mod throttle;

pub use campaign::{Campaign, Order, Outcome, Receipt, Refusal};
pub use client::{Client, ClientBuilder};
pub use error::{Error, Result};
pub use flight::{Flight, Loaded};
pub use lock::{Guard, Lock};
pub use name::MAX_NAME_BYTES;
pub use store::Replicas;
pub use throttle::{Counter, Gate, Quota, Rate};
