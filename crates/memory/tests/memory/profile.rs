//! The profile, and forgetting.

use damda_memory::*;
use jiff::{SignedDuration, Timestamp};

use crate::support::*;

pub fn days_ago(days: i64, mut messages: Vec<Message>) -> Vec<Message> {
    for message in &mut messages {
        message.created_at = Timestamp::now() - SignedDuration::from_hours(24 * days);
    }
    messages
}

impl Fixture {
    /// The context of a question in another conversation.
    pub async fn elsewhere(&self, question: &str) -> Context {
        self.memory.update_profile(&self.chat.owner, None).await.unwrap();
        let other = self.memory.conversation(&self.chat.owner, "other").await.unwrap();
        self.memory.context(&other, &user(question), 24_000.into()).await.unwrap()
    }
}

fn texts(facts: &[Fact]) -> Vec<&str> {
    facts.iter().map(|fact| fact.text.as_str()).collect()
}

#[tokio::test]
async fn the_newer_fact_is_current_in_whatever_order_they_were_stored() {
    let fixture = fixture(|_| {}).await;
    fixture.add(days_ago(2, exchange("Big news! We moved to Graz."))).await;
    fixture.add(days_ago(50, exchange("I live in Linz. I'm allergic to kiwi."))).await;
    let context = fixture.elsewhere("Suggest a snack.").await;
    assert_eq!(texts(&context.profile), ["I'm allergic to kiwi.", "We moved to Graz."]);
    let all = fixture.memory.profile(&fixture.chat.owner).await.unwrap();
    let old = all.iter().find(|fact| fact.text == "I live in Linz.").unwrap();
    assert_eq!(old.state, FactState::Replaced);

    let within = fixture
        .memory
        .context_within(Reach::Conversation, &fixture.chat, &user("Hi"), 9000.into())
        .await;
    assert!(within.unwrap().profile.is_empty());
    fixture.memory.delete(&fixture.chat).await.unwrap();
    assert!(fixture.elsewhere("Suggest a snack.").await.profile.is_empty());
}

#[tokio::test]
async fn each_speaker_has_facts_of_their_own_and_the_assistant_has_none() {
    let fixture = fixture(|_| {}).await;
    for (name, text) in [("A", "I live in Linz."), ("B", "I live in Graz.")] {
        let mut message = user(text);
        message.name = Some(name.into());
        fixture
            .add(vec![
                message,
                Message::new(Role::Assistant, vec![Part::text("I live in a server.")]),
            ])
            .await;
    }
    let profile = fixture.elsewhere("Hello").await.profile_text().unwrap();
    assert!(profile.contains(", A] I live in Linz.") && profile.contains(", B] I live in Graz."));
    assert!(!profile.contains("server"));
}

#[tokio::test]
async fn the_profile_keeps_to_its_room_with_health_before_tastes() {
    for (room, expected) in [(30, vec!["I'm allergic to kiwi."]), (0, vec![])] {
        let fixture = fixture(|settings| settings.profile_tokens = room).await;
        fixture.add(days_ago(9, exchange("I'm allergic to kiwi."))).await;
        fixture.add(exchange("I love long walks along the northern coast.")).await;
        assert_eq!(texts(&fixture.elsewhere("Hello").await.profile), expected);
    }
}

