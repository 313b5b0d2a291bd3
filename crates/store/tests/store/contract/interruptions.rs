//! What a turn without a whole reply leaves in its conversation.

use damda_core::Role;
use damda_core::Status::{Active, Failed, Superseded};
use damda_store::{Interruption, NewTurn, Rewind};

use crate::backends::{Handle, on_every_backend};
use crate::support::{
    LONG, conversation, exchange, finish, question, said, statuses, texts, window_texts,
};

fn cut_off(text: &str) -> Interruption {
    Interruption { partial_reply: Some(said(Role::Assistant, text)), .."cut off".into() }
}

async fn the_question_and_the_partial_reply_stay_in_prompts(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let lease = one.accept_turn(&id, question("q"), LONG).await.unwrap();
    let cached = two.window(&id, None, 9).await.unwrap();
    for _ in 0..2 {
        one.fail_turn(&lease.turn, cut_off("half")).await.unwrap();
    }
    let window = two.window(&id, Some((cached.revision, 1)), 9).await.unwrap();
    assert_eq!(texts(&window.messages), ["q (interrupted)", "half (interrupted)"]);
    let next = two.accept_turn(&id, question("go on"), LONG).await.unwrap();
    assert_eq!((next.attempt, next.rewind), (1, None));
}

async fn a_refused_question_is_kept_out_of_prompts(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let messages = vec![said(Role::User, "context"), said(Role::User, "q")];
    let turn = NewTurn { messages, ..NewTurn::default() };
    let lease = one.accept_turn(&id, turn, LONG).await.unwrap();
    one.fail_turn(&lease.turn, Interruption { is_refused: true, ..cut_off("half") }).await.unwrap();
    assert_eq!(statuses(&two, &id).await, [Failed; 3]);
}

async fn a_question_asked_again_replaces_its_unanswered_copy(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    let first = one.accept_turn(&id, question("q"), LONG).await.unwrap();
    one.fail_turn(&first.turn, "down".into()).await.unwrap();
    let second = two.accept_turn(&id, question("q"), LONG).await.unwrap();
    assert_eq!(second.rewind, Some(Rewind { skipped: 1..2, replaced: vec![1] }));
    two.fail_turn(&second.turn, cut_off("half")).await.unwrap();
    assert_eq!(statuses(&one, &id).await, [Superseded, Active, Active]);

    let third = one.accept_turn(&id, question("q"), LONG).await.unwrap();
    assert_eq!(third.rewind, Some(Rewind { skipped: 2..4, replaced: vec![2, 3] }));
    finish(&one, &third, "a").await;
    assert_eq!(window_texts(&two, &id).await, ["q", "a"]);
    exchange(&one, &id, question("q"), "again").await;
    assert_eq!(window_texts(&two, &id).await, ["q", "a", "q", "again"]);
}

async fn a_question_asked_again_after_a_crash_replaces_its_copy(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    one.accept_turn(&id, question("q"), std::time::Duration::ZERO).await.unwrap();
    exchange(&two, &id, question("q"), "a").await;
    assert_eq!(window_texts(&two, &id).await, ["q", "a"]);
}

async fn a_failed_edit_replaces_nothing_but_a_stopped_one_does(one: Handle, two: Handle) {
    let id = conversation(&one).await;
    exchange(&one, &id, question("q"), "a").await;
    let edit = || NewTurn { follows_seq: Some(0), is_edit: true, ..question("edit") };
    let failed = one.accept_turn(&id, edit(), LONG).await.unwrap();
    one.fail_turn(&failed.turn, cut_off("half")).await.unwrap();
    assert_eq!(statuses(&two, &id).await, [Active, Active, Failed, Failed]);

    let stopped = one.accept_turn(&id, edit(), LONG).await.unwrap();
    let stop = Interruption { is_stopped: true, ..cut_off("enough") };
    one.fail_turn(&stopped.turn, stop).await.unwrap();
    assert_eq!(window_texts(&two, &id).await, ["edit (interrupted)", "enough (interrupted)"]);
}

on_every_backend! {
    the_question_and_the_partial_reply_stay_in_prompts,
    a_refused_question_is_kept_out_of_prompts,
    a_question_asked_again_replaces_its_unanswered_copy,
    a_question_asked_again_after_a_crash_replaces_its_copy,
    a_failed_edit_replaces_nothing_but_a_stopped_one_does,
}
