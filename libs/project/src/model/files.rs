//! Opens the model, the refreshed model beside it, and the prior.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use jiff::Timestamp;
use shortlist_codec::envelope;
use shortlist_console::note;
use shortlist_models::{LazyModel, Model, Prior};

use crate::config::StoreConfig;

/// A model's stamp lies within this many bytes of the start of its file.
const STAMP_WITHIN_BYTES: u64 = 100;
/// A history may lose one in this many of its records before it counts as shrunk.
const RECORDS_PER_TOLERATED_LOSS: usize = 20;

/// Where the model before the one at `path` is kept.
pub fn previous_model(path: &Path) -> PathBuf {
    beside(path, "previous")
}

/// Where `refresh` writes what it makes of the model at `path`.
pub fn refreshed_model(path: &Path) -> PathBuf {
    beside(path, "refreshed")
}

fn beside(path: &Path, kind: &str) -> PathBuf {
    let extension = path.extension().map(|own| format!(".{}", own.to_string_lossy())).unwrap_or_default();
    path.with_extension(format!("{kind}{extension}"))
}

/// Reads the model with the suites that are `wanted`, or says why it cannot. `shown` names its path in messages.
pub fn read_model(path: &Path, shown: &str, wanted: impl Fn(&str) -> bool) -> Result<Model, String> {
    read_lazy_model(path, shown, wanted)?.into_whole().map_err(|cause| format!("{shown}: {cause}"))
}

/// As [`read_model`], but it decodes paths, branches and record ids only when they are looked up.
pub fn read_lazy_model(path: &Path, shown: &str, wanted: impl Fn(&str) -> bool) -> Result<LazyModel, String> {
    match std::fs::read(path) {
        Ok(bytes) => LazyModel::open(&bytes, wanted).map_err(|cause| format!("{shown}: {cause}")),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Err(format!(
            "there is no model at {shown}; `shortlist-trainer train` writes one and says what recall the history supports"
        )),
        Err(cause) => Err(format!("the model {shown} cannot be read: {cause}")),
    }
}

/// Reads the refreshed model, if it was made from the one at `path`.
///
/// A damaged one is an error, since the records that it has ingested may not have been pulled.
pub fn read_refreshed(path: &Path, wanted: impl Fn(&str) -> bool) -> Result<Option<LazyModel>, String> {
    let refreshed = refreshed_model(path);
    if !refreshed.exists() {
        return Ok(None);
    }
    let Some(stamp) = stamp_of(path) else { return Ok(None) };
    let model =
        read_lazy_model(&refreshed, &refreshed.file_name().unwrap_or_default().to_string_lossy(), wanted)
            .map_err(|problem| format!("{problem}; `shortlist refresh` writes it anew"))?;
    Ok(Some(model).filter(|model| model.is_refreshed_from(stamp)))
}

/// Reads the stamp that identifies the model at `path`, without reading the rest of its file.
pub fn stamp_of(path: &Path) -> Option<envelope::Stamp> {
    let mut start = Vec::new();
    std::fs::File::open(path).ok()?.take(STAMP_WITHIN_BYTES).read_to_end(&mut start).ok()?;
    envelope::stamp(&start)
}

/// Opens the model that is about to be replaced.
///
/// A damaged one gives None, since it must still be replaced. One from a newer release is an error.
pub fn open_current_model(bytes: &[u8]) -> anyhow::Result<Option<Model>> {
    match Model::from_bytes(bytes) {
        Err(shortlist_models::Error::Stored(cause)) if cause.needs_newer_release() => {
            Err(cause).context("the current model")
        }
        Err(cause) => {
            note!("the history cannot be checked against the current model: {cause}");
            Ok(None)
        }
        Ok(model) => Ok(Some(model)),
    }
}

/// How many of this many records a history may lose before it counts as shrunk.
pub fn tolerated_loss(records: usize) -> usize {
    (records / RECORDS_PER_TOLERATED_LOSS).max(1)
}

/// Fails if over one in twenty of the records that a model was trained on are not accounted for. `newest` is
/// the time of the history's newest run, and `others` counts its records that may be the model's unnamed ones.
pub fn check_none_lost(
    model: &Model,
    store_config: &StoreConfig,
    newest: Timestamp,
    others: usize,
    is_accounted_for: impl Fn(&str) -> bool,
) -> anyhow::Result<()> {
    let missing = model.ingested.ids().filter(|id| !is_accounted_for(id)).count();
    let lost = (missing + model.ingested.unnamed()).saturating_sub(others);
    let had = model.ingested.count();
    let dropped = (had as f64 * model.share_before(store_config.horizon(newest))) as usize;
    anyhow::ensure!(
        lost <= dropped + tolerated_loss(had),
        "the history has shrunk: it lacks {lost} of the {had} records that the current model was trained on. \
         `shortlist pull --all` takes all that the store has, and `shortlist push --model --restore` in a workspace \
         that has the rest sends them back; if they are gone for good, pass --allow-shrink"
    );
    Ok(())
}

/// Reads the prior at `path`, or gives the built-in one if there is no path.
pub fn read_prior(path: Option<&Path>) -> anyhow::Result<Prior> {
    let Some(path) = path else { return Ok(Prior::built_in()?) };
    let read = || anyhow::Ok(Prior::from_bytes(&std::fs::read(path)?)?);
    read().with_context(|| path.display().to_string())
}
