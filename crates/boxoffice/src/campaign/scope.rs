//! What a limit applies to: whose orders, and in which period.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// The most tags that a campaign declares.
pub const MAX_TAGS: usize = 8;
const MAX_TAG_NAME: usize = 24;

/// An order's value for each of its tags, by the tag's name.
pub type Tags = BTreeMap<String, String>;

/// A stretch of the campaign's calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Period {
    /// From one full hour to the next.
    Hour,
    /// From midnight to midnight.
    Day,
    /// From Monday to Sunday.
    Week,
    /// From the first of a month to its last.
    Month,
}

impl Period {
    /// Every period.
    pub const ALL: [Self; 4] = [Self::Hour, Self::Day, Self::Week, Self::Month];

    /// Its name, such as `week`.
    pub fn name(self) -> &'static str {
        ["hour", "day", "week", "month"][self as usize]
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|period| period.name() == name)
    }
}

/// A tag's name, padded with zeros, so that a scope can be `Copy`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct TagName([u8; MAX_TAG_NAME]);

impl TagName {
    pub(super) fn new(name: &str) -> Result<Self> {
        let is_plain =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        let starts_well = name.starts_with(|c: char| c.is_ascii_lowercase());
        if !starts_well || name.len() > MAX_TAG_NAME || !name.bytes().all(is_plain) {
            return Err(Error::Invalid(format!(
                "{name:.64?} cannot name a tag: a name has up to {MAX_TAG_NAME} small letters, \
                 digits and _, and starts with a letter"
            )));
        }
        let last_word = name.rsplit('_').next().unwrap_or_default();
        if ["total", "order", "subject"].contains(&name) || Period::named(last_word).is_some() {
            return Err(Error::Invalid(format!(
                "{name:?} cannot name a tag, because it reads as another scope"
            )));
        }
        let mut padded = [0; MAX_TAG_NAME];
        padded[..name.len()].copy_from_slice(name.as_bytes());
        Ok(Self(padded))
    }

    fn as_str(&self) -> &str {
        let padded = str::from_utf8(&self.0).unwrap_or_default();
        padded.trim_end_matches('\0')
    }
}

/// Whose orders a scope counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Owner {
    Campaign,
    Subject,
    Tag(TagName),
    Order,
}

/// What a limit applies to. It prints as it parses: `total`, `order`, a period such as `week`,
/// `subject`, a tag's name, or one of the last two with a period, as in `cinema_day`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scope {
    pub(super) owner: Owner,
    pub(super) period: Option<Period>,
}

impl Scope {
    /// The whole campaign.
    pub const TOTAL: Self = Self::of(Owner::Campaign, None);
    /// Each day.
    pub const DAY: Self = Self::of(Owner::Campaign, Some(Period::Day));
    /// Each subject.
    pub const SUBJECT: Self = Self::of(Owner::Subject, None);
    /// Each subject on each day.
    pub const SUBJECT_DAY: Self = Self::of(Owner::Subject, Some(Period::Day));
    /// Each order.
    pub const ORDER: Self = Self::of(Owner::Order, None);

    /// The scopes that every campaign has, in the order in which format 1 numbers them.
    pub(super) const PACKED: [Self; 5] = [
        Self::TOTAL,
        Self::DAY,
        Self::SUBJECT,
        Self::SUBJECT_DAY,
        Self::ORDER,
    ];

    pub(super) const fn of(owner: Owner, period: Option<Period>) -> Self {
        Self { owner, period }
    }

    /// The tag for each of whose values it counts, if there is one.
    pub fn tag(&self) -> Option<&str> {
        match &self.owner {
            Owner::Tag(name) => Some(name.as_str()),
            _ => None,
        }
    }

    /// Whether it counts for each subject.
    pub fn is_for_each_subject(self) -> bool {
        self.owner == Owner::Subject
    }

    /// The period after which it starts again, if it does.
    pub fn period(self) -> Option<Period> {
        self.period
    }

    /// Whose tally an order is charged to: its subject or its value for the tag, or else the empty
    /// name. It is `None` if the order lacks the tag.
    pub(super) fn owner_in<'a>(self, subject: Option<&'a str>, tags: &'a Tags) -> Option<&'a str> {
        match &self.owner {
            Owner::Subject => Some(subject.unwrap_or_default()),
            Owner::Tag(name) => tags.get(name.as_str()).map(String::as_str),
            Owner::Campaign | Owner::Order => Some(""),
        }
    }

    pub(super) fn is_packed(self) -> bool {
        Self::PACKED.contains(&self)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owner = match &self.owner {
            Owner::Campaign => return f.pad(self.period.map_or("total", Period::name)),
            Owner::Subject => "subject",
            Owner::Tag(name) => name.as_str(),
            Owner::Order => "order",
        };
        match self.period {
            Some(period) => f.pad(&[owner, period.name()].join("_")),
            None => f.pad(owner),
        }
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Scope {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "total" => return Ok(Self::TOTAL),
            "order" => return Ok(Self::ORDER),
            _ if Period::named(text).is_some() => {
                return Ok(Self::of(Owner::Campaign, Period::named(text)));
            }
            _ => {}
        }
        let with_period = |(owner, last)| Some((owner, Some(Period::named(last)?)));
        let split = text.rsplit_once('_').and_then(with_period);
        let (owner, period) = match split.unwrap_or((text, None)) {
            ("subject", period) => (Owner::Subject, period),
            (tag, period) => (Owner::Tag(TagName::new(tag)?), period),
        };
        Ok(Self::of(owner, period))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_scope_has_one_spelling(text in "(total|order|subject|day|week|a|b1|_){1,5}") {
            if let Ok(scope) = text.parse::<Scope>() {
                prop_assert_eq!(scope.to_string(), text);
            }
        }
    }

    #[test]
    fn no_tag_can_be_taken_for_another_scope() {
        for name in ["day", "subject", "show_day", "Show", "1st", "", "影院"] {
            assert!(TagName::new(name).is_err(), "{name}");
        }
        assert!("total_day".parse::<Scope>().is_err());
        assert_eq!(
            "pay_way_week".parse::<Scope>().unwrap().tag(),
            Some("pay_way")
        );
    }
}
