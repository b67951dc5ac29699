//! The set of the names that campaigns have had, from which they are listed.

use tokio::time::Instant;

use super::scripts;
use super::terms::Keys;
use crate::Result;
use crate::store::{Call, Store};

fn call(store: &Store, verb: &str) -> Call {
    let place = store.place("index", Keys::KIND);
    let key = [place.key("names")];
    let mut call = Call::new(&scripts::NAMES, place.slot(), key.iter());
    // Adding a name twice is harmless, so the outcome is never in doubt.
    call.read_only().arg(verb);
    call
}

/// A walk of the keys is not repeated, so a new campaign's name must survive a failover.
pub(super) async fn add_new(store: &Store, name: &str, deadline: Instant) -> Result<()> {
    let mut call = call(store, "add");
    call.replicated().arg(name);
    store.run(call, deadline).await.map(drop)
}

pub(super) async fn add(store: &Store, names: &[&str], deadline: Instant) -> Result<()> {
    for names in names.chunks(1_000) {
        let mut call = call(store, "add");
        call.arg(names);
        store.run(call, deadline).await?;
    }
    Ok(())
}

/// Nobody waits for this, since the set may be on another shard than the campaign.
pub(super) fn add_soon(store: &Store, name: &str) {
    let (own, name, work) = (store.clone(), name.to_owned(), store.tasks().unflushed());
    store.tasks().spawn(async move {
        let _ = add(&own, &[&name], own.deadline()).await;
        drop(work);
    });
}

pub(super) async fn all(store: &Store) -> Result<Vec<String>> {
    let reply = store.run(call(store, "list"), store.deadline()).await?;
    reply.parse()
}
