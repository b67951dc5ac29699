//! Runs a campaign's scripts, and remembers the last journal entry that this process was told of.
//!
//! That entry is the *witness*. Every call carries it, and a script that cannot find it in the
//! journal suspends the campaign. Only a reply that the replicas have acknowledged can become one.

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::Refusal;
use super::cursor::Mark;
use super::format::{self, Bytes, FORMAT_VERSION, Head};
use crate::store::{Call, Place, Script, Store};
use crate::{Error, Result};

pub(super) const KIND: &str = "campaign";

macro_rules! script {
    ($($part:literal),+) => {
        Script::new(concat!($(include_str!(concat!("lua/", $part, ".lua"))),+))
    };
}

pub(super) static ORDERS: Script = script!("book", "steps", "orders", "commit");
pub(super) static CREATE: Script = script!("found", "book", "admin", "commit");
pub(super) static ADMIN: Script = script!("book", "admin", "commit");
pub(super) static READ: Script = script!("book", "read", "commit");

/// Which entry a call asks Redis to show that it still has.
#[derive(Clone, Copy)]
pub(super) enum Witness {
    /// This process's, which the reply then replaces.
    Own,
    /// This one. The process's is left as it is.
    Given(Option<Mark>),
}

/// A script's reply.
pub(super) struct Opened {
    pub(super) head: Head,
    /// Why new orders are refused.
    pub(super) gate: Option<Refusal>,
    /// Redis no longer has the witness.
    pub(super) is_lost: bool,
    /// An earlier copy of the call may have run, or may still run.
    pub(super) was_resent: bool,
    /// What the script added.
    pub(super) parts: Vec<Vec<u8>>,
}

pub(super) struct Books {
    pub(super) store: Store,
    witnesses: Mutex<HashMap<Box<str>, Mark>>,
}

impl Books {
    pub(super) fn new(store: Store) -> Self {
        let witnesses = Mutex::default();
        Self { store, witnesses }
    }

    pub(super) fn place(&self, name: &str) -> Place {
        self.store.place(KIND, name)
    }

    /// Runs a script that has book.lua in it. `finish` adds the arguments from the fourth on.
    pub(super) async fn open(
        &self,
        name: &str,
        script: &'static Script,
        witness: Witness,
        deadline: Instant,
        finish: impl FnOnce(&mut Call),
    ) -> Result<Opened> {
        let shown = match witness {
            Witness::Own => self.witness(name),
            Witness::Given(mark) => mark,
        };
        let place = self.place(name);
        let mut call = Call::new(script, place.slot());
        for key in [format::BOOK, format::JOURNAL, format::HOLDS] {
            call.key(place.key(key));
        }
        call.replicated().arg(&rand::random::<[u8; 6]>()[..]);
        match &shown {
            Some(mark) => call.arg(&mark.stamp[..]).arg(mark.seq),
            None => call.arg("").arg(0),
        };
        finish(&mut call);
        let reply = self.store.run(&call, deadline).await?.parse()?;
        let opened = self.understand(name, reply)?;
        if matches!(witness, Witness::Own) {
            self.remember(name, shown, opened.head.last);
        }
        Ok(opened)
    }

    fn understand(&self, name: &str, mut reply: Vec<Vec<u8>>) -> Result<Opened> {
        let (head, flags) = match reply.as_slice() {
            [tag, head, flags, ..] if tag == b"ok" => (Bytes(head).head()?, flags.as_slice()),
            [tag] if tag == b"missing" => return Err(self.no_campaign(name)),
            [tag] if tag == b"orphan" => {
                return Err(Error::Conflict(format!(
                    "Redis has the journal of an earlier campaign {name:?} without its balances: \
                     use another name, or save and delete the key {}",
                    self.place(name).key(format::JOURNAL)
                )));
            }
            [tag, version] if tag == b"format" => {
                return Err(Error::Incompatible(format!(
                    "the campaign {name:?} is stored in format {}, and this version of boxoffice \
                     reads format {FORMAT_VERSION}: upgrade it",
                    version.escape_ascii()
                )));
            }
            _ => return Err(format::damaged()),
        };
        let &[gate, is_lost, was_resent] = flags else {
            return Err(format::damaged());
        };
        reply.drain(..3);
        Ok(Opened {
            head,
            gate: (gate != 0).then(|| format::refusal(gate, 0)).transpose()?,
            is_lost: is_lost != 0,
            was_resent: was_resent != 0,
            parts: reply,
        })
    }

    pub(super) fn witness(&self, name: &str) -> Option<Mark> {
        self.witnesses.lock().get(name).copied()
    }

    /// Calls overlap, so a reply replaces only the witness that its call carried, or an older one.
    fn remember(&self, name: &str, shown: Option<Mark>, told: Mark) {
        let mut witnesses = self.witnesses.lock();
        let Some(known) = witnesses.get_mut(name) else {
            witnesses.insert(name.into(), told);
            return;
        };
        if shown == Some(*known) || (told.millis(), told.seq) > (known.millis(), known.seq) {
            *known = told;
        }
    }

    pub(super) fn forget(&self, name: &str) {
        self.witnesses.lock().remove(name);
    }

    fn no_campaign(&self, name: &str) -> Error {
        Error::NotFound(match self.witness(name) {
            None => format!("there is no campaign {name:?}"),
            Some(_) => format!("the campaign {name:?} is gone: it was purged, or Redis lost it"),
        })
    }
}

pub(super) fn no_order(campaign: &str, id: &str) -> Error {
    Error::NotFound(format!("the campaign {campaign:?} has no order {id:?}"))
}
