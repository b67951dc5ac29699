//! What every command has in common.

use crate::run::{Cli, Ran};

#[tokio::test]
async fn help_names_the_variable_and_hides_its_password() {
    let ran = Cli::on("redis://:hunter2@127.0.0.1:1").run("--help").await;
    ran.exits(0).says("BOXOFFICE_REDIS").says("Exit status");
    assert!(!ran.stdout.contains("hunter2"));
}

#[tokio::test]
async fn completions_know_the_options() {
    let ran = Cli::without_redis().run("completions bash").await;
    ran.exits(0).says("--allow-volatile");
    let ran = Cli::without_redis().run("completions teletype").await;
    ran.exits(2).complains("zsh");
}

#[tokio::test]
async fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Cli::without_redis().command(&["completions", "zsh"]);
    let ran = Ran::of(command.stdout(writer)).await;
    assert_eq!(ran.exits(0).stderr, "");
}
