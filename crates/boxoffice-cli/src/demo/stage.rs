//! Where the demo runs, and one process's connections to it.

use anyhow::Result;
use boxoffice::{Client, Error, Replicas};
use serde::{Deserialize, Serialize};

use super::plain::{Plain, url_of_server};
use crate::connection::Connection;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Venue {
    url: String,
    pub(super) namespace: String,
    /// The URL of each primary.
    primaries: Vec<String>,
}

impl Venue {
    /// One of the keys that the demo writes without the library. They share a Cluster's slot.
    pub(super) fn key(&self, name: &str) -> String {
        format!("{}:{{ledger}}:{name}", self.namespace)
    }
}

pub(super) struct Stage {
    pub(super) venue: Venue,
    pub(super) client: Client,
    /// The primary that has every [`Venue::key`].
    pub(super) home: Plain,
    primaries: Vec<Plain>,
}

impl Stage {
    /// Makes a venue in a new namespace.
    pub(super) async fn set_up(url: String, connection: &Connection) -> Result<Self> {
        let suffix = rand::random::<u32>();
        let namespace = format!("{}-demo-{suffix:08x}", connection.namespace);
        let client = connect(&url, &namespace, connection).await?;
        // The doctor makes this check once for each primary.
        let findings = client.doctor().await.findings;
        let primaries = (findings
            .iter()
            .filter(|finding| finding.check == "replicas"))
        .map(|finding| url_of_server(&url, &finding.server))
        .collect();
        let venue = Venue {
            url,
            namespace,
            primaries,
        };
        Self::open(venue, client, connection).await
    }

    /// Comes to a venue that another process has made.
    pub(super) async fn join(venue: Venue, connection: &Connection) -> Result<Self> {
        let client = connect(&venue.url, &venue.namespace, connection).await?;
        Self::open(venue, client, connection).await
    }

    async fn open(venue: Venue, client: Client, connection: &Connection) -> Result<Self> {
        let (mut primaries, mut home) = (Vec::new(), None);
        for url in &venue.primaries {
            let primary = Plain::connect(url, connection).await?;
            if primary.serves(&venue.key("")).await? {
                home = Some(primary.clone());
            }
            primaries.push(primary);
        }
        let unreached = || Error::NotApplied("a primary is out of reach: run the doctor".into());
        Ok(Self {
            home: home.ok_or_else(unreached)?,
            venue,
            client,
            primaries,
        })
    }

    /// How many commands the primaries have run, inside scripts too.
    pub(super) async fn commands(&self) -> Result<u64> {
        let mut commands = 0;
        for primary in &self.primaries {
            commands += primary.commands().await?;
        }
        Ok(commands)
    }

    /// Removes every key of the demo's namespace.
    pub(super) async fn sweep(&self) -> Result<()> {
        let pattern = format!("{}:*", self.venue.namespace);
        for primary in &self.primaries {
            primary.remove(&pattern).await?;
        }
        Ok(())
    }
}

async fn connect(url: &str, namespace: &str, connection: &Connection) -> Result<Client> {
    // The sale is thrown away, and the plain connections wait for no replica either.
    let builder = connection.builder(url)?.namespace(namespace);
    let builder = builder.allow_volatile(true).replicas(Replicas::Exactly(0));
    Ok(builder.connect().await?)
}
