//! Jobs on a real terminal, under an interactive shell.

use pty_process::{Command, Pty};
use testbed::{Node, soon};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;

const PROMPT: &str = "ready> ";
const CTRL_C: &str = "\x03";
const CTRL_Z: &str = "\x1a";
/// The quotes keep the echo of a typed command from looking like its output.
const ASK: &str = r#"sh -c 'echo "name"?; read name; echo "hello, $name"'"#;

struct Shell {
    terminal: Pty,
    unread: String,
    _process: Child,
    _node: Node,
}

impl Shell {
    async fn start() -> Self {
        let node = Node::start().await;
        let (terminal, other_end) = pty_process::open().unwrap();
        let process = as_at_login(Command::new("sh"))
            .arg("-i")
            .env_remove("ENV")
            .envs([("PS1", PROMPT), ("B", env!("CARGO_BIN_EXE_boxoffice"))])
            .env("BOXOFFICE_REDIS", node.url())
            .kill_on_drop(true)
            .spawn(other_end);
        let mut shell = Self {
            terminal,
            unread: String::new(),
            _process: process.unwrap(),
            _node: node,
        };
        shell.expect(PROMPT).await;
        shell
    }

    async fn press(&mut self, keys: &str) {
        self.terminal.write_all(keys.as_bytes()).await.unwrap();
    }

    async fn enter(&mut self, line: &str) {
        self.press(&format!("{line}\n")).await;
    }

    /// Reads up to the end of `text`.
    async fn expect(&mut self, text: &str) {
        loop {
            if let Some((_, after)) = self.unread.split_once(text) {
                self.unread = after.into();
                return;
            }
            let mut bytes = [0; 1024];
            let count = soon(self.terminal.read(&mut bytes)).await.unwrap();
            let heard = String::from_utf8_lossy(&bytes[..count]);
            print!("{heard}");
            self.unread += &heard;
        }
    }

    async fn ends_with_status(&mut self, status: u8) {
        self.expect(PROMPT).await;
        self.enter("echo status=$?.").await;
        self.expect(&format!("status={status}.")).await;
        self.expect(PROMPT).await;
    }

    async fn answer(&mut self) {
        self.enter("Ada").await;
        self.expect("hello, Ada").await;
    }
}

#[expect(unsafe_code, reason = "`pre_exec` has no safe wrapper")]
fn as_at_login(command: Command) -> Command {
    // SAFETY: the function may be called between fork and exec.
    unsafe { command.pre_exec(crate::running::heed_signals) }
}

#[tokio::test]
async fn a_command_can_read_the_terminal_also_in_a_pipeline_or_a_flight() {
    let mut shell = Shell::start().await;
    for line in [
        format!("$B lock run l -- {ASK}"),
        format!("$B lock run l -- {ASK} | cat"),
        format!(
            "$B flight run k --ttl 0s -- {}",
            ASK.replace("?;", "? >&2;")
        ),
    ] {
        shell.enter(&line).await;
        shell.expect("name?").await;
        shell.answer().await;
        shell.ends_with_status(0).await;
    }
}

#[tokio::test]
async fn a_script_has_the_terminal_back_afterwards() {
    let mut shell = Shell::start().await;
    shell
        .enter(&format!("($B lock run l -- true; {ASK}; true)"))
        .await;
    shell.expect("name?").await;
    shell.answer().await;
}

#[tokio::test]
async fn a_pager_keeps_the_terminal() {
    let mut shell = Shell::start().await;
    let pager = format!("(read _; {ASK} </dev/tty)");
    shell
        .enter(&format!("$B lock run l -- yes | {pager}"))
        .await;
    shell.expect("name?").await;
    shell.answer().await;
}

#[tokio::test]
async fn ctrl_c_ends_the_command_and_frees_the_lock() {
    let mut shell = Shell::start().await;
    for redirection in ["", "</dev/null"] {
        let sleeper = r#"sh -c 'echo "as"leep; exec sleep 600'"#;
        shell
            .enter(&format!(
                "$B lock run l -n --lease 1h -- {sleeper} {redirection}"
            ))
            .await;
        shell.expect("asleep").await;
        shell.press(CTRL_C).await;
        shell.ends_with_status(130).await;
    }
}

#[tokio::test]
async fn ctrl_c_at_a_flights_prompt_is_not_retried() {
    let mut shell = Shell::start().await;
    let prompts = r#"sh -c 'exec >&2; echo "fir"st; read _; echo "sec"ond; exec cat'"#;
    shell
        .enter(&format!("$B flight run k --ttl 1h -- {prompts}"))
        .await;
    shell.expect("first").await;
    shell.enter("").await;
    shell.expect("second").await;
    shell.press(CTRL_C).await;
    shell.ends_with_status(130).await;
}

#[tokio::test]
async fn ctrl_z_suspends_the_job_and_fg_resumes_it() {
    let mut shell = Shell::start().await;
    for pipeline in ["", "| cat"] {
        // Once it has read a line, the command surely has the terminal.
        let twice = ASK.replace("'echo", "'echo \"fir\"st; read _; echo");
        shell
            .enter(&format!("$B lock run l --lease 1h -- {twice} {pipeline}"))
            .await;
        shell.expect("first").await;
        shell.enter("").await;
        shell.expect("name?").await;
        shell.press(CTRL_Z).await;
        shell.expect(PROMPT).await;
        shell.enter("$B lock run l -n -- true").await;
        shell.ends_with_status(75).await;
        shell.enter("fg").await;
        shell.answer().await;
        shell.ends_with_status(0).await;
    }
}

#[tokio::test]
async fn the_terminals_settings_are_restored_after_a_killed_command() {
    let mut shell = Shell::start().await;
    let killed = "$B lock run l -- sh -c 'stty -echo; kill -KILL $$'";
    let check = r#"[ "$before" = "$(stty -g)" ]"#;
    shell
        .enter(&format!("(before=$(stty -g); {killed}; {check})"))
        .await;
    shell.ends_with_status(0).await;
}
