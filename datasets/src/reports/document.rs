//! What a report of any format holds: suites, and one element for each attempt at a case.

use jiff::Timestamp;
use shortlist_core::Outcome;

use crate::tables::times;

/// A report with more elements is refused, so that it cannot use up the memory.
const MAX_ELEMENTS: usize = 20_000_000;
/// Some runners write the epoch, in their own time zone, where they have no time. This is a day later.
const END_OF_FIRST_DAY: i64 = 86_400;

/// The error is a sentence, to which the caller adds the name of the file.
pub type Fallible<T> = Result<T, String>;

/// What a parser found in a file.
pub enum Parsed {
    /// It is a test report.
    Report(Document),
    /// It is other XML, whose root element has this name.
    Foreign(String),
}

/// The tool that wrote a report. JUnit XML seldom says, and its names are then told apart by their looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Producer {
    /// Any tool may have written it.
    #[default]
    Unknown,
    /// It is the JUnit XML of cargo-nextest.
    Nextest,
    /// It is the JUnit XML of CTest.
    Ctest,
    /// It holds the events of `go test -json`.
    Go,
    /// It is a TRX file.
    DotNet,
}

/// The content of one report.
#[derive(Default)]
pub struct Document {
    /// The tool that wrote it, where that is certain.
    pub producer: Producer,
    /// The root's `name`, by which several producers can be told apart.
    pub title: String,
    /// The first time that the report gives.
    pub started: Option<Timestamp>,
    /// Its suites, each after the one around it.
    pub suites: Vec<Suite>,
    /// Its attempts at cases, in the order that it gives them.
    pub elements: Vec<Element>,
    /// A sentence for each failure that belongs to no test.
    pub non_test_failures: Vec<String>,
}

/// A group of cases, which may lie inside another.
#[derive(Default)]
pub struct Suite {
    /// The index of the suite around it.
    pub parent: Option<usize>,
    /// A class, a file, a package or a title, depending on the tool.
    pub name: String,
    /// The `hostname` attribute, where Playwright puts its project.
    pub host: String,
    /// Its own file, or else that of the suite around it or of the root suite before it.
    pub file: Option<String>,
    /// Its cases show that pytest wrote it, whatever it is called.
    pub is_pytest: bool,
    /// How many dotted parts pytest's `--junit-prefix` has put before each class.
    pub prefix_parts: usize,
}

/// A case, or one attempt at it.
pub struct Element {
    /// The index of the innermost suite around it.
    pub suite: Option<usize>,
    /// The class as the report gives it. Many tools put something else here.
    pub class: String,
    /// The name of the case within its class.
    pub name: String,
    /// The file that the report gives for this very case.
    pub file: Option<String>,
    /// How this attempt ended.
    pub outcome: Outcome,
    /// How long this attempt took.
    pub seconds: Option<f32>,
}

impl Element {
    /// An element with no suite and no file.
    pub fn new(class: &str, name: &str, outcome: Outcome, seconds: Option<f32>) -> Self {
        Self { suite: None, class: class.to_owned(), name: name.to_owned(), file: None, outcome, seconds }
    }
}

impl Document {
    /// Adds an element, and gives its index.
    pub fn add(&mut self, element: Element) -> Fallible<usize> {
        if self.elements.len() >= MAX_ELEMENTS {
            return Err(format!("exceeds the limit of {MAX_ELEMENTS} cases"));
        }
        self.elements.push(element);
        Ok(self.elements.len() - 1)
    }

    /// Takes a timestamp for the report's start, unless it has one already.
    pub fn note_time(&mut self, text: Option<&str>) {
        self.started = self
            .started
            .or_else(|| times::parse(text?).ok().filter(|time| time.as_second() > END_OF_FIRST_DAY));
    }

    /// The innermost suite around an element.
    pub fn suite_of(&self, element: &Element) -> Option<&Suite> {
        element.suite.map(|suite| &self.suites[suite])
    }

    /// Whether pytest wrote an element. A merged report may hold the suites of several tools.
    pub fn is_from_pytest(&self, element: &Element) -> bool {
        self.title == "pytest tests"
            || self.suite_of(element).is_some_and(|suite| suite.is_pytest || suite.name == "pytest")
    }

    /// Whether any attempt at any case failed.
    pub fn has_failure(&self) -> bool {
        self.elements.iter().any(|element| element.outcome == Outcome::Failed)
    }
}
