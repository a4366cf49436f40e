//! Hands a renamed file's history to its new name. The old name keeps it too, for other branches.

use rustc_hash::FxHashMap;
use shortlist_codec::Result;
use shortlist_core::{Run, TestIdentity, TestResult};

use super::history::{Tally, TestHistory};
use super::{State, TestId};

/// For each test that is new in a renamed file, the test that it was. Call before the run is registered.
pub fn predecessors<'a>(state: &State, run: &'a Run) -> Vec<(&'a TestResult, TestId)> {
    let files = run.change.files().iter();
    let old_paths: FxHashMap<&str, &str> =
        files.filter_map(|file| Some((file.path.as_str(), file.old_path.as_deref()?))).collect();
    if old_paths.is_empty() {
        return Vec::new();
    }
    let mut find = state.finder();
    let unknown: Vec<&TestResult> = run.executed().filter(|result| find(&result.test).is_none()).collect();
    if unknown.is_empty() {
        return Vec::new();
    }
    let mut by_place: FxHashMap<(&str, &str), TestId> = FxHashMap::default();
    for (index, (name, test)) in state.tests.iter().enumerate() {
        let identity = TestIdentity::new(name, None, test.file.as_deref());
        let file = identity.file_hint();
        by_place.insert((file, identity.place_in_file(file)), TestId(index as u32));
    }
    let predecessor = |result: &'a TestResult| {
        let identity = result.identity();
        let file = identity.file_hint();
        Some((result, *by_place.get(&(*old_paths.get(file)?, identity.place_in_file(file)))?))
    };
    unknown.into_iter().filter_map(predecessor).collect()
}

/// Copies the histories of renamed files and their tests. Call it once the new tests are registered.
pub fn inherit(state: &mut State, run: &Run, predecessors: &[(&TestResult, TestId)]) -> Result<()> {
    if run.change.is_scorable() {
        copy_file_histories(state, run)?;
    }
    copy_test_histories(state, predecessors)
}

fn copy_file_histories(state: &mut State, run: &Run) -> Result<()> {
    for file in run.change.files() {
        if let Some(old_path) = &file.old_path
            && !state.files.contains(&file.path)?
            && let Some(history) = state.files.get(old_path)?.cloned()
        {
            state.files.insert(file.path.clone(), history)?;
        }
    }
    Ok(())
}

fn copy_test_histories(state: &mut State, predecessors: &[(&TestResult, TestId)]) -> Result<()> {
    let new_ids: FxHashMap<TestId, TestId> =
        predecessors.iter().filter_map(|(result, old)| Some((*old, state.id(&result.test)?))).collect();
    if new_ids.is_empty() {
        return Ok(());
    }
    for (old, new) in &new_ids {
        let earlier: TestHistory = state.tests[old.index()].clone();
        state.tests[new.index()].inherit(earlier);
    }
    let extend = |tally: &mut Tally| {
        let inherited = tally.iter().filter_map(|(test, weight)| Some((*new_ids.get(test)?, *weight)));
        tally.extend(inherited.collect::<Vec<_>>());
    };
    for test in state.tests.values_mut() {
        extend(&mut test.failed_with);
    }
    for paths in [&mut state.files, &mut state.folders] {
        paths.retain(|path| {
            extend(&mut path.failed_tests);
            extend(&mut path.edited_tests);
            true
        })?;
    }
    Ok(())
}
