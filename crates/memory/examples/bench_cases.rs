//! Everyday cases of memory: `bench_cases CASES.jsonl`. Each case has an owner of its own, whose
//! lines are dated among 120 of small talk. `cases/` has model-written cases and the small talk.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::sync::{Arc, Mutex};

use damda_memory::{
    Embedder, Hub, Memory, Message, ModelError, Part, Role, SentenceModel, Settings, async_trait,
};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SMALL_TALK: [&str; 2] =
    [include_str!("cases/small_talk_en.txt"), include_str!("cases/small_talk_ko.txt")];

#[derive(Deserialize)]
struct Case {
    kind: String,
    said: Vec<Said>,
    /// `{WEEKDAY}`, `{MONTH}`, `{요일}` and `{월}` stand for the day of the first line said.
    ask: Vec<String>,
    must: Vec<String>,
}

#[derive(Deserialize)]
struct Said {
    days_ago: i64,
    role: Role,
    text: String,
}

/// The small talk is embedded once for all cases.
struct Cached(SentenceModel, Mutex<HashMap<String, Vec<f32>>>);

#[async_trait]
impl Embedder for Cached {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn embed(&self, texts: Vec<String>) -> std::result::Result<Vec<Vec<f32>>, ModelError> {
        let known = || self.1.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let new: Vec<String> =
            texts.iter().filter(|text| !known().contains_key(*text)).cloned().collect();
        let vectors = self.0.embed(new.clone()).await?;
        known().extend(new.into_iter().zip(vectors));
        Ok(texts.iter().map(|text| known()[text].clone()).collect())
    }
}

fn days_ago(days: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(24 * days)
}

fn dated(question: &str, days: i64) -> String {
    let day = jiff::tz::TimeZone::UTC.to_datetime(days_ago(days));
    let korean =
        ["월", "화", "수", "목", "금", "토", "일"][day.weekday().to_monday_zero_offset() as usize];
    question
        .replace("{WEEKDAY}", &day.strftime("%A").to_string())
        .replace("{MONTH}", &day.strftime("%B").to_string())
        .replace("{요일}", &format!("{korean}요일"))
        .replace("{월}", &format!("{}월", day.month()))
}

/// Whether the case holds. Otherwise it prints what the prompt had.
async fn holds(memory: &Memory, number: usize, case: &Case) -> Result<bool> {
    let owner = memory.owner(&number.to_string()).await?;
    let mut random = fastrand::Rng::with_seed(number as u64);
    let small_talk = SMALL_TALK[usize::from(!case.ask[0].is_ascii())].lines().cycle().take(120);
    let mut days = BTreeMap::<_, Vec<_>>::new();
    for text in small_talk {
        days.entry(-random.i64(1..90))
            .or_default()
            .extend([(Role::User, text), (Role::Assistant, "Noted.")]);
    }
    for said in &case.said {
        days.entry(-said.days_ago).or_default().push((said.role, &said.text));
    }
    for (day, lines) in days {
        let message = |(role, text): (Role, &str)| {
            let mut message = Message::new(role, vec![Part::text(text)]);
            message.created_at = days_ago(-day);
            message
        };
        let conversation = memory.conversation(&owner, &format!("day {day}")).await?;
        memory.append(&conversation, lines.into_iter().map(message).collect()).await?;
    }
    memory.index(&owner).await?;
    memory.update_profile(&owner, None).await?;

    let conversation = memory.conversation(&owner, "now").await?;
    let mut last = (String::new(), 0);
    for question in &case.ask {
        let question = dated(question, case.said.first().map_or(0, |said| said.days_ago));
        let question = Message::new(Role::User, vec![Part::text(question)]);
        let context = memory.context(&conversation, &question, 24_000.into()).await?;
        let prompt =
            [context.profile_text(), context.recall_text()].into_iter().flatten().collect();
        last = (prompt, context.recalled.len());
        memory
            .append(
                &conversation,
                vec![question, Message::new(Role::Assistant, vec![Part::text("Noted.")])],
            )
            .await?;
    }
    let (prompt, excerpts) = last;
    let has = |words: &String| regex::Regex::new(words).is_ok_and(|words| words.is_match(&prompt));
    let holds = match case.kind.as_str() {
        "unrelated" => excerpts == 0,
        // A stale fact misleads only if it is in the prompt.
        "changed" => case.must.iter().all(has) || !prompt.contains(&case.said[0].text),
        _ => case.must.iter().all(has),
    };
    if !holds {
        eprintln!("{} {:?} {:?}, with {excerpts} excerpts", case.kind, case.ask, case.must);
    }
    Ok(holds)
}

#[tokio::main]
async fn main() -> Result<()> {
    let cases = std::fs::read_to_string(std::env::args().nth(1).ok_or("give a file of cases")?)?;
    let models =
        std::env::home_dir().ok_or("there is no home folder")?.join(".cache/huggingface/hub");
    let model = SentenceModel::new(
        Hub::new(models),
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    );
    let folder = tempfile::tempdir()?;
    let memory = Memory::open(folder.path().join("cases.db"), Settings::default())?;
    let memory = memory.with_embedder(Arc::new(Cached(model, Mutex::default())));
    let mut counts = BTreeMap::<_, (u32, u32)>::new();
    for (number, line) in cases.lines().enumerate() {
        let case: Case = serde_json::from_str(line)?;
        let held = holds(&memory, number, &case).await?;
        let count = counts.entry(case.kind).or_default();
        *count = (count.0 + u32::from(held), count.1 + 1);
    }
    counts.iter().for_each(|(kind, (held, all))| println!("{kind}: {held} of {all}"));
    Ok(())
}
