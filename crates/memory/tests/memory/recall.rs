use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use damda_memory::*;

use crate::support::*;

#[tokio::test]
async fn a_code_from_turn_2_is_in_the_prompt_at_turn_80() {
    let fixture = fixture(|_| {}).await;
    for turn in 1..80 {
        fixture
            .add(if turn == 2 { exchange("My booking code is QX7-4419.") } else { small_talk(1) })
            .await;
        fixture.fold(&Writer::default()).await.unwrap();
    }
    let context = fixture.context("What was my booking code?").await;
    assert!(
        context.recall_text().unwrap().contains("QX7-4419") && context.recalled.len() <= 2,
        "{:?}",
        context.recall_text()
    );
    assert_eq!(
        fixture.context("How do volcanoes form?").await.recall_text(),
        None,
        "nothing irrelevant is added"
    );
}

#[tokio::test]
async fn keywords_alone_find_any_script_and_codes() {
    let fixture = fixture(|_| {}).await;
    let cases = [
        ("부산에서 만났어요", &["부산", "부산은 어땠지"][..]),
        ("집에서 쉬었다", &["집"]),
        ("明天下午三点开项目评审会议", &["评审", "会议是几点"]),
        ("東京タワーに行きました", &["東京", "タワー"]),
        ("예약 번호는 QX7-4419입니다", &["QX7-4419", "qx74419", "ＱＸ７-４４１９"]),
        ("We were running past the café", &["run", "CAFE", "\"cafe\" OR (*"]),
    ];
    fixture
        .add(
            cases
                .iter()
                .flat_map(|(text, _)| exchange(text))
                .chain(exchange("QX7 seats 4419 people"))
                .collect(),
        )
        .await;
    for (text, queries) in cases {
        for query in queries {
            let found = fixture.memory.search(&fixture.chat.owner, query, 1).await.unwrap();
            assert_eq!(found.first().map(|found| found.excerpt.as_str()), Some(text), "{query}");
        }
    }
    assert!(fixture.memory.search(&fixture.chat.owner, "zeppelin", 5).await.unwrap().is_empty());
}

#[tokio::test]
async fn korean_pronouns_question_words_and_endings_match_nothing() {
    let fixture = fixture(|_| {}).await;
    fixture
        .add(["인감도장은 서랍에 있어요.", "제가 어디에 주차했더라?"].map(exchange).concat())
        .await;
    let found = fixture.memory.search(&fixture.chat.owner, "제가 도장을 어디에 보관했더라?", 5);
    let found = found.await.unwrap();
    assert!(found[0].excerpt.contains("도장"));
    assert!(found.iter().all(|found| !found.excerpt.contains("주차")));
}

#[tokio::test]
async fn a_long_document_gives_the_piece_that_matches() {
    let fixture = fixture(|_| {}).await;
    let hash = ContentHash::of("lease");
    let lease = Message::new(
        Role::User,
        vec![Part::Media(MediaRef::new("lease.pdf", "application/pdf", hash, 5))],
    );
    fixture.add([vec![lease], small_talk(15)].concat()).await;
    assert!(fixture.context("When is the deposit returned?").await.recalled.is_empty());
    let text = format!(
        "{0}The deposit is returned in May. {0}",
        "The tenant waters the garden. ".repeat(300)
    );
    fixture.memory.set_attachment_text(&fixture.chat.owner, hash, &text).await.unwrap();
    let excerpt = fixture.context("When is the deposit returned?").await.recalled.remove(0).excerpt;
    assert!(
        excerpt.starts_with("lease.pdf")
            && excerpt.contains("returned in May")
            && excerpt.len() < 600,
        "{excerpt}"
    );
}

#[tokio::test]
async fn the_model_is_told_when_more_matched_than_fit() {
    let fixture = fixture(|settings| settings.recall_tokens = 120).await;
    fixture
        .add(
            (0..40)
                .flat_map(|number| exchange(&format!("Invoice {number} is paid.")))
                .chain(small_talk(40))
                .collect(),
        )
        .await;
    assert!(
        fixture
            .context("Which invoice is paid?")
            .await
            .recall_text()
            .unwrap()
            .contains("More earlier messages matched")
    );
}

#[tokio::test]
async fn deleted_text_leaves_the_files_and_every_process() {
    let fixture = fixture(|_| {}).await;
    let other = fixture.reopen();
    let owner = &fixture.chat.owner;
    fixture.add([exchange("The safe opens with marzipan."), small_talk(200)].concat()).await;
    assert!(!other.search(owner, "marzipan", 5).await.unwrap().is_empty());
    fixture.memory.delete(&fixture.chat).await.unwrap();
    assert!(other.search(owner, "marzipan", 5).await.unwrap().is_empty());
    for file in fixture.folder.path().read_dir().unwrap() {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap())
                .contains("marzipan")
        );
    }
}