struct Chooser(&'static str);

#[async_trait]
impl Summarizer for Chooser {
    fn name(&self) -> &str {
        "chooser"
    }

    fn prompt_tokens(&self) -> u32 {
        4000
    }

    async fn summarize(&self, _: String, _: u32) -> Result<(String, Option<Usage>), ModelError> {
        Ok((self.0.into(), None))
    }
}

#[tokio::test]
async fn a_model_only_chooses_among_the_persons_sentences() {
    for (answer, expected) in [
        (r#"[{"line": 2, "topic": "pets", "text": "Owns a lion."}]"#, "Our tortoise hibernates."),
        (r#"[{"line": 7}]"#, "I'm vegan."),
        ("The user is a pilot.", "I'm vegan."),
    ] {
        let fixture = fixture(|_| {}).await;
        fixture.add(exchange("I'm vegan. Our tortoise hibernates.")).await;
        let owner = &fixture.chat.owner;
        fixture.memory.update_profile(owner, Some(&Chooser(answer))).await.unwrap();
        assert_eq!(texts(&fixture.memory.profile(owner).await.unwrap()), [expected]);
    }
}

#[tokio::test]
async fn an_excerpt_comes_with_its_change_and_with_the_question_that_it_answers() {
    let fixture = fixture(|settings| settings.profile_tokens = 0).await;
    fixture.add(days_ago(40, exchange("The rehearsal is in the barn."))).await;
    let asked = Message::new(Role::Assistant, vec![Part::text("Cello or viola?")]);
    fixture.add(days_ago(30, vec![asked, user("The first. I hired a van.")])).await;
    fixture.add(days_ago(20, small_talk(30))).await;
    fixture.add(days_ago(1, exchange("They moved the rehearsal to a chapel."))).await;
    let recalled =
        async |question| fixture.elsewhere(question).await.recall_text().unwrap_or_default();
    let both = recalled("Is my rehearsal in the barn?").await;
    assert!(both.find("barn").unwrap() < both.find("chapel").unwrap());
    assert!(recalled("Why did I hire a van?").await.contains("Cello or viola?"));
    let yesterday = recalled("어제 내가 뭐라고 했지?").await;
    assert!(yesterday.contains("chapel") && !yesterday.contains("barn"), "{yesterday}");
}

#[tokio::test]
async fn a_follow_up_is_searched_with_the_question_before() {
    let fixture = fixture(|_| {}).await;
    fixture.add(exchange("The Brompton came to 1,480.")).await;
    fixture.add(small_talk(30)).await;
    let other = fixture.memory.conversation(&fixture.chat.owner, "other").await.unwrap();
    fixture.memory.append(&other, exchange("Remember my Brompton?")).await.unwrap();
    assert!(
        fixture.elsewhere("And how much was it?").await.recall_text().unwrap().contains("1,480")
    );
}

/// Repeats all that it is given, as the most careless summary would.
struct Echo;

#[async_trait]
impl Summarizer for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    fn prompt_tokens(&self) -> u32 {
        20_000
    }

    async fn summarize(
        &self,
        prompt: String,
        _: u32,
    ) -> Result<(String, Option<Usage>), ModelError> {
        Ok((
            prompt
                .split_whitespace()
                .filter(|word| word.contains("zq"))
                .collect::<Vec<_>>()
                .join(" ")
                + ".",
            None,
        ))
    }
}

#[tokio::test]
async fn nothing_forgotten_or_of_another_owner_is_in_a_later_prompt_search_or_file() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let fixture = fixture(|settings| settings.max_recent_messages = random.u32(2..12)).await;
        let memory = &fixture.memory;
        let mut forgotten: Vec<String> = Vec::new();
        for turn in 0..30 {
            let (name, other) = random.choice([("amber", "cobalt"), ("cobalt", "amber")]).unwrap();
            let owner = memory.owner(name).await.unwrap();
            let chat =
                memory.conversation(&owner, random.choice(["one", "two"]).unwrap()).await.unwrap();
            let mark = format!("zq{name}{turn}x");
            let said = user(&format!("Hello. I'm allergic to {mark}."));
            let reply =
                Message::new(Role::Assistant, vec![Part::text(format!("No {mark}, then."))]);
            memory.append(&chat, vec![said, reply]).await.unwrap();
            memory.fold(&chat, &Echo, 24_000.into()).await.unwrap();
            memory.update_profile(&owner, None).await.unwrap();

            let facts = memory.profile(&owner).await.unwrap();
            let fact = random.choice(&facts).unwrap();
            if random.u8(..3) == 0 {
                let id = if random.bool() { fact.id.clone() } else { fact.message.to_string() };
                assert!(
                    memory
                        .forget(&memory.owner(other).await.unwrap(), &id)
                        .await
                        .unwrap()
                        .is_none()
                );
                assert!(memory.forget(&owner, &id).await.unwrap().is_some());
                forgotten.push(fact.text.rsplit(' ').next().unwrap().replace('.', ""));
            }
            let seen = format!(
                "{:?}{:?}{:?}",
                memory
                    .context(&chat, &user("What am I allergic to?"), 24_000.into())
                    .await
                    .unwrap(),
                memory.search(&owner, "allergic", 100).await.unwrap(),
                memory.messages(&chat, 0, 1000).await.unwrap(),
            );
            assert!(!seen.contains(other), "seed {seed}");
            assert!(
                forgotten.iter().all(|mark| !seen.contains(mark)),
                "seed {seed}: {forgotten:?}"
            );
        }
        assert!(forgotten.len() > 2);
        for file in fixture.folder.path().read_dir().unwrap() {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            let text = String::from_utf8_lossy(&bytes);
            assert!(forgotten.iter().all(|mark| !text.contains(mark)), "seed {seed}");
        }
    }
}
