//! Every contender of every row, as CSV.

use anyhow::Result;

use super::Results;
use super::number::number;
use super::table::{FIGURES, figures};

const SETTING: [&str; 7] = [
    "row",
    "title",
    "processes",
    "callers",
    "round trip µs",
    "rounds",
    "contender",
];

pub(super) fn write(results: &Results, path: &str) -> Result<()> {
    let mut file = csv::Writer::from_path(path)?;
    file.write_record(SETTING.iter().chain(&FIGURES))?;
    for row in &results.rows {
        for entry in &row.entries {
            let setting = [
                row.id.clone(),
                row.title.clone(),
                row.processes.to_string(),
                row.callers.to_string(),
                row.round_trip_us.to_string(),
                format!("{} × {} ms", row.rounds, row.round_ms),
                entry.name.clone(),
            ];
            let plain = |value| number(value).replace(',', "");
            let cells = figures(entry).map(|all| all.map(plain)).unwrap_or_default();
            file.write_record(setting.iter().chain(&cells))?;
        }
    }
    Ok(file.flush()?)
}
