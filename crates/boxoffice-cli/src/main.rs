//! The `boxoffice` command.
//!
//! Each group of commands is a module with a clap type, whose `run` takes the [`Context`] and gives
//! an [`Exit`]. A refusal is an `Exit`; only a failure is an error.

mod campaign;
mod connection;
mod context;
mod demo;
mod doctor;
mod exit;
mod finance;
mod flight;
mod job;
mod lock;
mod order;
mod output;
mod parse;
mod replica_wait;
mod sale;
mod serve;
mod sheet;
mod throttle;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use crate::context::Context;
use crate::exit::Exit;

/// `serve` spends a tenth of its time in the system's allocator otherwise.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Campaign budgets, fair locks, single-flight and throttles on Redis, built for contention.
#[derive(Parser)]
#[command(name = "boxoffice", version, max_term_width = 100, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a flash sale, its audit, and a race against a SETNX lock
    Demo(demo::Demo),
    /// Create, run and audit a budget
    #[command(subcommand)]
    Campaign(campaign::Command),
    /// Take from a campaign's budget, and give back
    #[command(subcommand)]
    Order(order::Command),
    /// Check that Redis is set up safely, and say what to do if not
    Doctor(doctor::Doctor),
    /// Run a command under a fair lock, and see or break locks
    #[command(subcommand)]
    Lock(lock::Command),
    /// Run a command while holding some of a limited number of permits
    #[command(subcommand)]
    Semaphore(lock::SemaphoreCommand),
    /// Run a command as the one leader, and see who leads
    #[command(subcommand)]
    Election(lock::ElectionCommand),
    /// Run a command once for all who ask, and share its output
    #[command(subcommand)]
    Flight(flight::Command),
    /// Admit the first caller of a period
    #[command(subcommand)]
    Gate(throttle::GateCommand),
    /// Keep a shared total, with an optional cap and period
    #[command(subcommand)]
    Counter(throttle::CounterCommand),
    /// Admit callers at a steady pace
    #[command(subcommand)]
    Rate(throttle::RateCommand),
    /// Run the HTTP API and the console
    Serve(serve::Serve),
    /// Print a shell's completion script
    Completions { shell: Shell },
}

impl Command {
    async fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Demo(demo) => demo.run(context).await,
            Self::Campaign(command) => command.run(context).await,
            Self::Order(command) => command.run(context).await,
            Self::Doctor(doctor) => doctor.run(context).await,
            Self::Lock(command) => command.run(context).await,
            Self::Semaphore(command) => command.run(context).await,
            Self::Election(command) => command.run(context).await,
            Self::Flight(command) => command.run(context).await,
            Self::Gate(command) => command.run(context).await,
            Self::Counter(command) => command.run(context).await,
            Self::Rate(command) => command.run(context).await,
            Self::Serve(command) => command.run(context).await,
            Self::Completions { shell } => completions(shell, context),
        }
    }
}

fn completions(shell: Shell, context: &Context) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "boxoffice", &mut script);
    context.output.bytes(&script)?;
    Ok(Exit::DONE)
}

fn main() -> ExitCode {
    job::watchdog::serve_if_asked();
    run()
}

#[tokio::main]
async fn run() -> ExitCode {
    let Cli { command, context } = Cli::parse();
    let ended = command.run(&context).await;
    context.connection.close().await;
    (ended.unwrap_or_else(|error| context.output.failure(&error))).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_options_clash() {
        Cli::command().debug_assert();
    }
}
