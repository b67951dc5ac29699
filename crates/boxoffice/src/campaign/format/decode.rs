//! Reads what the scripts wrote. Damaged bytes are an error, never a panic.

use jiff::Timestamp;
use jiff::civil::{Date, date};
use jiff::tz::Offset;

use super::{FOREVER, damaged};
use crate::Result;
use crate::campaign::cursor::Mark;
use crate::campaign::{
    Definition, Entry, Event, Limit, Movement, Note, OrderRecord, OrderState, Refusal, Step, TopUp,
    Usage,
};

/// The balances, and whatever else changes with every order.
pub(in crate::campaign) struct Head {
    pub(in crate::campaign) now: Timestamp,
    pub(in crate::campaign) last: Mark,
    /// The nonces of the last few batches.
    recent: [u8; 48],
    next_expiry: f64,
    pub(in crate::campaign) revision: u64,
    pub(in crate::campaign) grants: u64,
    pub(in crate::campaign) used: Usage,
    pub(in crate::campaign) held: Usage,
    pub(in crate::campaign) today: Usage,
}

impl Head {
    /// Whether the head alone shows that the journal has this entry.
    pub(in crate::campaign) fn vouches_for(&self, mark: Mark) -> bool {
        self.recent.chunks(6).any(|nonce| *nonce == mark.stamp[6..])
    }

    pub(in crate::campaign) fn has_overdue(&self) -> bool {
        self.has_overdue_at(self.now)
    }

    pub(in crate::campaign) fn has_overdue_at(&self, time: Timestamp) -> bool {
        self.next_expiry <= time.as_millisecond() as f64
    }
}

/// An entry with what the journal stores beside it.
pub(in crate::campaign) struct Recorded {
    pub(in crate::campaign) entry: Entry,
    pub(in crate::campaign) stamp: [u8; 12],
    /// An entry of the batch that held the order's previous step, or 0.
    pub(in crate::campaign) previous: u64,
}

/// The start of an order's record, and of a journal record about an order.
struct Terms {
    amount: u64,
    units: u64,
    /// A grant's hold in milliseconds; for other steps, [`Recorded::previous`].
    number: u64,
    subject: Option<String>,
    id_length: usize,
}

