//! Checks the installation by converting samples.

use damda_core::{Accepts, Audience, Limits};

use crate::decode::Job;
use crate::error::Result;
use crate::{Cache, FittedPart, Format, Input, Media, MediaError, Settings, image};

/// "What is the total on this receipt?", as Ogg/Opus.
const SPOKEN: &[u8] = include_bytes!("spoken_sample.ogg");

const PRINTED: &str = "Total 23.40";

/// The outcome of one check.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Check {
    /// What was checked, such as `Images`.
    pub name: &'static str,
    /// What provides it, or why it does not work.
    pub outcome: Result<String>,
}

impl Media {
    /// Converts a sample picture, sound and video, has the speech model transcribe a sentence, and
    /// has the OCR model read a line.
    ///
    /// It takes the pipeline because it runs it with default limits and without the cache.
    pub async fn check(mut self) -> Vec<Check> {
        let enabled = self.resources.settings.enabled;
        let language = std::mem::take(&mut self.resources.settings.audio.stt_language);
        self.resources.settings =
            Settings { enabled, ocr: self.resources.settings.ocr, ..Settings::default() };
        self.resources.cache = Cache::in_memory(0);
        let version = match &self.resources.ffmpeg {
            Some(ffmpeg) => ffmpeg.version().await.map(|version| format!("FFmpeg {version}")),
            None => Err(MediaError::NeedsFfmpeg("video".into())),
        };
        let extras = |formats: &str| match &version {
            Ok(version) => format!("{formats} by {version}"),
            Err(_) => format!("FFmpeg is missing, so no {formats}"),
        };
        let images = self.check_images().await.map(|()| {
            format!("built in (JPEG, PNG, WebP, GIF, BMP, TIFF, SVG, HEIC); {}", extras("AVIF"))
        });
        let sound = self.check_sound().await.map(|()| {
            format!(
                "built in (Opus, MP3, WAV, AAC, FLAC, Vorbis); {}",
                extras("AMR or compression")
            )
        });
        let video = self.check_video().await.and(version.clone());
        let speech =
            self.check_speech(Some(language.as_str()).filter(|&language| language != "auto")).await;
        let checks = [
            ("Images", images),
            ("Audio transcoding", sound),
            ("Video processing", video),
            ("STT provider", speech),
            ("OCR", self.check_ocr().await),
            ("Sandbox", self.check_sandbox().await),
        ];
        let unless_off = |outcome| if enabled { outcome } else { Err(MediaError::Disabled) };
        checks
            .into_iter()
            .map(|(name, outcome)| Check { name, outcome: unless_off(outcome) })
            .collect()
    }

    /// Fits `input` to a receiver that takes only `format`, and gives the first file.
    async fn convert(&self, input: &Input, format: Format, audience: Audience) -> Result<Input> {
        let mut accepts = Accepts::default();
        accepts.audience = audience;
        let mut limits = Limits::of(&[format.mime()]);
        limits.max_side = Some(48);
        *accepts.limits_mut(format.kind()) = Some(limits);
        for part in self.fit(input, &accepts).await?.parts {
            if let FittedPart::File { source, .. } = part {
                let output = Input::new(String::new(), source);
                if self.detect(&output).await? == format {
                    return Ok(output);
                }
            }
        }
        Err(MediaError::Decoder(format!("gave no {format}")))
    }

    async fn check_sandbox(&self) -> Result<String> {
        let decoders = &self.resources.decoders;
        let mut gap = match decoders.workers {
            Some(_) => decoders.run(Job::Confinement).await?,
            None => Some("decoders run in this process".to_owned()),
        };
        if let Some(ffmpeg) = &self.resources.ffmpeg
            && !ffmpeg.starts_confined().await
        {
            gap.get_or_insert(
                "this FFmpeg does not start in one, and runs without; install the system's own \
                 package or a static build"
                    .into(),
            );
        }
        let confined = "decoders reach only their input and their output, and no network";
        gap.map_or(Ok(confined.into()), |gap| Err(MediaError::NoSandbox(gap)))
    }

    async fn check_images(&self) -> Result<()> {
        let jpeg = self
            .convert(&Input::from_bytes("", image::sample()?), Format::Jpeg, Audience::Model)
            .await?;
        self.convert(&jpeg, Format::Png, Audience::Model).await.map(drop)
    }

    async fn check_sound(&self) -> Result<()> {
        let sample =
            self.convert(&Input::from_bytes("", SPOKEN), Format::Wav, Audience::Channel).await?;
        if self.resources.ffmpeg.is_some() {
            self.convert(&sample, Format::Ogg, Audience::Channel).await?;
        }
        Ok(())
    }

    async fn check_video(&self) -> Result<()> {
        let sample = self.resources.ffmpeg(Format::Mp4)?.sample_video().await?;
        self.convert(&Input::new(String::new(), sample), Format::Jpeg, Audience::Model)
            .await
            .map(drop)
    }

    async fn check_ocr(&self) -> Result<String> {
        let name = self.resources.recognizer()?.name().await;
        let drawing = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="320" height="96">
            <text x="24" y="60" font-size="36" font-family="sans-serif">{PRINTED}</text></svg>"#
        );
        let pages = self.text(&Input::from_bytes("sample.svg", drawing.into_bytes())).await?.pages;
        let read: String = pages.iter().map(|page| page.text()).collect();
        if !read.split_whitespace().eq(PRINTED.split(' ')) {
            return Err(MediaError::Model(format!("{name} read \"{read}\" for \"{PRINTED}\"")));
        }
        Ok(format!("{name}, which read \"{PRINTED}\""))
    }

    async fn check_speech(&self, language: Option<&str>) -> Result<String> {
        let transcriber =
            self.resources.transcriber.as_deref().filter(|_| self.resources.settings.enabled);
        let transcriber =
            transcriber.ok_or_else(|| MediaError::Model("there is no speech model".into()))?;
        let spoken = Input::from_bytes("sample.ogg", SPOKEN);
        let sound = self.resources.decoders.sound(Format::Ogg, spoken.source(), 10).await?;
        let (_, samples) = sound.pieces(10)?.read()?.unwrap_or_default();
        match transcriber.transcribe(samples, language).await? {
            heard if heard.is_empty() => Err(MediaError::Model(format!(
                "{} heard nothing in a spoken sample",
                transcriber.name()
            ))),
            heard => Ok(format!("{}, which heard \"{heard}\"", transcriber.name())),
        }
    }
}
