//! Everything that the demo prints.

use anyhow::Result;
use console::style;
use serde::Serialize;

use super::audit::Check;
use super::crowd::{BUDGET, CALLERS, Crowd, PROCESSES, yuan};
use super::round::{PACE, Round, TIME_LIMIT};
use super::till::{Method, SPIN_PAUSE};
use super::worker::Tally;
use crate::output::human::{count, duration};
use crate::output::{Output, progress};

/// Where no bar can be drawn, the sale's progress is this many lines.
const MILESTONES: u64 = 5;

/// How one contender did.
#[derive(Serialize)]
pub(super) struct Standing {
    method: Method,
    orders: u64,
    seconds: f64,
    orders_per_second: f64,
    worst_wait_ms: f64,
    commands_per_order: f64,
    pub(super) balanced: bool,
}

impl Standing {
    pub(super) fn new(method: Method, round: &Round, checks: &[Check]) -> Self {
        let (orders, seconds) = (round.told.tally.orders, round.told.elapsed.as_secs_f64());
        Self {
            method,
            orders,
            seconds,
            orders_per_second: orders as f64 / seconds,
            worst_wait_ms: round.told.worst_wait.as_secs_f64() * 1e3,
            commands_per_order: round.commands as f64 / orders.max(1) as f64,
            balanced: checks.iter().all(|check| check.passed),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Summary {
    pub(super) sale: Tally,
    pub(super) checks: Vec<Check>,
    pub(super) race: Vec<Standing>,
}

#[derive(Clone, Copy)]
pub(super) struct Show {
    pub(super) output: Output,
    pub(super) crowd: Crowd,
}

impl Show {
    /// `namespace` is given for the user's own Redis.
    pub(super) fn opening(self, namespace: Option<&str>) -> Result<()> {
        let (budget, orders) = (yuan(BUDGET), count(self.crowd.orders));
        let per_second = count((1.0 / PACE.as_secs_f64()).round() as u64);
        let redis = match namespace {
            Some(namespace) => format!("your Redis for now, under {namespace}:*"),
            None => "a private Redis, started for this demo".into(),
        };
        self.heading("1. A flash sale")?;
        self.say(&format!(
            "A cinema has {budget} of subsidy to give away, one order to a customer.\n\
             {orders} orders arrive, {per_second} a second, at {PROCESSES} processes \
             with {CALLERS} callers each.\n\
             Some arrive twice, at different processes. Some are cancelled.\n\
             The books are in {redis}.\n\n"
        ))
    }

    /// Shows the sale as it goes.
    pub(super) fn watch_sale(self) -> impl FnMut(Tally) {
        let bar = progress::bar("   {bar:40.green/dim} {prefix}\n   {msg}", BUDGET);
        let mut shown = 0;
        move |tally| {
            let spent = tally
                .charged_amount
                .saturating_sub(tally.returned_amount)
                .min(BUDGET);
            let milestone = tally.orders * MILESTONES / u64::from(self.crowd.orders);
            bar.set_position(spent);
            bar.set_prefix(format!("{} spent", yuan(spent)));
            bar.set_message(counts(tally));
            if bar.is_hidden() && (shown + 1..MILESTONES).contains(&milestone) {
                shown = milestone;
                // A failure to print shows at the next heading.
                let _ = self.say(&format!("{}\n", counts(tally)));
            }
        }
    }

    pub(super) fn audit(self, sale: Tally, checks: &[Check]) -> Result<()> {
        self.say(&format!("{}\n", counts(sale)))?;
        self.heading("2. The books")?;
        checks
            .iter()
            .try_for_each(|check| self.say(&format!("{} {}\n", mark(check.passed), check.claim)))
    }

    pub(super) fn start_race(self) -> Result<()> {
        let (limit, pause) = (duration(TIME_LIMIT), duration(SPIN_PAUSE));
        self.heading("3. The same sale, three ways")?;
        self.say(&format!(
            "The same orders, processes and Redis, now flat out and for {limit} at most.\n\
             Both locks guard one read and one write. The spin lock retries every {pause}.\n\n"
        ))?;
        let top = row("", ["orders", "orders", "worst", "Redis commands"], "");
        let bottom = row("", ["served", "a second", "wait", "per order"], "books");
        self.say(&format!("{}\n{}\n", style(top).dim(), style(bottom).dim()))
    }

    pub(super) fn watch_race(self, method: Method) -> impl FnMut(Tally) {
        let template = "   {prefix:18}{human_pos:>8}  {bar:40.cyan/dim}";
        let bar = progress::bar(template, self.crowd.orders.into()).with_prefix(method.title());
        move |tally| bar.set_position(tally.orders)
    }

    pub(super) fn standing(self, standing: &Standing) -> Result<()> {
        let figures = [
            count(standing.orders),
            count(standing.orders_per_second.round() as u64),
            format!("{} ms", count(standing.worst_wait_ms.ceil() as u64)),
            format!("{:.2}", standing.commands_per_order),
        ];
        let cells = figures.each_ref().map(String::as_str);
        self.say(&(row(standing.method.title(), cells, &mark(standing.balanced)) + "\n"))
    }

    pub(super) fn closing(self, summary: &Summary) -> Result<()> {
        if self.output.json {
            return self.output.show(summary, "");
        }
        let [spin, _, budget] = summary.race.as_slice() else {
            return Ok(());
        };
        let speed = budget.orders_per_second / spin.orders_per_second;
        self.say(&format!(
            "\nIn this run the budget sold {speed:.1} times as fast as the spin lock. It needs no\n\
             lock: each process sends Redis one call for all of its waiting orders.\n\n\
             {} boxoffice campaign --help\n\n",
            style("Next:").bold()
        ))
    }

    fn heading(self, title: &str) -> Result<()> {
        self.print(&format!("\n{}\n\n", style(title).bold()))
    }

    fn say(self, text: &str) -> Result<()> {
        let indent = |line: &str| match line.trim_end() {
            "" => "\n".into(),
            line => format!("   {line}\n"),
        };
        self.print(&text.lines().map(indent).collect::<String>())
    }

    fn print(self, text: &str) -> Result<()> {
        if self.output.json {
            return Ok(());
        }
        self.output.bytes(text.as_bytes())
    }
}

fn counts(tally: Tally) -> String {
    let figures = [
        tally.orders,
        tally.repeats,
        tally.granted,
        tally.cancelled,
        tally.refused,
    ];
    let [orders, repeats, granted, cancelled, refused] = figures.map(count);
    format!(
        "{orders:>6} orders, {repeats:>5} repeats: {granted:>6} granted, {cancelled:>5} cancelled, \
         {refused:>5} refused"
    )
}

fn row(title: &str, [served, rate, wait, commands]: [&str; 4], books: &str) -> String {
    format!("{title:18}{served:>8}{rate:>11}{wait:>11}{commands:>17}   {books}")
}

fn mark(passed: bool) -> String {
    let mark = if passed {
        style("✓").green()
    } else {
        style("✗ WRONG").red()
    };
    mark.to_string()
}
