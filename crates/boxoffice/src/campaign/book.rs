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

/// A call of a script that has book.lua in it.
pub(super) struct Request<'a> {
    pub(super) script: &'static Script,
    pub(super) witness: Witness,
    /// What the script finds in its first argument, after the witness.
    pub(super) own: &'a [u8],
    pub(super) deadline: Instant,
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
    /// The script's own reply, and what more it has.
    pub(super) reply: Vec<u8>,
    pub(super) more: Vec<Vec<u8>>,
}

pub(super) struct Books {
    pub(super) store: Store,
    /// One for each campaign that Redis has shown this client, so a stray name adds none.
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

    /// Runs a script. `finish` adds the arguments from the second on.
    pub(super) async fn open(
        &self,
        name: &str,
        request: Request<'_>,
        finish: impl FnOnce(&mut Call),
    ) -> Result<Opened> {
        let shown = match request.witness {
            Witness::Own => self.witness(name),
            Witness::Given(mark) => mark,
        };
        let place = self.place(name);
        let keys = [format::BOOK, format::JOURNAL, format::HOLDS].map(|key| place.key_arg(key));
        let mut call = Call::new(request.script, place.slot(), keys.iter());
        finish(call.replicated().arg(format::opening(shown, request.own)));
        let reply = self.store.run(call, request.deadline).await?.parse()?;
        let opened = self.understand(name, reply)?;
        if matches!(request.witness, Witness::Own) {
            self.remember(name, shown, &opened.head);
        }
        Ok(opened)
    }

    fn understand(&self, name: &str, mut more: Vec<Vec<u8>>) -> Result<Opened> {
        let mut reply = more.drain(..more.len().min(1)).next().unwrap_or_default();
        match reply.as_slice() {
            [] => return Err(self.no_campaign(name)),
            [FORMAT_VERSION, ..] => {}
            b"!" => {
                return Err(Error::Conflict(format!(
                    "Redis has the journal of an earlier campaign {name:?} without its balances: \
                     use another name, or save and delete the key {}",
                    self.place(name).key(format::JOURNAL)
                )));
            }
            [version, ..] => {
                return Err(Error::Incompatible(format!(
                    "the campaign {name:?} is stored in format {version}, and this version of \
                     boxoffice reads format {FORMAT_VERSION}: upgrade it"
                )));
            }
        }
        let mut bytes = Bytes(&reply[1..]);
        let (head, [gate, is_lost, was_resent]) = (bytes.head()?, bytes.array()?);
        reply.drain(..reply.len() - bytes.0.len());
        Ok(Opened {
            head,
            gate: (gate != 0).then(|| format::refusal(gate, 0)).transpose()?,
            is_lost: is_lost != 0,
            was_resent: was_resent == b'1',
            reply,
            more,
        })
    }

    fn witness(&self, name: &str) -> Option<Mark> {
        self.witnesses.lock().get(name).copied()
    }

    /// Calls overlap, and a witness that this one has not checked must stay for the next to check.
    fn remember(&self, name: &str, shown: Option<Mark>, head: &Head) {
        let mut witnesses = self.witnesses.lock();
        match witnesses.get_mut(name) {
            Some(known) if shown == Some(*known) || head.vouches_for(*known) => *known = head.last,
            Some(_) => {}
            None => _ = witnesses.insert(name.into(), head.last),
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
