//! What this process knows of each campaign: its terms, and the last journal entry that it was told
//! of.
//!
//! That entry is the *witness*. Every call carries it, and a script that cannot find it in the
//! journal suspends the campaign. Only a reply that the replicas have acknowledged can become one.

use std::sync::Arc;

use bytes::BufMut;
use foldhash::HashMap;
use futures_util::FutureExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::cursor::Mark;
use super::format::{self, Bytes, Head, NEWEST_FORMAT};
use super::terms::{Keys, Terms};
use super::{names, scripts};
use crate::store::{Call, Needs, Slot, Store};
use crate::{Error, Result};

struct Known {
    terms: Arc<Terms>,
    /// A script has found that the terms, or their plan, no longer hold.
    is_stale: bool,
    witness: Option<Mark>,
}

pub(super) struct Books {
    pub(super) store: Store,
    /// Names this process in the refusals that Redis remembers. It is never zero.
    pub(super) sender: [u8; 3],
    /// One for each campaign that Redis has shown this client, so a stray name adds none.
    known: Mutex<HashMap<Box<str>, Known>>,
    /// Until when reads of a slot do not wait for its replicas, which have been late.
    pub(super) late_replicas: Mutex<HashMap<Slot, Instant>>,
}

/// What stands under a campaign's keys.
pub(super) enum Found {
    Nothing,
    Signpost { group: String },
    Book(Box<Terms>),
}

impl Books {
    pub(super) fn new(store: Store) -> Self {
        Self {
            store,
            sender: [rand::random::<u8>() | 1, rand::random(), rand::random()],
            known: Mutex::default(),
            late_replicas: Mutex::default(),
        }
    }

    /// The slot of a campaign, as far as that is known without asking.
    pub(super) fn slot(&self, name: &str) -> Slot {
        let known = self.known.lock().get(name).map(|it| it.terms.keys.slot);
        known.unwrap_or_else(|| self.store.place(Keys::KIND, name).slot())
    }

    /// The terms, unless they must be read first; and the witness.
    pub(super) fn recall(&self, name: &str) -> Option<(Arc<Terms>, Option<Mark>)> {
        let known = self.known.lock();
        let known = known.get(name).filter(|known| !known.is_stale)?;
        Some((Arc::clone(&known.terms), known.witness))
    }

    /// The same, reading the terms if need be.
    pub(super) async fn terms(
        &self,
        name: &str,
        by: Instant,
    ) -> Result<(Arc<Terms>, Option<Mark>)> {
        match self.recall(name) {
            Some(known) => Ok(known),
            None => self.learn(name, by).boxed().await,
        }
    }

    /// Reads the terms afresh.
    pub(super) async fn learn(
        &self,
        name: &str,
        by: Instant,
    ) -> Result<(Arc<Terms>, Option<Mark>)> {
        self.learn_for(Needs::Nothing, name, by).await
    }

    /// The same, for a call with these needs. On a Redis that evicts, that is a better answer than
    /// that the campaign is missing.
    pub(super) async fn learn_for(
        &self,
        needs: Needs,
        name: &str,
        by: Instant,
    ) -> Result<(Arc<Terms>, Option<Mark>)> {
        if Instant::now() >= by {
            let cause = "the time ran out while the campaign's terms were being read";
            return Err(Error::NotApplied(cause.into()));
        }
        let mut found = self.look(needs, name, None, by).await?;
        if let Found::Signpost { group } = &found {
            found = self.look(needs, name, Some(group), by).await?;
        }
        let mut all = self.known.lock();
        let before = all.get(name);
        let Found::Book(terms) = found else {
            return Err(Error::NotFound(match before {
                None => {
                    let namespace = self.store.namespace();
                    format!("there is no campaign {name:?} in the namespace {namespace:?}")
                }
                Some(_) => {
                    format!("the campaign {name:?} is gone: it was purged, or Redis lost it")
                }
            }));
        };
        let witness = before.and_then(|it| it.witness.filter(|_| it.terms.keys == terms.keys));
        let terms = Arc::from(terms);
        let known = Known {
            terms: Arc::clone(&terms),
            is_stale: false,
            witness,
        };
        all.insert(name.into(), known);
        Ok((terms, witness))
    }

    pub(super) async fn look(
        &self,
        needs: Needs,
        name: &str,
        group: Option<&str>,
        by: Instant,
    ) -> Result<Found> {
        let keys = Keys::new(&self.store, name, group);
        let mut call = Call::new(&scripts::TERMS, keys.slot, [&keys.book].into_iter());
        call.read_only().needs(needs);
        let ([seconds, micros], [head, rules, created, group, listed]): (
            [i64; 2],
            [Option<Vec<u8>>; 5],
        ) = self.store.run(call, by).await?.parse()?;
        let Some(head) = head else {
            return Ok(Found::Nothing);
        };
        if let Some(version) = head.first().filter(|&&version| version > NEWEST_FORMAT) {
            return Err(Error::Incompatible(format!(
                "the campaign {name:?} is stored in format {version}, and this version of \
                 boxoffice reads formats 1 to {NEWEST_FORMAT}: upgrade it"
            )));
        } else if let Some(group) = group {
            let group = String::from_utf8(group).map_err(|_| format::damaged())?;
            return Ok(Found::Signpost { group });
        } else if listed.is_none() && !self.known.lock().contains_key(name) {
            names::add_soon(&self.store, name);
        }
        let time = Timestamp::from_millisecond(seconds * 1000 + micros / 1000);
        let clock = Bytes(&head).head()?.clock;
        let now = clock.max(time.map_err(|_| format::damaged())?);
        let created_at = Bytes(&created.unwrap_or_default()).time()?;
        let terms = Terms::new(keys, rules.unwrap_or_default(), [created_at, clock, now])?;
        Ok(Found::Book(Box::new(terms)))
    }

    pub(super) fn distrust(&self, name: &str, terms: &Arc<Terms>) {
        if let Some(known) = self.known.lock().get_mut(name) {
            known.is_stale |= Arc::ptr_eq(&known.terms, terms);
        }
    }

    /// Calls overlap, and a witness that this one has not checked must stay for the next to check.
    pub(super) fn remember(&self, name: &str, shown: Option<Mark>, head: &Head) {
        if let Some(known) = self.known.lock().get_mut(name)
            && (known.witness).is_none_or(|it| shown == Some(it) || head.vouches_for(it))
        {
            known.witness = Some(head.last);
        }
    }

    pub(super) fn forget(&self, name: &str) {
        self.known.lock().remove(name);
    }
}

/// The start of a book's first argument, as book.lua takes it.
pub(super) fn opening(seal: [u8; 2], witness: Option<Mark>, fields: usize) -> Vec<u8> {
    let Mark { seq, imprint } = witness.unwrap_or_default();
    let (time, nonce) = imprint.split_at(6);
    let mut out = Vec::with_capacity(256);
    let count = (fields as u16).to_le_bytes();
    for part in [&rand::random::<[u8; 4]>(), &seal[..], nonce, &count, time] {
        out.extend_from_slice(part);
    }
    out.put_uint_le(seq, 6);
    out
}

pub(super) fn no_order(campaign: &str, id: &str) -> Error {
    Error::NotFound(format!("the campaign {campaign:?} has no order {id:?}"))
}
