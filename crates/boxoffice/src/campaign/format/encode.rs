//! Prepares bytes, so that the scripts can store them as they are.

use std::collections::VecDeque;

use bytes::BufMut;
use jiff::Timestamp;

use super::FOREVER;
use crate::campaign::cursor::Mark;
use crate::campaign::{Definition, Limit, Measure, Note, Operation, Order, TopUp};
use crate::store::Joined;

/// The first argument of every script: a nonce, the witness, and what is the script's own.
pub(in crate::campaign) fn opening(witness: Option<Mark>, own: &[u8]) -> Vec<u8> {
    let Mark { seq, stamp } = witness.unwrap_or_default();
    let (time, nonce) = stamp.split_at(6);
    let [fresh, seq] = [rand::random(), seq].map(u64::to_le_bytes);
    [&fresh[..6], nonce, time, &seq[..6], own].concat()
}

pub(in crate::campaign) fn order_field(id: &str) -> Joined<'_> {
    Joined(b"o", id.as_bytes())
}

pub(in crate::campaign) fn subject_field(subject: Option<&str>) -> Joined<'_> {
    Joined(b"s", subject.unwrap_or_default().as_bytes())
}

/// The operations as orders.lua takes them. A deduct is laid out as its own journal record.
pub(in crate::campaign) fn operations(operations: &VecDeque<Operation>) -> Vec<u8> {
    let mut out = Vec::with_capacity(64 * operations.len());
    let mut repairs = Vec::new();
    for operation in operations {
        let (verb, sizes, name) = match operation {
            Operation::Deduct(order) => terms(if order.retry { b'T' } else { b'G' }, order),
            Operation::Check(order) => terms(b'K', order),
            Operation::Confirm(_) => (b'C', [0; 3], ""),
            Operation::Cancel(_) => (b'X', [0; 3], ""),
            Operation::Show(_) => (b'S', [0; 3], ""),
            Operation::Refund(refund) => (b'F', [refund.amount, refund.units, 0], &*refund.id),
            Operation::Repair(order, by) => {
                repairs.push((out.len(), order, by));
                terms(b'R', order)
            }
        };
        out.extend_from_slice(&numbers(verb, sizes));
        out.put_u16_le(1 + name.len() as u16);
        subject_field(Some(name)).append_to(&mut out);
        out.push((operation.order_id().len() - 1) as u8);
        order_field(operation.order_id()).append_to(&mut out);
    }
    for (at, order, by) in repairs {
        let note_at = out.len() as u64 + 1;
        out[at..at + 16].copy_from_slice(&numbers(b'R', [order.amount, order.units, note_at]));
        out.append(&mut counted_with_note(&[], by));
    }
    out
}

/// The subject that orders.lua should read ahead for each operation.
pub(in crate::campaign) fn subjects(operations: &VecDeque<Operation>, out: &mut Vec<u8>) {
    for operation in operations {
        let field = match operation {
            Operation::Deduct(_) | Operation::Check(_) | Operation::Repair(..) => {
                subject_field(operation.subject())
            }
            Operation::Cancel(_) | Operation::Refund(_) => Joined(b"o", b""),
            // Only a late confirm needs one, which is too rare to read ahead for.
            Operation::Confirm(_) | Operation::Show(_) => Joined(b"", b""),
        };
        out.put_u16_le((field.0.len() + field.1.len()) as u16);
        field.append_to(&mut *out);
    }
}

fn terms(verb: u8, order: &Order) -> (u8, [u64; 3], &str) {
    let hold = order.hold.map_or(0, |hold| hold.as_millis() as u64);
    let subject = order.subject.as_deref().unwrap_or_default();
    (verb, [order.amount, order.units, hold], subject)
}

fn numbers(verb: u8, [amount, units, number]: [u64; 3]) -> [u8; 16] {
    let packed = u128::from(verb)
        | u128::from(amount) << 8
        | u128::from(units) << (7 * 8)
        | u128::from(number) << (11 * 8);
    packed.to_le_bytes()
}

pub(in crate::campaign) fn definition(definition: &Definition) -> Vec<u8> {
    let mut out = Vec::new();
    for limit in Limit::all() {
        let none = limit.measure().largest_limit() + 1;
        out.put_f64_le(definition.limits.get(limit).unwrap_or(none) as f64);
    }
    let millis = |time: Timestamp| time.as_millisecond() as f64;
    out.put_f64_le(definition.starts_at.map_or(-FOREVER, millis));
    out.put_f64_le(definition.ends_at.map_or(FOREVER, millis));
    out.put_f64_le(f64::from(definition.day_offset.seconds() * 1000));
    text(&mut out, definition.currency.as_deref().unwrap_or_default());
    out
}

pub(in crate::campaign) fn top_up(top_up: &TopUp) -> Vec<u8> {
    let mut out = Vec::new();
    for measure in Measure::ALL {
        out.put_f64_le(top_up.get(measure) as f64);
    }
    text(&mut out, &top_up.id);
    out
}

/// The journal record of an operator's act.
pub(in crate::campaign) fn journalled(kind: u8, terms: &[u8], by: &Note) -> Vec<u8> {
    [vec![kind], counted_with_note(terms, by)].concat()
}

fn counted_with_note(terms: &[u8], by: &Note) -> Vec<u8> {
    let mut body = terms.to_vec();
    text(&mut body, &by.actor);
    text(&mut body, &by.reason);
    [&(body.len() as u16).to_le_bytes()[..], &body].concat()
}

/// A number as the scripts read it.
pub(in crate::campaign) fn double(number: u64) -> [u8; 8] {
    (number as f64).to_le_bytes()
}

fn text(out: &mut Vec<u8>, text: &str) {
    out.put_u16_le(text.len() as u16);
    out.extend_from_slice(text.as_bytes());
}
