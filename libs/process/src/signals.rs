//! Catches the signals that would end this process, and forwards them to the child that it waits for.

use std::io::{IsTerminal, stdin};
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::child::{POLL_INTERVAL, send_signal};

/// How long a signal is held before it is forwarded. One that was sent to the process group has reached the
/// child too, and a second would cut its clean-up short.
const FORWARDING_DELAY: Duration = Duration::from_secs(2);
/// No signal has this number.
const NO_SIGNAL: usize = 0;

/// Keeps the process alive through Ctrl-C or a cancelled job, so that what has run can still be recorded.
pub struct Signals {
    latest: Arc<AtomicUsize>,
}

impl Signals {
    /// Catches SIGINT and SIGTERM from now until the process ends.
    pub fn catch() -> Result<Self> {
        let latest = Arc::new(AtomicUsize::new(NO_SIGNAL));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, Arc::clone(&latest), signal as usize)?;
        }
        Ok(Self { latest })
    }

    /// The number of the latest signal that was caught, if any was.
    pub fn caught(&self) -> Option<i32> {
        match self.latest.load(Ordering::Relaxed) {
            NO_SIGNAL => None,
            signal => Some(signal as i32),
        }
    }

    /// Forwards signals to the child until it ends, and returns its exit status as a shell would give it.
    pub fn wait_for(&self, child: &mut Child) -> Result<i32> {
        self.wait_until(child, || false)?;
        Ok(shell_status(child.wait()?))
    }

    /// Forwards signals to the child until `is_ready` holds or the child ends.
    pub fn wait_until(&self, child: &mut Child, is_ready: impl Fn() -> bool) -> Result<()> {
        let mut seen = None;
        let mut forward_at = None;
        while child.try_wait()?.is_none() && !is_ready() {
            if let Some(signal) = self.caught() {
                if seen != Some(signal) {
                    seen = Some(signal);
                    forward_at = forwarding_time(signal);
                }
                if forward_at.is_some_and(|time| time <= Instant::now()) {
                    send_signal(child, signal);
                    forward_at = None;
                }
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }
}

/// When to forward a signal that has just come. A terminal's Ctrl-C is never forwarded, since it always goes
/// to the whole process group.
fn forwarding_time(signal: i32) -> Option<Instant> {
    if signal == SIGINT && stdin().is_terminal() { None } else { Some(Instant::now() + FORWARDING_DELAY) }
}

fn shell_status(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        /// A shell adds this to the number of the signal that ended a process.
        const SIGNAL_OFFSET: i32 = 128;
        return SIGNAL_OFFSET + signal;
    }
    status.code().unwrap_or(1)
}
