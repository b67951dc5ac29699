//! One fetch for many callers.
//!
//! Of all the callers in all processes that want one key, one runs its loader, and the rest get the
//! value by push. Start with [`Flight`].
//!
//! A call goes through three layers, and most stop at the first:
//!
//! 1. `read` looks the value up. Callers who arrive together share one read.
//! 2. On a miss, the callers of one process join one `round`, a task that speaks for them all.
//! 3. The round is a `claim`ant: it asks Redis to lead, and otherwise waits for a push. A `remote`
//!    caller is a claimant too, under an id of its own.
//!
//! `change.lua` alone decides who leads, and when to give up.

mod caller;
mod change;
mod claim;
mod failure;
mod handle;
mod named;
mod pushes;
mod read;
mod remote;
mod round;
mod settings;
mod value;

#[doc(no_inline)]
pub use bytes::Bytes;
pub use failure::{LoadError, permanent};
pub use handle::Flight;
pub(crate) use named::Flights;
pub use remote::{Claim, Lead, RemoteClaim};
pub use value::{Loaded, MAX_VALUE_BYTES, Value};
