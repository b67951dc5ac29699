//! Prepares bytes, so that the scripts can store them as they are.

use bytes::BufMut;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::SEPARATOR;
use crate::campaign::scope::Owner;
use crate::campaign::{Allotment, Doubt, Measure, Note, Operation, Scope, TopUp};
use crate::store::Joined;

pub(in crate::campaign) fn order_field(id: &str) -> Joined<'_> {
    Joined(b"o", id.as_bytes())
}

pub(in crate::campaign) fn subject_field(subject: Option<&str>) -> Joined<'_> {
    Joined(b"s", subject.unwrap_or_default().as_bytes())
}

/// Appends the field of a scope's tally for a subject, a tag's value, or else the campaign.
pub(in crate::campaign) fn tally_field(scope: Scope, value: &str, out: &mut Vec<u8>) {
    owner(scope, out);
    if scope.tag().is_some() {
        out.push(b'=');
    }
    out.extend_from_slice(value.as_bytes());
    suffix(scope, out);
}

/// The parts from which a script makes such a field, each after its length.
pub(in crate::campaign) fn owner_and_suffix(scope: Scope, out: &mut Vec<u8>) {
    for part in [owner, suffix] {
        let at = out.len();
        out.push(0);
        part(scope, out);
        out[at] = (out.len() - at - 1) as u8;
    }
}

fn owner(scope: Scope, out: &mut Vec<u8>) {
    out.push(if scope.owner == Owner::Subject {
        b's'
    } else {
        b'#'
    });
    out.extend_from_slice(scope.tag().unwrap_or_default().as_bytes());
}

fn suffix(scope: Scope, out: &mut Vec<u8>) {
    if let Some(period) = scope.period {
        out.extend([SEPARATOR, period.name().as_bytes()[0]]);
    }
}

/// Names a request by its content, for twins.lua.
pub(in crate::campaign) fn digest(parts: &[&[u8]]) -> [u8; 7] {
    let hash = (parts.iter()).fold(0, |seed, part| xxh3_64_with_seed(part, seed));
    let [a, b, c, d, e, f, g, _] = hash.to_le_bytes();
    [a, b, c, d, e, f, g]
}

/// The letter by which decide.lua knows an operation.
pub(in crate::campaign) fn verb(operation: &Operation) -> u8 {
    match operation {
        Operation::Deduct(_) => b'G',
        Operation::Check(_) => b'K',
        Operation::Repair(..) => b'R',
        Operation::Refund(_) => b'F',
        Operation::Confirm(_) => b'C',
        Operation::Cancel(_) => b'X',
        Operation::Release(_) => b'U',
        Operation::Show(_) => b'S',
        Operation::InDoubt(operation, _) => verb(operation),
    }
}

/// Whether an operation's request says more than its terms do.
pub(in crate::campaign) fn has_extras(
    operation: &Operation,
    doubt: Doubt,
    is_invalid: bool,
) -> bool {
    match operation {
        Operation::Deduct(order) | Operation::Check(order) => {
            is_invalid || doubt != Doubt::None || order.at_least.is_some()
        }
        other => matches!(other, Operation::Refund(_) | Operation::Repair(..)),
    }
}

/// Appends an operation's request as request.lua takes it, if it has one. Returns its digest, if it
/// has one.
pub(in crate::campaign) fn request(
    operation: &Operation,
    doubt: Doubt,
    is_invalid: bool,
    out: &mut Vec<u8>,
) -> Option<[u8; 7]> {
    let start = out.len();
    let (asked, text, at_least) = match operation {
        Operation::Deduct(it) | Operation::Check(it) => {
            ([it.amount, it.units], Vec::new(), it.at_least)
        }
        Operation::Refund(it) => ([it.amount, it.units], it.id.clone().into_bytes(), None),
        Operation::Repair(it, by) => ([it.amount, it.units], note(by), None),
        _ => return None,
    };
    terms(operation, asked, out);
    order_field(operation.order_id()).append_to(&mut *out);
    if !has_extras(operation, doubt, is_invalid) {
        return None;
    }
    // A refund's first attempt must look for the refusal of its second. A deduct's id is blocked.
    let has_digest = match operation {
        Operation::Deduct(_) => doubt != Doubt::None,
        other => matches!(other, Operation::Refund(_)),
    };
    let at_least = at_least.map_or(-1.0, |amount| amount as f64).to_le_bytes();
    let digest = has_digest.then(|| digest(&[&out[start..], &at_least, &text]));
    out.extend([is_invalid.into(), doubt as u8]);
    out.extend(at_least);
    out.push(digest.map_or(0, |digest| digest.len() as u8));
    out.extend(digest.iter().flatten());
    out.put_u16_le(text.len() as u16);
    out.extend(text);
    digest
}

/// A deduct's terms are those of its journal record.
fn terms(operation: &Operation, [amount, units]: [u64; 2], out: &mut Vec<u8>) {
    let order = operation.order();
    let hold = order.and_then(|order| order.hold).unwrap_or_default();
    let numbers = u128::from(verb(operation))
        | u128::from(amount) << 8
        | u128::from(units) << (7 * 8)
        | hold.as_millis() << (11 * 8);
    out.put_u128_le(numbers);
    let owners_at = out.len() + 2;
    out.put_u16_le(0);
    subject_field(order.and_then(|order| order.subject.as_deref())).append_to(&mut *out);
    for (tag, value) in order.iter().flat_map(|order| &order.tags) {
        for part in [&[SEPARATOR, b'#'], tag.as_bytes(), b"=", value.as_bytes()] {
            out.extend_from_slice(part);
        }
    }
    let length = (out.len() - owners_at) as u16;
    out[owners_at - 2..owners_at].copy_from_slice(&length.to_le_bytes());
    out.push((operation.order_id().len() - 1) as u8);
}

pub(in crate::campaign) fn top_up(top_up: &TopUp) -> Vec<u8> {
    let mut out = Vec::new();
    for measure in Measure::ALL {
        out.put_f64_le(top_up.get(measure) as f64);
    }
    text(&mut out, &top_up.id);
    out
}

/// Each value with its three limits, where a negative one is none of its own.
pub(in crate::campaign) fn allotments(allotments: &[Allotment], out: &mut Vec<u8>) {
    for allotment in allotments {
        text(out, &allotment.value);
        for measure in Measure::ALL {
            out.put_f64_le(allotment.get(measure).map_or(-1.0, |limit| limit as f64));
        }
    }
}

/// The journal record of an operator's act, whose note stands between two parts.
pub(in crate::campaign) fn journalled(kind: u8, [before, after]: [&[u8]; 2], by: &Note) -> Vec<u8> {
    let body = [before, &note(by), after].concat();
    [&[kind][..], &(body.len() as u16).to_le_bytes(), &body].concat()
}

fn note(by: &Note) -> Vec<u8> {
    let mut out = Vec::new();
    text(&mut out, &by.actor);
    text(&mut out, &by.reason);
    out
}

/// A number as the scripts read it.
pub(in crate::campaign) fn double(number: u64) -> [u8; 8] {
    (number as f64).to_le_bytes()
}

pub(super) fn text(out: &mut Vec<u8>, text: &str) {
    out.put_u16_le(text.len() as u16);
    out.extend_from_slice(text.as_bytes());
}
