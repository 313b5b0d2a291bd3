//! The values from which one turn's prompt is built for one model.

use damda_core::{ChatRequest, ModelProfile};
use damda_extract::Schema;

use super::files::PromptFiles;
use crate::attachments::{AdmittedFile, Allowance, FileSource};
use crate::error::TurnError;
use crate::report::Report;

pub(crate) struct PromptBuilder<'a> {
    pub(crate) profile: &'a ModelProfile,
    /// The operator's instructions to the model.
    pub(crate) system_prompt: &'a str,
    /// The caller's system text, tools and parameters.
    pub(crate) options: &'a ChatRequest,
    pub(crate) schema: Option<&'a Schema>,
    pub(crate) files: &'a dyn FileSource,
}

impl<'a> PromptBuilder<'a> {
    /// `past` is the profile and the summary.
    pub(super) fn system_text(&self, past: &[&str]) -> String {
        let texts = [&[self.system_prompt, &self.options.system], past].concat();
        Vec::from_iter(texts.into_iter().filter(|text| !text.trim().is_empty())).join("\n\n")
    }

    pub(super) fn prompt_files(
        &self,
        admitted: &'a [AdmittedFile],
        allowance: Allowance,
    ) -> PromptFiles<'a> {
        PromptFiles {
            source: self.files,
            profile: self.profile,
            admitted,
            allowance,
            outlines: Vec::new(),
        }
    }

    pub(crate) fn too_long(&self, tokens: u32, report: &Report) -> TurnError {
        let room = self.profile.prompt_tokens().saturating_sub(report.tokens.system);
        TurnError::TooLong { model: self.profile.name.clone(), tokens, room }
    }
}
