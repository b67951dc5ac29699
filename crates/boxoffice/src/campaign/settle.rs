//! Frees overdue holds for a reader, when no order comes to do it.
//!
//! A read must not move the campaign's clock, since Redis's may be wrong for a moment. So the holds
//! are ended as of their own deadline, and not as of now.

use tokio::time::Instant;

use super::arguments::{Arguments, Intent};
use super::book::Books;
use super::reading::{Query, Reading};
use super::terms::Terms;
use crate::{Error, Result};

impl Books {
    /// Reads once the holds that are overdue have been freed.
    pub(super) async fn read_settled(
        &self,
        name: &str,
        query: impl Fn(&Terms) -> Query,
    ) -> Result<Reading> {
        let deadline = self.store.deadline();
        let reading = self.read(name, deadline, &query).await?;
        if reading.last_overdue.is_none() {
            return Ok(reading);
        }
        self.free(name, &reading, usize::MAX, deadline).await?;
        self.read(name, deadline, &query).await
    }

    /// Frees overdue holds with at most this many scripts.
    pub(super) async fn settle(&self, name: &str, steps: usize, deadline: Instant) -> Result<()> {
        let reading = self.read(name, deadline, |_| Query::of(Vec::new())).await?;
        self.free(name, &reading, steps, deadline).await
    }

    /// Frees the holds that a reading found overdue.
    pub(super) async fn free(
        &self,
        name: &str,
        reading: &Reading,
        steps: usize,
        deadline: Instant,
    ) -> Result<()> {
        let Some(due) = reading.last_overdue else {
            return Ok(());
        };
        let mut clock = reading.head.clock;
        for _ in 0..steps {
            if Instant::now() >= deadline {
                return Err(still_freeing());
            }
            let (terms, _) = self.terms(name, deadline).await?;
            let mut arguments = Arguments::new(Intent::Settle(due.max(clock)), self.sender);
            arguments.add_book(name.into(), terms.clone(), None);
            let mut call = arguments.call();
            call.read_only();
            let parts: Vec<Vec<u8>> = self.store.run(call, deadline).await?.parse()?;
            match arguments.heads(&parts)?.pop().flatten() {
                Some((head, _)) if !head.has_overdue_at(due) => break,
                Some((head, _)) => clock = head.clock,
                // Orders have moved the clock on, or the rules have changed.
                None => clock = self.learn(name, deadline).await?.0.clock,
            }
        }
        Ok(())
    }
}

pub(super) fn still_freeing() -> Error {
    Error::NotApplied("the time ran out while overdue holds were being freed".into())
}
