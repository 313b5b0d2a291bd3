//! Seeded properties over random histories, settings and budgets.

use damda_core::tokens::estimate;
use damda_memory::*;
use fastrand::Rng;

use crate::support::*;

fn words(random: &mut Rng, mark: &str) -> String {
    let count = 1 << random.u8(..9);
    let words = (0..count).map(|_| {
        random.choice(["ferry", "ticket", "부산에서", "评审会议", "🙂", "4419", "the."]).unwrap()
    });
    [mark].into_iter().chain(words).collect::<Vec<_>>().join(" ")
}

/// A question, perhaps with a picture, then rounds of parallel tool calls of which a few go
/// unanswered.
fn turn(random: &mut Rng, mark: &str) -> Vec<Message> {
    let mut messages = vec![user(&words(random, mark))];
    if random.u8(..6) == 0 {
        messages[0].parts.push(Part::Media(MediaRef::new(
            mark,
            "image/png",
            ContentHash::of("same"),
            4,
        )));
    }
    for _ in 0..random.u8(..3) {
        let ids: Vec<String> = (0..random.u8(1..4)).map(|_| random.u64(..).to_string()).collect();
        let calls = ids.iter().map(|id| Part::ToolCall {
            id: id.clone(),
            name: "look".into(),
            arguments: "{}".into(),
        });
        messages.push(Message::new(Role::Assistant, calls.collect()));
        for call_id in ids {
            let result = Part::ToolResult { call_id, text: words(random, mark), is_error: false };
            messages.extend((random.u8(..8) > 0).then(|| Message::new(Role::Tool, vec![result])));
        }
    }
    messages.push(Message::new(Role::Assistant, vec![Part::text(words(random, mark))]));
    messages
}

fn assert_calls_have_results(recent: &[Message], seed: u64) {
    let mut open = Vec::new();
    for message in recent {
        assert!(
            message.role == Role::Tool || open.is_empty(),
            "seed {seed}: a call without its result"
        );
        for part in &message.parts {
            match part {
                Part::ToolCall { id, .. } => open.push(id),
                Part::ToolResult { call_id, .. } => {
                    open.remove(open.iter().position(|id| *id == call_id).unwrap());
                }
                _ => assert_ne!(
                    message.role,
                    Role::Tool,
                    "seed {seed}: a result was cut from its call"
                ),
            }
        }
    }
    assert!(open.is_empty(), "seed {seed}");
}

#[tokio::test]
async fn prompts_keep_to_their_budget_their_owner_and_their_tool_pairs() {
    let mut recalled = 0;
    let mut summarized = 0;
    for seed in 0..24 {
        let mut random = Rng::with_seed(seed);
        let fixture = fixture(|settings| {
            // Every window size cuts the history at another position.
            settings.max_recent_messages = seed as u32 + 1;
            settings.max_recent_tokens = random.u32(100..6000);
            settings.recall_tokens = random.u32(..1000);
        })
        .await;
        let memory = &fixture.memory;
        for _ in 0..30 {
            let (mark, other) = random.choice([("amber", "cobalt"), ("cobalt", "amber")]).unwrap();
            let chat = memory
                .conversation(
                    &memory.owner(mark).await.unwrap(),
                    random.choice(["one", "two"]).unwrap(),
                )
                .await
                .unwrap();
            let question = user(&format!("{other} ferry 부산"));
            let mut budget = Budget::from(random.u32(100..6000));
            budget.token_ratio = 0.7 + random.f64();

            let context = memory.context(&chat, &question, budget).await.unwrap();
            let quoted: u32 =
                [context.profile_text(), context.summary_text(), context.recall_text()]
                    .iter()
                    .flatten()
                    .map(|text| estimate(text))
                    .sum();
            let total = quoted
                + context
                    .recent
                    .iter()
                    .chain([&question])
                    .map(Message::estimated_tokens)
                    .sum::<u32>();
            assert!(
                f64::from(total) * budget.token_ratio <= f64::from(budget.tokens),
                "seed {seed}: {total} in {budget:?}"
            );
            assert_calls_have_results(&context.recent, seed);
            let found = memory.search(&chat.owner, &question.text(), 50).await.unwrap();
            assert!(
                !format!("{context:?}{found:?}").contains(other),
                "seed {seed}: another owner's text"
            );
            recalled += context.recalled.len();
            summarized += context.summarized;

            memory.append(&chat, turn(&mut random, mark)).await.unwrap();
            let writer = Writer(
                random.choice([Manner::Wordy, Manner::Wordy, Manner::Fails]).unwrap(),
                Default::default(),
            );
            let _ = memory.fold(&chat, &writer, budget).await;
            assert!(!writer.1.lock().unwrap().concat().contains(other), "seed {seed}");
        }
    }
    assert!(recalled > 100 && summarized > 100, "the histories must reach recall and summaries");
}
