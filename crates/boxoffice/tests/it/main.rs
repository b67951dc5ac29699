//! Tests against real Redis servers and real processes.

mod campaign;
mod conformance;
mod flight;
mod lock;
mod store;
mod threads;
mod throttles;
