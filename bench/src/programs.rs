//! The programs that a run starts. `scripts/bench` builds them beside this one.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::protocol::Driver;

pub(crate) fn worker(driver: Driver) -> Result<Command> {
    Ok(match driver {
        Driver::Rust => this("worker")?,
        Driver::Go => command(built("bench-go")?, ""),
        Driver::Java => {
            let folder = built("bench-java")?.display().to_string();
            let mut java = command("java".into(), "-Xms512m -Xmx512m -XX:+UseParallelGC -cp");
            java.args([
                &format!("{folder}/classes:{folder}/dependency/*"),
                "peers.Main",
            ]);
            java
        }
    })
}

/// This program in another role.
pub(crate) fn this(words: &str) -> Result<Command> {
    Ok(command(env::current_exe()?, words))
}

/// The CLI, with none of the user's settings.
pub(crate) fn boxoffice(url: &str, words: &str) -> Result<Command> {
    let mut command = command(built("boxoffice")?, words);
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"BOXOFFICE_") {
            command.env_remove(name);
        }
    }
    command.env("BOXOFFICE_REDIS", url);
    Ok(command)
}

fn command(program: PathBuf, words: &str) -> Command {
    let mut command = Command::new(program);
    command.args(words.split_whitespace()).kill_on_drop(true);
    command
}

fn built(name: &str) -> Result<PathBuf> {
    let path = env::current_exe()?.with_file_name(name);
    ensure!(
        path.exists(),
        "{name} is not built: scripts/bench builds it"
    );
    Ok(path)
}