/// A hosted embedding service that knows one concept, and gives it the axis `1`; `None` is down.
struct Service(&'static str, Option<usize>);

#[async_trait]
impl Embedder for Service {
    fn name(&self) -> &str {
        self.0
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, ModelError> {
        let axis = self.1.ok_or_else(|| ModelError::new(ModelErrorKind::Unavailable, "down"))?;
        let vector = |text: &String| {
            (0..2)
                .map(|at| {
                    f32::from((at == axis) == (text.contains("dog") || text.contains("puppy")))
                })
                .collect()
        };
        Ok(texts.iter().map(vector).collect())
    }
}

#[tokio::test]
async fn a_new_embedding_model_indexes_again_and_a_failed_one_leaves_keywords() {
    let fixture = fixture(|_| {}).await;
    fixture.add([exchange("Our dog is called Biscuit."), small_talk(50)].concat()).await;
    // The two models put the concept on opposite axes, so mixed vectors would match the small talk.
    for model in [Service("first", Some(0)), Service("second", Some(1))] {
        let done = Arc::new(AtomicU64::new(0));
        let progress = done.clone();
        let memory = fixture
            .reopen()
            .with_embedder(Arc::new(model))
            .with_progress(move |done, _| progress.store(done, Ordering::SeqCst));
        let early = memory.context(&fixture.chat, &user("puppy"), 24_000.into()).await.unwrap();
        assert!(
            early.recalled.is_empty()
                && early.notes.iter().any(|note| note.contains("keyword alone"))
        );
        assert!(
            memory.search(&fixture.chat.owner, "puppy", 1).await.unwrap()[0]
                .excerpt
                .contains("Biscuit")
        );
        assert_eq!(done.load(Ordering::SeqCst), 102);
    }
    let down = fixture.reopen().with_embedder(Arc::new(Service("third", None)));
    let context = down.context(&fixture.chat, &user("Biscuit"), 24_000.into()).await.unwrap();
    assert!(
        context.recall_text().unwrap().contains("dog")
            && context.notes.iter().any(|note| note.contains("down"))
    );
}

/// A hosted embedding service so slow that another process reads an attachment during the call.
struct Overtaken(Memory, OwnerId, ContentHash);

#[async_trait]
impl Embedder for Overtaken {
    fn name(&self) -> &str {
        "slow"
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, ModelError> {
        self.0.set_attachment_text(&self.1, self.2, "The code is QX7-4419.").await.unwrap();
        Service("slow", Some(0)).embed(texts).await
    }
}

#[tokio::test]
async fn an_attachment_that_is_read_during_indexing_is_found() {
    let fixture = fixture(|_| {}).await;
    let hash = ContentHash::of("code");
    let file = Part::Media(MediaRef::new("dog.txt", "text/plain", hash, 5));
    fixture.add(vec![Message::new(Role::User, vec![file])]).await;
    let owner = &fixture.chat.owner;
    let embedder = Overtaken(fixture.reopen(), owner.clone(), hash);
    let memory = fixture.reopen().with_embedder(Arc::new(embedder));
    let found = memory.search(owner, "QX7-4419", 5).await.unwrap();
    let excerpts: Vec<_> = found.iter().map(|found| found.excerpt.as_str()).collect();
    assert_eq!(excerpts, ["dog.txt: The code is QX7-4419."]);
}

#[tokio::test]
async fn among_thousands_keywords_still_find_the_oldest_and_the_newest() {
    let fixture = fixture(|_| {}).await;
    let answer = Message::new(Role::Assistant, vec![Part::text("It is under the blue pot.")]);
    fixture
        .add([vec![user("Where did we hide the spare key?"), answer], small_talk(1500)].concat())
        .await;
    let recalled = fixture.context("On which day did we talk about the spare key?").await.recalled;
    let mut best: Vec<_> = recalled.iter().take(2).map(|found| found.message.seq).collect();
    best.sort_unstable();
    assert_eq!(best, [1, 2], "the match, and its answer beside it");

    fixture.add([exchange("The ferry leaves from pier nine."), small_talk(30)].concat()).await;
    let found = fixture.memory.search(&fixture.chat.owner, "weather ferry", 5).await.unwrap();
    assert_eq!((found[0].message.seq, found.len()), (3003, 5));
    assert_eq!(fixture.context("How do volcanoes form?").await.recall_text(), None);
}
