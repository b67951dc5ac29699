//! `boxoffice gate`, `counter` and `rate`.

use std::time::Duration;

use anyhow::Result;
use boxoffice::{Counter, Quota, Rate};
use boxoffice_wire::{self as wire, Problem};
use serde::Serialize;

use crate::context::Context;
use crate::exit::Exit;
use crate::output::human::duration;
use crate::parse;
use crate::replica_wait::ReplicaWait;

#[derive(clap::Subcommand)]
pub(crate) enum GateCommand {
    /// Enter if nobody has within the period, and otherwise exit with status 1
    Enter {
        /// Shared by all callers who give the same name
        name: String,
        /// How long the gate then stays shut to others
        #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
        period: Duration,
        /// Make the periods follow the clock, in UTC, so that cron on many machines runs once a tick
        #[arg(long)]
        aligned: bool,
        /// Names this caller, who is admitted again if it retries
        #[arg(long)]
        id: Option<String>,
        #[command(flatten)]
        replicas: ReplicaWait,
    },
}

#[derive(clap::Subcommand)]
pub(crate) enum CounterCommand {
    /// Add, and print the new total
    Add {
        /// Shared by all callers who give the same name
        name: String,
        /// How much to add
        #[arg(long, value_name = "N", default_value_t = 1)]
        by: u64,
        /// Refuse, with status 1, if the total would pass this
        #[arg(long, value_name = "N")]
        cap: Option<u64>,
        /// Return the total to zero this long after the add that opens a window
        #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
        period: Option<Duration>,
        /// Gives the add one effect for ten minutes, however often it is sent
        #[arg(long)]
        id: Option<String>,
        #[command(flatten)]
        replicas: ReplicaWait,
    },
    /// Print the total
    Show {
        /// Shared by all callers who give the same name
        name: String,
    },
    /// Return the total to zero
    Reset {
        /// Shared by all callers who give the same name
        name: String,
        #[command(flatten)]
        replicas: ReplicaWait,
    },
}

#[derive(clap::Subcommand)]
pub(crate) enum RateCommand {
    /// Take permits if there are enough, and otherwise exit with status 1
    Take {
        /// Shared by all callers who give the same name
        name: String,
        /// How many permits come back in each --per
        #[arg(long, value_name = "N")]
        rate: u64,
        /// The span of the rate
        #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
        per: Duration,
        /// How many permits an idle rate saves up [default: the rate]
        #[arg(long, value_name = "N")]
        burst: Option<u64>,
        /// Another quota, as in 5/1d, or with a burst 5/1d/2. All give, or none does (repeatable)
        #[arg(long, value_name = "N/DURATION", value_parser = quota)]
        and: Vec<Quota>,
        /// How many to take
        #[arg(long, value_name = "N", default_value_t = 1)]
        cost: u64,
        /// Gives the call one effect for ten minutes, however often it is sent
        #[arg(long)]
        id: Option<String>,
        /// Wait for a turn, if one comes within this long
        #[arg(short, long, value_name = "DURATION", value_parser = parse::duration)]
        #[arg(conflicts_with = "id")]
        wait: Option<Duration>,
        #[command(flatten)]
        replicas: ReplicaWait,
    },
}

impl GateCommand {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let Self::Enter {
            name,
            period,
            aligned,
            id,
            replicas,
        } = self;
        let gate = context.connection.client().await?.gate(&name, period);
        let mut gate = gate.wait_for_replicas(replicas.is_wanted());
        if aligned {
            gate = gate.aligned();
        }
        let entry = match id {
            Some(id) => gate.enter_with_id(&id).await?,
            None => gate.enter().await?,
        };
        report(context, entry.try_into(), |admitted: &wire::Admitted| {
            let again = if admitted.replayed { " again" } else { "" };
            let shut_for = duration(Duration::from_millis(admitted.opens_in_ms));
            format!("admitted{again}; the gate is shut for {shut_for}")
        })
    }
}

impl CounterCommand {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.connection.client().await?;
        let count = match self {
            Self::Add {
                name,
                by,
                cap,
                period,
                id,
                replicas,
            } => {
                let counter = client.counter(&name).cap(cap.unwrap_or(Counter::MAX));
                let mut counter = counter.wait_for_replicas(replicas.is_wanted());
                if let Some(period) = period {
                    counter = counter.period(period);
                }
                let addition = match id {
                    Some(id) => counter.add_with_id(&id, by).await?,
                    None => counter.add(by).await?,
                };
                let total = |added: &wire::Added| added.count.value.to_string();
                return report(context, addition.try_into(), total);
            }
            Self::Show { name } => client.counter(&name).read().await?.into(),
            Self::Reset { name, replicas } => {
                client
                    .counter(&name)
                    .wait_for_replicas(replicas.is_wanted())
                    .reset()
                    .await?;
                wire::Count::default()
            }
        };
        context.output.show(&count, count.value)?;
        Ok(Exit::DONE)
    }
}

impl RateCommand {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let Self::Take {
            name,
            rate,
            per,
            burst,
            cost,
            id,
            wait,
            and,
            replicas,
        } = self;
        let quota = Quota::new(rate, per).burst(burst.unwrap_or(rate));
        let rate = context.connection.client().await?.rate(&name, quota);
        let rate = rate.wait_for_replicas(replicas.is_wanted());
        let rate = and.into_iter().fold(rate, Rate::and);
        let decision = match id {
            Some(id) => rate.take_with_id(&id, cost).await?,
            None => rate.wait(cost, wait.unwrap_or_default()).await?,
        };
        report(context, decision.try_into(), |allowed: &wire::Allowed| {
            let again = if allowed.replayed { " again" } else { "" };
            format!("allowed{again}; {} left", allowed.remaining)
        })
    }
}

fn quota(text: &str) -> Result<Quota, String> {
    let wrong = || "a quota is N/DURATION or N/DURATION/BURST, as in 5/1d".to_owned();
    let number = |text: &str| text.parse().map_err(|_| wrong());
    let (rate, per, burst) = match text.split('/').collect::<Vec<_>>()[..] {
        [rate, per] => (rate, per, rate),
        [rate, per, burst] => (rate, per, burst),
        _ => return Err(wrong()),
    };
    let per = parse::duration(per)?;
    Ok(Quota::new(number(rate)?, per).burst(number(burst)?))
}

fn report<T: Serialize>(
    context: &Context,
    answer: Result<T, Problem>,
    words: impl FnOnce(&T) -> String,
) -> Result<Exit> {
    let exit = Exit::refused_if(answer.is_err());
    match answer {
        Ok(grant) => context.output.show(&grant, words(&grant))?,
        Err(refusal) => {
            let wait = refusal.facts.retry_after_ms.map(Duration::from_millis);
            let advice = wait.map(|wait| format!("; try again in {}", duration(wait)));
            let words = format!("refused: {refusal}{}", advice.unwrap_or_default());
            context.output.show(&refusal, words)?;
        }
    }
    Ok(exit)
}
