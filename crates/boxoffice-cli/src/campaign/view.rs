//! Campaigns and subjects, as people read them.

use boxoffice::campaign::{Measure, Period, Room, Status, SubjectStatus, TagValue, Tally, Usage};
use boxoffice_wire::DayOffset;

use crate::output::human::{self, Table, count};
use crate::sale::{MEASURES, Style};

pub(super) fn campaign(status: &Status) -> String {
    let (terms, style) = (&status.definition, Style::of(&status.definition));
    let mut facts = Table::new("");
    facts.field("campaign", &status.name);
    facts.field("state", status.state.name());
    facts.field("created", style.time(status.created_at));
    for (what, time) in style.schedule(terms) {
        facts.field(what, time);
    }
    match &terms.time_zone {
        Some(zone) => facts.field("time zone", zone),
        None => facts.field(
            "days start",
            format!("00:00{}", DayOffset(terms.day_offset)),
        ),
    };
    if let Some(group) = &terms.group {
        facts.field("group", group);
    }
    if !terms.tags.is_empty() {
        facts.field("tags", terms.tags.join(", "));
    }
    if status.clock_ahead.as_secs() > 0 {
        let ahead = count(status.clock_ahead.as_secs());
        facts.field(
            "clock",
            format!("{ahead} s ahead of Redis's, and standing still"),
        );
    }
    facts.field("revision", status.revision);
    for limit in terms.limits.iter() {
        facts.field("limit", style.limit(limit));
    }
    facts.field("grants", count(status.grants));
    for (reason, &times) in &status.refusals {
        facts.field("refused", format!("{} for {reason}", count(times)));
    }

    let mut balances = Table::new("<>>>");
    balances.row(MEASURES);
    balances.row(style.usage_row("spent", status.spent));
    balances.row(style.usage_row("held", status.held));
    balances.row(style.room_row("available", status.available()));
    if status.overdraft() != Usage::default() {
        balances.row(style.usage_row("overdraft", status.overdraft()));
    }
    add_periods(&mut balances, &style, &status.tallies);
    format!("{facts}\n{balances}")
}

pub(super) fn campaigns(statuses: &[Status]) -> String {
    if statuses.is_empty() {
        return "no campaigns".into();
    }
    let mut table = Table::new("<<>>>>");
    table.row(["campaign", "state", "spent", "held", "available", "orders"]);
    for status in statuses {
        let style = Style::of(&status.definition);
        table.row([
            status.name.clone(),
            status.state.name().into(),
            style.money.show(status.spent.amount),
            style.money.show(status.held.amount),
            style.left(Measure::Amount, status.available().amount),
            count(status.spent.plus(status.held).orders),
        ]);
    }
    table.to_string()
}

pub(super) fn subject(status: &SubjectStatus, style: &Style) -> String {
    let mut balances = Table::new("<>>>");
    balances.row(MEASURES);
    balances.row(style.usage_row("used", status.used));
    balances.row(style.room_row("available", status.available));
    add_periods(&mut balances, style, &status.tallies);

    let mut orders = Table::new("<<>>>");
    orders.row(match status.orders.len() {
        0 => &["no orders"][..],
        _ => &["order", "state", "amount", "units", "refunded", "charged"],
    });
    for order in &status.orders {
        orders.row([
            order.id.clone(),
            order.state.name().into(),
            style.money.show(order.amount),
            count(order.units),
            style.money.show(order.refunded_amount),
            style.time(order.charged_at),
        ]);
    }
    let more = status.next.as_deref().map(human::text);
    let more = more.map_or(String::new(), |next| format!("for more: --from {next}"));
    let name = human::text(&status.subject);
    format!("subject {name}\n\n{balances}\n{orders}{more}")
}

/// Each tally of each value, in the order given.
pub(super) fn tag_values(tag: &str, values: &[TagValue], style: &Style) -> String {
    let mut table = Table::new("<<>>>>>>");
    table.row([
        tag, "in", "amount", "left", "units", "left", "orders", "left",
    ]);
    for TagValue { value, tallies, .. } in values {
        for tally in tallies {
            let figures = Measure::ALL.into_iter().flat_map(|measure| {
                let used = style.quantity(measure, tally.used.get(measure));
                [used, style.left(measure, tally.available.get(measure))]
            });
            let when = tally.scope.period().map_or("all", Period::name);
            table.row([value.clone(), when.into()].into_iter().chain(figures));
        }
    }
    table.to_string()
}

fn add_periods(balances: &mut Table, style: &Style, tallies: &[Tally]) {
    for tally in tallies {
        let when = match tally.scope.period() {
            None => continue,
            Some(Period::Day) => "today".into(),
            Some(period) => format!("this {}", period.name()),
        };
        balances.row(style.usage_row(&format!("used {when}"), tally.used));
        if tally.available != Room::default() {
            balances.row(style.room_row(&format!("available {when}"), tally.available));
        }
    }
}
