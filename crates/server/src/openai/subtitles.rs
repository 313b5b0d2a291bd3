//! A transcript with its times: as SubRip, as WebVTT, and as the fields of `verbose_json`.

use damda_media::{Segment, Transcript};
use serde::Serialize;
use utoipa::ToSchema;

/// What `verbose_json` has besides the text.
#[derive(Serialize, ToSchema)]
#[schema(as = TranscriptionDetails)]
pub(super) struct Details {
    task: &'static str,
    /// The language that was asked for, or `unknown`.
    language: String,
    /// The recording's length in seconds.
    duration: f64,
    segments: Vec<TimedText>,
}

/// OpenAI's SDKs require the last five fields. No speech model here reports them, so they are 0.
#[derive(Default, Serialize, ToSchema)]
struct TimedText {
    id: usize,
    seek: u32,
    start: f64,
    end: f64,
    text: String,
    tokens: Vec<u32>,
    temperature: f64,
    avg_logprob: f64,
    compression_ratio: f64,
    no_speech_prob: f64,
}

impl Details {
    pub(super) fn new(transcript: &Transcript, language: &str) -> Self {
        let segments = transcript.segments.iter().enumerate().map(|(id, segment)| TimedText {
            id,
            start: segment.start_secs,
            end: segment.end_secs,
            text: segment.text.clone(),
            ..TimedText::default()
        });
        let language = if language == "auto" { "unknown" } else { language }.to_owned();
        Self {
            task: "transcribe",
            language,
            duration: transcript.secs,
            segments: segments.collect(),
        }
    }
}

pub(super) fn srt(segments: &[Segment]) -> String {
    let cues = (1..).zip(segments).map(|(number, segment)| {
        // SubRip has no escapes, and players take angle brackets and braces for formatting.
        let text = one_line(segment).replace('<', "‹").replace('>', "›").replace("{\\", "(\\");
        format!("{number}\n{}\n{text}\n\n", span(segment, ','))
    });
    cues.collect()
}

pub(super) fn vtt(segments: &[Segment]) -> String {
    let cues = segments.iter().map(|segment| {
        let text =
            one_line(segment).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        format!("{}\n{text}\n\n", span(segment, '.'))
    });
    format!("WEBVTT\n\n{}", cues.collect::<String>())
}

/// A blank line would end the cue.
fn one_line(segment: &Segment) -> String {
    segment.text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn span(segment: &Segment, decimal_mark: char) -> String {
    let time = |secs: f64| {
        let millis = (secs * 1000.0).round() as u64;
        let secs = millis / 1000;
        format!(
            "{:02}:{:02}:{:02}{decimal_mark}{:03}",
            secs / 3600,
            secs / 60 % 60,
            secs % 60,
            millis % 1000
        )
    };
    format!("{} --> {}", time(segment.start_secs), time(segment.end_secs))
}
