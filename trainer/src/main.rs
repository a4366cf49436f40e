//! The `shortlist-trainer` program.

use std::process::ExitCode;

// Much of the time goes into small allocations and fresh pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    shortlist_console::output::run_program("shortlist-trainer", shortlist_trainer::commands::run)
}
