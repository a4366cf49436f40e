//! The list of the records and archives that a store held when its model was pushed.
//!
//! Only `push --model` removes such files, and it writes a new list first. So one that is listed and gone is lost.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use shortlist_codec::envelope;
use shortlist_core::paths::file_name;
use shortlist_core::wording::{count, some_of};
use shortlist_datasets::{Origin, layout};
use shortlist_models::LazyModel;
use shortlist_project::model::files::tolerated_loss;
use shortlist_project::model::pending::loss::Loss;

/// What `push --model` writes beside the model.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The stamp of the model that it was pushed with. A release that writes no manifest may have replaced that.
    model: Option<envelope::Stamp>,
    /// The files' names, without their folders.
    files: BTreeSet<String>,
    /// An earlier loss that jobs must still make up for.
    loss: Option<Loss>,
}

impl Manifest {
    /// Lists the records and archives among `paths`, for the model with these bytes.
    pub fn new<'a>(model: &[u8], paths: impl Iterator<Item = &'a String>, loss: Option<Loss>) -> Self {
        // An index is left out, since training makes it anew.
        let holds_records = |path: &&String| Origin::of_path(path).is_some() || is_archive(path);
        let files = paths.filter(holds_records).map(|path| file_name(path).to_owned()).collect();
        Self { model: envelope::stamp(model), files, loss }
    }

    /// The content of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(self)?)
    }
}

/// What a store's listing shows when it is compared with its manifest.
#[derive(Default)]
pub struct Audit {
    /// Says in words what the store lacks now, if it lacks anything.
    pub missing: Option<String>,
    /// An earlier loss that jobs must still make up for.
    pub earlier_loss: Option<Loss>,
}

/// Compares the paths in a store with the bytes of its manifest and of its model.
pub fn audit(manifest: Option<&[u8]>, model: Option<&[u8]>, paths: &[String]) -> Audit {
    let manifest: Manifest = match manifest.map(serde_json::from_slice) {
        Some(Ok(manifest)) => manifest,
        Some(Err(cause)) => {
            let missing = format!("the store's {} is damaged ({cause})", layout::MANIFEST);
            return Audit { missing: Some(missing), earlier_loss: None };
        }
        None => return Audit { missing: missing_by_model(model, paths), earlier_loss: None },
    };
    let stamp = model.and_then(envelope::stamp);
    let mut missing = missing_by_manifest(&manifest, paths);
    if missing.is_some() && stamp.is_some() && stamp != manifest.model {
        // Whatever replaced the model may have compacted the files too.
        missing = missing_by_model(model, paths);
    }
    Audit { missing, earlier_loss: manifest.loss }
}

fn missing_by_manifest(manifest: &Manifest, paths: &[String]) -> Option<String> {
    let present: HashSet<&str> = paths.iter().map(|path| file_name(path)).collect();
    let missing = Vec::from_iter(manifest.files.iter().filter(|name| !present.contains(name.as_str())));
    if missing.is_empty() {
        return None;
    }
    Some(format!("the store has lost {} of records ({})", count(missing.len(), "file"), some_of(&missing)))
}

/// Without a manifest, records can be counted only in a store that has no archive, since indexes are slow to fetch.
fn missing_by_model(model: Option<&[u8]>, paths: &[String]) -> Option<String> {
    if paths.iter().any(|path| is_archive(path)) {
        return None;
    }
    let ingested = LazyModel::open(model?, |_| false).ok()?.into_whole().ok()?.ingested;
    let present: HashSet<&str> = paths.iter().filter_map(|path| Some(Origin::of_path(path)?.1)).collect();
    // A job lists only the team's records, and the id of a fork's record starts with its folder.
    let is_lost = |id: &&str| !id.starts_with(layout::FORKS) && !present.contains(id);
    let lost = ingested.ids().filter(is_lost).count() + ingested.unnamed();
    let had = ingested.count();
    if lost <= tolerated_loss(had) {
        return None;
    }
    Some(format!("the store has lost {lost} of the {had} records that its model was trained on"))
}

fn is_archive(path: &str) -> bool {
    path.ends_with(layout::ARCHIVE_ENDING)
}
