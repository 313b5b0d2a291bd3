//! From the `[storage]` table to the database, the shared cache and the media files.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use damda_store::{Bucket, Embedded, MediaFiles, MediaFolder, Redis, SharedCache, Store};
use url::Url;

use super::Setup;
use super::channels::secret;
use super::providers::aws_variables;
use crate::config::Password;
use crate::usage_error::usage;

/// Where the originals are.
pub enum MediaPlace {
    Folder(PathBuf),
    Bucket(Url),
}

fn url(setting: &str, given: &Option<Password>, holder: &Option<String>) -> Result<Option<String>> {
    secret(setting, given.as_ref().map(Password::expose), holder).map_err(wrong)
}

fn wrong(problem: impl std::fmt::Display) -> anyhow::Error {
    usage(format!("[storage]: {problem}"))
}

impl Setup {
    /// Where the data is without a `[storage]` table.
    pub fn embedded_storage(&self) -> Embedded {
        Embedded::in_folder(&self.folders.data)
    }

    pub fn postgres(&self) -> Result<Option<Store>> {
        let table = &self.config.storage;
        let url = url("database_url", &table.database_url, &table.database_url_env)?;
        url.map(|url| Store::postgres(&url).map_err(wrong)).transpose()
    }

    pub fn store(&self) -> Result<Arc<Store>> {
        Ok(Arc::new(match self.postgres()? {
            Some(database) => database,
            None => Store::sqlite(&self.embedded_storage().database)?,
        }))
    }

    pub fn shared_cache(&self) -> Result<Option<Arc<dyn SharedCache>>> {
        let table = &self.config.storage;
        let url = url("cache_url", &table.cache_url, &table.cache_url_env)?;
        url.map(|url| Ok(Arc::new(Redis::new(&url).map_err(wrong)?) as _)).transpose()
    }

    pub fn media_place(&self) -> Result<MediaPlace> {
        let table = &self.config.storage;
        let Some(url) = url("media_url", &table.media_url, &table.media_url_env)? else {
            return Ok(MediaPlace::Folder(self.embedded_storage().media));
        };
        let place =
            Url::parse(&url).ok().filter(|url| url.username().is_empty()).and_then(|url| match url
                .scheme()
            {
                "s3" if url.has_host() => Some(MediaPlace::Bucket(url)),
                "file" => url.to_file_path().ok().map(MediaPlace::Folder),
                _ => None,
            });
        place.ok_or_else(|| wrong("media_url: write it as s3://BUCKET/PREFIX or file:///FOLDER"))
    }

    pub fn media_files(&self) -> Result<Arc<dyn MediaFiles>> {
        Ok(match self.media_place()? {
            MediaPlace::Folder(folder) => Arc::new(MediaFolder::new(folder)),
            MediaPlace::Bucket(url) => Arc::new(
                Bucket::new(&url, &aws_variables(), self.folders.cache.join("originals"))
                    .map_err(wrong)?,
            ),
        })
    }
}
