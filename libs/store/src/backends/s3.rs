//! A store in an S3 bucket. The only module that knows object_store.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientConfigKey, ObjectStore, ObjectStoreExt, RetryConfig};
use shortlist_datasets::layout;
use tokio::runtime::Runtime;

use crate::store::{Removal, Store, Update};

/// Records are small, so this many are sent or fetched at once to hide the time that each request takes.
const REQUESTS_AT_A_TIME: usize = 16;
/// A request that fails is repeated this often, if the deadline allows.
const MAX_RETRIES: usize = 4;

pub(super) struct Bucket {
    store: PrefixStore<AmazonS3>,
    /// object_store is asynchronous, and the rest of Shortlist is not.
    runtime: Runtime,
}

impl Bucket {
    /// Takes the endpoint, the region and the credentials from the `AWS_` variables.
    pub(super) fn open(bucket: &str, prefix: &str, deadline: Instant) -> Result<Self> {
        let time_left = deadline.saturating_duration_since(Instant::now());
        let timeout_rounded_up = format!("{}s", time_left.as_secs() + 1);
        let builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
        // Whoever names an http:// endpoint has chosen to do without encryption.
        let endpoints = [AmazonS3ConfigKey::Endpoint, AmazonS3ConfigKey::S3Endpoint]
            .map(|key| builder.get_config_value(&key));
        let is_plain_http = endpoints.iter().flatten().any(|endpoint| endpoint.starts_with("http://"));
        let store = builder
            .with_allow_http(is_plain_http)
            .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), timeout_rounded_up)
            .with_retry(RetryConfig {
                max_retries: MAX_RETRIES,
                retry_timeout: time_left,
                ..RetryConfig::default()
            })
            .build()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { store: PrefixStore::new(store, Path::parse(prefix)?), runtime })
    }

    async fn write(&self, path: &str, bytes: Vec<u8>) -> Result<()> {
        self.store.put(&path.into(), bytes.into()).await?;
        Ok(())
    }

    async fn read(&self, path: &str) -> object_store::Result<Vec<u8>> {
        Ok(self.store.get(&Path::parse(path)?).await?.bytes().await?.into())
    }
}

impl Store for Bucket {
    fn model(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        match self.runtime.block_on(self.read(name)) {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            read => Ok(Some(read?)),
        }
    }

    fn put_refreshed(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.runtime.block_on(self.write(layout::REFRESHED_MODEL, bytes))
    }

    fn update(&mut self, Update { models, removed, .. }: Update<'_>) -> Result<Removal> {
        for (name, bytes) in models {
            self.runtime.block_on(self.write(name, bytes))?;
        }
        let paths = stream::iter(removed).map(|path| Ok(Path::parse(path)?)).boxed();
        let deletions = self.store.delete_stream(paths).try_for_each(async |_| Ok(()));
        Ok(self.runtime.block_on(deletions).map_err(anyhow::Error::from))
    }

    fn list(&mut self, folder: &str) -> Result<Vec<String>> {
        let list = async {
            self.store
                .list(Some(&folder.into()))
                .map_ok(|object| object.location.to_string())
                .try_collect()
                .await
        };
        Ok(self.runtime.block_on(list)?)
    }

    fn get(&mut self, paths: &[String], keep: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        let read = async |path: &String| (path.clone(), self.read(path).await);
        let mut downloads = stream::iter(paths).map(read).buffer_unordered(REQUESTS_AT_A_TIME);
        while let Some((path, bytes)) = self.runtime.block_on(downloads.next()) {
            keep(&path, &bytes?)?;
        }
        Ok(())
    }

    fn add(&mut self, files: &[(String, PathBuf)]) -> Result<()> {
        let put = async |(path, source): &(String, PathBuf)| {
            let bytes = std::fs::read(source).with_context(|| source.display().to_string())?;
            self.write(path, bytes).await
        };
        self.runtime.block_on(stream::iter(files).map(put).buffer_unordered(REQUESTS_AT_A_TIME).try_collect())
    }
}
