//! The order, leases and idempotency keys of turns.

use std::time::Duration;

use damda_core::{ContentHash, ConversationId, Role, Status, Usage};
use damda_store::{Claim, Lease, NewTurn, OwnerName, RetryKey, Store, StoreError};
use serde_json::json;

use crate::backends::{Handle, on_every_backend};
use crate::support::{LONG, conversation, finish, history, said, statuses, window_texts};

async fn start(store: &Store, lease: &Lease, ttl: Duration) -> Lease {
    if lease.attempt > 0 {
        store.renew_turn(lease, ttl).await.unwrap();
        return lease.clone();
    }
    match store.claim_turn(lease, ttl).await.unwrap() {
        Claim::Started(lease) => lease,
        Claim::Waiting => panic!("the turn should have started"),
    }
}

async fn a_finished_turn_is_read_back_whole(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let queued =
        one.accept_turn(&id, said(Role::User, "Where\n to  go?").into(), LONG).await.unwrap();
    let lease = start(&one, &queued, LONG).await;
    let mut reply = said(Role::Assistant, "부산");
    reply.usage = Some(Usage::new(12, 3, 8));
    reply.model = Some("example/small".into());
    one.finish_turn(&lease, &reply, json!({"cost_usd": 1})).await.unwrap();

    let stored = two.window(&id, None, 1).await.unwrap().messages.remove(0);
    assert_eq!((stored.seq, &stored.id, &stored.parts), (2, &reply.id, &reply.parts));
    assert_eq!((stored.usage, stored.model), (reply.usage, reply.model));
    assert_eq!(two.report(&id, None).await.unwrap(), Some(json!({"cost_usd": 1})));
    let owner = two.find_owner(&OwnerName::default()).await.unwrap().unwrap();
    let listed = two.list_conversations(&owner, None, 9).await.unwrap().remove(0);
    assert_eq!((listed.conversation.title.as_str(), listed.messages), ("Where to go?", 2));
}

async fn owners_share_neither_names_nor_ids(store: Handle, _: Handle) {
    let mine = conversation(&store).await;
    let guest = OwnerName { key: None, user: Some("guest".into()) };
    assert_eq!(store.find_owner(&guest).await.unwrap(), None);
    let guest = store.ensure_owner(&guest).await.unwrap();
    for label in ["trip", mine.as_str()] {
        assert_eq!(store.find_conversation(&guest, label).await.unwrap(), None);
        assert_ne!(store.ensure_conversation(&guest, Some(label)).await.unwrap().id, mine);
    }
}

async fn a_second_turn_waits_and_lands_after_the_first_answer(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let first = one.accept_turn(&id, said(Role::User, "q1").into(), LONG).await.unwrap();
    let second = two.accept_turn(&id, said(Role::User, "q2").into(), LONG).await.unwrap();
    assert_eq!(two.claim_turn(&second, LONG).await.unwrap(), Claim::Waiting);
    let first = start(&one, &first, LONG).await;
    assert_eq!(two.claim_turn(&second, LONG).await.unwrap(), Claim::Waiting);
    one.finish_turn(&first, &said(Role::Assistant, "a1"), json!({})).await.unwrap();
    start(&two, &second, LONG).await;
    let texts: Vec<_> = history(&two, &id).await.into_iter().map(|(text, _)| text).collect();
    assert_eq!(texts, ["q1", "a1", "q2"]);
}

async fn lapsed_turns_are_failed_kept_and_fenced_out(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let stalled = one.accept_turn(&id, said(Role::User, "running").into(), LONG).await.unwrap();
    let stalled = start(&one, &stalled, Duration::ZERO).await;
    one.accept_turn(&id, said(Role::User, "queued").into(), Duration::ZERO).await.unwrap();
    let next = two.accept_turn(&id, said(Role::User, "next").into(), LONG).await.unwrap();
    start(&two, &next, LONG).await;

    let late = one.finish_turn(&stalled, &said(Role::Assistant, "late"), json!({})).await;
    assert!(matches!(late, Err(StoreError::LeaseLost)));
    let expected = ["running (interrupted)", "queued (interrupted)", "next"];
    assert_eq!(window_texts(&two, &id).await, expected);
}

async fn fifty_messages_with_one_timestamp_keep_their_order(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let instant = jiff::Timestamp::now();
    for turn in 0..25 {
        let mut question = said(Role::User, &(2 * turn).to_string());
        let mut reply = said(Role::Assistant, &(2 * turn + 1).to_string());
        question.created_at = instant;
        reply.created_at = instant;
        let queued = one.accept_turn(&id, question.clone().into(), LONG).await.unwrap();
        one.finish_turn(&start(&one, &queued, LONG).await, &reply, json!({})).await.unwrap();
    }
    let order: Vec<u32> =
        history(&two, &id).await.iter().map(|(text, _)| text.parse().unwrap()).collect();
    assert_eq!(order, (0..50).collect::<Vec<_>>());
}

async fn a_failing_change_does_not_spoil_those_committed_with_it(store: Handle, _: Handle) {
    let id = conversation(&store).await;
    let unknown = ConversationId::generate();
    let question = said(Role::User, "q");
    let (bad, good) = tokio::join!(
        store.accept_turn(&unknown, question.clone().into(), LONG),
        store.accept_turn(&id, question.clone().into(), LONG)
    );
    assert!(matches!(bad, Err(StoreError::LeaseLost)));
    start(&store, &good.unwrap(), LONG).await;
    assert_eq!(history(&store, &id).await.len(), 1);
}

