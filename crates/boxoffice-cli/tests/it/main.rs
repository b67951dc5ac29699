//! Runs the real binary against real Redis servers.

mod doctor;
mod frame;
mod run;
