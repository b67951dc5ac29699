//! Runs the real binary against real Redis servers.

mod frame;
mod run;
