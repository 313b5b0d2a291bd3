//! Downloads a model's files into the cache. A download can be resumed, is checked, and is safe
//! while another process downloads the same model.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use damda_core::ContentHash;
use reqwest::StatusCode;
use tokio::fs::{self, OpenOptions};
use tokio::io::AsyncWriteExt;
use tokio::task::spawn_blocking;

use super::client::{Cause, Client, Metadata};
use super::progress::{Progress, Reporter};

/// A file gets three attempts, and each resumes where the last one stopped.
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(2);

/// Downloads `files` into the repository's folder `root`, and returns the snapshot that holds them.
pub(super) async fn snapshot(
    client: &Client,
    repo: &str,
    files: &[&str],
    root: &Path,
    progress: Option<Arc<dyn Progress>>,
) -> Result<PathBuf, Cause> {
    let mut remotes = Vec::new();
    for file in files {
        remotes.push(client.metadata(file).await?);
    }
    let commit = &remotes.first().ok_or("no files were asked for")?.commit;
    let blobs = root.join("blobs");
    let snapshot = root.join("snapshots").join(commit);
    for folder in [&blobs, &snapshot, &root.join("refs")] {
        fs::create_dir_all(folder).await?;
    }
    let lock = fs::File::create(root.join("damda.lock")).await?.into_std().await;
    let _lock = spawn_blocking(move || lock.lock().map(|()| lock)).await??;

    let total = remotes.iter().map(|remote| remote.size).sum();
    let mut reporter = Reporter::new(progress, repo, total);
    for (file, remote) in files.iter().zip(&remotes) {
        let blob = blobs.join(&remote.etag);
        let entry = snapshot.join(file);
        if !is_file(&entry).await {
            if !is_file(&blob).await {
                download_blob(client, file, remote, &blob, &reporter).await?;
            }
            let etag = remote.etag.clone();
            spawn_blocking(move || link(&blob, &entry, &etag)).await??;
        }
        reporter.finish_file(remote.size);
    }
    fs::write(root.join("refs/main"), commit).await?;
    reporter.finish();
    Ok(snapshot)
}

async fn is_file(path: &Path) -> bool {
    fs::metadata(path).await.is_ok_and(|metadata| metadata.is_file())
}

async fn download_blob(
    client: &Client,
    file: &str,
    remote: &Metadata,
    blob: &Path,
    reporter: &Reporter,
) -> Result<(), Cause> {
    let partial = blob.with_extension("damda-partial");
    let attempt = || resume(client, file, remote.size, &partial, reporter);
    attempt.retry(BACKOFF).await?;

    // A large file's tag is its SHA-256. A small file's is a Git id, so only its size is checked.
    let expected = ContentHash::try_from(remote.etag.clone());
    let size = fs::metadata(&partial).await?.len();
    let content = fs::File::open(&partial).await?.into_std().await;
    let actual = spawn_blocking(|| ContentHash::of_reader(content)).await??;
    if size != remote.size || expected.is_ok_and(|expected| expected != actual) {
        fs::remove_file(&partial).await?;
        return Err("a file arrived damaged".into());
    }
    Ok(fs::rename(partial, blob).await?)
}

/// Appends the rest of `file` to `partial`.
async fn resume(
    client: &Client,
    file: &str,
    size: u64,
    partial: &Path,
    reporter: &Reporter,
) -> Result<(), Cause> {
    let mut output = OpenOptions::new().create(true).append(true).open(partial).await?;
    let mut done = output.metadata().await?.len();
    if done >= size {
        return Ok(());
    }
    let mut response = client.get(file, done).await?;
    if response.status() != StatusCode::PARTIAL_CONTENT {
        output.set_len(0).await?;
        done = 0;
    }
    while done < size {
        let chunk = response.chunk().await?.ok_or("the connection closed early")?;
        output.write_all(&chunk).await?;
        // Tokio writes in the background, and the next attempt resumes from the file's length.
        output.flush().await?;
        done += chunk.len() as u64;
        reporter.update_file(done);
    }
    Ok(output.sync_all().await?)
}

#[cfg(unix)]
fn link(_blob: &Path, entry: &Path, etag: &str) -> io::Result<()> {
    // A dangling link is left behind when its blob is deleted.
    if entry.is_symlink() {
        std::fs::remove_file(entry)?;
    }
    std::os::unix::fs::symlink(Path::new("../../blobs").join(etag), entry)
}

#[cfg(not(unix))]
fn link(blob: &Path, entry: &Path, _etag: &str) -> io::Result<()> {
    std::fs::hard_link(blob, entry)
}
