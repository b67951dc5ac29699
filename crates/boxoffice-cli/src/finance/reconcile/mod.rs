//! Compares a campaign with the order system's file, and can book what the campaign lacks.
//!
//! The whole file is read and judged before anything is booked.

mod compare;
mod file;
mod findings;
mod report;
mod suspicions;

use anyhow::{Result, ensure};
use boxoffice::campaign::{MAX_BATCH, Note, Operation, Replay};
use boxoffice::{Error, Outcome};

use self::compare::{Comparison, Needs, Window};
use self::findings::{Difference, Kind, Repair};
use super::abandon::abandon;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::progress::Progress;
use crate::sale::{Sale, Signature};

#[derive(clap::Args)]
pub(crate) struct Reconcile {
    /// The campaign's name
    name: String,
    #[command(flatten)]
    file: file::Layout,
    #[command(flatten)]
    window: Window,
    /// Book the missing orders as repairs, even past the limits
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    by: Signature,
}

impl Reconcile {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        self.window.check()?;
        let sale = Sale::open(context, &self.name).await?;
        let mut limits = sale.status.definition.limits.iter();
        let needs_subjects = limits.any(|(limit, _)| limit.scope().is_for_each_subject());
        ensure!(
            !(self.apply && needs_subjects && self.file.without_subjects),
            "the campaign has a limit on subjects, so --apply needs their column"
        );
        let orders = self.file.open(&sale.status.definition, &sale.style.money)?;
        let replay = sale.add_up(Replay::apply).await?;
        let needs = Needs {
            subjects: needs_subjects,
            will_book: self.apply,
        };
        let mut comparison = Comparison::new(&replay, &self.file, &sale.style.money, needs);
        orders.read(|line| comparison.add(line))?;
        let mut findings = comparison.finish(&self.window)?;
        abandon(replay);

        let mut after = None;
        if self.apply {
            repair(&sale, &mut findings.differences, &self.note()).await?;
            after = Some(sale.campaign.status().await.map_err(Sale::stopped_midway)?);
        }
        report::show(&sale, &findings, after.as_ref())
    }

    fn note(&self) -> Note {
        let mut note = self.by.note();
        if self.by.reason.is_none() {
            let file = self.file.path.file_name().unwrap_or_default();
            note.reason = format!("reconciled with {}", file.display());
        }
        note
    }
}

async fn repair(sale: &Sale, differences: &mut [Difference], note: &Note) -> Result<()> {
    let is_missing = |difference: &&mut Difference| difference.kind == Kind::Missing;
    let mut missing: Vec<_> = differences.iter_mut().filter(is_missing).collect();
    let progress = Progress::new("booking", missing.len() as u64);
    for chunk in missing.chunks_mut(MAX_BATCH) {
        let repairs = (chunk.iter()).map(|it| Operation::Repair(it.to_book(), note.clone().into()));
        let answers = sale.campaign.batch(repairs.collect()).await?;
        progress.0.inc(chunk.len() as u64);
        for (difference, answer) in chunk.iter_mut().zip(answers) {
            difference.repair = Some(match answer {
                Ok(Outcome::Accepted(_)) => Repair::Booked,
                Ok(Outcome::Refused(why)) => Repair::Refused(why.into()),
                // The sale has given the id to another order since the journal was read.
                Err(conflict @ Error::Conflict(_)) => Repair::Refused(conflict.into()),
                // Rows have been checked, so it is the note, which fails every repair alike.
                Err(invalid @ Error::Invalid(_)) => return Err(invalid.into()),
                Err(cause) => return Err(Sale::stopped_midway(cause).into()),
            });
        }
    }
    Ok(())
}
