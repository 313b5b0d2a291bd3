//! Text to speech.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use damda_core::{Limits, wav};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Parameters, making, parameters};
use crate::body::Received;
use crate::caller::{Caller, EndUser};
use crate::catalog;
use crate::error::{ApiError, Result};
use crate::question::Mode;
use crate::run::Running;
use crate::state::App;

/// OpenAI's limit.
const MAX_CHARS: usize = 4096;
const PCM_RATE: u32 = 24_000;

/// `speed` and `instructions` are passed on if the model takes them, and else named in the header
/// `X-Damda-Notes`.
#[derive(Deserialize, ToSchema)]
pub(crate) struct SpeechRequest {
    /// Left out or `default`, the configured `speech_model`.
    model: Option<String>,
    #[schema(max_length = 4096)]
    input: String,
    /// Left out, the configured `speech_voice`.
    voice: Option<Voice>,
    response_format: Option<SoundForm>,
    user: Option<String>,
    #[serde(flatten)]
    #[schema(ignore)]
    others: Parameters,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a voice's name, or an object with its `id`")]
enum Voice {
    Name(String),
    Custom { id: String },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum SoundForm {
    Mp3,
    Opus,
    Aac,
    Flac,
    Wav,
    Pcm,
}

/// Speak a text
#[utoipa::path(post, path = "/v1/audio/speech", tag = "OpenAI", params(EndUser), request_body = SpeechRequest,
    responses((status = 200, description = "The sound", content(("audio/*")))),
)]
pub(crate) async fn speak(
    State(app): State<App>,
    mut caller: Caller,
    Received { value: request, retry_key, permit }: Received<SpeechRequest>,
) -> Result<Response> {
    caller.name_user(request.user.as_deref().filter(|user| !user.is_empty()))?;
    if request.input.chars().nth(MAX_CHARS).is_some() {
        return Err(ApiError::invalid(
            "input",
            format!("at most {MAX_CHARS} characters are spoken; send it in parts"),
        ));
    }
    let form = request.response_format.unwrap_or(SoundForm::Mp3);
    let (asked, wanted) = match form {
        SoundForm::Mp3 => (form, "audio/mpeg"),
        SoundForm::Opus => (form, "audio/ogg"),
        SoundForm::Aac => (form, "audio/aac"),
        SoundForm::Flac => (form, "audio/flac"),
        // Bare samples could not be checked.
        SoundForm::Wav | SoundForm::Pcm => (SoundForm::Wav, "audio/wav"),
    };
    let mut others = parameters(request.others)?;
    others.insert("response_format".into(), json!(asked));
    others.extend(request.voice.map(|voice| ("voice".into(), json!(voice))));
    let speaker =
        app.catalog.speaker(catalog::named(&request.model)).map_err(ApiError::no_model)?;
    let stand_in = catalog::stand_in(&request.model, &speaker.profile().name);
    let mut question = making(&caller, speaker, &request.input, others);
    question.channel.audio = Some(Limits::of(&[wanted]));
    question.retry_key = retry_key;
    let answer = Running::start(&app, &caller, question, Mode::Stateless, false, permit)
        .await?
        .answer()
        .await?;

    let unfit = |problem: &str| {
        let message = format!("the model's sound cannot be given as {}: {problem}", json!(form));
        ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "unsupported_format", message)
    };
    let made = answer.files.first().ok_or_else(|| unfit("there is none"))?;
    made.fitted.as_ref().map_err(|error| unfit(&error.to_string()))?;
    let (source, mime, _) = made.file();
    let (mime, bytes) = match form {
        SoundForm::Pcm => {
            let samples = wav::pcm(&source.bytes()?, PCM_RATE);
            (
                "audio/pcm",
                samples.ok_or_else(|| unfit("it is not 24 kHz, mono and 16-bit; ask for wav"))?,
            )
        }
        _ => (mime, source.bytes()?),
    };
    let mut response = ([(CONTENT_TYPE, mime)], bytes).into_response();
    let notes: Vec<_> = answer.report.notes.into_iter().chain(stand_in).collect();
    let notes = notes.join("; ").replace(|c: char| !(' '..='~').contains(&c), "?");
    if let Some(notes) = HeaderValue::try_from(notes).ok().filter(|notes| !notes.is_empty()) {
        response.headers_mut().insert("x-damda-notes", notes);
    }
    Ok(response)
}
