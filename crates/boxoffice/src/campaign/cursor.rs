//! A place in a journal, which can prove that the history before it still stands.

use std::fmt;
use std::str::FromStr;

use crc16::{State, XMODEM};

use crate::{Error, Result};

/// Names one entry for all time. Its imprint, the time and a random number, is shared by the entries
/// that one script wrote, and tells them from any that take their place after a loss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Mark {
    pub(super) seq: u64,
    pub(super) imprint: [u8; 12],
}

impl Mark {
    /// Without its date, an entry is older than any suspension, so that missing it causes none.
    pub(super) fn dated_if(mut self, keeps_date: bool) -> Self {
        if !keeps_date {
            self.imprint[..6].fill(0);
        }
        self
    }

    /// Whether its nonce ends as those of one campaign do.
    pub(super) fn has_seal(self, seal: [u8; 2]) -> bool {
        self.imprint.ends_with(&seal)
    }
}

/// A digest of a campaign's namespace and name.
pub(super) type Owner = [u8; 4];

/// The place in a journal after one entry. Store it as text: it prints and parses.
///
/// A cursor that came from a journal remembers the entry, so reading on from it notices if Redis
/// has lost that history. One made from a bare sequence number cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cursor {
    seq: u64,
    /// The entry's imprint, and whose journal it is in.
    proof: Option<([u8; 12], Owner)>,
}

impl Cursor {
    /// Before the first entry.
    pub const START: Self = Self::after(0);

    /// After the entry with this sequence number.
    pub const fn after(seq: u64) -> Self {
        Self { seq, proof: None }
    }

    /// The sequence number of the entry before it.
    pub fn seq(self) -> u64 {
        self.seq
    }

    pub(super) fn of(owner: Owner, mark: Mark) -> Self {
        Self {
            seq: mark.seq,
            proof: Some((mark.imprint, owner)),
        }
    }

    /// A cursor of another campaign would look like lost history, and suspend this one.
    pub(super) fn mark_in(self, campaign: Owner) -> Result<Option<Mark>> {
        match self.proof {
            Some((_, owner)) if owner != campaign => Err(Error::Invalid(
                "the cursor is from another campaign, or another namespace".into(),
            )),
            proof => Ok(proof.map(|(imprint, _)| Mark {
                seq: self.seq,
                imprint,
            })),
        }
    }
}

impl fmt::Display for Cursor {
    /// Ends with a checksum, so that a slip in copying is bad input and not lost history.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((imprint, owner)) = self.proof else {
            return write!(f, "{}", self.seq);
        };
        let mut proof = [0; 16];
        proof[..12].copy_from_slice(&imprint);
        proof[12..].copy_from_slice(&owner);
        let text = format!("{}-{:032x}", self.seq, u128::from_be_bytes(proof));
        write!(
            f,
            "{text}{:04x}",
            State::<XMODEM>::calculate(text.as_bytes())
        )
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let Some((seq, proof)) = text.split_once('-') else {
                return text.parse().ok().map(Self::after);
            };
            let proof = u128::from_str_radix(proof.get(..32)?, 16).ok()?;
            let [imprint @ .., a, b, c, d] = proof.to_be_bytes();
            let seq = seq.parse().ok()?;
            let cursor = Self::of([a, b, c, d], Mark { seq, imprint });
            (cursor.to_string() == text).then_some(cursor)
        };
        parse().ok_or_else(|| {
            Error::Invalid("a cursor is a sequence number, or text that a journal gave".into())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_slip_in_one_character_makes_another_proof() {
        let imprint = *b"twelve bytes";
        let cursor = Cursor::of(*b"sale", Mark { seq: 4711, imprint });
        let text = cursor.to_string();
        assert_eq!(text.parse(), Ok(cursor));
        for at in 0..text.len() {
            for digit in "0123456789abcdef".chars() {
                let slip = format!("{}{digit}{}", &text[..at], &text[at + 1..]);
                assert!(slip == text || slip.parse::<Cursor>().is_err(), "{slip}");
            }
        }
    }
}
