//! The campaign commands for finance.

mod abandon;
mod archive;
mod export;
mod reconcile;
mod statement;
mod verify;

use anyhow::Result;

use crate::context::Context;
use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Write the whole journal to standard output
    Export(export::Export),
    /// Show what was granted, returned, held and left, in all or by day
    Statement(statement::Show),
    /// Replay the journal against the live balances, or check an export with no Redis
    Verify(verify::Verify),
    /// Compare the campaign with the order system's CSV file
    Reconcile(Box<reconcile::Reconcile>),
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Export(export) => export.run(context).await,
            Self::Statement(show) => show.run(context).await,
            Self::Verify(verify) => verify.run(context).await,
            Self::Reconcile(reconcile) => reconcile.run(context).await,
        }
    }
}
