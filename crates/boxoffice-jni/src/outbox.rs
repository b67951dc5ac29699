//! The answers that Java has yet to take, in batches.

use std::collections::VecDeque;

use boxoffice_wire::Answer;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::frame;

/// A batch takes no more answers once it has this much.
const BATCH_BYTES: usize = 1 << 20;
/// A new batch has room for a few answers.
const FIRST_BYTES: usize = 512;

#[derive(Default)]
pub(crate) struct Outbox {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    batches: VecDeque<Vec<u8>>,
    has_ended: bool,
}

impl Outbox {
    pub(crate) fn answer(&self, number: i64, answer: &Answer<Vec<u8>>) {
        self.send(|batch| frame::write_answer(batch, number, answer));
    }

    /// Adds to the latest batch. If it adds nothing, Java still comes to look.
    pub(crate) fn send(&self, write: impl FnOnce(&mut Vec<u8>)) {
        let batches = &mut self.state.lock().batches;
        match batches.back_mut() {
            Some(batch) if batch.len() < BATCH_BYTES => write(batch),
            _ => {
                let mut batch = Vec::with_capacity(FIRST_BYTES);
                write(&mut batch);
                batches.push_back(batch);
                self.changed.notify_one();
            }
        }
    }

    pub(crate) fn end(&self) {
        self.state.lock().has_ended = true;
        self.changed.notify_one();
    }

    /// Waits for the oldest batch. `None` follows the last.
    pub(crate) async fn next(&self) -> Option<Vec<u8>> {
        // Whoever asks runs the tasks, and a backlog of answers must not keep leases waiting.
        if !self.state.lock().batches.is_empty() {
            tokio::task::yield_now().await;
        }
        loop {
            {
                let mut state = self.state.lock();
                if state.has_ended || !state.batches.is_empty() {
                    return state.batches.pop_front();
                }
            }
            self.changed.notified().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_run_before_a_batch_that_was_waiting_is_taken() {
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        let (runtime, outbox) = (runtime.unwrap(), Outbox::default());
        outbox.send(|batch| batch.push(1));
        let renewal = runtime.spawn(async {});
        assert_eq!(runtime.block_on(outbox.next()), Some(vec![1]));
        assert!(renewal.is_finished());
    }
}
