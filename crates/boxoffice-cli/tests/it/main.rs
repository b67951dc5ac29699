//! Runs the real binary against real Redis servers.

mod doctor;
mod flight;
mod frame;
mod lock;
mod run;
mod running;
mod serve;
mod terminal;
mod throttles;
