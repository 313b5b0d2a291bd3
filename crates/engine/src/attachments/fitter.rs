//! Fits one owner's files for one turn.

use async_trait::async_trait;
use damda_core::{Accepts, ContentHash, Describer, MediaRef, OwnerId};
use damda_media::{Fitted, Input, Media, MediaError, Selection};
use damda_store::StoreError;

use super::holds::FileHolds;
use super::originals::Attachments;

/// Where a prompt gets its files.
#[async_trait]
pub(crate) trait FileSource: Sync {
    async fn original(&self, media: &MediaRef) -> Result<Input, MediaError>;

    async fn fit(&self, input: &Input, accepts: &Accepts) -> Result<Fitted, MediaError>;
}

#[derive(Clone, Copy)]
pub(crate) struct Fitter<'a> {
    pub(crate) attachments: &'a Attachments,
    /// The pipeline whose cache suits the turn.
    pub(crate) media: &'a Media,
    pub(crate) owner: &'a OwnerId,
    pub(crate) describer: Option<&'a dyn Describer>,
    /// Set if the turn writes to disk.
    pub(crate) holds: Option<&'a FileHolds>,
}

impl Fitter<'_> {
    pub(crate) async fn hold(&self, file: ContentHash) -> Result<(), StoreError> {
        match self.holds {
            Some(holds) => holds.hold(vec![file]).await,
            None => Ok(()),
        }
    }
}

#[async_trait]
impl FileSource for Fitter<'_> {
    async fn original(&self, media: &MediaRef) -> Result<Input, MediaError> {
        self.attachments.original(self.owner, media).await
    }

    async fn fit(&self, input: &Input, accepts: &Accepts) -> Result<Fitted, MediaError> {
        let input = input.clone().with_selection(Selection::WholeOrOutline);
        self.media.fit_with(&input, accepts, self.describer).await
    }
}
