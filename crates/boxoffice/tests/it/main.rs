//! Tests against real Redis servers and real processes.

mod connecting;
mod flight;
mod throttles;
