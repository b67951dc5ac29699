//! The one rule for names and ids: any text, of a bounded length.

use crate::{Error, Result};

/// The longest name or id, in bytes of UTF-8.
pub const MAX_NAME_BYTES: usize = 256;

/// `what` says what the text is, as in "order id".
pub(crate) fn check(what: &str, text: &str) -> Result<()> {
    match text.len() {
        0 => Err(Error::Invalid(format!("the {what} is empty"))),
        1..=MAX_NAME_BYTES => Ok(()),
        length => Err(Error::Invalid(format!(
            "the {what} has {length} bytes, and the limit is {MAX_NAME_BYTES}"
        ))),
    }
}
