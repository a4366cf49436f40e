//! Jobs that have only a store in common. They need git, and for S3 `.ci/install-tools`.
#![allow(clippy::unwrap_used, clippy::panic)]

mod crowd;
mod failures;
mod forge;
mod lost_jobs;
mod month;
mod refreshing;
mod s3_server;
