//! What operators do to a campaign. Each act is journalled with who and why, and has one effect
//! however often it reaches Redis.

use super::book::{ADMIN, CREATE, Request, Witness};
use super::format::{self, Bytes};
use super::{Applied, Campaign, Definition, Note, Outcome, Refusal, TopUp};
use crate::store::{Call, Needs};
use crate::{Error, Result, name};

/// The value is the first byte of the act's record.
#[derive(Clone, Copy)]
#[repr(u8)]
enum Kind {
    Create = b'c',
    Edit = b'e',
    TopUp = b't',
    Pause = b'p',
    Resume = b'r',
    Close = b'z',
    Purge = b'x',
}

/// The arguments of admin.lua.
struct Act {
    kind: Kind,
    /// The field of the book that remembers it.
    field: String,
    terms: Vec<u8>,
    revision: u64,
}

impl Act {
    /// An act that is known by this call alone. If a copy of a resume is delayed until after the
    /// next pause, it is then a replay.
    fn once(kind: Kind) -> Self {
        Self::known_as(kind, format!("a{:016x}", rand::random::<u64>()), Vec::new())
    }

    fn known_as(kind: Kind, field: String, terms: Vec<u8>) -> Self {
        Self {
            kind,
            field,
            terms,
            revision: 0,
        }
    }
}

impl Campaign {
    /// Creates the campaign. Creating it again with the definition that it was created with
    /// changes nothing; any other is [`Error::Conflict`].
    ///
    /// This is an operator's act. A service that did it at start-up would refill the budget
    /// whenever Redis lost its data.
    pub async fn create(&self, definition: &Definition, by: &Note) -> Result<Applied> {
        definition.check()?;
        let act = Act::known_as(
            Kind::Create,
            "definition".into(),
            format::definition(definition),
        );
        let outcome = self.apply_act(&act, by).await?;
        outcome.into_result().map_err(|_| format::damaged())
    }

    /// Stops new orders. Once this has returned, no process grants one. Confirmations,
    /// cancellations and refunds go on.
    pub async fn pause(&self, by: &Note) -> Result<Outcome<Applied>> {
        self.apply_act(&Act::once(Kind::Pause), by).await
    }

    /// Ends a pause, or a suspension. [`repair`](Self::repair) a suspended campaign first.
    pub async fn resume(&self, by: &Note) -> Result<Outcome<Applied>> {
        self.apply_act(&Act::once(Kind::Resume), by).await
    }

    /// Ends the campaign for good. Holds that are still open can only expire.
    pub async fn close(&self, by: &Note) -> Result<Outcome<Applied>> {
        self.apply_act(&Act::once(Kind::Close), by).await
    }

    /// Raises or lowers the `total` limits, but never below what is held and spent. The same id
    /// with other changes is [`Error::Conflict`].
    pub async fn top_up(&self, top_up: &TopUp, by: &Note) -> Result<Outcome<Applied>> {
        top_up.check()?;
        let act = Act::known_as(
            Kind::TopUp,
            format!("t{}", top_up.id),
            format::top_up(top_up),
        );
        self.apply_act(&act, by).await
    }

    /// Replaces the limits and times. Take `revision` and the definition from a
    /// [`status`](Self::status): if anyone has edited or topped up since, this is refused, so that
    /// their change is not overwritten.
    pub async fn edit(
        &self,
        revision: u64,
        definition: &Definition,
        by: &Note,
    ) -> Result<Outcome<Applied>> {
        definition.check()?;
        let act = Act {
            terms: format::definition(definition),
            revision,
            ..Act::once(Kind::Edit)
        };
        self.apply_act(&act, by).await
    }

    /// Deletes a closed campaign with its orders and journal, and frees its name. Redis reclaims
    /// the memory in the background, so it is not held up.
    pub async fn purge(&self) -> Result<Outcome<()>> {
        self.status().await?;
        let act = Act::once(Kind::Purge);
        match self.send_act(&act, &[act.kind as u8]).await {
            Ok(Err(why)) => return Ok(Outcome::Refused(why)),
            // It was there a moment ago, so this is a second copy of the call, or a second purge.
            Ok(Ok(_)) | Err(Error::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
        self.books().forget(self.name());
        Ok(Outcome::Accepted(()))
    }

    async fn apply_act(&self, act: &Act, by: &Note) -> Result<Outcome<Applied>> {
        name::check("campaign name", self.name())?;
        by.check()?;
        let record = format::journalled(act.kind as u8, &act.terms, by);
        let mut answer = self.send_act(act, &record).await?;
        if matches!(answer, Err(Refusal::BelowUsed { .. })) {
            // Some of what is held may be overdue.
            let books = self.books();
            books
                .free_overdue(self.name(), books.store.deadline())
                .await?;
            answer = self.send_act(act, &record).await?;
        }
        let replayed = match answer {
            Ok(replayed) => replayed,
            Err(why) => return Ok(Outcome::Refused(why)),
        };
        let status = self.status().await.map_err(|cause| {
            Error::OutcomeUnknown(format!(
                "it was done, but reading the result failed: {cause}"
            ))
        })?;
        Ok(Outcome::Accepted(Applied { status, replayed }))
    }

    /// Whether it was a replay, or why it was refused.
    async fn send_act(&self, act: &Act, record: &[u8]) -> Result<Result<bool, Refusal>> {
        let (books, name) = (self.books(), self.name());
        // A creation is the journal's first entry. If it replaces a campaign that Redis lost, the
        // next call's witness says so.
        let (script, witness, needs) = match act.kind {
            Kind::Create => (&CREATE, Witness::Given(None), Needs::Persistence),
            _ => (&ADMIN, Witness::Own, Needs::Nothing),
        };
        let request = Request {
            script,
            witness,
            own: &[&format::double(act.revision)[..], record].concat(),
            deadline: books.store.deadline(),
        };
        let finish = |call: &mut Call| _ = call.needs(needs).arg(&act.terms).arg(&act.field);
        let opened = books.open(name, request, finish).await?;
        let mut answer = Bytes(&opened.reply);
        match answer.byte()? {
            b'D' => Ok(Ok(false)),
            b'P' => Ok(Ok(true)),
            b'N' => Ok(Err(match answer.refusal()? {
                Refusal::LimitReached { limit, left: used } => Refusal::BelowUsed { limit, used },
                other => other,
            })),
            b'I' => Err(Error::Invalid(String::from_utf8_lossy(answer.0).into())),
            b'!' => Err(Error::Conflict(match act.field.strip_prefix('t') {
                Some(id) => format!("the top-up {id:?} already exists, with other changes"),
                None => format!("the campaign {name:?} already exists, with another definition"),
            })),
            _ => Err(format::damaged()),
        }
    }
}
