//! What a reconciliation found, and what it booked.

use anyhow::Result;
use boxoffice::campaign::{OrderRecord, Status, Usage};
use boxoffice_wire as wire;
use serde::Serialize;

use super::findings::{Difference, Findings, Kind, Repair, Written};
use crate::exit::Exit;
use crate::output::human::{Table, count, counted};
use crate::sale::{Sale, Style};

const KINDS: [(Kind, &str); 4] = [
    (Kind::Missing, "missing"),
    (Kind::Extra, "extra"),
    (Kind::Different, "different"),
    (Kind::Repeated, "repeated"),
];

#[derive(Serialize)]
struct Report<'a> {
    campaign: &'a str,
    /// No difference is left.
    reconciled: bool,
    rows: u64,
    agreed: u64,
    took_nothing: u64,
    missing: Vec<Item<'a>>,
    extra: Vec<Item<'a>>,
    different: Vec<Item<'a>>,
    repeated: Vec<Item<'a>>,
    booked: u64,
    overdraft: wire::Usage,
}

#[derive(Serialize)]
struct Item<'a> {
    order: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a Written>,
    #[serde(skip_serializing_if = "Option::is_none")]
    also_at_line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    campaign: Option<wire::Order>,
    #[serde(skip_serializing_if = "Option::is_none")]
    booked: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refused: Option<&'a wire::Problem>,
}

impl<'a> From<&'a Difference> for Item<'a> {
    fn from(difference: &'a Difference) -> Self {
        Self {
            order: &difference.id,
            file: difference.file.as_ref(),
            also_at_line: difference.also_at,
            campaign: (difference.campaign.as_deref()).map(|order| order.clone().into()),
            booked: difference.repair.as_ref().map(|_| is_booked(&difference)),
            refused: match &difference.repair {
                Some(Repair::Refused(why)) => Some(why),
                _ => None,
            },
        }
    }
}

fn is_booked(difference: &&Difference) -> bool {
    matches!(difference.repair, Some(Repair::Booked))
}

/// `after` is the campaign after its repairs, if they were asked for.
pub(super) fn show(sale: &Sale, findings: &Findings, after: Option<&Status>) -> Result<Exit> {
    let booked = findings.differences.iter().filter(is_booked).count();
    let reconciled = booked == findings.differences.len();
    if sale.output.json {
        let [missing, extra, different, repeated] =
            KINDS.map(|(kind, _)| of_kind(findings, kind).map(Item::from).collect());
        let report = Report {
            campaign: &sale.status.name,
            reconciled,
            rows: findings.rows,
            agreed: findings.agreed,
            took_nothing: findings.took_nothing,
            missing,
            extra,
            different,
            repeated,
            booked: booked as u64,
            overdraft: after.unwrap_or(&sale.status).overdraft().into(),
        };
        sale.output.show(&report, "")?;
    } else {
        let (table, summary) = (table(findings, &sale.style), summary(sale, findings, after));
        sale.output.show(&(), format!("{table}{summary}"))?;
    }
    Ok(Exit::refused_if(!reconciled))
}

fn of_kind(findings: &Findings, kind: Kind) -> impl Iterator<Item = &Difference> {
    (findings.differences.iter()).filter(move |difference| difference.kind == kind)
}

fn table(findings: &Findings, style: &Style) -> String {
    if findings.differences.is_empty() {
        return String::new();
    }
    let mut table = Table::new("<<>");
    table.row(["", "order", "line", "the file has", "the campaign has"]);
    for difference in &findings.differences {
        let file = difference.file.as_ref();
        let known = difference.campaign.as_deref();
        table.row([
            KINDS[difference.kind as usize].1.into(),
            difference.id.clone(),
            file.map_or("-".into(), |row| row.line.to_string()),
            file.map_or("-".into(), |row| written(row, style)),
            known.map_or("-".into(), |order: &OrderRecord| style.order(order)),
            match &difference.repair {
                None => (difference.also_at).map_or(String::new(), |it| format!("see line {it}")),
                Some(Repair::Booked) => "booked".into(),
                Some(Repair::Refused(why)) => format!("not booked: {why}"),
            },
        ]);
    }
    format!("{table}\n")
}

fn written(row: &Written, style: &Style) -> String {
    let size = match row.units {
        Some(units) => style.size(row.amount, units),
        None => style.money.show(row.amount),
    };
    let subject = row
        .subject
        .iter()
        .map(|subject| format!("subject {subject}"));
    let tags = row.tags.iter().map(|(tag, value)| format!("{tag} {value}"));
    Vec::from_iter([size].into_iter().chain(subject).chain(tags)).join(", ")
}

fn summary(sale: &Sale, findings: &Findings, after: Option<&Status>) -> String {
    let tallies = KINDS
        .map(|(kind, name)| format!("{} {name}", count(of_kind(findings, kind).count() as u64)));
    let (rows, agreed) = (counted(findings.rows, "row"), count(findings.agreed));
    let mut lines = vec![format!("{rows}: {agreed} agreed, {}", tallies.join(", "))];
    if findings.took_nothing > 0 {
        lines[0] += &format!(", {} took nothing", count(findings.took_nothing));
    }
    let total = |differences: &mut dyn Iterator<Item = &Difference>| {
        let amounts = differences.filter_map(|it| Some(i128::from(it.file.as_ref()?.amount)));
        let (orders, amount) = amounts.fold((0, 0), |(orders, sum), one| (orders + 1, sum + one));
        format!(
            "{} of {} in all",
            counted(orders, "order"),
            sale.style.money.show(amount)
        )
    };
    if after.is_some() {
        let booked = total(&mut findings.differences.iter().filter(is_booked));
        lines.push(format!("booked {booked}"));
    } else if of_kind(findings, Kind::Missing).next().is_some() {
        let missing = total(&mut of_kind(findings, Kind::Missing));
        lines.push(format!("--apply would book {missing}"));
    }
    let overdraft = after.unwrap_or(&sale.status).overdraft();
    if overdraft != Usage::default() {
        let (size, orders) = (
            sale.style.size(overdraft.amount, overdraft.units),
            counted(overdraft.orders, "order"),
        );
        lines.push(format!("overdraft: {size}, {orders}"));
    }
    lines.join("\n")
}
