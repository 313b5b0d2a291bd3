//! Takes in a turn's messages: each attachment is checked by fitting it, and the sound ones are
//! kept.

use damda_core::{ContentHash, MediaRef, Message, OwnerId, Part};
use damda_media::{Fetcher, Fitted, Input, MediaError};
use damda_store::StoreError;

use crate::erasing::Holder;
use crate::error::Result;
use crate::render::Renderer;
use crate::{AttachmentReport, Engine, Item, Listener, Report, Said};

/// A turn's own messages, with their attachments checked.
#[derive(Default)]
pub(crate) struct Taken {
    pub(crate) messages: Vec<Message>,
    /// In the order of the report's attachments.
    pub(crate) files: Vec<Admitted>,
}

/// An attachment after checking.
pub(crate) struct Admitted {
    /// Which message, and which of its parts.
    pub(crate) place: (usize, usize),
    /// How many attachments that message has.
    pub(crate) among: usize,
    /// Set if it is to be kept.
    pub(crate) original: Option<(ContentHash, Input)>,
    pub(crate) fitted: Result<Fitted, MediaError>,
}

/// Failures that installing FFmpeg or fixing a model would end, so the original is worth keeping.
fn may_pass(error: &MediaError) -> bool {
    matches!(
        error,
        MediaError::Model(_) | MediaError::NeedsFfmpeg(_) | MediaError::DoesNotFit { .. }
    )
}

impl Renderer<'_> {
    pub(crate) async fn admit(
        &self,
        sent: &[Said],
        report: &mut Report,
        listener: &mut dyn Listener,
    ) -> Result<Taken> {
        let mut taken = Taken::default();
        for said in sent {
            let (among, mut parts) = (said.items.len() - said.parts().count(), Vec::new());
            for item in &said.items {
                let (name, input) = match item {
                    Item::Part(part) => {
                        parts.push(part.clone());
                        continue;
                    }
                    Item::File(attachment) => (attachment.name.clone(), attachment.input.clone()),
                    Item::Url(url) => (Fetcher::name_of(url), Box::pin(self.fetch(url)).await),
                };
                let identified = self.identify(&name, input).await;
                let fitted = match &identified {
                    Ok((media, input)) => {
                        self.hold(media.hash).await?;
                        self.fit(input, among, true).await
                    }
                    Err(error) => Err(error.clone()),
                };
                let detected = identified.as_ref().ok().map(|(media, _)| media.mime.clone());
                let mut entry =
                    AttachmentReport { name: name.clone(), detected, ..Default::default() };
                tell(&mut entry, &fitted, listener);
                let kept = identified.ok().filter(|_| fitted.as_ref().err().is_none_or(may_pass));
                let (part, original) = match kept {
                    Some((media, input)) => (Part::Media(media.clone()), Some((media.hash, input))),
                    None => (
                        Part::Refused { name, reason: entry.error.clone().unwrap_or_default() },
                        None,
                    ),
                };
                let place = (taken.messages.len(), parts.len());
                taken.files.push(Admitted { place, among, original, fitted });
                parts.push(part);
                report.attachments.push(entry);
            }
            let mut message = Message::new(said.role, parts);
            message.name.clone_from(&said.name);
            taken.messages.push(message);
        }
        Ok(taken)
    }

    /// Fits the same attachments to another model, or to what this one turned out to take.
    pub(crate) async fn refit(
        &self,
        taken: &mut Taken,
        report: &mut Report,
        listener: &mut dyn Listener,
    ) {
        for (file, entry) in taken.files.iter_mut().zip(&mut report.attachments) {
            if let Some((_, input)) = &file.original {
                file.fitted = self.fit(input, file.among, true).await;
                tell(entry, &file.fitted, listener);
            }
        }
    }

    async fn fetch(&self, url: &str) -> Result<Input, MediaError> {
        if !self.media().settings().enabled {
            return Err(MediaError::Disabled);
        }
        self.engine.fetcher.fetch(url).await
    }

    async fn identify(
        &self,
        name: &str,
        input: Result<Input, MediaError>,
    ) -> Result<(MediaRef, Input), MediaError> {
        let input = input?.with_owner(self.owner.clone());
        let format = self.media().detect(&input).await?;
        let reader = input.source().reader()?;
        let hash = tokio::task::spawn_blocking(|| ContentHash::of_reader(reader))
            .await
            .map_err(std::io::Error::from)??;
        Ok((MediaRef::new(name, format.mime(), hash, input.source().size()), input.with_hash(hash)))
    }
}

/// Puts the outcome in the report, and tells the person of any loss that is new.
fn tell(
    entry: &mut AttachmentReport,
    fitted: &Result<Fitted, MediaError>,
    listener: &mut dyn Listener,
) {
    let (notes, error) = (
        fitted.iter().flat_map(|fitted| &fitted.notes),
        fitted.as_ref().err().map(ToString::to_string),
    );
    let losses = notes
        .clone()
        .filter(|note| note.is_loss && !entry.actions.contains(&note.text))
        .map(|note| &note.text);
    for loss in losses.chain(error.as_ref().filter(|_| error != entry.error)) {
        listener.file_notice(&entry.name, loss);
    }
    (entry.actions, entry.error) = (notes.map(ToString::to_string).collect(), error);
}

impl Engine {
    /// A stored file.
    pub async fn original(&self, owner: &OwnerId, media: &MediaRef) -> Result<Input, MediaError> {
        let path = self
            .files
            .local_path(owner, media.hash)
            .await
            .map_err(|error| MediaError::Io(error.to_string()))?;
        Ok(Input::from_path(path)?
            .with_name(&media.name)
            .with_content_type(&media.mime)
            .with_owner(owner.clone())
            .with_hash(media.hash))
    }

    pub(crate) async fn keep_originals(
        &self,
        owner: &OwnerId,
        holder: &Holder,
        taken: &mut Taken,
    ) -> Result<()> {
        for Admitted { place: (message, part), original, .. } in &taken.files {
            if let (Part::Media(media), Some((_, input))) =
                (&mut taken.messages[*message].parts[*part], original)
            {
                let reader = input
                    .source()
                    .reader()
                    .map_err(|cause| StoreError::File { path: input.name().into(), cause })?;
                // The file may have changed since it was checked; history must point to what is
                // stored.
                media.hash = self.files.put(owner, reader).await?;
                holder.hold(vec![media.hash]).await?;
            }
        }
        Ok(())
    }
}
