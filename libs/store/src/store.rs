//! What every kind of store can do.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

/// The nightly job's change to a store, in the order in which it is made.
pub(crate) struct Update<'a> {
    /// Each under its name.
    pub(crate) models: Vec<(&'static str, Vec<u8>)>,
    pub(crate) removed: BTreeSet<String>,
    /// Whether jobs need the file at a path, once they have the new model.
    pub(crate) jobs_need: &'a dyn Fn(&str) -> bool,
}

/// Whether the files went, once the model was in place. A store that may not delete still works.
pub(crate) type Removal = Result<()>;

/// Files under the paths that they have in a history. Only the models are ever replaced.
pub(crate) trait Store {
    fn model(&mut self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Apart from [`Self::update`], so that this never undoes the night's work.
    fn put_refreshed(&mut self, bytes: Vec<u8>) -> Result<()>;

    fn update(&mut self, update: Update<'_>) -> Result<Removal>;

    /// The paths below a folder such as `records`.
    fn list(&mut self, folder: &str) -> Result<Vec<String>>;

    fn get(&mut self, paths: &[String], keep: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()>;

    fn one(&mut self, path: &str) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.get(&[path.to_owned()], &mut |_, bytes| {
            content = bytes.to_owned();
            Ok(())
        })?;
        Ok(content)
    }

    /// Each path, and the local file to put there.
    fn add(&mut self, files: &[(String, PathBuf)]) -> Result<()>;
}
