//! Where the checkout, the installed tools and the shared data are.

use std::path::{Path, PathBuf};

/// The top folder of the workspace.
pub(crate) fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// A path among the tools that `.ci/install-tools` installs, such as `venv/bin/python3`.
pub fn installed(path: &str) -> PathBuf {
    workspace().join("target").join(path)
}

/// A path in the data that is kept beside the checkout, for the ignored tests that need it.
pub fn shared(path: &str) -> PathBuf {
    workspace().join("../shared").join(path)
}
