//! `damda init`: a few questions, and a commented configuration.

mod channel;
mod question;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use damda_providers::{Preset, ProviderKind};
use toml::Value;

use self::question::ask;
use crate::config::{http_address, is_variable_name, nearest};
use crate::folders::{Folders, variable};
use crate::usage_error::usage;
use crate::wiring::ModelName;
use crate::{cli, terminal};

const TEMPLATE: &str = include_str!("template.toml");
/// Each with a model to suggest.
const PROVIDERS: [(&str, &str); 17] = [
    ("local", ""),
    ("anthropic", "claude-sonnet-5-5"),
    ("openai", "gpt-6-luna"),
    ("gemini", "gemini-flash-latest"),
    ("ollama", "gemma3"),
    ("bedrock", "global.anthropic.claude-sonnet-5-5"),
    ("vertex", "gemini-3.8-flash"),
    ("azure", "gpt-6-luna"),
    ("openrouter", "anthropic/claude-sonnet-5.5"),
    ("deepseek", "deepseek-flash"),
    ("groq", "openai/gpt-oss-120b"),
    ("mistral", "mistral-medium-latest"),
    ("xai", "grok-4.7"),
    ("upstage", "solar-pro2"),
    ("lmstudio", "default"),
    ("vllm", "default"),
    ("openai-compatible", "default"),
];

pub fn run(config_file: Option<&Path>, force: bool, channel: Option<&str>) -> Result<()> {
    let path = config_file.map_or_else(
        || Folders::find().map(|folders| folders.config_file),
        |path| Ok(path.to_owned()),
    )?;
    if let Some(kind) = channel {
        return add_channel(&path, kind);
    }
    if path.exists() && !force {
        return Err(usage(format!(
            "{} already exists; edit it, add a chat app with --channel, or replace it with --force",
            path.display()
        )));
    }
    let names = PROVIDERS.map(|(name, _)| name);
    let (provider, suggestion) =
        ask(&format!("Provider ({})", names.join(", ")), "local", |answer| {
            let found = PROVIDERS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(answer));
            found.ok_or_else(|| {
                format!("the nearest provider is `{}`", nearest(answer, names).unwrap_or_default())
            })
        })?;
    let kind = ProviderKind::ALL.into_iter().find(|kind| kind.name() == provider);
    let preset = Preset::named(provider);
    let (model, table) = match (kind, preset) {
        (Some(kind), _) => hosted(kind, suggestion)?,
        (_, Some(preset)) => known_service(preset, suggestion)?,
        _ => (ModelName::starter().to_string(), String::new()),
    };
    let language = ask("Language of the bot's own messages (en, ko)", "en", |answer| {
        ["en", "ko"]
            .into_iter()
            .find(|code| code.eq_ignore_ascii_case(answer))
            .ok_or_else(|| "write en or ko".into())
    })?;

    let channel = channel::choose()?.map(channel::table).transpose()?.unwrap_or_default();

    let text = format!(
        "# Damda's configuration. Everything is optional.\n\nmodel = {}\nlanguage = \
         \"{language}\"\n{TEMPLATE}{table}{channel}",
        Value::from(model)
    );
    save(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;
    let key = kind
        .filter(|kind| kind.needs_key())
        .map(ProviderKind::key_variables)
        .filter(|names| names.iter().all(|name| variable(name).is_none()));
    let own =
        preset.filter(|preset| preset.needs_key).map(|preset| preset.key_variables[0].as_str());
    let key = key.map(|names| names[0]).or(own.filter(|name| variable(name).is_none()));
    let first = key.map(|name| format!("Set {name} to your key. ")).unwrap_or_default();
    terminal::note(&format!(
        "{first}`damda doctor` checks the set-up, and `damda chat` starts talking."
    ));
    Ok(terminal::line(format!("Wrote {}", path.display()))?)
}

