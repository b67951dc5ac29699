//! The entry point: a connection to Redis, and the state that each primitive shares in a process.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::campaign::Campaigns;
use crate::flight::Flights;
use crate::lease::Lease;
use crate::lock::Locks;
use crate::store::{Replicas, Settings, Store};
use crate::throttle::Throttles;
use crate::{Error, Result};

const MAX_NAMESPACE_BYTES: usize = 64;
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// A connection to Redis. Make one for a process and clone it: calls are batched across clones.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) locks: Arc<Locks>,
    pub(crate) store: Store,
    pub(crate) flights: Arc<Flights>,
    pub(crate) throttles: Arc<Throttles>,
    pub(crate) campaigns: Arc<Campaigns>,
}

impl Client {
    /// Connects with the default options. See [`builder`](Self::builder) for the forms of URL.
    pub async fn connect(url: impl Into<String>) -> Result<Self> {
        Self::builder(url).connect().await
    }

    /// Prepares to connect with options.
    ///
    /// | URL | server |
    /// |---|---|
    /// | `redis://user:password@host:6379/0` | one server, or a Cluster found through it |
    /// | `redis+sentinel://host:26379,host2:26379/service` | the primary that the Sentinels name |
    /// | `redis+cluster://host:6379,host2:6379` | a Cluster |
    /// | `redis+unix:///run/redis.sock` | a Unix socket |
    ///
    /// With the `tls` feature, `rediss` in place of `redis` turns TLS on.
    pub fn builder(url: impl Into<String>) -> ClientBuilder {
        ClientBuilder {
            url: url.into(),
            settings: Settings::default(),
            lease: Lease::DEFAULT.length(),
        }
    }

    /// Sends what is still queued, such as the releases of dropped guards. Call it before the
    /// process ends, or other processes wait a lease for those locks. It gives up after the
    /// client's timeout. The client and its clones can still be used afterwards.
    pub async fn close(&self) {
        let store = &self.0.store;
        let _ = tokio::time::timeout(store.timeout(), store.tasks().flush()).await;
    }

    /// Checks that every primary answers.
    pub async fn ping(&self) -> Result<()> {
        self.0.store.ping().await
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

/// The options of a [`Client`].
#[derive(Clone)]
#[must_use = "a builder does nothing until `connect`"]
pub struct ClientBuilder {
    url: String,
    settings: Settings,
    lease: Duration,
}

impl ClientBuilder {
    /// The prefix of every key and channel: `boxoffice` by default. It has 1 to 64 letters, digits
    /// and `-_.`. Clients share things only within a namespace.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.settings.namespace = namespace.into();
        self
    }

    /// How long a call to Redis may take, with its queueing and resending: 5 s by default. It does
    /// not limit a wait for a lock or a flight.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// The [lease](crate::Lock::lease) of every lock that sets none of its own: 10 s by default.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// How many replicas must have a write before it is acknowledged.
    pub fn replicas(mut self, replicas: Replicas) -> Self {
        self.settings.replicas = replicas;
        self
    }

    /// Accepts a Redis that can forget: one without AOF, or one that evicts any key when full.
    /// Budgets can then be overspent, and a lock can have two holders.
    pub fn allow_volatile(mut self, allow: bool) -> Self {
        self.settings.allow_volatile = allow;
        self
    }

    /// Accepts a Redis without AOF, on the promise that a failed primary is replaced by its replica
    /// and never comes back with less than it had. Managed services such as ElastiCache work so.
    pub fn trust_failover(mut self, trust: bool) -> Self {
        self.settings.trust_failover = trust;
        self
    }

    /// Trusts this certificate authority, in PEM, instead of the system's.
    #[cfg(feature = "tls")]
    pub fn tls_ca(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.settings.tls.authority = Some(pem.into());
        self
    }

    /// Presents this certificate and its key, both in PEM, to the server.
    #[cfg(feature = "tls")]
    pub fn tls_identity(
        mut self,
        certificate: impl Into<Vec<u8>>,
        key: impl Into<Vec<u8>>,
    ) -> Self {
        self.settings.tls.identity = Some((certificate.into(), key.into()));
        self
    }

    /// Connects, and fails at once if Redis cannot be reached. Later breaks mend themselves.
    pub async fn connect(self) -> Result<Client> {
        self.check()?;
        let lease = Lease::new(self.lease)?;
        let store = Store::connect(&self.url, self.settings).await?;
        Ok(Client(Arc::new(Inner {
            locks: Locks::new(&store, lease),
            flights: Arc::new(Flights::new(&store)),
            throttles: Arc::new(Throttles::new(&store)),
            campaigns: Arc::new(Campaigns::new(&store)),
            store,
        })))
    }

    fn check(&self) -> Result<()> {
        let namespace = &self.settings.namespace;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if !(1..=MAX_NAMESPACE_BYTES).contains(&namespace.len()) || !namespace.chars().all(is_plain)
        {
            return Err(Error::Invalid(format!(
                "a namespace has 1 to {MAX_NAMESPACE_BYTES} letters, digits and -_."
            )));
        }
        let timeout = self.settings.timeout;
        if !(SHORTEST_TIMEOUT..=LONGEST_TIMEOUT).contains(&timeout) {
            return Err(Error::Invalid(format!(
                "the timeout is from 10 ms to 1 hour, not {timeout:?}"
            )));
        }
        Ok(())
    }
}

impl fmt::Debug for ClientBuilder {
    /// Leaves out the URL, which may hold a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").finish_non_exhaustive()
    }
}
