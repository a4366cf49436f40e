//! JUnit XML: its suites and `testcase` elements.

use quick_xml::events::BytesStart;
use shortlist_core::Outcome;

use super::builder::{self, Attributes};
use super::document::{Document, Element, Fallible, Suite};
use crate::tables::columns;

/// An XML element that has started and not ended.
enum Open {
    Suite(Option<usize>),
    Case { element: usize, marks: Marks },
    Other,
}

/// What a case's attributes and children have said of its outcome.
#[derive(Default)]
struct Marks {
    failed: bool,
    skipped: bool,
    flaky: bool,
    /// Node's runner reports the failure of a test that is marked as to do, and does not count it.
    todo: bool,
}

/// Makes a document from the tags of JUnit XML.
#[derive(Default)]
pub struct Builder {
    document: Document,
    open: Vec<Open>,
    /// How many root elements have started. Only the first gives the title.
    roots: usize,
    /// A suite's attributes count failures or errors.
    claims_failures: bool,
    /// The file of the latest root suite, which the suites after it share if they name none.
    shared_file: Option<String>,
}

impl builder::Builder for Builder {
    fn open(&mut self, name: &str, tag: &BytesStart<'_>) -> Fallible<()> {
        let suite = self.open.iter().rev().find_map(|open| match open {
            Open::Suite(suite) => Some(*suite),
            _ => None,
        });
        let suite = suite.flatten();
        let opened = match (name, self.open.last_mut()) {
            ("testrun" | "testsuites" | "testsuite", _) => {
                self.open_suite(name, &Attributes::of(tag)?, suite)
            }
            ("testcase", _) => self.open_case(&Attributes::of(tag)?, suite)?,
            (_, Some(Open::Case { marks, .. })) => {
                marks.note(name, tag)?;
                Open::Other
            }
            // WebdriverIO names the spec file in a property of the suite.
            ("property", _) => {
                let attributes = Attributes::of(tag)?;
                if let (Some(suite), Some("file"), Some(file)) =
                    (suite, attributes.get("name"), attributes.get("value"))
                    && file.starts_with("file://")
                {
                    self.document.suites[suite].file.get_or_insert_with(|| file.to_owned());
                }
                Open::Other
            }
            // The suite failed to start, so the failure is its own.
            ("error" | "failure", Some(Open::Suite(_))) => {
                self.document.add(Element { suite, ..Element::new("", "", Outcome::Failed, None) })?;
                Open::Other
            }
            _ => Open::Other,
        };
        self.roots += usize::from(self.open.is_empty());
        self.open.push(opened);
        Ok(())
    }

    fn close(&mut self) {
        if let Some(Open::Case { element, marks }) = self.open.pop() {
            self.document.elements[element].outcome = match marks {
                Marks { failed: true, todo: false, .. } => Outcome::Failed,
                Marks { skipped: true, .. } => Outcome::Skipped,
                Marks { flaky: true, .. } => Outcome::Flaky,
                _ => Outcome::Passed,
            };
        }
    }

    fn finish(mut self: Box<Self>) -> Document {
        if self.claims_failures && self.document.elements.is_empty() {
            self.document.non_test_failures.push("a report counts failures but lists no cases".to_owned());
        }
        self.document
    }
}

impl Builder {
    fn open_suite(&mut self, tag: &str, attributes: &Attributes, parent: Option<usize>) -> Open {
        let document = &mut self.document;
        let counts = |name| attributes.get(name).is_some_and(|count| count != "0");
        self.claims_failures |= counts("failures") || counts("errors");
        document.note_time(attributes.get("timestamp"));
        if self.roots == 0 {
            document.title = attributes.text(&["name"]);
        }
        let own_file = attributes.get("file").or(attributes.get("filepath")).map(str::to_owned);
        if tag != "testsuite" {
            self.shared_file = own_file;
            return Open::Suite(parent);
        }
        let name = attributes.text(&["name"]);
        // Cypress names the spec only on Mocha's root suite, which comes first and is mostly empty.
        if name == "Root Suite" || own_file.is_some() && attributes.get("tests") == Some("0") {
            self.shared_file.clone_from(&own_file);
        }
        let file =
            own_file.or_else(|| document.suites[parent?].file.clone()).or_else(|| self.shared_file.clone());
        let host = attributes.text(&["hostname"]);
        document.suites.push(Suite { parent, name, host, file, ..Suite::default() });
        Open::Suite(Some(document.suites.len() - 1))
    }

    fn open_case(&mut self, attributes: &Attributes, suite: Option<usize>) -> Fallible<Open> {
        let element = self.document.add(Element {
            suite,
            class: attributes.text(&["classname", "class"]),
            name: attributes.text(&["name"]),
            file: attributes.get("file").map(str::to_owned),
            outcome: Outcome::Passed,
            // A bad time never loses the outcome.
            seconds: columns::seconds(attributes.get("time")).ok().flatten(),
        })?;
        let status = attributes.text(&["status"]).to_ascii_lowercase();
        // Eclipse marks the cases that did not run, or not to their end, in attributes of its own.
        let is_set = |name| attributes.get(name) == Some("true");
        let marks = Marks {
            failed: matches!(status.as_str(), "fail" | "failed" | "failure" | "error"),
            skipped: matches!(status.as_str(), "notrun" | "disabled" | "skipped")
                || is_set("ignored")
                || is_set("incomplete"),
            ..Marks::default()
        };
        Ok(Open::Case { element, marks })
    }
}

impl Marks {
    fn note(&mut self, child: &str, tag: &BytesStart<'_>) -> Fallible<()> {
        /// CTest counts these as failures, and writes them as skips.
        const NOT_STARTED: [&str; 3] =
            ["Unable to find executable", "Fixture dependency failed", "Required Files Missing"];
        const CANCELLED: [&str; 2] =
            ["process aborted with signal 2 (SIGINT)", "process aborted with signal 15 (SIGTERM)"];
        match child {
            // nextest reports the tests that it stops at Ctrl-C as failures.
            "failure"
                if Attributes::of(tag)?
                    .get("message")
                    .is_some_and(|message| CANCELLED.contains(&message)) =>
            {
                self.skipped = true
            }
            "failure" | "error" | "rerunfailure" | "rerunerror" => self.failed = true,
            "flakyfailure" | "flakyerror" => self.flaky = true,
            "skipped" => {
                let attributes = Attributes::of(tag)?;
                self.skipped = true;
                self.todo |= attributes.get("type") == Some("todo");
                self.failed |=
                    attributes.get("message").is_some_and(|message| NOT_STARTED.contains(&message));
            }
            _ => {}
        }
        Ok(())
    }
}