async fn an_edit_that_waits_changes_nothing_until_it_is_answered(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    one.append(&id, vec![said(Role::User, "q1"), said(Role::Assistant, "a1")]).await.unwrap();
    let running = one.accept_turn(&id, said(Role::User, "q2").into(), LONG).await.unwrap();
    let edit = |text| NewTurn {
        is_edit: true,
        messages: vec![said(Role::Tool, "result"), said(Role::User, text)],
        follows_seq: Some(2),
        retry_key: None,
    };
    let given_up = two.accept_turn(&id, edit("given up"), LONG).await.unwrap();
    let kept = two.accept_turn(&id, edit("kept"), LONG).await.unwrap();
    two.fail_turn(&given_up.turn, "cancelled".into()).await.unwrap();
    assert_eq!(history(&two, &id).await[2], ("q2".into(), Status::Active));
    one.finish_turn(&running, &said(Role::Assistant, "a2"), json!({})).await.unwrap();
    let kept = start(&two, &kept, LONG).await;
    assert_eq!(window_texts(&two, &id).await, ["q1", "a1", "q2", "a2", "result", "kept"]);
    finish(&two, &kept, "a3").await;
    assert_eq!(window_texts(&two, &id).await, ["q1", "a1", "result", "kept", "a3"]);
    assert_eq!(statuses(&two, &id).await[2..6], [Status::Superseded; 4]);
}

async fn an_idempotency_key_passes_only_from_a_turn_that_has_no_answer(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let turn = || NewTurn {
        retry_key: Some(RetryKey { key: "k".into(), fingerprint: ContentHash::of("body") }),
        ..said(Role::User, "q").into()
    };
    one.accept_turn(&id, turn(), Duration::ZERO).await.unwrap();
    let second = two.accept_turn(&id, turn(), LONG).await.unwrap();
    assert!(one.earlier_turn(&id, "k").await.unwrap().unwrap().is_alive);
    assert!(matches!(one.accept_turn(&id, turn(), LONG).await, Err(StoreError::RetryKeyTaken)));
    two.finish_turn(&second, &said(Role::Assistant, "a"), json!({})).await.unwrap();
    assert!(matches!(one.accept_turn(&id, turn(), LONG).await, Err(StoreError::RetryKeyTaken)));
    let (reply, _) = one.earlier_turn(&id, "k").await.unwrap().unwrap().outcome.unwrap();
    assert_eq!((reply.text(), reply.seq), ("a".into(), 3));
}

async fn a_turn_whose_reply_cannot_be_stored_stays_open(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let question = said(Role::User, "q");
    let lease = one.accept_turn(&id, question.clone().into(), LONG).await.unwrap();
    let mut reply = said(Role::Assistant, "its id is taken");
    reply.id = question.id;
    let refused = one.finish_turn(&lease, &reply, json!({})).await;
    assert!(matches!(refused, Err(StoreError::Database(_))), "{refused:?}");
    assert_eq!(two.report(&id, None).await.unwrap(), None);
    finish(&one, &lease, "a").await;
    assert_eq!(window_texts(&two, &id).await, ["q", "a"]);
}

async fn messages_are_appended_all_or_none(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let mut messages: Vec<_> = (0..300).map(|n| said(Role::User, &n.to_string())).collect();
    messages.push(messages[0].clone());
    assert!(one.append(&id, messages.clone()).await.is_err());
    assert!(history(&two, &id).await.is_empty());
    messages.pop();
    one.append(&id, messages).await.unwrap();
    assert_eq!(history(&two, &id).await.len(), 300);
}

async fn a_sweep_fails_only_lapsed_turns(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let alive = one.accept_turn(&id, said(Role::User, "alive").into(), LONG).await.unwrap();
    let lapsed = one.accept_turn(&id, said(Role::User, "lapsed").into(), Duration::ZERO).await;
    two.fail_lapsed_turns(LONG).await.unwrap();
    assert_eq!(history(&two, &id).await.len(), 1);
    two.fail_lapsed_turns(Duration::ZERO).await.unwrap();
    assert!(matches!(one.renew_turn(&lapsed.unwrap(), LONG).await, Err(StoreError::LeaseLost)));
    one.renew_turn(&alive, LONG).await.unwrap();
}

async fn writers_on_two_servers_make_one_owner_and_one_order(one: Handle, two: Handle) {
    let writers = (0..16).map(|number| {
        let store = [&one, &two][number % 2].clone();
        tokio::spawn(async move {
            let id = conversation(&store).await;
            let mut lease = store
                .accept_turn(&id, said(Role::User, &number.to_string()).into(), LONG)
                .await
                .unwrap();
            while lease.attempt == 0 {
                tokio::time::sleep(Duration::from_millis(5)).await;
                if let Claim::Started(started) = store.claim_turn(&lease, LONG).await.unwrap() {
                    lease = started;
                }
            }
            store
                .finish_turn(&lease, &said(Role::Assistant, &number.to_string()), json!({}))
                .await
                .unwrap();
        })
    });
    for writer in writers.collect::<Vec<_>>() {
        writer.await.unwrap();
    }
    let history = history(&one, &conversation(&one).await).await;
    assert_eq!(history.len(), 32);
    assert!(history.chunks(2).all(|turn| turn[0] == turn[1]), "{history:?}");
}

on_every_backend! {
    a_finished_turn_is_read_back_whole,
    owners_share_neither_names_nor_ids,
    a_second_turn_waits_and_lands_after_the_first_answer,
    lapsed_turns_are_failed_kept_and_fenced_out,
    fifty_messages_with_one_timestamp_keep_their_order,
    a_failing_change_does_not_spoil_those_committed_with_it,
    an_edit_that_waits_changes_nothing_until_it_is_answered,
    an_idempotency_key_passes_only_from_a_turn_that_has_no_answer,
    a_turn_whose_reply_cannot_be_stored_stays_open,
    messages_are_appended_all_or_none,
    a_sweep_fails_only_lapsed_turns,
    writers_on_two_servers_make_one_owner_and_one_order,
}
