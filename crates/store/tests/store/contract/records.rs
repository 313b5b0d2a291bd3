//! Summaries, search entries, keys, mailboxes and people.

use damda_core::channel::{Incoming, Written};
use damda_core::{ContentHash, Message, Role, Status, Usage};
use damda_store::{
    ChatKey, Fold, Imported, NewTurn, OwnerName, Page, Pairing, Spender, StoreError, Unindexed,
};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::backends::{Handle, on_every_backend};
use crate::support::{LONG, ODD, conversation, finish, photo, said};

async fn a_fold_applies_once_and_an_edit_before_it_undoes_it(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let messages: Vec<_> = ["q1", "a1", "q2", "a2"].map(|text| said(Role::User, text)).into();
    one.append(&id, messages.clone()).await.unwrap();
    let covered = messages[..2].iter().map(|message| message.id.clone()).collect();
    let fold =
        Fold { previous: None, covered, covered_tokens: 10, summary: said(Role::Summary, "s") };
    let (first, second) = tokio::join!(one.fold(&id, fold.clone()), two.fold(&id, fold.clone()));
    assert_ne!(first.unwrap(), second.unwrap());
    let window = two.window(&id, None, 9).await.unwrap();
    assert_eq!(
        (window.messages.len(), window.summarized_tokens, window.summary.is_some()),
        (2, 10, true)
    );
    assert!(two.window(&id, Some((window.revision, 4)), 9).await.unwrap().messages.is_empty());

    let edit = NewTurn { follows_seq: Some(1), is_edit: true, ..said(Role::User, "edit").into() };
    let lease = one.accept_turn(&id, edit, LONG).await.unwrap();
    one.finish_turn(&lease, &said(Role::Assistant, "a"), json!({"tokens": {"new": 3}}))
        .await
        .unwrap();
    let after = two.window(&id, Some((window.revision, 4)), 9).await.unwrap();
    assert_eq!(after.messages.iter().map(Message::text).collect::<Vec<_>>(), ["q1", "edit", "a"]);
    assert_eq!((after.summary, after.summarized_messages), (None, 0));
    let page =
        Page { statuses: vec![Status::Superseded, Status::Failed], limit: 9, ..Page::default() };
    assert_eq!(two.messages(&id, page).await.unwrap().len(), 4);
    assert_eq!(two.turn_tokens(&id, 9).await.unwrap(), [json!({"new": 3})]);
}

async fn entries_and_files_follow_their_messages(one: Handle, two: Handle) {
    let owner = one.ensure_owner(&OwnerName::default()).await.unwrap();
    let lines = [("a", "shared"), ("a", "own"), ("b", "shared")].map(|(name, content)| Imported {
        facts: None,
        conversation: name.into(),
        title: Some(ODD.into()),
        message: photo(content),
    });
    assert_eq!(one.import(&owner, lines.to_vec()).await.unwrap(), 3);
    assert_eq!(two.import(&owner, lines.to_vec()).await.unwrap(), 0);
    let (count, found) = two.unindexed(&owner, &["m".into()], 9).await.unwrap();
    assert_eq!(
        (count, &found[0].source.conversation.title[..], &found[0].source.message.parts),
        (3, ODD, &lines[0].message.parts)
    );
    let serials: Vec<i64> = found.iter().map(|found| found.source.serial).rev().collect();
    one.put_entries(&owner, "m", found.iter().map(|found| found.entry(vec![0, 255])).collect())
        .await
        .unwrap();
    let entries = two.entries(&owner, (0, 0)).await.unwrap();
    assert_eq!((entries.entries.len(), &entries.entries[0].2[..]), (3, &[0, 255][..]));
    assert!(
        two.entries(&owner, (entries.epoch, entries.version)).await.unwrap().entries.is_empty()
    );
    let read = two.searchable(&owner, serials.clone()).await.unwrap();
    assert_eq!(read.iter().map(|found| found.serial).collect::<Vec<_>>(), serials);
    assert!(two.searchable(&"another".into(), serials).await.unwrap().is_empty());
    assert!(
        two.has_more_than(&owner, 2).await.unwrap() && !two.has_more_than(&owner, 3).await.unwrap()
    );

    let shared = ContentHash::of("shared");
    let own = ContentHash::of("own");
    assert_eq!(two.unread_media(&owner, 1).await.unwrap()[0].hash, own);
    one.set_media_text(&owner, shared, ODD).await.unwrap();
    assert_eq!(two.media_text(&owner, shared).await.unwrap(), Some(Some(ODD.into())));
    assert_eq!(two.unindexed(&owner, &["m".into()], 0).await.unwrap().0, 2);
    let first = two.find_conversation(&owner, "a").await.unwrap().unwrap();
    assert_eq!(one.delete_conversation(&first).await.unwrap(), [own]);
    assert_eq!(
        two.entries(&owner, (entries.epoch, entries.version)).await.unwrap().entries.len(),
        1
    );
    assert!(two.find_media(&owner, shared).await.unwrap().is_some());
}

