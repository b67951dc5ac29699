//! The arguments of one run of orders.lua: some books, and the operations on them.

use std::sync::Arc;

use bytes::BufMut;
use foldhash::HashSet;
use jiff::Timestamp;
use smallvec::SmallVec;

use super::book::opening;
use super::cursor::Mark;
use super::format::{self, Bytes, Head};
use super::request::{Member, Request};
use super::terms::Terms;
use super::{Operation, Order, scripts};
use crate::Result;
use crate::store::{Call, Needs};

/// A book with at most this many operations reads all its fields with one command. One with more
/// reads the tallies only when it needs one, which a batch that meets a sell-out never does.
const FEW: usize = 4;
/// The most fields that a book reads ahead: some managed servers allow 3,999 arguments.
const MAX_AHEAD: usize = 3_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Write,
    Look,
    /// To end the holds that were due by this time.
    Settle(Timestamp),
}

pub(super) struct Arguments<'a> {
    intent: Intent,
    /// The script's first argument.
    stream: Vec<u8>,
    /// The last section: where it starts in the stream, and what its operations have in common.
    section: Option<(usize, Kind)>,
    pub(super) pages: SmallVec<[Page<'a>; 1]>,
}

/// What section.lua is told of all the operations of a section.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Kind {
    stand: Stand,
    verb: u8,
    page: usize,
    has_extras: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Stand {
    Alone = b'a',
    InSeries = b's',
    Linked = b't',
    LinkedLast = b'l',
}

/// What the arguments say about one book.
pub(super) struct Page<'a> {
    pub(super) name: Arc<str>,
    pub(super) terms: Arc<Terms>,
    pub(super) witness: Option<Mark>,
    orders: Vec<&'a str>,
    /// The indexes of the orders whose tallies will be wanted, and are known only to Redis.
    tallied: Vec<u16>,
    /// Fields that will be wanted, each after its length; and how many.
    ahead: Vec<u8>,
    ahead_count: usize,
    /// The tags' values that are among them.
    listed: HashSet<(usize, &'a str)>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(intent: Intent, sender: [u8; 3]) -> Self {
        let (letter, as_of) = match intent {
            Intent::Write => (b'w', 0),
            Intent::Look => (b'l', 0),
            Intent::Settle(time) => (b's', time.as_millisecond()),
        };
        let mut stream = Vec::with_capacity(256);
        stream.extend([letter, 0]);
        stream.extend(sender);
        stream.put_uint_le(as_of as u64, 6);
        Self {
            intent,
            stream,
            section: None,
            pages: SmallVec::new(),
        }
    }

    /// Tells the script that Redis has no memory left.
    pub(super) fn warn_of_full_memory(&mut self) {
        self.stream[1] = 1;
    }

    /// Returns the book's page.
    pub(super) fn add_book(
        &mut self,
        name: Arc<str>,
        terms: Arc<Terms>,
        witness: Option<Mark>,
    ) -> usize {
        self.pages.push(Page {
            name,
            terms,
            witness,
            orders: Vec::new(),
            tallied: Vec::new(),
            ahead: Vec::new(),
            ahead_count: 0,
            listed: HashSet::default(),
        });
        self.pages.len() - 1
    }

    /// Adds a request, with the page of each member.
    pub(super) fn add(&mut self, request: &'a Request, pages: &[usize]) {
        for (position, (member, &page)) in request.members.iter().zip(pages).enumerate() {
            let stand = match pages.len() {
                1 if request.series.is_some() => Stand::InSeries,
                1 => Stand::Alone,
                members if position + 1 < members => Stand::Linked,
                _ => Stand::LinkedLast,
            };
            self.add_member(member, page, stand);
        }
    }

    fn add_member(&mut self, member: &'a Member, number: usize, stand: Stand) {
        let (operation, page, out) = (&member.operation, &mut self.pages[number], &mut self.stream);
        let is_invalid = page.terms.complaint(&page.name, operation).is_some();
        let index = page.add(operation);
        let kind = Kind {
            stand,
            verb: format::verb(operation),
            page: number,
            has_extras: format::has_extras(operation, member.doubt, is_invalid),
        };
        let shared = (self.section).filter(|&(_, last)| last == kind && stand != Stand::Linked);
        let start = shared.map_or(out.len(), |(start, _)| start);
        if shared.is_none() {
            out.extend([stand as u8, 0, 0, 0, 0, kind.verb]);
            out.put_u16_le(number as u16 + 1);
            out.push(kind.has_extras.into());
            out.put_u16_le(index);
            out.put_u16_le(index);
        }
        if let Some([a, b, ..]) = format::request(operation, member.doubt, is_invalid, out) {
            page.want(|field| field.extend([b'x', a, b]));
        }
        // The header's end and last index grow with the section.
        let end = out.len() as u32;
        out[start + 1..][..4].copy_from_slice(&end.to_le_bytes());
        out[start + 11..][..2].copy_from_slice(&index.to_le_bytes());
        self.section = Some((start, kind));
    }

    pub(super) fn call(&self) -> Call {
        let keys = self.pages.iter().flat_map(|page| page.terms.keys.all());
        let mut call = Call::new(&scripts::ORDERS, self.pages[0].terms.keys.slot, keys);
        call.arg(&self.stream);
        for page in &self.pages {
            page.append_to(&mut call, self.intent);
        }
        if !matches!(self.intent, Intent::Settle(_)) {
            call.needs(Needs::NoEviction);
        }
        call
    }

    /// From the script's result, each book's head and whether its witness is lost; or `None` if
    /// its terms no longer hold.
    pub(super) fn heads(&self, parts: &[Vec<u8>]) -> Result<Vec<Option<(Head, bool)>>> {
        let books = parts
            .get(1..)
            .filter(|books| books.len() == self.pages.len());
        let read = |part: &Vec<u8>| {
            let mut bytes = Bytes(part);
            let head = (!part.is_empty()).then(|| bytes.head()).transpose()?;
            Ok(head.map(|head| (head, !bytes.0.is_empty())))
        };
        books
            .ok_or_else(format::damaged)?
            .iter()
            .map(read)
            .collect()
    }
}

