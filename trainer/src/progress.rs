//! The progress bar for the trainer's long tasks.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar for a task of this many steps. It is drawn on standard error if that is a terminal, and cleared when dropped.
pub fn bar(task: &'static str, steps: usize) -> ProgressBar {
    let style = match ProgressStyle::with_template("{msg:10} [{bar:40}] {pos}/{len} {eta}") {
        Ok(style) => style.progress_chars("=> "),
        Err(_) => ProgressStyle::default_bar(),
    };
    ProgressBar::new(steps as u64).with_message(task).with_finish(ProgressFinish::AndClear).with_style(style)
}
