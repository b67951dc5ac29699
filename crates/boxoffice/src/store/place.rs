//! Where a named thing's keys are: `namespace:kind:{name}:suffix`.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use super::call::Joined;
use super::slot::Slot;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    prefix: String,
    slot: Slot,
}

impl Place {
    pub(super) fn new(namespace: &str, kind: &str, name: &str, is_sharded: bool) -> Self {
        let tag = escape(name);
        let slot = if is_sharded {
            Slot::of_tag(&tag)
        } else {
            Slot(0)
        };
        Self {
            prefix: [namespace, ":", kind, ":{", &tag, "}:"].concat(),
            slot,
        }
    }

    pub(crate) fn key(&self, suffix: &str) -> String {
        [&self.prefix, suffix].concat()
    }

    /// The same key, to be written straight into a command.
    pub(crate) fn key_arg<'a>(&'a self, suffix: &'a str) -> Joined<'a> {
        Joined(self.prefix.as_bytes(), suffix.as_bytes())
    }

    pub(crate) fn slot(&self) -> Slot {
        self.slot
    }
}

/// A name is a hash tag, so it can have no braces of its own.
fn escape(name: &str) -> Cow<'_, str> {
    if !name.contains(['%', '{', '}']) {
        return name.into();
    }
    let escaped = name.replace('%', "%25");
    escaped.replace('{', "%7B").replace('}', "%7D").into()
}

pub(super) fn name_in(key: &str) -> Option<String> {
    let (tag, _) = key.split_once('{')?.1.split_once('}')?;
    Some(percent_decode_str(tag).decode_utf8().ok()?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_can_be_read_back_from_its_key() {
        for name in ["seats:42", "}{", "{a}", "%7B", "100%", "周五 场", "*"] {
            let key = Place::new("ns", "lock", name, true).key("queue");
            assert_eq!(name_in(&key).as_deref(), Some(name));
        }
    }

    #[test]
    fn a_place_is_in_the_slot_of_its_name() {
        assert_eq!(Place::new("ns", "lock", "foo", true).slot(), Slot(12_182));
    }
}
