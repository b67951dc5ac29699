//! Sends one act of an operator to admin.lua.

use bytes::BufMut;
use tokio::time::Instant;

use super::book::opening;
use super::cursor::Mark;
use super::format::{self, Bytes, Rules};
use super::settle::still_freeing;
use super::terms::Terms;
use super::{Campaign, Doubt, Note, Refusal, Scope, Tags, scripts};
use crate::store::Call;
use crate::{Error, Result, name};

/// The value is the first byte of the act's record.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Kind {
    Edit = b'e',
    TopUp = b't',
    Allot = b'a',
    Pause = b'p',
    Resume = b'r',
    Close = b'z',
    ResetClock = b'k',
    Purge = b'x',
}

pub(super) struct Act<'a> {
    pub(super) kind: Kind,
    pub(super) by: &'a Note,
    /// The field of the book that remembers it.
    pub(super) field: String,
    pub(super) terms: Vec<u8>,
    pub(super) record: Vec<u8>,
    /// The rules that follow from it.
    pub(super) rules: &'a (dyn Fn(&Rules) -> Result<Rules> + Sync),
    /// The revision that an edit was made from.
    pub(super) revision: u64,
    /// The scope of an allotment.
    pub(super) scope: Option<Scope>,
    /// Whether it is listed among the campaign's acts. Only the first part of an allotment is.
    pub(super) is_listed: bool,
    pub(super) doubt: Doubt,
}

impl<'a> Act<'a> {
    /// An act that is known by this call alone. If a copy of a resume is delayed until after the
    /// next pause, it is then a replay.
    pub(super) fn once(kind: Kind, by: &'a Note) -> Self {
        Self {
            kind,
            by,
            field: format!("a{:016x}", rand::random::<u64>()),
            terms: Vec::new(),
            record: format::journalled(kind as u8, [&[], &[]], by),
            rules: &|rules| Ok(rules.clone()),
            revision: 0,
            scope: None,
            is_listed: true,
            doubt: Doubt::None,
        }
    }

    fn call(&self, known: (&Terms, Option<Mark>), next: &Rules, how: (Doubt, [u8; 3])) -> Call {
        let ((terms, witness), (doubt, sender)) = (known, how);
        let counts_anew = terms.rules.first_missed_by(next).is_some();
        let mut header = vec![self.kind as u8];
        header.extend(format::double(self.revision));
        header.extend([
            next.format(),
            counts_anew.into(),
            self.is_listed.into(),
            doubt as u8,
        ]);
        header.extend(sender);
        header.extend(format::digest(&[self.field.as_bytes(), &self.terms]));
        header.extend(&self.record);
        let mut own_terms = Vec::new();
        if let Some(scope) = self.scope {
            format::owner_and_suffix(scope, &mut own_terms);
            own_terms.put_uint_le(next.since(scope, &next.moment(terms.read_at)), 6);
        }
        own_terms.extend(&self.terms);
        let mut opening = opening(terms.seal(), witness, 1);
        // The plan of the next rules also ends with any period that only they count.
        opening.extend(
            self.scope
                .map_or(&terms.rules, |_| next)
                .plan(terms.read_at),
        );
        let mut call = Call::new(
            &scripts::ADMIN,
            terms.keys.slot,
            terms.keys.all().into_iter(),
        );
        (call.replicated()).arg((
            header,
            own_terms,
            next.encode(),
            opening,
            &terms.stored,
            &self.field,
        ));
        call
    }
}

impl Campaign {
    /// Whether it was a replay, or why it was refused.
    pub(super) async fn send_act(&self, act: &Act<'_>) -> Result<Result<bool, Refusal>> {
        let (books, name) = (self.books(), self.name());
        name::check("campaign name", name)?;
        act.by.check()?;
        let (deadline, mut doubt) = (books.store.deadline(), act.doubt);
        while Instant::now() < deadline {
            let attempt = async {
                let (terms, witness) = books.learn(name, deadline).await?;
                let next = (act.rules)(&terms.rules)?;
                let call = act.call((&terms, witness), &next, (doubt, books.sender));
                let parts: Vec<Vec<u8>> = books.store.run(call, deadline).await?.parse()?;
                Ok((terms, witness, next, parts))
            };
            let (terms, witness, next, parts) = attempt.await.map_err(|it| doubt.judge(it))?;
            let [answer, head] = parts.as_slice() else {
                // The rules have changed meanwhile, perhaps by an earlier copy of this call.
                doubt = doubt.or_retry(parts.concat() == b"1");
                continue;
            };
            books.remember(name, witness, &Bytes(head).head()?);
            let mut answer = Bytes(answer);
            return match answer.byte()? {
                b'W' => continue,
                b'D' => Ok(Ok(false)),
                b'P' => Ok(Ok(true)),
                b'N' => refusal(&mut answer, &terms.rules, &next).map(Err),
                b'I' => Err(Error::Invalid(String::from_utf8_lossy(answer.0).into())),
                _ => Err(Error::Conflict(format!(
                    "the top-up {:?} already exists, with other changes",
                    &act.field[1..]
                ))),
            };
        }
        Err(doubt.judge(still_freeing()))
    }
}

fn refusal(answer: &mut Bytes<'_>, rules: &Rules, next: &Rules) -> Result<Refusal> {
    let (reason, detail) = (answer.byte()?, answer.count()?);
    if let Some(scope) = rules
        .first_missed_by(next)
        .filter(|_| reason == format::NOT_COUNTED)
    {
        return Ok(Refusal::NotCounted { scope });
    }
    Ok(match rules.refusal(reason, detail, &Tags::new())? {
        Refusal::LimitReached { limit, left: used } => Refusal::BelowUsed { limit, used },
        other => other,
    })
}
