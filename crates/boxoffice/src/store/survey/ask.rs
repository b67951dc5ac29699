//! Asks servers questions, none of which can hold a survey up for long.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, timeout, timeout_at};

use crate::store::address::Address;
use crate::store::call::Purpose;
use crate::store::facts::Facts;
use crate::store::failure::Failure;
use crate::store::link::Link;
use crate::store::node::Node;
use crate::{Error, Result};

/// How long a server has to answer a survey, connecting included.
pub(in crate::store) const PATIENCE: Duration = Duration::from_secs(2);
/// How long a server has to answer a question that a survey can do without.
pub(super) const GLANCE: Duration = Duration::from_millis(200);
/// How long the rest are waited for once enough have answered.
const STRAGGLERS: Duration = Duration::from_millis(20);

/// The servers that are known, so that each keeps its connections from one survey to the next.
pub(super) struct Servers {
    pub(super) address: Arc<Address>,
    pub(super) nodes: HashMap<String, Arc<Node>>,
}

impl Servers {
    pub(super) fn node(&mut self, endpoint: &str) -> Result<Arc<Node>> {
        if let Some(node) = self.nodes.get(endpoint) {
            return Ok(Arc::clone(node));
        }
        let node = self.address.server(endpoint)?;
        self.nodes.insert(endpoint.into(), Arc::clone(&node));
        Ok(node)
    }
}

/// Asks a server something, on its survey connection.
pub(super) async fn ask<T, F>(node: Arc<Node>, question: impl Fn(Arc<Link>) -> F) -> Result<T>
where
    F: Future<Output = Result<T, Failure>>,
{
    let answer = async {
        let link = node.link(Purpose::Survey).await?;
        // A connection whose question is dropped may be dead, so only an answer keeps it.
        let mut suspect = DiscardOnDrop(&node, Some(Arc::clone(&link)));
        match question(link).await {
            // The connection may have been closed while it was idle.
            Err(Failure::Unanswered(_)) => {
                drop(suspect);
                question(node.link(Purpose::Survey).await?).await
            }
            answer => {
                suspect.1 = None;
                answer
            }
        }
    };
    match timeout(PATIENCE, answer).await {
        Ok(answer) => answer.map_err(Failure::into_error),
        Err(_) => Err(silent(&node.endpoint)),
    }
}

pub(super) async fn facts_of(node: &Arc<Node>) -> Result<Facts> {
    ask(
        Arc::clone(node),
        |link| async move { link.reread_facts().await },
    )
    .await
}

/// A server's facts, if it answers at once. A late question still runs to its end, so that a
/// connection that is slow to open is there for the next one.
pub(super) async fn glance(node: &Arc<Node>) -> Option<Facts> {
    let node = Arc::clone(node);
    let question = tokio::spawn(async move { facts_of(&node).await });
    timeout(GLANCE, question).await.ok()?.ok()?.ok()
}

struct DiscardOnDrop<'a>(&'a Node, Option<Arc<Link>>);

impl Drop for DiscardOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(link) = &self.1 {
            self.0.discard(link);
        }
    }
}

/// Collects answers until there are `enough` and the rest have had a moment more. It fails only if
/// there is none.
pub(super) async fn gather<T>(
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
