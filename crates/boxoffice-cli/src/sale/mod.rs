//! The campaign that a command is about, and how its answers are printed.

mod signature;
mod style;

use anyhow::Result;
use boxoffice::campaign::{Cursor, Doubt, Entry, Status};
use boxoffice::{Campaign, Error, Refusal};
use boxoffice_wire::Problem;

pub(crate) use self::signature::Signature;
pub(crate) use self::style::{MEASURES, Style};
use crate::context::Context;
use crate::exit::Exit;
use crate::output::Output;
use crate::output::progress::Progress;

pub(crate) struct Sale {
    pub(crate) campaign: Campaign,
    /// As it was when the command began.
    pub(crate) status: Status,
    pub(crate) style: Style,
    pub(crate) output: Output,
}

impl Sale {
    pub(crate) async fn open(context: &Context, name: &str) -> Result<Self> {
        let campaign = context.connection.client().await?.campaign(name);
        Ok(Self::with(context, campaign.status().await?, campaign))
    }

    /// Opens it for one operation, which needs no balances, and may have been sent before.
    pub(crate) async fn open_for(context: &Context, name: &str, doubt: Doubt) -> Result<Self> {
        let opened = async {
            let campaign = context.connection.client().await?.campaign(name);
            Ok(Self::with(context, campaign.glance().await?, campaign))
        };
        opened.await.map_err(|failure| judge(doubt, failure))
    }

    fn with(context: &Context, status: Status, campaign: Campaign) -> Self {
        Self {
            style: Style::of(&status.definition),
            output: context.output,
            campaign,
            status,
        }
    }

    pub(crate) fn refused(&self, what: &str, why: Refusal) -> Result<Exit> {
        let words = format!("{what}: {}", self.style.refusal(&why));
        self.output.show(&Problem::from(why), words)?;
        Ok(Exit::REFUSED)
    }

    /// One of many operations has failed, so others may have been applied.
    #[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
    pub(crate) fn stopped_midway(cause: Error) -> Error {
        Error::OutcomeUnknown(format!(
            "only part may be done, and it is safe to run the command again ({cause})"
        ))
    }

    /// Adds up the journal, as a `Statement` or a `Replay` does.
    pub(crate) async fn add_up<T: Default>(&self, apply: fn(&mut T, &Entry)) -> Result<T> {
        self.add_up_from(T::default(), apply).await
    }

    pub(crate) async fn add_up_from<T>(&self, mut sum: T, apply: fn(&mut T, &Entry)) -> Result<T> {
        let progress = Progress::new("reading the journal", self.status.position.seq());
        let take = |entry| {
            apply(&mut sum, &entry);
            Ok(())
        };
        self.read_journal(&progress, take).await?;
        Ok(sum)
    }

    /// Gives `take` every entry up to the moment of `status`, with a progress bar.
    pub(crate) async fn read_journal(
        &self,
        progress: &Progress,
        mut take: impl FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        let end = self.status.position;
        let mut journal = self.campaign.journal(Cursor::START).until(end);
        while let Some(entry) = journal.next().await? {
            progress.reach(entry.seq);
            take(entry)?;
        }
        Ok(())
    }
}

/// What a failure before an operation was sent says about its outcome.
pub(crate) fn judge(doubt: Doubt, failure: anyhow::Error) -> anyhow::Error {
    match failure.downcast_ref::<Error>() {
        Some(cause) if doubt == Doubt::Retry => doubt.judge(cause.clone()).into(),
        _ => failure,
    }
}
