//! Results as Markdown tables, aligned so that they read well in a terminal too.

use super::{Entry, RowResult};

const FIGURES: [&str; 9] = [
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
    let lines = row
        .entries
        .iter()
        .map(|entry| figures_line(&entry.name, entry));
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

/// Every target of these rows.
pub(crate) fn targets_table<'a>(rows: impl IntoIterator<Item = &'a RowResult>) -> String {
    let lines = rows.into_iter().flat_map(|row| {
        let line = |cells: [String; 4]| [row.id.clone()].into_iter().chain(cells).collect();
        row.verdicts
            .iter()
            .map(move |verdict| line(verdict.cells()))
    });
    table(
        &["row", "figure", "target", "measured", "verdict"],
        2,
        lines,
    )
}

/// A line for each of these rows' contenders. A lone one goes by its row's title.
pub(super) fn survey_table<'a>(rows: impl Iterator<Item = &'a RowResult>) -> String {
    let lines = rows.flat_map(|row| {
        row.entries.iter().map(|entry| match row.entries.len() {
            1 => figures_line(&row.title, entry),
            _ => figures_line(&entry.name, entry),
        })
    });
    table(&[&["shape"], &FIGURES[..]].concat(), 1, lines)
}

fn figures_line(label: &str, entry: &Entry) -> Vec<String> {
    let Some(median) = entry.median() else {
        return vec![label.into(), "failed".into()];
    };
    let off_median = entry
        .rounds
        .iter()
        .map(|round| (round.rate / median.rate - 1.0).abs());
    let figures = [
        median.rate,
        (off_median.fold(0.0, f64::max) * 100.0).round(),
        median.p50_ms(),
        median.p99_ms(),
        median.worst_ms(),
        median.never_finished,
        median.commands,
        median.redis_cpu_us,
        median.client_cpu_us,
    ];
    [label.into()]
        .into_iter()
        .chain(figures.map(number))
        .collect()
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

/// Three significant digits, but at most three decimals, with commas between thousands.
pub(super) fn number(value: f64) -> String {
    if value.abs() < 999.5 {
        let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 3.0) as usize;
        let decimals = if value.fract() == 0.0 { 0 } else { decimals };
        return format!("{value:.decimals$}");
    }
    let unit = 10f64.powi(value.log10() as i32 - 2);
    let mut digits = format!("{:.0}", (value / unit).round() * unit);
    for comma in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(comma, ',');
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        let values = [
            0.0,
            0.0123,
            0.899,
            1.496,
            42.0,
            99.94,
            999.6,
            12_345.0,
            1_234_567.0,
        ];
        let texts = [
            "0",
            "0.012",
            "0.899",
            "1.50",
            "42",
            "99.9",
            "1,000",
            "12,300",
            "1,230,000",
        ];
        assert_eq!(values.map(number), texts);
    }
}
