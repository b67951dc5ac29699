use crate::network::start_node;
use crate::{Network, Node};

/// A primary and its replicas, with nothing to fail them over.
#[derive(Debug)]
pub struct Replicated {
    /// The server that takes writes.
    pub primary: Node,
    /// The servers that follow it.
    pub replicas: Vec<Node>,
}

impl Replicated {
    /// Starts a primary with `replicas` replicas, and waits until they are in step.
    pub async fn start(replicas: usize) -> Self {
        Self::with(replicas, &[]).await
    }

    /// The same, with more lines of redis.conf for every server.
    pub async fn with(count: usize, config: &[&str]) -> Self {
        Self::assemble(None, count, config).await
    }

    pub(crate) async fn assemble(network: Option<&Network>, count: usize, config: &[&str]) -> Self {
        let primary = start_node(network, config).await;
        let follow = format!("replicaof 127.0.0.1 {}", primary.port());
        let mut replicas = Vec::new();
        for _ in 0..count {
            replicas.push(start_node(network, &[config, &[&follow]].concat()).await);
        }
        primary.await_replicas(count).await;
        Self { primary, replicas }
    }

    /// The primary's URL.
    pub fn url(&self) -> String {
        self.primary.url()
    }
}
