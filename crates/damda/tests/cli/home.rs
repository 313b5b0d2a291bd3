//! A fresh installation, with a provider of its own.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::provider::{KEY, MAX_IMAGES, Provider};

pub struct Home {
    pub provider: Provider,
    folder: TempDir,
}

pub struct Outcome {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn project_file(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn fixture(name: &str) -> String {
    project_file(&format!("crates/media/tests/fixtures/{name}"))
}

impl Home {
    /// With no configuration, and so the embedded models.
    pub fn bare() -> Self {
        Self { provider: Provider::start(), folder: TempDir::new().unwrap() }
    }

    /// With the models `test/sighted`, the default, and `test/blind`, and search by keyword.
    pub fn with(settings: &str) -> Self {
        let home = Self::bare();
        let config = format!(
            "model = 'test/sighted'\nmemory.embedding_model = \
             'none'\n{settings}\n[providers.test]\nkind = 'openai-compatible'\nbase_url = \
             '{}/v1/'\napi_key_env = 'TEST_KEY'\n[models.sighted]\nprices = {{ input = 2, output \
             = 10 }}\naccepts.image.max_count = {MAX_IMAGES}\n[models.'test/blind']\ninput = \
             ['text']\ncontext_tokens = 2000\n",
            home.provider.url
        );
        home.write("data/config.toml", config);
        home
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// The environment holds nothing of the developer's but the downloaded models; not even FFmpeg.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let usual = || std::env::home_dir().unwrap().join(".cache/huggingface/hub");
        let mut command = Command::new(env!("CARGO_BIN_EXE_damda"));
        command.args(arguments).current_dir(self.folder.path()).env_clear();
        command
            .env("DAMDA_HOME", self.path("data"))
            .env("TEST_KEY", KEY)
            .env("HF_ENDPOINT", &self.provider.url);
        command.env(
            "HF_HUB_CACHE",
            std::env::var_os("HF_HUB_CACHE").map_or_else(usual, PathBuf::from),
        );
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        finish(self.command(arguments).spawn().unwrap(), b"")
    }

    /// The stdout of a command that must succeed.
    pub fn ok(&self, arguments: &[&str]) -> String {
        let outcome = self.run(arguments);
        assert_eq!(outcome.code, Some(0), "{arguments:?}: {}{}", outcome.out, outcome.err);
        outcome.out
    }

    pub fn rows(&self, arguments: &[&str]) -> Vec<Value> {
        self.ok(arguments).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(arguments)).unwrap()
    }

    /// Every file and folder of Damda's data.
    pub fn stored(&self) -> Vec<PathBuf> {
        fn walk(folder: &Path) -> Vec<PathBuf> {
            let entries =
                folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
            entries.flat_map(|path| walk(&path).into_iter().chain([path])).collect()
        }
        walk(&self.path("data")).into_iter().filter(|path| !path.ends_with("config.toml")).collect()
    }
}

pub fn finish(mut child: Child, input: &[u8]) -> Outcome {
    if let Some(mut stdin) = child.stdin.take() {
        let _ = stdin.write_all(input);
    }
    let output = child.wait_with_output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

pub fn interrupt(child: &Child) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
}
