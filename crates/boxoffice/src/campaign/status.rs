//! Reading a campaign, a subject or an order.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;

use super::book::{Opened, READ, Request, Witness, no_order};
use super::format::{self, Bytes};
use super::{
    Campaign, Cursor, Definition, Entry, Measure, Operation, OrderRecord, Refusal, Room, Scope,
    Usage,
};
use crate::store::{Joined, Words};
use crate::{Error, Result, name};

/// The most orders in one [`SubjectStatus`].
const SUBJECT_PAGE: usize = 100;

/// Whether a campaign takes new orders, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum State {
    /// It takes them.
    Open,
    /// Nothing is left of a `total` limit. A cancellation opens it again.
    SoldOut,
    /// Its start is still to come.
    Scheduled,
    /// Its end has passed.
    Ended,
    /// An operator has paused it.
    Paused,
    /// Redis has lost history. An operator must repair it and resume it.
    Suspended,
    /// It is closed for good.
    Closed,
}

impl State {
    /// Its name, such as `sold_out`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::SoldOut => "sold_out",
            Self::Scheduled => "scheduled",
            Self::Ended => "ended",
            Self::Paused => "paused",
            Self::Suspended => "suspended",
            Self::Closed => "closed",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A campaign at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The campaign's name.
    pub name: String,
    /// Whether it takes new orders.
    pub state: State,
    /// Its terms now, after top-ups and edits.
    pub definition: Definition,
    /// 1 at creation, and one more for each top-up or edit.
    pub revision: u64,
    /// When it was created.
    pub created_at: Timestamp,
    /// The moment, by the campaign's clock. No later entry of the journal has an earlier time.
    pub now: Timestamp,
    /// The last entry of the journal. Replaying up to it gives exactly these balances.
    pub position: Cursor,
    /// What spent orders take.
    pub spent: Usage,
    /// What held orders take.
    pub held: Usage,
    /// What the held and spent orders that were charged today take.
    pub today: Usage,
    /// How many grants all processes have made, including those since returned.
    pub grants: u64,
    /// How many operations on orders all processes have had refused, by [`Refusal::reason`].
    pub refusals: BTreeMap<&'static str, u64>,
}

impl Status {
    /// What the `total` limits leave: limit = spent + held + available.
    pub fn available(&self) -> Room {
        (self.definition.limits).room(Scope::Total, self.spent.plus(self.held))
    }

    /// What the `day` limits leave.
    pub fn available_today(&self) -> Room {
        self.definition.limits.room(Scope::Day, self.today)
    }

    /// How far repairs have taken the campaign past its `total` limits.
    pub fn overdraft(&self) -> Usage {
        self.available().overdraft()
    }
}

/// What one subject has had from a campaign.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SubjectStatus {
    /// The subject.
    pub subject: String,
    /// What its held and spent orders take.
    pub used: Usage,
    /// What those of them that were charged today take.
    pub today: Usage,
    /// What the `subject` limits leave it.
    pub available: Room,
    /// What the `subject_day` limits leave it.
    pub available_today: Room,
    /// Its orders in every state, newest first: at most 100.
    pub orders: Vec<OrderRecord>,
    /// If it has more, the order to give to [`Campaign::subject_from`].
    pub next: Option<String>,
}

/// An order, and how it came to be so.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OrderHistory {
    /// The order now.
    pub order: OrderRecord,
    /// The journal's entries about it, oldest first.
    pub entries: Vec<Entry>,
}

impl Campaign {
    /// The campaign's state and balances. Holds that are overdue count as free.
    pub async fn status(&self) -> Result<Status> {
        let counters: Vec<_> = format::COUNTED_REASONS
            .map(|reason| format!("n{reason}"))
            .collect();
        let opened = self
            .read_settled(&[], ("status", "created", &counters))
            .await?;
        let mut parts = opened.more.iter();
        let mut part = || {
            parts
                .next()
                .map(|part| Bytes(part))
                .ok_or_else(format::damaged)
        };
        let (definition, created_at) = (part()?.definition()?, part()?.time()?);
        let mut refusals = BTreeMap::new();
        for reason in format::COUNTED_REASONS {
            let count = part()?.decimal()?;
            if count > 0 {
                refusals.insert(format::refusal(reason, 0)?.reason(), count);
            }
        }
        let head = &opened.head;
        let room = definition.limits.room(Scope::Total, head.used);
        let is_exhausted = |&measure: &Measure| room.get(measure).is_some_and(|left| left <= 0);
        let state = match opened.gate {
            None if Measure::ALL.iter().any(is_exhausted) => State::SoldOut,
            None => State::Open,
            Some(Refusal::NotStarted) => State::Scheduled,
            Some(Refusal::Ended) => State::Ended,
            Some(Refusal::Paused) => State::Paused,
            Some(Refusal::Suspended) => State::Suspended,
            Some(_) => State::Closed,
        };
        Ok(Status {
            name: self.name().into(),
            state,
            definition,
            revision: head.revision,
            created_at,
            now: head.now,
            position: Cursor::of(self.as_owner(), head.last),
            spent: head.used.minus(head.held),
            held: head.held,
            today: head.today,
            grants: head.grants,
            refusals,
        })
    }

