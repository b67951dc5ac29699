//! What the command prints: words for people, or with `--json` the HTTP API's documents.
//!
//! Answers go to standard output; progress, remarks and errors go to standard error.

pub(crate) mod human;
mod json;
pub(crate) mod progress;

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use boxoffice::Error;
use boxoffice_wire::Problem;
use serde::Serialize;

pub(crate) use self::json::write_line as write_json_line;
use crate::exit::{Exit, Unwritable};

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Output {
    /// Print the HTTP API's JSON, on one line
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

impl Output {
    /// Prints an answer. Users' text in `words` must have been through [`human::text`].
    pub(crate) fn show(self, document: &impl Serialize, words: impl Display) -> Result<()> {
        let mut answer = Vec::new();
        if self.json {
            write_json_line(&mut answer, document)?;
        } else {
            writeln!(answer, "{}", words.to_string().trim_end())?;
        }
        self.bytes(&answer)
    }

    /// Prints bytes as they are. If the reader has gone, the exit status still tells the answer.
    pub(crate) fn bytes(self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Unwritable(cause).into())
            }
            _ => Ok(()),
        }
    }

    /// Reports the error that ends the command.
    pub(crate) fn failure(self, error: &anyhow::Error) -> Exit {
        if let Some(Unwritable(cause)) = error.downcast_ref()
            && cause.kind() == io::ErrorKind::BrokenPipe
        {
            return Exit::DONE;
        }
        remark(format_args!("error: {error:#}"));
        if self.json && !error.is::<Unwritable>() {
            // The error has been reported, and its status matters more than a failure to print it.
            let _ = self.show(&problem(error), "");
        }
        Exit::of(error)
    }
}

fn problem(error: &anyhow::Error) -> Problem {
    let detail = format!("{error:#}");
    let mut problem = Problem::from(match error.downcast_ref::<Error>() {
        Some(error) => error.clone(),
        None if Exit::of(error) == Exit::BAD_INPUT => Error::Invalid(String::new()),
        None => Error::NotApplied(String::new()),
    });
    problem.detail = detail;
    problem
}

/// Prints to standard error. Any text is safe here.
pub(crate) fn remark(words: impl Display) {
    for line in words.to_string().lines() {
        // Nowhere is left to report a failure.
        let _ = writeln!(io::stderr(), "{}", human::text(line));
    }
}
