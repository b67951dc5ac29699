//! Sends the requests that wait in a lane as one script call, and hands out the replies.
//!
//! That usually takes one round. A request goes into another if its campaign's terms had changed,
//! if its keys turn out to be in another slot, or if Redis turned the call away for lack of memory.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures_util::future::join_all;
use smallvec::SmallVec;
use tokio::time::Instant;

use super::answer::{Answer, Answers};
use super::arguments::{Arguments, Intent};
use super::book::Books;
use super::cursor::Mark;
use super::format::{self, Bytes};
use super::request::{Lane, Member, Reply, Request, Series};
use super::terms::Terms;
use crate::batch::Combine;
use crate::store::{Needs, is_out_of_memory};
use crate::{Error, Result};

/// A request, and where its reply goes.
type Waiting = (usize, Request);
type Pages = SmallVec<[usize; 2]>;

/// What is known of one campaign in a round, and its page once it has one.
struct Shelved {
    known: Result<(Arc<Terms>, Option<Mark>)>,
    page: Option<usize>,
}

/// The requests of one batch, on their way to being answered.
struct Errand<'a> {
    books: &'a Books,
    intent: Intent,
    deadline: Instant,
    replies: Vec<Result<Reply>>,
    /// Redis turned a round away because it is full. What needs no memory is tried again, and the
    /// rest fails with this.
    turned_away: Option<Error>,
}

/// Where a request stands in a round.
enum Admission {
    In(Pages),
    NextRound,
    /// An earlier request of its series must wait.
    Halted,
    Failed(Error),
}

impl Combine for Books {
    type Lane = Lane;
    type Request = Request;
    type Reply = Reply;

    const NAME: &'static str = "campaign";
    /// With as many expiries, this keeps a script to a few milliseconds, and each of its commands
    /// under the 3,999 arguments that some managed servers allow.
    const MAX_WEIGHT: usize = 256;

    fn weight(request: &Request) -> usize {
        request.members.len()
    }

    fn shard(&self, lane: &Lane) -> usize {
        self.store.shard_index(lane.slot)
    }

    async fn send(
        &self,
        lane: &Lane,
        requests: Vec<Request>,
        deadline: Instant,
    ) -> Result<Vec<Result<Reply>>> {
        let unanswered = || Err(Error::OutcomeUnknown(String::new()));
        let mut errand = Errand {
            books: self,
            intent: if lane.only_reads {
                Intent::Look
            } else {
                Intent::Write
            },
            deadline,
            replies: requests.iter().map(|_| unanswered()).collect(),
            turned_away: None,
        };
        let mut waiting: Vec<_> = requests.into_iter().enumerate().collect();
        put_alike_together(&mut waiting);
        loop {
            waiting = errand.round(waiting).await;
            if waiting.is_empty() {
                return Ok(errand.replies);
            } else if Instant::now() >= deadline {
                let late = Error::NotApplied("the time ran out before it could be decided".into());
                (waiting.iter()).for_each(|it| errand.fail(it, late.clone()));
                return Ok(errand.replies);
            }
        }
    }
}

/// The script takes a run of like operations faster than a mix, so each campaign's new orders go
/// together, after the urgent operations. Each of the two kinds keeps its order. So does all of a
/// batch that meets an order twice, or has linked operations.
fn put_alike_together(waiting: &mut [Waiting]) {
    fn kind((_, request): &Waiting) -> (bool, &str) {
        let goes_first = request.series.is_none() && request.is_urgent();
        (!goes_first, &request.members[0].campaign)
    }
    if waiting.is_sorted_by_key(kind) {
        return;
    }
    let mut seen = HashSet::default();
    let is_free = waiting.iter().all(|(_, request)| {
        !request.is_together && seen.insert(request.members[0].operation.order_id())
    });
    if is_free {
        drop(seen);
        waiting.sort_by(|a, b| kind(a).cmp(&kind(b)));
    }
}

