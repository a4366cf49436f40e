//! The trees that `train --trees` imports.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use shortlist_core::Record;
use shortlist_datasets::files::read_text;
use shortlist_models::ImportedTrees;

/// Trees from XGBoost, with their file's path for messages.
pub struct TreeFile {
    path: PathBuf,
    trees: ImportedTrees,
}

impl TreeFile {
    /// Reads a model that XGBoost saved as JSON.
    pub fn read(path: &Path) -> Result<Self> {
        let trees = ImportedTrees::from_xgboost(&read_text(path)?).map_err(anyhow::Error::msg);
        Ok(Self { trees: trees.with_context(|| path.display().to_string())?, path: path.to_owned() })
    }
}

/// Each file's trees, under the name of the suite that they are for.
pub fn by_suite(
    files: Vec<TreeFile>,
    suites: &BTreeMap<String, Vec<Record>>,
) -> Result<BTreeMap<String, ImportedTrees>> {
    let only = if suites.len() == 1 { suites.keys().next() } else { None };
    let mut found = BTreeMap::new();
    for TreeFile { path, trees } in files {
        let path = path.display();
        let Some((name, records)) = trees.suite.as_ref().or(only).and_then(|name| suites.get_key_value(name))
        else {
            let names = Vec::from_iter(suites.keys().map(String::as_str)).join(", ");
            bail!("{path}: its attribute `shortlist_suite` must name one of the history's suites: {names}");
        };
        ensure!(
            records.iter().any(|record| !trees.may_have_seen(record.time)),
            "{path}: saw every run up to {}, so none is left to calibrate it on; hold the latest out",
            trees.seen_until
        );
        ensure!(
            found.insert(name.clone(), trees).is_none(),
            "{path}: is the second file of trees for the suite `{name}`"
        );
    }
    Ok(found)
}
