//! Buyers.

use std::time::Duration;

use boxoffice::Order;
use boxoffice::campaign::{Operation, Refund};
use rand::RngExt;

use super::caller::Caller;
use super::recorder::{Recorder, done_if};
use crate::campaigns::{self, HOLD_MILLIS};
use crate::clock::pause;
use crate::history::{Answer, OrderKey, Request, Step};

impl Caller {
    pub(super) async fn buy_outright(&mut self, campaign: &str) {
        let key = OrderKey {
            campaign: campaign.into(),
            id: self.new_id(),
        };
        let deduct = Step::Deduct {
            subject: key.id.clone(),
            amount: 100,
            at_least: None,
            hold: false,
        };
        self.insist(&key, deduct).await;
    }

    pub(super) async fn buy_and_waver(&mut self) {
        if !self.is_remote && self.rng.random_bool(0.5) {
            return self.buy_with_subsidy().await;
        }
        let key = OrderKey {
            campaign: campaigns::tight(self.round()),
            id: self.new_id(),
        };
        let (amount, hold) = (self.rng.random_range(50..150), self.rng.random_bool(0.3));
        let subject = self.rng.random_range(0..60).to_string();
        let deduct = Step::Deduct {
            subject,
            amount,
            at_least: None,
            hold,
        };
        if self.rng.random_bool(0.2) {
            // This buyer does not find out what became of the order, but calls it off.
            self.try_step(&key, &deduct, false).await;
            self.insist(&key, Step::Cancel).await;
            return;
        }
        if self.insist(&key, deduct).await != Answer::Done {
            return;
        }
        if hold && self.rng.random_bool(0.8) {
            self.insist(&key, Step::Confirm).await;
        }
        if self.rng.random_bool(0.2) {
            self.insist(&key, Step::Refund { amount: amount / 2 }).await;
        }
        if self.rng.random_bool(0.3) {
            pause(self.brief.pace).await;
            self.insist(&key, Step::Cancel).await;
        }
    }

    /// Takes from a promotion and a subsidy together, and then pays or gives up.
    async fn buy_with_subsidy(&mut self) {
        let (id, hold) = (self.new_id(), self.rng.random_bool(0.6));
        let (subject, amount) = (self.rng.random_range(0..60), self.rng.random_range(50..150));
        let keys = campaigns::linked(self.round()).map(|campaign| OrderKey {
            campaign,
            id: id.clone(),
        });
        let deducts = [(amount, Some(1)), (10, None)].map(|(amount, at_least)| Step::Deduct {
            subject: subject.to_string(),
            amount,
            at_least,
            hold,
        });
        if self.insist_on_both(&keys, deducts, hold).await == Answer::Done {
            let step = match self.rng.random_bool(0.3) {
                true => Step::Cancel,
                false => Step::Confirm,
            };
            self.insist_on_both(&keys, [step.clone(), step], hold).await;
        }
    }

    async fn insist_on_both(
        &self,
        keys: &[OrderKey; 2],
        steps: [Step; 2],
        is_held: bool,
    ) -> Answer {
        let steps = &steps;
        let attempt = |is_retry| async move {
            let (mut calls, mut operations) = (Vec::new(), Vec::new());
            for (key, step) in keys.iter().zip(steps) {
                let operation = match operation(key, step, is_retry) {
                    Operation::Cancel(id) if is_held => Operation::Release(id),
                    Operation::Deduct(order) if order.at_least.is_some() => {
                        let cinema = order.amount % 4;
                        Operation::Deduct(order.tag("cinema", cinema.to_string()))
                    }
                    other => other,
                };
                operations.push((&key.campaign, operation));
                calls.push(Recorder::ask(Request::Order(key.clone(), step.clone())));
            }
            let outcome = self.client.together(operations).await;
            let told = outcome.map(|outcome| done_if(outcome.is_accepted()));
            calls[0].tell(told.clone());
            calls[1].tell(told)
        };
        self.repeat(attempt).await
    }

    async fn insist(&self, key: &OrderKey, step: Step) -> Answer {
        self.repeat(|is_retry| self.try_step(key, &step, is_retry))
            .await
    }

    /// Repeats an attempt until it is done or refused, or the run is over.
    async fn repeat<F: Future<Output = Answer>>(&self, attempt: impl Fn(bool) -> F) -> Answer {
        let mut is_retry = false;
        loop {
            let answer = attempt(is_retry).await;
            is_retry |= answer == Answer::Unknown;
            if !matches!(answer, Answer::Unknown | Answer::NotApplied) || self.over.is_cancelled() {
                return answer;
            }
            pause(self.brief.pace).await;
        }
    }

    async fn try_step(&self, key: &OrderKey, step: &Step, is_retry: bool) -> Answer {
        if self.is_remote {
            return self.try_step_remotely(key, step, is_retry).await;
        }
        let call = Recorder::ask(Request::Order(key.clone(), step.clone()));
        let campaign = self.client.campaign(&key.campaign);
        let outcome = campaign.apply(operation(key, step, is_retry)).await;
        call.tell(outcome.map(|outcome| done_if(outcome.is_accepted())))
    }
}

fn operation(key: &OrderKey, step: &Step, is_retry: bool) -> Operation {
    let id = key.id.clone();
    match step {
        Step::Deduct {
            subject,
            amount,
            at_least,
            hold,
        } => {
            let mut order = Order::new(id, *amount).subject(subject);
            order.hold = hold.then_some(Duration::from_millis(HOLD_MILLIS));
            (order.at_least, order.retry) = (*at_least, is_retry);
            Operation::Deduct(order)
        }
        Step::Confirm => Operation::Confirm(id),
        Step::Cancel => Operation::Cancel(id),
        Step::Refund { amount } => Operation::Refund(Refund::new(id, "half", *amount)),
    }
}
