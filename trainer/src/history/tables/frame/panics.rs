//! Catches the panics that polars raises on some damaged files, where it should return an error.

use std::panic::{self, UnwindSafe};

pub(super) fn catch_quietly<T>(work: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let result = panic::catch_unwind(work);
    panic::set_hook(usual_hook);
    result.ok()
}
