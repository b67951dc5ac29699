//! What every command has in common.

use boxoffice_local::Server;
use testbed::Node;

use crate::run::{Cli, Ran};
use crate::sale::Sale;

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

#[tokio::test]
async fn a_command_needs_exactly_one_redis() {
    let ran = Cli::without_redis().run("campaign list").await;
    ran.exits(2).complains("--redis").complains("--data-dir");

    let folder = tempfile::tempdir().unwrap();
    let in_folder = format!("campaign list --data-dir {}", folder.path().display());
    let ran = Cli::without_redis().run(&in_folder).await;
    ran.exits(69).complains("no store is running");

    let store = Server::durable(folder.path()).await.unwrap();
    let cli = Cli::on("not a URL");
    cli.run(&in_folder).await.exits(0).says("no campaigns");
    let both = format!("--redis {} {in_folder}", store.url());
    cli.run(&both).await.exits(2).complains("not both");
}

#[tokio::test]
async fn no_error_repeats_a_password() {
    let mut node = Node::start().await;
    let cli = Cli::on(format!("redis://who:hunter2@127.0.0.1:{}", node.port()));
    let refused = cli.run("campaign list --json").await;
    node.kill();
    let unreachable = cli.run("campaign list --json").await;
    assert_eq!(unreachable.exits(69).json()["code"], "not_applied");
    for ran in [refused, unreachable] {
        assert_ne!(ran.status, Some(0));
        assert!(!(ran.stdout + &ran.stderr).contains("hunter2"));
    }
}

#[tokio::test]
async fn options_reach_the_client() {
    let node = Node::with(&["appendonly no"]).await;
    let (cli, create) = (
        Cli::on(node.url()),
        "campaign create a --unlimited --namespace shop",
    );
    cli.run(create)
        .await
        .exits(69)
        .complains("--allow-volatile");
    cli.run(&format!("{create} --allow-volatile"))
        .await
        .exits(0);
    assert!(node.keys().await.iter().all(|key| key.starts_with("shop:")));
    cli.run("campaign show a").await.exits(66);
    cli.run("campaign list --timeout 5")
        .await
        .exits(2)
        .complains("500ms");
}

#[tokio::test]
async fn users_text_never_commands_the_terminal() {
    const HOSTILE: &str = "a\x1b[2J\u{9b}\u{202e}\r\x07b";
    let sale = Sale::start().await;
    let none = sale.write("none.csv", "order,subject,amount\n");
    let lines = [
        "campaign create @ --unlimited --actor @ --reason @",
        "order deduct @ @ --subject @ --amount 5",
        "order deduct @ @ --subject @ --amount 6",
        "order refund @ @ --id @ --amount 1",
        "order show @ @",
        "order history @ @",
        "order cancel @ @ --dry-run",
        "order cancel friday @",
        "campaign list",
        "campaign subject @ @",
        "campaign journal @",
        "campaign export @",
        "campaign statement @",
        "campaign verify @",
        &format!("campaign reconcile @ {none}"),
        "campaign purge @",
    ];
    for line in lines
        .map(|line| [line.to_owned(), format!("{line} --json")])
        .concat()
    {
        let args: Vec<_> = (line.split(' '))
            .map(|arg| if arg == "@" { HOSTILE } else { arg })
            .collect();
        let ran = sale.cli.run_args(&args).await;
        assert_ne!(ran.status, Some(2), "{ran:?}");
        let printed = ran.stdout + &ran.stderr;
        let is_hostile = |c| !"a[2Jb".contains(c) && HOSTILE.contains(c);
        assert!(!printed.contains(is_hostile), "{line}: {printed:?}");
    }
    let shown = sale
        .cli
        .run_args(&["order", "show", HOSTILE, HOSTILE, "--json"])
        .await;
    assert_eq!(shown.json()["subject"], HOSTILE);
}

#[tokio::test]
async fn a_closed_pipe_does_not_hide_a_refusal() {
    let sale = Sale::start().await;
    for (line, status) in [
        ("order deduct friday A --subject s --amount 10001", 1),
        ("campaign export friday", 0),
        ("campaign export friday --format jsonl", 0),
        ("campaign journal friday --follow", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let args: Vec<_> = line.split(' ').collect();
        let ran = Ran::of(sale.cli.command(&args).stdout(writer)).await;
        assert_eq!(ran.exits(status).stderr, "");
    }
}
