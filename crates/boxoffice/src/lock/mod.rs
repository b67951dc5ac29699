//! Fair locks that never poll: exclusive, shared, semaphores, several at once, and elections.
//!
//! ```no_run
//! # async fn book_seat(_fence: i64) {}
//! # async fn example(client: boxoffice::Client) -> boxoffice::Result<()> {
//! let guard = client.lock("seats:42").acquire().await?;
//! book_seat(guard.fence()).await;
//! guard.release().await?;
//! # Ok(()) }
//! ```
//!
//! # How it works
//!
//! Every lock is one queue of *turns* in Redis. A turn has a weight and names a capacity, and the
//! longest prefix of the queue that fits holds the lock. An exclusive turn weighs everything, a
//! shared one weighs one, and a semaphore's weighs its permits. When a turn leaves, the same script
//! pushes the grant to the processes of the turns that now fit, which start without asking.
//!
//! Callers in one process that arrive within one *window* share a turn. Inside it, an exclusive
//! lock passes from caller to caller in memory.
//!
//! It is fair because a turn stops taking callers one window after it was opened, and turns are
//! served in the order that they reached Redis. Waiting and holding turns are renewed alike, so
//! however many die at one moment, they expire together.
//!
//! `turn` is one turn's state machine, `table` holds a client's turns, and `driver` connects those
//! to Redis through `script`, which says in what order the files of `lua/` are joined.

mod admin;
mod alarm;
mod alongside;
mod attempt;
mod driver;
mod election;
mod guard;
mod handle;
#[cfg(test)]
mod model;
mod profile;
mod protocol;
mod remote;
mod script;
mod status;
mod step;
mod table;
mod target;
mod turn;

pub use alongside::OldLock;
pub(crate) use driver::Locks;
pub use election::{Election, Leader};
pub use guard::Guard;
pub use handle::Lock;
pub use profile::Mode;
pub use remote::{Fences, RemoteAnswer, RemoteLease};
pub use status::{LockStatus, TurnStatus};
