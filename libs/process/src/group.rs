//! Starts a child so that it can be stopped together with all that it has started.

use std::process::{Child, Command};
use std::time::Duration;

use crate::child::kill_after;

/// Makes the command's process the first of a new process group. Signals to this process's group miss it.
pub fn start_own_group(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(not(unix))]
    let _ = command;
}

/// Interrupts the group of a child from [`start_own_group`], and kills what is left of it a moment later.
#[cfg(unix)]
pub fn stop_group(child: &mut Child) {
    use rustix::process::{Pid, Signal, kill_process_group};
    /// How long the child has to clean up, as a runner does when it tears its fixtures down.
    const CLEAN_UP_TIME: Duration = Duration::from_secs(1);
    let group = Pid::from_child(child);
    // The group may have just ended.
    let _ = kill_process_group(group, Signal::INT);
    kill_after(child, CLEAN_UP_TIME);
    let _ = kill_process_group(group, Signal::KILL);
}

/// Kills the child, since this system has no process groups to signal.
#[cfg(not(unix))]
pub fn stop_group(child: &mut Child) {
    kill_after(child, Duration::ZERO);
}
