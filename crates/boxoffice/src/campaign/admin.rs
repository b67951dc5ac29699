//! What operators do to a campaign. Each act is journalled with who and why, and has one effect
//! however often it reaches Redis.

use bytes::BufMut;

use super::act::{Act, Kind};
use super::book::{Found, opening};
use super::definition::at_most;
use super::format::{self, Bytes, Reset, Rules};
use super::terms::Keys;
use super::{
    Allotment, Campaign, Definition, Note, Outcome, Refusal, Scope, Status, TopUp, names, scripts,
};
use crate::store::{Call, Needs};
use crate::{Error, Result, name};

/// The most values in one [`Campaign::allot`].
pub const MAX_ALLOTMENTS: usize = 1_000_000;
/// How many of them one script sets. The longest values then still fit one journal record.
const ALLOTMENTS_AT_ONCE: usize = 200;

/// What an operator's act did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// The campaign afterwards.
    pub status: Status,
    /// It had been done before; this changed nothing.
    pub replayed: bool,
}

impl Campaign {
    /// Creates the campaign. Creating it again with the definition that it was created with
    /// changes nothing; any other is [`Error::Conflict`].
    ///
    /// This is an operator's act. A service that did it at start-up would refill the budget
    /// whenever Redis lost its data.
    pub async fn create(&self, definition: &Definition, by: &Note) -> Result<Applied> {
        name::check("campaign name", self.name())?;
        definition.check()?;
        by.check()?;
        let (store, name, group) = (
            &self.books().store,
            self.name(),
            definition.group.as_deref(),
        );
        let deadline = store.deadline();
        if let Some(group) = group
            && !self.signpost(group, "put").await?
        {
            return Err(self.taken().await);
        }
        let (rules, [first, added]) = (Rules::first(definition), format::definition(definition));
        let record = format::journalled(b'c', [&first, &added], by);
        let keys = Keys::new(store, name, group);
        let mut call = Call::new(&scripts::CREATE, keys.slot, keys.all().into_iter());
        // A creation is the journal's first entry, so it shows no witness. If it replaces a
        // campaign that Redis lost, the next call's says so.
        (call.replicated().needs(Needs::Persistence))
            .arg((
                [vec![rules.format()], record].concat(),
                [first, added].concat(),
            ))
            .arg((opening([0; 2], None, 0), rules.encode()));
        let replayed = match store.run(call, deadline).await?.parse::<String>()?.as_str() {
            "D" => false,
            "P" => true,
            "!" => return Err(self.taken().await),
            _ => {
                return Err(Error::Conflict(format!(
                    "Redis has the journal of an earlier campaign {name:?} without its balances: \
                     use another name, or save and delete the key {}",
                    keys.journal
                )));
            }
        };
        names::add_new(store, name, deadline)
            .await
            .map_err(done_but)?;
        (self.books().learn(name, deadline).await).map_err(done_but)?;
        self.applied(replayed).await
    }

    /// Why the name cannot be had.
    async fn taken(&self) -> Error {
        let (books, name) = (self.books(), self.name());
        Error::Conflict(
            match books
                .look(Needs::Nothing, name, None, books.store.deadline())
                .await
            {
                Err(newer @ Error::Incompatible(_)) => return newer,
                Ok(Found::Signpost { group }) => format!(
                    "the campaign {name:?} already exists in the group {group:?}, with another definition"
                ),
                _ => format!("the campaign {name:?} already exists, with another definition"),
            },
        )
    }

    /// Puts or removes what says which group has this name. Returns false if another has it.
    async fn signpost(&self, group: &str, verb: &str) -> Result<bool> {
        let store = &self.books().store;
        let keys = Keys::new(store, self.name(), None);
        let mut call = Call::new(&scripts::SIGNPOST, keys.slot, [&keys.book].into_iter());
        call.replicated().arg((group, verb));
        if verb == "put" {
            call.needs(Needs::Persistence);
        }
        store.run(call, store.deadline()).await?.parse()
    }

