//! Which attachments are still to be read, and when they are tried again.

use damda_core::{ContentHash, MediaRef};
use damda_store::OwnerName;

use crate::backends::{Handle, on_every_backend};
use crate::support::{conversation, owner, photo};

fn hashes(media: Vec<MediaRef>) -> Vec<ContentHash> {
    media.iter().map(|media| media.hash).collect()
}

async fn a_failed_attachment_is_due_twice_and_then_waits(one: Handle, two: Handle) {
    let name = OwnerName { key: Some("shop".into()), user: None };
    let owner = one.ensure_owner(&name).await.unwrap();
    let talk = one.ensure_conversation(&owner, None).await.unwrap();
    let hash = ContentHash::of("a");
    one.append(&talk.id, vec![photo("a")]).await.unwrap();
    assert_eq!(two.owners_with_retries().await.unwrap(), []);
    for _ in 0..2 {
        one.retry_media_later(&owner, hash).await.unwrap();
        assert_eq!(hashes(two.unread_media(&owner, 9).await.unwrap()), [hash]);
        assert_eq!(two.owners_with_retries().await.unwrap(), [(owner.clone(), name.clone())]);
    }
    one.retry_media_later(&owner, hash).await.unwrap();
    assert!(two.unread_media(&owner, 9).await.unwrap().is_empty());
    assert!(two.unread_media_in(&talk).await.unwrap().is_empty());
    assert_eq!(two.owners_with_retries().await.unwrap(), []);
}

async fn partial_text_is_kept_while_the_attachment_is_retried(one: Handle, two: Handle) {
    let owner = owner(&one).await;
    let hash = ContentHash::of("a");
    one.append(&conversation(&one).await, vec![photo("a")]).await.unwrap();
    one.set_media_text(&owner, hash, "page one").await.unwrap();
    one.retry_media_later(&owner, hash).await.unwrap();
    assert_eq!(two.media_text(&owner, hash).await.unwrap(), Some(Some("page one".into())));
    assert_eq!(hashes(two.unread_media(&owner, 9).await.unwrap()), [hash]);
    one.set_media_text(&owner, hash, "page one").await.unwrap();
    assert!(two.unread_media(&owner, 9).await.unwrap().is_empty());
}

async fn a_conversation_lists_only_its_own_unread_attachments(one: Handle, two: Handle) {
    let owner = owner(&one).await;
    let talk = one.ensure_conversation(&owner, None).await.unwrap();
    let [a, b, other] = ["a", "b", "other"].map(ContentHash::of);
    one.append(&talk.id, ["a", "b", "a"].map(photo).into()).await.unwrap();
    one.append(&conversation(&one).await, vec![photo("other")]).await.unwrap();
    one.retry_media_later(&owner, b).await.unwrap();
    assert_eq!(hashes(two.unread_media_in(&talk).await.unwrap()), [b, a]);
    assert_eq!(hashes(two.unread_media(&owner, 2).await.unwrap()), [other, b]);
}

on_every_backend! {
    a_failed_attachment_is_due_twice_and_then_waits,
    partial_text_is_kept_while_the_attachment_is_retried,
    a_conversation_lists_only_its_own_unread_attachments,
}
