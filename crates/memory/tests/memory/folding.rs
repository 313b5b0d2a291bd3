use damda_memory::*;

use crate::support::*;

#[tokio::test]
async fn the_older_half_is_folded_once_the_window_is_passed() {
    let fixture = fixture(|_| {}).await;
    let writer = Writer::default();
    fixture.add(small_talk(10)).await;
    assert_eq!(fixture.fold(&writer).await.unwrap(), 0);
    fixture.add(small_talk(1)).await;
    assert_eq!(fixture.fold(&writer).await.unwrap(), 12);
    let context = fixture.context("Hello").await;
    assert_eq!((context.recent.len(), context.summarized), (10, 12));
    assert!(context.summary_text().unwrap().contains("<summary>\nThey chatted."));

    fixture.add(small_talk(6)).await;
    fixture.fold(&writer).await.unwrap();
    assert!(
        writer.1.lock().unwrap()[1].contains("They chatted."),
        "the new summary builds on the old"
    );
    let summaries: Vec<Status> = fixture
        .stored()
        .await
        .iter()
        .filter(|message| message.role == Role::Summary)
        .map(|message| message.status)
        .collect();
    assert_eq!(summaries, [Status::Superseded, Status::Active]);
}

#[tokio::test]
async fn tokens_also_cause_a_fold_but_the_newest_turn_is_exempt() {
    let fixture = fixture(|settings| settings.max_recent_tokens = 500).await;
    fixture.add(exchange(&"부산 ".repeat(3000))).await;
    assert_eq!(fixture.fold(&Writer::default()).await.unwrap(), 0);
    assert_eq!(fixture.context("Hello").await.recent.len(), 2);
    fixture.add(small_talk(1)).await;
    assert_eq!(fixture.fold(&Writer::default()).await.unwrap(), 2);
}

#[tokio::test]
async fn a_summary_model_that_fails_hangs_or_says_nothing_loses_nothing() {
    let fixture = fixture(|_| {}).await;
    fixture.add([exchange("My booking code is QX7-4419."), small_talk(30)].concat()).await;
    let before = fixture.stored().await;
    for manner in [Manner::Fails, Manner::Hangs, Manner::Blank] {
        assert!(matches!(
            fixture.fold(&Writer(manner, Default::default())).await,
            Err(MemoryError::Model(_))
        ));
        assert_eq!(fixture.stored().await, before);
        let context = fixture.context("What is my booking code?").await;
        assert!(context.recent.len() == 20 && context.recall_text().unwrap().contains("QX7-4419"));
    }
}

#[tokio::test]
async fn a_huge_import_is_folded_in_steps_that_each_fit() {
    let fixture = fixture(|_| {}).await;
    let writer = Writer::default();
    fixture.add(small_talk(2000)).await;
    while fixture.fold(&writer).await.unwrap() > 0 {}
    let context = fixture.context("Hello").await;
    let prompts = writer.1.lock().unwrap().concat();
    assert_eq!(context.summarized + context.recent.len() as u64, 4000);
    assert_eq!(prompts.matches("about the weather").count() as u64, context.summarized / 2);
}

#[tokio::test]
async fn of_two_folds_at_once_one_wins_and_both_caches_follow() {
    let fixture = fixture(|_| {}).await;
    let writer = Writer::default();
    fixture.add(small_talk(11)).await;
    let other = fixture.reopen();
    let (mine, theirs) =
        tokio::join!(fixture.fold(&writer), other.fold(&fixture.chat, &writer, 24_000.into()));
    assert_eq!(mine.unwrap() + theirs.unwrap(), 12);
    other.append(&fixture.chat, exchange("From the other process")).await.unwrap();
    for memory in [&fixture.memory, &other] {
        let recent =
            memory.context(&fixture.chat, &user("Hello"), 24_000.into()).await.unwrap().recent;
        assert_eq!((recent.len(), recent[10].text().as_str()), (12, "From the other process"));
    }
}
