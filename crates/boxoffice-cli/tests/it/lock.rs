use std::fs;
use std::process::Stdio;

use rustix::process::Signal;
use testbed::{Node, Proxy};
use tokio::process::Command;

use crate::run::Cli;
use crate::running::{Running, queued};

/// Writes to the file `$0` until it is killed, from a grandchild that ignores TERM.
const STUBBORN: &str = r#"
    trap 'echo warned' TERM
    (trap '' TERM; echo started; while :; do echo old >>"$0"; sleep 0.01; done) &
    while :; do wait; done"#;

async fn start() -> (Node, Cli) {
    let node = Node::start().await;
    let cli = Cli::on(node.url());
    (node, cli)
}

/// Holds the lock "l" until it is told anything. Its lease outlasts every test.
async fn holder(cli: &Cli) -> Running {
    let mut holder = Running::script(cli, "lock run l --lease 1h", "echo held; read _");
    assert_eq!(holder.hear().await, "held");
    holder
}

/// A stubborn holder, and a waiter that writes to the same file.
struct Succession {
    holder: Running,
    waiter: Running,
    log: tempfile::NamedTempFile,
}

impl Succession {
    async fn start(holding: &Cli, waiting: &Cli) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let run = |cli: &Cli, script| {
            let words = [
                "lock", "run", "l", "--lease", "3s", "--", "sh", "-c", script,
            ];
            Running::start(cli.command(&words).arg(log.path()))
        };
        let mut holder = run(holding, STUBBORN);
        assert_eq!(holder.hear().await, "started");
        let waiter = run(waiting, r#"echo new >>"$0"; sleep 0.2"#);
        queued(waiting, 1).await;
        Self {
            holder,
            waiter,
            log,
        }
    }

    /// Requires that nothing of the holder's job ran once the waiter's had begun.
    async fn ends_without_overlap(self) -> Running {
        self.waiter.finish().await.exits(0);
        let log = fs::read_to_string(self.log.path()).unwrap();
        assert!(log.ends_with("old\nnew\n"), "{:?}", log.split_once("new"));
        self.holder
    }
}

#[tokio::test]
async fn commands_under_one_lock_never_overlap_and_their_fences_rise() {
    let (_node, cli) = start().await;
    let log = tempfile::NamedTempFile::new().unwrap();
    let append = format!("echo $BOXOFFICE_FENCE >>{}", log.path().display());
    let script = format!("{append}; sleep 0.02; {append}");
    let runs: Vec<_> = (0..8)
        .map(|_| Running::script(&cli, "lock run l", &script))
        .collect();
    for run in runs {
        run.finish().await.exits(0);
    }
    let log = fs::read_to_string(log.path()).unwrap();
    let mut fences: Vec<i64> = log.lines().map(|line| line.parse().unwrap()).collect();
    assert!(fences.is_sorted(), "{log}");
    fences.dedup();
    assert_eq!(fences.len(), 8);
}

#[tokio::test]
async fn the_commands_status_is_passed_on_and_the_lock_released() {
    let (node, cli) = start().await;
    let run = "lock run l -n --lease 1h";
    Running::script(&cli, run, "exit 42")
        .finish()
        .await
        .exits(42);
    Running::script(&cli, run, "kill -USR2 $$")
        .finish()
        .await
        .exits(128 + Signal::USR2.as_raw());
    let missing = cli.run(&format!("{run} -- no-such-program")).await;
    missing.exits(127).complains("cannot run no-such-program");
    cli.run(&format!("{run} -- {}", node.dir().display()))
        .await
        .exits(126);
    cli.run("lock show l").await.exits(0).says("free");
}

#[tokio::test]
async fn arguments_reach_the_program_untouched() {
    let (_node, cli) = start().await;
    let words = [
        "lock", "run", "l", "--", "printf", "%s|", "$HOME *", "--json", "",
    ];
    assert_eq!(
        cli.run_args(&words).await.exits(0).stdout,
        "$HOME *|--json||"
    );
}

#[tokio::test]
async fn a_taken_lock_runs_nothing() {
    let (_node, cli) = start().await;
    let _holder = holder(&cli).await;
    for option in ["-n", "-w 100ms", "-w 0s"] {
        let ran = cli.run(&format!("lock run l {option} -- echo ran")).await;
        assert_eq!(ran.exits(75).complains("held by another").stdout, "");
    }
    let quiet = cli.run("lock run l -n -E 0 -- echo ran").await;
    assert_eq!([&quiet.exits(0).stdout, &quiet.stderr], ["", ""]);
    let json = cli.run("lock run l -n --json -- echo ran").await;
    assert_eq!(json.exits(75).json()["code"], "not_acquired");
    queued(&cli, 0).await;
}

