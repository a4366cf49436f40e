//! What a program printed, with assertions on it.

use serde_json::Value;

/// The exit status for an error that a program met while it worked.
const ERROR_STATUS: i32 = 1;
/// The exit status for a command line that a program does not accept.
const USAGE_STATUS: i32 = 2;

/// The result of a process that has ended.
pub struct Output {
    /// The exit status.
    pub code: i32,
    /// All that it wrote to standard output.
    pub stdout: String,
    /// All that it wrote to standard error.
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code().expect("a signal ended the process"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Output {
    /// Asserts that either stream contains these words.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no `{words}` in: {}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        self.assert_status(code);
        self
    }

    /// Asserts that the process succeeded.
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Parses standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON: {}{}", self.stdout, self.stderr))
    }

    /// Asserts that the program met an error (status 1), and that its message has each of these phrases.
    #[track_caller]
    pub fn fails_with(&self, cause: &[&str]) {
        self.assert_status(ERROR_STATUS);
        self.assert_cause(cause);
    }

    /// Asserts that the command line was refused (status 2), and that the message has each of these phrases.
    #[track_caller]
    pub fn is_usage_error(&self, cause: &[&str]) {
        self.assert_status(USAGE_STATUS);
        self.assert_cause(cause);
    }

    #[track_caller]
    fn assert_status(&self, code: i32) {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
    }

    #[track_caller]
    fn assert_cause(&self, cause: &[&str]) {
        assert!(!cause.is_empty(), "name the cause, or any failure would pass: {}", self.stderr);
        for phrase in cause {
            assert!(self.stderr.contains(phrase), "no `{phrase}` in: {}", self.stderr);
        }
    }
}
