//! A fault run, after Jepsen. Worker processes use every primitive, through the library and through
//! nodes of the HTTP service, while servers, nodes and workers are killed, frozen and cut off. Each
//! records what it was told, and a checker judges the whole.
//!
//! The seed fixes the order and length of the faults and the workers' choices, but not the timing.

mod brief;
mod campaigns;
mod check;
mod clock;
mod crew;
mod history;
mod nodes;
mod report;
mod servers;
mod worker;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use boxoffice::{Client, Replicas};
use clap::{Parser, ValueEnum};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use testbed::Network;
use tokio_util::sync::CancellationToken;

use crate::brief::Brief;
use crate::clock::pause;
use crate::crew::Crew;
use crate::nodes::Nodes;
use crate::report::{Report, Strike};
use crate::servers::{Fault, Servers, Topology};

/// Starts its own Redis servers, hurts them, and prints a report as JSON. Exits with 1 if a
/// guarantee was broken.
#[derive(Parser)]
struct Options {
    topology: Topology,
    /// No fault begins later than this, except those named by --faults.
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Only these faults strike the servers, and each does at least once.
    #[arg(long, value_delimiter = ',')]
    faults: Vec<Fault>,
    /// The workers' setting. With 0, a failover loses grants, and the checker must say so.
    #[arg(long, default_value_t)]
    replicas: Replicas,
    /// The mean pause between one caller's calls, in milliseconds.
    #[arg(long, default_value_t = 100)]
    pace: u64,
    /// Adds two workers in Java. It is the class path of the client's jar and its test classes.
    #[arg(long, value_name = "CLASS_PATH")]
    java: Option<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    if let Ok(brief) = std::env::var(Brief::VARIABLE) {
        worker::work(serde_json::from_str(&brief)?).await?;
        return Ok(ExitCode::SUCCESS);
    }
    let options = Options::parse();
    if let Some(fault) = options
        .faults
        .iter()
        .find(|fault| !fault.suits(options.topology))
    {
        anyhow::bail!("{fault:?} cannot strike {:?}", options.topology);
    }
    let mut folder = tempfile::Builder::new().prefix("fault-run-").tempdir()?;
    let report = run(&options, folder.path()).await?;
    println!("{}", serde_json::to_string_pretty(&report)?);
    if report.violations.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    folder.disable_cleanup(true);
    eprintln!("the workers' records are in {}", folder.path().display());
    Ok(ExitCode::FAILURE)
}

async fn run(options: &Options, folder: &std::path::Path) -> Result<Report> {
    let network = Network::default();
    let users = ((0..crew::SEATS).map(crew::user))
        .chain((0..nodes::COUNT).map(nodes::user))
        .map(|user| format!("user {user} on >secret ~* &* +@all"));
    let users = users.collect::<Vec<_>>().join("\n");
    let mut servers = Servers::start(options.topology, &network, &[&users]).await;
    let rounds = options.seconds / brief::ROUND_SECONDS + 6;
    campaigns::create(&Client::connect(&servers.url()).await?, rounds).await?;

    let brief = Brief {
        url: servers.url(),
        nodes: nodes::directory(folder),
        replicas: options.replicas.to_string(),
        seed: options.seed,
        pace: options.pace,
        began: clock::now(),
        rounds,
        worker: 0,
    };
    let mut nodes = Nodes::start(brief.clone()).await?;
    let mut crew = Crew::start(brief, folder, options.java.clone())?;
    let (began, over) = (Instant::now(), CancellationToken::new());
    let (strikes, (), ()) = tokio::try_join!(
        async {
            let _guard = over.drop_guard_ref();
            Ok(strike_servers(options, &mut servers, &network).await)
        },
        keep_striking(!options.seed, &over, async |rng| crew
            .strike(&network, rng)
            .await),
        keep_striking(options.seed.reverse_bits(), &over, async |rng| nodes
            .strike(&network, rng)
            .await),
    )?;
    let mut report = Report::new(options.topology, options.seed, began.elapsed().as_secs());

    let mut history = crew.finish().await?;
    nodes.finish().await?;
    report.node_faults = nodes.faults;
    let client = Client::connect(&servers.url()).await?;
    campaigns::read_books(&client, rounds, &mut history).await?;
    servers.settle().await;
    history.never_freed = worker::never_freed(&client).await?;
    report.count(&history, &strikes, &crew);
    for violation in check::check(&history) {
        report.note(violation);
    }
    Ok(report)
}

async fn strike_servers(
    options: &Options,
    servers: &mut Servers,
    network: &Network,
) -> Vec<Strike> {
    let mut rng = StdRng::seed_from_u64(options.seed);
    let mut kinds = options.faults.clone();
    if kinds.is_empty() {
        kinds.extend(
            Fault::value_variants()
                .iter()
                .filter(|fault| fault.suits(options.topology)),
        );
    }
    let (began, length) = (Instant::now(), Duration::from_secs(options.seconds));
    let (mut strikes, mut due) = (Vec::new(), Vec::new());
    while began.elapsed() < length || strikes.len() < options.faults.len() {
        if due.is_empty() {
            due.clone_from(&kinds);
            due.shuffle(&mut rng);
        }
        let fault = due.swap_remove(0);
        let campaign = *campaigns::ROOMY.choose(&mut rng).expect("there are some");
        servers.settle().await;
        eprintln!(
            "{:>5} s  {fault:?} at {}",
            began.elapsed().as_secs(),
            clock::now()
        );
        let promoted = servers.strike(fault, campaign, network, &mut rng).await;
        strikes.push(Strike {
            fault,
            campaign,
            promoted,
        });
    }
    strikes
}

/// Strikes every few seconds, until the run is over.
async fn keep_striking(
    seed: u64,
    over: &CancellationToken,
    mut strike: impl AsyncFnMut(&mut StdRng) -> Result<()>,
) -> Result<()> {
    let mut rng = StdRng::seed_from_u64(seed);
    while over
        .run_until_cancelled(pause(rng.random_range(1_000..5_000)))
        .await
        .is_some()
    {
        strike(&mut rng).await?;
    }
    Ok(())
}
