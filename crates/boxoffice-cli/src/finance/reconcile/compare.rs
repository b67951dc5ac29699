//! Sorts a file's rows and a campaign's orders into those that agree and those that do not.

use anyhow::{Result, bail, ensure};
use boxoffice::campaign::{Measure, OrderRecord, OrderState, Replay};
use boxoffice_wire::Money;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::file::{Layout, Line, Listed};
use super::findings::{Difference, Findings, Kind, Written, has_subject, rest};
use super::suspicions::Suspicions;
use crate::finance::abandon::abandon;
use crate::parse;
use crate::sheet::cell;

/// The time that the file covers. The campaign's orders outside it are not extra.
#[derive(clap::Args)]
pub(super) struct Window {
    /// The file has no orders from before this time
    #[arg(long, value_name = "TIME", value_parser = parse::time)]
    since: Option<Timestamp>,
    /// The file has no orders from this time on
    #[arg(long, value_name = "TIME", value_parser = parse::time)]
    until: Option<Timestamp>,
}

impl Window {
    /// An empty one would hide every extra order.
    pub(super) fn check(&self) -> Result<()> {
        let ends = self.since.zip(self.until);
        ensure!(
            ends.is_none_or(|(since, until)| since < until),
            "--since must be before --until"
        );
        Ok(())
    }

    fn has(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until)
    }
}

/// What the campaign asks of a row.
pub(super) struct Needs {
    pub(super) subjects: bool,
    pub(super) will_book: bool,
}

