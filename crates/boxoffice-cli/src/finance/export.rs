//! Streams a journal to standard output, holding one page at a time.

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::{Result, ensure};
use boxoffice::campaign::Entry;
use boxoffice_wire::export::{Summary, Writer};

use super::archive::jsonl;
use crate::context::Context;
use crate::exit::{Exit, Unwritable};
use crate::output::progress::Progress;
use crate::sale::Sale;

const BUFFER_BYTES: usize = 128 * 1024;

#[derive(clap::Args)]
pub(crate) struct Export {
    /// The campaign's name
    name: String,
    /// What to write [default: csv, or jsonl with --json]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// For spreadsheets: ids and subjects stay text
    Csv,
    /// For programs: one JSON object to a line
    Jsonl,
}

impl Export {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let is_json = context.output.json;
        ensure!(
            !is_json || self.format != Some(Format::Csv),
            "give --json or --format csv, not both"
        );
        let sale = Sale::open(context, &self.name).await?;
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, io::stdout());
        if is_json || self.format == Some(Format::Jsonl) {
            let mut summary = Some(Summary::from(&sale.status));
            stream(&sale, |entry| jsonl::write(&mut out, entry, summary.take())).await?;
            out.flush()
        } else {
            let mut csv = Writer::new(out, &sale.status).map_err(Unwritable)?;
            stream(&sale, |entry| csv.write(entry)).await?;
            csv.flush()
        }
        .map_err(Unwritable)?;
        Ok(Exit::DONE)
    }
}

async fn stream(sale: &Sale, mut write: impl FnMut(Entry) -> io::Result<()>) -> Result<()> {
    let mut progress = Progress::new("exporting", sale.status.position.seq());
    if io::stdout().is_terminal() {
        progress = progress.hidden();
    }
    let take = |entry| Ok(write(entry).map_err(Unwritable)?);
    sale.read_journal(&progress, take).await
}
