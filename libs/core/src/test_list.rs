//! The tests that exist, as a runner or a user lists them.

use serde::{Deserialize, Serialize};

/// A test that the runner or the user says exists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListedTest {
    pub name: String,
    pub file: Option<String>,
    pub distance: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestList {
    pub tests: Vec<ListedTest>,
    /// The list has a `distance` column, so a test without a distance is unreachable.
    pub has_user_distances: bool,
    /// Its names are the ones that results have, so none needs to be matched.
    pub exact_names: bool,
}

/// What a pytest test is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    File,
    Function,
}

/// `a.py::test_b` for pytest's `a.py::test_b[c::d]`.
pub fn without_parameters(id: &str) -> &str {
    let parameters = id.find("::").and_then(|start| Some(start + id[start..].find('[')?));
    &id[..parameters.unwrap_or(id.len())]
}