async fn an_entry_is_refused_if_its_message_changed_after_it_was_read(one: Handle, two: Handle) {
    let owner = one.ensure_owner(&OwnerName::default()).await.unwrap();
    let id = one.ensure_conversation(&owner, None).await.unwrap().id;
    let messages = vec![said(Role::User, "kept"), photo("described"), said(Role::User, "edited")];
    one.append(&id, messages).await.unwrap();
    let edit = NewTurn { follows_seq: Some(2), ..said(Role::User, "edit").into() };
    let unindexed = async || one.unindexed(&owner, &["m".into()], 9).await.unwrap().1;
    let put = async |read: &[Unindexed]| {
        let entries = read.iter().map(|found| found.entry(vec![1])).collect();
        one.put_entries(&owner, "m", entries).await.unwrap()
    };

    let read = unindexed().await;
    two.set_media_text(&owner, ContentHash::of("described"), "a dog").await.unwrap();
    finish(&two, &two.accept_turn(&id, edit, LONG).await.unwrap(), "reply").await;
    assert_eq!(put(&read).await, 1);
    let lease = two.accept_turn(&id, said(Role::User, "failed").into(), LONG).await.unwrap();
    let read = unindexed().await;
    let seqs: Vec<_> = read.iter().map(|found| found.source.message.seq).collect();
    assert_eq!(seqs, [2, 3, 4, 5, 6]);
    two.fail_turn(&lease.turn, "stopped".into()).await.unwrap();
    assert_eq!(put(&read).await, 4);
    assert_eq!(put(&unindexed().await).await, 1);
    assert!(unindexed().await.is_empty());
}

async fn entries_by_any_other_method_count_as_unindexed(one: Handle, two: Handle) {
    let owner = one.ensure_owner(&OwnerName::default()).await.unwrap();
    let methods = ["a", "b", "b x", "c", "d"];
    let messages = methods.iter().chain(&["none"]).map(|text| said(Role::User, text)).collect();
    one.append(&conversation(&one).await, messages).await.unwrap();
    for (found, method) in one.unindexed(&owner, &[], 9).await.unwrap().1.iter().zip(methods) {
        one.put_entries(&owner, method, vec![found.entry(vec![1])]).await.unwrap();
    }
    let wanted = ["c", "b", "c"].map(String::from);
    let (count, found) = two.unindexed(&owner, &wanted, 9).await.unwrap();
    let texts: Vec<_> = found.iter().map(|found| found.source.message.text()).collect();
    assert_eq!(count, 4);
    assert_eq!(texts, ["a", "b x", "d", "none"]);
    let (count, found) = two.unindexed(&owner, &wanted, 3).await.unwrap();
    assert_eq!((count, found.len()), (4, 3));
}

async fn a_conversation_with_an_audience_is_hidden_from_all_others(one: Handle, two: Handle) {
    let owner = one.ensure_owner(&OwnerName::default()).await.unwrap();
    let mut all = Vec::new();
    for audience in [None, Some("staff"), Some("staff"), Some(ODD)] {
        let conversation = one.ensure_conversation(&owner, None).await.unwrap();
        one.set_audience(&conversation.id, audience).await.unwrap();
        all.push(conversation);
    }
    let hidden_from = async |at: usize| {
        let hidden = two.hidden_from(&all[at]).await.unwrap();
        Vec::from_iter((0..all.len()).filter(|&other| hidden.contains(&all[other].id)))
    };
    assert_eq!(hidden_from(0).await, [1, 2, 3]);
    assert_eq!(hidden_from(1).await, [3]);
    assert_eq!(hidden_from(3).await, [1, 2]);
    one.set_audience(&all[2].id, None).await.unwrap();
    assert_eq!(hidden_from(2).await, [1, 3]);
}

