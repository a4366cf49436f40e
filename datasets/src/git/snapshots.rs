//! Commits that only carry files, as the store in a git repository keeps them.

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, Signature};

use super::files::files_of;
use super::{Repo, text};
use crate::error::Result;

#[derive(Clone, Copy)]
pub struct Blob(pub(super) Oid);

pub struct Snapshot {
    pub reference: String,
    pub commit: String,
    /// Unix seconds.
    pub time: i64,
    pub files: Vec<(String, Blob)>,
}

impl Repo {
    /// What each reference that matches holds.
    pub fn snapshots(&self, pattern: &str) -> Result<Vec<Snapshot>> {
        let mut snapshots = Vec::new();
        for reference in self.repository.references_glob(pattern)? {
            let reference = reference?;
            let commit = reference.peel_to_commit()?;
            let files = files_of(&commit.tree()?)?;
            let (reference, time) = (text(reference.name_bytes()), commit.time().seconds());
            snapshots.push(Snapshot { reference, commit: commit.id().to_string(), time, files });
        }
        Ok(snapshots)
    }

    pub fn read_blob(&self, blob: Blob) -> Result<Vec<u8>> {
        Ok(self.repository.find_blob(blob.0)?.content().to_vec())
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<Blob> {
        Ok(Blob(self.repository.blob(bytes)?))
    }

    /// Gives the id of a commit of these files, to which no reference points.
    pub fn write_snapshot<'a>(
        &self,
        files: impl IntoIterator<Item = (&'a str, Blob)>,
        parent: Option<&Snapshot>,
    ) -> Result<String> {
        let empty = self.repository.find_tree(self.repository.treebuilder(None)?.write()?)?;
        let mut update = TreeUpdateBuilder::new();
        for (path, blob) in files {
            update.upsert(path, blob.0, FileMode::Blob)?;
        }
        let tree = self.repository.find_tree(update.create_updated(&self.repository, &empty)?)?;
        let parent = parent.and_then(|parent| self.commit(&parent.commit));
        let author = Signature::now("Shortlist", "shortlist@localhost")?;
        let parents = Vec::from_iter(&parent);
        Ok(self.repository.commit(None, &author, &author, "Test history", &tree, &parents)?.to_string())
    }
}
