//! Turns `go test -json` back into the output that the user's own flags would have given.

use anyhow::Result;
use indexmap::IndexMap;
use shortlist_console::output::print;
use shortlist_datasets::reports::GoEvent;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Json,
    Verbose,
    /// Only failures, and a line for each package.
    Quiet,
}

pub struct Output {
    style: Style,
    /// By package and test, until it is known whether the test fails.
    held: IndexMap<(String, String), String>,
}

impl Output {
    pub fn new(style: Style) -> Self {
        Self { style, held: IndexMap::new() }
    }

    pub fn show(&mut self, line: &[u8]) -> Result<()> {
        let Some(event) = GoEvent::parse(line).filter(|_| self.style != Style::Json) else {
            return print(&(String::from_utf8_lossy(line) + "\n"));
        };
        let text = event.output.unwrap_or_default();
        match (event.test, event.action.as_str()) {
            _ if self.style == Style::Verbose => print(&text),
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

    pub fn finish(self) -> Result<()> {
        print(&self.held.into_values().collect::<String>())
    }
}
