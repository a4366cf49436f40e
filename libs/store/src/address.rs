//! How a store is named.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use crate::backends::{folder, git_refs};
use crate::client::{Store, is_plain};

/// Not `Debug`, since a git URL may hold a password.
#[derive(Clone)]
pub enum Address {
    Folder(PathBuf),
    Git {
        remote: String,
        namespace: String,
    },
    #[cfg(feature = "s3")]
    S3 {
        bucket: String,
        prefix: String,
    },
}

impl Address {
    /// A relative folder starts at `base`. No error repeats the text.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let text = text.trim();
        let (scheme, rest) = text.split_at(text.find([':', '#']).unwrap_or(text.len()));
        match scheme.to_lowercase().as_str() {
            "" => bail!("the store's name is empty"),
            "git" if !rest.starts_with("://") => {
                let (remote, name) = rest.split_once('#').unwrap_or((rest, "default"));
                let remote = remote.strip_prefix(':').unwrap_or("origin");
                ensure!(
                    !remote.is_empty() && !remote.starts_with('-'),
                    "after `git:`, the store needs a remote's name or URL"
                );
                ensure!(
                    is_plain(name) && !name.contains('.'),
                    "after `#`, the store's name may hold only letters, digits, `-` and `_`"
                );
                Ok(Self::Git { remote: remote.to_owned(), namespace: format!("refs/shortlist/{name}") })
            }
            #[cfg(feature = "s3")]
            "s3" => {
                let path = rest.strip_prefix("://").unwrap_or_default();
                let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
                ensure!(
                    is_plain(bucket),
                    "write an S3 store as s3://BUCKET/PREFIX, with its credentials in the AWS_ variables"
                );
                Ok(Self::S3 { bucket: bucket.to_owned(), prefix: prefix.trim_matches('/').to_owned() })
            }
            #[cfg(not(feature = "s3"))]
            "s3" => bail!(
                "this Shortlist was built without S3; take a release, or install it with `--features s3`"
            ),
            "file" if rest.starts_with("://") => Ok(Self::Folder(base.join(&rest[3..]))),
            _ if rest.starts_with("://") || scheme.contains('@') => {
                bail!("a store is `git`, `git:URL`, `s3://BUCKET/PREFIX` or a folder")
            }
            _ => Ok(Self::Folder(base.join(text))),
        }
    }

    pub(crate) fn open(&self, checkout: &Path, deadline: Instant) -> Result<Box<dyn Store>> {
        Ok(match self {
            Self::Folder(path) => Box::new(folder::Folder::open(path)?),
            Self::Git { remote, namespace } => {
                Box::new(git_refs::GitRefs::open(checkout, remote, namespace, deadline)?)
            }
            #[cfg(feature = "s3")]
            Self::S3 { bucket, prefix } => {
                Box::new(crate::backends::s3::Bucket::open(bucket, prefix, deadline)?)
            }
        })
    }
}
