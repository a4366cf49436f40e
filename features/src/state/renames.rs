//! Hands a renamed file's history to its new name. The old name keeps it too, for other branches.

use rustc_hash::FxHashMap;
use shortlist_codec::Result;
use shortlist_core::{Run, TestResult, paths};

use super::history::{Tally, TestHistory};
use super::{State, TestId};

/// For each test that is new in a renamed file, the test that it was. Call before the run is registered.
pub fn predecessors<'a>(state: &State, run: &'a Run) -> Vec<(&'a TestResult, TestId)> {
    let files = run.change.files().iter();
    let old_paths: FxHashMap<&str, &str> =
        files.filter_map(|file| Some((file.path.as_str(), file.old_path.as_deref()?))).collect();
    let mut find = state.finder();
    let unknown = run.executed().filter(|result| !old_paths.is_empty() && find(&result.test).is_none());
    let unknown = Vec::from_iter(unknown);
    if unknown.is_empty() {
        return Vec::new();
    }
    let mut by_place: FxHashMap<(&str, &str), TestId> = FxHashMap::default();
    for (index, (name, test)) in state.tests.iter().enumerate() {
        let file = file_of(name, test.file.as_deref());
        by_place.insert((file, place_in_file(name, file)), TestId(index as u32));
    }
    let predecessor = |result: &'a TestResult| {
        let file = file_of(&result.test, result.file.as_deref());
        Some((result, *by_place.get(&(*old_paths.get(file)?, place_in_file(&result.test, file)))?))
    };
    unknown.into_iter().filter_map(predecessor).collect()
}

/// Call once the heirs are registered.
pub fn inherit(state: &mut State, run: &Run, predecessors: &[(&TestResult, TestId)]) -> Result<()> {
    for file in run.change.files().iter().filter(|_| run.change.is_scorable()) {
        if let Some(old_path) = &file.old_path
            && !state.files.contains(&file.path)?
            && let Some(history) = state.files.get(old_path)?.cloned()
        {
            state.files.insert(file.path.clone(), history)?;
        }
    }
    let heirs: FxHashMap<TestId, TestId> =
        predecessors.iter().filter_map(|(result, old)| Some((*old, state.id(&result.test)?))).collect();
    if heirs.is_empty() {
        return Ok(());
    }
    for (old, new) in &heirs {
        let earlier: TestHistory = state.tests[old.index()].clone();
        state.tests[new.index()].inherit(earlier);
    }
    let extend = |tally: &mut Tally| {
        let inherited = tally.iter().filter_map(|(test, weight)| Some((*heirs.get(test)?, *weight)));
        tally.extend(inherited.collect::<Vec<_>>());
    };
    state.tests.values_mut().for_each(|test| extend(&mut test.failed_with));
    for paths in [&mut state.files, &mut state.folders] {
        paths.retain(|path| {
            extend(&mut path.failed_tests);
            extend(&mut path.edited_tests);
            true
        })?;
    }
    Ok(())
}

fn file_of<'a>(name: &'a str, file: Option<&'a str>) -> &'a str {
    file.unwrap_or(paths::scope(name).0)
}

/// What a test is called whatever its file's name: a function or a second class. Empty for the file itself.
fn place_in_file<'a>(name: &'a str, file: &str) -> &'a str {
    match name.split_once("::") {
        Some((scope, within)) if paths::ends_with(file, scope) => within,
        Some(_) => name.rsplit("::").next().unwrap_or_default(),
        None if paths::ends_with(file, name) => "",
        None => {
            name.rsplit(['.', ' ']).next().filter(|class| *class != paths::stem(file)).unwrap_or_default()
        }
    }
}
