//! What finance does with a journal. Only `verify` needs Redis; the rest works on any entries.

mod replay;
mod statement;
mod verify;

pub use self::replay::{Discrepancy, Replay};
pub use self::statement::{Period, Statement};
pub use self::verify::Verification;