/// The rest of the file stays as it is.
fn add_channel(path: &Path, kind: &str) -> Result<()> {
    let network = channel::named(kind).map_err(usage)?;
    let unwritable = || format!("cannot write {}", path.display());
    if !path.exists() {
        save(path, "").with_context(unwritable)?;
    }
    let existing =
        std::fs::read_to_string(path).ok().and_then(|text| text.parse::<toml::Table>().ok());
    let existing = existing.ok_or_else(|| {
        usage(format!("{} is not TOML in UTF-8; `damda doctor` says why", path.display()))
    })?;
    if existing.get("channels").is_some_and(|channels| channels.get(network.kind).is_some()) {
        return Err(usage(format!(
            "{} already has [channels.{}]; edit it",
            path.display(),
            network.kind
        )));
    }
    let table = channel::table(network)?;
    let mut file = std::fs::File::options().append(true).open(path).with_context(unwritable)?;
    file.write_all(table.as_bytes()).with_context(unwritable)?;
    Ok(terminal::line(format!("Wrote {}", path.display()))?)
}

/// The model's full name, and its provider's table.
fn hosted(kind: ProviderKind, suggestion: &str) -> Result<(String, String)> {
    let name = if kind == ProviderKind::OpenAiCompatible { "server" } else { kind.name() };
    let model = ask("Model", suggestion, cli::name)?;
    let address =
        |usual| ask("Address", usual, |answer| http_address(answer).map(|_| Value::from(answer)));
    let settings = match kind {
        ProviderKind::OpenAiCompatible => {
            let mut settings = format!(
                "kind = \"openai-compatible\"\nbase_url = {}\n",
                address("http://127.0.0.1:8080/v1")?
            );
            let holder = ask("Variable that holds its key", "none", |answer| {
                is_variable_name(answer)
                    .then(|| answer.to_owned())
                    .ok_or_else(|| "write a variable's name, not the key".into())
            })?;
            if !holder.eq_ignore_ascii_case("none") {
                settings += &format!("api_key_env = \"{holder}\"\n");
            }
            settings
        }
        ProviderKind::Ollama => format!("base_url = {}\n", address("http://127.0.0.1:11434")?),
        ProviderKind::Vertex => format!(
            "project = {}\n# Credentials come from where Google's own tools find them.\n",
            Value::from(ask("Project", "my-project", cli::name)?)
        ),
        ProviderKind::Bedrock => {
            format!(
                "region = {}\n# Credentials come from where AWS's own tools find them.\n",
                Value::from(ask("Region", "us-east-1", cli::name)?)
            )
        }
        _ => format!(
            "# The key is read from {}; api_key_env names another variable.\n",
            kind.key_variables()[0]
        ),
    };
    let model = model.strip_prefix(&format!("{name}/")).unwrap_or(&model);
    Ok((format!("{name}/{model}"), format!("\n[providers.{name}]\n{settings}")))
}

fn known_service(preset: &Preset, suggestion: &str) -> Result<(String, String)> {
    let Preset { name, base_url, key_variables, .. } = preset;
    let model = ask("Model", suggestion, cli::name)?;
    let mut table = format!("\n[providers.{name}]\n# The key is read from {}.\n", key_variables[0]);
    if base_url.is_none() || !preset.needs_key {
        let usual =
            base_url.as_ref().map_or("https://my-resource.openai.azure.com", |url| url.as_str());
        let address =
            ask("Address", usual, |answer| http_address(answer).map(|_| Value::from(answer)))?;
        table += &format!("base_url = {address}\n");
    }
    Ok((format!("{name}/{model}"), table))
}

/// Private, since a key may be added to it later.
fn save(path: &Path, text: &str) -> Result<()> {
    if let Some(folder) =
        path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.exists())
    {
        damda_store::create_private_dir(folder)?;
    }
    if path.is_file() {
        let spare = (1..)
            .map(|count| path.with_added_extension(format!("old{count}")))
            .find(|spare| !spare.exists());
        let spare = spare.context("there is no free name for the old file")?;
        std::fs::rename(path, &spare)?;
        terminal::note(&format!("The old file is now {}.", spare.display()));
    }
    damda_store::create_private_file(path)?;
    Ok(std::fs::write(path, text)?)
}
