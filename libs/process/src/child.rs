//! Waits a limited time for a child process, and stops it.

use std::process::Child;
use std::time::{Duration, Instant};

use signal_hook::consts::SIGTERM;

/// How long to sleep between looks at a child. The standard library cannot wait with a time limit.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// How long [`terminate`] lets a child clean up, such as git removing its lock files.
const CLEAN_UP_TIME: Duration = Duration::from_millis(100);

/// Waits until the child ends or the deadline passes, and says whether it ended.
pub fn ends_by(child: &mut Child, deadline: Instant) -> bool {
    loop {
        match child.try_wait() {
            Ok(Some(_)) => return true,
            Ok(None) if Instant::now() < deadline => std::thread::sleep(POLL_INTERVAL),
            Ok(None) | Err(_) => return false,
        }
    }
}

/// Asks the child to stop, and kills it if it has not ended a moment later.
pub fn terminate(child: &mut Child) {
    send_signal(child, SIGTERM);
    kill_after(child, CLEAN_UP_TIME);
}

/// Waits this long for the child to end, and kills it if it has not.
pub fn kill_after(child: &mut Child, time: Duration) {
    if ends_by(child, Instant::now() + time) {
        return;
    }
    if child.kill().is_ok() {
        // Only waiting frees the process, and its status is of no use.
        let _ = child.wait();
    }
}

/// Sends SIGINT as it is, and SIGTERM for any other signal.
#[cfg(unix)]
pub(crate) fn send_signal(child: &mut Child, signal: i32) {
    use rustix::process::{Pid, Signal, kill_process};
    let signal = if signal == signal_hook::consts::SIGINT { Signal::INT } else { Signal::TERM };
    // It may have just ended.
    let _ = kill_process(Pid::from_child(child), signal);
}

/// Kills the child, since this system has no signals to send.
#[cfg(not(unix))]
pub(crate) fn send_signal(child: &mut Child, _signal: i32) {
    let _ = child.kill();
}
