//! One download: resumable, checked, and safe beside another process doing the same.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use damda_core::{ContentHash, ModelError, ModelErrorKind};
use reqwest::{Client, StatusCode, header, redirect};

use super::{Hub, is_plain};
use crate::error::{Result, rejected};

const ATTEMPTS: u32 = 3;
/// Generous, because a caching mirror may fetch the whole file before it answers.
const SILENCE: Duration = Duration::from_secs(300);

/// Why a download stopped, without the model's name or the remedy.
type Cause = Box<dyn std::error::Error + Send + Sync>;

struct Remote {
    commit: String,
    etag: String,
    size: u64,
}

pub(super) async fn snapshot(hub: &Hub, repo: &str, files: &[&str]) -> Result<PathBuf> {
    let root = hub.root(repo)?;
    download_all(hub, repo, files, &root).await.map_err(|cause| {
        match cause.downcast::<ModelError>() {
            Ok(explained) => *explained,
            Err(cause) => {
                let cause = damda_core::root_cause(&*cause);
                let message = format!(
                    "could not download {repo} ({cause}); check the network and free disk space, \
                     then run `damda models pull` to resume"
                );
                ModelError::new(ModelErrorKind::Unavailable, message)
            }
        }
    })
}

async fn download_all(
    hub: &Hub,
    repo: &str,
    files: &[&str],
    root: &Path,
) -> Result<PathBuf, Cause> {
    let url = |file: &str| format!("{}/{repo}/resolve/main/{file}", hub.endpoint);
    // The hub describes a large file in its redirect to another host, so that one is not followed.
    let same_host = redirect::Policy::custom(|attempt| {
        let stays =
            attempt.previous().first().is_some_and(|first| first.host() == attempt.url().host());
        if stays && attempt.previous().len() < 5 { attempt.follow() } else { attempt.stop() }
    });
    let asker = client(same_host)?;
    let fetcher = client(redirect::Policy::default())?;
    let mut remotes = Vec::new();
    for file in files {
        remotes.push(describe(&asker, &url(file), repo, file).await?);
    }
    let commit = &remotes.first().ok_or("no files were asked for")?.commit;
    let blobs = root.join("blobs");
    let snapshot = root.join("snapshots").join(commit);
    for folder in [&blobs, &snapshot, &root.join("refs")] {
        fs::create_dir_all(folder)?;
    }
    let lock = File::create(root.join("damda.lock"))?;
    let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;

    let total = remotes.iter().map(|remote| remote.size).sum();
    let report =
        |done: u64| hub.progress.iter().for_each(|progress| progress.update(repo, done, total));
    let mut finished = 0;
    for (file, remote) in files.iter().zip(&remotes) {
        let blob = blobs.join(&remote.etag);
        let entry = snapshot.join(file);
        if !entry.is_file() {
            if !blob.is_file() {
                let on_bytes = |done: u64| report((finished + done).min(total - 1));
                download_blob(&fetcher, &url(file), remote, &blob, &on_bytes).await?;
            }
            link(&blob, &entry, &remote.etag)?;
        }
        finished += remote.size;
    }
    fs::write(root.join("refs/main"), commit)?;
    report(total);
    Ok(snapshot)
}

fn client(redirects: redirect::Policy) -> reqwest::Result<Client> {
    Client::builder()
        .user_agent(concat!("damda/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .read_timeout(SILENCE)
        .redirect(redirects)
        .build()
}

async fn describe(client: &Client, url: &str, repo: &str, file: &str) -> Result<Remote, Cause> {
    let response = client.head(url).header(header::ACCEPT_ENCODING, "identity").send().await?;
    if matches!(response.status().as_u16(), 401 | 403 | 404) {
        return Err(rejected(format!(
            "the hub has no public model {repo} with a file {file}; check the model's name"
        ))
        .into());
    }
    let response = response.error_for_status().map_err(reqwest::Error::without_url)?;
    let field = |names: &[&str]| {
        let value = names.iter().find_map(|name| response.headers().get(*name)?.to_str().ok());
        let value = value.map(|value| value.trim_start_matches("W/").trim_matches('"'));
        value
            .filter(|value| is_plain(value))
            .map(str::to_owned)
            .ok_or_else(|| format!("the hub sent no {}", names.join(" or ")))
    };
    Ok(Remote {
        commit: field(&["x-repo-commit"])?,
        etag: field(&["x-linked-etag", "etag"])?,
        size: field(&["x-linked-size", "content-length"])?.parse::<std::num::NonZeroU64>()?.get(),
    })
}

async fn download_blob(
    client: &Client,
    url: &str,
    remote: &Remote,
    blob: &Path,
    on_bytes: &(dyn Fn(u64) + Sync),
) -> Result<(), Cause> {
    let partial = blob.with_extension("damda-partial");
    let mut attempt = 1;
    while let Err(cause) = resume(client, url, remote.size, &partial, on_bytes).await {
        if attempt == ATTEMPTS {
            return Err(cause);
        }
        attempt += 1;
    }
    // Large files are tagged with their SHA-256; small ones with a Git id, and only sized.
    let expected = ContentHash::try_from(remote.etag.clone());
    let file = File::open(&partial)?;
    let size = file.metadata()?.len();
    let actual = tokio::task::spawn_blocking(|| ContentHash::of_reader(file)).await??;
    if size != remote.size || expected.is_ok_and(|expected| expected != actual) {
        fs::remove_file(&partial)?;
        return Err("a file arrived damaged".into());
    }
    Ok(fs::rename(partial, blob)?)
}

async fn resume(
    client: &Client,
    url: &str,
    size: u64,
    partial: &Path,
    on_bytes: &(dyn Fn(u64) + Sync),
) -> Result<(), Cause> {
    let mut file = OpenOptions::new().create(true).append(true).open(partial)?;
    let mut done = file.metadata()?.len();
    if done >= size {
        return Ok(());
    }
    let mut request = client.get(url);
    if done > 0 {
        request = request.header(header::RANGE, format!("bytes={done}-"));
    }
    let mut response =
        request.send().await?.error_for_status().map_err(reqwest::Error::without_url)?;
    if response.status() != StatusCode::PARTIAL_CONTENT {
        file.set_len(0)?;
        done = 0;
    }
    while done < size {
        let chunk = response.chunk().await?.ok_or("the connection closed early")?;
        file.write_all(&chunk)?;
        done += chunk.len() as u64;
        on_bytes(done);
    }
    Ok(file.sync_all()?)
}

#[cfg(unix)]
fn link(_blob: &Path, entry: &Path, etag: &str) -> std::io::Result<()> {
    // The blob may have come back for a link that was left dangling.
    if entry.is_symlink() {
        fs::remove_file(entry)?;
    }
    std::os::unix::fs::symlink(Path::new("../../blobs").join(etag), entry)
}

#[cfg(not(unix))]
fn link(blob: &Path, entry: &Path, _etag: &str) -> std::io::Result<()> {
    fs::hard_link(blob, entry)
}
