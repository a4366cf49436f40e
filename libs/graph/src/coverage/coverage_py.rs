//! The output of `coverage json --show-contexts`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{PerTestCoverage, SHARED};

#[derive(Deserialize)]
struct Report {
    files: BTreeMap<String, File>,
}

#[derive(Deserialize)]
struct File {
    executed_lines: Vec<u32>,
    #[serde(default)]
    contexts: BTreeMap<u32, Vec<String>>,
}

pub fn parse(json: &str) -> Result<PerTestCoverage, String> {
    let report: Report = serde_json::from_str(json)
        .map_err(|cause| format!("is not the output of `coverage json`: {cause}"))?;
    let mut measured = PerTestCoverage::default();
    for (path, File { executed_lines, contexts }) in
        report.files.into_iter().filter(|(_, file)| !file.executed_lines.is_empty())
    {
        let mut lines: BTreeMap<u32, Vec<u32>> =
            executed_lines.into_iter().map(|line| (line, vec![SHARED])).collect();
        for (line, contexts) in contexts {
            let mut tests = Vec::new();
            for context in &contexts {
                let (name, phase) = context
                    .rsplit_once('|')
                    .filter(|(_, phase)| ["setup", "run", "teardown"].contains(phase))
                    .unwrap_or((context, "run"));
                tests.extend((!name.is_empty()).then(|| measured.test(name)));
                // A fixture of a wider scope is credited to its first test alone, and nothing says which those are.
                tests.extend((name.is_empty() || phase == "setup").then_some(SHARED));
            }
            lines.insert(line, tests);
        }
        measured.files.insert(path, lines);
    }
    Ok(measured)
}
