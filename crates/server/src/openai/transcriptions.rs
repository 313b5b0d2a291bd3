//! Speech to text.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use async_trait::async_trait;
use axum::extract::{Request, State};
use axum::http::header::X_CONTENT_TYPE_OPTIONS;
use axum::response::{IntoResponse, Response, Sse};
use damda_core::{Kind, ModelError, SPEECH_SAMPLE_RATE, Transcriber, Usage, tokens};
use damda_engine::{Attachment, AttachmentReport, Report, tokens_of_speech};
use damda_media::{MediaError, Timing};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::left_out;
use super::subtitles::{self, Details};
use crate::api::turn::Upload;
use crate::body::{Form, Received};
use crate::caller::{Caller, EndUser};
use crate::catalog;
use crate::error::{ApiError, Result};
use crate::json::Json;
use crate::run::json_event;
use crate::state::App;

/// Any other field is named in the report.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct TranscriptionForm {
    /// Sound or video.
    file: Upload,
    /// Left out, `default` or `whisper-1`, the configured one.
    model: Option<String>,
    /// An ISO 639-1 code.
    language: Option<String>,
    /// `json`, `text`, `verbose_json`, `srt` or `vtt`.
    response_format: Option<String>,
    /// Gives the text as one event, and then its end.
    stream: Option<bool>,
    user: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Transcription {
    text: String,
    /// Only with `verbose_json`.
    #[serde(flatten)]
    details: Option<Details>,
    damda: Report,
}

/// Keeps a model's failure, of which the media pipeline keeps only the words.
/// It also adds up the model's calls.
struct Watched {
    model: Arc<dyn Transcriber>,
    failure: OnceLock<ModelError>,
    usage: Mutex<Usage>,
}

#[async_trait]
impl Transcriber for Watched {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn max_secs(&self) -> u32 {
        self.model.max_secs()
    }

    async fn transcribe(
        &self,
        samples: Vec<f32>,
        language: Option<&str>,
    ) -> Result<String, ModelError> {
        let read = tokens_of_speech(samples.len());
        let heard = self.model.transcribe(samples, language).await;
        let text = heard.map_err(|error| self.failure.get_or_init(|| error).clone())?;
        let mut usage = self.usage.lock().unwrap_or_else(PoisonError::into_inner);
        *usage = Usage::new(
            usage.prompt_tokens + read,
            usage.completion_tokens + tokens::estimate(&text),
            0,
        );
        Ok(text)
    }
}

fn unreadable(error: MediaError) -> ApiError {
    ApiError::invalid("file", error)
}

/// Write down the speech in a recording
#[utoipa::path(post, path = "/v1/audio/transcriptions", tag = "OpenAI", params(EndUser),
    request_body(content = TranscriptionForm, content_type = "multipart/form-data"),
    responses((status = 200, description = "The words", content(
        (Transcription = "application/json"),
        (String = "text/plain"),
        ("text/event-stream"),
    ))),
)]
pub(crate) async fn transcribe(
    State(app): State<App>,
    mut caller: Caller,
    request: Request,
) -> Result<Response> {
    let Received { value: mut form, permit: _permit, .. } = Form::receive(&app, request).await?;
    caller.name_user(form.take("user").as_deref())?;
    let model = form.take("model");
    let streams = form.take_flag("stream")? == Some(true);
    let format = form.take("response_format").unwrap_or_else(|| "json".into());
    let timing = match format.as_str() {
        "json" | "text" => Timing::Minutes,
        "verbose_json" | "srt" | "vtt" => Timing::Subtitles,
        _ => {
            return Err(ApiError::invalid(
                "response_format",
                "ask for json, text, verbose_json, srt or vtt",
            ));
        }
    };
    let mut settings = app.engine.attachments().media().settings().clone();
    if let Some(language) = form.take("language").or_else(|| form.take("languages[]")) {
        let code = language.trim().split(['-', '_']).next().unwrap_or_default().to_lowercase();
        if code != "auto"
            && (code.len() != 2 || !code.bytes().all(|letter| letter.is_ascii_lowercase()))
        {
            return Err(ApiError::invalid("language", "give a code of two letters, such as ko"));
        }
        settings.audio.stt_language = code;
    }
    let Ok([Attachment { name, input }]) = <[_; 1]>::try_from(form.files) else {
        return Err(ApiError::invalid("file", "send one"));
    };
    let found = app.catalog.transcriber(catalog::named(&model)).map_err(ApiError::no_model)?;
    let transcriber =
        Arc::new(Watched { model: found, failure: OnceLock::new(), usage: Mutex::default() });

    let _slot = app.turn_slot(&caller.owner).await?;
    let media = app
        .engine
        .attachments()
        .stateless_media()
        .clone()
        .with_settings(settings)
        .with_transcriber(transcriber.clone());
    let input = input.map_err(unreadable)?.with_owner(app.engine.owner(&caller.owner).await?);
    let detected = media.detect(&input).await.map_err(unreadable)?;
    if !matches!(detected.kind(), Kind::Audio | Kind::Video) {
        return Err(ApiError::invalid("file", format!("it is {detected}, not sound or video")));
    }
    let longest = tokens_of_speech(
        media.settings().audio.max_duration_secs as usize * SPEECH_SAMPLE_RATE as usize,
    );
    let most = Usage::new(longest, longest, 0);
    let charge = app.charge(&caller, "transcription", transcriber.name(), most).await?;
    let transcript = Box::pin(media.transcript(&input, timing)).await;
    let usage = *transcriber.usage.lock().unwrap_or_else(PoisonError::into_inner);
    charge.record((usage.total_tokens > 0).then_some(usage)).await;
    transcriber.failure.get().cloned().map_or(Ok(()), Err)?;
    let transcript = transcript.map_err(unreadable)?;
    let texts = transcript.segments.iter().map(|segment| segment.text.as_str());
    let text = texts.collect::<Vec<_>>().join(" ");

    let mut report = app.report_of(transcriber.name(), usage);
    let actions = transcript.notes.iter().map(ToString::to_string).collect();
    report.attachments.push(AttachmentReport {
        name,
        detected: Some(detected.mime().into()),
        actions,
        error: None,
    });
    report.notes.extend(catalog::stand_in(&model, transcriber.name()));
    report.notes.extend(form.fields.keys().map(|name| left_out(name)));
    Ok(if streams {
        let events = [
            json!({"type": "transcript.text.delta", "delta": text}),
            json!({"type": "transcript.text.done", "text": text, "damda": report}),
        ];
        let events = events.map(|data| Ok::<_, Infallible>(json_event(None, &data)));
        Sse::new(futures_util::stream::iter(events)).into_response()
    } else {
        let plain = |text: String| ([(X_CONTENT_TYPE_OPTIONS, "nosniff")], text).into_response();
        match format.as_str() {
            "text" => plain(text),
            "srt" => plain(subtitles::srt(&transcript.segments)),
            "vtt" => plain(subtitles::vtt(&transcript.segments)),
            _ => {
                let language = &media.settings().audio.stt_language;
                let details =
                    (timing == Timing::Subtitles).then(|| Details::new(&transcript, language));
                Json(Transcription { text, details, damda: report }).into_response()
            }
        }
    })
}
