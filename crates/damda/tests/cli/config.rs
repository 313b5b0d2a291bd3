use crate::home::Home;

#[test]
fn a_mistake_names_its_line_and_the_nearest_valid_word() {
    let cases = [
        ("\nmodle = 'x'", "line 2: unknown key `modle`; the nearest valid one is `model`"),
        (
            "[multimodal.images]\nmax_size = 1",
            "line 2: unknown key `max_size`; the nearest valid one is `max_size_bytes`",
        ),
        (
            "[multimodal.images]\nresize_quality = 300",
            "line 2: resize_quality: the quality 300 is not between 1 and 100",
        ),
        (
            "[multimodal.images]\nmax_resolution = 'big'",
            "line 2: max_resolution: `big` is not a resolution",
        ),
        ("[multimodal.video]\nmax_keyframes = 0", "expected a whole number above 0"),
        ("[multimodal.audio]\n\nstt_provider = 'wisper'", "line 3: "),
        (
            "[providers.a]\nkind = 'openai-compatable'",
            "the nearest valid one is `openai-compatible`",
        ),
        ("[providers.a]\nkind = 'openai-compatible'", "line 1: [providers.a] needs a base_url"),
        (
            "model = 'antropic/claude'",
            "line 1: `antropic/claude` begins with no known provider (the nearest is `anthropic`)",
        ),
        ("timezone = 'Mars/Olympus'", "is not a time zone"),
        ("[channels.telgram]", "the nearest valid one is `telegram`"),
        ("[providers.a]\napi_key = sk-secret", "line 2: "),
        (
            "[providers.a]\napi_key_env = 'sk-secret'",
            "a key itself goes in the setting without _env",
        ),
        ("[providers]\na = 'sk-secret'", "expected a table"),
    ];
    let home = Home::bare();
    for (config, expected) in cases {
        home.write("data/config.toml", config);
        let outcome = home.run(&["conversations", "list"]);
        assert!(
            outcome.code == Some(2) && outcome.err.contains(expected),
            "{config}: {}",
            outcome.err
        );
        assert!(
            outcome.err.lines().count() == 1 && !outcome.err.contains("sk-secret"),
            "{}",
            outcome.err
        );
    }
    assert_eq!(home.run(&["--config", "absent.toml", "conversations", "list"]).code, Some(2));
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    let home = Home::with("system_prompt = '''\nOne\nTwo'''");
    let config = std::fs::read_to_string(home.path("data/config.toml")).unwrap();
    home.write("windows.toml", format!("\u{feff}{}", config.replace('\n', "\r\n")));
    home.write("data/config.toml", "not read");
    home.ok(&["ask", "--config", "windows.toml", "hi"]);
    assert_eq!(home.provider.last()["messages"][0]["content"], "One\nTwo");
}
