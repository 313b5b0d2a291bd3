//! Runs the plan for a picture.

use damda_core::{ContentHash, PageText, units};

use super::Runner;
use super::ocr::is_mostly_text;
use crate::decode::Job;
use crate::error::Result;
use crate::facts::ImageFacts;
use crate::image::heif::Av1Layer;
use crate::image::{Picture, Pictures};
use crate::plan::{self, ImagePlan};
use crate::{FittedPart, Format, MediaError, Note, TextRole};

impl Runner<'_> {
    /// The picture or its description, and then its print. Without a plan, nobody can look at it.
    pub(super) async fn picture(
        &mut self,
        plan: Option<ImagePlan>,
        facts: &ImageFacts,
    ) -> Result<()> {
        let mut pages = Vec::new();
        if self.reads_print {
            match self.ocr_picture(facts).await {
                Ok(read) => pages = read,
                Err(error @ MediaError::Model(_)) => self.note_ocr_failure(&error),
                Err(error) => return Err(error),
            }
        }
        let shown = match plan {
            _ if self.print_is_enough(&pages) => Ok(()),
            Some(plan) => self.image(plan, facts).await,
            None => Err(plan::nobody_sees()),
        };
        self.unless_print_stands_in(shown, &pages)?;
        pages.iter().for_each(|page| self.push_ocr(page, facts.pages > 1));
        Ok(())
    }

    /// A describer that cannot read would only guess at a page of text.
    pub(super) fn print_is_enough(&self, pages: &[PageText]) -> bool {
        self.describer.is_some_and(|describer| !describer.reads_print())
            && !pages.is_empty()
            && pages.iter().all(is_mostly_text)
    }

    /// A picture that could not be described is still of use if it has text.
    pub(super) fn unless_print_stands_in(
        &mut self,
        shown: Result<()>,
        pages: &[PageText],
    ) -> Result<()> {
        match shown {
            Err(MediaError::Model(cause)) if pages.iter().any(|page| !page.lines.is_empty()) => {
                self.note_once(Note::loss(format!("only its text is used: {cause}")));
                self.is_final &= self.describer.is_none();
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
        let keeps_exif = plan.recipe.keep_exif;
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
            self.show(picture).await?;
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

    /// Adds the picture, or its description for a receiver that cannot see.
    pub(super) async fn show(&mut self, picture: Picture) -> Result<()> {
        let Some(describer) = self.describer else {
            self.parts.push(FittedPart::file(picture.format, picture.data));
            return Ok(());
        };
        let variant = ("description", describer.name(), ContentHash::of(&picture.data));
        let describe = async {
            Ok((describer.describe(picture.format.mime(), picture.data.clone()).await?, Vec::new()))
        };
        let (description, _) = self.remembered(&variant, describe).await?;
        self.parts.push(FittedPart::text(TextRole::Description, description));
        self.note_once(Note::change(format!("described by {}", describer.name())));
        Ok(())
    }
}