pub(super) struct Comparison<'a> {
    replay: &'a Replay,
    layout: &'a Layout,
    needs: Needs,
    suspicions: Suspicions<'a>,
    /// The line of each order's first row.
    seen: HashMap<Box<str>, u64>,
    /// The line of each order's last [`Line::Item`], and last [`Line::Aside`].
    items: HashMap<Box<str>, u64>,
    asides: HashMap<Box<str>, u64>,
    spent_seen: u64,
    findings: Findings,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(
        replay: &'a Replay,
        layout: &'a Layout,
        money: &'a Money,
        needs: Needs,
    ) -> Self {
        let mut seen = HashMap::default();
        seen.reserve(replay.orders().len());
        Self {
            replay,
            layout,
            needs,
            suspicions: Suspicions::new(layout, money),
            seen,
            items: HashMap::default(),
            asides: HashMap::default(),
            spent_seen: 0,
            findings: Findings::default(),
        }
    }

    pub(super) fn add(&mut self, line: Line<'_>) -> Result<()> {
        match line {
            Line::Order(listed) => return self.add_order(&listed),
            Line::Item { line, id } => self.items.insert(self.find(id).0.into(), line),
            Line::Aside { line, id } => self.asides.insert(self.find(id).0.into(), line),
        };
        Ok(())
    }

    /// An id may really start with an apostrophe or a space, so it is first tried as written.
    fn find<'c>(&self, written: &'c str) -> (&'c str, Option<OrderRecord>) {
        let plain = cell::plain(written);
        match self.replay.order(written) {
            None => (plain, self.replay.order(plain)),
            known => (written, known),
        }
    }

    fn add_order(&mut self, listed: &Listed<'_>) -> Result<()> {
        self.findings.rows += 1;
        let (id, known) = self.find(listed.id);
        let granted = known.as_ref().filter(|order| !order.blocked);
        self.suspicions.weigh(id, listed, granted)?;
        let is_first = *self.seen.entry(id.into()).or_insert(listed.line) == listed.line;
        let state = granted.map(|order| order.state);
        let is_spent = state == Some(OrderState::Spent);
        self.spent_seen += u64::from(is_first && is_spent);
        let subject = listed.subject.map(cell::plain);
        let kind = match granted {
            _ if !is_first => Kind::Repeated,
            _ if !is_spent && state != Some(OrderState::Held) && self.takes_nothing(listed) => {
                self.findings.took_nothing += 1;
                return Ok(());
            }
            _ if self.needs.subjects && subject == Some("") => bail!("the subject is empty"),
            Some(order) if order.state == OrderState::Cancelled || !agrees(listed, order) => {
                Kind::Different
            }
            Some(_) if is_spent => {
                self.findings.agreed += 1;
                return Ok(());
            }
            _ => Kind::Missing,
        };
        if kind == Kind::Missing && self.needs.will_book {
            self.check_bookable(listed, granted.is_some())?;
        }
        self.findings.differences.push(Difference {
            kind,
            id: id.into(),
            file: Some(Written {
                line: listed.line,
                subject: subject.filter(|it| !it.is_empty()).map(Into::into),
                amount: listed.amount,
                units: listed.units,
                tags: (listed
                    .tags()
                    .map(|(tag, value)| (tag.clone(), value.into())))
                .collect(),
            }),
            campaign: known.map(Box::new),
            repair: None,
            also_at: None,
        });
        Ok(())
    }

    /// An order that the campaign knows has its tags already.
    fn check_bookable(&self, listed: &Listed<'_>, is_known: bool) -> Result<()> {
        if let Some(word) = listed.reversal() {
            bail!("the row says {word:?}: pick the orders that stand with --only HEADING=VALUE");
        }
        for (limit, _) in self.replay.statement().definition().limits.iter() {
            if let Some(tag) = limit.scope().tag().filter(|_| !is_known) {
                ensure!(
                    listed.tags().any(|(given, _)| given == tag),
                    "the campaign has a limit on {tag}, and the row has none: give that column, \
                     or name it with --tag-column {tag}=HEADING"
                );
            }
        }
        (listed.tags()).try_for_each(|(tag, value)| cell::check_name(tag, value))
    }

    /// An order with no amount did not use the campaign, unless it has units that the campaign
    /// limits, or the campaign gives out no money at all.
    fn takes_nothing(&self, listed: &Listed<'_>) -> bool {
        let statement = self.replay.statement();
        let (terms, granted) = (statement.definition(), statement.whole().granted);
        let limits = |measure| terms.limits.iter().any(|(it, _)| it.measure() == measure);
        let gives_money = || match granted.orders {
            _ if limits(Measure::Amount) => true,
            0 => terms.currency.is_some(),
            _ => granted.amount > 0,
        };
        listed.amount == 0
            && match listed.units {
                Some(0) => true,
                Some(_) if limits(Measure::Units) => false,
                _ => gives_money(),
            }
    }

    pub(super) fn finish(mut self, window: &Window) -> Result<Findings> {
        let orphans = (self.items.iter()).filter(|(id, _)| !self.seen.contains_key(*id));
        if let Some(line) = orphans.map(|(_, line)| line).min() {
            let file = self.layout.path.display();
            bail!("{file}, line {line}: the amount: it is empty, and no other row has the order's");
        }
        self.mark_asides();
        let mut findings = self.findings;
        let differences = &mut findings.differences;
        let unlisted =
            || (self.replay.orders()).filter(|order| !self.seen.contains_key(order.id.as_str()));
        (self.suspicions).settle(differences, unlisted(), self.needs.will_book)?;
        mark_repeats(differences);
        if self.spent_seen < self.replay.statement().whole().spent.orders {
            let is_extra = |order: &OrderRecord| {
                order.state == OrderState::Spent && window.has(order.charged_at)
            };
            differences.extend(unlisted().filter(is_extra).map(|order| Difference {
                kind: Kind::Extra,
                id: order.id.clone(),
                file: None,
                campaign: Some(order.into()),
                repair: None,
                also_at: None,
            }));
        }
        differences.sort_by_key(|difference| difference.kind);
        abandon(self.seen);
        Ok(findings)
    }

    /// A row that was set aside may be a refund, so its order is never booked. An order that agrees
    /// is in doubt only if that row comes later: an earlier one is a payment that failed.
    fn mark_asides(&mut self) {
        let differences = &mut self.findings.differences;
        for difference in differences.iter_mut() {
            difference.also_at = self.asides.remove(difference.id.as_str());
            if difference.also_at.is_some() {
                difference.kind = Kind::Repeated;
            }
        }
        for (id, &aside) in &self.asides {
            let line = self.seen.get(id).copied().filter(|&line| line < aside);
            let spent = (self.replay.order(id)).filter(|order| order.state == OrderState::Spent);
            if let (Some(line), Some(order)) = (line, spent) {
                self.findings.agreed -= 1;
                differences.push(Difference {
                    kind: Kind::Repeated,
                    id: order.id.clone(),
                    file: Some(Written {
                        line,
                        subject: order.subject.clone(),
                        amount: rest(&order).0,
                        units: None,
                        tags: order.tags.clone(),
                    }),
                    campaign: Some(order.into()),
                    repair: None,
                    also_at: Some(aside),
                });
            }
        }
        differences.sort_by_key(|difference| difference.file.as_ref().map(|row| row.line));
    }
}

fn agrees(listed: &Listed<'_>, order: &OrderRecord) -> bool {
    let (amount, units) = rest(order);
    listed.amount == amount
        && listed.units.is_none_or(|listed| listed == units)
        && listed.subject.is_none_or(|cell| has_subject(order, cell))
        && (listed.tags()).all(|(tag, value)| order.tags.get(tag).is_none_or(|it| it == value))
}

/// Nothing says which row of a repeated order is right, so none of them is booked.
fn mark_repeats(differences: &mut [Difference]) {
    let repeats = differences.iter().filter(|it| it.kind == Kind::Repeated);
    let repeated: HashSet<_> = repeats.map(|it| it.id.clone()).collect();
    for difference in differences
        .iter_mut()
        .filter(|it| repeated.contains(&it.id))
    {
        difference.kind = Kind::Repeated;
    }
}
