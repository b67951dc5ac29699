//! Signs that a file does not mean what it seems to: ids that a spreadsheet has changed, and
//! amounts in the other unit. Booking from such a file would invent orders.

use anyhow::{Result, bail, ensure};
use boxoffice::campaign::{OrderRecord, OrderState};
use boxoffice_wire::Money;
use foldhash::HashMap;

use super::file::{Amounts, Layout, Listed};
use super::findings::{Difference, Kind, has_subject, rest};
use crate::sheet::cell;

const REMEDY: &str = "Get the file again, and import that column as text or do not save it from a \
                      spreadsheet. If it is right as it stands, say --trust-ids";

pub(super) struct Suspicions<'a> {
    layout: &'a Layout,
    money: &'a Money,
    /// Some row has the same amount as the campaign, so the unit is borne out.
    has_equal_amount: bool,
    /// The first row whose amount would be the campaign's in the other unit.
    scaled_line: Option<u64>,
    /// Some id has kept more digits than a spreadsheet would.
    has_long_id: bool,
}

impl<'a> Suspicions<'a> {
    pub(super) fn new(layout: &'a Layout, money: &'a Money) -> Self {
        Self {
            layout,
            money,
            has_equal_amount: false,
            scaled_line: None,
            has_long_id: false,
        }
    }

    /// Takes a row, with the campaign's order of that id.
    pub(super) fn weigh(
        &mut self,
        id: &str,
        listed: &Listed<'_>,
        order: Option<&OrderRecord>,
    ) -> Result<()> {
        if let Some((amount, _)) = order.map(rest).filter(|&(amount, _)| amount > 0) {
            let (less, more) = (amount.min(listed.amount), amount.max(listed.amount));
            if less == more {
                self.has_equal_amount = true;
            } else if less.saturating_mul(self.money.scale()) == more {
                self.scaled_line.get_or_insert(listed.line);
            }
        }
        if self.layout.trust_ids {
            return Ok(());
        }
        self.has_long_id |= cell::is_long_number(id) && !cell::looks_rounded(id);
        ensure!(
            order.is_some() || !cell::is_scientific(id),
            "a spreadsheet has rounded the order id to {id:?}. {REMEDY}"
        );
        for (tag, value) in listed.tags() {
            let original = order.and_then(|order| order.tags.get(tag));
            let is_mangled = match original {
                Some(original) if original == value => false,
                Some(original) if cell::manglings(original).contains(&cell::likeness(value)) => {
                    true
                }
                _ => cell::is_scientific(value),
            };
            ensure!(
                !is_mangled,
                "a spreadsheet has changed the {tag} to {value:?}. {REMEDY}"
            );
        }
        let is_known = |cell: &&str| order.is_some_and(|order| has_subject(order, cell));
        let Some(subject) = listed
            .subject
            .filter(|cell| !is_known(cell))
            .map(cell::plain)
        else {
            return Ok(());
        };
        ensure!(
            !cell::is_scientific(subject),
            "a spreadsheet has rounded the subject to {subject:?}. {REMEDY}"
        );
        if let Some(original) = order.and_then(|order| order.subject.as_deref()) {
            ensure!(
                subject.is_empty() || !cell::manglings(original).contains(&cell::likeness(subject)),
                "the subject {subject:?} looks like {original:?}, changed by a spreadsheet. \
                 {REMEDY}"
            );
        }
        Ok(())
    }

    /// Judges the whole file, given the campaign's orders that it does not list.
    pub(super) fn settle(
        &self,
        differences: &[Difference],
        unlisted: impl Iterator<Item = OrderRecord>,
        will_book: bool,
    ) -> Result<()> {
        let missing = differences.iter().filter(|it| it.kind == Kind::Missing);
        if !self.layout.trust_ids {
            let unknown = missing.clone().filter(|it| it.campaign.is_none());
            self.check_ids(unknown, unlisted, will_book)?;
        }
        self.check_unit(missing.count() > 0, will_book)
    }

    fn check_ids<'d>(
        &self,
        unknown: impl Iterator<Item = &'d Difference> + Clone,
        unlisted: impl Iterator<Item = OrderRecord>,
        will_book: bool,
    ) -> Result<()> {
        let location = |it: &Difference| self.location(it.file.as_ref().map_or(0, |row| row.line));
        let likenesses: HashMap<_, _> = (unknown.clone())
            .map(|it| (cell::likeness(&it.id), it))
            .collect();
        // An id that became a date cannot be traced, but the rest of its row can.
        let by_content: HashMap<_, _> = (unknown.clone().filter(|_| will_book))
            .filter_map(|it| {
                let row = it.file.as_ref()?;
                Some(((row.subject.as_deref()?, row.amount), it))
            })
            .collect();
        for order in unlisted.take_while(|_| !likenesses.is_empty()) {
            let same_content = || {
                let subject = order.subject.as_deref()?;
                let double = by_content.get(&(subject, rest(&order).0)).copied();
                double.filter(|_| order.state == OrderState::Spent)
            };
            let forms = cell::manglings(&order.id);
            if let Some(double) =
                (forms.iter().find_map(|form| likenesses.get(form)).copied()).or_else(same_content)
            {
                bail!(
                    "{}: the order id {:?} looks like {:?}, changed by a spreadsheet. {REMEDY}",
                    location(double),
                    double.id,
                    order.id
                );
            }
        }
        match unknown
            .filter(|_| !self.has_long_id)
            .find(|it| cell::looks_rounded(&it.id))
        {
            Some(rounded) => bail!(
                "{}: the order id {:?} looks rounded by a spreadsheet. {REMEDY}",
                location(rounded),
                rounded.id
            ),
            None => Ok(()),
        }
    }

    fn check_unit(&self, has_missing: bool, will_book: bool) -> Result<()> {
        let scale = self.money.scale();
        let say = "say --amounts major, or --amounts minor";
        match (self.layout.amounts, self.scaled_line) {
            _ if scale == 1 => {}
            (None, Some(line)) => bail!(
                "{}: the amount differs from the campaign's by a factor of {scale}: {say}",
                self.location(line)
            ),
            (None, None) => ensure!(
                self.has_equal_amount || !has_missing,
                "no order shows whether 15 in this file is {} or {}: {say}",
                self.money.show(15 * scale),
                self.money.show(15)
            ),
            (Some(stated), Some(line)) => ensure!(
                self.has_equal_amount || !(has_missing && will_book),
                "{}: no amount agrees with the campaign's, and this one would with --amounts {}",
                self.location(line),
                if stated == Amounts::Major {
                    "minor"
                } else {
                    "major"
                }
            ),
            (Some(_), None) => {}
        }
        Ok(())
    }

    fn location(&self, line: u64) -> String {
        format!("{}, line {line}", self.layout.path.display())
    }
}
