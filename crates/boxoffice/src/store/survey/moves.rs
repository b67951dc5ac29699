//! Which slots of a Cluster are on the move.
//!
//! To move a large key blocks its primary, whose replica may be promoted meanwhile. That replica
//! knows of no move, and would sell from a copy that the importer's older one then replaces. Only
//! the importer knows of it, so every primary is asked for its own line of the listing.

use std::collections::BTreeSet;
use std::time::Duration;

use super::listing::Member;
use crate::store::slot::Slot;

/// A primary that has been silent for longer is not merely blocked: `redis-cli` gives a move a minute.
const LONGEST_BLOCK: Duration = Duration::from_secs(60);

/// The primaries that answer, or may again in a moment.
pub(super) fn recent_primaries(members: &[Member]) -> impl Iterator<Item = &Member> {
    let now = members.iter().map(|member| member.heard).max();
    let is_gone = move |member: &Member| {
        member.has_failed && now.unwrap_or_default() - member.heard > LONGEST_BLOCK
    };
    (members.iter()).filter(move |member| member.is_primary && !is_gone(member))
}

/// `own_line` gives what a primary last said of itself, if that is known.
pub(super) fn moving_slots<'a>(
    members: &[Member],
    own_line: impl Fn(&Member) -> Option<&'a Member>,
) -> BTreeSet<Slot> {
    let mut moving = Vec::new();
    let mut silent = Vec::new();
    for listed in recent_primaries(members) {
        let Some(own) = own_line(listed) else {
            silent.push(listed);
            continue;
        };
        moving.extend(own.imports.iter().filter(|&&slot| !listed.serves(slot)));
        if own.ranges != listed.ranges {
            // It has finished an import, and the news has yet to spread.
            let is_outdated = |other: &&Member| other.id != own.id && other.epoch < own.epoch;
            let outdated = members.iter().filter(is_outdated);
            moving.extend(outdated.flat_map(slots).filter(|&slot| own.serves(slot)));
        }
    }

    // A large key blocks its importer too. If a deposed primary and another are both silent, the
    // first may be moving any slot of its successor, which has the highest epoch, to the second.
    if silent.len() > 1 && silent.iter().any(|m| m.has_failed && m.ranges.is_empty()) {
        let successor = recent_primaries(members).max_by_key(|member| member.epoch);
        moving.extend(successor.into_iter().flat_map(slots));
    }
    moving.into_iter().map(Slot).collect()
}

fn slots(member: &Member) -> impl Iterator<Item = u16> {
    member.ranges.iter().cloned().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::survey::listing::read;

    /// `b` has replaced `a`, which has been silent for ten seconds.
    const LISTING: &str = "a :1@1 master,fail - 0 90000 1 disconnected\n\
                           b :2@2 master - 0 100000 4 connected 0-2\n\
                           c :3@3 master - 0 99000 2 connected 3-5";

    fn moving(listing: &str, own_lines: &str) -> Vec<u16> {
        let own = read(own_lines, "", false);
        let own_line = |member: &Member| own.iter().find(|own| own.id == member.id);
        let slots = moving_slots(&read(listing, "", false), own_line);
        slots.into_iter().map(|Slot(slot)| slot).collect()
    }

    #[test]
    fn a_slot_moves_from_its_import_until_the_listing_has_its_new_owner() {
        let b = "b :2@2 myself,master - 0 0 4 connected 0-2";
        let with = |c| moving(LISTING, &format!("{b}\nc :3@3 myself,master - 0 0 {c}"));
        assert_eq!(with("2 connected 3-5"), [0; 0]);
        assert_eq!(with("2 connected 3-5 [1-<-a]"), [1]);
        assert_eq!(with("5 connected 1 3-5"), [1]);
        // An old claim to a slot that it has given away.
        assert_eq!(with("2 connected 1 3-5"), [0; 0]);
    }

    #[test]
    fn two_silent_primaries_may_be_moving_a_slot_for_a_minute() {
        let b = "b :2@2 myself,master - 0 0 4 connected 0-2";
        assert_eq!(moving(LISTING, b), [0, 1, 2]);
        assert_eq!(moving(&LISTING.replace("90000", "30000"), b), [0; 0]);
    }
}
