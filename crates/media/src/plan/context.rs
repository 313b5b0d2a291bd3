//! What a plan depends on: the file, its receiver, the settings and the models at hand.

use damda_core::{Accepts, Audience, Kind, Limits};

use crate::{Format, Settings};

/// Each description is a call to a model, so a long scan or video gets only some.
const MAX_DESCRIBED: u32 = 8;

/// Everything that a plan depends on, besides the file's facts.
pub(crate) struct PlanContext<'a> {
    pub(crate) format: Format,
    pub(crate) bytes: u64,
    pub(crate) accepts: &'a Accepts,
    pub(crate) settings: &'a Settings,
    /// What the describer takes, if there is one.
    pub(crate) describer: Option<Limits>,
    pub(crate) has_ffmpeg: bool,
    pub(crate) has_ocr: bool,
}

impl PlanContext<'_> {
    pub(super) fn for_channel(&self) -> bool {
        self.accepts.audience == Audience::Channel
    }

    /// Whether pictures reach the receiver only as descriptions.
    pub(crate) fn describes(&self) -> bool {
        !self.for_channel() && self.limits(Kind::Image).is_none()
    }

    /// Whether the receiver is given this file's OCR text.
    pub(crate) fn uses_ocr(&self) -> bool {
        self.has_ocr
            && !self.for_channel()
            && (self.format.kind() == Kind::Image || self.may_hold_figures())
            && self.accepts.ocr.unwrap_or_else(|| self.describes())
    }

    fn may_hold_figures(&self) -> bool {
        self.format.kind() == Kind::Document && !self.format.is_text()
    }

    /// The receiver's limits on one kind, tightened by its limit on a whole request.
    pub(super) fn limits(&self, kind: Kind) -> Option<Limits> {
        let mut limits =
            self.accepts.limits(kind).filter(|limits| limits.max_count != Some(0))?.clone();
        limits.max_bytes =
            Some(limits.byte_limit().min(self.accepts.max_request_bytes.unwrap_or(u64::MAX)));
        Some(limits)
    }

    /// The image limits of the describer if pictures are described, and otherwise of the receiver.
    pub(super) fn image_limits(&self) -> Option<Limits> {
        if self.describes() {
            let mut limits = self.describer.clone()?;
            limits.max_count = Some(MAX_DESCRIBED);
            return Some(limits);
        }
        self.limits(Kind::Image)
    }
}
