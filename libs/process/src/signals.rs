//! Waiting for child processes, and stopping them.

use std::io::{IsTerminal, stdin};
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};

/// A signal to the process group has reached the runner too, and a second would cut its clean-up short.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);

/// Outlives Ctrl-C and a cancelled job, so that what has run can still be recorded.
pub struct Signals(Arc<AtomicUsize>);

impl Signals {
    pub fn catch() -> Result<Self> {
        let caught = Arc::new(AtomicUsize::new(0));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)?;
        }
        Ok(Self(caught))
    }

    pub fn caught(&self) -> Option<i32> {
        Some(self.0.load(Ordering::Relaxed) as i32).filter(|signal| *signal != 0)
    }

    /// The child's exit status as a shell gives it.
    pub fn wait_for(&self, child: &mut Child) -> Result<i32> {
        self.wait_until(child, || false)?;
        Ok(shell_status(child.wait()?))
    }

    /// Or until the child has ended.
    pub fn wait_until(&self, child: &mut Child, is_ready: impl Fn() -> bool) -> Result<()> {
        let (mut seen, mut due) = (None, None);
        while child.try_wait()?.is_none() && !is_ready() {
            if self.caught() != seen {
                seen = self.caught();
                // A terminal's Ctrl-C always goes to the whole group.
                due = (seen != Some(SIGINT) || !stdin().is_terminal()).then(|| Instant::now() + GRACE);
            }
            if let Some((signal, _)) = seen.zip(due.take_if(|due| *due <= Instant::now())) {
                pass_on(child, signal);
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }
}

/// Whether the child has ended by then.
pub fn ends_by(child: &mut Child, deadline: Instant) -> bool {
    while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
        std::thread::sleep(POLL);
    }
    matches!(child.try_wait(), Ok(Some(_)))
}

/// Leaves the child a moment to clean up after itself.
pub fn terminate(child: &mut Child) {
    pass_on(child, SIGTERM);
    kill_after(child, Duration::from_millis(100));
}

pub fn kill_after(child: &mut Child, time: Duration) {
    if !ends_by(child, Instant::now() + time) && child.kill().is_ok() {
        let _ = child.wait();
    }
}

#[cfg(unix)]
fn pass_on(child: &mut Child, signal: i32) {
    use rustix::process::{Pid, Signal, kill_process};
    // It may have just ended.
    let _ = kill_process(Pid::from_child(child), if signal == SIGINT { Signal::INT } else { Signal::TERM });
}

#[cfg(not(unix))]
fn pass_on(child: &mut Child, _: i32) {
    let _ = child.kill();
}

fn shell_status(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
