//! Checks the books: the live ones, or an export.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use boxoffice::Error;
use boxoffice::campaign::{Replay, Usage};
use boxoffice_wire::Figures;
use boxoffice_wire::export::Summary;
use serde::Serialize;

use super::abandon::abandon;
use super::archive::{csv, jsonl};
use super::statement;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::Output;
use crate::output::human::{self, count, counted};
use crate::output::progress::Progress;
use crate::sale::Style;
use crate::sheet::{Source, Text};

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The campaign's name
    #[arg(required_unless_present = "file")]
    name: Option<String>,
    /// Check this export, in either format, and use no Redis; - is standard input
    #[arg(long)]
    file: Option<PathBuf>,
    #[command(flatten)]
    text: Text,
}

#[derive(Serialize)]
struct Report {
    campaign: String,
    balanced: bool,
    last_seq: u64,
    #[serde(flatten)]
    figures: Figures,
    discrepancy_count: u64,
    discrepancies: Vec<Fault>,
}

#[derive(Serialize)]
struct Fault {
    code: &'static str,
    detail: String,
}

impl Verify {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let (name, replay, faults) = match &self.file {
            Some(file) => self.of_export(file)?,
            None => {
                let name = self.name.unwrap_or_default();
                let campaign = context.connection.client().await?.campaign(&name);
                let status = match campaign.status().await {
                    Err(missing @ Error::NotFound(_)) if Path::new(&name).is_file() => {
                        Err(missing).context("to check an export, put --file before it")?
                    }
                    status => status?,
                };
                let progress = Progress::new("verifying", status.position.seq());
                let verified = campaign
                    .verify_with_progress(|entry, _| progress.reach(entry))
                    .await?;
                (name, verified.replay, Vec::new())
            }
        };
        let exit = report(context.output, name, &replay, faults);
        abandon(replay);
        exit
    }

    fn of_export(&self, file: &Path) -> Result<(String, Replay, Vec<Fault>)> {
        let (source, shown) = (Source::open(file, &self.text)?, file.display().to_string());
        let mut replay = Replay::new();
        let summary = if source.is_json() {
            jsonl::read(&shown, source.into_reader(), |entry| replay.apply(entry))?
        } else {
            csv::read(source, |entry| replay.apply(entry))?
        };
        let summary = summary.with_context(|| {
            format!("{shown} lacks an export's first entry, which has its summary")
        })?;
        ensure!(
            (self.name.as_ref()).is_none_or(|name| *name == summary.campaign),
            "{shown} is an export of {:?}",
            summary.campaign
        );
        let faults = against_summary(&replay, &summary);
        Ok((summary.campaign, replay, faults))
    }
}

fn against_summary(replay: &Replay, summary: &Summary) -> Vec<Fault> {
    if replay.seq() != summary.last_seq {
        let (found, due) = (replay.seq(), summary.last_seq);
        let detail = format!("the file ends at entry {found}, and the export ended at {due}");
        return vec![Fault {
            code: "gap",
            detail,
        }];
    }
    let (whole, style) = (
        replay.statement().whole(),
        Style::of(replay.statement().definition()),
    );
    let words = |usage: Usage| {
        let orders = counted(usage.orders, "order");
        format!("{}, {orders}", style.size(usage.amount, usage.units))
    };
    let balances = [
        ("spent", whole.spent, summary.spent),
        ("held", whole.held, summary.held),
    ];
    let differing = balances.into_iter().filter(|(_, found, due)| found != due);
    let fault = |(what, found, due)| Fault {
        code: "differs",
        detail: format!(
            "{what}: the entries give {}; Redis had {}",
            words(found),
            words(due)
        ),
    };
    differing.map(fault).collect()
}

fn report(output: Output, campaign: String, replay: &Replay, more: Vec<Fault>) -> Result<Exit> {
    let discrepancy_count = replay.discrepancy_count() + more.len() as u64;
    let found = replay.discrepancies().iter().map(|found| Fault {
        code: found.code(),
        detail: found.to_string(),
    });
    let discrepancies: Vec<_> = found.chain(more).collect();

    let (name, entries) = (human::text(&campaign), count(replay.seq()));
    let (whole, style) = (
        replay.statement().whole(),
        Style::of(replay.statement().definition()),
    );
    let words = if discrepancy_count == 0 {
        let table = statement::table(whole, &style);
        format!("the books of {name} balance, up to entry {entries}\n\n{table}")
    } else {
        let lines: Vec<_> = (discrepancies.iter())
            .map(|fault| human::text(&fault.detail))
            .collect();
        let faults = counted(discrepancy_count, "fault");
        format!(
            "{}\n\nthe books of {name} do not balance: {faults}",
            lines.join("\n")
        )
    };
    let report = Report {
        balanced: discrepancy_count == 0,
        last_seq: replay.seq(),
        figures: whole.into(),
        campaign,
        discrepancy_count,
        discrepancies,
    };
    output.show(&report, words)?;
    Ok(Exit::refused_if(!report.balanced))
}
