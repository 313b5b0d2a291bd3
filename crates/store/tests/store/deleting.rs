//! A deletion on SQLite leaves no text in the files, and is finished after a crash.

use std::path::Path;

use damda_core::{Conversation, Role};
use damda_store::Store;

use crate::support::{owner, said};

fn files_have(folder: &Path, word: &str) -> bool {
    let files = folder.read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
    files.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(word))
}

/// Conversations whose rows lie among each other's, so that deleting one moves the others' rows.
async fn interleaved(store: &Store, count: usize, rounds: usize) -> Vec<Conversation> {
    let owner = owner(store).await;
    let mut all = Vec::new();
    for _ in 0..count {
        all.push(store.ensure_conversation(&owner, None).await.unwrap());
    }
    for round in 0..rounds {
        for (at, conversation) in all.iter().enumerate() {
            let text = format!("secret-{at}-x ").repeat(1 + (round * 7 + at * 13) % 30);
            store.append(&conversation.id, vec![said(Role::User, &text)]).await.unwrap();
        }
    }
    all
}

#[tokio::test]
async fn rows_that_were_moved_between_pages_leave_no_copies() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damda.db");
    let store = Store::sqlite(&path).unwrap();
    for (at, conversation) in interleaved(&store, 12, 60).await.iter().enumerate() {
        store.delete_conversation(conversation).await.unwrap();
        assert!(!files_have(folder.path(), &format!("secret-{at}-x")), "{at}");
        store.check().await.unwrap();
    }
    let sqlite = rusqlite::Connection::open(path).unwrap();
    let free: u32 = sqlite.pragma_query_value(None, "freelist_count", |row| row.get(0)).unwrap();
    assert!(free > 0, "the file was rewritten");
}

#[tokio::test]
async fn a_long_deletion_that_is_cut_short_stays_hidden_and_is_finished() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damda.db");
    let store = Store::sqlite(&path).unwrap();
    let owner = owner(&store).await;
    let long = store.ensure_conversation(&owner, Some("long")).await.unwrap();
    let messages = (0..1000).map(|at| said(Role::User, &format!("secret {at}"))).collect();
    store.append(&long.id, messages).await.unwrap();
    let sqlite = rusqlite::Connection::open(path).unwrap();
    let obstacle = "CREATE TRIGGER obstacle BEFORE DELETE ON messages WHEN old.seq = 500
                    BEGIN SELECT raise(ABORT, 'cut short'); END";
    sqlite.execute_batch(obstacle).unwrap();
    store.delete_conversation(&long).await.unwrap_err();
    assert!(store.list_conversations(&owner, None, 10).await.unwrap().is_empty());
    assert!(store.searchable(&owner, vec![900]).await.unwrap().is_empty());

    let again = store.ensure_conversation(&owner, Some("long")).await.unwrap();
    store.append(&again.id, vec![said(Role::User, "a new start")]).await.unwrap();
    sqlite.execute_batch("DROP TRIGGER obstacle").unwrap();
    store.finish_deletions().await.unwrap();
    store.finish_scrubs().await.unwrap();
    assert!(!files_have(folder.path(), "secret ") && files_have(folder.path(), "a new start"));
}

#[tokio::test]
async fn a_file_that_another_program_set_to_auto_vacuum_stays_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damda.db");
    let store = Store::sqlite(&path).unwrap();
    let sqlite = rusqlite::Connection::open(&path).unwrap();
    sqlite
        .execute_batch("PRAGMA auto_vacuum = FULL; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        .unwrap();
    for (at, conversation) in interleaved(&store, 4, 60).await.iter().enumerate() {
        store.delete_conversation(conversation).await.unwrap();
        assert!(!files_have(folder.path(), &format!("secret-{at}-x")), "{at}");
        store.check().await.unwrap();
    }
}
