//! Three ways to sell under the same rules: no overspending, one charge for an order, and one order
//! for a customer.
//!
//! The two locks guard the same [`Ledger`], which takes one read and at most one write.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use boxoffice::{Campaign, Lock, Order, Outcome};
use redis::Script;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout_at};

use super::crowd::{BUDGET, Wish};
use super::stage::Stage;

/// A retry with no pause at all is slower still, since the waiters crowd out the holder.
pub(super) const SPIN_PAUSE: Duration = Duration::from_millis(3);
const SPIN_LEASE_MILLIS: u64 = 10_000;
static UNLOCK: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("unlock.lua")));

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Method {
    SpinLock,
    FairLock,
    Budget,
}

impl Method {
    pub(super) const ALL: [Self; 3] = [Self::SpinLock, Self::FairLock, Self::Budget];

    pub(super) fn title(self) -> &'static str {
        ["SETNX spin lock", "boxoffice lock", "boxoffice budget"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Deduct,
    Cancel,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    Done,
    Replayed,
    Refused,
    GaveUp,
}

pub(super) struct Till {
    stage: Stage,
    method: Method,
    campaign: Campaign,
    lock: Lock,
    spin_key: String,
    ledger: Ledger,
}

impl Till {
    pub(super) fn new(stage: Stage, method: Method, campaign: &str) -> Self {
        Self {
            campaign: stage.client.campaign(campaign),
            lock: stage.client.lock("ledger"),
            spin_key: stage.venue.key("spin"),
            ledger: Ledger::of(&stage, method),
            stage,
            method,
        }
    }

    /// A caller who is still waiting for a lock at `closing_time` gives up.
    pub(super) async fn serve(
        &self,
        step: Step,
        wish: &Wish,
        closing_time: Instant,
    ) -> Result<Answer> {
        let on_ledger = self.ledger.apply(&self.stage, step, wish);
        match self.method {
            Method::SpinLock => self.spinning(closing_time, on_ledger).await,
            Method::FairLock => self.queueing(closing_time, on_ledger).await,
            Method::Budget => self.on_budget(step, wish).await,
        }
    }

    pub(super) async fn close(&self) {
        self.stage.client.close().await;
    }

    async fn on_budget(&self, step: Step, wish: &Wish) -> Result<Answer> {
        let order = || Order::new(wish.id(), wish.amount).subject(wish.subject());
        let outcome = match step {
            Step::Deduct => self.campaign.deduct(order()).await?,
            Step::Cancel => self.campaign.cancel(wish.id()).await?,
        };
        Ok(match outcome {
            Outcome::Accepted(receipt) if receipt.replayed => Answer::Replayed,
            Outcome::Accepted(_) => Answer::Done,
            Outcome::Refused(_) => Answer::Refused,
        })
    }

    async fn queueing(
        &self,
        closing_time: Instant,
        work: impl Future<Output = Result<Answer>>,
    ) -> Result<Answer> {
        let Ok(acquired) = timeout_at(closing_time, self.lock.acquire()).await else {
            return Ok(Answer::GaveUp);
        };
        let _guard = acquired?;
        work.await
    }

    async fn spinning(
        &self,
        closing_time: Instant,
        work: impl Future<Output = Result<Answer>>,
    ) -> Result<Answer> {
        let token = rand::random::<u64>();
        let mut set = redis::cmd("SET");
        set.arg((&self.spin_key, token, "NX", "PX", SPIN_LEASE_MILLIS));
        while !self.stage.home.query::<bool>(&set).await? {
            sleep(SPIN_PAUSE).await;
            if Instant::now() >= closing_time {
                return Ok(Answer::GaveUp);
            }
        }
        let answer = work.await;
        let mut unlock = UNLOCK.key(&self.spin_key);
        self.stage.home.invoke(unlock.arg(token)).await?;
        answer
    }
}

/// Books in one hash, which are right only if callers take turns.
pub(super) struct Ledger(String);

impl Ledger {
    const SPENT: &str = "spent";

    pub(super) fn of(stage: &Stage, method: Method) -> Self {
        Self(stage.venue.key(&(method as u8).to_string()))
    }

    pub(super) async fn spent(&self, stage: &Stage) -> Result<u64> {
        let spent: Option<u64> = stage
            .home
            .query(redis::cmd("HGET").arg((&self.0, Self::SPENT)))
            .await?;
        Ok(spent.unwrap_or(0))
    }

    async fn apply(&self, stage: &Stage, step: Step, wish: &Wish) -> Result<Answer> {
        let (id, subject) = (wish.id(), wish.subject());
        let mut read = redis::cmd("HMGET");
        read.arg((&self.0, Self::SPENT, &id, &subject));
        let (spent, stands, has_had): (Option<u64>, Option<bool>, Option<bool>) =
            stage.home.query(&read).await?;
        let spent = spent.unwrap_or(0);
        let (spent, stands) = match (step, stands) {
            (Step::Deduct, None) if has_had != Some(true) && spent + wish.amount <= BUDGET => {
                (spent + wish.amount, true)
            }
            (Step::Cancel, Some(true)) => (spent.saturating_sub(wish.amount), false),
            (Step::Deduct, Some(true)) | (Step::Cancel, Some(false)) => {
                return Ok(Answer::Replayed);
            }
            _ => return Ok(Answer::Refused),
        };
        let mut write = redis::cmd("HSET");
        write.arg((&self.0, Self::SPENT, spent, id, stands, subject, stands));
        stage.home.query::<()>(&write).await?;
        Ok(Answer::Done)
    }
}
