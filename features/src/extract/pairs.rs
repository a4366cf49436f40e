//! The features of a change and a test together.

use std::collections::BTreeSet;

use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::{Change, paths};

use super::change::fresh_files;
use super::columns::{Column, highest, ranks};
use crate::row::Feature::*;
use crate::state::State;
use crate::state::change_history::ChangeHistory;
use crate::state::history::{PathHistory, Tally};

/// Similarities are raised to this power, so that one close test outweighs many that are only near.
const SHARE_POWER: i32 = 4;
/// This is added to the total similarity, so that no test has a large share when none is close.
const BASE_SIMILARITY: f32 = 0.01;

/// The columns that relate each test to the change. `live` holds indexes of tests.
pub fn describe(state: &State, live: &[usize], change: &Change, past: &ChangeHistory<'_>) -> [Column; 19] {
    let names = &state.names;
    let changed = change.paths();
    let changed_folders: BTreeSet<&str> = changed.iter().map(|path| paths::folder(path)).collect();
    let folders = names.folder_matches(&changed_folders);
    let path_similarity = names.path_similarity(&changed);
    let name_similarity = names.name_words.similarity(changed.iter().map(|path| paths::stem(path)));
    let best_name_similarity = live.iter().map(|test| name_similarity[*test]).fold(0.0, f32::max);
    let source_names = changed.iter().filter(|path| kind(path) == Kind::Source).map(|path| paths::stem(path));
    let folder_names = changed_folders.iter().map(|folder| paths::file_name(folder));
    let fresh: Vec<&str> = fresh_files(change, past).iter().map(|file| file.path.as_str()).collect();
    let all_similarity =
        live.iter().map(|test| path_similarity[*test].powi(SHARE_POWER)).sum::<f32>() + BASE_SIMILARITY;

    let of_files: Vec<&PathHistory> = changed.iter().filter_map(|path| past.file(path)).collect();
    let of_folders: Vec<&PathHistory> = changed_folders.iter().filter_map(|path| past.folder(path)).collect();
    let together = |histories: &[&PathHistory], tally: fn(&PathHistory) -> &Tally| {
        highest(state.tests.len(), histories.iter().map(|history| (tally(history), history.per_change(1.0))))
    };
    let failed_with_folder = together(&of_folders, |history| &history.failed_tests);
    [
        (PathDistance, folders.iter().map(|folder| folder.distance as f32).collect()),
        (CommonFolders, folders.iter().map(|folder| folder.leading as f32).collect()),
        (CommonPackages, folders.iter().map(|folder| folder.trailing as f32).collect()),
        (SharedTokens, names.path_words.most_shared(changed.iter().copied())),
        (PathSimilarityRank, ranks(&path_similarity, live)),
        (
            PathSimilarityShare,
            path_similarity.iter().map(|similarity| similarity.powi(SHARE_POWER) / all_similarity).collect(),
        ),
        (
            FreshSimilarity,
            if fresh == changed { path_similarity.clone() } else { names.path_similarity(&fresh) },
        ),
        (PathSimilarity, path_similarity),
        (NameSimilarityRank, ranks(&name_similarity, live)),
        (NameSimilarity, name_similarity),
        (BestNameSimilarity, vec![best_name_similarity; state.tests.len()]),
        (SourceNameSimilarity, names.name_words.similarity(source_names)),
        (FolderNameSimilarity, names.name_words.similarity(folder_names)),
        (FailedWithFile, together(&of_files, |history| &history.failed_tests)),
        (FailedWithFolderRank, ranks(&failed_with_folder, live)),
        (
            FolderFailedWithFolder,
            names.folder_sums(&failed_with_folder, live).map(|(sum, count)| sum / (count + 1.0)).collect(),
        ),
        (FailedWithFolder, failed_with_folder),
        (EditedWithFile, together(&of_files, |history| &history.edited_tests)),
        (EditedWithFolder, together(&of_folders, |history| &history.edited_tests)),
    ]
}
