//! Reads a plan as `--format json` prints it.

use serde_json::Value;

/// The names in a plan's `selected` or `skipped`.
pub fn names(tests: &Value) -> Vec<&str> {
    tests.as_array().unwrap().iter().map(|test| test["test"].as_str().unwrap()).collect()
}

/// The plan's code for why a test runs or is skipped.
#[track_caller]
pub fn reason_of<'a>(plan: &'a Value, test: &str) -> &'a str {
    let mut tests = ["selected", "skipped"].iter().flat_map(|list| plan[list].as_array().unwrap());
    let Some(planned) = tests.find(|planned| planned["test"] == test) else {
        panic!("no {test} in {plan}");
    };
    planned["reason"].as_str().unwrap()
}
