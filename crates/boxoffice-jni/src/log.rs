//! Sends the library's log to Java, among the answers.

use std::io::{self, Write};
use std::sync::Arc;

use tracing::{Dispatch, Level, Metadata};
use tracing_subscriber::fmt::MakeWriter;

use crate::frame;
use crate::outbox::Outbox;

pub(crate) fn to(outbox: &Arc<Outbox>) -> Dispatch {
    // Java's logger adds the time and the level.
    tracing_subscriber::fmt()
        .without_time()
        .with_level(false)
        .with_target(false)
        .with_ansi(false)
        .with_writer(Log(Arc::clone(outbox)))
        .into()
}

struct Log(Arc<Outbox>);

impl<'a> MakeWriter<'a> for Log {
    type Writer = Line<'a>;

    fn make_writer(&'a self) -> Line<'a> {
        Line(&self.0, Level::INFO)
    }

    fn make_writer_for(&'a self, event: &Metadata<'_>) -> Line<'a> {
        Line(&self.0, *event.level())
    }
}

/// Takes one event, which the formatter writes in one piece.
struct Line<'a>(&'a Outbox, Level);

impl Write for Line<'_> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let Self(outbox, level) = self;
        outbox.send(|batch| frame::write(batch, frame::LOG, 0, level.as_str(), text.trim_ascii()));
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
