//! `boxoffice doctor`.

use anyhow::{Context as _, Result};
use boxoffice::doctor::{AofTurnedOn, Finding, Level};
use serde_json::json;

use crate::context::Context;
use crate::exit::Exit;
use crate::output::human::{self, Table};

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// Also remove what crashed processes left in locks
    #[arg(long)]
    sweep: bool,
    /// First turn AOF on, on each server that lacks it
    #[arg(long)]
    fix: bool,
}

impl Doctor {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.connection.client().await?;
        let fixed = match self.fix {
            true => client.turn_on_aof().await.context("cannot turn AOF on")?,
            false => Vec::new(),
        };
        let report = client.doctor().await;
        let swept = match self.sweep {
            true => Some(client.sweep_locks().await),
            false => None,
        };

        let mut document = json!(boxoffice_wire::Examination::from(&report));
        let servers = report.findings.chunk_by(|a, b| a.server == b.server);
        let mut words: Vec<_> = servers.map(describe).collect();
        if self.fix {
            let entry = |one: &AofTurnedOn| json!({"server": one.server, "saved": one.is_saved});
            document["fixed"] = fixed.iter().map(entry).collect();
            words.extend(fixed.iter().map(describe_fix));
        }
        if let Some(Ok(count)) = swept {
            document["swept"] = count.into();
            words.push(format!(
                "Swept {} from locks.",
                human::counted(count, "dead turn")
            ));
        }
        // The findings may explain why the sweep failed, so they come first.
        context.output.show(&document, words.join("\n"))?;
        swept.transpose()?;
        Ok(Exit::refused_if(report.level() == Level::Problem))
    }
}

/// The findings of one server.
fn describe(findings: &[Finding]) -> String {
    let mut table = Table::new("");
    for finding in findings {
        table.row([
            "",
            &finding.level.to_string(),
            finding.check,
            &finding.summary,
        ]);
        if let Some(advice) = &finding.advice {
            table.row(["", "", "", &format!("fix: {advice}")]);
        }
    }
    format!("{}\n{table}", human::text(&findings[0].server))
}

fn describe_fix(fix: &AofTurnedOn) -> String {
    let lasting = match fix.is_saved {
        true => "and in its configuration file",
        false => {
            "but could not save that in a configuration file: from now on, start it with \
             `--appendonly yes`, or it will forget orders"
        }
    };
    format!("Turned AOF on at {}, {lasting}.", human::text(&fix.server))
}
