//! Which tests killed each mutant, from the reports of Stryker and PIT.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use quick_xml::Reader;
use quick_xml::events::Event;
use serde::Deserialize;
use shortlist_datasets::files::read_text;
use shortlist_datasets::{Error, Result};

#[derive(Debug, Default)]
pub struct MutationReport {
    /// Those that killed nothing too, where the report lists them.
    pub tests: Vec<String>,
    /// Each mutant's name, and the tests that killed it.
    pub killers: Vec<(String, Vec<String>)>,
    /// Mutants that were detected, as by a timeout, and by no test that is named.
    pub unattributed: usize,
}

impl MutationReport {
    /// None for a file that is neither's, such as a table.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let text = read_text(path)?;
        let mutants = match text.trim_start() {
            json if json.starts_with('{') => {
                stryker(json).map_err(|cause| format!("is not Stryker's JSON report: {cause}"))
            }
            xml if xml.starts_with('<') => {
                pit(xml).map_err(|cause| format!("is not PIT's mutations.xml: {cause}"))
            }
            _ => return Ok(None),
        };
        let mutants = mutants.map_err(|cause| Error::file(path, cause))?;
        if mutants.killers.iter().all(|(_, tests)| tests.is_empty()) {
            let how =
                "run Stryker with coverageAnalysis perTest and disableBail, or PIT with fullMutationMatrix";
            return Err(Error::file(path, format!("names no test that killed a mutant; {how}")));
        }
        Ok(Some(mutants))
    }

    fn add(&mut self, name: String, killers: Vec<String>, is_detected: bool) {
        self.unattributed += usize::from(is_detected && killers.is_empty());
        self.killers.push((name, killers));
    }
}

fn stryker(json: &str) -> std::result::Result<MutationReport, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Report {
        files: BTreeMap<String, File>,
        #[serde(default)]
        test_files: BTreeMap<String, TestFile>,
    }
    #[derive(Deserialize)]
    struct File {
        mutants: Vec<Mutant>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Mutant {
        status: String,
        killed_by: Option<Vec<String>>,
    }
    #[derive(Deserialize)]
    struct TestFile {
        tests: Vec<Test>,
    }
    #[derive(Deserialize)]
    struct Test {
        id: String,
        name: String,
    }
    let Report { files, test_files } = serde_json::from_str(json).map_err(|cause| cause.to_string())?;
    let (mut mutants, mut names) = (MutationReport::default(), HashMap::new());
    for (file, Test { id, name }) in
        test_files.iter().flat_map(|(file, own)| own.tests.iter().map(move |test| (file, test)))
    {
        mutants.tests.push(if file.is_empty() { name.clone() } else { format!("{file}::{name}") });
        names.insert(id, mutants.tests.len() - 1);
    }
    for (path, file) in files {
        for (number, Mutant { status, killed_by }) in file.mutants.into_iter().enumerate() {
            let killers =
                killed_by.iter().flatten().filter_map(|id| Some(mutants.tests[*names.get(id)?].clone()));
            mutants.add(
                format!("{path}:mutant {number}"),
                killers.collect(),
                matches!(status.as_str(), "Killed" | "Timeout"),
            );
        }
    }
    Ok(mutants)
}

fn pit(xml: &str) -> std::result::Result<MutationReport, Box<dyn std::error::Error>> {
    let (mut reader, mut mutants) = (Reader::from_str(xml), MutationReport::default());
    let (mut class, mut killers, mut is_detected) = (String::new(), Vec::new(), false);
    loop {
        match reader.read_event()? {
            Event::Start(tag) if tag.name().as_ref() == "mutation" => {
                is_detected =
                    tag.try_get_attribute("detected")?.is_some_and(|detected| detected.value == "true");
            }
            Event::Start(tag)
                if matches!(
                    tag.name().as_ref(),
                    "mutatedClass" | "killingTest" | "killingTests" | "succeedingTests"
                ) =>
            {
                let text = quick_xml::escape::unescape(&reader.read_text(tag.name())?)?.trim().to_owned();
                let tests = text.split('|').filter(|test| !test.is_empty()).map(without_class);
                match tag.name().as_ref() {
                    "mutatedClass" => class = text,
                    "succeedingTests" => mutants.tests.extend(tests),
                    _ => killers.extend(tests),
                }
            }
            Event::End(tag) if tag.name().as_ref() == "mutation" => {
                mutants.add(
                    format!("{class}:mutant {}", mutants.killers.len()),
                    std::mem::take(&mut killers),
                    is_detected,
                );
            }
            Event::End(tag) if tag.name().as_ref() == "mutations" => return Ok(mutants),
            Event::Eof => return Err("it has no whole <mutations>".into()),
            _ => {}
        }
    }
}

/// JUnit 4 repeats the class: `a.CartTest.adds(a.CartTest)`.
fn without_class(test: &str) -> String {
    let repeated = test.strip_suffix(')').and_then(|test| test.rsplit_once('('));
    repeated
        .filter(|(name, class)| !class.is_empty() && name.starts_with(class))
        .map_or(test, |(name, _)| name)
        .to_owned()
}
