use serde_json::{Value, json};

use crate::home::{Home, fixture};
use crate::provider::{Script, images};

const SMALL_WINDOW: &str = "memory.max_recent_messages = 4";

fn chatter(home: &Home, turns: usize) {
    for turn in 0..turns {
        home.ok(&["ask", "-c", "a", &format!("The weather is mild on day {turn}.")]);
    }
}

fn line(id: &str, text: &str) -> Value {
    json!({"conversation": "old", "id": id, "role": "user", "text": text})
}

#[test]
fn a_prompt_is_summary_then_recent_then_recall_date_and_question() {
    let home = Home::with(SMALL_WINDOW);
    home.ok(&["ask", "-c", "a", "My booking code is QX7-4419."]);
    chatter(&home, 6);
    let report =
        home.json(&["ask", "-c", "a", "--json", "What was my booking code?"])["report"].clone();
    let messages = home.provider.last()["messages"].as_array().unwrap().clone();
    assert!(
        messages.len() <= 6
            && messages[0]["role"] == "system"
            && messages[0]["content"].as_str().unwrap().contains("<summary>")
    );
    let last = messages.last().unwrap()["content"].as_str().unwrap();
    let places = ["<recalled>", "QX7-4419", "</recalled>", "Today is", "What was my"]
        .map(|mark| last.find(mark).unwrap());
    assert!(places.is_sorted(), "{last}");
    assert!(
        report["recalled"][0]["conversation"] == "a"
            && report["summarized"].as_u64().unwrap() >= 10
            && !report.to_string().contains("QX7")
    );
    let calls = home.provider.all().len();
    assert!(calls > home.provider.requests().len());
    let rows = home.rows(&["usage", "--json"]);
    assert_eq!(rows.iter().map(|row| row["calls"].as_u64().unwrap()).sum::<u64>(), calls as u64);
}

#[test]
fn a_photo_that_left_the_window_returns_when_it_is_asked_about() {
    let home = Home::with(SMALL_WINDOW);
    home.provider.then_aside(Script::Say("A receipt from a bakery, with a total.".into()));
    home.ok(&["ask", "-c", "a", "-a", &fixture("scene_1.jpg"), "Keep this."]);
    chatter(&home, 4);
    assert!(images(&home.provider.last()).is_empty());
    home.ok(&["ask", "-c", "a", "The total on that receipt?"]);
    assert_eq!(images(&home.provider.last()).len(), 1);
    assert!(
        home.rows(&["memory", "search", "bakery", "--json"])[0]["text"]
            .as_str()
            .unwrap()
            .contains("scene_1.jpg")
    );
}

#[test]
fn a_provider_that_counts_more_tokens_gets_shorter_prompts() {
    let home = Home::with("");
    let long = "Plain words again. ".repeat(60);
    let ask = |text: &str| home.json(&["ask", "-c", "a", "-m", "blind", "--json", text]);
    ask(&long);
    home.provider.then(Script::Count(2000));
    let before = ask(&long)["report"]["tokens"]["recent"].as_u64().unwrap();
    assert!(before > 250 && ask(&long)["report"]["tokens"]["recent"].as_u64().unwrap() < before);
}

#[test]
fn export_then_import_loses_nothing_and_can_be_repeated() {
    let home = Home::with(SMALL_WINDOW);
    let other = Home::with(SMALL_WINDOW);
    home.ok(&[
        "ask",
        "-c",
        "a",
        "-a",
        &fixture("scene_1.jpg"),
        "-a",
        &fixture("mixed.pdf"),
        "-a",
        "absent.png",
        "Look",
    ]);
    chatter(&home, 3);
    home.ok(&["ask", "Unnamed"]);
    let exported = home.ok(&["conversations", "export"]);
    other.write("all.txt", format!("\u{feff}{}\r\n", exported.replace('\n', "\r\n")));
    assert!(other.ok(&["conversations", "import", "all.txt"]).starts_with("Imported 11 messages"));
    for home in [&home, &other] {
        assert!(
            home.ok(&["conversations", "import", other.path("all.txt").to_str().unwrap()])
                .starts_with("Imported 0 messages")
        );
    }
    assert_eq!(other.ok(&["conversations", "export"]), exported);
    assert!(
        other.ok(&["memory", "search", "QX7-4419"]).contains("mixed.pdf")
            && other.provider.all().is_empty()
    );
}

#[test]
fn a_bad_line_is_named_and_nothing_is_half_imported() {
    let home = Home::with("");
    let mut first = line("1", "Kept");
    first["attachments"] = json!([{"name": "a.txt", "mime": "text/plain", "base64": "aGk="}]);
    let cases = [
        (json!({"conversation": "old", "id": "2"}).to_string(), "missing field `role`"),
        ("{".into(), "EOF"),
        (line("1", "Other").to_string(), "other content"),
    ];
    for (bad, cause) in cases {
        home.write("in.jsonl", format!("{first}\n\n{bad}\n"));
        let outcome = home.run(&["conversations", "import", "in.jsonl"]);
        assert!(
            outcome.code == Some(1)
                && outcome.err.contains("line 3: ")
                && outcome.err.contains(cause),
            "{}",
            outcome.err
        );
        assert!(home.ok(&["conversations", "list"]).is_empty());
        assert!(
            home.stored()
                .iter()
                .all(|path| path.is_dir() || path.to_str().unwrap().contains("damda.db"))
        );
    }
}

#[test]
fn deleting_erases_text_and_the_media_that_nothing_else_uses() {
    let home = Home::with("");
    home.write("secret.txt", "The safe opens with marzipan.");
    home.ok(&["ask", "-c", "kept", "-a", &fixture("scene_6.jpg"), "Look"]);
    home.ok(&[
        "ask",
        "-c",
        "gone",
        "-a",
        &fixture("scene_6.jpg"),
        "-a",
        "secret.txt",
        "Remember marzipan",
    ]);
    home.ok(&["memory", "search", "marzipan"]);
    let traces = || {
        home.stored()
            .iter()
            .filter(|path| {
                String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default())
                    .contains("marzipan")
            })
            .count()
    };
    assert!(traces() >= 3);
    home.ok(&["conversations", "delete", "gone"]);
    assert_eq!((traces(), home.ok(&["memory", "search", "marzipan"]).as_str()), (0, ""));
    home.ok(&["ask", "-c", "kept", "Again"]);
    assert_eq!(images(&home.provider.last()).len(), 1);
}

#[test]
fn the_embedded_model_finds_a_message_by_meaning_across_languages() {
    let home = Home::bare();
    let lines = [
        line("car", "The car needs new tyres."),
        line("nuts", "저는 땅콩 알레르기가 있어요."),
        line("tax", "Taxes are due in May."),
    ];
    home.write("in.jsonl", lines.map(|line| format!("{line}\n")).concat());
    home.ok(&["conversations", "import", "in.jsonl"]);
    assert_eq!(
        home.json(&["memory", "search", "Which food am I allergic to?", "--limit", "1", "--json"])
            ["id"],
        "nuts"
    );
    assert!(home.ok(&["memory", "search", "allergic", "--user", "guest"]).is_empty());
    assert!(home.ok(&["doctor", "memory"]).contains("384 dimensions"));
}
