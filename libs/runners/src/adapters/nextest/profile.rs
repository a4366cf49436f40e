//! Edits to a copy of `.config/nextest.toml`. A tool's own file would lose to the repository's settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shortlist_datasets::files::read_text;
use toml::{Table, Value};

/// One regular expression matches this many names far faster than as many terms, and stays within its size limit.
const NAMES_PER_PATTERN: usize = 500;
const PRIORITY_BANDS: usize = 10;

/// A binary's id and a test's name.
type Test = (String, String);

pub struct Profile {
    workspace: PathBuf,
    config: Table,
    name: String,
}

impl Profile {
    pub fn read(workspace: &Path, file: Option<PathBuf>, name: Option<String>) -> Result<Self> {
        let file = file.or(Some(workspace.join(".config/nextest.toml")).filter(|usual| usual.exists()));
        let parse =
            |file: PathBuf| read_text(&file)?.parse::<Table>().with_context(|| file.display().to_string());
        let config = file.map(parse).transpose()?.unwrap_or_default();
        Ok(Self { workspace: workspace.to_owned(), config, name: name.unwrap_or("default".to_owned()) })
    }

    /// Gives the place where the user's configuration asked for the report, if it did.
    pub fn redirect_report(&mut self, report: &Path) -> Option<PathBuf> {
        let profile = |name: &str| self.config.get("profile")?.get(name);
        let parent = |name: &&str| profile(name)?.get("inherits")?.as_str();
        // nextest refuses a cycle, but only later.
        let lineage = std::iter::successors(Some(self.name.as_str()), parent).take(100).chain(["default"]);
        let asked = lineage.filter_map(|name| profile(name)?.get("junit")?.get("path")?.as_str()).next();
        let store =
            self.config.get("store").and_then(|store| store.get("dir")?.as_str()).unwrap_or("target/nextest");
        let asked = asked.map(|path| self.workspace.join(store).join(&self.name).join(path));
        table_in(self.own()?, "junit")?.insert("path".to_owned(), report.to_string_lossy().as_ref().into());
        asked
    }

    /// The first override that sets a default filter beats all other default filters.
    pub fn run_only(&mut self, tests: &[&Test]) {
        let only = [("platform", "cfg(all())".into()), ("default-filter", filter(tests).into())];
        self.overrides().into_iter().for_each(|overrides| overrides.insert(0, entry(&only)));
    }

    /// In bands that grow as the risk falls. They come last, so the user's own priorities win.
    pub fn start_with(&mut self, tests: &[&Test]) {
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

    pub fn to_toml(&self) -> Result<String> {
        Ok(toml::to_string(&self.config)?)
    }

    /// None where the configuration is malformed or lacks the profile, which nextest will say.
    fn own(&mut self) -> Option<&mut Table> {
        let profiles = table_in(&mut self.config, "profile")?;
        (self.name.starts_with("default") || profiles.contains_key(&self.name))
            .then(|| table_in(profiles, &self.name))?
    }

    fn overrides(&mut self) -> Option<&mut Vec<Value>> {
        self.own()?.entry("overrides").or_insert(Value::Array(Vec::new())).as_array_mut()
    }
}

fn table_in<'a>(table: &'a mut Table, key: &str) -> Option<&'a mut Table> {
    table.entry(key).or_insert(Table::new().into()).as_table_mut()
}

fn entry(pairs: &[(&str, Value)]) -> Value {
    Value::Table(pairs.iter().map(|(key, value)| ((*key).to_owned(), value.clone())).collect())
}

fn filter(tests: &[&Test]) -> String {
    let mut by_binary: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    tests.iter().for_each(|(binary, name)| by_binary.entry(binary).or_default().push(name));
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
