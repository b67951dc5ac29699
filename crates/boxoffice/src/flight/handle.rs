use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use super::caller::{Caller, random_id};
use super::change::{Kind, Ruling};
use super::named::Named;
use super::read::Found;
use super::round::{self, Loader};
use super::settings::Settings;
use super::{LoadError, Loaded, Value};
use crate::lease::Lease;
use crate::{Client, Error, Result, name};

/// One key whose value is loaded once for all callers, in all processes.
///
/// ```no_run
/// # use std::time::Duration;
/// # use boxoffice::Loaded;
/// # struct Reply { token: String, expires_in: Duration }
/// # async fn fetch_token() -> std::io::Result<Reply> { std::future::pending().await }
/// # async fn example(client: boxoffice::Client) -> boxoffice::Result<()> {
/// let flight = client.flight("token").refresh_ahead(Duration::from_secs(300));
/// let token = flight
///     .get_or_load(|| async {
///         let reply = fetch_token().await?;
///         Ok(Loaded::new(reply.token, reply.expires_in))
///     })
///     .await?;
///
/// // If the service turns the token down, all its users may say so: that causes one load.
/// flight.invalidate_generation(token.generation).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Flight {
    named: Result<Named>,
}

impl Client {
    /// The flight with this key. A bad key or option is reported by the first call.
    pub fn flight(&self, key: impl AsRef<str>) -> Flight {
        let (shared, key) = (Arc::clone(&self.0.flights), key.as_ref());
        let named = name::check("flight key", key).map(|()| {
            let place = shared.store.place("flight", key);
            Named {
                key: place.key("state").into(),
                shared,
                place,
                settings: Settings::DEFAULT,
            }
        });
        Flight { named }
    }
}

impl Flight {
    /// Sets how long a leader that has died holds up the others: 10 s by default, and from 100 ms
    /// to 24 hours. A living leader renews its lease.
    #[must_use]
    pub fn lease(self, lease: Duration) -> Self {
        self.with(|settings| Lease::new(lease).map(|lease| settings.lease = lease))
    }

    /// Sets how long one attempt may take before its loader is dropped and another caller takes
    /// over: 30 s by default.
    #[must_use]
    pub fn attempt_time(self, time: Duration) -> Self {
        self.with_time(time, |settings| &mut settings.attempt_time)
    }

    /// Once a value has less than `time` to live, and at most half of its life, one caller loads
    /// the next in the background. All keep getting the old one meanwhile. It is off by default.
    #[must_use]
    pub fn refresh_ahead(self, time: Duration) -> Self {
        self.with_time(time, |settings| &mut settings.refresh_ahead)
    }

    /// Starts no attempt within `gap` of the one before, whether that failed, expired or was
    /// invalidated. Callers wait meanwhile. It is zero by default.
    #[must_use]
    pub fn min_gap(self, gap: Duration) -> Self {
        self.with_time(gap, |settings| &mut settings.min_gap)
    }

    /// With `false`, no step waits for the replicas, so the flight works while one is down. A
    /// failover may then cause a second load, or bring back a value that was just invalidated.
    /// Other handles are not affected.
    #[must_use]
    pub fn wait_for_replicas(mut self, waits: bool) -> Self {
        if let Ok(named) = &mut self.named {
            named.settings.waits_for_replicas = waits;
        }
        self
    }

    /// The value, which is stored as JSON. If there is none, one caller's loader makes it.
    ///
    /// If an attempt fails, panics, dies or overruns, one waiter takes over. After three attempts,
    /// all who wait get [`Error::LoadFailed`] with the last message. So a loader may be called again,
    /// and it is dropped midway if it is replaced. A [`permanent`](super::permanent) error ends the
    /// attempts at once.
    ///
    /// # Cancel safety
    ///
    /// Dropping the call fails nobody else. An attempt that has begun goes on in the background.
    pub async fn get_or_load<T, F, L>(&self, loader: F) -> Result<Value<T>>
    where
        T: Serialize + DeserializeOwned,
        F: Fn() -> L + Send + Sync + 'static,
        L: Future<Output = Result<Loaded<T>, LoadError>> + Send + 'static,
    {
        let as_json = move || loader().map(|loaded| loaded?.into_json());
        self.get_or_load_bytes(as_json).await?.parse_json()
    }

    /// Like [`get_or_load`](Self::get_or_load), but this caller waits no longer than `wait`.
    ///
    /// `None` means that Redis works and the value is still to come. If Redis does not, the call
    /// fails. However short the wait, Redis gets a fifth of the client's timeout to answer.
    pub async fn get_or_load_timeout<T, F, L>(
        &self,
        wait: Duration,
        loader: F,
    ) -> Result<Option<Value<T>>>
    where
        T: Serialize + DeserializeOwned,
        F: Fn() -> L + Send + Sync + 'static,
        L: Future<Output = Result<Loaded<T>, LoadError>> + Send + 'static,
    {
        let as_json = move || loader().map(|loaded| loaded?.into_json());
        let value = self.get_or_load_bytes_timeout(wait, as_json).await?;
        value.map(Value::parse_json).transpose()
    }

    /// Like [`get_or_load`](Self::get_or_load), for bytes that are stored as they are.
    pub async fn get_or_load_bytes<B, F, L>(&self, loader: F) -> Result<Value<Bytes>>
    where
        B: Into<Bytes>,
        F: Fn() -> L + Send + Sync + 'static,
        L: Future<Output = Result<Loaded<B>, LoadError>> + Send + 'static,
    {
        match self.named()?.read(0).await? {
            Found::Fresh(value) => Ok(value),
            found => self.join_round(found, boxed(loader)).await,
        }
    }

