//! The new message, which is fitted before anything else is given room.

use damda_core::{Content, Part, Role, tokens};
use damda_media::{Fitted, FittedPart, TextRole};
use jiff::civil::Date;

use super::builder::PromptBuilder;
use super::content;
use crate::attachments::{Admitted, Allowance, limits_for_each};
use crate::error::{Result, TurnError};
use crate::report::{Report, Trail};
use crate::usage::estimate_tokens;

/// The new message, ready to send, and the room that it leaves for files.
pub(crate) struct Newest {
    pub(super) content: Vec<Content>,
    pub(super) allowance: Allowance,
    /// The transcripts of its recordings.
    pub(crate) spoken: String,
}

impl PromptBuilder<'_> {
    /// Tool results are left to the history, since they must follow their calls.
    pub(crate) async fn newest(
        &self,
        admitted: &mut Admitted,
        today: Option<Date>,
        report: &mut Report,
    ) -> Result<Newest> {
        let last = admitted.messages.len().checked_sub(1).ok_or(TurnError::Empty)?;
        let message = &mut admitted.messages[last];
        let date = today.map(|today| today.strftime("Today is %A, %Y-%m-%d.").to_string());
        let mut contents = Vec::from_iter(date.map(Content::Aside));
        contents.extend(content::speaker_label(message));
        report.trail = Trail::default();

        let mut prompt_files = self.prompt_files(&[], Allowance::new(self.profile));
        let mut spoken = String::new();
        let is_tool_result = message.role == Role::Tool;
        let mut has_substance = is_tool_result;
        let files = admitted.files.iter().zip(&mut report.attachments);
        let files: Vec<_> = files.filter(|(file, _)| file.message_index == last).collect();
        let mut files = files.into_iter().peekable();
        let parts = if is_tool_result { &mut [] } else { &mut message.parts[..] };
        for (index, part) in parts.iter_mut().enumerate() {
            let file = files.next_if(|(file, _)| file.part_index == index);
            let (Part::Media(media), Some((file, entry))) = (&mut *part, file) else {
                has_substance |= matches!(part, Part::Text { text } if !text.trim().is_empty());
                contents.extend(content::of_part(part));
                continue;
            };
            let Some((_, input)) = &file.original else { continue };
            has_substance |= file.fitted.is_ok();
            let count = file.count_in_message;
            let notes_before = report.notes.len();
            let added = match file.fitted.clone() {
                Ok(fitted) => {
                    spoken += &transcripts(&fitted);
                    let losses = fitted.notes.iter().filter(|note| note.is_loss);
                    let named = losses.map(|loss| (entry.name.clone(), loss.to_string()));
                    report.trail.losses.extend(named);
                    prompt_files.add_fitted(input, fitted, count, &mut report.notes).await
                }
                Err(error) => Err(error),
            };
            let added = match added {
                Ok(added) => {
                    // A note says that the request had no room for it as a file.
                    let is_file = report.notes.len() == notes_before;
                    report.trail.files.push((index, limits_for_each(self.profile, count, is_file)));
                    added
                }
                Err(error) => {
                    if entry.error.replace(error.to_string()).is_none() {
                        report.notes.push(format!("{}: {error}", entry.name));
                    }
                    vec![content::missing(&entry.name, &error.to_string())]
                }
            };
            media.tokens = estimate_tokens(&added, self.profile);
            contents.extend(added);
        }
        if !has_substance {
            return Err(TurnError::Empty);
        }

        report.trail.own_outlines = prompt_files.outlines;
        report.tokens.system = self.system_tokens();
        report.tokens.new = estimate_tokens(&contents, self.profile)
            + self.schema.map_or(0, |schema| tokens::estimate(&schema.source().to_string()));
        Ok(Newest { content: contents, allowance: prompt_files.allowance, spoken })
    }

    fn system_tokens(&self) -> u32 {
        let tools = self.options.tools.iter();
        let tools =
            tools.map(|tool| format!("{} {} {}", tool.name, tool.description, tool.parameters));
        tools.chain([self.system_text(&[])]).map(|text| tokens::estimate(&text)).sum()
    }
}

/// A long recording is material, and its outline is no part of the question.
fn transcripts(fitted: &Fitted) -> String {
    let texts = fitted.parts.iter().filter(|_| !fitted.is_outline).filter_map(|part| match part {
        FittedPart::Text { role: TextRole::Transcript, text, .. } => Some(format!("{text} ")),
        _ => None,
    });
    texts.collect()
}
