//! Runs the plan for a picture.

use damda_core::{ContentHash, units};

use super::Runner;
use crate::decode::Job;
use crate::error::Result;
use crate::facts::ImageFacts;
use crate::image::heif::Av1Layer;
use crate::image::{Picture, Pictures};
use crate::plan::ImagePlan;
use crate::{FittedPart, Format, Note, TextRole};

impl Runner<'_> {
    pub(super) async fn image(&mut self, plan: ImagePlan, facts: &ImageFacts) -> Result<()> {
        let (pages, strips, keeps_exif) = (plan.pages, plan.strips, plan.recipe.keep_exif);
        let job = match self.format {
            Format::Avif => self.avif_job(plan).await?,
            format => Job::Image(format, self.input.source.clone(), plan),
        };
        let Pictures { pictures, untouched, notes } = self.media.decoders.run(job).await?;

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
        let (ffmpeg, file) = (self.media.ffmpeg(Format::Avif)?, self.input.source.clone());
        let (colour, alpha): (Av1Layer, Option<Av1Layer>) =
            self.media.decoders.run(Job::AvifLayers(file.clone())).await?;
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
        let note = Note::change(format!("described by {}", describer.name()));
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
        Ok(())
    }
}
