//! One SVG for a row: each contender's rate as a bar, and the tail of its waits as a line.

use super::figures::TAIL;
use super::number::number;
use super::{Figures, RowResult};
use crate::protocol::Implementation;

const WIDTH: f64 = 900.0;
const TOP: f64 = 64.0;
const BOTTOM: f64 = 36.0;
const LINE_HEIGHT: f64 = 22.0;
const SHORTEST_PLOT: f64 = 180.0;
const BARS_LEFT: f64 = 170.0;
const LONGEST_BAR: f64 = 220.0;
const TAIL_LEFT: f64 = 540.0;
const TAIL_RIGHT: f64 = 865.0;
/// Shorter waits are drawn as this, since the scale is logarithmic.
const SHORTEST_WAIT_MS: f64 = 0.01;
const OURS: [&str; 2] = ["#d62728", "#ff9896"];
const OTHERS: [&str; 13] = [
    "#7f7f7f", "#1f77b4", "#2ca02c", "#9467bd", "#8c564b", "#17becf", "#bcbd22", "#393b79",
    "#aec7e8", "#98df8a", "#c5b0d5", "#e7ba52", "#637939",
];

struct Series<'a> {
    name: &'a str,
    ours: bool,
    colour: &'a str,
    figures: Figures,
}

pub(super) fn chart(row: &RowResult) -> String {
    let (mut ours, mut others) = (OURS.iter().cycle(), OTHERS.iter().cycle());
    let series = row.entries.iter().filter_map(|entry| {
        Some(Series {
            name: &entry.name,
            ours: entry.ours,
            colour: if entry.ours {
                ours.next()?
            } else {
                others.next()?
            },
            figures: entry.median()?,
        })
    });
    let mut series: Vec<_> = series.collect();
    series.sort_by(|a, b| b.figures.rate.total_cmp(&a.figures.rate));

    let plot = (series.len() as f64 * LINE_HEIGHT).max(SHORTEST_PLOT);
    let height = TOP + plot + BOTTOM;
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12">"#
        ),
        format!(r#"<rect width="{WIDTH}" height="{height}" fill="white"/>"#),
        format!(
            r#"<text x="12" y="22" font-size="15">{}: {}</text>"#,
            row.id, row.title
        ),
        text(BARS_LEFT, TOP - 14.0, "start", "operations a second"),
        text(TAIL_LEFT, TOP - 14.0, "start", "wait, in ms"),
    ];
    parts.extend(bars(&series));
    // The ceiling never waits, and would only flatten the scale.
    series.retain(|series| series.name != Implementation::NoLock.to_string());
    parts.extend(tails(&series, plot));
    parts.join("\n") + "\n</svg>\n"
}

fn bars(series: &[Series<'_>]) -> Vec<String> {
    let mut parts = Vec::new();
    for (
        index,
        Series {
            name,
            colour,
            figures,
            ..
        },
    ) in series.iter().enumerate()
    {
        let y = TOP + index as f64 * LINE_HEIGHT;
        let length = (figures.rate / series[0].figures.rate * LONGEST_BAR).max(2.0);
        parts.extend([
            text(BARS_LEFT - 8.0, y + 12.0, "end", name),
            format!(
                r#"<rect x="{BARS_LEFT}" y="{y}" width="{length:.1}" height="16" fill="{colour}"/>"#
            ),
            text(
                BARS_LEFT + length + 6.0,
                y + 12.0,
                "start",
                &number(figures.rate),
            ),
        ]);
    }
    parts
}

fn tails(series: &[Series<'_>], plot: f64) -> Vec<String> {
    let decade = |wait_ms: f64| wait_ms.max(SHORTEST_WAIT_MS).log10();
    let decades = || {
        series
            .iter()
            .flat_map(|series| series.figures.waits_ms)
            .map(decade)
    };
    let low = decades().reduce(f64::min).unwrap_or(0.0).floor();
    let high = decades().fold(low + 1.0, f64::max).ceil();
    let x = |index| TAIL_LEFT + (TAIL_RIGHT - TAIL_LEFT) * index as f64 / (TAIL.len() - 1) as f64;
    let y = |decade: f64| TOP + plot * (high - decade) / (high - low);

    let mut parts = Vec::new();
    for power in low as i32..=high as i32 {
        let y = y(power.into());
        parts.push(format!(
            r##"<path d="M{TAIL_LEFT} {y:.1}H{TAIL_RIGHT}" stroke="#ddd"/>"##
        ));
        parts.push(text(
            TAIL_LEFT - 8.0,
            y + 4.0,
            "end",
            &10f64.powi(power).to_string(),
        ));
    }
    for (index, (_, label)) in TAIL.iter().enumerate() {
        parts.push(text(x(index), TOP + plot + 18.0, "middle", label));
    }
    // The fastest is drawn last, on top.
    for Series {
        ours,
        colour,
        figures,
        ..
    } in series.iter().rev()
    {
        let point = |(index, &wait)| format!("{:.1},{:.1}", x(index), y(decade(wait)));
        let points: Vec<_> = figures.waits_ms.iter().enumerate().map(point).collect();
        let (points, width) = (points.join(" "), if *ours { 3.5 } else { 1.5 });
        parts.push(format!(
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{width}"/>"#
        ));
    }
    parts
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}
