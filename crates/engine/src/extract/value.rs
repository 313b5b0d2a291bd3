//! The value of a schema, with evidence for each of its parts.

use std::sync::Arc;

use damda_core::{ChatRequest, Reply};
use damda_extract::{Extraction, Missing, Schema, Source, Verified};
use serde_json::Value;

use super::extractor::{Extractor, blocking};
use super::sources::{Sources, of_words};
use crate::error::{Incomplete, Result, TurnError};

/// A message with this many lines is a pasted document, and not a request.
const DOCUMENT_LINES: usize = 3;
const MAX_NAMED_VALUES: usize = 12;

impl Extractor<'_, '_> {
    pub(crate) async fn value(
        &mut self,
        request: ChatRequest,
        schema: &Arc<Schema>,
    ) -> Result<Reply> {
        if self.target.model.is_embedded() {
            return self.extract_from_text(request, schema).await;
        }
        let reply = self.ask_for_value(request, schema).await?;
        // A reply that calls a tool has no value yet.
        let Ok(value) = serde_json::from_str(&reply.text()) else { return Ok(reply) };
        let sources = self.files.all_sources().await;
        let verified = self.verify(schema, value, sources.read).await?;
        self.name_unfounded(&verified, &[sources.unread, sources.losses].concat());
        self.caller.report.evidence = verified.evidence;
        Ok(reply)
    }

    async fn extract_from_text(
        &mut self,
        request: ChatRequest,
        schema: &Arc<Schema>,
    ) -> Result<Reply> {
        let typed = self.files.typed();
        let is_document =
            typed.lines().filter(|line| !line.trim().is_empty()).count() >= DOCUMENT_LINES;
        let mut sources = self.files.sources().await;
        let has_files = sources.has_files() && (sources.are_own || !is_document);
        if has_files {
            sources.read.truncate(sources.newest);
        } else {
            sources = Sources { read: vec![of_words(&typed)], ..Sources::default() };
        }
        let has_text = !sources.read.is_empty();
        let filled = schema.clone();
        let locale = self.locale.clone();
        let mut extraction =
            blocking(move || damda_extract::fill(&filled, &sources.read, &locale)).await?;
        let is_whole = extraction.missing.is_empty() && extraction.has_values();
        if !(has_files || is_document || is_whole) {
            return self.generate(request, schema).await;
        }
        if !has_text {
            let reason = format!("the text could not be read: {}", sources.unread.join("; "));
            extraction.missing.iter_mut().for_each(|missing| missing.reason.clone_from(&reason));
        }
        extraction.notes.iter().for_each(|note| self.caller.note(note.clone()));
        if !extraction.missing.is_empty() {
            let has_unread_files = !sources.unread.is_empty();
            return Err(TurnError::NotFound(Box::new(Incomplete { extraction, has_unread_files })));
        }
        self.caller.report.evidence = extraction.evidence;
        Ok(self.own_reply(extraction.value.to_string()))
    }

    /// With no document, the model writes the value. A number or date that it makes up is refused.
    async fn generate(&mut self, request: ChatRequest, schema: &Arc<Schema>) -> Result<Reply> {
        let reply = self.ask_for_value(request, schema).await?;
        let value = serde_json::from_str(&reply.text()).unwrap_or_default();
        let verified = self.verify(schema, value, Vec::new()).await?;
        let is_figure = |value: &Value| value.to_string().contains(|c: char| c.is_ascii_digit());
        let invented = verified.unfounded.iter().filter(|(_, value)| is_figure(value));
        let reason = "it is not in the message, and the embedded model cannot work it out; name another model";
        let missing: Vec<Missing> = invented
            .map(|(path, _)| Missing { path: path.clone(), reason: reason.into() })
            .collect();
        if !missing.is_empty() {
            self.caller.discard(self.target, &reply).await?;
            let extraction = Extraction { missing, ..Extraction::default() };
            return Err(TurnError::NotFound(Box::new(Incomplete {
                extraction,
                has_unread_files: false,
            })));
        }
        self.name_unfounded(&verified, &[]);
        self.caller.report.evidence = verified.evidence;
        Ok(reply)
    }

    /// Looks in the files, and then in the words of the messages.
    async fn verify(
        &mut self,
        schema: &Arc<Schema>,
        value: Value,
        mut sources: Vec<Source>,
    ) -> Result<Verified> {
        let earlier_words = std::mem::take(&mut self.caller.report.trail.earlier_words);
        let words = [self.files.typed(), earlier_words].join("\n");
        let schema = schema.clone();
        let locale = self.locale.clone();
        let mut verified = blocking(move || {
            sources.push(of_words(&words));
            damda_extract::verify(&schema, &value, &sources, &locale)
        })
        .await?;
        verified.evidence.iter_mut().for_each(|evidence| self.withhold_if_recalled(evidence));
        Ok(verified)
    }

    /// `gaps` is what could not be read of the sources.
    fn name_unfounded(&mut self, verified: &Verified, gaps: &[String]) {
        if verified.unfounded.is_empty() {
            return;
        }
        let named = verified.unfounded.iter().take(MAX_NAMED_VALUES);
        let mut named: Vec<String> = named
            .map(|(path, value)| format!("{} {value}", path.trim_start_matches('/')))
            .collect();
        let others = verified.unfounded.len() - named.len();
        named.extend((others > 0).then(|| format!("and {others} more")));
        let named = named.join(", ");
        self.caller.note(match gaps {
            [] => format!("not found in the source, so derived or wrong: {}", named.trim()),
            _ => format!(
                "not found in what could be read of the source: {} ({})",
                named.trim(),
                gaps.join("; ")
            ),
        });
    }
}
