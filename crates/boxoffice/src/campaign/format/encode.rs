//! Prepares bytes, so that the scripts can store them as they are.

use bytes::BufMut;
use jiff::Timestamp;

use super::FOREVER;
use crate::campaign::{Definition, Limit, Measure, Note, Operation, Order, TopUp};

pub(in crate::campaign) fn order_field(id: &str) -> Vec<u8> {
    let mut field = Vec::with_capacity(1 + id.len());
    push_order_field(&mut field, id);
    field
}

pub(in crate::campaign) fn push_order_field(out: &mut Vec<u8>, id: &str) {
    out.push(b'o');
    out.extend_from_slice(id.as_bytes());
}

pub(in crate::campaign) fn subject_field(subject: Option<&str>) -> Vec<u8> {
    [b"s", subject.unwrap_or_default().as_bytes()].concat()
}

/// Appends an operation as orders.lua takes it. A deduct's is also its journal record.
pub(in crate::campaign) fn operation(out: &mut Vec<u8>, operation: &Operation) {
    match operation {
        Operation::Deduct(order) => terms(out, if order.retry { b'T' } else { b'G' }, order),
        Operation::Check(order) => terms(out, b'K', order),
        Operation::Confirm(_) => out.push(b'C'),
        Operation::Cancel(_) => out.push(b'X'),
        Operation::Show(_) => out.push(b'S'),
        Operation::Refund(refund) => {
            numbers(out, b'F', [refund.amount, refund.units, 0]);
            names(out, &refund.id, &refund.order);
        }
        Operation::Repair(order, by) => {
            terms(out, b'R', order);
            note(out, by);
        }
    }
}

fn terms(out: &mut Vec<u8>, verb: u8, order: &Order) {
    let hold = order.hold.map_or(0, |hold| hold.as_millis() as u64);
    numbers(out, verb, [order.amount, order.units, hold]);
    names(out, order.subject.as_deref().unwrap_or_default(), &order.id);
}

fn numbers(out: &mut Vec<u8>, verb: u8, [amount, units, hold]: [u64; 3]) {
    let packed = u128::from(verb)
        | u128::from(amount) << 8
        | u128::from(units) << (7 * 8)
        | u128::from(hold) << (11 * 8);
    out.extend_from_slice(&packed.to_le_bytes());
}

fn names(out: &mut Vec<u8>, subject: &str, id: &str) {
    out.put_u16_le(1 + subject.len() as u16);
    out.push(b's');
    out.extend_from_slice(subject.as_bytes());
    out.push((id.len() - 1) as u8);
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

/// The journal record of an operator's act, after its kind.
pub(in crate::campaign) fn journalled(terms: &[u8], by: &Note) -> Vec<u8> {
    let mut body = terms.to_vec();
    note(&mut body, by);
    [&(body.len() as u16).to_le_bytes()[..], &body].concat()
}

fn note(out: &mut Vec<u8>, note: &Note) {
    text(out, &note.actor);
    text(out, &note.reason);
}

fn text(out: &mut Vec<u8>, text: &str) {
    out.put_u16_le(text.len() as u16);
    out.extend_from_slice(text.as_bytes());
}
