//! `boxoffice order together`.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use boxoffice::Outcome;
use boxoffice::campaign::Doubt;
use boxoffice_wire::{self as wire, Problem, TogetherRequest};

use crate::context::Context;
use crate::exit::Exit;
use crate::output::human;
use crate::sale::{Style, judge};

/// Far more than the largest request that can be valid.
const MAX_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub(crate) struct Together {
    /// A file with the JSON that POST /v1/together takes. Without it, standard input is read
    file: Option<PathBuf>,
    /// An earlier attempt had an unknown outcome
    #[arg(long)]
    retry: bool,
}

impl Together {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let mut request: TogetherRequest = wire::parse(&self.read()?)?;
        request.retry |= self.retry;
        let operations = request.into_operations();
        let doubt = operations
            .iter()
            .map(|it| it.1.doubt())
            .fold(Doubt::None, Doubt::max);
        let opened = async {
            let (client, mut labels) = (context.connection.client().await?, Vec::new());
            for (name, operation) in &operations {
                let label = format!("{} {} in {name}", operation.name(), operation.order_id());
                let style = Style::of(&client.campaign(name).definition().await?);
                labels.push((human::text(&label).into_owned(), style));
            }
            Ok((client, labels))
        };
        let (client, labels) = opened.await.map_err(|failure| judge(doubt, failure))?;
        match client.together(operations).await? {
            Outcome::Refused(objection) => {
                let (label, style) = &labels[objection.index];
                let why = style.refusal(&objection.refusal);
                let words = format!("refused {label}, so nothing is done: {why}");
                context.output.show(&Problem::from(objection), words)?;
                Ok(Exit::REFUSED)
            }
            Outcome::Accepted(receipts) => {
                let lines = labels
                    .iter()
                    .zip(&receipts)
                    .map(|((label, style), receipt)| {
                        let before = if receipt.replayed {
                            " (done before)"
                        } else {
                            ""
                        };
                        format!("{label}: {}{before}", style.order(&receipt.order))
                    });
                let words = Vec::from_iter(lines).join("\n");
                let results = receipts.into_iter().map(Into::into).collect();
                context
                    .output
                    .show(&wire::TogetherAnswer { results }, words)?;
                Ok(Exit::DONE)
            }
        }
    }

    fn read(&self) -> Result<Vec<u8>> {
        let source: Box<dyn Read> = match &self.file {
            Some(path) => Box::new(File::open(path).with_context(|| path.display().to_string())?),
            None => Box::new(io::stdin()),
        };
        let mut json = Vec::new();
        source.take(MAX_BYTES).read_to_end(&mut json)?;
        Ok(json)
    }
}
