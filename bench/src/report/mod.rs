//! From what was measured to figures, verdicts, tables and charts.

mod chart;
mod data;
mod entry;
mod figures;
mod number;
mod publish;
mod results;
mod table;
mod verdict;

pub(crate) use entry::Entry;
pub(crate) use figures::{Costs, Figures};
pub(crate) use publish::publish;
pub(crate) use results::{Results, RowResult};
pub(crate) use table::{row_section, verdicts_table};
