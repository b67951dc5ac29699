//! What a turn says of itself in Redis: how much of the lock it takes, and who it is.
//!
//! A *profile* has 40 bytes. Text that does not fit in it is stored apart, as a *note*.

use std::sync::Arc;

use bytes::{Buf, BufMut};

const PROFILE_SIZE: usize = 40;
/// A profile that is not all text has this much, then the weight, the capacity and a mark.
const SHORT_TEXT_SIZE: usize = 35;
/// The value is in the note. The scripts tell an election's watchers when such a turn leads.
const WITH_VALUE: u8 = 253;
const WITHOUT_NOTE: u8 = 254;
const WITH_NOTE: u8 = 255;
/// The weight and capacity of an exclusive turn, as in format.lua.
const EVERYTHING: u16 = 10_240;

/// How much of a lock a caller takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// All of it.
    Exclusive,
    /// It excludes only exclusive callers.
    Shared,
    /// Some permits of a semaphore.
    Permits {
        /// How many the caller takes.
        take: u32,
        /// How many there are, as this caller has it.
        of: u32,
    },
}

impl Mode {
    pub(super) fn weight_and_capacity(self) -> (u16, u16) {
        match self {
            Self::Exclusive => (EVERYTHING, EVERYTHING),
            Self::Shared => (1, EVERYTHING),
            Self::Permits { take, of } => (take as u16, of as u16),
        }
    }

    fn of(weight: u16, capacity: u16) -> Self {
        match (weight, capacity) {
            (EVERYTHING, _) => Self::Exclusive,
            (_, EVERYTHING) => Self::Shared,
            _ => Self::Permits {
                take: weight.into(),
                of: capacity.into(),
            },
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Profile {
    pub(super) mode: Mode,
    /// It has no control characters.
    pub(super) label: Option<Arc<str>>,
    /// What an election's candidate publishes.
    pub(super) value: Option<Arc<str>>,
}

impl Profile {
    pub(super) const PLAIN: Self = Self {
        mode: Mode::Exclusive,
        label: None,
        value: None,
    };

    /// Writes the profile and the note, each after its length.
    pub(super) fn pack(&self, owner: &str, out: &mut Vec<u8>) {
        out.put_u8(PROFILE_SIZE as u8);
        let start = out.len();
        out.put(owner.as_bytes());
        for (separator, text) in [(b' ', &self.label), (0, &self.value)] {
            if let Some(text) = text {
                out.put_u8(separator);
                out.put(text.as_bytes());
            }
        }
        let length = out.len() - start;
        if self.mode == Mode::Exclusive && self.value.is_none() && length <= PROFILE_SIZE {
            out.resize(start + PROFILE_SIZE, b' ');
            return out.put_u16_le(0);
        }
        let has_note = self.value.is_some() || length > SHORT_TEXT_SIZE;
        let note = Vec::from(if has_note { &out[start..] } else { &[] });
        let (weight, capacity) = self.mode.weight_and_capacity();
        out.resize(start + SHORT_TEXT_SIZE, b' ');
        out.put_u16_le(weight);
        out.put_u16_le(capacity);
        out.put_u8(match self.value {
            Some(_) => WITH_VALUE,
            None if has_note => WITH_NOTE,
            None => WITHOUT_NOTE,
        });
        out.put_u16_le(note.len() as u16);
        out.put(note.as_slice());
    }

    /// Returns the owner too.
    pub(super) fn unpack(profile: &[u8], note: &[u8]) -> (String, Self) {
        let (text, mode) = match profile.split_at_checked(SHORT_TEXT_SIZE) {
            Some((text, mut rest @ [_, _, _, _, WITH_VALUE..=WITH_NOTE])) => {
                (text, Mode::of(rest.get_u16_le(), rest.get_u16_le()))
            }
            _ => (profile, Mode::Exclusive),
        };
        let text = match note {
            [] => String::from_utf8_lossy(text.trim_ascii_end()),
            note => String::from_utf8_lossy(note),
        };
        let (who, value) = split(&text, '\0');
        let (owner, label) = split(who, ' ');
        (owner.into(), Self { mode, label, value })
    }
}

fn split(text: &str, separator: char) -> (&str, Option<Arc<str>>) {
    (text.split_once(separator)).map_or((text, None), |(head, tail)| (head, Some(tail.into())))
}

/// `host:pid`, with no space in it, and short enough for a profile.
pub(super) fn this_process() -> String {
    let pid = format!(":{}", std::process::id());
    let host = gethostname::gethostname().into_encoded_bytes();
    let host = host.into_iter().filter(u8::is_ascii_graphic);
    let host = host.take(PROFILE_SIZE - pid.len()).map(char::from);
    host.chain(pid.chars()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn modes() -> impl Strategy<Value = Mode> {
        let permits = (1..=10_000_u32, 1..=10_000_u32);
        prop_oneof![
            Just(Mode::Exclusive),
            Just(Mode::Shared),
            permits.prop_map(|(take, of)| Mode::Permits { take, of }),
        ]
    }

    proptest! {
        #[test]
        fn a_profile_reads_back_as_it_was_written(
            mode in modes(),
            owner in "[a-z-]{1,34}:[0-9]{1,5}",
            label in proptest::option::of("[ a-z座]{0,30}[a-z座]"),
            value in proptest::option::of("[ \0a-z座]{0,30}"),
        ) {
            let (label, value) = (label.map(Arc::from), value.map(Arc::from));
            let (written, mut packed) = (Profile { mode, label, value }, Vec::new());
            written.pack(&owner, &mut packed);
            let (profile, mut note) = packed[1..].split_at(PROFILE_SIZE);
            prop_assert_eq!(usize::from(note.get_u16_le()), note.len());
            let (read_owner, read) = Profile::unpack(profile, note);
            prop_assert_eq!(
                (read_owner, read.mode, read.label, read.value),
                (owner, written.mode, written.label, written.value)
            );
        }
    }
}
