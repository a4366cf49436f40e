//! Reads which tests killed each mutant from the reports of Stryker and PIT.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::bail;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use serde::Deserialize;
use shortlist_datasets::files::read_text;
use shortlist_datasets::{Error, Result};

/// What a mutation testing tool found.
#[derive(Debug, Default)]
pub struct MutationReport {
    /// The tests that the report lists apart from its kills. They include those that killed nothing.
    pub tests: Vec<String>,
    /// Every mutant, whether it was killed or not.
    pub mutants: Vec<Mutant>,
    /// How many mutants were detected, as by a timeout, without a test being named.
    pub unattributed: usize,
}

/// One small change that the tool made to the code.
#[derive(Debug)]
pub struct Mutant {
    /// A name made of its file or class and a number.
    pub name: String,
    /// The tests that failed because of it.
    pub killed_by: Vec<String>,
}

impl MutationReport {
    /// Reads Stryker's JSON or PIT's XML. Returns `None` for a file in neither syntax, such as a table.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let text = read_text(path)?;
        let text = text.trim_start();
        let report = if text.starts_with('{') {
            parse_stryker(text)
                .map_err(|cause| Error::file(path, format!("is not Stryker's JSON report: {cause}")))?
        } else if text.starts_with('<') {
            parse_pit(text)
                .map_err(|cause| Error::file(path, format!("is not PIT's mutations.xml: {cause}")))?
        } else {
            return Ok(None);
        };
        if report.mutants.iter().all(|mutant| mutant.killed_by.is_empty()) {
            let advice =
                "run Stryker with coverageAnalysis perTest and disableBail, or PIT with fullMutationMatrix";
            return Err(Error::file(path, format!("names no test that killed a mutant; {advice}")));
        }
        Ok(Some(report))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StrykerReport {
    files: BTreeMap<String, StrykerFile>,
    #[serde(default)]
    test_files: BTreeMap<String, StrykerTestFile>,
}

#[derive(Deserialize)]
struct StrykerFile {
    mutants: Vec<StrykerMutant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StrykerMutant {
    status: String,
    /// These are the tests' ids, not their names.
    killed_by: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct StrykerTestFile {
    tests: Vec<StrykerTest>,
}

#[derive(Deserialize)]
struct StrykerTest {
    id: String,
    name: String,
}

fn parse_stryker(json: &str) -> serde_json::Result<MutationReport> {
    let StrykerReport { files, test_files } = serde_json::from_str(json)?;
    let mut report = MutationReport::default();
    let mut names_by_id = HashMap::new();
    for (path, file) in test_files {
        for StrykerTest { id, name } in file.tests {
            let name = if path.is_empty() { name } else { format!("{path}::{name}") };
            report.tests.push(name.clone());
            names_by_id.insert(id, name);
        }
    }
    for (path, file) in files {
        for (number, mutant) in file.mutants.iter().enumerate() {
            let killed_by: Vec<String> =
                mutant.killed_by.iter().flatten().filter_map(|id| names_by_id.get(id)).cloned().collect();
            if killed_by.is_empty() && matches!(mutant.status.as_str(), "Killed" | "Timeout") {
                report.unattributed += 1;
            }
            report.mutants.push(Mutant { name: format!("{path}:mutant {number}"), killed_by });
        }
    }
    Ok(report)
}

fn parse_pit(xml: &str) -> anyhow::Result<MutationReport> {
    let mut reader = Reader::from_str(xml);
    let mut report = MutationReport::default();
    // These three describe the <mutation> that is being read.
    let mut class = String::new();
    let mut killed_by = Vec::new();
    let mut is_detected = false;
    loop {
        match reader.read_event()? {
            Event::Start(tag) => match tag.name().as_ref() {
                "mutation" => {
                    is_detected =
                        tag.try_get_attribute("detected")?.is_some_and(|detected| detected.value == "true");
                }
                "mutatedClass" => class = text_of(&mut reader, &tag)?,
                "killingTest" | "killingTests" => killed_by.extend(pit_tests(&text_of(&mut reader, &tag)?)),
                "succeedingTests" => report.tests.extend(pit_tests(&text_of(&mut reader, &tag)?)),
                _ => {}
            },
            Event::End(tag) if tag.name().as_ref() == "mutation" => {
                if is_detected && killed_by.is_empty() {
                    report.unattributed += 1;
                }
                let name = format!("{class}:mutant {}", report.mutants.len());
                report.mutants.push(Mutant { name, killed_by: std::mem::take(&mut killed_by) });
            }
            Event::End(tag) if tag.name().as_ref() == "mutations" => return Ok(report),
            Event::Eof => bail!("it has no whole <mutations>"),
            _ => {}
        }
    }
}

/// Reads on to the end of the XML element that `tag` opened, and returns its text.
fn text_of(reader: &mut Reader<&[u8]>, tag: &BytesStart<'_>) -> anyhow::Result<String> {
    Ok(quick_xml::escape::unescape(&reader.read_text(tag.name())?)?.trim().to_owned())
}

/// The names in one of PIT's lists of tests.
fn pit_tests(list: &str) -> impl Iterator<Item = String> {
    list.split('|').filter(|test| !test.is_empty()).map(|test| without_repeated_class(test).to_owned())
}

/// JUnit 4 repeats the class after a test's name: `a.CartTest.adds(a.CartTest)`.
fn without_repeated_class(test: &str) -> &str {
    match test.strip_suffix(')').and_then(|test| test.rsplit_once('(')) {
        Some((name, class)) if !class.is_empty() && name.starts_with(class) => name,
        _ => test,
    }
}
