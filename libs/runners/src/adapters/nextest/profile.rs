//! Edits to a copy of `.config/nextest.toml`. A tool's own file would lose to the repository's settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shortlist_datasets::files::read_text;
use toml::{Table, Value};

/// One regular expression matches this many names far faster than as many terms, and stays within its size limit.
const NAMES_PER_PATTERN: usize = 500;
/// The riskiest tests get this many priorities. Each band holds twice as many tests as the one before.
const PRIORITY_BANDS: usize = 10;
/// Profiles may inherit in a cycle, which nextest refuses only later. Following them stops after this many.
const MAX_INHERITANCE: usize = 100;

/// How a filterset refers to the default filter.
const DEFAULT_FILTER: &str = "default()";

/// What nextest's filters know a test by.
pub struct TestAddress {
    /// The id of the binary that holds the test.
    pub binary_id: String,
    /// The test's path within that binary.
    pub path: String,
}

/// nextest's configuration, and which of its profiles the run uses.
pub struct Profile {
    workspace: PathBuf,
    config: Table,
    name: String,
}

impl Profile {
    /// Reads `file`, or else the workspace's usual one if that exists. Without a `name` it is the default profile.
    pub fn read(workspace: &Path, file: Option<PathBuf>, name: Option<String>) -> Result<Self> {
        let usual = workspace.join(".config/nextest.toml");
        let parse =
            |file: PathBuf| read_text(&file)?.parse::<Table>().with_context(|| file.display().to_string());
        let config = match file {
            Some(file) => parse(file)?,
            None if usual.exists() => parse(usual)?,
            None => Table::new(),
        };
        Ok(Self { workspace: workspace.to_owned(), config, name: name.unwrap_or("default".to_owned()) })
    }

    /// Makes nextest write its JUnit report to `report`.
    /// Gives the place where the user's configuration asked for the report, if it did.
    pub fn redirect_report(&mut self, report: &Path) -> Option<PathBuf> {
        let profile = |name: &str| self.config.get("profile")?.get(name);
        let parent = |name: &&str| profile(name)?.get("inherits")?.as_str();
        let lineage =
            std::iter::successors(Some(self.name.as_str()), parent).take(MAX_INHERITANCE).chain(["default"]);
        let asked = lineage.filter_map(|name| profile(name)?.get("junit")?.get("path")?.as_str()).next();
        let store =
            self.config.get("store").and_then(|store| store.get("dir")?.as_str()).unwrap_or("target/nextest");
        let asked = asked.map(|path| self.workspace.join(store).join(&self.name).join(path));
        table_in(self.own()?, "junit")?.insert("path".to_owned(), report.to_string_lossy().as_ref().into());
        asked
    }

    /// Lets only these tests run. The first override that sets a default filter beats all other default filters.
    pub fn run_only(&mut self, tests: &[&TestAddress]) {
        let only = [("platform", "cfg(all())".into()), ("default-filter", filter(tests).into())];
        if let Some(overrides) = self.overrides() {
            overrides.insert(0, entry(&only));
        }
    }

    /// Whether an override or a script of any profile has `default()` in its filter.
    pub fn refers_to_default_filter(&mut self) -> bool {
        self.filters().any(|text| text.contains(DEFAULT_FILTER))
    }

    /// Puts these tests in the place of `default()`, whose meaning [`Self::run_only`] changes.
    pub fn spell_out_default_filter(&mut self, tests: &[&TestAddress]) {
        let spelled_out = format!("({})", filter(tests));
        for text in self.filters() {
            *text = text.replace(DEFAULT_FILTER, &spelled_out);
        }
    }

    /// Makes the first tests start first, in bands that grow as the risk falls.
    /// The bands come last, so the user's own priorities win.
    pub fn start_with(&mut self, tests: &[&TestAddress]) {
        let Some(overrides) = self.overrides() else { return };
        let mut rest = tests;
        for band in 0..PRIORITY_BANDS {
            let (first, later) = rest.split_at(rest.len().min(1 << band));
            if !first.is_empty() {
                overrides.push(entry(&[
                    ("filter", filter(first).into()),
                    ("priority", ((PRIORITY_BANDS - band) as i64).into()),
                ]));
            }
            rest = later;
        }
    }

    /// The text of the edited configuration.
    pub fn to_toml(&self) -> Result<String> {
        Ok(toml::to_string(&self.config)?)
    }

    /// None where the configuration is malformed or lacks the profile, which nextest will say.
    fn own(&mut self) -> Option<&mut Table> {
        let profiles = table_in(&mut self.config, "profile")?;
        let exists = self.name.starts_with("default") || profiles.contains_key(&self.name);
        if exists { table_in(profiles, &self.name) } else { None }
    }

    /// The `filter` of each entry in each list of each profile.
    fn filters(&mut self) -> impl Iterator<Item = &mut String> {
        let entries = self.config.get_mut("profile").into_iter().flat_map(values_in).flat_map(values_in);
        entries.filter_map(Value::as_array_mut).flatten().filter_map(|entry| match entry.get_mut("filter") {
            Some(Value::String(text)) => Some(text),
            _ => None,
        })
    }

    fn overrides(&mut self) -> Option<&mut Vec<Value>> {
        self.own()?.entry("overrides").or_insert(Value::Array(Vec::new())).as_array_mut()
    }
}

fn values_in(table: &mut Value) -> impl Iterator<Item = &mut Value> {
    table.as_table_mut().into_iter().flat_map(|table| table.iter_mut()).map(|(_, value)| value)
}

fn table_in<'a>(table: &'a mut Table, key: &str) -> Option<&'a mut Table> {
    table.entry(key).or_insert(Table::new().into()).as_table_mut()
}

fn entry(pairs: &[(&str, Value)]) -> Value {
    Value::Table(pairs.iter().map(|(key, value)| ((*key).to_owned(), value.clone())).collect())
}

/// A filterset that matches exactly these tests.
fn filter(tests: &[&TestAddress]) -> String {
    let mut by_binary: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for test in tests {
        by_binary.entry(&test.binary_id).or_default().push(&test.path);
    }
    let exactly = |names: &[&str]| {
        let escaped: Vec<String> =
            names.iter().map(|name| regex::escape(name).replace('/', "\\x2F")).collect();
        format!("/^(?:{})$/", escaped.join("|"))
    };
    let mut terms = vec!["none()".to_owned()];
    for (binary, mut names) in by_binary {
        names.sort_unstable();
        let chunks = names.chunks(NAMES_PER_PATTERN);
        terms.extend(
            chunks.map(|names| format!("(binary_id({}) & test({}))", exactly(&[binary]), exactly(names))),
        );
    }
    terms.join(" | ")
}