    /// An order as it stands. An unknown one is [`Error::NotFound`].
    pub async fn order(&self, id: impl Into<String>) -> Result<OrderRecord> {
        let shown = self.apply(Operation::Show(id.into())).await?.into_result();
        Ok(shown.map_err(|_| format::damaged())?.order)
    }

    /// An order with every step that it has been through.
    pub async fn history(&self, id: impl AsRef<str>) -> Result<OrderHistory> {
        let id = id.as_ref();
        self.order(id).await?;
        let field = format::order_field(id);
        let stored = self.fields([field]).await?.pop().flatten();
        let stored = stored.ok_or_else(|| no_order(self.name(), id))?;
        let (order, mut seq) = Bytes(&stored).order(id.into())?;
        let mut entries = Vec::new();
        while seq > 0 {
            let mut steps = self.batch_with(seq).await?;
            steps.retain(|step| step.entry.order_id() == Some(id));
            let earliest = steps.first().filter(|step| step.previous < seq);
            seq = earliest.ok_or_else(|| self.gap(seq))?.previous;
            entries.extend(steps.into_iter().rev().map(|step| step.entry));
        }
        entries.reverse();
        Ok(OrderHistory { order, entries })
    }

    /// A subject's usage and newest orders. One that was never seen has used nothing.
    pub async fn subject(&self, subject: impl AsRef<str>) -> Result<SubjectStatus> {
        self.read_subject(subject.as_ref(), &[]).await
    }

    /// The same, with the subject's orders from the one that [`SubjectStatus::next`] named.
    pub async fn subject_from(
        &self,
        subject: impl AsRef<str>,
        order: impl AsRef<str>,
    ) -> Result<SubjectStatus> {
        let (subject, order) = (subject.as_ref(), order.as_ref());
        name::check("order id", order)?;
        let page = (self.read_subject(subject, &format::order_field(order).to_vec())).await?;
        if page.orders.is_empty() {
            let cause = format!("the subject {subject:?} has no order {order:?}");
            return Err(Error::NotFound(cause));
        }
        Ok(page)
    }

    async fn read_subject(&self, subject: &str, from: &[u8]) -> Result<SubjectStatus> {
        name::check("subject", subject)?;
        let field = format::subject_field(Some(subject));
        let page = [&(SUBJECT_PAGE as u16 + 1).to_le_bytes()[..], from].concat();
        let opened = self.read_settled(&page, ("subject", field)).await?;
        let [definition, record, orders @ ..] = opened.more.as_slice() else {
            return Err(format::damaged());
        };
        let definition = Bytes(definition).definition()?;
        let (used, today) = Bytes(record).subject(definition.day_of(opened.head.now))?;
        let mut orders = (orders.chunks_exact(2))
            .map(|pair| Ok(Bytes(&pair[1]).order(Bytes(&pair[0]).field_name()?)?.0))
            .collect::<Result<Vec<_>>>()?;
        let next = orders.drain(orders.len().min(SUBJECT_PAGE)..).next();
        Ok(SubjectStatus {
            subject: subject.into(),
            used,
            today,
            available: definition.limits.room(Scope::Subject, used),
            available_today: definition.limits.room(Scope::SubjectDay, today),
            orders,
            next: next.map(|order| order.id),
        })
    }

    /// Runs read.lua after the holds that are overdue have been freed.
    async fn read_settled(&self, own: &[u8], args: impl Words + Copy) -> Result<Opened> {
        name::check("campaign name", self.name())?;
        let (books, deadline) = (self.books(), self.books().store.deadline());
        let read = || {
            let request = Request {
                script: &READ,
                witness: Witness::Own,
                own,
                deadline,
            };
            books.open(self.name(), request, move |call| {
                _ = call.read_only().arg(args)
            })
        };
        let opened = read().await?;
        if !opened.head.has_overdue() {
            return Ok(opened);
        }
        books.free_overdue(self.name(), deadline).await?;
        read().await
    }

    /// Fields of the book as they are stored.
    pub(super) async fn fields<'a>(
        &self,
        fields: impl IntoIterator<Item = Joined<'a>>,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let place = self.books().place(self.name());
        let key = place.key_arg(format::BOOK);
        self.books().store.fields(place.slot(), key, fields).await
    }
}
