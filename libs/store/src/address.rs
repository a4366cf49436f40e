//! Parses the text that names a store.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::contents::is_portable_name;

/// Where a store is. It is not `Debug`, since a git URL may hold a password.
#[derive(Clone)]
pub enum Address {
    /// A folder, such as one on a network share.
    Folder(PathBuf),
    /// References in a git repository.
    Git {
        /// The name or the URL of the remote.
        remote: String,
        /// What the store's references start with, such as `refs/shortlist/default`.
        namespace: String,
    },
    /// Objects in an S3 bucket.
    #[cfg(feature = "s3")]
    S3 {
        /// The bucket's name.
        bucket: String,
        /// What the store's keys start with, without a slash at either end. It may be empty.
        prefix: String,
    },
}

impl Address {
    /// Reads `git[:REMOTE][#NAME]`, `s3://BUCKET/PREFIX`, or a folder, which starts at `base` if it is relative.
    ///
    /// No error repeats the text, which may hold a password.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let text = text.trim();
        let (scheme, rest) = text.split_at(text.find([':', '#']).unwrap_or(text.len()));
        let url_path = rest.strip_prefix("://");
        match (scheme.to_lowercase().as_str(), url_path) {
            ("", _) => bail!("the store's name is empty"),
            ("git", None) => Self::parse_git(rest),
            ("s3", _) => Self::parse_s3(url_path.unwrap_or_default()),
            ("file", Some(path)) => Ok(Self::Folder(base.join(path))),
            // With an `@`, it is an SSH address such as `git@host:repository`.
            (_, None) if !scheme.contains('@') => Ok(Self::Folder(base.join(text))),
            _ => bail!("a store is `git`, `git:URL`, `s3://BUCKET/PREFIX` or a folder"),
        }
    }

    /// Reads what follows `git`.
    fn parse_git(text: &str) -> Result<Self> {
        let (remote, name) = text.split_once('#').unwrap_or((text, "default"));
        let remote = remote.strip_prefix(':').unwrap_or("origin");
        // git would take a leading dash for an option.
        ensure!(
            !remote.is_empty() && !remote.starts_with('-'),
            "after `git:`, the store needs a remote's name or URL"
        );
        ensure!(
            is_portable_name(name) && !name.contains('.'),
            "after `#`, the store's name may hold only letters, digits, `-` and `_`"
        );
        Ok(Self::Git { remote: remote.to_owned(), namespace: format!("refs/shortlist/{name}") })
    }

    /// Reads what follows `s3://`.
    #[cfg(feature = "s3")]
    fn parse_s3(path: &str) -> Result<Self> {
        let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
        ensure!(
            is_portable_name(bucket),
            "write an S3 store as s3://BUCKET/PREFIX, with its credentials in the AWS_ variables"
        );
        Ok(Self::S3 { bucket: bucket.to_owned(), prefix: prefix.trim_matches('/').to_owned() })
    }

    #[cfg(not(feature = "s3"))]
    fn parse_s3(_path: &str) -> Result<Self> {
        bail!("this Shortlist was built without S3; take a release, or install it with `--features s3`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Address> {
        Address::parse(text, Path::new("/base"))
    }

    #[test]
    fn a_git_store_has_a_default_remote_and_name() {
        for (text, expected) in [
            ("git", "origin refs/shortlist/default"),
            (" Git#web ", "origin refs/shortlist/web"),
            ("git:git@host:a.git#web", "git@host:a.git refs/shortlist/web"),
        ] {
            let Ok(Address::Git { remote, namespace }) = parse(text) else { panic!("{text}") };
            assert_eq!(format!("{remote} {namespace}"), expected);
        }
    }

    #[test]
    fn a_folder_starts_at_the_base_unless_it_is_absolute() {
        for (text, expected) in [("gitlab/store", "/base/gitlab/store"), ("file:///mnt/store", "/mnt/store")]
        {
            assert!(
                matches!(parse(text), Ok(Address::Folder(path)) if path == Path::new(expected)),
                "{text}"
            );
        }
    }

    #[test]
    fn other_addresses_are_refused() {
        for text in
            ["", "git:", "git:-x", "git#a.b", "git://host/a", "git@host:a.git", "https://host/a", "s3:a"]
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