impl Errand<'_> {
    fn fail(&mut self, (position, request): &Waiting, failure: Error) {
        self.replies[*position] = Err(request.stakes().judge(failure));
    }

    /// Returns the requests that need another round.
    async fn round(&mut self, waiting: Vec<Waiting>) -> Vec<Waiting> {
        let mut shelf = self.shelve(&waiting).await;
        let mut arguments = Arguments::new(self.intent, self.books.sender);
        if self.turned_away.is_some() {
            arguments.warn_of_full_memory();
        }
        let admissions: Vec<_> = (waiting.iter())
            .map(|(_, request)| self.admit(request, &mut shelf, &mut arguments))
            .collect();
        let result = match arguments.pages.is_empty() {
            true => Err(format::damaged()),
            false => self.run(&arguments).await,
        };
        drop(arguments);
        let is_newly_full = self.turned_away.is_none()
            && waiting.len() > 1
            && result.as_ref().is_err_and(is_out_of_memory);
        if is_newly_full {
            self.turned_away = result.err();
            return waiting;
        }
        self.hand_out(waiting.into_iter().zip(admissions), &result)
    }

    /// The terms of every campaign that the requests name.
    async fn shelve(&self, waiting: &[Waiting]) -> HashMap<Arc<str>, Shelved> {
        let (mut shelf, mut unread) = (HashMap::default(), Vec::new());
        let members = waiting.iter().flat_map(|(_, request)| &request.members);
        for Member { campaign, .. } in members {
            if !shelf.contains_key(campaign) {
                let known = self.books.recall(campaign);
                unread.extend(known.is_none().then_some(campaign));
                let known = known.ok_or_else(format::damaged);
                shelf.insert(Arc::clone(campaign), Shelved { known, page: None });
            }
        }
        if !unread.is_empty() {
            let reads = unread
                .iter()
                .map(|name| self.books.learn_for(Needs::NoEviction, name, self.deadline));
            for (name, known) in unread.iter().zip(join_all(reads).await) {
                shelf.insert(Arc::clone(name), Shelved { known, page: None });
            }
        }
        shelf
    }

    /// Puts a request into the arguments, if it can be there.
    fn admit<'a>(
        &self,
        request: &'a Request,
        shelf: &mut HashMap<Arc<str>, Shelved>,
        arguments: &mut Arguments<'a>,
    ) -> Admission {
        if request.series.as_ref().is_some_and(Series::is_halted) {
            return Admission::Halted;
        } else if let Err(apart) = self.check_group(request, shelf) {
            return Admission::Failed(apart);
        }
        let mut pages = Pages::new();
        for Member { campaign, .. } in &request.members {
            let Some(Shelved { known, page }) = shelf.get_mut(campaign) else {
                return Admission::NextRound;
            };
            let (terms, witness) = match known {
                Ok(known) => known,
                Err(failure) => return Admission::Failed(failure.clone()),
            };
            if (arguments.pages.first())
                .is_some_and(|first| first.terms.keys.slot != terms.keys.slot)
            {
                return Admission::NextRound;
            }
            let add = || arguments.add_book(Arc::clone(campaign), Arc::clone(terms), *witness);
            pages.push(*page.get_or_insert_with(add));
        }
        arguments.add(request, &pages);
        Admission::In(pages)
    }

    /// The group is required on every topology, so that a laptop behaves as a Cluster does.
    fn check_group(&self, request: &Request, shelf: &HashMap<Arc<str>, Shelved>) -> Result<()> {
        for pair in request.members.windows(2) {
            let [a, b] = [&pair[0].campaign, &pair[1].campaign];
            let terms = |name| {
                shelf[name]
                    .known
                    .as_ref()
                    .map(|it| &it.0)
                    .map_err(Error::clone)
            };
            let (ours, theirs) = (terms(a)?, terms(b)?);
            let group = &ours.definition().group;
            if a != b && (group.is_none() || *group != theirs.definition().group) {
                // They may have been purged and made anew since their terms were read.
                self.books.distrust(a, ours);
                self.books.distrust(b, theirs);
                return Err(Error::Invalid(format!(
                    "the campaigns {a:?} and {b:?} were not created in one group, so they cannot \
                     be changed together"
                )));
            }
        }
        Ok(())
    }

    async fn run(&self, arguments: &Arguments<'_>) -> Result<Answers> {
        let (books, slot) = (self.books, arguments.pages[0].terms.keys.slot);
        let (reply, is_replicated) = if self.intent == Intent::Look {
            Box::pin(books.run_reading(slot, || arguments.call(), self.deadline)).await?
        } else {
            let mut call = arguments.call();
            call.replicated();
            (books.store.run(call, self.deadline).await?, true)
        };
        let mut parts: Vec<Vec<u8>> = reply.parse()?;
        let mut opened = SmallVec::new();
        for (page, head) in arguments.pages.iter().zip(arguments.heads(&parts)?) {
            let is_lost = head.as_ref().is_none_or(|(_, is_lost)| *is_lost);
            // A look suspends nothing, so it leaves a lost witness for a write to find.
            if let Some((head, _)) = &head
                && is_replicated
                && !(is_lost && self.intent == Intent::Look)
            {
                books.remember(&page.name, page.witness, head);
            }
            if is_lost {
                books.distrust(&page.name, &page.terms);
            }
            let now = head.map(|(head, _)| head.clock).unwrap_or_default();
            opened.push((Arc::clone(&page.terms), now));
        }
        let bytes = parts.swap_remove(0);
        Ok(Answers { bytes, opened })
    }

    fn hand_out(
        &mut self,
        admitted: impl Iterator<Item = (Waiting, Admission)>,
        result: &Result<Answers>,
    ) -> Vec<Waiting> {
        let mut bytes = Bytes(result.as_ref().map_or(&[], |answers| &answers.bytes));
        let was_resent = bytes.byte() == Ok(b'1');
        let mut again = Vec::new();
        for ((position, mut request), admission) in admitted {
            let (pages, answers) = match (&admission, result) {
                (Admission::In(pages), Ok(answers)) => (pages, answers),
                (Admission::NextRound, _) => {
                    again.push((position, request));
                    continue;
                }
                (Admission::Halted, _) => {
                    self.replies[position] = Ok(Reply::Later(Box::new(request)));
                    continue;
                }
                (Admission::Failed(failure), _) | (_, Err(failure)) => {
                    self.fail(&(position, request), failure.clone());
                    continue;
                }
            };
            if was_resent {
                request.put_in_doubt();
            }
            match answers.take(request, pages, &mut bytes) {
                Answer::Given(reply) => self.replies[position] = reply,
                Answer::Wait(request) => {
                    request.series.iter().for_each(Series::halt);
                    self.replies[position] = Ok(Reply::Later(Box::new(request)));
                }
                Answer::Stale(request) => again.push((position, request)),
                Answer::NoMemory(request) => {
                    let failure = self.turned_away.clone().unwrap_or_else(format::damaged);
                    self.fail(&(position, request), failure);
                }
            }
        }
        again
    }
}
