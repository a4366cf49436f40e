//! Finds a package of a JavaScript workspace that a command has left out, as a filter does.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use shortlist_core::{TestList, paths};
use shortlist_project::model::LoadedModel;

/// The folder of a package whose tests ran lately and still exist, and of which the list has none.
pub fn left_out_of<'m>(test_list: &TestList, model: &'m LoadedModel, repo_root: &Path) -> Option<&'m str> {
    let listed: HashSet<&str> = test_list.tests.iter().filter_map(|test| test.file.as_deref()).collect();
    let is_script = |file: &&str| ["js", "jsx", "ts", "tsx"].iter().any(|ending| file.ends_with(ending));
    if !listed.iter().any(is_script) {
        return None;
    }
    let active: HashSet<&str> = model.active_tests().into_iter().collect();
    let absent = model.known_tests().filter(|(name, _)| active.contains(name)).filter_map(|(_, file)| file);
    let absent = absent.filter(|file| !listed.contains(file) && repo_root.join(file).exists());
    let with_absent_tests = packages_of(absent, repo_root);
    if with_absent_tests.is_empty() {
        return None;
    }
    let with_listed_tests = packages_of(listed.iter().copied(), repo_root);
    with_absent_tests.into_iter().find(|package| !with_listed_tests.contains(package))
}

/// The nearest folder with a `package.json` of each file.
fn packages_of<'f>(files: impl Iterator<Item = &'f str>, repo_root: &Path) -> BTreeSet<&'f str> {
    let folders: HashSet<&str> = files.map(paths::folder).collect();
    let is_package = |folder: &&str| repo_root.join(folder).join("package.json").exists();
    folders.into_iter().filter_map(|folder| paths::ancestors(folder).find(is_package)).collect()
}
