use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::home::{Home, finish, fixture, interrupt};
use crate::provider::{KEY, Script};

fn column(home: &Home, conversation: &str, field: &str) -> Vec<String> {
    home.rows(&["conversations", "show", conversation, "--json"])
        .iter()
        .map(|row| row[field].as_str().unwrap().into())
        .collect()
}

#[test]
fn a_new_process_sees_the_conversation_and_another_user_does_not() {
    let home = Home::with("system_prompt = 'Be brief.'");
    home.provider.then(Script::Say("Hello, 부산 friend.".into()));
    assert_eq!(home.ok(&["ask", "-c", "trip", "I live in Busan"]), "Hello, 부산 friend.\n");
    let answer = home.json(&["ask", "-c", "trip", "--json", "Where?"]);
    let messages = home.provider.last()["messages"].clone();
    assert!(messages[0]["content"].as_str().unwrap().starts_with("Be brief."));
    assert_eq!(
        [&messages[1]["content"], &messages[2]["content"]],
        ["I live in Busan", "Hello, 부산 friend."]
    );
    assert_eq!([&answer["conversation"], &answer["text"]], ["trip", "Noted."]);
    assert_eq!(
        answer["usage"],
        json!({"prompt_tokens": 21, "completion_tokens": 3, "total_tokens": 24, "cached_tokens": 8})
    );
    assert_eq!(answer["report"]["cost_usd"], 0.000072);

    home.ok(&["ask", "-c", "trip", "--user", "guest", "I live where?"]);
    assert!(!home.provider.last().to_string().contains("Busan"));
    let listed = home.json(&["conversations", "list", "--json"]);
    assert_eq!((&listed["title"], &listed["messages"]), (&json!("I live in Busan"), &json!(4)));
    assert_eq!(
        home.run(&["conversations", "show", listed["id"].as_str().unwrap(), "--user", "guest"])
            .code,
        Some(1)
    );
}

#[test]
fn piped_text_joins_the_question_and_a_long_one_is_cut_with_a_note() {
    let home = Home::with("");
    let ask = |input: &str| {
        finish(
            home.command(&["ask", "-m", "blind", "Summarize"]).spawn().unwrap(),
            input.as_bytes(),
        )
    };
    ask("\u{feff}line one\r\nline two\r\n");
    assert!(
        home.provider.last()["messages"][0]["content"]
            .as_str()
            .unwrap()
            .ends_with("Summarize\n\nline one\nline two")
    );
    let outcome = ask(&"A long line of a log. ".repeat(2000));
    assert!(outcome.code == Some(0) && outcome.err.contains("stdin: cut to"), "{}", outcome.err);
    assert_eq!(home.run(&["ask"]).code, Some(2));
}

#[test]
fn a_dry_run_stores_nothing_and_asks_nobody() {
    let home = Home::with("");
    let report = home.json(&[
        "ask",
        "--dry-run",
        "--json",
        "-c",
        "trip",
        "-a",
        &fixture("scene_6.heic"),
        "What?",
    ])["report"]
        .clone();
    assert_eq!(report["attachments"][0]["detected"], "image/heic");
    assert_eq!(report["attachments"][0]["actions"][0], "converted from HEIC to JPEG");
    assert!(home.provider.requests().is_empty() && home.ok(&["conversations", "list"]).is_empty());
    let holds_nothing_of_it = |path: &std::path::PathBuf| {
        path.is_dir()
            || ["damda.db", "cache/models"].iter().any(|name| path.to_str().unwrap().contains(name))
    };
    assert!(home.stored().iter().all(holds_nothing_of_it));
}

