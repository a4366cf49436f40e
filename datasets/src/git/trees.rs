//! Compares two commits' trees in a time that follows the change, and not the size of the repository.

use git2::{Diff, DiffOptions, Index, ObjectType, Oid, Repository, Tree, TreeEntry};

use super::Repo;
use crate::error::Result;

/// Below this, folders are left for libgit2 to compare.
const MAX_DEPTH: usize = 100;

impl Repo {
    pub(super) fn diff_trees(
        &self,
        old: Oid,
        new: Oid,
        options: Option<&mut DiffOptions>,
    ) -> Result<Diff<'_>> {
        let scratch = self.scratch.get_or_init(|| open_scratch(&self.repository).ok());
        let pruned =
            scratch.as_ref().and_then(|scratch| Some((scratch, prune(scratch, [old, new], 0).ok()?)));
        // A tree that git would not write today, or a partial clone, can only be compared whole.
        let (repository, ids) = pruned.unwrap_or((&self.repository, [old, new]));
        let [old, new] = ids.map(|id| repository.find_tree(id));
        Ok(repository.diff_tree_to_tree(Some(&old?), Some(&new?), options)?)
    }
}

/// It writes to memory alone, and has no index, which libgit2 would otherwise read whole.
fn open_scratch(repository: &Repository) -> Result<Repository> {
    let scratch = Repository::open(repository.path())?;
    scratch.odb()?.add_new_mempack_backend(1_000)?;
    scratch.set_index(&mut Index::new()?)?;
    Ok(scratch)
}

/// The two trees without what they share. libgit2 would walk through all of that.
fn prune(scratch: &Repository, ids: [Oid; 2], depth: usize) -> Result<[Oid; 2]> {
    let trees: [Tree<'_>; 2] = [scratch.find_tree(ids[0])?, scratch.find_tree(ids[1])?];
    let mut kept = [scratch.treebuilder(None)?, scratch.treebuilder(None)?];
    let is_folder = |entry: &TreeEntry<'_>| entry.kind() == Some(ObjectType::Tree);
    for (side, entry) in (0..2).flat_map(|side| trees[side].iter().map(move |entry| (side, entry))) {
        let (name, mode) = (entry.name_bytes(), entry.filemode_raw());
        match trees[1 - side].get_name_bytes(name) {
            Some(other) if (other.id(), other.filemode_raw()) == (entry.id(), mode) => {}
            Some(other) if is_folder(&entry) && is_folder(&other) && depth < MAX_DEPTH => {
                if side == 0 {
                    for (kept, id) in
                        kept.iter_mut().zip(prune(scratch, [entry.id(), other.id()], depth + 1)?)
                    {
                        kept.insert(name, id, mode)?;
                    }
                }
            }
            _ => _ = kept[side].insert(name, entry.id(), mode)?,
        }
    }
    Ok([kept[0].write()?, kept[1].write()?])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Few names, so that a file on one side is often a folder, a link or a submodule on the other.
    fn tree(repository: &Repository, choices: &mut impl Iterator<Item = u8>, depth: usize) -> Oid {
        let mut folder = repository.treebuilder(None).unwrap();
        for name in ["a", "a.b", "!c *"] {
            let choice = choices.next().unwrap_or(0);
            let blob = repository.blob(&[choice % 2]).unwrap();
            match choice {
                0 => continue,
                1..=5 => folder.insert(
                    name,
                    blob,
                    [0o100644, 0o100644, 0o100755, 0o120000, 0o160000][choice as usize - 1],
                ),
                _ if depth < 3 => folder.insert(name, tree(repository, choices, depth + 1), 0o40000),
                _ => continue,
            }
            .unwrap();
        }
        folder.write().unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn the_diff_is_that_of_the_whole_trees(old in prop::collection::vec(0..9_u8, 40), edits in prop::collection::vec((0..20_usize, 0..9_u8), 0..4)) {
            let (folder, mut new) = (tempfile::TempDir::new().unwrap(), old.clone());
            edits.into_iter().for_each(|(place, choice)| new[place] = choice);
            let plain = Repository::init(folder.path()).unwrap();
            let [old, new] = [old, new].map(|choices| plain.find_tree(tree(&plain, &mut choices.into_iter(), 0)).unwrap());
            let objects = || crate::files::files_below(&folder.path().join(".git/objects")).unwrap().len();
            let (repo, before) = (Repo::discover(folder.path()).unwrap(), objects());
            let listed = |diff: Diff<'_>| Vec::from_iter(diff.deltas().map(|delta| format!("{delta:?}")));
            let whole = listed(plain.diff_tree_to_tree(Some(&old), Some(&new), None).unwrap());
            prop_assert_eq!(listed(repo.diff_trees(old.id(), new.id(), None).unwrap()), whole);
            prop_assert!(prune(repo.scratch.get().unwrap().as_ref().unwrap(), [old.id(), new.id()], 0).is_ok());
            prop_assert_eq!(objects(), before);
        }
    }
}
