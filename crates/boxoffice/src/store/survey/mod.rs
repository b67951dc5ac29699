//! Finds the primaries, and counts the replicas that could replace each.
//!
//! A primary that is cut off and one that has just been promoted both report no replicas, so the
//! count never comes from the primary alone.

mod cluster;
mod followers;
mod newcomers;
mod sentinel;
mod single;

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, timeout, timeout_at};

use super::Channel;
use super::address::{Address, Mode};
use super::facts::Facts;
use super::failure::Failure;
use super::link::Link;
use super::node::Node;
use super::topology::Map;
use crate::{Error, Result};

/// How long a server has to answer a survey, connecting included.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
/// How long a server has to answer a question that a survey can do without.
const GLANCE: Duration = Duration::from_millis(200);
/// How long the rest are waited for once enough have answered.
const STRAGGLERS: Duration = Duration::from_millis(20);

pub(super) struct Surveyor {
    servers: Servers,
    method: Method,
}

enum Method {
    Single(single::Single),
    Sentinel(Box<sentinel::Sentinels>),
    Cluster(cluster::Cluster),
}

impl Surveyor {
    pub(super) fn new(address: Arc<Address>) -> Self {
        let seeds = address.seeds.clone();
        let method = match &address.mode {
            Mode::Single => Method::Single(single::Single::default()),
            Mode::Sentinel { service } => {
                Method::Sentinel(Box::new(sentinel::Sentinels::new(service, seeds)))
            }
            Mode::Cluster => Method::Cluster(cluster::Cluster::new(seeds)),
        };
        let nodes = HashMap::default();
        let servers = Servers { address, nodes };
        Self { servers, method }
    }

    pub(super) fn is_sharded(&self) -> bool {
        matches!(self.method, Method::Cluster(_))
    }

    /// Also finds out whether a plain URL leads to a Cluster.
    pub(super) async fn first_survey(&mut self) -> Result<Map> {
        if matches!(self.method, Method::Single(_)) {
            let seeds = self.servers.address.seeds.clone();
            let node = self.servers.node(&seeds[0])?;
            if ask(node, async |link| Ok(link.facts().is_sharded)).await? {
                self.method = Method::Cluster(cluster::Cluster::new(seeds));
            }
        }
        self.survey().await
    }

    pub(super) async fn survey(&mut self) -> Result<Map> {
        match &mut self.method {
            Method::Single(single) => single.survey(&mut self.servers).await,
            Method::Sentinel(sentinels) => sentinels.survey(&mut self.servers).await,
            Method::Cluster(cluster) => cluster.survey(&mut self.servers).await,
        }
    }
}

/// The servers that are known, so that each keeps its connections from one survey to the next.
struct Servers {
    address: Arc<Address>,
    nodes: HashMap<String, Arc<Node>>,
}

impl Servers {
    fn node(&mut self, endpoint: &str) -> Result<Arc<Node>> {
        if let Some(node) = self.nodes.get(endpoint) {
            return Ok(Arc::clone(node));
        }
        let node = self.address.server(endpoint)?;
        self.nodes.insert(endpoint.into(), Arc::clone(&node));
        Ok(node)
    }
}

/// Asks a server something, on its survey connection.
async fn ask<T, F>(node: Arc<Node>, question: impl Fn(Arc<Link>) -> F) -> Result<T>
where
    F: Future<Output = Result<T, Failure>>,
{
    let answer = async {
        let link = node.link(Channel::Survey).await?;
        // A connection whose question is dropped may be dead, so only an answer keeps it.
        let mut doubt = Doubt(&node, Some(Arc::clone(&link)));
        match question(link).await {
            // The connection may have been closed while it was idle.
            Err(Failure::Unanswered(_)) => {
                drop(doubt);
                question(node.link(Channel::Survey).await?).await
            }
            answer => {
                doubt.1 = None;
                answer
            }
        }
    };
    match timeout(PATIENCE, answer).await {
        Ok(answer) => answer.map_err(Failure::into_error),
        Err(_) => Err(silent(&node.endpoint)),
    }
}

async fn facts_of(node: &Arc<Node>) -> Result<Facts> {
    ask(
        Arc::clone(node),
        |link| async move { link.reread_facts().await },
    )
    .await
}

async fn glance(node: &Arc<Node>) -> Option<Facts> {
    timeout(GLANCE, facts_of(node)).await.ok()?.ok()
}

struct Doubt<'a>(&'a Node, Option<Arc<Link>>);

impl Drop for Doubt<'_> {
    fn drop(&mut self) {
        if let Some(link) = &self.1 {
            self.0.discard(link);
        }
    }
}

/// Collects answers until there are `enough` and the rest have had a moment more. It fails only if
/// there is none.
async fn gather<T>(
    questions: impl IntoIterator<Item = impl Future<Output = Result<T>>>,
    enough: impl Fn(&[T]) -> bool,
) -> Result<Vec<T>> {
    let mut pending: FuturesUnordered<_> = questions.into_iter().collect();
    let mut until = Instant::now() + 2 * PATIENCE;
    let mut answers = Vec::new();
    let mut last_error = silent("any of its addresses");
    while let Ok(Some(result)) = timeout_at(until, pending.next()).await {
        match result {
            Ok(answer) => answers.push(answer),
            Err(error) => last_error = error,
        }
        if enough(&answers) {
            until = until.min(Instant::now() + STRAGGLERS);
        }
    }
    if answers.is_empty() {
        Err(last_error)
    } else {
        Ok(answers)
    }
}

fn silent(endpoint: &str) -> Error {
    Error::NotApplied(format!("Redis did not answer at {endpoint}"))
}