    /// Like [`get_or_load_timeout`](Self::get_or_load_timeout), for bytes that are stored as they
    /// are.
    pub async fn get_or_load_bytes_timeout<B, F, L>(
        &self,
        wait: Duration,
        loader: F,
    ) -> Result<Option<Value<Bytes>>>
    where
        B: Into<Bytes>,
        F: Fn() -> L + Send + Sync + 'static,
        L: Future<Output = Result<Loaded<B>, LoadError>> + Send + 'static,
    {
        let (began, grace) = (Instant::now(), self.named()?.shared.store.timeout() / 5);
        let found = match self.within(wait.max(grace), self.named()?.read(0)).await? {
            Found::Fresh(value) => return Ok(Some(value)),
            Found::Nothing { .. } if wait.is_zero() => return Ok(None),
            found => found,
        };
        let left = || wait.saturating_sub(began.elapsed());
        // A wait for a push looks the same whether Redis works or not, so ask before giving up.
        let give_up = async {
            sleep(left().saturating_sub(grace)).await;
            let id = random_id();
            self.within(
                grace,
                Caller::local(self.named()?, &id).change(0, Kind::Probe),
            )
            .await?;
            sleep(left()).await;
            Ok(None)
        };
        tokio::select! {
            biased;
            value = self.join_round(found, boxed(loader)) => value.map(Some),
            ending = give_up => ending,
        }
    }

    /// The value, if there is one now. It neither loads nor waits.
    pub async fn get<T: DeserializeOwned>(&self) -> Result<Option<Value<T>>> {
        self.get_bytes().await?.map(Value::parse_json).transpose()
    }

    /// Like [`get`](Self::get), for bytes that are stored as they are.
    pub async fn get_bytes(&self) -> Result<Option<Value<Bytes>>> {
        Ok(self.named()?.read(0).await?.value())
    }

    /// Drops the value and voids a running load, because their source has changed. It says whether
    /// there was either.
    ///
    /// A load that took the place of a voided one is not voided in turn. It runs on, and its value
    /// goes only to the callers who came before it began.
    pub async fn invalidate(&self) -> Result<bool> {
        self.void(0).await
    }

    /// Like [`invalidate`](Self::invalidate), but only if `generation` is the latest value's, and
    /// only for the first caller to say so.
    pub async fn invalidate_generation(&self, generation: u64) -> Result<bool> {
        if generation == 0 {
            return Err(Error::Invalid("a generation is never zero".into()));
        }
        self.void(generation).await
    }

    /// Ends a call to Redis before the client's timeout would, and names what it was waiting for.
    async fn within<T>(&self, limit: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
        if let Ok(answer) = timeout(limit, call).await {
            return answer;
        }
        let named = self.named()?;
        let trouble = named.shared.store.trouble(named.place.slot());
        let silence = || format!("Redis did not answer within {limit:?}");
        Err(Error::NotApplied(trouble.unwrap_or_else(silence)))
    }

    async fn void(&self, generation: u64) -> Result<bool> {
        let id = random_id();
        let caller = Caller::local(self.named()?, &id);
        let (ruling, _) = caller.change(generation, Kind::Invalidate).await?;
        Ok(matches!(ruling, Ruling::Done))
    }

    async fn join_round(&self, mut found: Found, loader: Loader) -> Result<Value<Bytes>> {
        let mut lowest = u64::MAX;
        loop {
            match found {
                Found::Fresh(value) | Found::Outdated(value) => return Ok(value),
                Found::Due(value) => {
                    round::join(self.named()?, &loader, true);
                    return Ok(value);
                }
                // What the first read found stays, so that a caller does not keep missing its load.
                Found::Nothing { lowest: latest } => lowest = lowest.min(latest),
            }
            let mut ticket = round::join(self.named()?, &loader, false);
            match ticket.ending().await.transpose()? {
                // An older round may bring a value that was invalidated before this caller came.
                Some(got) if ticket.is_first || got.is_for(lowest) => return Ok(got.value),
                _ => found = self.named()?.read(0).await?,
            }
        }
    }

    pub(super) fn named(&self) -> Result<&Named> {
        self.named.as_ref().map_err(Error::clone)
    }

    fn with_time(self, time: Duration, field: fn(&mut Settings) -> &mut Duration) -> Self {
        self.with(|settings| {
            *field(settings) = time;
            settings.check()
        })
    }

    fn with(mut self, set: impl FnOnce(&mut Settings) -> Result<()>) -> Self {
        if let Ok(named) = &mut self.named
            && let Err(error) = set(&mut named.settings)
        {
            self.named = Err(error);
        }
        self
    }
}

fn boxed<B, F, L>(loader: F) -> Loader
where
    B: Into<Bytes>,
    F: Fn() -> L + Send + Sync + 'static,
    L: Future<Output = Result<Loaded<B>, LoadError>> + Send + 'static,
{
    Arc::new(move || {
        let loading = loader();
        async move { Ok(loading.await?.into_bytes()?) }.boxed()
    })
}

impl fmt::Debug for Flight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = (self.named.as_ref()).map(|named| (&named.key, named.settings));
        f.debug_tuple("Flight").field(&named).finish()
    }
}
