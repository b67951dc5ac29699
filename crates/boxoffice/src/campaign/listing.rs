//! Lists campaigns from a set of their names.
//!
//! Version 0.1.0 did not add to that set. Its campaigns are found by one walk of all keys for the
//! first listing, by a short look for each later one, and whenever a newer client opens one.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};

use super::terms::Keys;
use super::{Campaign, Status, names};
use crate::{Client, Error, Result};

/// How many campaigns a listing reads at a time.
const WIDTH: usize = 64;
/// No campaign has this name. In the set, it says that all keys have been walked.
const WALKED: &str = "";

impl Client {
    /// The names that campaigns have or have had, in order. A purged campaign's is among them.
    pub async fn campaign_names(&self) -> Result<Vec<String>> {
        let store = &self.0.store;
        let mut names = BTreeSet::from_iter(names::all(store).await?);
        let steps = if names.contains(WALKED) {
            1
        } else {
            usize::MAX
        };
        let mut found = store.scan_some(Keys::KIND, steps).await?;
        found.push(WALKED.into());
        found.retain(|name| !names.contains(name));
        // A full Redis takes no more names, and can still be listed.
        let new = Vec::from_iter(found.iter().map(String::as_str));
        let _ = names::add(store, &new, store.deadline()).await;
        names.extend(found);
        names.remove(WALKED);
        Ok(names.into_iter().collect())
    }

    /// A [`glance`](Campaign::glance) at every campaign, by name. One that this version cannot read
    /// is logged and left out.
    pub async fn campaigns(&self) -> Result<Vec<Status>> {
        let names = self.campaign_names().await?;
        let campaigns: Vec<_> = names.iter().map(|name| self.campaign(name)).collect();
        let read = |campaign: Campaign| async move { (campaign.glance().await, campaign.name) };
        let mut statuses = stream::iter(campaigns).map(read).buffered(WIDTH);
        let mut found = Vec::new();
        while let Some((status, name)) = statuses.next().await {
            match status {
                Err(Error::NotFound(_)) => {}
                Err(error @ Error::Incompatible(_)) => {
                    tracing::warn!(%error, %name, "left a campaign out of the list")
                }
                status => found.push(status?),
            }
        }
        Ok(found)
    }
}
