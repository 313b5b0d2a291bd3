use serde_json::Value;

use crate::home::{Home, finish, fixture, project_file};

fn rows(out: &str) -> Vec<Value> {
    out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_file_gets_a_line_and_no_original_is_overwritten() {
    let home = Home::bare();
    let original = std::fs::read(fixture("scene_6.jpg")).unwrap();
    home.write("photo.jpg", &original);
    let outcome = home.run(&[
        "media",
        "fit",
        "absent.png",
        "photo.jpg",
        "--for",
        "openai/any",
        "--out",
        ".",
        "--json",
    ]);
    let rows = rows(&outcome.out);
    assert_eq!(
        (outcome.code, &rows[0]["error"], &rows[1]["parts"][0]["mime"]),
        (Some(1), &"no such file".into(), &"image/jpeg".into())
    );
    assert!(home.path(rows[1]["parts"][0]["path"].as_str().unwrap()).is_file());
    assert_eq!(std::fs::read(home.path("photo.jpg")).unwrap(), original);
    let again =
        home.json(&["media", "fit", "photo.jpg", "--for", "openai/any", "--out", ".", "--json"]);
    assert!(
        again["parts"] == rows[1]["parts"]
            && again["notes"].to_string().contains("nothing was decoded")
    );
}

#[test]
fn every_provider_and_channel_is_a_target_that_the_configuration_can_change() {
    let home = Home::with("[channels.second]\nkind = 'telegram'\nmax_upload_bytes = 9000");
    let photo = project_file("examples/receipt.jpg");
    let size = |target| {
        home.path(
            home.json(&["media", "fit", &photo, "--for", target, "--out", "out", "--json"])
                ["parts"][0]["path"]
                .as_str()
                .unwrap(),
        )
        .metadata()
        .unwrap()
        .len()
    };
    for target in "anthropic openai gemini ollama bedrock Telegram discord whatsapp qq dingtalk \
                   lark matrix email slack line"
        .split(' ')
    {
        assert!(size(target) > 9000, "{target}");
    }
    assert!(size("second") <= 9000);
    let typo = home.run(&["media", "fit", &photo, "--for", "telgram", "--out", "out"]);
    assert!(typo.code == Some(2) && typo.err.contains("`telegram`"));
}

/// The project's own files, and real ones from phones, cameras and scanners where they are at hand.
#[test]
fn files_of_every_kind_arrive_upright_and_without_their_location() {
    let home = Home::bare();
    let fixture = |name: &str| project_file(&format!("crates/media/tests/fixtures/{name}"));
    check_arrival(&home, &fixture("scene_6.jpg"), "image/jpeg", "upright=96x64");
    check_arrival(&home, &fixture("scene_6.heic"), "image/heic", "upright=96x64");
    check_arrival(&home, &fixture("mixed.pdf"), "application/pdf", "");

    let folder = project_file("../shared/media");
    let manifest = std::fs::read_to_string(format!("{folder}/MANIFEST.tsv")).unwrap_or_default();
    for line in manifest.lines().skip(1) {
        let fields: Vec<_> = line.split('\t').collect();
        if !fields[0].ends_with(".eml") {
            check_arrival(&home, &format!("{folder}/{}", fields[0]), fields[1], fields[2]);
        }
    }
}

fn check_arrival(home: &Home, file: &str, mime: &str, facts: &str) {
    let mut command =
        home.command(&["media", "fit", file, "--for", "ollama", "--out", "out", "--json"]);
    let running = command.env("PATH", std::env::var_os("PATH").unwrap()).spawn().unwrap();
    let row = rows(&finish(running, b"").out).remove(0);
    if mime == "audio/silk" {
        return assert!(row["error"].as_str().unwrap().starts_with("SILK"));
    }
    assert_eq!(row["detected"], mime, "{row}");
    let parts = row["parts"].as_array().unwrap();
    assert!(
        !facts.contains("fellow Americans")
            || parts[0]["text"].as_str().unwrap().contains("fellow Americans"),
        "{row}"
    );
    if let Some((_, upright)) = facts.split_once("upright=") {
        let sides = |text: &str| {
            text.split(['x', ';', ' ', ',', '\n'])
                .take(2)
                .map(|side| side.parse().unwrap())
                .collect::<Vec<f32>>()
        };
        let path = home.path(parts.iter().find_map(|part| part["path"].as_str()).unwrap());
        let read = std::process::Command::new("exiftool")
            .args(["-s3", "-ImageSize", "-gps*", "-Orientation"])
            .arg(path)
            .output()
            .unwrap();
        let read = String::from_utf8(read.stdout).unwrap();
        let expected = sides(upright);
        let found = sides(&read);
        assert!(
            read.lines().count() == 1
                && (expected[0] / expected[1] - found[0] / found[1]).abs() < 0.02,
            "{row}: {read}"
        );
    }
}
