//! `serve`: the HTTP service, and the private Redis that it may own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};
use boxoffice::Error;
use boxoffice_http::{Options, Server, Tokens};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;

use crate::connection::Choice;
use crate::context::Context;
use crate::exit::Exit;
use crate::parse;

/// File descriptors that are kept for Redis, and for refusing connections.
const RESERVED_FILES: u64 = 256;
const STORE_CHECK: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// Where to listen; port 0 is any free one
    #[arg(long, value_name = "ADDR", env = "BOXOFFICE_LISTEN")]
    #[arg(default_value = "127.0.0.1:7420", value_parser = address)]
    listen: String,
    /// Require bearer tokens: a file with lines of NAME read|use|admin SECRET
    #[arg(long, value_name = "FILE", env = "BOXOFFICE_TOKENS")]
    tokens: Option<PathBuf>,
    /// Listen beyond loopback without tokens, so that anyone who reaches the address is an admin
    #[arg(long, conflicts_with = "tokens")]
    allow_anonymous: bool,
    /// Without tokens, accept this host name besides localhost and addresses (repeatable)
    #[arg(long, value_name = "NAME", value_parser = host_name)]
    allow_host: Vec<String>,
    /// Refuse connections past this many
    #[arg(long, value_name = "N", default_value_t = Options::default().max_connections as u64)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    max_connections: u64,
    /// After SIGTERM, go on serving this long while /readyz fails
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    drain_delay: Option<Duration>,
    /// What to log, as JSON lines on standard error; debug has every request
    #[arg(long, value_name = "off|error|warn|info|debug", env = "BOXOFFICE_LOG")]
    #[arg(default_value = "info")]
    log: LevelFilter,
}

impl Serve {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        (tracing_subscriber::fmt().json().flatten_event(true))
            .with_max_level(self.log)
            .with_writer(std::io::stderr)
            .log_internal_errors(false)
            .init();
        let stop = stop_signal()?;
        let connection = &context.connection;
        let data_dir = match connection.choice()? {
            Some(Choice::DataDir(dir)) => Some(dir),
            _ => None,
        };
        let mut options = self.options()?;
        options.data_dir.clone_from(&data_dir);
        let server = Server::bind(&self.listen, options).await?;
        let mut store = match &data_dir {
            Some(dir) => Some(start_store(dir).await?),
            None => None,
        };
        let client = connection.builder(&connection.url()?)?.connect().await?;

        let url = format!("http://{}", server.address());
        let words = format!("listening on {url}");
        context
            .output
            .show(&serde_json::json!({ "url": url }), words)?;
        tokio::select! {
            () = server.run(client, stop) => Ok(Exit::DONE),
            Some(error) = async { Some(keep_running(store.as_mut()?).await) } => Err(error.into()),
        }
    }

    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.tokens = self.tokens.as_deref().map(read_tokens).transpose()?;
        options.allow_anonymous = self.allow_anonymous;
        options.allowed_hosts.clone_from(&self.allow_host);
        options.max_connections = make_room_for(self.max_connections) as usize;
        options.drain_delay = self.drain_delay.unwrap_or_default();
        Ok(options)
    }
}

fn address(text: &str) -> Result<String, &'static str> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => Ok(text.into()),
        _ => Err("an address has a host and a port, as in 127.0.0.1:7420"),
    }
}

fn host_name(text: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if text.is_empty() || !text.chars().all(is_plain) {
        return Err("give a bare name, such as boxoffice.internal, with no scheme or port");
    }
    Ok(text.into())
}

fn read_tokens(path: &Path) -> Result<Tokens> {
    let read = || anyhow::Ok(fs::read_to_string(path)?.parse()?);
    read().with_context(|| format!("cannot use the tokens in {}", path.display()))
}

/// Raises the limit on open files, and returns how many of the connections it allows.
fn make_room_for(connections: u64) -> u64 {
    let wanted = connections + RESERVED_FILES;
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(limit.maximum.map_or(wanted, |most| most.min(wanted)));
        let _ = setrlimit(Resource::Nofile, limit);
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(wanted);
    if files >= wanted {
        return connections;
    }
    tracing::warn!(files, "the limit on open files lowers --max-connections");
    files
        .saturating_sub(RESERVED_FILES)
        .max(files / 2)
        .min(connections)
}

/// Listens from now, so that a signal during start-up is not fatal.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

async fn start_store(dir: &Path) -> Result<boxoffice_local::Server, Error> {
    boxoffice_local::Server::durable(dir)
        .await
        .map_err(|cause| not_applied(&cause))
}

/// Starts the private Redis again whenever it ends. It returns only if that fails.
async fn keep_running(store: &mut boxoffice_local::Server) -> Error {
    loop {
        tokio::time::sleep(STORE_CHECK).await;
        if store.pid().is_none() {
            match boxoffice_local::is_disk_full(store.dir()) {
                true => tracing::error!("the private Redis has ended, because its disk is full"),
                false => tracing::error!("the private Redis has ended: starting it again"),
            }
            if let Err(cause) = store.restart().await {
                return not_applied(&cause);
            }
        }
    }
}

fn not_applied(cause: &boxoffice_local::Error) -> Error {
    Error::NotApplied(cause.to_string())
}
