//! The order workloads, and the ways to serve them without boxoffice.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, Script};

use super::baselines::connect;
use super::callers::{Done, Operation, drive};
use super::locks::{Lock, Setnx};
use super::shards::Shards;
use crate::protocol::{
    AMOUNT, Implementation, Job, Mix, ORDERS_PER_SUBJECT, Report, Step, TAG_LIMIT, epoch_micros,
    partner,
};

pub(super) const HOLD: Duration = Duration::from_secs(17 * 60);

static DEDUCT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("lua/deduct.lua")));
static CONFIRM: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("lua/confirm.lua")));
static CANCEL: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("lua/cancel.lua")));
static DEDUCT_TAGS: LazyLock<Script> =
    LazyLock::new(|| Script::new(include_str!("lua/deduct-tags.lua")));
static DEDUCT_BOTH: LazyLock<Script> =
    LazyLock::new(|| Script::new(include_str!("lua/deduct-both.lua")));

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Deduct,
    /// A deduct for this cinema, show and device.
    DeductTags([u64; 3]),
    /// A deduct from the campaign and its partner.
    DeductBoth,
    Hold,
    Confirm,
    Cancel,
}

/// One call about one order.
pub(super) struct Request {
    pub(super) action: Action,
    pub(super) campaign: String,
    pub(super) order: String,
    pub(super) subject: String,
    pub(super) amount: i64,
}

impl Request {
    pub(super) fn tags(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        let values = match self.action {
            Action::DeductTags(values) => Some(values),
            _ => None,
        };
        ["cinema", "show", "device"]
            .into_iter()
            .zip(values.into_iter().flatten())
    }

    /// The JSON of a deduct from the campaign and its partner.
    pub(super) fn together(&self) -> String {
        let Self {
            order,
            subject,
            amount,
            ..
        } = self;
        let [ours, theirs] = [&self.campaign, &partner(&self.campaign)].map(|campaign| {
            format!(
                r#"{{"campaign":"{campaign}","op":"deduct","order":"{order}",
                "subject":"{subject}","amount":{amount}}}"#
            )
        });
        format!(r#"{{"operations":[{ours},{theirs}]}}"#)
    }
}

/// Something that keeps a budget.
pub(super) trait Till: Send + Sync + 'static {
    /// Whether the request was accepted.
    fn serve(&self, request: Request) -> impl Future<Output = Result<bool>> + Send;
}

pub(super) async fn run(job: &'static Job, mix: Mix) -> Result<Report> {
    let redis = connect(&job.url()).await?;
    if job.implementation == Implementation::PerOrderScript {
        return run_with(job, mix, PerOrderScript::load(redis).await?).await;
    }
    let lock = Setnx::new(job, Shards::lone(redis.clone()))?;
    run_with(job, mix, UnderLock { lock, redis }).await
}

pub(super) async fn run_with(job: &'static Job, mix: Mix, till: impl Till) -> Result<Report> {
    drive(job, Sale { job, mix, till }).await
}

struct Sale<T> {
    job: &'static Job,
    mix: Mix,
    till: T,
}

impl<T: Till> Operation for Sale<T> {
    async fn perform(&self, mut step: Step) -> Result<Done> {
        let (action, effect) = match self.mix {
            Mix::Cancels if step.index % 5 % 2 == 1 => (Action::Cancel, -AMOUNT),
            Mix::Holds if step.index % 2 == 1 => (Action::Confirm, 0),
            Mix::Holds => (Action::Hold, AMOUNT),
            Mix::Tags => {
                let (draw, device) = (
                    self.job.draw(step),
                    self.job.round << 48 | step.caller << 32 | step.index,
                );
                (Action::DeductTags([draw % 50, draw % 500, device]), AMOUNT)
            }
            Mix::Together => (Action::DeductBoth, AMOUNT),
            _ => (Action::Deduct, AMOUNT),
        };
        if matches!(action, Action::Cancel | Action::Confirm) {
            step.index -= 1;
        }
        let request = Request {
            action,
            campaign: self.job.name_at(step),
            order: self.job.order_id(step),
            subject: self.job.subject(step),
            amount: AMOUNT,
        };
        let accepted = self.till.serve(request).await?;
        ensure!(
            accepted || self.mix == Mix::SoldOut,
            "{action:?} was refused"
        );
        Ok(Done::with(if accepted { effect } else { 0 }))
    }
}

/// Where every baseline keeps what is left of a campaign's budget.
pub(crate) fn balance_key(campaign: &str) -> String {
    format!("{campaign}:balance")
}

/// One EVALSHA for each call.
#[derive(Clone)]
pub(super) struct PerOrderScript(MultiplexedConnection);

impl Till for PerOrderScript {
    async fn serve(&self, request: Request) -> Result<bool> {
        let script = match request.action {
            Action::Deduct | Action::Hold => &DEDUCT,
            Action::DeductTags(_) => &DEDUCT_TAGS,
            Action::DeductBoth => &DEDUCT_BOTH,
            Action::Confirm => &CONFIRM,
            Action::Cancel => &CANCEL,
        };
        let key = |part| [request.campaign.as_str(), part].concat();
        // Built by hand, because `Script::key` and `arg` copy each argument twice.
        let mut call = redis::Cmd::with_capacity(12, 256);
        call.arg("EVALSHA").arg(script.get_hash());
        match request.action {
            Action::Deduct | Action::Cancel => call.arg(4),
            Action::Hold | Action::DeductTags(_) => call.arg(5),
            Action::DeductBoth => call.arg(8),
            Action::Confirm => call.arg(3),
        };
        call.arg(key(":orders")).arg(key(":journal"));
        if request.action != Action::Confirm {
            call.arg(key(":balance")).arg(key(":subjects"));
        }
        match request.action {
            Action::Hold | Action::Confirm => _ = call.arg(key(":holds")),
            Action::DeductTags(_) => _ = call.arg(key(":tags")),
            Action::DeductBoth => {
                let other = partner(&request.campaign);
                for part in [":orders", ":journal", ":balance", ":subjects"] {
                    call.arg([&other, part].concat());
                }
            }
            Action::Deduct | Action::Cancel => {}
        }
        call.arg(&request.order);
        if !matches!(request.action, Action::Confirm | Action::Cancel) {
            call.arg((&request.subject, request.amount, ORDERS_PER_SUBJECT));
        }
        if let Action::DeductTags(tags) = request.action {
            call.arg((&tags, TAG_LIMIT));
        } else if request.action == Action::Hold {
            call.arg(epoch_micros() / 1_000 + HOLD.as_millis() as u64);
        }
        Ok(call.query_async(&mut self.0.clone()).await?)
    }
}

impl PerOrderScript {
    pub(super) async fn load(mut redis: MultiplexedConnection) -> Result<Self> {
        for script in [&DEDUCT, &DEDUCT_TAGS, &DEDUCT_BOTH, &CONFIRM, &CANCEL] {
            script.load_async(&mut redis).await?;
        }
        Ok(Self(redis))
    }
}

/// GET and SET of the balance under a lock. It keeps no orders, subjects or journal.
struct UnderLock {
    lock: Setnx,
    redis: MultiplexedConnection,
}

impl Till for UnderLock {
    async fn serve(&self, request: Request) -> Result<bool> {
        let (mut redis, key) = (self.redis.clone(), balance_key(&request.campaign));
        let deduct = async {
            let balance: i64 = redis.get(&key).await?;
            if balance >= request.amount {
                redis
                    .set::<_, _, ()>(&key, balance - request.amount)
                    .await?;
            }
            Ok(balance >= request.amount)
        };
        self.lock.around(&request.campaign, deduct).await?
    }
}
