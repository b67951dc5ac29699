//! Replicas that are new, or back after being called down.
//!
//! One that is still making its first copy lacks acknowledged writes already, so waiting for it
//! would protect nothing, and would stop service for as long as the copy takes.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::{Servers, glance};
use crate::Result;

#[derive(Default)]
pub(super) struct Newcomers {
    /// These count until they are called down, and are not asked again.
    admitted: BTreeSet<String>,
}

impl Newcomers {
    /// Returns those of `replicas` that count: all but those that say that they have no copy yet.
    pub(super) async fn sift(
        &mut self,
        servers: &Servers,
        replicas: BTreeSet<String>,
    ) -> Result<&BTreeSet<String>> {
        self.admitted.retain(|known| replicas.contains(known));
        let mut questions = Vec::new();
        for replica in replicas.difference(&self.admitted) {
            let node = servers.address.server(replica)?;
            questions.push(async move { (glance(&node).await, replica.clone()) });
        }
        for (facts, replica) in join_all(questions).await {
            if !facts.is_some_and(|facts| facts.awaits_first_copy) {
                self.admitted.insert(replica);
            }
        }
        Ok(&self.admitted)
    }
}
