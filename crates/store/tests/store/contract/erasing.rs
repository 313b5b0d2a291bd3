//! Holds on files, and the jobs that erase them.

use std::time::Duration;

use damda_core::{ContentHash, OwnerId};
use damda_store::{OwnerName, Store};

use crate::backends::{Handle, on_every_backend};
use crate::support::{LONG, ODD, conversation, owner, photo};

async fn hold(store: &Store, content: &str, holder: &str, ttl: Duration) -> bool {
    let files = vec![ContentHash::of(content)];
    store.hold_files(&owner(store).await, files, holder, ttl).await.unwrap()
}

async fn due(store: &Store, holder: &str) -> Vec<(OwnerId, ContentHash)> {
    store.begin_erasing(holder, LONG).await.unwrap()
}

async fn a_file_is_due_once_its_last_hold_lapses(one: Handle, two: Handle) {
    let file = [(owner(&one).await, ContentHash::of("a"))];
    assert!(hold(&one, "a", "first", LONG).await && hold(&two, "a", "second", LONG).await);
    assert_eq!(due(&two, "eraser").await, []);
    hold(&one, "a", "first", Duration::ZERO).await;
    assert_eq!(due(&two, "eraser").await, []);
    let used = two.used_files().await.unwrap();
    assert_eq!((used.len(), used[0].hash, &used[0].name), (1, file[0].1, &None));

    hold(&one, "a", "second", Duration::ZERO).await;
    assert_eq!(due(&two, "eraser").await, file);
    assert_eq!(due(&one, "another").await, []);
    assert_eq!(one.erasures(0).await.unwrap().files, []);
    two.finish_erasing("eraser", file.to_vec()).await.unwrap();
    let erasures = one.erasures(0).await.unwrap();
    assert_eq!(erasures.files, file);
    assert_eq!(one.erasures(erasures.mark + 3_600_000_000).await.unwrap().files, []);
    assert!(one.used_files().await.unwrap().is_empty());
}

async fn a_file_cannot_be_held_while_it_is_erased(one: Handle, two: Handle) {
    let owner = owner(&one).await;
    hold(&one, "a", "turn", Duration::ZERO).await;
    let files = due(&two, "eraser").await;
    let both = ["b", "a"].map(ContentHash::of).to_vec();
    assert!(!one.hold_files(&owner, both.clone(), "next", LONG).await.unwrap());
    assert_eq!(one.used_files().await.unwrap().len(), 1, "neither file was held");
    let guest = one.ensure_owner(&OwnerName::of_person("guest")).await.unwrap();
    assert!(one.hold_files(&guest, both.clone(), "next", LONG).await.unwrap());

    two.finish_erasing("eraser", files).await.unwrap();
    assert!(one.hold_files(&owner, both, "next", LONG).await.unwrap());
    assert_eq!(two.erasures(0).await.unwrap().files, [], "it is in use again");
}

async fn an_abandoned_job_passes_to_another_eraser(one: Handle, two: Handle) {
    hold(&one, "a", "turn", Duration::ZERO).await;
    let files = one.begin_erasing("stalled", Duration::ZERO).await.unwrap();
    assert_eq!(files.len(), 1);
    assert_eq!(due(&two, "successor").await, files);
    one.finish_erasing("stalled", files).await.unwrap();
    assert!(!hold(&one, "a", "next", LONG).await, "the successor still has it");
}

async fn only_files_that_no_message_has_are_erased(one: Handle, two: Handle) {
    let owner = owner(&one).await;
    let trip = one.ensure_conversation(&owner, Some("trip")).await.unwrap();
    // More than one batch of kept files must not hide the one that is due.
    let contents: Vec<_> = (0..150).map(|number| number.to_string()).collect();
    one.append(&trip.id, contents.iter().map(|content| photo(content)).collect()).await.unwrap();
    let files = contents.iter().map(ContentHash::of).chain([ContentHash::of("stray")]).collect();
    one.hold_files(&owner, files, "turn", Duration::ZERO).await.unwrap();
    let stray = due(&two, "eraser").await;
    assert_eq!(stray, [(owner.clone(), ContentHash::of("stray"))]);
    two.finish_erasing("eraser", stray).await.unwrap();
    assert_eq!(due(&two, "eraser").await, []);
    let used = two.used_files().await.unwrap();
    assert!(used.len() == 150 && used.iter().all(|file| file.name.as_deref() == Some(ODD)));

    hold(&one, "0", "turn", LONG).await;
    assert_eq!(one.delete_conversation(&trip).await.unwrap().len(), 150);
    let mut erased = Vec::new();
    while let batch @ [_, ..] = &due(&two, "eraser").await[..] {
        erased.extend(batch.iter().map(|(_, hash)| *hash));
    }
    assert!(erased.len() == 149 && !erased.contains(&ContentHash::of("0")));
}

async fn linking_makes_the_old_owners_copies_due(one: Handle, two: Handle) {
    let from = owner(&one).await;
    let to = one.ensure_owner(&OwnerName::of_person("staying")).await.unwrap();
    one.append(&conversation(&one).await, vec![photo("a")]).await.unwrap();
    one.link("joining", "staying", (from.clone(), to)).await.unwrap();
    assert_eq!(due(&two, "eraser").await, [(from, ContentHash::of("a"))]);
    assert_eq!(two.owners().await.unwrap().len(), 2);
}

async fn of_a_holder_and_an_eraser_at_once_only_one_wins(one: Handle, two: Handle) {
    let owner = owner(&one).await;
    for round in 0..20 {
        let content = round.to_string();
        hold(&one, &content, "earlier", Duration::ZERO).await;
        let holding = one.hold_files(&owner, vec![ContentHash::of(&content)], "turn", LONG);
        let (is_held, files) = tokio::join!(holding, due(&two, "eraser"));
        assert_eq!(is_held.unwrap(), files.is_empty());
    }
}

on_every_backend! {
    a_file_is_due_once_its_last_hold_lapses,
    a_file_cannot_be_held_while_it_is_erased,
    an_abandoned_job_passes_to_another_eraser,
    only_files_that_no_message_has_are_erased,
    linking_makes_the_old_owners_copies_due,
    of_a_holder_and_an_eraser_at_once_only_one_wins,
}