/// What is still to be read.
pub(in crate::campaign) struct Bytes<'a>(pub(in crate::campaign) &'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(damaged)
    }

    pub(in crate::campaign) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| damaged())
    }

    pub(in crate::campaign) fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    fn whole<const N: usize>(&mut self) -> Result<u64> {
        let mut bytes = [0; 8];
        bytes[..N].copy_from_slice(self.take(N)?);
        Ok(u64::from_le_bytes(bytes))
    }

    fn double(&mut self) -> Result<f64> {
        self.array().map(f64::from_le_bytes)
    }

    /// A double that counts something. A negative one, which is an overdraft, reads as zero.
    fn count(&mut self) -> Result<u64> {
        Ok(self.double()? as u64)
    }

    pub(in crate::campaign) fn time(&mut self) -> Result<Timestamp> {
        time(self.double()? as i64)
    }

    pub(in crate::campaign) fn decimal(&self) -> Result<u64> {
        text(self.0)?.parse().map_err(|_| damaged())
    }

    /// Bytes that follow their length.
    fn counted(&mut self) -> Result<Self> {
        let length = self.whole::<2>()?;
        self.take(length as usize).map(Self)
    }

    fn text(&mut self) -> Result<String> {
        text(self.counted()?.0)
    }

    /// The id or subject in the name of a field.
    pub(in crate::campaign) fn field_name(mut self) -> Result<String> {
        self.take(1)?;
        text(self.0)
    }

    fn usage(&mut self) -> Result<Usage> {
        Ok(Usage::new(self.count()?, self.count()?, self.count()?))
    }

    fn note(&mut self) -> Result<Note> {
        Ok(Note::new(self.text()?, self.text()?))
    }

    pub(in crate::campaign) fn refusal(&mut self) -> Result<Refusal> {
        super::refusal(self.byte()?, self.count()?)
    }

    pub(in crate::campaign) fn head(&mut self) -> Result<Head> {
        let (now, seq, journalled_at) = (self.time()?, self.count()?, self.count()?);
        let (next_expiry, _mode) = (self.double()?, self.count()?);
        let (revision, grants, _midnight) = (self.count()?, self.count()?, self.double()?);
        let (used, held, today) = (self.usage()?, self.usage()?, self.usage()?);
        let mut stamp = [0; 12];
        stamp[..6].copy_from_slice(&journalled_at.to_le_bytes()[..6]);
        let recent = self.array::<48>()?;
        stamp[6..].copy_from_slice(&recent[..6]);
        let last = Mark { seq, stamp };
        Ok(Head {
            now,
            last,
            recent,
            next_expiry,
            revision,
            grants,
            used,
            held,
            today,
        })
    }

    pub(in crate::campaign) fn definition(&mut self) -> Result<Definition> {
        let mut definition = Definition::new();
        for limit in Limit::all() {
            let value = self.count()?;
            let is_set = value <= limit.measure().largest_limit();
            definition.limits.set(limit, is_set.then_some(value));
        }
        for edge in [&mut definition.starts_at, &mut definition.ends_at] {
            let millis = Some(self.double()?).filter(|millis| millis.abs() != FOREVER);
            *edge = millis.map(|millis| time(millis as i64)).transpose()?;
        }
        let seconds = (self.double()? / 1000.0) as i32;
        definition.day_offset = Offset::from_seconds(seconds).map_err(|_| damaged())?;
        definition.currency = Some(self.text()?).filter(|currency| !currency.is_empty());
        Ok(definition)
    }

    /// A subject's usage in all, and on `today`. No bytes mean no usage.
    pub(in crate::campaign) fn subject(&mut self, today: Date) -> Result<(Usage, Usage)> {
        if self.0.is_empty() {
            return Ok(Default::default());
        }
        let (used, day) = (self.tally()?, self.whole::<2>()?);
        let is_today = today.duration_since(date(1970, 1, 1)).as_hours() == 24 * day as i64;
        let past = match self.byte()? {
            _ if !is_today => used,
            0 => Usage::default(),
            _ => self.tally()?,
        };
        Ok((used, used.minus(past)))
    }

    fn tally(&mut self) -> Result<Usage> {
        let (amount, units) = (self.whole::<7>()?, self.whole::<5>()?);
        Ok(Usage::new(amount, units, self.whole::<4>()?))
    }

    fn terms(&mut self) -> Result<Terms> {
        Ok(Terms {
            amount: self.whole::<6>()?,
            units: self.whole::<4>()?,
            number: self.whole::<5>()?,
            subject: Some(self.counted()?.field_name()?).filter(|subject| !subject.is_empty()),
            id_length: usize::from(self.byte()?) + 1,
        })
    }

    /// An order, and an entry of the batch that last changed it.
    pub(in crate::campaign) fn order(&mut self, id: String) -> Result<(OrderRecord, u64)> {
        let (letter, seq, charged) = (self.byte()?, self.whole::<5>()?, self.whole::<6>()?);
        let _verb = self.byte()?;
        let terms = self.terms()?;
        let (refunded_amount, refunded_units) = match self.byte()? {
            0 => (0, 0),
            _ => (self.whole::<6>()?, self.whole::<4>()?),
        };
        let (state, has_hold) = match letter {
            b'h' => (OrderState::Held, true),
            b's' => (OrderState::Spent, false),
            b'e' => (OrderState::Expired, true),
            b'c' | b'b' => (OrderState::Cancelled, false),
            _ => return Err(damaged()),
        };
        let expires_at = has_hold.then(|| time((charged + terms.number) as i64));
        let order = OrderRecord {
            id,
            subject: terms.subject,
            amount: terms.amount,
            units: terms.units,
            state,
            blocked: letter == b'b',
            refunded_amount,
            refunded_units,
            charged_at: time(charged as i64)?,
            expires_at: expires_at.transpose()?,
        };
        Ok((order, seq))
    }

    /// An order in a script's answer, where the byte 255 follows it.
    pub(in crate::campaign) fn answered_order(&mut self, id: String) -> Result<OrderRecord> {
        let (order, _) = self.order(id)?;
        while self.byte()? != 255 {}
        Ok(order)
    }

    /// The entries that one script wrote, from a stream entry's id, field and value.
    pub(in crate::campaign) fn batch(&mut self, id: &[u8], header: &[u8]) -> Result<Vec<Recorded>> {
        let last = Bytes(id.strip_suffix(b"-0").ok_or_else(damaged)?).decimal()?;
        let mut header = Bytes(header);
        let (stamp, count) = (header.array::<12>()?, header.whole::<2>()?);
        let millis = Bytes(&stamp).whole::<6>()?;
        let time = time(millis as i64)?;
        let mut batch = Vec::with_capacity(count as usize);
        for seq in last.checked_sub(count).ok_or_else(damaged)? + 1..=last {
            let (event, previous) = match self.byte()? {
                kind @ b'A'..=b'Z' => self.movement(kind, millis)?,
                kind => (self.counted()?.act(kind)?, 0),
            };
            batch.push(Recorded {
                entry: Entry { seq, time, event },
                stamp,
                previous,
            });
        }
        Ok(batch)
    }

    fn movement(&mut self, kind: u8, millis: u64) -> Result<(Event, u64)> {
        let terms = self.terms()?;
        let order = Bytes(self.take(1 + terms.id_length)?).field_name()?;
        let step = match kind {
            b'G' | b'T' if terms.number == 0 => Step::Granted,
            b'G' | b'T' => Step::Held {
                expires_at: time((millis + terms.number) as i64)?,
            },
            b'C' => Step::Confirmed,
            b'E' => Step::Expired,
            b'U' => Step::Released,
            b'L' => Step::Regranted,
            b'V' => Step::Voided,
            b'F' => Step::Refunded { id: self.text()? },
            b'X' => Step::Cancelled,
            b'B' => Step::Blocked,
            b'R' => Step::Repaired(self.counted()?.note()?),
            _ => return Err(damaged()),
        };
        let is_first = matches!(step, Step::Granted | Step::Held { .. });
        let movement = Movement {
            step,
            order,
            subject: terms.subject,
            amount: terms.amount,
            units: terms.units,
        };
        Ok((
            Event::Order(movement),
            if is_first { 0 } else { terms.number },
        ))
    }

    fn act(&mut self, kind: u8) -> Result<Event> {
        Ok(match kind {
            b'c' => Event::Created(Box::new(self.definition()?), self.note()?),
            b'e' => Event::Edited(Box::new(self.definition()?), self.note()?),
            b't' => {
                let [amount, units, orders] = [self.double()?, self.double()?, self.double()?];
                let top_up = TopUp::new(self.text()?, amount as i64);
                Event::ToppedUp(
                    top_up.units(units as i64).orders(orders as i64),
                    self.note()?,
                )
            }
            b'p' => Event::Paused(self.note()?),
            b'r' => Event::Resumed(self.note()?),
            b'z' => Event::Closed(self.note()?),
            b's' => Event::Suspended {
                lost: self.count()?,
            },
            _ => return Err(damaged()),
        })
    }
}

fn time(millis: i64) -> Result<Timestamp> {
    Timestamp::from_millisecond(millis).map_err(|_| damaged())
}

fn text(bytes: &[u8]) -> Result<String> {
    str::from_utf8(bytes)
        .map(String::from)
        .map_err(|_| damaged())
}
