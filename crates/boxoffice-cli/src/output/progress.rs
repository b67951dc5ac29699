//! A progress bar on standard error, drawn only on a terminal.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// Moving the bar reads the clock, which is too dear for every entry.
const STRIDE: u64 = 1_024;

/// A bar that is wiped when it is dropped.
pub(crate) fn bar(template: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::new(length)
        .with_style(style.progress_chars("━╸─"))
        .with_finish(ProgressFinish::AndClear)
}

/// Progress through a known number of steps.
pub(crate) struct Progress(pub(crate) ProgressBar);

impl Progress {
    pub(crate) fn new(doing: &'static str, steps: u64) -> Self {
        let template = "{prefix} {bar:30.cyan/dim} {percent:>3}%  {elapsed}";
        Self(bar(template, steps).with_prefix(doing))
    }

    #[must_use]
    pub(crate) fn hidden(self) -> Self {
        self.0.set_draw_target(ProgressDrawTarget::hidden());
        self
    }

    pub(crate) fn reveal(&self) {
        self.0.set_draw_target(ProgressDrawTarget::stderr());
    }

    pub(crate) fn reach(&self, step: u64) {
        if step.is_multiple_of(STRIDE) {
            self.0.set_position(step);
        }
    }
}
