//! One URL. Nobody can say whether a replica that vanished is dead or has been promoted, so it is
//! waited for through a grace that outlasts a failover. Then the name is resolved afresh.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{Servers, ask};
use crate::store::facts::Facts;
use crate::store::node::Node;
use crate::store::topology::{Map, Shard};
use crate::{Error, Result};

const GRACE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Single {
    run_id: Arc<str>,
    replicas: usize,
    missing_since: Option<Instant>,
}

impl Single {
    pub(super) async fn survey(&mut self, servers: &mut Servers) -> Result<Map> {
        let primary = servers.node(&servers.address.seeds[0].clone())?;
        let is_grace_over = self
            .missing_since
            .is_some_and(|since| since.elapsed() > GRACE);
        if is_grace_over {
            primary.discard_all();
        }
        let facts = facts_of_primary(&primary).await?;
        if is_grace_over || *self.run_id != facts.run_id || facts.replicas >= self.replicas {
            *self = Self {
                run_id: facts.run_id.into(),
                replicas: facts.replicas,
                missing_since: None,
            };
        } else {
            self.missing_since.get_or_insert_with(Instant::now);
        }
        Ok(Map::of_one(Shard {
            primary,
            replicas: self.replicas,
            run_id: Some(Arc::clone(&self.run_id)),
        }))
    }
}

async fn facts_of_primary(node: &Arc<Node>) -> Result<Facts> {
    let facts = ask(
        Arc::clone(node),
        |link| async move { link.reread_facts().await },
    )
    .await?;
    if facts.is_replica {
        node.discard_all();
        return Err(Error::NotApplied(format!(
            "Redis at {} is a replica: use the primary's address, or redis+sentinel://",
            node.endpoint
        )));
    }
    Ok(facts)
}