    /// Stops new orders. Once this has returned, no process grants one. Confirmations,
    /// cancellations and refunds go on.
    pub async fn pause(&self, by: &Note) -> Result<Outcome<Applied>> {
        self.apply_act(&Act::once(Kind::Pause, by)).await
    }

    /// Ends a pause, or a suspension. [`repair`](Self::repair) a suspended campaign first.
    pub async fn resume(&self, by: &Note) -> Result<Outcome<Applied>> {
        self.apply_act(&Act::once(Kind::Resume, by)).await
    }

    /// Ends the campaign for good. Holds that are still open can only expire.
    pub async fn close(&self, by: &Note) -> Result<Outcome<Applied>> {
        self.apply_act(&Act::once(Kind::Close, by)).await
    }

    /// Raises or lowers the `total` limits, but never below what is held and spent. The same id
    /// with other changes is [`Error::Conflict`].
    pub async fn top_up(&self, top_up: &TopUp, by: &Note) -> Result<Outcome<Applied>> {
        top_up.check()?;
        let terms = format::top_up(top_up);
        let act = Act {
            field: format!("t{}", top_up.id),
            record: format::journalled(Kind::TopUp as u8, [&terms, &[]], by),
            doubt: top_up.doubt,
            terms,
            ..Act::once(Kind::TopUp, by)
        };
        let lowers = top_up.amount.min(top_up.units).min(top_up.orders) < 0;
        let done = async {
            if lowers {
                self.settle().await?;
            }
            self.apply_act(&act).await
        };
        done.await.map_err(|failure| top_up.doubt.judge(failure))
    }

    /// Replaces the limits, times and hours, and may add tags. Take `revision` and the definition
    /// from a [`status`](Self::status): if anyone has edited or topped up since, this is refused,
    /// so that their change is not overwritten. The same edit again is a replay.
    pub async fn edit(
        &self,
        revision: u64,
        definition: &Definition,
        by: &Note,
    ) -> Result<Outcome<Applied>> {
        definition.check()?;
        let [first, added] = format::definition(definition);
        let rules = |old: &Rules| {
            old.definition.check_edit(definition)?;
            Ok(old.edited(definition))
        };
        let act = Act {
            field: edit_field(revision),
            record: format::journalled(Kind::Edit as u8, [&first, &added], by),
            terms: [first, added].concat(),
            rules: &rules,
            revision,
            ..Act::once(Kind::Edit, by)
        };
        self.settle().await?;
        self.apply_act(&act).await
    }

    /// Edits the definition with `change`. With a `revision`, it is refused unless the campaign is
    /// still at it, or this very change is what has moved it on.
    pub async fn amend(
        &self,
        revision: Option<u64>,
        change: impl FnOnce(&mut Definition),
        by: &Note,
    ) -> Result<Outcome<Applied>> {
        let mut status = self.status().await?;
        let current = status.revision;
        let Some(seen) = revision.filter(|&seen| seen != current) else {
            change(&mut status.definition);
            return self.edit(current, &status.definition, by).await;
        };
        if let Some(stored) = self.fields([edit_field(seen)]).await?.pop().flatten() {
            let (edited, ()) = Bytes(&stored).definition_around(|_| Ok(()))?;
            let mut again = edited.clone();
            change(&mut again);
            if format::definition(&again) == format::definition(&edited) {
                return self.edit(seen, &edited, by).await;
            }
        }
        Ok(Outcome::Refused(Refusal::StaleRevision { current }))
    }

