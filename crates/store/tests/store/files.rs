//! The database file and the media folder.

use std::time::Duration;

use damda_core::{ContentHash, OwnerId};
use damda_store::{MediaFiles, MediaFolder, Page, Store};

use crate::support::texts;

#[test]
fn many_first_runs_at_once_all_open_the_database() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/damda.db");
    std::thread::scope(|scope| {
        let opens: Vec<_> =
            (0..8).map(|_| scope.spawn(|| Store::sqlite(&path).map(drop))).collect();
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
    let error = Store::sqlite(&path).err().unwrap().to_string();
    assert!(error.contains("format 999") && error.contains("upgrade"), "{error}");
}

#[test]
fn another_kind_of_file_is_named_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damda.db");
    std::fs::write(&path, "shopping list\n".repeat(100)).unwrap();
    let error = Store::sqlite(&path).err().unwrap().to_string();
    assert!(error.contains("damda.db") && error.contains("not a database"), "{error}");
    assert_eq!(std::fs::read(&path).unwrap().len(), 1400);
}

#[tokio::test]
async fn media_is_stored_once_by_content_and_apart_by_owner() {
    let folder = tempfile::tempdir().unwrap();
    let media = MediaFolder::new(folder.path());
    let owner = OwnerId::from("../a");
    let other = OwnerId::from("b");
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

#[tokio::test]
async fn the_open_turns_of_the_first_format_are_not_lost() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damda.db");
    let old = rusqlite::Connection::open(&path).unwrap();
    old.execute_batch(include_str!("../../migrations/sqlite/0001_initial.sql")).unwrap();
    old.execute_batch(
        r#"PRAGMA user_version = 1;
        INSERT INTO owners (id, key_name, end_user, created_at) VALUES ('o', '', '', 1);
        INSERT INTO conversations (id, owner_id, title, created_at, updated_at)
        VALUES ('c', 'o', '', 1, 1);
        INSERT INTO messages (conversation_id, seq, id, role, parts, status, created_at)
        VALUES ('c', 1, 'm1', 'user', '[{"type":"text","text":"old"}]', 'active', 1),
               ('c', 2, 'm2', 'user', '[{"type":"text","text":"running"}]', 'active', 1);
        INSERT INTO turns (id, conversation_id, state, lease_until, question_id, question_parts,
                           created_at)
        VALUES ('t1', 'c', 'running', 1, 'm2', NULL, 1),
               ('t2', 'c', 'queued', 1, 'm3', '[{"type":"text","text":"queued"}]', 1);"#,
    )
    .unwrap();
    drop(old);

    let store = Store::sqlite(&path).unwrap();
    store.fail_lapsed_turns(Duration::ZERO).await.unwrap();
    let messages = store.messages(&"c".into(), Page::after(0, 9)).await.unwrap();
    assert_eq!(texts(&messages), ["old", "running (interrupted)", "queued (interrupted)"]);
}

#[tokio::test]
async fn the_first_formats_entries_with_attachments_are_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damda.db");
    let old = rusqlite::Connection::open(&path).unwrap();
    old.execute_batch(include_str!("../../migrations/sqlite/0001_initial.sql")).unwrap();
    old.execute_batch(
        "PRAGMA user_version = 1;
        INSERT INTO owners (id, key_name, end_user, created_at) VALUES ('o', '', '', 1);
        INSERT INTO conversations (id, owner_id, title, created_at, updated_at)
        VALUES ('c', 'o', '', 1, 1);
        INSERT INTO messages (conversation_id, seq, id, role, parts, status, created_at)
        VALUES ('c', 1, 'm1', 'user', '[]', 'active', 1), ('c', 2, 'm2', 'user', '[]', 'active', 1);
        INSERT INTO search_entries VALUES (1, 'o', 'm', 1, x'00'), (2, 'o', 'm', 1, x'00');
        INSERT INTO attachments VALUES (2, 'o', 'hash');",
    )
    .unwrap();
    drop(old);

    let store = Store::sqlite(&path).unwrap();
    let (count, found) = store.unindexed(&"o".into(), &["m".into()], 9).await.unwrap();
    assert_eq!((count, found[0].source.serial), (1, 2));
}
