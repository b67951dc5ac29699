//! `boxoffice doctor`.

use anyhow::Result;
use boxoffice::doctor::{Finding, Level};
use serde_json::{Value, json};

use crate::Context;
use crate::exit::Exit;
use crate::output::human::{self, Table};

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// Also remove what crashed processes left in locks
    #[arg(long)]
    sweep: bool,
}

impl Doctor {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.connection.client().await?;
        let report = client.doctor().await;
        let swept = match self.sweep {
            true => Some(client.sweep_locks().await),
            false => None,
        };

        let mut document = json!({
            "level": report.level().to_string(),
            "findings": report.findings.iter().map(document).collect::<Value>(),
        });
        let servers = report.findings.chunk_by(|a, b| a.server == b.server);
        let mut words: Vec<_> = servers.map(describe).collect();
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

fn document(finding: &Finding) -> Value {
    json!({
        "server": finding.server,
        "check": finding.check,
        "level": finding.level.to_string(),
        "summary": finding.summary,
        "advice": finding.advice,
    })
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
