//! How much of a model's request files may take.

use damda_core::{Accepts, Content, ModelProfile};

/// The files that a request still has room for.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    images: u32,
    /// Sound, video and PDFs together, by the tightest of their limits.
    others: u32,
    bytes: u64,
}

impl Allowance {
    /// Pictures may fill half of the prompt.
    pub(crate) fn new(profile: &ModelProfile) -> Self {
        let accepts = &profile.accepts;
        let affordable = (profile.prompt_tokens() / 2 / profile.image_tokens.max(1)).max(1);
        let images = accepts
            .image
            .as_ref()
            .map_or(0, |limits| limits.max_count.unwrap_or(u32::MAX).min(affordable));
        let others = [&accepts.audio, &accepts.video, &accepts.document]
            .into_iter()
            .filter_map(|limits| limits.as_ref()?.max_count)
            .min();
        Self {
            images,
            others: others.unwrap_or(u32::MAX),
            bytes: accepts.max_request_bytes.unwrap_or(u64::MAX),
        }
    }

    pub(crate) fn has_room_for_image(&self) -> bool {
        self.images > 0
    }

    pub(crate) fn images(&self) -> u32 {
        self.images
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    /// What is left after the files in `contents`, if they all fit.
    pub(crate) fn after(mut self, contents: &[Content]) -> Option<Self> {
        for content in contents {
            let (count, data) = match content {
                Content::Image { data, .. } => (&mut self.images, data),
                Content::File { data, .. } => (&mut self.others, data),
                _ => continue,
            };
            *count = count.checked_sub(1)?;
            self.bytes = self.bytes.checked_sub(data.len() as u64)?;
        }
        Some(self)
    }
}

/// The limits on each of a message's `count` attachments. They depend on that message alone, so
/// that its fitted copies stay the same from turn to turn and are made once. Without `as_files`,
/// only text is allowed.
pub(crate) fn limits_for_each(profile: &ModelProfile, count: usize, as_files: bool) -> Accepts {
    let mut accepts = profile.accepts.clone();
    let count = count.max(1) as u32;
    let text = accepts.max_text_tokens.unwrap_or(u32::MAX).min(profile.prompt_tokens() * 2 / 5);
    accepts.max_text_tokens = Some(text / count);
    accepts.max_request_bytes = accepts.max_request_bytes.map(|bytes| bytes / u64::from(count));
    accepts.image = accepts.image.filter(|_| as_files).map(|mut limits| {
        limits.max_count = Some((Allowance::new(profile).images / count).max(1));
        limits
    });
    if !as_files {
        // A model that sees does not wait for OCR, even for a picture that it has no room for.
        accepts.ocr.get_or_insert(profile.accepts.image.is_none());
        accepts.audio = None;
        accepts.video = None;
        accepts.document = None;
    }
    accepts
}
