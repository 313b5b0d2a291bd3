//! `damda media fit`: the media pipeline alone.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use damda_core::Audience;
use damda_media::{Cache, Fitted, FittedPart, Format};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::cli::Fit;
use crate::terminal::{self, write_new};
use crate::wiring::Setup;

/// No conversation holds these files, so nothing else would ever delete what was made of them.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// Gives whether every file was fitted.
pub async fn run(setup: &Setup, arguments: Fit) -> Result<bool> {
    let accepts = setup.target(&arguments.target)?;
    let cache = Cache::in_folder(setup.folders.cache.join("fit"));
    if let Err(error) = cache.forget_older_than(KEPT_FOR) {
        terminal::note(&format!(
            "note: old results in {} could not be deleted: {error}",
            setup.folders.cache.display()
        ));
    }
    let chat = setup.model_name(None)?;
    let media = setup.media(&chat)?.with_cache(cache);
    let cannot_see = accepts.audience == Audience::Model && accepts.image.is_none();
    let describer = if cannot_see {
        damda_engine::VisionModel::of(&setup.all_models(&chat)?).await.map(std::sync::Arc::new)
    } else {
        None
    };
    std::fs::create_dir_all(&arguments.out)
        .with_context(|| format!("cannot create {}", arguments.out.display()))?;

    let fit_one = async |place: &PathBuf| -> Result<Value> {
        let attachment = setup.attachment(place).await;
        let fitted = media
            .fit_with(
                &attachment.input?,
                &accepts,
                describer.as_deref().map(|model| model as &dyn damda_core::Describer),
            )
            .await?;
        save(&fitted, &attachment.name, &arguments.out)
            .with_context(|| format!("cannot write to {}", arguments.out.display()))
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut outcomes = stream::iter(&arguments.files)
        .map(async |place| (place, fit_one(place).await))
        .buffered(cores);
    let mut all_fitted = true;
    while let Some((place, outcome)) = outcomes.next().await {
        all_fitted &= outcome.is_ok();
        let file = place.to_string_lossy();
        match outcome {
            Ok(row) if arguments.json => terminal::line(json!({
                "file": file,
                "detected": row["detected"],
                "parts": row["parts"],
                "notes": row["notes"],
            }))?,
            Ok(row) => terminal::line(describe(&file, &row))?,
            Err(error) if arguments.json => {
                terminal::line(json!({"file": file, "error": format!("{error:#}")}))?
            }
            Err(error) => terminal::note(&format!("error: {file}: {error:#}")),
        }
    }
    Ok(all_fitted)
}

fn save(fitted: &Fitted, name: &str, folder: &Path) -> io::Result<Value> {
    let files = fitted.parts.iter().filter(|part| matches!(part, FittedPart::File { .. })).count();
    // A name from a URL is a stranger's text.
    let name = name.replace(|c: char| c.is_control() || "/\\:".contains(c), "_");
    let (stem, own_extension) =
        name.trim_start_matches('.').rsplit_once('.').unwrap_or((name.trim_start_matches('.'), ""));
    let stem = if stem.is_empty() { "file" } else { &stem[..stem.floor_char_boundary(150)] };
    let mut parts = Vec::new();
    let mut number = 0;
    for part in &fitted.parts {
        match part {
            FittedPart::Text { text, .. } => parts.push(json!({"type": "text", "text": text})),
            FittedPart::File { kind, format, source, .. } => {
                number += 1;
                let stem = if files > 1 { format!("{stem}-{number:03}") } else { stem.to_owned() };
                // Source code and unknown files are known by their own extension alone.
                let is_general = matches!(
                    format,
                    Format::Text | Format::Unknown | Format::Zip | Format::OldOffice
                );
                let extension = if is_general && (1..=16).contains(&own_extension.len()) {
                    own_extension
                } else {
                    format.extension()
                };
                let path = write_new(source, folder, &stem, extension)?;
                parts.push(json!({
                    "type": kind.as_str(),
                    "mime": format.mime(),
                    "path": path.to_string_lossy(),
                }));
            }
            _ => {}
        }
    }
    let mut notes: Vec<&str> = fitted.notes.iter().map(|note| note.text.as_str()).collect();
    notes.extend(fitted.cached.then_some("reused from the cache; nothing was decoded"));
    Ok(json!({"detected": fitted.detected.mime(), "parts": parts, "notes": notes}))
}

fn describe(file: &str, row: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let items = |name: &str| row[name].as_array().into_iter().flatten();
    let mut lines = vec![format!("{file} ({})", text(&row["detected"]))];
    lines.extend(items("parts").map(|part| {
        let body = if part["type"] == "text" { &part["text"] } else { &part["path"] };
        format!("  {}: {}", text(&part["type"]), text(body).replace('\n', "\n    "))
    }));
    lines.extend(items("notes").map(|note| format!("  note: {}", text(note))));
    lines.join("\n")
}
