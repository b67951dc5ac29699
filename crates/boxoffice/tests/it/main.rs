//! Tests against real Redis servers and real processes.

mod campaign;
mod connecting;
mod flight;
mod lock;
mod throttles;
