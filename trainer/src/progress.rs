use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Drawn on standard error if that is a terminal, and cleared when dropped.
pub fn bar(task: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg:10} [{bar:40}] {pos}/{len} {eta}")
        .map(|style| style.progress_chars("=> "));
    let bar = ProgressBar::new(steps as u64).with_message(task).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
