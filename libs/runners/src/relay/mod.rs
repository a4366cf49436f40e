//! The relay: this program under another name, which starts a process only as the running `shortlist` tells it to.
//!
//! A package manager takes the relay for its shell. So Shortlist can edit a runner's command, while the runner
//! still has the folder, the variables and the output that the manager gives it. Each relay connects to a socket
//! beside its own path and sends a [`Call`]. It then carries out one [`Order`] after another.

mod client;
mod messages;
mod server;

pub use client::act_as_relay;
pub use messages::{Call, Invocation, Subject};
pub use server::{Connection, Server};
