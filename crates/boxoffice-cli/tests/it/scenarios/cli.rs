//! Each step as a run of the binary.

use serde_json::Value;
use testbed::Node;

use super::{Ending, Interface, Step};
use crate::run::{Cli, Ran};
use crate::running::Running;

pub(super) struct Shell {
    cli: Cli,
    holder: Option<Running>,
}

impl Shell {
    pub(super) fn on(redis: &Node) -> Self {
        Self {
            cli: Cli::on(redis.url()),
            holder: None,
        }
    }

    /// The job holds the lock until it is spoken to. A refusal is the one line of JSON.
    async fn lock(&mut self, name: &str) -> Ending {
        let job = "echo held; read -r _";
        let args = ["lock", "run", name, "-n", "--json", "--", "sh", "-c", job];
        let mut running = Running::start(&mut self.cli.command(&args));
        if running.hear().await == "held" {
            self.holder = Some(running);
            return Ending::Done;
        }
        ending(running.finish().await.status)
    }

    async fn unlock(&mut self) -> Ending {
        let mut holder = self.holder.take().unwrap();
        holder.say("").await;
        ending(holder.finish().await.status)
    }
}

impl Interface for Shell {
    async fn play(&mut self, step: &Step) -> (Ending, Value) {
        let command: &[&str] = match step.verb {
            "lock" => return (self.lock(step.name).await, Value::Null),
            "unlock" => return (self.unlock().await, Value::Null),
            "create" | "pause" | "resume" | "close" => &["campaign", step.verb],
            "top-up" => &["campaign", "top-up", "--reason=test"],
            // Without this, the command takes an unknown id for an operator's typing mistake.
            "cancel" => &["order", "cancel", "--unseen"],
            "status" => &["campaign", "show"],
            "load" => &["flight", "run", "--ttl=1h"],
            "invalidate" => &["flight", "invalidate"],
            "enter" => &["gate", "enter"],
            "add" | "reset" => &["counter", step.verb],
            "read" => &["counter", "show"],
            "take" => &["rate", "take"],
            _ => &["order", step.verb],
        };
        let mut line = self.cli.command(command);
        line.args(["--json", step.name]);
        for (&key, &value) in &step.arguments {
            match (key, key.strip_suffix("_ms")) {
                ("order", _) => line.arg(value),
                ("value", _) => line.args(["--", "printf", "%s", value]),
                (_, Some(option)) => line.arg(format!("--{option}={value}ms")),
                _ if key.contains('.') => line.arg(format!("--limit={key}={value}")),
                _ => line.arg(format!("--{key}={value}")),
            };
        }
        let ran = Ran::of(&mut line).await;
        (ending(ran.status), ran.json())
    }
}

fn ending(status: Option<i32>) -> Ending {
    match status {
        Some(0) => Ending::Done,
        Some(1 | 75) => Ending::Refused,
        _ => Ending::Failed,
    }
}
