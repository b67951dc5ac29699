//! `boxoffice demo`: a flash sale from several processes, its audit, and a race against locks.
//!
//! [`crowd`] says who orders what, a [`till`] sells in one of three ways, and a [`worker`] is a
//! process with many callers at one till. [`round`] runs the workers once, and [`mod@audit`]
//! compares what they were told with what Redis has. Every process reaches Redis through a
//! [`stage`].

mod audit;
mod crowd;
mod plain;
mod round;
mod show;
mod stage;
mod till;
mod worker;

use anyhow::{Context as _, Result};
use boxoffice::campaign::{Definition, Limit, Note};
use boxoffice_local::Server;
use tokio::signal::unix::{SignalKind, signal};

use self::audit::audit;
use self::crowd::{BUDGET, Crowd};
use self::round::{PACE, Setup};
use self::show::{Show, Standing, Summary};
use self::stage::Stage;
use self::till::Method;
use crate::context::Context;
use crate::exit::Exit;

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

impl Demo {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let connection = &context.connection;
        if self.worker {
            return worker::serve(connection).await;
        }
        let private = match connection.choice()? {
            Some(_) => None,
            None => Some(Server::temporary().await?),
        };
        let url = (private.as_ref()).map_or_else(|| connection.url(), |server| Ok(server.url()))?;
        let stage = Stage::set_up(url, connection).await?;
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
            ended = perform(&stage, show) => ended,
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

async fn perform(stage: &Stage, show: Show) -> Result<Exit> {
    let mut setup = Setup {
        crowd: show.crowd,
        method: Method::Budget,
        campaign: "friday",
        pace: Some(PACE),
    };
    create(stage, setup.campaign).await?;
    let sale = setup.run(stage, show.watch_sale()).await?.told;
    let checks = audit(stage, &setup, &sale).await?;
    show.audit(sale.tally, &checks)?;

    (setup.campaign, setup.pace) = ("race", None);
    create(stage, setup.campaign).await?;
    show.start_race()?;
    let mut race = Vec::new();
    for method in Method::ALL {
        setup.method = method;
        let round = setup.run(stage, show.watch_race(method)).await?;
        let standing = Standing::new(method, &round, &audit(stage, &setup, &round.told).await?);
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

async fn create(stage: &Stage, name: &str) -> Result<()> {
    let terms = (Definition::new().currency("CNY"))
        .limit(Limit::TOTAL_AMOUNT, BUDGET)
        .limit(Limit::SUBJECT_ORDERS, 1);
    let campaign = stage.client.campaign(name);
    campaign.create(&terms, &Note::new("demo", "")).await?;
    Ok(())
}