#[tokio::test]
async fn signals_are_passed_on_and_the_lock_is_kept_until_the_command_ends() {
    let (_node, cli) = start().await;
    let script = r#"
        for name in HUP USR1 USR2 WINCH; do trap "echo $name" $name; done
        trap 'echo TERM; read _; exit 7' TERM
        echo ready; while :; do read _; done"#;
    let mut run = Running::script(&cli, "lock run l --lease 1h", script);
    assert_eq!(run.hear().await, "ready");
    for (signal, name) in [
        (Signal::HUP, "HUP"),
        (Signal::USR1, "USR1"),
        (Signal::USR2, "USR2"),
        (Signal::WINCH, "WINCH"),
        (Signal::TERM, "TERM"),
    ] {
        run.signal(signal);
        assert_eq!(run.hear().await, name);
    }
    cli.run("lock run l -n -- true").await.exits(75);
    run.say("go on").await;
    run.finish().await.exits(7);
    cli.run("lock run l -n -- true").await.exits(0);
}

#[tokio::test]
async fn a_signal_that_was_ignored_stays_ignored() {
    let (node, _) = start().await;
    let mut nohup = Command::new("nohup");
    nohup.args([env!("CARGO_BIN_EXE_boxoffice"), "--redis", &node.url()]);
    nohup.args([
        "lock",
        "run",
        "l",
        "--",
        "sh",
        "-c",
        "kill -HUP $$ $PPID; echo alive",
    ]);
    let run = Running::start(nohup.stdout(Stdio::piped()));
    run.finish().await.exits(0).says("alive");
}

#[tokio::test]
async fn a_waiter_that_is_signalled_leaves_the_queue() {
    let (_node, cli) = start().await;
    let _holder = holder(&cli).await;
    let waiter = Running::script(&cli, "lock run l --lease 1h", "echo ran");
    queued(&cli, 1).await;
    cli.run("lock show l")
        .await
        .exits(0)
        .says("holder")
        .says("waiter 1");
    waiter.signal(Signal::TERM);
    assert_eq!(waiter.finish().await.exits(143).stdout, "");
    queued(&cli, 0).await;
}

#[tokio::test]
async fn a_holder_that_is_cut_off_is_warned_and_killed_before_the_lock_passes_on() {
    let (node, cli) = start().await;
    let proxy = Proxy::start(&node).await;
    let succession = Succession::start(&Cli::on(proxy.url()), &cli).await;
    proxy.black_hole();
    let holder = succession.ends_without_overlap().await;
    proxy.heal();
    holder.finish().await.exits(76).says("warned");
}

#[tokio::test]
async fn a_broken_lock_passes_on_only_after_its_holders_job_has_gone() {
    let (_node, cli) = start().await;
    let succession = Succession::start(&cli, &cli).await;
    cli.run("lock break l").await.exits(0).says("broken");
    let holder = succession.ends_without_overlap().await;
    holder
        .finish()
        .await
        .exits(76)
        .says("warned")
        .complains("broken");
    assert_eq!(cli.run("lock break l --json").await.json()["broken"], false);
}

#[tokio::test]
async fn a_broken_lock_passes_on_at_once_if_the_job_obeys() {
    let (_node, cli) = start().await;
    let holder = holder(&cli).await;
    cli.run("lock break l").await.exits(0);
    holder.finish().await.exits(76);
    cli.run("lock run l -n -- true").await.exits(0);
}

#[tokio::test]
async fn no_part_of_a_job_outlives_a_killed_boxoffice() {
    let (_node, cli) = start().await;
    let mut run = Running::script(
        &cli,
        "lock run l --lease 1h",
        "sleep 600 & echo started; wait",
    );
    assert_eq!(run.hear().await, "started");
    run.signal(Signal::KILL);
    assert_eq!(run.rest().await, "");
}

#[tokio::test]
async fn the_job_of_a_frozen_boxoffice_is_killed_before_the_lock_passes_on() {
    let (_node, cli) = start().await;
    let succession = Succession::start(&cli, &cli).await;
    succession.holder.signal(Signal::STOP);
    let holder = succession.ends_without_overlap().await;
    holder.signal(Signal::CONT);
    holder.finish().await.exits(76);
}

#[tokio::test]
async fn a_command_may_outlast_many_leases() {
    let (_node, cli) = start().await;
    cli.run("lock run l --lease 1500ms -- sleep 4")
        .await
        .exits(0);
}

#[tokio::test]
async fn bad_usage_runs_nothing() {
    let (_node, cli) = start().await;
    for options in ["-n -w 1s", "--lease 1ms", "-w 5", "-E 256"] {
        let ran = cli.run(&format!("lock run l {options} -- echo ran")).await;
        assert_eq!(ran.exits(2).stdout, "");
    }
    cli.run("lock run l").await.exits(2);
}
