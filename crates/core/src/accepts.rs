//! What a model or a channel takes.

use serde::{Deserialize, Serialize};

/// The four kinds of attachment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// Pictures.
    Image,
    /// Sound.
    Audio,
    /// Moving pictures.
    Video,
    /// PDF, office and text files, and for a channel any other file.
    Document,
}

impl Kind {
    /// The kind in lowercase, as in JSON output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Image => "image",
            Self::Audio => "audio",
            Self::Video => "video",
            Self::Document => "document",
        }
    }
}

/// Who receives a file, which decides what happens to one that they cannot take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Audience {
    /// A model needs the meaning: speech becomes a transcript, and a video frames.
    #[default]
    Model,
    /// A person needs the thing itself: it is converted or compressed, never turned into text.
    Channel,
}

/// The formats and sizes that a model or a channel takes. A kind that is `None` is not taken.
///
/// The default is a model that reads only text.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Accepts {
    /// Who receives the files.
    pub audience: Audience,
    /// Limits on pictures.
    pub image: Option<Limits>,
    /// Limits on sound.
    pub audio: Option<Limits>,
    /// Limits on video.
    pub video: Option<Limits>,
    /// Limits on documents sent as files.
    pub document: Option<Limits>,
    /// The most tokens of text that one attachment may become.
    pub max_text_tokens: Option<u32>,
    /// The most bytes of files in one request or message, before any base64.
    pub max_request_bytes: Option<u64>,
    /// Whether a model is given the text of pictures and scanned pages, by OCR. With `None`, it is
    /// if it cannot see.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ocr: Option<bool>,
}

/// The limits on one kind of file. `None` means that there is none.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// Media types, the preferred one first; `*/*` stands for any.
    pub formats: Vec<String>,
    /// Bytes in one file.
    pub max_bytes: Option<u64>,
    /// Bytes in one file once it is written as base64.
    pub max_base64_bytes: Option<u64>,
    /// Pixels along the longer side.
    pub max_side: Option<u32>,
    /// Pixels in all.
    pub max_pixels: Option<u64>,
    /// The longer side divided by the shorter.
    pub max_aspect_ratio: Option<u32>,
    /// Length of sound or video.
    pub max_duration_secs: Option<u32>,
    /// Sound channels.
    pub max_channels: Option<u32>,
    /// Pages in one document.
    pub max_pages: Option<u32>,
    /// Files of this kind in one request.
    pub max_count: Option<u32>,
}

impl Accepts {
    /// The limits on one kind, if it is taken at all.
    pub fn limits(&self, kind: Kind) -> Option<&Limits> {
        match kind {
            Kind::Image => self.image.as_ref(),
            Kind::Audio => self.audio.as_ref(),
            Kind::Video => self.video.as_ref(),
            Kind::Document => self.document.as_ref(),
        }
    }

    /// The place of one kind's limits, for changing them.
    pub fn limits_mut(&mut self, kind: Kind) -> &mut Option<Limits> {
        match kind {
            Kind::Image => &mut self.image,
            Kind::Audio => &mut self.audio,
            Kind::Video => &mut self.video,
            Kind::Document => &mut self.document,
        }
    }

    /// Replaces each limit that `changes` states, and keeps the others.
    pub fn overlay(&mut self, changes: &Accepts) {
        for kind in [Kind::Image, Kind::Audio, Kind::Video, Kind::Document] {
            if let Some(changed) = changes.limits(kind) {
                self.limits_mut(kind).get_or_insert_default().overlay(changed);
            }
        }
        self.max_text_tokens = changes.max_text_tokens.or(self.max_text_tokens);
        self.max_request_bytes = changes.max_request_bytes.or(self.max_request_bytes);
        self.ocr = changes.ocr.or(self.ocr);
    }
}

impl Limits {
    /// Takes these media types, at any size.
    pub fn of(formats: &[&str]) -> Self {
        Self { formats: formats.iter().map(|&mime| mime.to_owned()).collect(), ..Self::default() }
    }

    /// Whether the media type is taken.
    pub fn takes(&self, mime: &str) -> bool {
        self.formats.iter().any(|format| format.eq_ignore_ascii_case(mime) || format == "*/*")
    }

    /// The most raw bytes that meet both byte limits.
    pub fn byte_limit(&self) -> u64 {
        let under_base64 = self.max_base64_bytes.map_or(u64::MAX, |encoded| encoded / 4 * 3);
        self.max_bytes.unwrap_or(u64::MAX).min(under_base64)
    }

    fn overlay(&mut self, changes: &Limits) {
        if !changes.formats.is_empty() {
            self.formats.clone_from(&changes.formats);
        }
        // The two byte limits say one thing in two ways, so a new one replaces both.
        if changes.max_bytes.is_some() || changes.max_base64_bytes.is_some() {
            self.max_bytes = changes.max_bytes;
            self.max_base64_bytes = changes.max_base64_bytes;
        }
        self.max_side = changes.max_side.or(self.max_side);
        self.max_pixels = changes.max_pixels.or(self.max_pixels);
        self.max_aspect_ratio = changes.max_aspect_ratio.or(self.max_aspect_ratio);
        self.max_duration_secs = changes.max_duration_secs.or(self.max_duration_secs);
        self.max_channels = changes.max_channels.or(self.max_channels);
        self.max_pages = changes.max_pages.or(self.max_pages);
        self.max_count = changes.max_count.or(self.max_count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base64_limit_leaves_three_quarters() {
        let limits = Limits { max_base64_bytes: Some(5_000_000), ..Limits::default() };
        assert_eq!(limits.byte_limit(), 3_750_000);
    }

    #[test]
    fn an_overlay_keeps_what_it_does_not_state() {
        let image = Limits {
            max_side: Some(1568),
            max_base64_bytes: Some(400),
            ..Limits::of(&["image/png"])
        };
        let mut accepts = Accepts { image: Some(image), ..Accepts::default() };
        let raised = Limits { max_bytes: Some(900), ..Limits::default() };
        accepts.overlay(&Accepts { image: Some(raised), ..Accepts::default() });
        let image = accepts.image.unwrap();
        assert_eq!((image.max_side, image.byte_limit()), (Some(1568), 900));
        assert!(image.takes("image/png") && accepts.audio.is_none());
    }
}