async fn changes_that_lock_in_opposite_orders_both_apply(one: Handle, two: Handle) {
    let owner = one.ensure_owner(&OwnerName::default()).await.unwrap();
    let a = one.ensure_conversation(&owner, Some("a")).await.unwrap().id;
    two.ensure_conversation(&owner, Some("b")).await.unwrap();
    let lines = |first: &str, last: &str| {
        let line = |name: &str| Imported {
            facts: None,
            conversation: name.into(),
            title: None,
            message: said(Role::User, "old"),
        };
        std::iter::repeat_n(first, 200).chain([last]).map(line).collect()
    };
    let (first, second) =
        tokio::join!(one.import(&owner, lines("a", "b")), two.import(&owner, lines("b", "a")));
    assert_eq!((first.unwrap(), second.unwrap()), (201, 201));

    // Indexing locks the owner before entries. A reply with a file locks them the other way round.
    let read = one.unindexed(&owner, &["m".into()], 999).await.unwrap().1;
    let entries = read.iter().map(|found| found.entry(vec![1])).collect();
    let edit = NewTurn { follows_seq: Some(200), ..said(Role::User, "edit").into() };
    let lease = two.accept_turn(&a, edit, LONG).await.unwrap();
    let reply = photo("new");
    let (stored, finished) = tokio::join!(
        one.put_entries(&owner, "m", entries),
        two.finish_turn(&lease, &reply, json!({}))
    );
    assert!(stored.unwrap() >= 401);
    finished.unwrap();
    let left = one.unindexed(&owner, &["m".into()], 9).await.unwrap().1;
    let seqs: Vec<_> = left.iter().map(|found| found.source.message.seq).collect();
    assert_eq!(seqs, [201, 202, 203]);
}

async fn keys_passes_and_usage_are_the_same_for_both(one: Handle, two: Handle) {
    let old = ContentHash::of("old");
    let new = ContentHash::of("new");
    assert!(one.add_key("shop", old).await.unwrap() && !two.add_key("shop", new).await.unwrap());
    assert!(two.revoke_key("shop").await.unwrap() && two.add_key("shop", new).await.unwrap());
    assert_eq!(
        (one.working_key(old).await.unwrap(), one.working_key(new).await.unwrap().map(|key| key.0)),
        (None, Some("shop".into()))
    );
    assert_eq!(one.keys().await.unwrap()[0].revoked_at, None);
    assert_eq!(
        one.secret("links", vec![1]).await.unwrap(),
        two.secret("links", vec![2]).await.unwrap()
    );
    one.add_pass(new, Timestamp::now() + SignedDuration::from_hours(1)).await.unwrap();
    one.add_pass(old, Timestamp::now()).await.unwrap();
    assert!(two.has_pass(new).await.unwrap() && !two.take_pass(old).await.unwrap());
    let (first, second) = tokio::join!(one.take_pass(new), two.take_pass(new));
    assert_ne!(first.unwrap(), second.unwrap());

    let name = OwnerName { key: Some("shop".into()), user: Some("u".into()) };
    let owner = one.ensure_owner(&name).await.unwrap();
    one.record_call(&owner, "summary", "m", Usage::new(5, 2, 1)).await.unwrap();
    for (spender, rows) in
        [(Spender::Everyone, 1), (Spender::Owner(name), 1), (Spender::Key(None), 0)]
    {
        let calls = two.calls(spender, Timestamp::UNIX_EPOCH).await.unwrap();
        assert_eq!(
            calls.iter().map(|calls| calls.usage).collect::<Vec<_>>(),
            vec![Usage::new(5, 2, 1); rows]
        );
    }
    for ratio in [1.0, 1.5] {
        one.set_token_ratio("m", ratio).await.unwrap();
        assert_eq!(two.token_ratio("m").await.unwrap(), Some(ratio));
    }
}

