//! The real embedded models, with no configuration, key or FFmpeg.

use crate::home::{Home, finish, project_file};

#[test]
fn the_readme_command_reads_the_total_and_the_next_process_remembers() {
    let home = Home::bare();
    let first = home.run(&[
        "ask",
        "-c",
        "demo",
        "-a",
        &project_file("examples/receipt.jpg"),
        "-a",
        &project_file("examples/question.ogg"),
    ]);
    assert!(
        first.out.contains("23.40") && first.err.contains("starter model is small"),
        "{}{}",
        first.out,
        first.err
    );
    let second = home.run(&["ask", "-c", "demo", "What is the name of the shop?"]);
    assert!(
        second.out.to_lowercase().contains("corner market") && second.err.is_empty(),
        "{}{}",
        second.out,
        second.err
    );
}

#[test]
fn a_recording_over_thirty_seconds_is_heard_to_its_end() {
    let row = Home::bare().json(&[
        "media",
        "fit",
        &project_file("examples/long_note.ogg"),
        "--for",
        "anthropic",
        "--out",
        "out",
        "--json",
    ]);
    let text = row["parts"][0]["text"].as_str().unwrap();
    assert!(
        ["tomatoes", "gravel", "firewood", "chickens", "spare key"]
            .iter()
            .all(|word| text.contains(word)),
        "{text}"
    );
}

#[test]
fn a_text_turn_needs_no_embedded_model_and_a_failed_download_says_so() {
    let home = Home::with("");
    let run = |arguments: &[&str]| {
        finish(
            home.command(arguments).env("HF_HUB_CACHE", home.path("models")).spawn().unwrap(),
            b"",
        )
    };
    let text = run(&["ask", "hello"]);
    assert_eq!((text.code, text.err.as_str()), (Some(0), ""));
    let voice = run(&["ask", "-a", &project_file("examples/question.ogg"), "hello"]);
    assert!(
        voice.code == Some(0) && voice.err.contains("question.ogg: the hub has no public model"),
        "{}",
        voice.err
    );
    assert_eq!(run(&["models", "pull"]).code, Some(1));
}

#[test]
fn the_doctor_converts_samples_with_and_without_ffmpeg() {
    let home = Home::bare();
    home.write("data/config.toml", "multimodal.ocr.enabled = false");
    let without = home.ok(&["doctor", "multimodal"]);
    let with = finish(
        home.command(&["doctor", "multimodal"])
            .env("PATH", std::env::var_os("PATH").unwrap())
            .spawn()
            .unwrap(),
        b"",
    )
    .out;
    let states = |out: &str| {
        out.lines()
            .map(|line| line.split(':').take(2).map(str::trim).collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        states(&with),
        [
            "Images ok",
            "Audio transcoding ok",
            "Video processing ok",
            "STT provider ok",
            "OCR unavailable",
            "Sandbox ok"
        ]
    );
    assert_eq!(
        states(&without),
        [
            "Images ok",
            "Audio transcoding ok",
            "Video processing unavailable",
            "STT provider ok",
            "OCR unavailable",
            "Sandbox ok"
        ]
    );
    assert!(
        without.contains("install") && with.contains("ok: FFmpeg ") && with.contains("receipt")
    );
}
