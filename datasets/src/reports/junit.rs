//! Streams JUnit XML into its suites and `testcase` elements. Keeps no test output.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use quick_xml::encoding::DecodingReader;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::error::{InFile, Result};
use crate::{Outcome, columns};

const MAX_DEPTH: usize = 1_000;
const MAX_ELEMENTS: usize = 20_000_000;

pub enum Parsed {
    JUnit(Document),
    Foreign { root: String },
}

#[derive(Default)]
pub struct Document {
    /// The root's `name`, by which several producers can be told apart.
    pub title: String,
    pub suites: Vec<Suite>,
    pub elements: Vec<Element>,
    pub claims_failures: bool,
}

pub struct Suite {
    pub parent: Option<usize>,
    pub name: String,
    /// Playwright puts the project here.
    pub host: String,
    /// Its own file, or the nearest enclosing suite's.
    pub file: Option<String>,
}

/// One `testcase` element: a case, or one attempt at it.
pub struct Element {
    pub suite: Option<usize>,
    pub class: String,
    pub name: String,
    pub file: Option<String>,
    pub outcome: Outcome,
    pub seconds: Option<f32>,
}

type Fallible<T> = std::result::Result<T, String>;

pub fn read(path: &Path) -> Result<Parsed> {
    parse(BufReader::new(File::open(path).in_file(path)?)).in_file(path)
}

fn parse(input: impl BufRead) -> Fallible<Parsed> {
    let mut reader = Reader::from_reader(DecodingReader::new(input));
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut builder = Builder::default();
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        let at_start = reader.buffer_position() == 0;
        let event = reader.read_event_into(&mut buffer).map_err(|cause| {
            format!("the XML is truncated or malformed near byte {}: {cause}", reader.buffer_position())
        })?;
        match event {
            // The decoder can be changed only before it has read past the first `>`.
            Event::Decl(declaration) if at_start && !declaration.contains('>') => {
                if let Some(encoding) =
                    declaration.encoder().filter(|encoding| encoding.is_ascii_compatible())
                {
                    reader.get_mut().set_encoding(encoding);
                }
            }
            Event::Start(tag) => {
                let name = tag.local_name().as_ref().to_ascii_lowercase();
                if builder.roots == 0 && !matches!(name.as_str(), "testsuites" | "testsuite" | "testcase") {
                    return Ok(Parsed::Foreign { root: tag.name().as_ref().to_owned() });
                }
                builder.open(&name, &tag)?;
            }
            Event::End(_) => builder.close(),
            Event::Eof if builder.roots == 0 => return Err("is empty or not XML".to_owned()),
            Event::Eof if !builder.open.is_empty() => {
                return Err("is truncated: the XML ends inside an element".to_owned());
            }
            Event::Eof => return Ok(Parsed::JUnit(builder.document)),
            _ => {}
        }
    }
}

enum Open {
    Suite(Option<usize>),
    Case { element: usize, marks: Marks },
    Other,
}

#[derive(Default)]
struct Marks {
    failed: bool,
    skipped: bool,
    flaky: bool,
    /// Node's runner reports the failure of a test that is marked as to do, and does not count it.
    todo: bool,
}

#[derive(Default)]
struct Builder {
    document: Document,
    open: Vec<Open>,
    roots: usize,
}

impl Builder {
    fn open(&mut self, name: &str, tag: &BytesStart<'_>) -> Fallible<()> {
        if self.open.len() >= MAX_DEPTH || self.document.elements.len() >= MAX_ELEMENTS {
            return Err(format!("exceeds the limit of {MAX_DEPTH} levels or {MAX_ELEMENTS} cases"));
        }
        let suite = self.open.iter().rev().find_map(|open| match open {
            Open::Suite(suite) => Some(*suite),
            _ => None,
        });
        let suite = suite.flatten();
        let opened = match (name, self.open.last_mut()) {
            ("testsuites" | "testsuite", _) => self.open_suite(name, &Attributes::of(tag)?, suite),
            ("testcase", _) => self.open_case(&Attributes::of(tag)?, suite),
            (_, Some(Open::Case { marks, .. })) => {
                marks.note(name, tag)?;
                Open::Other
            }
            // The suite failed to start, so the failure is its own.
            ("error" | "failure", Some(Open::Suite(_))) => {
                let (class, name) = (String::new(), String::new());
                let element =
                    Element { suite, class, name, file: None, outcome: Outcome::Failed, seconds: None };
                self.document.elements.push(element);
                Open::Other
            }
            _ => Open::Other,
        };
        self.roots += usize::from(self.open.is_empty());
        self.open.push(opened);
        Ok(())
    }

    fn open_suite(&mut self, tag: &str, attributes: &Attributes, parent: Option<usize>) -> Open {
        let document = &mut self.document;
        let counts = |name| attributes.get(name).is_some_and(|count| count != "0");
        document.claims_failures |= counts("failures") || counts("errors");
        if self.roots == 0 {
            document.title = attributes.text(&["name"]);
        }
        if tag == "testsuites" {
            return Open::Suite(parent);
        }
        let file = attributes.get("file").or(attributes.get("filepath")).map(str::to_owned);
        let file = file.or_else(|| document.suites[parent?].file.clone());
        let (name, host) = (attributes.text(&["name"]), attributes.text(&["hostname"]));
        document.suites.push(Suite { parent, name, host, file });
        Open::Suite(Some(document.suites.len() - 1))
    }

    fn open_case(&mut self, attributes: &Attributes, suite: Option<usize>) -> Open {
        self.document.elements.push(Element {
            suite,
            class: attributes.text(&["classname", "class"]),
            name: attributes.text(&["name"]),
            file: attributes.get("file").map(str::to_owned),
            outcome: Outcome::Passed,
            // A bad time never loses the outcome.
            seconds: columns::seconds(attributes.get("time")).ok().flatten(),
        });
        let status = attributes.text(&["status"]).to_ascii_lowercase();
        let marks = Marks {
            failed: matches!(status.as_str(), "fail" | "failed" | "failure" | "error"),
            skipped: matches!(status.as_str(), "notrun" | "disabled" | "skipped"),
            ..Marks::default()
        };
        Open::Case { element: self.document.elements.len() - 1, marks }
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
}

impl Marks {
    fn note(&mut self, child: &str, tag: &BytesStart<'_>) -> Fallible<()> {
        /// CTest counts these as failures, and writes them as skips.
        const NOT_STARTED: [&str; 3] =
            ["Unable to find executable", "Fixture dependency failed", "Required Files Missing"];
        match child {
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

struct Attributes(Vec<(String, String)>);

impl Attributes {
    fn of(tag: &BytesStart<'_>) -> Fallible<Self> {
        let malformed = |cause: &dyn std::fmt::Display| {
            format!("<{}> has a malformed attribute: {cause}", tag.name().as_ref())
        };
        let mut pairs = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|cause| malformed(&cause))?;
            // Producers write escapes that XML forbids. Left as written, they still name the case.
            let value =
                attribute.normalized_value(XmlVersion::Implicit1_0).unwrap_or(attribute.value.clone());
            pairs.push((attribute.key.as_ref().to_ascii_lowercase(), value.trim().to_owned()));
        }
        Ok(Self(pairs))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    /// The first of these attributes that is present, or nothing.
    fn text(&self, names: &[&str]) -> String {
        names.iter().find_map(|name| self.get(name)).unwrap_or_default().to_owned()
    }
}
