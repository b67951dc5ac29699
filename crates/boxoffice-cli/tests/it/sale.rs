//! A campaign on a server of its own, with a folder for files.

use std::fs;

use tempfile::TempDir;
use testbed::Node;

use crate::run::{Cli, Ran};

pub(crate) struct Sale {
    pub(crate) node: Node,
    pub(crate) cli: Cli,
    folder: TempDir,
}

impl Sale {
    /// The campaign "friday": ¥100.00, one order to a customer, and days at +08:00.
    pub(crate) async fn start() -> Self {
        let node = Node::start().await;
        let (cli, folder) = (Cli::on(node.url()), TempDir::new().unwrap());
        let sale = Self { node, cli, folder };
        sale.does(
            &["campaign create friday --currency CNY --day-offset +08:00 \
            --limit total.amount=10000 --limit subject.orders=1"],
        )
        .await;
        sale
    }

    /// Runs a line in the folder.
    pub(crate) async fn run(&self, line: &str) -> Ran {
        let args: Vec<_> = line.split_whitespace().collect();
        Ran::of(self.cli.command(&args).current_dir(&self.folder)).await
    }

    /// Runs lines that must succeed.
    pub(crate) async fn does(&self, lines: &[&str]) {
        for line in lines {
            self.run(line).await.exits(0);
        }
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, contents).unwrap();
        path.display().to_string()
    }

    /// The amount that is spent.
    pub(crate) async fn spent(&self) -> u64 {
        let shown = self.run("campaign show friday --json").await.json();
        shown["spent"]["amount"].as_u64().unwrap()
    }
}
