//! Picks the rows that have certain values.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::cell;
use super::header::{Column, key};
use super::table::Row;
use crate::output::remark;

/// How many of a column's values an error names.
const EXAMPLES: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Only {
    /// Read only the rows that have this value, such as status=paid. Repeat it for more values of
    /// one column, or for more columns
    #[arg(long, value_name = "HEADING=VALUE", value_parser = condition)]
    only: Vec<(String, String)>,
}

fn condition(text: &str) -> Result<(String, String), &'static str> {
    let (heading, value) = text.split_once('=').ok_or("it looks like status=paid")?;
    Ok((heading.into(), value.trim().into()))
}

pub(crate) enum Pick {
    Kept,
    /// It has another value.
    LeftOut,
    /// It has no value where it lacks the right one.
    Blank,
}

/// A row is kept if each column has one of its values.
pub(crate) struct Filter {
    conditions: Vec<Condition>,
    has_kept: bool,
}

struct Condition {
    heading: String,
    column: usize,
    /// Each value, and whether some row has had it.
    values: Vec<(String, bool)>,
    examples: BTreeSet<String>,
}

impl Only {
    pub(crate) fn is_given(&self) -> bool {
        !self.only.is_empty()
    }

    /// Adds the columns that the filter reads.
    pub(crate) fn filter(&self, columns: &mut Vec<Column>) -> Filter {
        let mut conditions: Vec<Condition> = Vec::new();
        for (heading, value) in &self.only {
            let value = (value.clone(), false);
            let is_same = |it: &&mut Condition| key(&it.heading) == key(heading);
            if let Some(condition) = conditions.iter_mut().find(is_same) {
                condition.values.push(value);
                continue;
            }
            conditions.push(Condition {
                heading: heading.clone(),
                column: columns.len(),
                values: vec![value],
                examples: BTreeSet::new(),
            });
            columns.push(Column::required(heading));
        }
        Filter {
            has_kept: conditions.is_empty(),
            conditions,
        }
    }
}

impl Filter {
    pub(crate) fn judge(&mut self, row: &Row<'_>) -> Pick {
        let mut pick = Pick::Kept;
        for condition in &mut self.conditions {
            let text = cell::plain(row.get(condition.column).unwrap_or_default());
            pick = match (condition.is_met_by(text), pick) {
                (true, pick) => pick,
                (false, Pick::Kept | Pick::Blank) if text.is_empty() => Pick::Blank,
                (false, _) => Pick::LeftOut,
            };
        }
        self.has_kept |= matches!(pick, Pick::Kept);
        pick
    }

    /// A slip in a value must not pass for a file with no such orders.
    pub(crate) fn finish(&self, file: &str) -> Result<()> {
        let has = |it: &Condition| format!("{} has {:?}", it.heading, Vec::from_iter(&it.examples));
        let seen: Vec<_> = self.conditions.iter().map(has).collect();
        ensure!(
            self.has_kept,
            "{file}: no row matches --only: {}",
            seen.join(", and ")
        );
        for Condition {
            heading, values, ..
        } in &self.conditions
        {
            for (value, _) in values.iter().filter(|(_, is_met)| !is_met) {
                remark(format_args!("{file}: no row has {heading}={value}"));
            }
        }
        Ok(())
    }
}

impl Condition {
    fn is_met_by(&mut self, text: &str) -> bool {
        if self.examples.len() < EXAMPLES && !self.examples.contains(text) {
            self.examples.insert(text.into());
        }
        let found = (self.values.iter_mut()).find(|(value, _)| value.eq_ignore_ascii_case(text));
        found.map(|(_, is_met)| *is_met = true).is_some()
    }
}
