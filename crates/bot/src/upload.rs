//! A stored file in the form that its network takes.

use bytes::Bytes;
use damda_core::channel::Upload;
use damda_core::{Accepts, Kind, Limits, MediaRef, OwnerId};
use damda_media::{FittedPart, Input};

use crate::runner::ChannelRunner;

const COVER_SIDE: u32 = 640;

impl ChannelRunner {
    /// `None` if no form of the file meets the network's limits.
    pub(crate) async fn fitted(&self, owner: &OwnerId, media: &MediaRef) -> Option<Upload> {
        let attachments = self.context.engine.attachments();
        let original = attachments.original(owner, media).await.ok()?;
        let mut accepts = self.rules.accepts.clone();
        let most = self.channel.max_upload_bytes().await;
        for kind in [Kind::Image, Kind::Audio, Kind::Video, Kind::Document] {
            if let Some((limits, most)) = accepts.limits_mut(kind).as_mut().zip(most) {
                limits.max_bytes = Some(limits.byte_limit().min(most));
            }
        }
        let fitted = Box::pin(attachments.media().fit(&original, &accepts)).await.ok()?;
        let &FittedPart::File { kind, format, ref source, .. } = fitted.parts.first()? else {
            return None;
        };
        let stem = media.name.rsplit_once('.').map_or(&*media.name, |(stem, _)| stem);
        let duration = match self.capabilities.needs_duration {
            true => Box::pin(attachments.media().duration(&original)).await.ok().flatten(),
            false => None,
        };
        let cover = match self.capabilities.needs_cover && kind == Kind::Video {
            true => self.cover(&original).await,
            false => None,
        };
        let name = format!("{stem}.{}", format.extension());
        let mime = format.mime().into();
        Some(Upload { kind, name, mime, data: source.bytes().ok()?, duration, cover, urls: None })
    }

    /// The one keyframe that a model with room for one picture would get.
    pub(crate) async fn cover(&self, video: &Input) -> Option<Bytes> {
        let media = self.context.engine.attachments().media();
        let mut one_picture = Accepts::default();
        let limits: &mut Limits = one_picture.image.insert(Limits::default());
        limits.formats = vec!["image/jpeg".into()];
        limits.max_side = Some(COVER_SIDE);
        let mut settings = media.settings().clone();
        limits.max_count = Some(1);
        settings.video.extract_audio = false;
        let media = media.clone().with_settings(settings);
        let fitted = Box::pin(media.fit(video, &one_picture)).await.ok()?;
        fitted.parts.iter().find_map(|part| match part {
            FittedPart::File { source, .. } => source.bytes().ok(),
            _ => None,
        })
    }
}
