//! Results as Markdown tables, aligned so that they read well in a terminal too.

use super::number::number;
use super::verdict::Verdict;
use super::{Entry, RowResult};

pub(super) const FIGURES: [&str; 9] = [
    "ops/s",
    "± %",
    "p50 ms",
    "p99 ms",
    "worst ms",
    "never finished",
    "commands",
    "Redis µs",
    "client µs",
];

/// A heading, the row's setting, and a line for each contender.
pub(crate) fn row_section(row: &RowResult) -> String {
    let lines = row.entries.iter().map(figures_line);
    let mut section = format!(
        "### {}\n\n{}. {} × {} callers, round trip {} ms, {} × {} s.\n\n{}",
        row.id,
        row.title,
        row.processes,
        number(row.callers as f64),
        number(row.round_trip_us as f64 / 1e3),
        row.rounds,
        row.round_ms as f64 / 1e3,
        table(&[&["contender"], &FIGURES[..]].concat(), 1, lines),
    );
    for entry in &row.entries {
        if let Some(failure) = &entry.failure {
            section += &format!("\n**{} failed**: {failure}\n", entry.name);
        }
    }
    section
}

/// Those verdicts of these rows that are `shown`.
pub(crate) fn verdicts_table(rows: &[RowResult], shown: impl Fn(&Verdict) -> bool) -> String {
    let lines = rows.iter().flat_map(|row| {
        let line = |verdict: &Verdict| {
            [row.id.clone()]
                .into_iter()
                .chain(verdict.cells())
                .collect()
        };
        row.verdicts
            .iter()
            .filter(|verdict| shown(verdict))
            .map(line)
    });
    table(&[&["row"], &Verdict::HEADER[..]].concat(), 2, lines)
}

/// The values of [`FIGURES`], unless a run failed.
pub(super) fn figures(entry: &Entry) -> Option<[f64; FIGURES.len()]> {
    let median = entry.median()?;
    Some([
        median.rate,
        entry.spread(&median),
        median.p50_ms(),
        median.p99_ms(),
        median.worst_ms(),
        median.never_finished,
        median.commands,
        median.redis_cpu_us,
        median.client_cpu_us,
    ])
}

fn figures_line(entry: &Entry) -> Vec<String> {
    let cells = figures(entry).map_or(vec!["failed".into()], |all| all.map(number).into());
    [vec![entry.name.clone()], cells].concat()
}

/// The first `texts` columns are aligned left, and the rest right.
pub(super) fn table(
    header: &[&str],
    texts: usize,
    lines: impl Iterator<Item = Vec<String>>,
) -> String {
    let mut lines: Vec<_> = lines.collect();
    lines.insert(0, header.iter().map(|&cell| cell.into()).collect());
    let width = |column: usize| {
        let cells = lines.iter().filter_map(|line| line.get(column));
        cells.map(|cell| cell.chars().count()).fold(3, usize::max)
    };
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    let rule = widths.iter().enumerate();
    let rule =
        rule.map(|(column, width)| "-".repeat(width - 1) + if column < texts { "-" } else { ":" });
    lines.insert(1, rule.collect());

    let mut text = String::new();
    for line in &lines {
        for (column, &width) in widths.iter().enumerate() {
            let cell = line.get(column).map_or("", String::as_str);
            text += &match column < texts {
                true => format!("| {cell:<width$} "),
                false => format!("| {cell:>width$} "),
            };
        }
        text += "|\n";
    }
    text
}
