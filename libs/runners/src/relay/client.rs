//! What this program does when it is started as a relay.

use std::io::BufReader;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use shortlist_console::note;
use shortlist_process::Signals;

use super::messages::{Call, Invocation, Order, RELAY_NAME, SOCKET_NAME, Subject, receive, send};

/// The status that a shell gives for a program that it cannot find.
const NOT_FOUND: i32 = 127;

/// Does a relay's work and gives its exit status, if this process was started under the relay's name.
pub fn act_as_relay() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    let own_path = PathBuf::from(words.next()?);
    if !own_path.ends_with(RELAY_NAME) {
        return None;
    }
    let words: Vec<String> = words.map(|word| word.to_string_lossy().into_owned()).collect();
    let status = relay(&own_path.with_file_name(SOCKET_NAME), &words).unwrap_or_else(|cause| {
        note!("a script has lost touch with `shortlist run`: {cause:#}");
        1
    });
    Some(ExitCode::from(u8::try_from(status).unwrap_or(1)))
}

fn relay(socket: &Path, words: &[String]) -> Result<i32> {
    let subject = match words {
        [flag, .., text] if flag == "-c" => Subject::Script(text.clone()),
        [script, words @ ..] => Subject::Command { script: script.parse()?, words: words.to_vec() },
        [] => bail!("there is nothing to start"),
    };
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let stream = UnixStream::connect(socket).with_context(|| socket.display().to_string())?;
    send(&stream, &Call { subject, folder: std::env::current_dir()?, variables })?;
    let mut orders = BufReader::new(&stream);
    loop {
        match receive(&mut orders)? {
            Order::Exit(status) => return Ok(status),
            Order::Become(invocation) => return Ok(not_started(&invocation, &command(&invocation)?.exec())),
            Order::Run(invocation) => {
                let signals = Signals::catch()?;
                let status = match command(&invocation)?.spawn() {
                    Ok(mut child) => signals.wait_for(&mut child)?,
                    Err(cause) => not_started(&invocation, &cause),
                };
                // A manager may end before its scripts do, and nothing listens any longer then.
                if send(&stream, &status).is_err() {
                    return Ok(status);
                }
            }
        }
    }
}

fn command(Invocation { words, variables }: &Invocation) -> Result<Command> {
    let (program, arguments) = words.split_first().context("the command is empty")?;
    let mut command = Command::new(program);
    command.args(arguments);
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    Ok(command)
}

fn not_started(invocation: &Invocation, cause: &std::io::Error) -> i32 {
    note!("cannot start `{}`: {cause}", invocation.words.join(" "));
    NOT_FOUND
}
