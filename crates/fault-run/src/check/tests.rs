//! The checker must see each kind of violation, and accept its nearest innocent neighbour.

use super::*;
use crate::clock::Micros;
use crate::history::{Books, Call, Hold, Mode, OrderKey, Request, Standing, Step};

const NONE: [Kind; 0] = [];

fn call(request: Request, asked: Micros, answer: Answer) -> Call {
    let told = Some((asked + 1, answer));
    Call {
        worker: 0,
        is_remote: false,
        request,
        asked,
        hold: None,
        told,
    }
}

fn held(fence: i64, from: Micros, until: Micros) -> Call {
    held_in(Mode::Exclusive, fence, from, until)
}

fn held_in(mode: Mode, fence: i64, from: Micros, until: Micros) -> Call {
    let hold = Some(Hold { fence, from, until });
    Call {
        hold,
        ..call(
            Request::Lock {
                name: "seats".into(),
                mode,
            },
            0,
            Answer::Done,
        )
    }
}

fn step(id: &str, step: Step, asked: Micros, answer: Answer) -> Call {
    let key = OrderKey {
        campaign: "sale".into(),
        id: id.into(),
    };
    call(Request::Order(key, step), asked, answer)
}

fn deduct(id: &str, asked: Micros, answer: Answer) -> Call {
    step(
        id,
        Step::Deduct {
            subject: id.into(),
            amount: 60,
            at_least: None,
            hold: false,
        },
        asked,
        answer,
    )
}

/// A budget of 100, whose totals agree with its orders.
fn books(orders: &[(&str, Standing)]) -> Books {
    let charged = orders
        .iter()
        .filter(|(_, standing)| *standing != Standing::Void);
    let spent = 60 * charged.count() as u64;
    Books {
        amount_limit: 100,
        orders_per_subject: 1,
        spent,
        available: 100 - spent,
        orders: orders
            .iter()
            .map(|&(id, standing)| (id.into(), standing))
            .collect(),
        ..Books::default()
    }
}

fn judge(calls: &[Call], books: Books) -> Vec<Kind> {
    let history = History {
        calls: calls.to_vec(),
        books: [("sale".into(), books)].into(),
        ..History::default()
    };
    check(&history)
        .iter()
        .map(|violation| violation.kind)
        .collect()
}

#[test]
fn holds_must_not_overlap_and_fences_must_rise() {
    let judge = |second| judge(&[held(5, 0, 10), second], books(&[]));
    assert_eq!(judge(held(6, 10, 20)), NONE);
    assert_eq!(judge(held(6, 9, 20)), [Kind::TwoHolders]);
    assert_eq!(judge(held(5, 11, 20)), [Kind::FenceOutOfOrder]);
}

#[test]
fn readers_may_overlap_each_other_but_no_writer() {
    let read = |fence, from, until| held_in(Mode::Shared, fence, from, until);
    let judge = |third| judge(&[read(6, 0, 30), read(5, 1, 10), third], books(&[]));
    assert_eq!(judge(held(7, 30, 40)), NONE);
    assert_eq!(judge(held(7, 20, 40)), [Kind::TwoHolders]);
    assert_eq!(judge(held(6, 30, 40)), [Kind::FenceOutOfOrder]);
}

#[test]
fn permits_must_fit_and_come_back() {
    let taken = |take, from, until| held_in(Mode::Permits { take, of: 3 }, 1, from, until);
    let judge = |third| judge(&[taken(1, 0, 30), taken(2, 1, 10), third], books(&[]));
    assert_eq!(judge(taken(2, 10, 20)), NONE);
    assert_eq!(judge(taken(1, 9, 20)), [Kind::TooManyPermits]);

    let history = History {
        never_freed: vec!["vendor".into()],
        ..History::default()
    };
    assert_eq!(check(&history)[0].kind, Kind::NeverFreed);
}

#[test]
fn a_passing_overspend_shows_although_the_books_balance_in_the_end() {
    let judge = |cancelled_at| {
        let cancel = step("a", Step::Cancel, cancelled_at, Answer::Unknown);
        let calls = [
            deduct("a", 0, Answer::Done),
            deduct("b", 10, Answer::Done),
            cancel,
        ];
        judge(
            &calls,
            books(&[("a", Standing::Void), ("b", Standing::Charged(60))]),
        )
    };
    assert_eq!(judge(10), NONE);
    assert_eq!(judge(20), [Kind::Overspend]);
}

