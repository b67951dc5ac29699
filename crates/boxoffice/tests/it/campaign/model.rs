//! What a campaign must answer, written from its description. It keeps no counters: every balance
//! is summed afresh from the orders.

use std::collections::BTreeMap;

use boxoffice::Refusal;
use boxoffice::campaign::{Limit, Limits, Operation, Order, OrderState, Refund, Scope, Usage};

pub(super) const DAY: i64 = 86_400_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Answer {
    Accepted {
        state: OrderState,
        replayed: bool,
        returned: Usage,
    },
    Refused(Refusal),
    Error(&'static str),
}

#[derive(Clone, Debug)]
pub(super) struct Known {
    /// `None` for an id that is only blocked.
    pub(super) content: Option<(String, u64, u64)>,
    pub(super) state: OrderState,
    pub(super) charged_at: i64,
    deadline: i64,
    pub(super) refunds: BTreeMap<String, (u64, u64)>,
}

impl Known {
    fn rest(&self) -> Usage {
        let (_, amount, units) = self.content.as_ref().unwrap();
        let refunds = self.refunds.values();
        refunds.fold(Usage::new(*amount, *units, 1), |rest, (amount, units)| {
            Usage::new(rest.amount - amount, rest.units - units, 1)
        })
    }
}

#[derive(Default)]
pub(super) struct Model {
    pub(super) limits: Limits,
    pub(super) offset: i64,
    pub(super) now: i64,
    /// Why new orders are refused, if an operator has said so.
    pub(super) stopped: Option<Refusal>,
    pub(super) orders: BTreeMap<String, Known>,
    pub(super) refusals: BTreeMap<&'static str, u64>,
}

fn accept(state: OrderState, replayed: bool) -> Answer {
    Answer::Accepted {
        state,
        replayed,
        returned: Usage::default(),
    }
}

fn give_back(state: OrderState, returned: Usage) -> Answer {
    Answer::Accepted {
        state,
        replayed: false,
        returned,
    }
}

fn content(order: &Order) -> (String, u64, u64) {
    (order.subject.clone().unwrap(), order.amount, order.units)
}

impl Model {
    pub(super) fn set_clock(&mut self, now: i64) {
        self.now = now;
        for order in self.orders.values_mut() {
            if order.state == OrderState::Held && order.deadline <= now {
                order.state = OrderState::Expired;
            }
        }
    }

    pub(super) fn is_today(&self, time: i64) -> bool {
        (time + self.offset) / DAY == (self.now + self.offset) / DAY
    }

    pub(super) fn sum(&self, counts: impl Fn(&Known) -> bool) -> Usage {
        let is_live = |order: &&Known| matches!(order.state, OrderState::Held | OrderState::Spent);
        let live = self.orders.values().filter(is_live);
        (live.filter(|order| counts(order))).fold(Usage::default(), |sum, one| sum.plus(one.rest()))
    }

    pub(super) fn used(&self, scope: Scope, subject: &str) -> Usage {
        self.sum(|order| {
            let is_own = order.content.as_ref().unwrap().0 == subject;
            match scope {
                Scope::Total => true,
                Scope::Day => self.is_today(order.charged_at),
                Scope::Subject => is_own,
                Scope::SubjectDay => is_own && self.is_today(order.charged_at),
                Scope::Order => false,
            }
        })
    }

    fn first_limit_hit(&self, (subject, amount, units): &(String, u64, u64)) -> Option<Refusal> {
        let mut limits: Vec<(Limit, u64)> = self.limits.iter().collect();
        limits.sort_by_key(|(limit, _)| limit.scope() != Scope::Order);
        limits.into_iter().find_map(|(limit, value)| {
            let used = self.used(limit.scope(), subject).get(limit.measure());
            let asked = Usage::new(*amount, *units, 1).get(limit.measure());
            let left = value.saturating_sub(used);
            (used + asked > value).then_some(Refusal::LimitReached { limit, left })
        })
    }

    pub(super) fn apply(&mut self, operation: &Operation) -> Answer {
        let id = operation.order_id();
        let answer = match (operation, self.orders.get(id).cloned()) {
            (Operation::Check(order), known) => return self.would_deduct(order, known.as_ref()),
            (Operation::Deduct(order), known) => self.deduct(order, known.as_ref()),
            (Operation::Repair(order, _), known) => self.repair(order, known),
            (Operation::Cancel(_), known) => self.cancel(id, known),
            (_, None) => Answer::Error("not_found"),
            (Operation::Confirm(_), Some(known)) => self.confirm(id, known),
            (Operation::Refund(refund), Some(known)) => self.refund(refund, known),
            (_, Some(known)) => accept(known.state, true),
        };
        if let Answer::Refused(why) = &answer {
            *self.refusals.entry(why.reason()).or_default() += 1;
        }
        answer
    }

    fn is_closed(&self) -> bool {
        self.stopped == Some(Refusal::Closed)
    }

    fn add(&mut self, id: &str, order: Option<&Order>, state: OrderState) {
        let hold = order.and_then(|order| order.hold).unwrap_or_default();
        let known = Known {
            content: order.map(content),
            state,
            charged_at: self.now,
            deadline: self.now + hold.as_millis() as i64,
            refunds: BTreeMap::new(),
        };
        self.orders.insert(id.into(), known);
    }

    fn would_deduct(&self, order: &Order, known: Option<&Known>) -> Answer {
        let Some(known) = known else {
            let why = (self.stopped).or_else(|| self.first_limit_hit(&content(order)));
            let state = order.hold.map_or(OrderState::Spent, |_| OrderState::Held);
            return why.map_or(accept(state, false), Answer::Refused);
        };
        match known.state {
            _ if known
                .content
                .as_ref()
                .is_some_and(|its| *its != content(order)) =>
            {
                Answer::Error("conflict")
            }
            OrderState::Expired => Answer::Refused(Refusal::Expired),
            OrderState::Cancelled => Answer::Refused(Refusal::Cancelled),
            state => accept(state, true),
        }
    }

    fn deduct(&mut self, order: &Order, known: Option<&Known>) -> Answer {
        let answer = self.would_deduct(order, known);
        match answer {
            _ if known.is_some() || self.is_closed() => {}
            Answer::Accepted { state, .. } => self.add(&order.id, Some(order), state),
            _ if order.retry => self.add(&order.id, None, OrderState::Cancelled),
            _ => {}
        }
        answer
    }

    fn repair(&mut self, order: &Order, known: Option<Known>) -> Answer {
        match known.filter(|known| known.content.is_some()) {
            Some(known) if known.content != Some(content(order)) => Answer::Error("conflict"),
            Some(known) if known.state != OrderState::Expired => self.confirm(&order.id, known),
            _ if self.is_closed() => Answer::Refused(Refusal::Closed),
            _ => {
                self.add(&order.id, Some(order), OrderState::Spent);
                accept(OrderState::Spent, false)
            }
        }
    }

    fn confirm(&mut self, id: &str, mut known: Known) -> Answer {
        match known.state {
            OrderState::Spent => return accept(OrderState::Spent, true),
            OrderState::Cancelled => return Answer::Refused(Refusal::Cancelled),
            _ if self.is_closed() => return Answer::Refused(Refusal::Closed),
            OrderState::Held => {}
            OrderState::Expired => match self.first_limit_hit(known.content.as_ref().unwrap()) {
                Some(why) => return Answer::Refused(why),
                None => known.charged_at = self.now,
            },
        }
        known.state = OrderState::Spent;
        self.orders.insert(id.into(), known);
        accept(OrderState::Spent, false)
    }

    fn cancel(&mut self, id: &str, known: Option<Known>) -> Answer {
        let returned = match known {
            Some(known) if known.state == OrderState::Cancelled => {
                return accept(known.state, true);
            }
            _ if self.is_closed() => return Answer::Refused(Refusal::Closed),
            None => {
                self.add(id, None, OrderState::Cancelled);
                Usage::default()
            }
            Some(known) if known.state == OrderState::Expired => Usage::default(),
            Some(known) => known.rest(),
        };
        self.orders.get_mut(id).unwrap().state = OrderState::Cancelled;
        give_back(OrderState::Cancelled, returned)
    }

    fn refund(&mut self, refund: &Refund, mut known: Known) -> Answer {
        let asked = (refund.amount, refund.units);
        Answer::Refused(match (known.refunds.get(&refund.id), known.state) {
            (Some(&earlier), state) if earlier == asked => return accept(state, true),
            (Some(_), _) => return Answer::Error("conflict"),
            (None, OrderState::Held) => Refusal::NotConfirmed,
            (None, OrderState::Expired) => Refusal::Expired,
            (None, OrderState::Cancelled) => Refusal::Cancelled,
            _ if self.is_closed() => Refusal::Closed,
            _ if asked.0 > known.rest().amount || asked.1 > known.rest().units => {
                Refusal::RefundTooLarge
            }
            _ => {
                known.refunds.insert(refund.id.clone(), asked);
                self.orders.insert(refund.order.clone(), known);
                return give_back(OrderState::Spent, Usage::new(asked.0, asked.1, 0));
            }
        })
    }
}
