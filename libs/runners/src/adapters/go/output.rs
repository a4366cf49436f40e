//! Turns `go test -json` back into the output that the user's own flags would have given.

use anyhow::Result;
use indexmap::IndexMap;
use shortlist_console::output::print;
use shortlist_datasets::reports::GoEvent;

/// How much `go test` prints.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// It prints the events themselves.
    Json,
    /// It prints the output of every test.
    Verbose,
    /// It prints only failures, and a line for each package.
    Quiet,
}

/// Prints events in one style.
pub struct Output {
    style: Style,
    /// The output of each package and test, held until it is known whether the test fails.
    held: IndexMap<(String, String), String>,
}

impl Output {
    /// Starts with nothing held.
    pub fn new(style: Style) -> Self {
        Self { style, held: IndexMap::new() }
    }

    /// Prints what the user would have seen of one line of Go's output.
    pub fn show(&mut self, line: &[u8]) -> Result<()> {
        match (self.style, GoEvent::parse(line)) {
            (Style::Json, _) | (_, None) => print(&(String::from_utf8_lossy(line) + "\n")),
            (Style::Verbose, Some(event)) => print(&event.output.unwrap_or_default()),
            (Style::Quiet, Some(event)) => self.show_quietly(event),
        }
    }

    fn show_quietly(&mut self, event: GoEvent) -> Result<()> {
        let text = event.output.unwrap_or_default();
        match (event.test, event.action.as_str()) {
            (Some(_), "output") if text.starts_with("=== ") => Ok(()),
            (Some(test), "output") => {
                let held = self.held.entry((event.package, test)).or_default();
                held.insert_str(if text.starts_with("--- FAIL") { 0 } else { held.len() }, &text);
                Ok(())
            }
            (Some(test), "fail") => print(&self.held.swap_remove(&(event.package, test)).unwrap_or_default()),
            (Some(test), "pass" | "skip") => {
                self.held.swap_remove(&(event.package, test));
                Ok(())
            }
            (None, _) if text.starts_with("FAIL") => {
                // A panic or a timeout is in the output of a test that never ended.
                let unended = self.held.extract_if(.., |(package, _), _| *package == event.package);
                print(&unended.map(|(_, text)| text).chain([text]).collect::<String>())
            }
            _ if text == "PASS\n" => Ok(()),
            _ => print(&text),
        }
    }

    /// Prints the output of the tests that never ended.
    pub fn finish(self) -> Result<()> {
        print(&self.held.into_values().collect::<String>())
    }
}
