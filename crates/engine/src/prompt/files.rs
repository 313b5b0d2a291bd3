//! Puts files into a prompt, as far as the request has room for them.

use damda_core::{Content, MediaRef, ModelProfile};
use damda_media::{Fitted, Input, MediaError};

use super::content;
use crate::attachments::{AdmittedFile, Allowance, FileSource, limits_for_each};

pub(super) struct PromptFiles<'a> {
    pub(super) source: &'a dyn FileSource,
    pub(super) profile: &'a ModelProfile,
    /// The attachments that came with the turn, which need not be stored.
    pub(super) admitted: &'a [AdmittedFile],
    pub(super) allowance: Allowance,
    /// The files that were too long to add, and are there as outlines.
    pub(super) outlines: Vec<Input>,
}

impl PromptFiles<'_> {
    /// The contents of one of a message's `count` attachments. Past the allowance it becomes text.
    pub(super) async fn add_fitted(
        &mut self,
        input: &Input,
        fitted: Fitted,
        count: usize,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Content>, MediaError> {
        let is_outline = fitted.is_outline;
        let whole = content::of_fitted(input.name(), fitted).await?;
        if let Some(left) = self.allowance.after(&whole) {
            self.allowance = left;
            self.outlines.extend(is_outline.then(|| input.clone()));
            return Ok(whole);
        }
        notes.push(format!(
            "{}: the request has no room for more files, so the model got its text or a \
             description",
            input.name()
        ));
        let as_text = self.source.fit(input, &limits_for_each(self.profile, count, false)).await?;
        self.outlines.extend(as_text.is_outline.then(|| input.clone()));
        content::of_fitted(input.name(), as_text).await
    }

    /// The same for an earlier message's attachment. One that cannot be used becomes a note.
    pub(super) async fn add_earlier(
        &mut self,
        media: &MediaRef,
        count: usize,
        notes: &mut Vec<String>,
    ) -> Vec<Content> {
        let added = match self.fit_earlier(media, count).await {
            Ok((input, fitted)) => self.add_fitted(&input, fitted, count, notes).await,
            Err(error) => Err(error),
        };
        added.unwrap_or_else(|error| {
            notes.push(format!("{} (sent earlier) was left out: {error}", media.name));
            vec![content::missing(&media.name, &error.to_string())]
        })
    }

    async fn fit_earlier(
        &self,
        media: &MediaRef,
        count: usize,
    ) -> Result<(Input, Fitted), MediaError> {
        for file in self.admitted.iter().filter(|file| file.count_in_message == count) {
            if let Some((_, input)) = file.original.as_ref().filter(|(hash, _)| *hash == media.hash)
            {
                return Ok((input.clone().with_name(&media.name), file.fitted.clone()?));
            }
        }
        let input = self.source.original(media).await?;
        let fitted = self.source.fit(&input, &limits_for_each(self.profile, count, true)).await?;
        Ok((input, fitted))
    }
}
