//! Writes what callers ask and are told to standard output.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use boxoffice::Error;

use crate::clock::{Micros, now};
use crate::history::{Answer, Event, Record, Request};

/// A number that this process has not used before.
pub(super) fn serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(super) fn done_if(is_granted: bool) -> Answer {
    if is_granted {
        Answer::Done
    } else {
        Answer::Refused
    }
}

/// The records of one call. Each is in the file before the caller goes on, so a kill loses none.
pub(super) struct Recorder(u64);

impl Recorder {
    pub(super) fn ask(request: Request) -> Self {
        Self::begin(Event::Asked(request))
    }

    pub(super) fn ask_remotely(request: Request) -> Self {
        Self::begin(Event::AskedRemotely(request))
    }

    fn begin(asking: Event) -> Self {
        let call = Self(serial());
        call.write(now(), asking);
        call
    }

    pub(super) fn tell(&self, result: boxoffice::Result<Answer>) -> Answer {
        let answer = result.unwrap_or_else(|error| match error {
            Error::OutcomeUnknown(_) => Answer::Unknown,
            // A flight fails if three leaders in a row are lost.
            Error::NotApplied(_) | Error::LoadFailed(_) => Answer::NotApplied,
            error => Answer::Failed(error.to_string()),
        });
        self.write(now(), Event::Told(answer.clone()));
        answer
    }

    pub(super) fn write(&self, at: Micros, event: Event) {
        let record = Record {
            call: self.0,
            at,
            event,
        };
        let line = serde_json::to_string(&record).expect("a record is plain data") + "\n";
        std::io::stdout()
            .write_all(line.as_bytes())
            .expect("the record can be written");
    }
}
