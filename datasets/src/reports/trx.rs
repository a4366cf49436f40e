//! .NET's TRX: results, and apart from them the definitions that name their classes.

use std::collections::HashMap;

use quick_xml::events::BytesStart;
use shortlist_core::Outcome;

use super::builder::{self, Attributes};
use super::document::{Document, Element, Fallible, Producer};

/// Makes a document from the tags of a TRX file.
#[derive(Default)]
pub struct Builder {
    /// Until the end, each element's class is the id of its definition.
    document: Document,
    /// The class of each definition, by its id.
    classes: HashMap<String, String>,
    /// The id of the definition that is being read.
    definition: String,
    /// For each open element, the result that it is.
    open: Vec<Option<usize>>,
    /// The outcome of the whole run, in lower case.
    summary: String,
}

impl builder::Builder for Builder {
    fn open(&mut self, name: &str, tag: &BytesStart<'_>) -> Fallible<()> {
        let attribute = |name| Ok::<_, String>(Attributes::of(tag)?.text(&[name]));
        let mut result = None;
        match name {
            "unittestresult"
            | "testresult"
            | "testresultaggregation"
            | "generictestresult"
            | "webtestresult" => result = Some(self.document.add(element(&Attributes::of(tag)?))?),
            "testcase" => return Err("has JUnit's cases under the root of a TRX file, <TestRun>".to_owned()),
            "times" => self.document.note_time(Attributes::of(tag)?.get("start")),
            "unittest" => self.definition = attribute("id")?,
            "testmethod" => {
                // MSTest adds the assembly after a comma, and NUnit a fixture's arguments.
                let class = attribute("classname")?.split([',', '(']).next().unwrap_or_default().to_owned();
                self.classes.insert(std::mem::take(&mut self.definition), class);
            }
            "resultsummary" => self.summary = attribute("outcome")?.to_lowercase(),
            _ => {}
        }
        self.open.push(result);
        Ok(())
    }

    /// A data-driven result gives way to its rows, unless it failed and they did not.
    fn close(&mut self) {
        let Some(Some(index)) = self.open.pop() else { return };
        let (outer, rows) = self.document.elements.split_at_mut(index + 1);
        for row in rows.iter_mut() {
            row.class.clone_from(&outer[index].class);
        }
        let outcome = outer[index].outcome;
        if rows.iter().any(|row| outcome != Outcome::Failed || row.outcome == Outcome::Failed) {
            self.document.elements.remove(index);
        }
    }

    fn finish(mut self: Box<Self>) -> Document {
        for element in &mut self.document.elements {
            element.class = self.classes.get(&element.class).cloned().unwrap_or_default();
        }
        let was_cut_short = matches!(self.summary.as_str(), "aborted" | "error" | "timeout");
        if was_cut_short || self.summary == "failed" && !self.document.has_failure() {
            self.document.non_test_failures.push(format!("the test run's outcome is `{}`", self.summary));
        }
        Document { producer: Producer::DotNet, ..self.document }
    }
}

fn element(attributes: &Attributes) -> Element {
    let outcome = match attributes.text(&["outcome"]).to_lowercase().as_str() {
        "passed" | "passedbutrunaborted" | "completed" | "warning" => Outcome::Passed,
        // The schema's default, which writers leave out, is `Error`.
        "" | "error" | "failed" | "timeout" | "aborted" | "notrunnable" => Outcome::Failed,
        _ => Outcome::Skipped,
    };
    let sexagesimal = |seconds: f32, part: &str| Some(60.0 * seconds + part.parse::<f32>().ok()?);
    let seconds = attributes.get("duration").and_then(|clock| clock.split(':').try_fold(0.0, sexagesimal));
    let seconds = seconds.filter(|seconds| seconds.is_finite() && *seconds >= 0.0);
    Element::new(&attributes.text(&["testid"]), &attributes.text(&["testname"]), outcome, seconds)
}
