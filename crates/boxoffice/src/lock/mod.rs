//! A fair lock that never polls.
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
//! Callers in one process that arrive within one *window* share a *turn*, and Redis queues turns.
//! Inside a turn the lock passes from caller to caller in memory. When the turn is empty, one
//! script removes it and pushes the grant to the next turn's process, which starts without asking.
//!
//! It is fair because a turn stops taking callers one window after it was opened, and turns are
//! served in the order that they reached Redis. Waiting and holding turns are renewed alike, so
//! however many die at one moment, they expire together.

mod admin;
mod alarm;
mod driver;
mod guard;
mod handle;
mod keys;
#[cfg(test)]
mod model;
mod remote;
mod table;
mod turn;
mod wire;

pub use admin::{LockStatus, TurnStatus};
pub(crate) use driver::Locks;
pub use guard::Guard;
pub use handle::Lock;
pub use remote::{RemoteAnswer, RemoteLease};
