//! `boxoffice demo`: a flash sale from several processes, its audit, and a race against locks.
//!
//! [`crowd`] says who orders what, a [`till`] sells in one of three ways, and a [`worker`] is a
//! process with many callers at one till. [`round`] runs the workers once, and [`mod@audit`]
//! compares what they were told with what Redis has.

mod audit;
mod crowd;
mod round;
mod show;
mod till;
mod worker;

use anyhow::{Context as _, Result, ensure};
use boxoffice::campaign::{Definition, Limit, Note};
use boxoffice::{Client, Error, Replicas};
use boxoffice_local::Server;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, InfoDict, IntoConnectionInfo};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

use self::audit::audit;
use self::crowd::{BUDGET, Crowd};
use self::round::{PACE, Plan};
use self::show::{Show, Standing, Summary};
use self::till::Method;
use crate::Context;
use crate::connection::Connection;
use crate::exit::Exit;

const ONE_SERVER: &str = "the demo needs the URL of one server, and not of a Cluster or Sentinels";
const INTERRUPTED: Exit = Exit(130);
const TERMINATED: Exit = Exit(143);

#[derive(clap::Args)]
pub(crate) struct Demo {
    /// How many orders arrive
    #[arg(long, value_name = "N", default_value_t = 30_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1_000..=100_000))]
    orders: u32,
    #[arg(long, hide = true)]
    worker: bool,
}

/// Where the demo runs.
#[derive(Clone, Serialize, Deserialize)]
struct Venue {
    url: String,
    namespace: String,
}

/// The demo's own two connections: the library's, and a plain one.
struct Stage {
    venue: Venue,
    client: Client,
    redis: MultiplexedConnection,
}

impl Demo {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let connection = &context.connection;
        if self.worker {
            return worker::serve(connection).await;
        }
        let private = match connection.target()? {
            Some(_) => None,
            None => Some(Server::temporary().await?),
        };
        let venue = Venue {
            url: (private.as_ref()).map_or_else(|| connection.url(), |server| Ok(server.url()))?,
            namespace: format!(
                "{}-demo-{:08x}",
                connection.namespace,
                rand::random::<u32>()
            ),
        };
        let stage = Stage::open(venue, connection).await?;
        let show = Show {
            output: context.output,
            crowd: Crowd::of(self.orders),
        };
        show.opening(private.is_none().then_some(&stage.venue.namespace))?;
        let mut terminate = signal(SignalKind::terminate())?;
        let ended = tokio::select! {
            biased;
            _ = tokio::signal::ctrl_c() => Ok(INTERRUPTED),
            _ = terminate.recv() => Ok(TERMINATED),
            ended = stage.perform(show) => ended,
        };
        let swept = match private {
            Some(_) => Ok(()),
            None => stage.sweep().await,
        };
        let exit = ended?;
        swept.with_context(|| format!("the keys under {}: are left", stage.venue.namespace))?;
        Ok(exit)
    }
}

impl Stage {
    async fn open(venue: Venue, connection: &Connection) -> Result<Self> {
        // The sale is thrown away, and the plain connection waits for no replica either.
        let builder = connection.builder(&venue.url)?.namespace(&venue.namespace);
        let builder = builder.allow_volatile(true).replicas(Replicas::Exactly(0));
        let client = builder.connect().await?;

        let address = venue
            .url
            .trim()
            .into_connection_info()
            .ok()
            .context(ONE_SERVER)?;
        let address =
            address.set_tcp_settings(redis::io::tcp::TcpSettings::default().set_nodelay(true));
        let dialler = match connection.certificates()? {
            Some(certificates) => redis::Client::build_with_tls(address, certificates),
            None => redis::Client::open(address),
        };
        let timeout = Some(connection.timeout);
        let config = (AsyncConnectionConfig::new().set_connection_timeout(timeout))
            .set_response_timeout(timeout);
        let redis = dialler?
            .get_multiplexed_async_connection_with_config(&config)
            .await;
        let stage = Self {
            venue,
            client,
            redis: redis.map_err(not_applied)?,
        };
        ensure!(
            stage.info("cluster", "cluster_enabled").await? == 0,
            ONE_SERVER
        );
        Ok(stage)
    }

    async fn perform(&self, show: Show) -> Result<Exit> {
        let mut plan = Plan {
            crowd: show.crowd,
            method: Method::Budget,
            campaign: "friday",
            pace: Some(PACE),
        };
        self.create(plan.campaign).await?;
        let sale = plan.run(self, show.watch_sale()).await?.told;
        let checks = audit(self, &plan, &sale).await?;
        show.audit(sale.tally, &checks)?;

        (plan.campaign, plan.pace) = ("race", None);
        self.create(plan.campaign).await?;
        show.start_race()?;
        let mut race = Vec::new();
        for method in Method::ALL {
            plan.method = method;
            let round = plan.run(self, show.watch_race(method)).await?;
            let standing = Standing::new(method, &round, &audit(self, &plan, &round.told).await?);
            show.standing(&standing)?;
            race.push(standing);
        }
        let is_right = checks.iter().all(|check| check.passed) && race.iter().all(|it| it.balanced);
        show.closing(&Summary {
            sale: sale.tally,
            checks,
            race,
        })?;
        Ok(Exit::refused_if(!is_right))
    }

    async fn create(&self, name: &str) -> Result<()> {
        let terms = (Definition::new().currency("CNY"))
            .limit(Limit::TOTAL_AMOUNT, BUDGET)
            .limit(Limit::SUBJECT_ORDERS, 1);
        let campaign = self.client.campaign(name);
        campaign.create(&terms, &Note::new("demo", "")).await?;
        Ok(())
    }

    async fn query<T: redis::FromRedisValue>(&self, command: &redis::Cmd) -> Result<T, Error> {
        (command.query_async(&mut self.redis.clone()).await).map_err(not_applied)
    }

    async fn info(&self, section: &str, field: &str) -> Result<u64> {
        let info: InfoDict = self.query(redis::cmd("INFO").arg(section)).await?;
        Ok(info.get(field).unwrap_or(0))
    }

    /// Removes every key of the demo's namespace.
    async fn sweep(&self) -> Result<()> {
        let (pattern, mut cursor) = (format!("{}:*", self.venue.namespace), 0_u64);
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor).arg(("MATCH", &pattern, "COUNT", 1_000));
            let (next, keys): (u64, Vec<Vec<u8>>) = self.query(&scan).await?;
            if !keys.is_empty() {
                self.query::<()>(redis::cmd("UNLINK").arg(keys)).await?;
            }
            if next == 0 {
                return Ok(());
            }
            cursor = next;
        }
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
fn not_applied(cause: redis::RedisError) -> Error {
    Error::NotApplied(cause.to_string())
}