#[test]
fn each_failure_is_one_sentence_with_a_remedy_and_leaves_the_conversation_usable() {
    let home = Home::with("");
    let wrong_key = finish(
        home.command(&["ask", "-c", "a", "lost"]).env("TEST_KEY", "sk-wrong-77").spawn().unwrap(),
        b"",
    );
    assert!(
        wrong_key.code == Some(1)
            && wrong_key.err.contains("api_key_env")
            && !wrong_key.err.contains("wrong-77")
    );
    let failures = [
        (
            Script::Fail(400, json!({"error": {"message": format!("bad {KEY}\nrequest")}})),
            "(bad [secret] request); check",
            true,
        ),
        (
            Script::Fail(400, json!({"error": {"code": "context_length_exceeded"}})),
            "context_tokens in [models.\"test/sighted\"]",
            true,
        ),
        (Script::BreakOff, "broke off its answer", false),
        (Script::Say(String::new()), "empty answer", false),
    ];
    for (number, (script, expected, is_refused)) in failures.into_iter().enumerate() {
        let conversation = format!("failure-{number}");
        home.provider.then(script);
        let outcome = home.run(&["ask", "-c", &conversation, "first question"]);
        let errors = outcome.err.lines().filter(|line| !line.starts_with("note:")).count();
        assert!(
            outcome.code == Some(1) && outcome.err.contains(expected) && errors == 1,
            "{}",
            outcome.err
        );
        assert_eq!(outcome.err.contains("stays out of later prompts"), is_refused, "{expected}");

        home.provider.then(Script::Fail(503, json!({})));
        home.ok(&["ask", "-c", &conversation, "hello"]);
        let messages = home.provider.last()["messages"].as_array().unwrap().clone();
        let repeats_it = messages.iter().any(|message| {
            message["role"] == "user" && message["content"].to_string().contains("first question")
        });
        assert_eq!(repeats_it, !is_refused, "{expected}");
    }
}

#[test]
fn an_unreachable_provider_is_named_without_its_password() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let home = Home::with(&format!(
        "[providers.gone]\nkind = 'openai-compatible'\nbase_url = 'http://me:hunter22@{closed}/v1'"
    ));
    let outcome = home.run(&["ask", "-m", "gone/x", "hi"]);
    assert!(
        outcome.code == Some(1)
            && outcome.err.contains("check that it is running")
            && !outcome.err.contains("hunter22"),
        "{}",
        outcome.err
    );
}

#[test]
fn an_interrupted_or_killed_turn_leaves_the_conversation_usable() {
    let home = Home::with("");
    for (count, kills) in [(1, false), (2, true)] {
        home.provider.then(Script::Hang);
        let mut child = home
            .command(&["ask", "-c", "a", "lost"])
            .stdin(std::process::Stdio::null())
            .spawn()
            .unwrap();
        home.provider.wait_for_requests(count);
        if kills {
            child.kill().unwrap()
        } else {
            interrupt(&child)
        }
        assert_eq!(finish(child, b"").code, (!kills).then_some(1));
    }
    home.ok(&["ask", "-c", "a", "hello"]);
    assert_eq!(column(&home, "a", "status"), ["active", "active", "failed", "active", "active"]);
}

#[test]
fn processes_share_a_new_database_and_take_turns() {
    let home = Home::with("");
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| home.ok(&["ask", "-c", "a", "hello"]));
        }
    });
    assert_eq!(column(&home, "a", "role"), ["user", "assistant"].repeat(6));
    assert_eq!(home.provider.last()["messages"].as_array().unwrap().len(), 11);
}

#[test]
fn data_is_private_to_its_user_and_holds_no_key() {
    let home = Home::with("");
    home.ok(&["ask", "-a", &fixture("scene_6.jpg"), "What?"]);
    assert!(home.stored().len() >= 6);
    for path in home.stored() {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
        assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).contains(KEY));
    }
}

#[test]
fn every_command_has_help_with_an_example() {
    let home = Home::bare();
    for command in [
        "",
        "ask",
        "chat",
        "conversations list",
        "conversations show",
        "conversations export",
        "conversations import",
        "conversations delete",
        "memory search",
        "doctor",
        "models pull",
        "media fit",
    ] {
        let arguments: Vec<&str> = command.split_whitespace().chain(["--help"]).collect();
        assert!(home.ok(&arguments).contains(&format!("\n  damda {command}")), "{command}");
    }
}
