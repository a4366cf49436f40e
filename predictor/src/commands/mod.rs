//! One module for each subcommand. Only these know the command line.

pub mod affected;
pub mod backfill;
pub mod coverage;
pub mod explain;
pub mod init;
pub mod misses;
pub mod record;
pub mod refresh;
