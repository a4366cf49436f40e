//! What a report of any format holds: suites, and one element for each attempt at a case.

use jiff::Timestamp;
use shortlist_core::Outcome;

use crate::tables::times;

const MAX_ELEMENTS: usize = 20_000_000;

pub type Fallible<T> = Result<T, String>;

pub enum Parsed {
    Report(Document),
    /// Other XML, with the name of its root element.
    Foreign(String),
}

/// The tool that wrote a report. JUnit XML seldom says, and its names are then told apart by their looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Producer {
    #[default]
    Unknown,
    Nextest,
    Ctest,
    Go,
    DotNet,
}

#[derive(Default)]
pub struct Document {
    pub producer: Producer,
    /// The root's `name`, by which several producers can be told apart.
    pub title: String,
    /// The first time that it gives.
    pub started: Option<Timestamp>,
    pub suites: Vec<Suite>,
    pub elements: Vec<Element>,
    /// Failures that belong to no test.
    pub non_test_failures: Vec<String>,
}

pub struct Suite {
    pub parent: Option<usize>,
    pub name: String,
    /// Playwright puts the project here.
    pub host: String,
    /// Its own file, or the nearest enclosing suite's.
    pub file: Option<String>,
}

/// A case, or one attempt at it.
pub struct Element {
    pub suite: Option<usize>,
    pub class: String,
    pub name: String,
    pub file: Option<String>,
    pub outcome: Outcome,
    pub seconds: Option<f32>,
}

impl Element {
    pub fn new(class: &str, name: &str, outcome: Outcome, seconds: Option<f32>) -> Self {
        Self { suite: None, class: class.to_owned(), name: name.to_owned(), file: None, outcome, seconds }
    }
}

impl Document {
    /// Returns the element's index.
    pub fn add(&mut self, element: Element) -> Fallible<usize> {
        if self.elements.len() >= MAX_ELEMENTS {
            return Err(format!("exceeds the limit of {MAX_ELEMENTS} cases"));
        }
        self.elements.push(element);
        Ok(self.elements.len() - 1)
    }

    pub fn note_time(&mut self, text: Option<&str>) {
        // Some runners write the epoch where they have no time.
        self.started =
            self.started.or_else(|| times::parse(text?).ok().filter(|time| time.as_second() > 86_400));
    }

    /// The innermost suite around an element.
    pub fn suite_of(&self, element: &Element) -> Option<&Suite> {
        element.suite.map(|suite| &self.suites[suite])
    }

    /// Whether pytest wrote an element. A merged report may hold the suites of several tools.
    pub fn is_from_pytest(&self, element: &Element) -> bool {
        self.title == "pytest tests" || self.suite_of(element).is_some_and(|suite| suite.name == "pytest")
    }

    /// Whether any attempt at any case failed.
    pub fn has_failure(&self) -> bool {
        self.elements.iter().any(|element| element.outcome == Outcome::Failed)
    }
}
