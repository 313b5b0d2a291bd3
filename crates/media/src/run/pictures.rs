//! Runs the plan for a picture.

use damda_core::{ContentHash, PageText, units};

use super::Runner;
use super::ocr::{is_mostly_text, place_of};
use crate::decode::Job;
use crate::error::Result;
use crate::facts::ImageFacts;
use crate::image::heif::Av1Layer;
use crate::image::{Picture, Pictures};
use crate::plan::{self, ImagePlan};
use crate::{FittedPart, Format, MediaError, Note, TextRole};

impl Runner<'_> {
    /// Adds the picture or its description, and then its OCR text. `plan` is `None` if no model can
    /// see the picture.
    pub(super) async fn picture(
        &mut self,
        plan: Option<ImagePlan>,
        facts: &ImageFacts,
    ) -> Result<()> {
        let mut pages = Vec::new();
        if self.uses_ocr {
            match self.ocr_picture(facts).await {
                Ok(read) => pages = read,
                Err(error @ MediaError::Model(_)) => self.note_ocr_failure(&error),
                Err(error) => return Err(error),
            }
        }
        let shown = match plan {
            _ if self.ocr_replaces_description(&pages) => Ok(()),
            Some(plan) => self.image(plan, facts).await,
            None => Err(plan::no_vision_model()),
        };
        self.fall_back_to_ocr(shown, &pages)?;
        for page in &pages {
            let part = self.ocr_part(page, place_of(page, facts.pages > 1).as_deref());
            self.parts.extend(part);
        }
        Ok(())
    }

    /// Whether to skip the description. A describer that cannot read would only guess at a page of
    /// text.
    pub(super) fn ocr_replaces_description(&self, pages: &[PageText]) -> bool {
        self.describer.is_some_and(|describer| !describer.reads_print())
            && !pages.is_empty()
            && pages.iter().all(is_mostly_text)
    }

    /// Turns a failed description into a note if OCR found text, since that text is still of use.
    fn fall_back_to_ocr(&mut self, shown: Result<()>, pages: &[PageText]) -> Result<()> {
        match shown {
            Err(MediaError::Model(cause)) if pages.iter().any(|page| !page.lines.is_empty()) => {
                self.note_once(Note::loss(format!("only its text is used: {cause}")));
                self.is_cacheable &= self.describer.is_none();
                Ok(())
            }
            shown => shown,
        }
    }

    pub(super) async fn image_job(&self, plan: ImagePlan) -> Result<Job> {
        match self.format {
            Format::Avif => self.avif_job(plan).await,
            format => Ok(Job::Image(format, self.input.source.clone(), plan)),
        }
    }

    async fn image(&mut self, plan: ImagePlan, facts: &ImageFacts) -> Result<()> {
        let pages = plan.pages;
        let strips = plan.strips;
        let keeps_exif = plan.encoding.keep_exif;
        let job = self.image_job(plan).await?;
        let Pictures { pictures, untouched, notes } = self.resources.decoders.run(job).await?;

        if let Some(first) = pictures.first().filter(|_| !untouched) {
            if first.format != self.format {
                self.notes.push(Note::change(format!(
                    "converted from {} to {}",
                    self.format, first.format
                )));
            }
            if strips > 1 {
                self.notes.push(Note::change(format!(
                    "cut into {strips} overlapping pieces, top to bottom, to stay legible"
                )));
            } else if first.size != facts.size && facts.pages == 1 {
                self.notes
                    .push(Note::change(format!("resized from {} to {}", facts.size, first.size)));
            } else if first.format == self.format {
                self.notes.push(Note::change(format!(
                    "re-encoded upright in sRGB, as {}",
                    units::bytes(first.data.len() as u64)
                )));
            }
            if facts.animated {
                self.notes.push(Note::loss("only the first frame of the animation is used"));
            }
        }
        self.notes.push(Note::change(if keeps_exif {
            "any location removed"
        } else {
            "any metadata removed"
        }));
        if pages < facts.pages {
            self.notes
                .push(Note::loss(format!("only the first {pages} of {} pages fit", facts.pages)));
        }
        self.notes.extend(notes);
        for picture in pictures {
            self.push_picture(picture).await?;
        }
        Ok(())
    }

    async fn avif_job(&self, plan: ImagePlan) -> Result<Job> {
        let ffmpeg = self.resources.ffmpeg(Format::Avif)?;
        let file = self.input.source.clone();
        let (colour, alpha): (Av1Layer, Option<Av1Layer>) =
            self.resources.decoders.run(Job::AvifLayers(file.clone())).await?;
        let colour = ffmpeg.av1_layer(colour).await?;
        let alpha = match alpha {
            Some(alpha) => Some(ffmpeg.av1_layer(alpha).await?),
            None => None,
        };
        Ok(Job::Avif { file, colour, alpha, plan })
    }

    pub(super) async fn push_picture(&mut self, picture: Picture) -> Result<()> {
        let part = self.picture_part(picture).await?;
        self.parts.push(part);
        Ok(())
    }

    /// The picture, or its description for a receiver that cannot see.
    pub(super) async fn picture_part(&mut self, picture: Picture) -> Result<FittedPart> {
        let Some(describer) = self.describer else {
            return Ok(FittedPart::file(picture.format, picture.data));
        };
        let variant = ("description", describer.name(), ContentHash::of(&picture.data));
        let describe = async {
            Ok((describer.describe(picture.format.mime(), picture.data.clone()).await?, Vec::new()))
        };
        let (description, _) = self.derived_text(&variant, describe).await?;
        self.note_once(Note::change(format!("described by {}", describer.name())));
        Ok(FittedPart::text(TextRole::Description, description))
    }
}
