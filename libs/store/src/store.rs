//! What every kind of store can do.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

/// The nightly job's change to a store, in the order in which it is made.
pub(crate) struct Update<'a> {
    /// The bytes of the manifest and of each model, under its file's name.
    pub(crate) models: Vec<(&'static str, Vec<u8>)>,
    /// The paths to delete once the models are in place.
    pub(crate) removed: BTreeSet<String>,
    /// Whether jobs need the file at a path, once they have the new model.
    pub(crate) jobs_need: &'a dyn Fn(&str) -> bool,
}

/// Says whether the files were deleted once the models were in place. A store that forbids deleting still works.
pub(crate) type Removal = Result<()>;

/// Holds files under the paths that they have in a history. Only the models, the manifest and
/// damaged files are ever replaced.
pub(crate) trait Store {
    /// Downloads the model or the manifest of this file name, or gives None if the store has none.
    fn model(&mut self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Says in words why the store may have been wiped, if anything that outlasts a wipe suggests so.
    fn sign_of_wipe(&self) -> Option<&'static str> {
        None
    }

    /// Replaces the refreshed model. This is separate from [`Self::update`], so that a refresh never undoes
    /// the nightly job's work.
    fn put_refreshed(&mut self, bytes: Vec<u8>) -> Result<()>;

    /// Replaces the models, and then deletes files. The outer error means that the models may not be in place.
    fn update(&mut self, update: Update<'_>) -> Result<Removal>;

    /// Lists the paths below a folder such as `records`.
    fn list(&mut self, folder: &str) -> Result<Vec<String>>;

    /// Downloads the files, and passes each one's path and content to `keep`.
    fn get(&mut self, paths: &[String], keep: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()>;

    /// Downloads a single file.
    fn one(&mut self, path: &str) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.get(&[path.to_owned()], &mut |_, bytes| {
            content = bytes.to_owned();
            Ok(())
        })?;
        Ok(content)
    }

    /// Uploads files. Each pair is a path in the store and the local file to put there.
    fn add(&mut self, files: &[(String, PathBuf)]) -> Result<()>;
}
