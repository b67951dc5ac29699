//! Keeps one access token fresh for several processes.
//!
//! The token server is as awkward as real ones: each fetch revokes the token before it, and now and
//! then a fetch hangs. If every process fetched for itself, they would revoke each other's tokens
//! without end. With a flight, thousands of calls cost a handful of fetches.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use boxoffice::{Client, Flight, Loaded};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::task::JoinSet;
use tokio::time::sleep;

const PROCESSES: usize = 3;
const CALLERS: usize = 10;
const RUN_TIME: Duration = Duration::from_secs(6);
const TOKEN_LIFE: Duration = Duration::from_secs(2);

#[tokio::main]
async fn main() -> Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [redis, server] => work(redis, server.parse()?).await,
        _ => run_server_and_workers().await,
    }
}

/// One process of a service.
async fn work(redis: &str, server: SocketAddr) -> Result<()> {
    let client = Client::connect(redis).await?;
    let flight = client
        .flight(format!("token:{server}"))
        .attempt_time(Duration::from_secs(1))
        .refresh_ahead(TOKEN_LIFE / 4)
        .min_gap(Duration::from_millis(250));

    let started = Instant::now();
    let mut callers = JoinSet::new();
    for _ in 0..CALLERS {
        let flight = flight.clone();
        callers.spawn(async move {
            while started.elapsed() < RUN_TIME {
                call_api(&flight, server).await?;
                sleep(Duration::from_millis(50)).await;
            }
            anyhow::Ok(())
        });
    }
    let outcome = callers.join_all().await.into_iter().collect();
    client.close().await;
    outcome
}

/// Calls the API with the shared token, and with the next one if that has just been revoked.
async fn call_api(flight: &Flight, server: SocketAddr) -> Result<()> {
    let fetch = move || async move {
        let reply = ask(server, &format!("fetch {}", std::process::id())).await?;
        let (token, expires_in) = reply.split_once(' ').ok_or("a malformed reply")?;
        let expires_in = Duration::from_millis(expires_in.parse()?);
        Ok(Loaded::new(token.to_owned(), expires_in))
    };
    loop {
        let token = flight.get_or_load(fetch).await?;
        if ask(server, &format!("use {}", token.value)).await? == "ok" {
            return Ok(());
        }
        // However many callers say this of one generation, it causes one fetch.
        flight.invalidate_generation(token.generation).await?;
    }
}

async fn ask(server: SocketAddr, request: &str) -> Result<String> {
    let mut stream = BufReader::new(TcpStream::connect(server).await?);
    stream.write_all(format!("{request}\n").as_bytes()).await?;
    stream.lines().next_line().await?.context("no reply")
}

async fn run_server_and_workers() -> Result<()> {
    let redis = examples::Redis::for_example().await?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?.to_string();
    let server = Arc::<TokenServer>::default();
    tokio::spawn(Arc::clone(&server).serve(listener));

    let mut worker = Command::new(std::env::current_exe()?);
    worker.args([&redis.url, &address]).kill_on_drop(true);
    let workers = (0..PROCESSES).map(|_| worker.spawn());
    for mut worker in workers.collect::<Result<Vec<_>, _>>()? {
        ensure!(worker.wait().await?.success(), "a worker failed");
    }
    let (calls, fetches) = (server.calls.load(SeqCst), server.fetches.load(SeqCst));
    println!("{calls} calls from {PROCESSES} processes succeeded, with {fetches} fetches");
    Ok(())
}

#[derive(Default)]
struct TokenServer {
    fetches: AtomicU32,
    valid_token: AtomicU32,
    calls: AtomicU32,
}

impl TokenServer {
    async fn serve(self: Arc<Self>, listener: TcpListener) {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(Arc::clone(&self).answer(BufReader::new(stream)));
        }
    }

    async fn answer(self: Arc<Self>, mut stream: BufReader<TcpStream>) -> std::io::Result<()> {
        let mut request = String::new();
        stream.read_line(&mut request).await?;
        let reply = match request.trim().split_once(' ') {
            Some(("fetch", process)) => self.issue(process).await,
            Some(("use", token)) if token == format!("token-{}", self.valid_token.load(SeqCst)) => {
                self.calls.fetch_add(1, SeqCst);
                "ok".into()
            }
            _ => "revoked".into(),
        };
        stream.write_all(format!("{reply}\n").as_bytes()).await
    }

    async fn issue(&self, process: &str) -> String {
        let number = self.fetches.fetch_add(1, SeqCst) + 1;
        if number.is_multiple_of(3) {
            println!("fetch {number}, by process {process}: hangs");
            std::future::pending::<()>().await;
        }
        println!("fetch {number}, by process {process}: token-{number} revokes the one before");
        self.valid_token.store(number, SeqCst);
        format!("token-{number} {}", TOKEN_LIFE.as_millis())
    }
}
