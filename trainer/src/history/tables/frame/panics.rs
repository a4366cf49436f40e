//! Catches the panics that polars raises on some damaged files, where it should return an error.

use std::panic::{self, UnwindSafe};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many calls of [`catch_quietly`] are under way. It is not per thread, since polars has worker threads.
static ACTIVE_CALLS: AtomicUsize = AtomicUsize::new(0);

/// Runs `work`, and gives `None` if it panics. No thread's panic is printed in the meantime.
pub(super) fn catch_quietly<T>(work: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
    // The hook is wrapped once and never swapped back, so calls that overlap cannot lose it.
    static WRAP_HOOK: Once = Once::new();
    WRAP_HOOK.call_once(|| {
        let print_panic = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if ACTIVE_CALLS.load(Ordering::SeqCst) == 0 {
                print_panic(info);
            }
        }));
    });
    ACTIVE_CALLS.fetch_add(1, Ordering::SeqCst);
    let result = panic::catch_unwind(work);
    ACTIVE_CALLS.fetch_sub(1, Ordering::SeqCst);
    result.ok()
}
