//! One URL. Nobody can say whether a replica that vanished is dead or has been promoted, so it is
//! waited for through a grace that outlasts a failover. Meanwhile the name is resolved afresh.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::ask::{Servers, facts_of};
use super::census::Census;
use crate::store::call::Purpose;
use crate::store::facts::Facts;
use crate::store::map::{Map, Replication, Shard};
use crate::{Error, Result};

const GRACE: Duration = Duration::from_secs(60);
const BETWEEN_LOOKUPS: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Single {
    /// The replication history in which the replicas were counted.
    history: String,
    last_seen: Option<Instant>,
    /// The history of a primary that was replaced, and since when that is known.
    superseded: Option<(String, Instant)>,
    /// The endpoints of the replicas that are waited for.
    replicas: Vec<String>,
    census: Census,
    missing_since: Option<Instant>,
    looked_up: Option<Instant>,
}

impl Single {
    pub(super) async fn survey(&mut self, servers: &mut Servers) -> Result<Map> {
        let primary = servers.node(&servers.address.seeds[0].clone())?;
        let is_lookup_due = self
            .looked_up
            .is_none_or(|at| at.elapsed() > BETWEEN_LOOKUPS);
        if self.missing_since.is_some() && is_lookup_due {
            self.looked_up = Some(Instant::now());
            primary.discard_for(Purpose::Survey);
        }
        let facts = facts_of(&primary).await?;
        if facts.is_sentinel {
            return Err(Error::NotApplied(format!(
                "{} is a Sentinel: use redis+sentinel://HOSTS/SERVICE",
                primary.endpoint
            )));
        }
        if facts.is_replica {
            primary.discard_all();
            return Err(Error::NotApplied(format!(
                "Redis at {} is a replica: use the primary's address, or redis+sentinel://",
                primary.endpoint
            )));
        }
        if self.is_superseded(&facts) {
            primary.discard_all();
            let endpoint = &primary.endpoint;
            return Err(Error::NotApplied(format!(
                "{endpoint} leads to a former primary"
            )));
        }
        self.excuse_newcomers(servers, &facts).await;
        self.count(&facts, Instant::now());
        let replication = Replication {
            needed: self.replicas.len(),
            newcomers: facts.attached.copying.len(),
            missing: None,
        };
        Ok(Map::of_one(Shard {
            run_id: Some(Arc::from(facts.run_id.as_str())),
            ..Shard::new(primary, replication, Some(&facts))
        }))
    }

    /// A replica that is loading, or being filled, has not been promoted, so it needs no grace.
    async fn excuse_newcomers(&mut self, servers: &Servers, facts: &Facts) {
        let attached = &facts.attached;
        let counted = self.replicas.clone();
        let absent: Vec<_> = (counted.iter())
            .filter(|replica| !attached.in_step.contains(replica))
            .collect();
        for (replica, own) in self.census.ask(&servers.address, &absent).await {
            if attached.copying.contains(replica) || own.is_some_and(|own| own.is_newcomer) {
                self.replicas.retain(|other| other != replica);
            }
        }
    }

    /// While caches expire, a name can lead to the new primary and then to the old one again.
    fn is_superseded(&self, facts: &Facts) -> bool {
        let superseded = self.superseded.as_ref();
        superseded
            .is_some_and(|(history, since)| *history == facts.history && since.elapsed() < GRACE)
    }

    fn count(&mut self, facts: &Facts, now: Instant) {
        // A promoted replica continues the old history. So does a primary that restarts from a
        // snapshot, but its replica may have been promoted while it was away.
        let ran_alongside = self.last_seen.is_some_and(|seen| facts.started < seen);
        let continues = !self.history.is_empty() && facts.former_history == self.history;
        let was_promoted = continues && ran_alongside;
        if was_promoted {
            self.superseded = Some((self.history.clone(), now));
        }
        let is_grace_over = self.missing_since.is_some_and(|since| now - since > GRACE);
        let in_step = &facts.attached.in_step;
        if was_promoted || is_grace_over || in_step.len() >= self.replicas.len() {
            self.history.clone_from(&facts.history);
            self.replicas.clone_from(in_step);
            self.missing_since = None;
        } else {
            self.missing_since.get_or_insert(now);
        }
        if facts.history == self.history {
            self.last_seen = Some(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use redis::InfoDict;

    use super::*;

    const ATTACHED: &str = "master_replid:a\nconnected_slaves:1\nslave0:state=online,lag=0";

    fn needed_after(reports: &[(u64, &str)]) -> usize {
        let (mut single, start) = (Single::default(), Instant::now());
        for (second, info) in reports {
            let (mut facts, elapsed) = (
                Facts::from_info(&InfoDict::new(info)),
                Duration::from_secs(*second),
            );
            facts.started += elapsed;
            single.count(&facts, start + elapsed);
        }
        single.replicas.len()
    }

    #[test]
    fn a_vanished_replica_is_waited_for_through_the_grace() {
        let alone = "master_replid:a";
        assert_eq!(needed_after(&[(0, ATTACHED), (9, alone), (69, alone)]), 1);
        assert_eq!(needed_after(&[(0, ATTACHED), (9, alone), (70, alone)]), 0);
    }

    #[test]
    fn a_promoted_replica_serves_at_once_but_a_restarted_primary_waits() {
        let promoted = "master_replid:b\nmaster_replid2:a\nuptime_in_seconds:900";
        let restarted = "master_replid:b\nmaster_replid2:a\nuptime_in_seconds:1";
        assert_eq!(needed_after(&[(0, ATTACHED), (1, promoted)]), 0);
        assert_eq!(needed_after(&[(0, ATTACHED), (1, restarted)]), 1);
    }
}
