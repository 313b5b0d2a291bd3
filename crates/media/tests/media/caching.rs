use std::sync::Arc;

use damda_media::*;

use crate::support::*;

#[tokio::test]
async fn the_same_file_for_the_same_target_is_not_decoded_again() {
    let folder = tempfile::tempdir().unwrap();
    let cached = || media().with_cache(Cache::in_folder(folder.path()));
    let first = cached().fit(&fixture("pages.tif"), &model()).await.unwrap();
    // A pool that cannot start proves that no decoder ran.
    let broken = cached().with_workers(Workers::new(folder.path().join("absent"), ["decoder"]));
    let again = broken.fit(&fixture("pages.tif").with_name("renamed"), &model()).await.unwrap();
    assert!(again.cached && !first.cached);
    assert_eq!((files(&again), again.notes), (files(&first), first.notes));
    assert!(broken.fit(&fixture("pages.tif").with_owner("other".into()), &model()).await.is_err());
    assert!(
        broken
            .fit(&fixture("pages.tif"), &model_with(|limits| limits.max_side = Some(50)))
            .await
            .is_err()
    );
}

#[tokio::test]
async fn a_transcript_serves_every_target_until_it_is_forgotten() {
    let folder = tempfile::tempdir().unwrap();
    for cache in [Cache::in_memory(1 << 20), Cache::in_folder(folder.path())] {
        let service = Arc::new(Service::default());
        let owner = OwnerId::from("owner");
        let media = media().with_cache(cache).with_transcriber(service.clone());
        let voice = generated("a.wav", &speechlike(2)).with_owner(owner.clone());
        for accepts in [model(), Accepts::default()] {
            assert_eq!(text(&media.fit(&voice, &accepts).await.unwrap()), "2 s in any language");
        }
        assert_eq!(service.heard.lock().unwrap().len(), 1);
        media.cache().forget(&owner, ContentHash::of(bytes_of(&voice))).unwrap();
        media.fit(&voice, &model()).await.unwrap();
        assert_eq!(service.heard.lock().unwrap().len(), 2);
    }
}

#[tokio::test]
async fn a_damaged_cache_entry_is_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let media = media().with_cache(Cache::in_folder(folder.path()));
    let first = media.fit(&fixture("scene_6.jpg"), &model()).await.unwrap();
    let entry = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    for file in entry
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some())
    {
        std::fs::write(file, "").unwrap();
    }
    assert_eq!(files(&media.fit(&fixture("scene_6.jpg"), &model()).await.unwrap()), files(&first));
}
