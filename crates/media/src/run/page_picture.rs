//! Draws a page as OCR sees it, so that a line's bounds can be shown on it.

use bytes::Bytes;

use super::Runner;
use crate::MediaError;
use crate::decode::Job;
use crate::error::Result;
use crate::facts::Facts;
use crate::image::{Picture, Pictures};
use crate::plan::{Encoding, ImagePlan};

impl Runner<'_> {
    pub(crate) async fn page_picture(self, facts: &Facts, number: u32) -> Result<Bytes> {
        let encoding = Encoding { quality: 80, ..Encoding::for_ocr() };
        let decoders = &self.resources.decoders;
        let most = self.resources.settings.ocr.max_pages.max(1);
        let mut pictures: Vec<Picture> = match facts {
            Facts::Pdf { pages, .. } if (1..=*pages).contains(&number) => {
                let source = self.input.source.clone();
                decoders.run(Job::PdfPages { source, numbers: vec![number], encoding }).await?
            }
            Facts::Image(image) if (1..=image.pages.min(most)).contains(&number) => {
                let plan = ImagePlan { pages: number, strips: 1, keep_coding: false, encoding };
                let decoded: Pictures = decoders.run(self.image_job(plan).await?).await?;
                decoded.pictures
            }
            _ => Vec::new(),
        };
        let missing = || MediaError::Unsupported(format!("it has no page {number} to draw"));
        pictures.pop().map(|picture| picture.data).ok_or_else(missing)
    }
}
