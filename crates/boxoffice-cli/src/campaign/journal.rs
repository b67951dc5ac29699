//! Prints a journal in pages, each with the cursor to go on from.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use boxoffice::Error;
use boxoffice::campaign::{Cursor, Entry, Journal};
use boxoffice_wire::JournalPage;
use tokio::time::{Instant, sleep, timeout_at};

use crate::context::Context;
use crate::exit::{Exit, Unwritable};
use crate::output::{remark, write_json_line};
use crate::sale::Sale;

const PAGE: u64 = 1_000;
/// How long a follower keeps an entry back, for others to share its page.
const LINGER: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Read {
    /// The campaign's name
    name: String,
    /// Start after this cursor, or this sequence number
    #[arg(long, value_name = "CURSOR", default_value = "0")]
    after: Cursor,
    /// Wait for new entries, and for Redis if it goes away
    #[arg(long, short)]
    follow: bool,
    /// Stop after this many entries
    #[arg(long, value_name = "N")]
    count: Option<u64>,
}

impl Read {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let sale = Sale::open(context, &self.name).await?;
        let mut journal = sale.campaign.journal(self.after);
        if self.follow {
            journal = journal.follow();
        }
        let mut wanted = self.count.unwrap_or(u64::MAX);
        for is_first in (0_u64..).map(|page| page == 0) {
            let entries = self.page(&mut journal, wanted.min(PAGE)).await?;
            if entries.is_empty() && !is_first {
                break;
            }
            wanted -= entries.len() as u64;
            print(&sale, entries, journal.cursor())?;
        }
        if !sale.output.json {
            remark(format_args!("to go on: --after {}", journal.cursor()));
        }
        Ok(Exit::DONE)
    }

    /// Empty only at the end.
    async fn page(&self, journal: &mut Journal, size: u64) -> Result<Vec<Entry>> {
        let (mut entries, mut due) = (Vec::new(), None);
        while (entries.len() as u64) < size {
            let next = match due {
                Some(due) => timeout_at(due, journal.next()).await.unwrap_or(Ok(None)),
                None => journal.next().await,
            };
            match next {
                Ok(Some(entry)) => entries.push(entry),
                Ok(None) => break,
                // What has been read is printed first, and the next page meets the error again.
                Err(_) if !entries.is_empty() => break,
                Err(error @ (Error::NotApplied(_) | Error::OutcomeUnknown(_))) if self.follow => {
                    remark(format_args!("{error}; trying again"));
                    sleep(RETRY).await;
                    continue;
                }
                Err(error) => return Err(error.into()),
            }
            due = due.or_else(|| self.follow.then(|| Instant::now() + LINGER));
        }
        Ok(entries)
    }
}

fn print(sale: &Sale, entries: Vec<Entry>, next: Cursor) -> Result<()> {
    let mut page = Vec::new();
    if sale.output.json {
        let entries = entries.into_iter().map(Into::into).collect();
        let next = next.to_string();
        write_json_line(&mut page, &JournalPage { entries, next })?;
    } else {
        for entry in &entries {
            writeln!(page, "{}", sale.style.entry(entry))?;
        }
    }
    Ok(io::stdout().write_all(&page).map_err(Unwritable)?)
}
