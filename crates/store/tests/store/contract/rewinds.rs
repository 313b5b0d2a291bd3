//! Turns that go on from an earlier message: edits, regenerations and branches.

use damda_core::{ConversationId, Message, Role};
use damda_store::{Fold, NewTurn, OwnerName, Rewind, Store};

use crate::backends::{Handle, on_every_backend};
use crate::support::{LONG, conversation, exchange, finish, question, said, texts, window_texts};

fn after(seq: u64, text: &str) -> NewTurn {
    NewTurn { follows_seq: Some(seq), ..question(text) }
}

/// Folds the oldest turn into a summary.
async fn fold(store: &Store, id: &ConversationId, summary: &str) {
    let window = store.window(id, None, 99).await.unwrap();
    let fold = Fold {
        previous: window.summary.map(|summary| summary.id),
        covered: window.messages[..2].iter().map(|message| message.id.clone()).collect(),
        covered_tokens: 10,
        summary: said(Role::Summary, summary),
    };
    assert!(store.fold(id, fold).await.unwrap());
}

async fn a_turn_after_the_newest_message_passes_over_nothing(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    exchange(&one, &id, question("q1"), "a1").await;
    let lease = two.accept_turn(&id, after(2, "q2"), LONG).await.unwrap();
    assert_eq!(lease.rewind, None);
    finish(&two, &lease, "a2").await;
    fold(&one, &id, "s").await;
    assert_eq!(two.accept_turn(&id, after(4, "q3"), LONG).await.unwrap().rewind, None);
}

async fn a_regeneration_supersedes_only_once_it_is_answered(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    exchange(&one, &id, question("q1"), "a1").await;
    exchange(&one, &id, after(2, "q2"), "a2").await;
    let lease = one.accept_turn(&id, after(2, "q2"), LONG).await.unwrap();
    assert_eq!(lease.rewind, Some(Rewind { skipped: 3..5, replaced: vec![3, 4] }));
    assert_eq!(window_texts(&two, &id).await, ["q1", "a1", "q2", "a2", "q2"]);
    assert_eq!(texts(&two.window_until(&id, 2, 9).await.unwrap().messages), ["q1", "a1"]);
    finish(&one, &lease, "better").await;
    assert_eq!(window_texts(&two, &id).await, ["q1", "a1", "q2", "better"]);
}

async fn a_branch_spares_another_chat_but_an_edit_does_not(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    exchange(&one, &id, question("q1"), "a1").await;
    exchange(&one, &id, question("other"), "chat").await;
    exchange(&one, &id, after(2, "q2"), "a2").await;
    let lease = two.accept_turn(&id, after(2, "instead"), LONG).await.unwrap();
    assert_eq!(lease.rewind, Some(Rewind { skipped: 3..7, replaced: vec![5, 6] }));
    finish(&two, &lease, "a3").await;
    assert_eq!(window_texts(&one, &id).await, ["q1", "a1", "other", "chat", "instead", "a3"]);
    exchange(&one, &id, NewTurn { is_edit: true, ..after(2, "edit") }, "a4").await;
    assert_eq!(window_texts(&two, &id).await, ["q1", "a1", "edit", "a4"]);
}

async fn an_edit_of_summarized_messages_restores_the_earlier_summary(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    for number in 1..=4 {
        exchange(&one, &id, question(&format!("q{number}")), &format!("a{number}")).await;
    }
    for summary in ["s1", "s2", "s3"] {
        fold(&one, &id, summary).await;
    }
    let before = two.window_until(&id, 3, 9).await.unwrap();
    assert_eq!(before.summary.as_ref().map(Message::text).as_deref(), Some("s1"));
    assert_eq!(texts(&before.messages), ["q2"]);
    assert_eq!((before.summarized_messages, before.summarized_tokens), (2, 10));
    assert!(two.window_until(&id, 1, 9).await.unwrap().summary.is_none());

    exchange(&one, &id, NewTurn { is_edit: true, ..after(3, "edit") }, "a").await;
    let window = two.window(&id, None, 9).await.unwrap();
    assert_eq!(window.summary.as_ref().map(Message::text).as_deref(), Some("s1"));
    assert_eq!(texts(&window.messages), ["q2", "edit", "a"]);
    assert_eq!((window.summarized_messages, window.summarized_tokens), (2, 10));
    let later = two.window_until(&id, 99, 9).await.unwrap();
    assert_eq!(later.summary, window.summary, "a summary of replaced messages is never used again");
}

async fn an_edit_is_traced_to_what_it_replaces_and_takes_the_title(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let owner = two.find_owner(&OwnerName::default()).await.unwrap().unwrap();
    let title = async || two.find_conversation(&owner, id.as_str()).await.unwrap().unwrap().title;
    let edit = |text| NewTurn { is_edit: true, ..after(0, text) };
    let first = question("q1");
    let first_id = first.messages[0].id.clone();
    exchange(&one, &id, first, "a1").await;
    let failing = one.accept_turn(&id, edit("lost"), LONG).await.unwrap();
    assert!(two.outcomes(&id, 3..=3).await.unwrap()[0].is_alive);
    one.fail_turn(&failing.turn, "no credit".into()).await.unwrap();
    assert_eq!(title().await, "q1");
    exchange(&one, &id, edit("q2"), "a2").await;
    assert_eq!(title().await, "q2");

    let outcomes = two.outcomes(&id, 2..=5).await.unwrap();
    let [failed, done] = &outcomes[..] else { panic!("{outcomes:?}") };
    assert_eq!((failed.is_alive, failed.error.as_deref()), (false, Some("no credit")));
    assert_eq!((failed.is_done, failed.edited_seq), (false, Some(1)));
    assert_eq!((done.is_done, &done.replaces), (true, &Some(first_id)));
}

on_every_backend! {
    an_edit_is_traced_to_what_it_replaces_and_takes_the_title,
    a_turn_after_the_newest_message_passes_over_nothing,
    a_regeneration_supersedes_only_once_it_is_answered,
    a_branch_spares_another_chat_but_an_edit_does_not,
    an_edit_of_summarized_messages_restores_the_earlier_summary,
}
