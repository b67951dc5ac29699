//! Checks whether Redis is set up so that the guarantees hold, and says what to do if not.

mod campaigns;
mod health;
mod judge;
mod report;

pub use self::health::{Health, Trouble};
pub use self::report::{Finding, Level, Report};
use crate::store::Exam;
use crate::{Client, Result};

/// A server that [`Client::turn_on_aof`] changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AofTurnedOn {
    /// `host:port`, or the path of a socket.
    pub server: String,
    /// Whether its configuration file has the change. If not, start it with `--appendonly yes`.
    pub is_saved: bool,
}

impl Client {
    /// Examines every primary and replica, and then lists the campaigns to examine those.
    pub async fn doctor(&self) -> Report {
        let store = &self.0.store;
        let judge = judge::Judge {
            allows_volatile: store.settings().allow_volatile,
            trusts_failover: store.settings().trust_failover,
            acl_rules: store.acl_rules(),
        };
        let shards = store.examine().await;
        let mut findings: Vec<_> = shards.iter().flat_map(|shard| judge.shard(shard)).collect();
        // Where campaigns cannot be read, the findings so far say why.
        if self.health().await.is_serving
            && let Ok(campaigns) = self.campaigns().await
        {
            findings.extend(campaigns::judge(&campaigns, store).await);
        }
        Report { findings }
    }

    /// Sets `appendonly yes` on each primary and replica that has no AOF. It needs `CONFIG`.
    pub async fn turn_on_aof(&self) -> Result<Vec<AofTurnedOn>> {
        let store = &self.0.store;
        let mut changed = Vec::new();
        for shard in store.examine().await {
            for Exam { endpoint, vitals } in [shard.primary].into_iter().chain(shard.replicas) {
                if vitals.is_ok_and(|vitals| !vitals.facts.has_aof && !vitals.facts.is_loading) {
                    changed.push(AofTurnedOn {
                        is_saved: store.turn_on_aof(&endpoint).await?,
                        server: endpoint,
                    });
                }
            }
        }
        Ok(changed)
    }
}