async fn an_overtaken_attempt_at_a_message_queues_no_reply(one: Handle, two: Handle) {
    let chat = ChatKey { channel: "chat".into(), name: "7".into() };
    let message = Incoming {
        id: "1".into(),
        content: Written { text: ODD.into(), files: Vec::new() },
        ..Incoming::default()
    };
    for place in ["a", "b"] {
        one.receive("chat", vec![(chat.clone(), message.clone())], Some(place.into()))
            .await
            .unwrap();
    }
    assert_eq!(two.place("chat").await.unwrap().as_deref(), Some("b"));
    assert_eq!(two.busy_chats("chat").await.unwrap(), std::slice::from_ref(&chat));
    let tickets = async || {
        two.waiting(&chat, 9).await.unwrap().1.iter().map(|one| one.ticket()).collect::<Vec<_>>()
    };
    let paused = tickets().await;
    assert!(
        one.begin_messages(paused.clone()).await.unwrap()
            && !two.begin_messages(paused.clone()).await.unwrap()
    );
    let successor = tickets().await;
    assert!(two.begin_messages(successor.clone()).await.unwrap());
    assert!(!one.settle_messages(&chat, paused, vec![json!("stale")]).await.unwrap());
    assert!(two.settle_messages(&chat, successor, vec![json!("fresh")]).await.unwrap());
    let reply = one.waiting(&chat, 9).await.unwrap().0.unwrap();
    assert_eq!(reply.reply, "fresh");
    one.settle_reply(reply.position, Some("blocked".into())).await.unwrap();
    for _ in 0..2 {
        one.record_undelivered(&chat, "receipt", "expired").await.unwrap();
    }
    assert_eq!(two.failed_replies("chat").await.unwrap().len(), 2);
    one.keep_quotable(&chat, &conversation(&one).await, vec![("1".into(), message.content)])
        .await
        .unwrap();
    assert_eq!(two.quotable(&chat, "1").await.unwrap().unwrap().text, ODD);
    one.prune_mailboxes(Timestamp::now()).await.unwrap();
    assert!(
        two.failed_replies("chat").await.unwrap().is_empty()
            && two.quotable(&chat, "1").await.unwrap().is_none()
    );
}

async fn people_are_approved_linked_and_forgotten(one: Handle, two: Handle) {
    let expires_at = Timestamp::now() + SignedDuration::from_hours(1);
    let pairing = |account: &str, code: &str| Pairing {
        account: account.into(),
        name: ODD.into(),
        code: code.into(),
        expires_at,
        is_group: false,
    };
    assert_eq!(one.pair(pairing("chat:1", "AB"), 1).await.unwrap().as_deref(), Some("AB"));
    assert_eq!(two.pair(pairing("chat:2", "CD"), 1).await.unwrap(), None);
    assert_eq!(two.pairings().await.unwrap()[0].name, ODD);
    assert_eq!(two.approve(" ab").await.unwrap().as_deref(), Some("chat:1"));
    one.add_account("chat:2", "other", false).await.unwrap();
    let mut owners = Vec::new();
    for person in ["chat:1", "chat:2"] {
        let owner = one.ensure_owner(&OwnerName::of_person(person)).await.unwrap();
        let talk = one.ensure_conversation(&owner, Some("same")).await.unwrap();
        one.append(&talk.id, vec![photo("both")]).await.unwrap();
        one.set_media_text(&owner, ContentHash::of("both"), person).await.unwrap();
        assert!(matches!(
            one.create_conversation(&damda_core::Conversation::new(
                owner.clone(),
                Some("same".into())
            ))
            .await,
            Err(StoreError::NameTaken)
        ));
        owners.push(owner);
    }
    two.link("chat:2", "chat:1", (owners[1].clone(), owners[0].clone())).await.unwrap();
    assert_eq!(one.list_conversations(&owners[0], None, u32::MAX).await.unwrap().len(), 2);
    assert_eq!(one.media_of(&owners[0]).await.unwrap(), [ContentHash::of("both")]);
    let text = one.media_text(&owners[0], ContentHash::of("both")).await.unwrap();
    assert_eq!(text.flatten().as_deref(), Some("chat:1"), "its entries were made from this");
    assert_eq!(one.accounts(Some("chat:2")).await.unwrap()[0].person, "chat:1");

    let chat = ChatKey { channel: "chat".into(), name: "7".into() };
    let waiting = ["2", "3"].map(|id| {
        (chat.clone(), Incoming { id: id.into(), sender: id.into(), ..Incoming::default() })
    });
    one.receive("chat", waiting.into(), None).await.unwrap();
    two.forget_person("chat:1").await.unwrap();
    assert!(one.accounts(None).await.unwrap().is_empty());
    assert_eq!(
        one.waiting(&chat, 9)
            .await
            .unwrap()
            .1
            .iter()
            .map(|one| &*one.message.sender)
            .collect::<Vec<_>>(),
        ["3"]
    );
}

on_every_backend! {
    a_fold_applies_once_and_an_edit_before_it_undoes_it,
    entries_and_files_follow_their_messages,
    an_entry_is_refused_if_its_message_changed_after_it_was_read,
    entries_by_any_other_method_count_as_unindexed,
    a_conversation_with_an_audience_is_hidden_from_all_others,
    changes_that_lock_in_opposite_orders_both_apply,
    keys_passes_and_usage_are_the_same_for_both,
    an_overtaken_attempt_at_a_message_queues_no_reply,
    people_are_approved_linked_and_forgotten,
}
