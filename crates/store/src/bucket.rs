//! Originals kept in S3-compatible storage, with copies here of those in use: decoders need files.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use damda_core::{ContentHash, OwnerId};
use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::io::AsyncWriteExt;

use crate::blocking::blocking;
use crate::folder::folder_name;
use crate::{MediaFiles, MediaFolder, Result, StoreError, create_private_dir, partial};

const COPIES_KEPT_FOR: Duration = Duration::from_secs(3600);
const RETRIED_FOR: Duration = Duration::from_secs(5);
const TRANSFER_WITHIN: &str = "10m";

/// Keeps each original at `PREFIX/OWNER/HASH`, as a folder does.
pub struct Bucket {
    store: Arc<dyn ObjectStore>,
    url: String,
    prefix: Path,
    copies: MediaFolder,
    copies_root: PathBuf,
}

impl Bucket {
    /// `url` is `s3://BUCKET/PREFIX`, and `variables` are the `AWS_` ones.
    pub fn new(
        url: &url::Url,
        variables: &HashMap<String, String>,
        copies: PathBuf,
    ) -> Result<Self> {
        let wrong =
            |problem: &dyn std::fmt::Display| StoreError::Refused(format!("media_url: {problem}"));
        let option = |name: &str| name.to_lowercase().parse::<AmazonS3ConfigKey>().ok();
        // Files are erased one at a time, and some services, such as Alibaba's, have no bulk request.
        let usual = [
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_DISABLE_BULK_DELETE", "true"),
            ("AWS_TIMEOUT", TRANSFER_WITHIN),
        ];
        let given = variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let options =
            usual.into_iter().chain(given).filter_map(|(name, value)| Some((option(name)?, value)));
        let builder = options.fold(AmazonS3Builder::new(), |builder, (name, value)| {
            builder.with_config(name, value)
        });
        let sources = [
            "AWS_ACCESS_KEY_ID",
            "AWS_WEB_IDENTITY_TOKEN_FILE",
            "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
        ];
        let has_no_role = variables
            .get("AWS_EC2_METADATA_DISABLED")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"));
        if has_no_role && !sources.iter().any(|name| variables.contains_key(*name)) {
            return Err(wrong(&"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
        }
        let retry =
            RetryConfig { max_retries: 3, retry_timeout: RETRIED_FOR, ..RetryConfig::default() };
        let store =
            builder.with_bucket_name(url.host_str().unwrap_or_default()).with_retry(retry).build();
        Ok(Self {
            store: Arc::new(store.map_err(|error| wrong(&error))?),
            url: url.to_string(),
            prefix: Path::from_url_path(url.path()).map_err(|error| wrong(&error))?,
            copies: MediaFolder::new(&copies),
            copies_root: copies,
        })
    }

    fn key(&self, owner: &OwnerId, hash: ContentHash) -> Path {
        self.prefix.parts().chain([folder_name(owner).into(), hash.to_string().into()]).collect()
    }

    fn failed(&self, error: impl std::error::Error) -> StoreError {
        StoreError::Unavailable(format!(
            "{} cannot be used ({:.300})",
            self.url,
            damda_core::root_cause(&error)
        ))
    }
}

#[async_trait]
impl MediaFiles for Bucket {
    async fn put(&self, owner: &OwnerId, content: Box<dyn Read + Send>) -> Result<ContentHash> {
        let hash = self.copies.put(owner, content).await?;
        let path = self.copies.local_path(owner, hash).await?;
        let mut file = tokio::fs::File::open(&path).await.map_err(StoreError::file(&path))?;
        let mut upload =
            BufWriter::new(self.store.clone(), self.key(owner, hash)).with_max_concurrency(2);
        tokio::io::copy(&mut file, &mut upload).await.map_err(|error| self.failed(error))?;
        upload.shutdown().await.map_err(|error| self.failed(error))?;
        Ok(hash)
    }

    async fn remove(&self, owner: &OwnerId, hash: ContentHash) -> Result<()> {
        self.drop_copy(owner, hash).await?;
        match self.store.delete(&self.key(owner, hash)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            outcome => outcome.map_err(|error| self.failed(error)),
        }
    }

    async fn list(&self, owner: &OwnerId) -> Result<Vec<ContentHash>> {
        let folder: Path = self.prefix.parts().chain([folder_name(owner).into()]).collect();
        let objects = self.store.list(Some(&folder)).try_collect::<Vec<_>>().await;
        let objects = objects.map_err(|error| self.failed(error))?;
        let names = objects.iter().filter_map(|object| object.location.filename());
        Ok(names.filter_map(|name| name.to_owned().try_into().ok()).collect())
    }

    async fn local_path(&self, owner: &OwnerId, hash: ContentHash) -> Result<PathBuf> {
        let path = self.copies.local_path(owner, hash).await?;
        if File::open(&path).and_then(|copy| copy.set_modified(SystemTime::now())).is_ok() {
            return Ok(path);
        }
        let mut chunks = match self.store.get(&self.key(owner, hash)).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(path),
            outcome => outcome.map_err(|error| self.failed(error))?.into_stream(),
        };
        let folder = self.copies_root.join(folder_name(owner));
        let unwritable = || StoreError::file(&path);
        create_private_dir(&folder)?;
        let (file, partial) =
            partial::create(&self.copies_root).map_err(unwritable())?.into_parts();
        let mut file = tokio::fs::File::from_std(file);
        while let Some(chunk) = chunks.try_next().await.map_err(|error| self.failed(error))? {
            file.write_all(&chunk).await.map_err(unwritable())?;
        }
        file.flush().await.and_then(|()| Ok(partial.persist(&path)?)).map_err(unwritable())?;
        Ok(path)
    }

    async fn drop_copy(&self, owner: &OwnerId, hash: ContentHash) -> Result<()> {
        self.copies.remove(owner, hash).await
    }

    async fn drop_old_copies(&self) {
        let root = self.copies_root.clone();
        let dropping = blocking(move || {
            let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
            for copy in entries(root).flat_map(|owner| entries(owner.path())) {
                let age = copy
                    .metadata()
                    .and_then(|copy| copy.modified())
                    .ok()
                    .and_then(|time| time.elapsed().ok());
                if age > Some(COPIES_KEPT_FOR) {
                    // Another process may be doing the same.
                    let _ = fs::remove_file(copy.path());
                }
            }
            Ok(())
        });
        let _ = dropping.await;
    }

    async fn check(&self) -> Result<String> {
        // Unlike a missing file, a missing bucket fails a listing.
        let nothing: Path = self.prefix.parts().chain(["none".into()]).collect();
        self.store.list_with_delimiter(Some(&nothing)).await.map_err(|error| self.failed(error))?;
        Ok(self.url.clone())
    }
}
