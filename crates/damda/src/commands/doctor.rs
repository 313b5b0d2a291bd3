//! `damda doctor`: real checks, each with its remedy.

use anyhow::Result;
use damda_media::MediaError;
use serde_json::json;

use crate::cli::Area;
use crate::terminal;
use crate::wiring::Setup;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ok,
    /// Something optional is absent or turned off.
    Missing,
    Failed,
}

struct Line {
    name: &'static str,
    state: State,
    detail: String,
}

/// Gives whether nothing failed.
pub async fn run(setup: &Setup, area: Option<Area>, as_json: bool) -> Result<bool> {
    let mut lines = Vec::new();
    if area.is_none_or(|area| area == Area::Multimodal) {
        lines.extend(multimodal(setup).await?);
    }
    for Line { name, state, detail } in &lines {
        let state = match state {
            State::Ok => "ok",
            State::Missing => "unavailable",
            State::Failed => "failed",
        };
        if as_json {
            terminal::line(json!({"check": name, "state": state, "detail": detail}))?;
        } else {
            terminal::line(format!("{:19} {state}: {detail}", format!("{name}:")))?;
        }
    }
    Ok(lines.iter().all(|line| line.state != State::Failed))
}

async fn multimodal(setup: &Setup) -> Result<Vec<Line>> {
    // A check should not start a download of hundreds of megabytes.
    let speech = setup.speech_model();
    let has_speech = setup.embedded.has_speech(speech);
    let media = if has_speech { setup.media()? } else { setup.media_without_models()? };
    let lines = media.check().await.into_iter().map(|check| {
        let (state, detail) = match check.outcome {
            Ok(detail) => (State::Ok, detail),
            Err(MediaError::Model(_)) if !has_speech => {
                (State::Missing, format!("local/{speech} is not downloaded yet; `damda models pull` or the first recording does that"))
            }
            Err(error @ (MediaError::NeedsFfmpeg(_) | MediaError::Disabled)) => (State::Missing, error.to_string()),
            Err(error) => (State::Failed, error.to_string()),
        };
        Line { name: check.name, state, detail }
    });
    Ok(lines.collect())
}