impl<'a> Page<'a> {
    /// Returns the index of the operation's order among the fields, which start with the head and
    /// the rules.
    fn add(&mut self, operation: &'a Operation) -> u16 {
        self.orders.push(operation.order_id());
        let index = 2 + self.orders.len() as u16;
        match operation {
            Operation::Deduct(order) | Operation::Check(order) | Operation::Repair(order, _) => {
                self.want_tallies(order);
            }
            Operation::Show(_) => {}
            Operation::Confirm(_) if self.terms.rules.further.is_empty() => {}
            _ => self.tallied.push(index),
        }
        index
    }

    fn want(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        if self.ahead_count < MAX_AHEAD {
            let at = self.ahead.len();
            self.ahead.put_u16_le(0);
            write(&mut self.ahead);
            let length = (self.ahead.len() - at - 2) as u16;
            self.ahead[at..at + 2].copy_from_slice(&length.to_le_bytes());
            self.ahead_count += 1;
        }
    }

    fn want_tallies(&mut self, order: &'a Order) {
        let subject = order.subject.as_deref();
        self.want(|field| format::subject_field(subject).append_to(field));
        for index in 0..self.terms.rules.further.len() {
            let scope = self.terms.rules.further[index].scope;
            let value = scope.owner_in(subject, &order.tags);
            if let Some(value) = value.filter(|value| self.listed.insert((index, value))) {
                self.want(|field| format::tally_field(scope, value, field));
            }
        }
    }

    fn append_to(&self, call: &mut Call, intent: Intent) {
        let count = self.orders.len();
        let at_once = if count <= FEW { self.ahead_count } else { 0 };
        let mut opening = opening(self.terms.seal(), self.witness, count + at_once);
        opening.put_u16_le(count as u16);
        let has_repeats = count > 1 && HashSet::from_iter(&self.orders).len() < count;
        opening.push(has_repeats.into());
        let plan = match intent {
            Intent::Settle(time) => &self.terms.rules.plan(time),
            _ => &self.terms.plan,
        };
        opening.extend(plan);
        if count > FEW {
            opening.put_u16_le(self.tallied.len() as u16);
            opening.put_u16_le(self.ahead_count as u16);
            (self.tallied.iter()).for_each(|&index| opening.put_u16_le(index));
            opening.extend(&self.ahead);
        }
        call.arg((opening, &self.terms.stored));
        for id in &self.orders {
            call.arg(format::order_field(id));
        }
        let mut ahead = Bytes(&self.ahead);
        for field in (0..at_once).filter_map(|_| ahead.counted().ok()) {
            call.arg(field.0);
        }
    }
}
