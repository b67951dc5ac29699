//! The servers of a run, and the faults that strike them, one at a time.

use clap::ValueEnum;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde::Serialize;
use testbed::{Cluster, Network, Node, Sentinel, eventually};

use crate::clock::{Micros, now, pause};

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Topology {
    /// One server.
    Standalone,
    /// A primary, two replicas and three Sentinels.
    Sentinel,
    /// Three primaries with a replica each.
    Cluster,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fault {
    /// SIGKILL. This and the next three last until a replica, if there is any, has taken over.
    KillPrimary,
    /// SIGSTOP.
    FreezePrimary,
    /// Parted from everyone.
    UnplugPrimary,
    /// Parted from its peers, while clients still reach it.
    IsolatePrimary,
    /// Killed, and back at once.
    RestartPrimary,
    /// Frozen for 800 ms.
    StallPrimary,
    FlushScripts,
    DropConnections,
    /// By command.
    FailOver,
    KillReplica,
    FreezeReplica,
    /// Killed, and back at once.
    RestartReplica,
    KillSentinel,
    /// The slot stays open for a second or two, before and after its keys go.
    MoveSlot,
    /// The primary is past its `maxmemory` for a few seconds.
    FillMemory,
}

impl Fault {
    pub(crate) fn suits(self, topology: Topology) -> bool {
        match self {
            Self::IsolatePrimary
            | Self::FailOver
            | Self::KillReplica
            | Self::FreezeReplica
            | Self::RestartReplica => topology != Topology::Standalone,
            Self::KillSentinel => topology == Topology::Sentinel,
            Self::MoveSlot => topology == Topology::Cluster,
            _ => true,
        }
    }
}

pub(crate) enum Servers {
    Standalone(Node),
    Sentinel(Sentinel),
    Cluster(Cluster),
}

impl Servers {
    pub(crate) async fn start(topology: Topology, network: &Network, config: &[&str]) -> Self {
        match topology {
            Topology::Standalone => Self::Standalone(network.node(config).await),
            Topology::Sentinel => Self::Sentinel(Sentinel::on(network, 2, config).await),
            Topology::Cluster => Self::Cluster(Cluster::on(network, 1, config).await),
        }
    }

    pub(crate) fn url(&self) -> String {
        match self {
            Self::Standalone(node) => node.url(),
            Self::Sentinel(set) => set.url(),
            Self::Cluster(cluster) => cluster.url(),
        }
    }

    /// Strikes the shard that has the hash tag `name`, and undoes the fault. Returns when a replica
    /// was first seen as the primary, if one was promoted.
    pub(crate) async fn strike(
        &mut self,
        fault: Fault,
        name: &str,
        network: &Network,
        rng: &mut StdRng,
    ) -> Option<Micros> {
        let primary = self.primary(name).await;
        let replicas = self.replicas_of(primary).await;
        let victim = match fault {
            Fault::KillReplica | Fault::FreezeReplica | Fault::RestartReplica => {
                *replicas.choose(rng)?
            }
            _ => primary,
        };
        self.begin(fault, victim, name, network).await;

        let mut promoted = None;
        match fault {
            Fault::KillPrimary
            | Fault::FreezePrimary
            | Fault::UnplugPrimary
            | Fault::IsolatePrimary
            | Fault::FailOver => {
                promoted = self.promotion(&replicas).await;
                pause(rng.random_range(2_500..4_000)).await;
            }
            Fault::KillReplica | Fault::FreezeReplica | Fault::KillSentinel | Fault::FillMemory => {
                pause(rng.random_range(500..6_000)).await;
            }
            Fault::StallPrimary => pause(800).await,
            _ => {}
        }
        self.undo(fault, victim, network).await;
        promoted
    }

    async fn begin(&mut self, fault: Fault, victim: usize, name: &str, network: &Network) {
        let node = &mut self.nodes()[victim];
        match fault {
            Fault::KillPrimary
            | Fault::RestartPrimary
            | Fault::KillReplica
            | Fault::RestartReplica => node.kill(),
            Fault::FillMemory => node.run(&["CONFIG", "SET", "maxmemory", "1"]).await,
            Fault::FreezePrimary | Fault::StallPrimary | Fault::FreezeReplica => node.freeze(),
            Fault::UnplugPrimary => network.unplug(node),
            Fault::IsolatePrimary => network.isolate(node),
            Fault::FlushScripts => node.run(&["SCRIPT", "FLUSH"]).await,
            Fault::DropConnections => {
                node.run(&["CLIENT", "KILL", "TYPE", "normal"]).await;
                node.run(&["CLIENT", "KILL", "TYPE", "pubsub"]).await;
            }
            Fault::FailOver | Fault::KillSentinel | Fault::MoveSlot => {
                self.administer(fault, victim, name).await;
            }
        }
    }

    async fn administer(&mut self, fault: Fault, primary: usize, name: &str) {
        let replicas = self.replicas_of(primary).await;
        match (self, fault) {
            (Self::Sentinel(set), Fault::KillSentinel) => set.sentinels[primary].kill(),
            (Self::Sentinel(set), _) => set.order_failover().await,
            (Self::Cluster(cluster), Fault::FailOver) => {
                cluster.nodes[replicas[0]]
                    .run(&["CLUSTER", "FAILOVER"])
                    .await;
            }
            (Self::Cluster(cluster), _) => {
                for (index, node) in cluster.nodes.iter().enumerate() {
                    if index != primary && node.is_primary().await {
                        cluster.start_move(name, primary, index).await;
                        pause(1_200).await;
                        cluster.move_keys(name, primary, index, &[]).await;
                        pause(1_200).await;
                        return cluster.end_move(name, primary, index).await;
                    }
                }
            }
            (Self::Standalone(_), _) => unreachable!("{fault:?} does not suit one server"),
        }
    }

    async fn undo(&mut self, fault: Fault, victim: usize, network: &Network) {
        let node = match (self, fault) {
            (Self::Sentinel(set), Fault::KillSentinel) => &mut set.sentinels[victim],
            (servers, _) => &mut servers.nodes()[victim],
        };
        match fault {
            Fault::KillPrimary
            | Fault::RestartPrimary
            | Fault::KillReplica
            | Fault::RestartReplica
            | Fault::KillSentinel => {
                node.restart().await;
            }
            Fault::FreezePrimary | Fault::StallPrimary | Fault::FreezeReplica => node.thaw(),
            Fault::FillMemory => node.run(&["CONFIG", "SET", "maxmemory", "0"]).await,
            _ => network.reconnect(node),
        }
    }

    /// Waits until every replica is in step again, and clients have had time to notice.
    pub(crate) async fn settle(&self) {
        match self {
            Self::Standalone(_) => {}
            Self::Sentinel(set) => set.settle().await,
            Self::Cluster(cluster) => cluster.settle().await,
        }
        pause(2_500).await;
    }

    fn nodes(&mut self) -> &mut [Node] {
        match self {
            Self::Standalone(node) => std::slice::from_mut(node),
            Self::Sentinel(set) => &mut set.nodes,
            Self::Cluster(cluster) => &mut cluster.nodes,
        }
    }

    async fn primary(&self, name: &str) -> usize {
        match self {
            Self::Standalone(_) => 0,
            Self::Sentinel(set) => set.primary().await,
            Self::Cluster(cluster) => cluster.owner(name).await,
        }
    }

    async fn replicas_of(&mut self, primary: usize) -> Vec<usize> {
        let port = self.nodes()[primary].port();
        let mut replicas = Vec::new();
        for (index, node) in self.nodes().iter().enumerate() {
            if node.info("master_port").await == Some(port) {
                replicas.push(index);
            }
        }
        replicas
    }

    async fn promotion(&mut self, replicas: &[usize]) -> Option<Micros> {
        replicas.first()?;
        let nodes = &*self.nodes();
        eventually(async || {
            for &replica in replicas {
                if nodes[replica].is_primary().await {
                    return true;
                }
            }
            false
        })
        .await;
        Some(now())
    }
}
