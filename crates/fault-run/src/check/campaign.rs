use std::collections::BTreeMap;

use super::findings::{Findings, Kind};
use crate::clock::Micros;
use crate::history::{Answer, Books, Call, History, Request, Standing, Step};

pub(super) fn check(history: &History, findings: &mut Findings) {
    let orders = history.grouped(|call| match &call.request {
        Request::Order(key, _) => Some(key),
        _ => None,
    });
    let mut campaigns = BTreeMap::<_, Vec<_>>::new();
    for (key, calls) in orders {
        let stories = campaigns.entry(&key.campaign).or_default();
        stories.push(Story::of(&key.id, &calls));
    }
    for (name, books) in &history.books {
        let stories = campaigns.remove(name).unwrap_or_default();
        check_limits(name, books, &stories, findings);
        check_totals(name, books, findings);
        check_partner(name, books, history, findings);
        for story in &stories {
            let standing = books.orders.get(story.id).copied();
            if let Some(kind) = story.contradiction(standing, books.suspended) {
                findings.add(kind, format!("{name}: {story:?} ended as {standing:?}"));
            }
        }
    }
}

/// What the callers of one order know about it.
#[derive(Debug, Default)]
struct Story<'a> {
    id: &'a str,
    subject: &'a str,
    /// The least and the most that it can have been granted.
    amount: u64,
    most: u64,
    refund_amount: u64,
    deduct: Attempts,
    /// The step that makes it spent: the confirm of a hold, or else the deduct.
    charge: Attempts,
    cancel: Attempts,
    refund: Attempts,
}

/// All tries of one step.
#[derive(Debug, Default)]
struct Attempts {
    /// When the first one was made that may have had an effect.
    possible_from: Option<Micros>,
    /// When the first one was acknowledged.
    certain_from: Option<Micros>,
    refused: bool,
}

impl Attempts {
    fn add(&mut self, call: &Call) {
        let earliest = |known: Option<Micros>, at: Micros| Some(known.map_or(at, |t| t.min(at)));
        match &call.told {
            Some((_, Answer::Refused)) => self.refused = true,
            Some((_, Answer::NotApplied)) => {}
            told => {
                self.possible_from = earliest(self.possible_from, call.asked);
                if let Some((at, Answer::Done)) = told {
                    self.certain_from = earliest(self.certain_from, *at);
                }
            }
        }
    }

    fn is_certain(&self) -> bool {
        self.certain_from.is_some()
    }

    fn is_possible(&self) -> bool {
        self.possible_from.is_some()
    }
}

impl<'a> Story<'a> {
    fn of(id: &'a str, calls: &[&'a Call]) -> Self {
        let mut story = Self {
            id,
            ..Self::default()
        };
        for call in calls {
            let Request::Order(_, step) = &call.request else {
                continue;
            };
            match step {
                Step::Deduct {
                    subject,
                    amount,
                    at_least,
                    hold,
                } => {
                    (story.subject, story.most) = (subject, *amount);
                    story.amount = at_least.unwrap_or(*amount);
                    story.deduct.add(call);
                    if !hold {
                        story.charge.add(call);
                    }
                }
                Step::Confirm => story.charge.add(call),
                Step::Cancel => story.cancel.add(call),
                Step::Refund { amount } => {
                    story.refund_amount = *amount;
                    story.refund.add(call);
                }
            }
        }
        story
    }

    fn contradiction(&self, standing: Option<Standing>, suspended: bool) -> Option<Kind> {
        let (lost, wrong) = match standing {
            None => (self.deduct.is_certain(), false),
            Some(Standing::Void) => (
                self.charge.is_certain() && !self.cancel.is_possible(),
                false,
            ),
            Some(Standing::Charged(rest)) => {
                let (whole, refunded) = (self.amount, self.amount - self.refund_amount);
                let lost = self.cancel.is_certain() || (self.refund.is_certain() && rest == whole);
                let told_no = self.deduct.refused && !self.deduct.is_certain();
                let explained = (whole..=self.most).contains(&rest)
                    || (rest == refunded && self.refund.is_possible());
                (lost, told_no || !self.charge.is_possible() || !explained)
            }
        };
        match (lost, suspended) {
            (true, true) => Some(Kind::LostAndNoticed),
            (true, false) => Some(Kind::LostUnnoticed),
            (false, _) => wrong.then_some(Kind::WrongBooks),
        }
    }

    /// How the least that the order can have charged changes over time: (when, amount, orders).
    fn certain_changes(&self) -> Vec<(Micros, i64, i64)> {
        let Some(charged) = self.charge.certain_from else {
            return Vec::new();
        };
        let mut rest = self.amount.cast_signed();
        let mut changes = vec![(charged, rest, 1)];
        let mut orders = 1;
        let returns = [
            (&self.refund, self.refund_amount),
            (&self.cancel, self.amount),
        ];
        for (attempts, amount) in returns {
            if let Some(asked) = attempts.possible_from {
                let back = rest.min(amount.cast_signed());
                changes.push((asked.max(charged), -back, -std::mem::take(&mut orders)));
                rest -= back;
            }
        }
        changes
    }
}

/// Adds up what callers were told, moment by moment, without trusting Redis's totals.
fn check_limits(name: &str, books: &Books, stories: &[Story<'_>], findings: &mut Findings) {
    let mut changes = Vec::new();
    for story in stories {
        let own = story.certain_changes().into_iter();
        changes.extend(own.map(|(at, amount, orders)| (at, amount, orders, story.subject)));
    }
    changes.sort_unstable();
    let (mut total, mut subjects) = (0, BTreeMap::<&str, i64>::new());
    for (at, amount, orders, subject) in changes {
        total += amount;
        let count = subjects.entry(subject).or_default();
        *count += orders;
        if total > books.amount_limit.cast_signed()
            || *count > books.orders_per_subject.cast_signed()
        {
            let evidence = format!("{name} at {at}: {total} spent, {count} orders of {subject}");
            return findings.add(Kind::Overspend, evidence);
        }
    }
}

/// An order that was sent to two campaigns together is charged by both, or by neither.
fn check_partner(name: &str, books: &Books, history: &History, findings: &mut Findings) {
    for found in &books.discrepancies {
        findings.add(Kind::WrongBooks, format!("{name}: {found}"));
    }
    let Some(partner) = books.partner.as_ref().and_then(|it| history.books.get(it)) else {
        return;
    };
    let is_charged = |books: &Books, id| matches!(books.orders.get(id), Some(Standing::Charged(_)));
    for id in books.orders.keys() {
        if is_charged(books, id) && !is_charged(partner, id) {
            findings.add(
                Kind::WrongBooks,
                format!("{name} charged {id}, and its partner did not"),
            );
        }
    }
}

fn check_totals(name: &str, books: &Books, findings: &mut Findings) {
    let charge = |standing: &Standing| match standing {
        Standing::Charged(rest) => *rest,
        Standing::Void => 0,
    };
    let charged: u64 = books.orders.values().map(charge).sum();
    let Books {
        amount_limit,
        spent,
        held,
        available,
        ..
    } = *books;
    if (spent, held, spent + available) != (charged, 0, amount_limit) {
        let totals = format!("{spent} spent, {held} held, {available} left of {amount_limit}");
        findings.add(
            Kind::WrongBooks,
            format!("{name}: orders add up to {charged}, but {totals}"),
        );
    }
}