#[test]
fn what_was_acknowledged_must_remain() {
    let won = [deduct("a", 0, Answer::Done)];
    assert_eq!(judge(&won, books(&[])), [Kind::LostUnnoticed]);
    assert_eq!(
        judge(
            &won,
            Books {
                suspended: true,
                ..books(&[])
            }
        ),
        [Kind::LostAndNoticed]
    );
    assert_eq!(judge(&[deduct("a", 0, Answer::Unknown)], books(&[])), NONE);

    let undone = [won[0].clone(), step("a", Step::Cancel, 5, Answer::Done)];
    assert_eq!(
        judge(&undone, books(&[("a", Standing::Charged(60))])),
        [Kind::LostUnnoticed]
    );
}

#[test]
fn an_order_that_was_told_no_must_not_be_charged() {
    let charged = || books(&[("a", Standing::Charged(60))]);
    let unknown = deduct("a", 0, Answer::Unknown);
    assert_eq!(judge(std::slice::from_ref(&unknown), charged()), NONE);
    assert_eq!(
        judge(&[unknown, deduct("a", 5, Answer::Refused)], charged()),
        [Kind::WrongBooks]
    );
    assert_eq!(
        judge(&[deduct("a", 0, Answer::NotApplied)], charged()),
        [Kind::WrongBooks]
    );
}

#[test]
fn totals_must_be_the_sum_of_the_orders() {
    assert_eq!(
        judge(
            &[],
            Books {
                spent: 1,
                available: 99,
                ..books(&[])
            }
        ),
        [Kind::WrongBooks]
    );
}

#[test]
fn every_caller_must_get_a_sensible_answer() {
    let hanging = Call {
        told: None,
        ..held(1, 0, 0)
    };
    assert_eq!(judge(&[hanging], books(&[])), [Kind::NeverFinished]);
    let failed = deduct("a", 0, Answer::Failed("conflict".into()));
    assert_eq!(judge(&[failed], books(&[])), [Kind::UnexpectedError]);
}

#[test]
fn a_generation_has_one_value() {
    let got = |generation, value: &str| {
        let request = Request::Flight {
            key: "token".into(),
            offer: value.into(),
        };
        call(
            request,
            0,
            Answer::Value {
                generation,
                value: value.into(),
            },
        )
    };
    assert_eq!(judge(&[got(1, "a"), got(2, "b")], books(&[])), NONE);
    assert_eq!(
        judge(&[got(1, "a"), got(1, "b")], books(&[])),
        [Kind::WrongValue]
    );
}

#[test]
fn a_counter_neither_repeats_nor_passes_its_cap() {
    let judge = |totals: &[u64]| {
        let request = || Request::Count {
            name: "seats".into(),
            cap: 2,
        };
        let calls = totals
            .iter()
            .map(|&total| call(request(), 0, Answer::Counted(total)));
        judge(&calls.collect::<Vec<_>>(), books(&[]))
    };
    assert_eq!(judge(&[1, 2]), NONE);
    assert_eq!(judge(&[1, 1]), [Kind::WrongValue]);
    assert_eq!(judge(&[1, 2, 3]), [Kind::OverAdmitted]);
}

#[test]
fn linked_campaigns_must_charge_the_same_orders() {
    let judge = |theirs: Standing| {
        let ours = Books {
            partner: Some("bank".into()),
            ..books(&[("a", Standing::Charged(60))])
        };
        let history = History {
            calls: vec![deduct("a", 0, Answer::Unknown)],
            books: [
                ("sale".into(), ours),
                ("bank".into(), books(&[("a", theirs)])),
            ]
            .into(),
            ..History::default()
        };
        Vec::from_iter(check(&history).iter().map(|violation| violation.kind))
    };
    assert_eq!(judge(Standing::Charged(60)), NONE);
    assert_eq!(judge(Standing::Void), [Kind::WrongBooks]);
}
