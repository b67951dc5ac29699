//! Runs the real binary against real Redis servers.

mod campaigns;
mod demo;
mod doctor;
mod finance;
mod flight;
mod frame;
mod lock;
mod orders;
mod reconcile;
mod run;
mod running;
mod sale;
mod serve;
mod terminal;
mod throttles;