    /// Gives single values of a tag limits of their own, in the tag's scope or in one of its
    /// periods. Each replaces that value's earlier allotment. From then on, every order must have
    /// the tag.
    ///
    /// A long list is set in parts, from its start. After an error, send all of it again.
    pub async fn allot(
        &self,
        scope: Scope,
        allotments: &[Allotment],
        by: &Note,
    ) -> Result<Outcome<Applied>> {
        at_most(
            "the number of values",
            allotments.len() as u64,
            MAX_ALLOTMENTS as u64,
        )?;
        Allotment::check_all(allotments)?;
        let tag = scope.tag().ok_or_else(|| {
            Error::Invalid(format!(
                "only a tag's values have allotments, and {scope} is no tag"
            ))
        })?;
        let rules = |old: &Rules| old.definition.check_tag(tag).map(|()| old.allotted(scope));
        let mut name = Vec::new();
        name.put_u16_le(scope.to_string().len() as u16);
        name.extend(scope.to_string().bytes());
        for (number, part) in allotments.chunks(ALLOTMENTS_AT_ONCE).enumerate() {
            let mut terms = Vec::new();
            format::allotments(part, &mut terms);
            let act = Act {
                record: format::journalled(Kind::Allot as u8, [&name, &terms], by),
                rules: &rules,
                scope: Some(scope),
                is_listed: number == 0,
                terms,
                ..Act::once(Kind::Allot, by)
            };
            match self.send_act(&act).await {
                Ok(Ok(_)) => {}
                Ok(Err(why)) => return Ok(Outcome::Refused(why)),
                Err(failure) if number == 0 => return Err(failure),
                Err(failure) => {
                    let done = number * ALLOTMENTS_AT_ONCE;
                    let cause = format!("the first {done} values are set, and then: {failure}");
                    return Err(Error::OutcomeUnknown(cause));
                }
            }
        }
        Ok(Outcome::Accepted(self.applied(false).await?))
    }

    /// Sets the campaign's clock back to Redis's, after Redis's was ahead and has been put right.
    /// [`Status::clock_ahead`](super::Status::clock_ahead) says whether that is needed.
    ///
    /// Every open hold expires, and every period begins anew. The campaign is in format 2 afterwards.
    pub async fn reset_clock(&self, by: &Note) -> Result<Outcome<Applied>> {
        let rules = |old: &Rules| {
            // The script fills in the time and the entry.
            let reset = Reset {
                seq: 1,
                ..old.reset
            };
            Ok(Rules {
                reset,
                ..old.clone()
            })
        };
        let act = Act {
            rules: &rules,
            ..Act::once(Kind::ResetClock, by)
        };
        self.apply_act(&act).await
    }

    /// Deletes a closed campaign with its orders and journal, and frees its name. Redis reclaims
    /// the memory in the background, so it is not held up.
    pub async fn purge(&self) -> Result<Outcome<()>> {
        name::check("campaign name", self.name())?;
        let (books, by) = (self.books(), Note::new("purge", ""));
        let group = match books
            .look(Needs::Nothing, self.name(), None, books.store.deadline())
            .await?
        {
            Found::Signpost { group } => Some(group),
            Found::Book(_) => None,
            Found::Nothing => self.definition().await?.group,
        };
        match self.send_act(&Act::once(Kind::Purge, &by)).await {
            Ok(Err(why)) => return Ok(Outcome::Refused(why)),
            // It was there a moment ago, so this is a second copy of the call, or a second purge.
            Ok(Ok(_)) | Err(Error::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
        if let Some(group) = group {
            self.signpost(&group, "remove").await.map_err(done_but)?;
        }
        books.forget(self.name());
        Ok(Outcome::Accepted(()))
    }

    /// Some of what is held may be overdue, and must not stand in the way of a lower limit.
    async fn settle(&self) -> Result<()> {
        let books = self.books();
        (books.settle(self.name(), usize::MAX, books.store.deadline())).await
    }

    async fn apply_act(&self, act: &Act<'_>) -> Result<Outcome<Applied>> {
        Ok(match self.send_act(act).await? {
            Ok(replayed) => Outcome::Accepted(self.applied(replayed).await?),
            Err(why) => Outcome::Refused(why),
        })
    }

    async fn applied(&self, replayed: bool) -> Result<Applied> {
        let status = self.status().await.map_err(done_but)?;
        Ok(Applied { status, replayed })
    }
}

/// The field that remembers the edit that was made from a revision.
fn edit_field(revision: u64) -> String {
    format!("e{revision}")
}

#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
fn done_but(cause: Error) -> Error {
    Error::OutcomeUnknown(format!("it was done, but what follows failed: {cause}"))
}
