//! The hash slots of a Cluster.

use std::sync::LazyLock;

use crc16::{State, XMODEM};

const SLOTS: u16 = 16_384;

/// Keys that one script may touch together. Outside a Cluster, that is all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Slot(pub(super) u16);

impl Slot {
    pub(super) fn of_tag(tag: &str) -> Self {
        Self(State::<XMODEM>::calculate(tag.as_bytes()) % SLOTS)
    }

    /// Redis hashes what is between a key's first braces, or else all of it.
    pub(super) fn of_key(key: &str) -> Self {
        let tag = key
            .split_once('{')
            .and_then(|(_, rest)| rest.split_once('}'));
        Self::of_tag(
            tag.map(|(tag, _)| tag)
                .filter(|tag| !tag.is_empty())
                .unwrap_or(key),
        )
    }

    /// The lowest number that hashes to this slot.
    pub(super) fn lowest_tag(self) -> u32 {
        static LOWEST: LazyLock<Vec<u32>> = LazyLock::new(|| {
            let mut lowest = vec![0; SLOTS.into()];
            // The first 110,000 numbers hash to every slot between them.
            for number in (0..110_000_u32).rev() {
                lowest[usize::from(Slot::of_tag(&number.to_string()).0)] = number;
            }
            lowest
        });
        LOWEST[usize::from(self.0)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_those_of_redis() {
        assert_eq!(Slot::of_key("foo"), Slot(12_182));
        assert_eq!(Slot::of_key("a{foo}{b}"), Slot(12_182));
        assert_eq!(Slot::of_key("a{}{foo}"), Slot::of_tag("a{}{foo}"));
    }

    #[test]
    fn every_slot_has_a_tag() {
        for slot in (0..SLOTS).map(Slot) {
            assert_eq!(Slot::of_tag(&slot.lowest_tag().to_string()), slot);
        }
    }
}
