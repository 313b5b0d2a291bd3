//! The 8-bit copy of a model's weights that is kept beside the download.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use damda_core::Embedder;
use damda_local::{Hub, SentenceModel};

const REPO: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// Puts the downloaded model in another cache, and gives the path of its copy there.
fn install(cache: &Path) -> PathBuf {
    let name = format!("models--{}", REPO.replace('/', "--"));
    let (downloaded, root) = (crate::reference::cache().join(&name), cache.join(name));
    fs::create_dir(&root).unwrap();
    for folder in ["refs", "snapshots"] {
        symlink(downloaded.join(folder), root.join(folder)).unwrap();
    }
    let commit = fs::read_to_string(root.join("refs/main")).unwrap();
    root.join("damda").join(commit.trim()).join("int8-v1")
}

async fn vector(cache: &Path) -> Vec<Vec<f32>> {
    let model = SentenceModel::new(Hub::new(cache).with_offline(true), REPO);
    model.embed(vec!["The spare key is under the pot.".into()]).await.unwrap()
}

#[tokio::test]
async fn the_copy_is_made_once_and_again_if_it_is_cut_short() {
    let cache = tempfile::tempdir().unwrap();
    let copy = install(cache.path());
    let first = vector(cache.path()).await;
    let made = copy.metadata().unwrap();
    assert!(vector(cache.path()).await == first);
    assert_eq!(copy.metadata().unwrap().modified().unwrap(), made.modified().unwrap());

    fs::File::options().write(true).open(&copy).unwrap().set_len(made.len() / 2).unwrap();
    assert!(vector(cache.path()).await == first);
    assert_eq!(copy.metadata().unwrap().len(), made.len());
}

#[tokio::test]
async fn a_cache_that_cannot_take_the_copy_gives_the_same_vectors() {
    let cache = tempfile::tempdir().unwrap();
    let copy = install(cache.path());
    fs::write(copy.ancestors().nth(2).unwrap(), "a file where the folder would be").unwrap();
    assert!(vector(cache.path()).await == vector(&crate::reference::cache()).await);
}
