//! The database file and the media folder.

use damda_core::{ContentHash, OwnerId};
use damda_store::{MediaFiles, MediaFolder, Sqlite};

#[test]
fn many_first_runs_at_once_all_open_the_database() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/damda.db");
    std::thread::scope(|scope| {
        let opens: Vec<_> = (0..8).map(|_| scope.spawn(|| Sqlite::open(&path).map(drop))).collect();
        for open in opens {
            assert_eq!(open.join().unwrap().map_err(|error| error.to_string()), Ok(()));
        }
    });
}

#[test]
fn a_database_from_a_later_release_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damda.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let error = Sqlite::open(&path).err().unwrap().to_string();
    assert!(error.contains("format 999") && error.contains("upgrade"), "{error}");
}

#[test]
fn another_kind_of_file_is_named_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damda.db");
    std::fs::write(&path, "shopping list\n".repeat(100)).unwrap();
    let error = Sqlite::open(&path).err().unwrap().to_string();
    assert!(error.contains("damda.db") && error.contains("not a database"), "{error}");
    assert_eq!(std::fs::read(&path).unwrap().len(), 1400);
}

#[tokio::test]
async fn media_is_stored_once_by_content_and_apart_by_owner() {
    let folder = tempfile::tempdir().unwrap();
    let media = MediaFolder::new(folder.path());
    let (owner, other) = (OwnerId::from("../a"), OwnerId::from("b"));
    for _ in 0..2 {
        let hash = media.put(&owner, Box::new(&b"photo"[..])).await.unwrap();
        assert_eq!(hash, ContentHash::of("photo"));
    }
    let path = media.local_path(&owner, ContentHash::of("photo")).await.unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"photo");
    assert_eq!(path.parent().unwrap().parent(), Some(folder.path()));
    assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1);
    assert!(!media.local_path(&other, ContentHash::of("photo")).await.unwrap().exists());
}
