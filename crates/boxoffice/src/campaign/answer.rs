//! Reads what orders.lua answers to each request.

use std::sync::Arc;

use jiff::Timestamp;
use smallvec::SmallVec;

use super::book::no_order;
use super::format::{self, Bytes};
use super::request::{Member, Reply, Request};
use super::terms::Terms;
use super::{
    Doubt, Objection, Operation, Order, OrderRecord, OrderState, Outcome, Receipt, Refusal, Usage,
};
use crate::{Error, Result};

/// A script's answers, and for each page its terms and the campaign's time.
pub(super) struct Answers {
    pub(super) bytes: Vec<u8>,
    pub(super) opened: SmallVec<[(Arc<Terms>, Timestamp); 1]>,
}

pub(super) enum Answer {
    Given(Result<Reply>),
    /// Overdue holds could make room for it.
    Wait(Request),
    /// The terms of one of its campaigns no longer hold.
    Stale(Request),
    NoMemory(Request),
}

/// Stands for the members of a request that another has failed.
const BYSTANDER: u8 = b'-';

impl Answers {
    /// Reads the next request's answer from `bytes`.
    pub(super) fn take(&self, request: Request, pages: &[usize], bytes: &mut Bytes<'_>) -> Answer {
        let is_bystander = |&&byte: &&u8| byte == BYSTANDER;
        let index = bytes
            .0
            .iter()
            .take(pages.len() - 1)
            .take_while(is_bystander)
            .count();
        let undecided = match bytes.0.get(index) {
            Some(b'W') => Answer::Wait,
            Some(b'~') => Answer::Stale,
            Some(b'M') => Answer::NoMemory,
            _ => return Answer::Given(self.decided(request, pages, bytes)),
        };
        bytes.0 = bytes.0.get(pages.len()..).unwrap_or_default();
        undecided(request)
    }

    fn decided(&self, request: Request, pages: &[usize], bytes: &mut Bytes<'_>) -> Result<Reply> {
        let (mut receipts, mut failed) = (Vec::new(), None);
        for (index, (member, &page)) in request.members.into_iter().zip(pages).enumerate() {
            let (terms, now) = &self.opened[page];
            let letter = bytes.byte()?;
            if letter == BYSTANDER {
                continue;
            }
            match outcome(letter, member, (terms, *now), bytes) {
                outcome if !request.is_together => return outcome.map(Reply::Alone),
                Ok(Outcome::Accepted(receipt)) => receipts.push(receipt),
                Ok(Outcome::Refused(refusal)) => failed = Some(Ok(Objection { index, refusal })),
                Err(error) => failed = Some(Err(error)),
            }
        }
        let objection = failed.transpose()?;
        let outcome = objection.map_or(Outcome::Accepted(receipts), Outcome::Refused);
        Ok(Reply::Together(outcome))
    }
}

fn outcome(
    letter: u8,
    member: Member,
    (terms, now): (&Terms, Timestamp),
    bytes: &mut Bytes<'_>,
) -> Result<Outcome> {
    let mut returned = Usage::default();
    let order = match (letter, member.operation) {
        (b'G', Operation::Deduct(order)) => granted(order, now),
        (b'K', Operation::Check(order)) => OrderRecord {
            amount: bytes.count()?,
            ..granted(order, now)
        },
        (b'N' | b'O', asked) => {
            let (reason, left) = (bytes.byte()?, bytes.count()?);
            let stored = (letter == b'O').then(|| bytes.answered_order(String::new()));
            let stored = stored
                .transpose()?
                .map(|order| order.tags)
                .unwrap_or_default();
            let tags = asked.order().map_or(&stored, |order| &order.tags);
            return refused(
                terms.rules.refusal(reason, left, tags)?,
                &asked,
                member.doubt,
            );
        }
        (b'?', asked) => return Err(no_order(&member.campaign, asked.order_id())),
        (b'I', asked) => {
            let complaint = terms.complaint(&member.campaign, &asked);
            return Err(complaint.unwrap_or_else(format::damaged));
        }
        (b'!', asked) => {
            let order = bytes.answered_order(asked.order_id().into())?;
            return Err(conflict(&asked, &order));
        }
        (b'D', Operation::Refund(refund)) => {
            returned = Usage::new(refund.amount, refund.units, 0);
            bytes.answered_order(refund.order)?
        }
        (b'B', Operation::Cancel(id) | Operation::Release(id)) => {
            let order = bytes.answered_order(id)?;
            returned = order.rest();
            order
        }
        (b'D' | b'P', Operation::Confirm(id)) => bytes.answered_order(id)?,
        (b'D' | b'P', asked) => bytes.answered_order(asked.order_id().into())?,
        _ => return Err(format::damaged()),
    };
    Ok(Outcome::Accepted(Receipt {
        replayed: letter == b'P',
        returned,
        order,
    }))
}

/// The script makes most refusals final. That of a late confirmation it cannot, because a paid
/// order must stay open to the next one.
fn refused(why: Refusal, asked: &Operation, doubt: Doubt) -> Result<Outcome> {
    let is_final = matches!(why, Refusal::Cancelled | Refusal::Closed);
    if doubt == Doubt::Retry && matches!(asked, Operation::Confirm(_)) && !is_final {
        return Err(Error::OutcomeUnknown(format!(
            "{why}, but an earlier copy of the call may still arrive: cancel the order to give it up"
        )));
    }
    Ok(Outcome::Refused(why))
}

fn granted(order: Order, now: Timestamp) -> OrderRecord {
    let expires_at = order.hold.and_then(|hold| {
        Timestamp::from_millisecond(now.as_millisecond() + hold.as_millis() as i64).ok()
    });
    OrderRecord {
        id: order.id,
        subject: order.subject,
        tags: order.tags,
        amount: order.amount,
        units: order.units,
        state: order.hold.map_or(OrderState::Spent, |_| OrderState::Held),
        blocked: false,
        refunded_amount: 0,
        refunded_units: 0,
        charged_at: now,
        expires_at,
    }
}

fn conflict(asked: &Operation, order: &OrderRecord) -> Error {
    let OrderRecord {
        id, amount, units, ..
    } = order;
    Error::Conflict(match (asked, asked.order()) {
        (Operation::Refund(refund), _) => format!(
            "the order {id:?} already has a refund {:?}, of another amount or other units",
            refund.id
        ),
        (_, Some(new)) if new.subject != order.subject => {
            format!("the order {id:?} already exists, for another subject")
        }
        (_, Some(new))
            if new.tags != order.tags && (new.amount, new.units) == (*amount, *units) =>
        {
            format!("the order {id:?} already exists, with other tags")
        }
        _ => format!("the order {id:?} already exists, with amount {amount} and units {units}"),
    })
}
