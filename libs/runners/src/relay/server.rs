//! Answers the relays that a process starts, for as long as it runs.

use std::fs::Permissions;
use std::io::BufReader;
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;

use super::messages::{Call, Invocation, Order, RELAY_NAME, SOCKET_NAME, receive, send};
use crate::launcher::Delegate;

/// A socket's path may have 103 bytes on macOS, which leaves this many for the folder of temporary files.
const LONGEST_PARENT: usize = 75;
/// The mode of a folder that only its owner can enter.
const OWNER_ONLY: u32 = 0o700;
/// How long the scripts that a manager leaves behind have to end, so that their results count.
const TIME_TO_END: Duration = Duration::from_secs(3);
/// How long to sleep between looks at those scripts.
const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// The status that a shell gives for a process that was killed. It stands for that of a relay that has gone.
const KILLED: i32 = 137;

/// A relay's path, and the socket beside it.
pub struct Server {
    /// The path to start the relay by.
    pub relay: PathBuf,
    listener: UnixListener,
    /// It holds both, and is deleted when it is dropped.
    folder: TempDir,
}

impl Server {
    /// Puts both into a new folder, which only this user can enter.
    pub fn open() -> Result<Self> {
        let mut parent = std::env::temp_dir();
        if parent.as_os_str().len() > LONGEST_PARENT {
            parent = PathBuf::from("/tmp");
        }
        let folder = tempfile::Builder::new()
            .prefix("shortlist-")
            .permissions(Permissions::from_mode(OWNER_ONLY))
            .tempdir_in(parent)
            .context("cannot make a temporary folder")?;
        let relay = folder.path().join(RELAY_NAME);
        std::os::unix::fs::symlink(std::env::current_exe()?, &relay)
            .with_context(|| relay.display().to_string())?;
        let socket = folder.path().join(SOCKET_NAME);
        let listener = UnixListener::bind(&socket).with_context(|| socket.display().to_string())?;
        Ok(Self { relay, listener, folder })
    }

    /// Does `work`, and meanwhile answers each relay in a thread of its own.
    pub fn serve<T>(
        self,
        answer: impl Fn(Call, Arc<Connection>) + Sync,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let has_ended = AtomicBool::new(false);
        let take_call = |connection: Arc<Connection>| {
            // A relay that was stopped before it spoke needs no answer.
            if let Ok(call) = receive(&mut BufReader::new(&connection.stream)) {
                answer(call, connection);
            }
        };
        std::thread::scope(|scope| {
            let acceptor = scope.spawn(|| {
                let mut connections = Vec::new();
                for stream in self.listener.incoming() {
                    if has_ended.load(Ordering::SeqCst) {
                        break;
                    }
                    let Ok(stream) = stream else { continue };
                    let connection = Arc::new(Connection { stream });
                    connections.push(Arc::downgrade(&connection));
                    scope.spawn(|| take_call(connection));
                }
                connections
            });
            let result = work();
            has_ended.store(true, Ordering::SeqCst);
            // Only a connection wakes the thread that waits for one.
            let _ = UnixStream::connect(self.folder.path().join(SOCKET_NAME));
            close(&acceptor.join().map_err(|_| anyhow!("the scripts could not be answered"))?);
            result
        })
    }
}

/// Gives the relays that still run a moment to end, and then stops waiting for them.
fn close(connections: &[Weak<Connection>]) {
    let deadline = Instant::now() + TIME_TO_END;
    while connections.iter().any(|open| open.strong_count() > 0) && Instant::now() < deadline {
        std::thread::sleep(POLL_INTERVAL);
    }
    for connection in connections.iter().filter_map(Weak::upgrade) {
        // The relay may have just ended.
        let _ = connection.stream.shutdown(Shutdown::Both);
    }
}

/// One relay that waits for orders. A manager may kill it at any time, which is no error.
pub struct Connection {
    stream: UnixStream,
}

impl Connection {
    /// Has the relay start a process, and gives its exit status.
    pub fn run(&self, invocation: Invocation) -> i32 {
        let sent = send(&self.stream, &Order::Run(invocation));
        sent.and_then(|()| receive(&mut BufReader::new(&self.stream))).unwrap_or(KILLED)
    }

    /// Has the relay replace itself with a process.
    pub fn hand_over(&self, invocation: Invocation) {
        let _ = send(&self.stream, &Order::Become(invocation));
    }

    /// Has the relay end with this status.
    pub fn exit(&self, status: i32) {
        let _ = send(&self.stream, &Order::Exit(status));
    }
}

impl Delegate for Connection {
    fn run_command(&self, command: &Command) -> i32 {
        let text = |word: &std::ffi::OsStr| word.to_string_lossy().into_owned();
        self.run(Invocation {
            words: std::iter::once(command.get_program()).chain(command.get_args()).map(text).collect(),
            variables: command.get_envs().map(|(name, value)| (text(name), value.map(text))).collect(),
        })
    }
}
