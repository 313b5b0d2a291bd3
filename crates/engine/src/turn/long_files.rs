//! Adds to a prompt the pages that its question needs, from the conversation's long files.

use std::sync::Arc;

use damda_core::quote::quoted;
use damda_core::{ChatRequest, Content, ContentHash, Conversation, Speaker, tokens};
use damda_media::{Input, Passage, Selection};
use damda_memory::PassageMatch;
use damda_store::Rewind;

use super::runner::TurnRunner;
use crate::attachments::{Admitted, Allowance, Fitter, limits_for_each};
use crate::dollars::dollars;
use crate::error::Result;
use crate::pages::{self, Choice, Room};
use crate::prompt::{attachment_note, of_fitted};
use crate::report::{Digest, Report};
use crate::request::TurnMode;
use crate::target::Target;
use crate::usage::estimate_tokens;

const MAX_EARLIER_FILES: usize = 4;
/// The most that all earlier files add to one turn, so that its cost stays flat.
const MAX_EARLIER_TOKENS: u32 = 6000;
/// For the tags and notes around the pages.
const FRAME_TOKENS: u32 = 150;
/// With this much of the question's words on one page, a new file need not be embedded first.
const CLEAR_COVERAGE: f32 = 0.9;
/// An earlier file's page is sent only with this much evidence.
const LEAST_COVERAGE: f32 = 0.45;
const LEAST_SIMILARITY: f32 = 0.35;
/// A question in other words may be only this close to its page, so the very best need no more.
const LEAST_SIMILARITY_OF_BEST: f32 = 0.26;
const BEST: usize = 4;

/// One question to one model, about whichever files are long.
pub(super) struct LongFiles<'a> {
    pub(super) runner: &'a TurnRunner,
    pub(super) fitter: Fitter<'a>,
    pub(super) mode: TurnMode,
    pub(super) target: &'a Target,
    pub(super) conversation: &'a Conversation,
    pub(super) admitted: &'a Admitted,
    pub(super) question: &'a str,
}

struct LongFile {
    input: Input,
    hash: ContentHash,
    /// Whether the question is taken to be about it, whatever its words.
    is_subject: bool,
    /// Whether its message is still in the prompt.
    is_fresh: bool,
}

impl LongFiles<'_> {
    /// What the new message's long files may take together.
    pub(super) fn share(target: &Target) -> u32 {
        let profile = &target.profile;
        limits_for_each(profile, 1, false).max_text_tokens.unwrap_or(0)
    }

    /// The long files of messages that have left the prompt.
    pub(super) async fn older(
        &self,
        rewind: Option<&Rewind>,
        report: &Report,
    ) -> Result<Vec<Input>> {
        let runner = self.runner;
        let limit = 2 * MAX_EARLIER_FILES as u32;
        let messages = runner.store.messages_with_long_files(self.conversation, limit).await?;
        let own = self.admitted.messages.iter().flat_map(|message| message.media());
        let shown: Vec<_> = report
            .trail
            .earlier_files
            .iter()
            .flatten()
            .chain(own)
            .map(|media| media.hash)
            .collect();
        let mut files = Vec::new();
        for message in messages
            .iter()
            .filter(|it| rewind.is_none_or(|rewind| !rewind.skipped.contains(&it.seq)))
        {
            for media in
                message.media().filter(|media| !media.is_image() && !shown.contains(&media.hash))
            {
                if files.len() < MAX_EARLIER_FILES {
                    files.extend(runner.attachments.original(self.fitter.owner, media).await.ok());
                }
            }
        }
        Ok(files)
    }

    /// The pages go before the question, and serve this turn alone. `room` is the whole prompt's.
    pub(super) async fn add_pages(
        &self,
        request: &mut ChatRequest,
        older: Vec<Input>,
        room: u32,
        report: &mut Report,
    ) -> Result<()> {
        let files = self.files(older, report);
        let has_subject = files.iter().any(|file| file.is_subject);
        let most = if has_subject {
            Self::share(self.target)
        } else {
            Self::share(self.target).min(MAX_EARLIER_TOKENS)
        };
        let mut left = most.min(room.saturating_sub(report.tokens.total()));
        let subjects = files.iter().filter(|file| file.is_subject).count();
        for (number, file) in files.iter().enumerate() {
            let sharers = if file.is_subject { subjects - number } else { 1 };
            let contents: Vec<_> = request.contents().cloned().collect();
            let allowance = Allowance::new(&self.target.profile).after(&contents);
            let room = Room {
                tokens: (left / sharers as u32).saturating_sub(FRAME_TOKENS),
                images: allowance.map_or(0, |left| left.images()) / sharers as u32,
                image_tokens: self.target.profile.image_tokens,
            };
            let added = self.contents_for(file, number == 0, room, allowance, report).await?;
            let asks = |turn: &&mut damda_core::PromptMessage| {
                turn.speaker == Speaker::User && !turn.holds_results()
            };
            if let Some(question) =
                request.messages.iter_mut().rfind(asks).filter(|_| !added.is_empty())
            {
                let tokens = estimate_tokens(&added, &self.target.profile);
                left = left.saturating_sub(tokens);
                *(if file.is_subject {
                    &mut report.tokens.new
                } else {
                    &mut report.tokens.recall
                }) += tokens;
                question.content.splice(..0, added);
            }
        }
        Ok(())
    }

    /// The new message's come first, and then the others from the newest on.
    fn files(&self, older: Vec<Input>, report: &Report) -> Vec<LongFile> {
        let trail = &report.trail;
        let own = trail.own_outlines.iter().map(|input| (input, true));
        // A stateless turn has no vectors with which to rule a file out.
        let is_subject = self.mode == TurnMode::Stateless && trail.own_outlines.is_empty();
        let earlier = trail.earlier_outlines.iter().chain(&older).take(MAX_EARLIER_FILES);
        let mut files: Vec<LongFile> = Vec::new();
        for (input, is_subject) in own.chain(earlier.map(|input| (input, is_subject))) {
            let is_new = |hash: &ContentHash| files.iter().all(|file| file.hash != *hash);
            if let Some(hash) = input.hash().filter(is_new) {
                let is_fresh =
                    is_subject || trail.earlier_outlines.iter().any(|it| it.hash() == Some(hash));
                files.push(LongFile { input: input.clone(), hash, is_subject, is_fresh });
            }
        }
        files
    }

    async fn contents_for(
        &self,
        file: &LongFile,
        is_newest: bool,
        room: Room,
        allowance: Option<Allowance>,
        report: &mut Report,
    ) -> Result<Vec<Content>> {
        let name = file.input.name();
        let passages = match Box::pin(self.fitter.media.passages(&file.input)).await {
            Ok(passages) => passages,
            Err(error) => {
                report.note_loss(name, format!("its pages were left out: {error}"));
                return Ok(Vec::new());
            }
        };
        let named = pages::named_passages(self.question, &passages);
        let names_file = self.question.to_lowercase().contains(&name.to_lowercase());
        let is_meant = file.is_subject
            || names_file
            || (is_newest && (file.is_fresh || pages::names_a_file(self.question)));
        let wanted: Vec<usize> = if is_meant && pages::asks_for_whole(self.question) {
            let scope = if named.is_empty() { (0..passages.len()).collect() } else { named };
            if let Some(digest) = self.digest(file, &passages, &scope, room, report).await? {
                return Ok(digest);
            }
            pages::evenly(scope.len()).map(|at| scope[at]).collect()
        } else {
            let is_clear = |(rank, found): &(usize, PassageMatch)| {
                let least = if *rank < BEST { LEAST_SIMILARITY_OF_BEST } else { LEAST_SIMILARITY };
                file.is_subject || found.coverage >= LEAST_COVERAGE || found.similarity >= least
            };
            let matches = self.matches(file, &passages, !named.is_empty(), report).await?;
            let matches = matches.into_iter().enumerate().filter(is_clear);
            let from_start = 0..if file.is_subject { passages.len() } else { 0 };
            let named = named.into_iter().filter(|_| is_meant || is_newest);
            named.chain(matches.map(|(_, found)| found.index)).chain(from_start).collect()
        };
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        if room.tokens == 0 {
            report.note_loss(name, "the prompt had no room for any of its pages".into());
            return Ok(Vec::new());
        }
        let choice = Choice::of(wanted, &passages, room);
        self.excerpt(file, &passages, choice, room, allowance, report).await
    }

    async fn matches(
        &self,
        file: &LongFile,
        passages: &[Passage],
        has_named: bool,
        report: &mut Report,
    ) -> Result<Vec<PassageMatch>> {
        let runner = self.runner;
        let texts: Arc<[String]> = passages.iter().map(|passage| passage.text.clone()).collect();
        let key = (self.fitter.owner, file.hash);
        let notes = &mut report.notes;
        let by_keyword =
            runner.memory.rank_passages(key, None, texts.clone(), self.question, notes).await?;
        let is_settled =
            has_named || by_keyword.first().is_some_and(|best| best.coverage >= CLEAR_COVERAGE);
        if self.fitter.holds.is_none() || !runner.memory.embeds() || self.question.trim().is_empty()
        {
            return Ok(by_keyword);
        }
        let mut unread = runner.store.unread_media_in(self.conversation).await?;
        unread.retain(|media| media.hash == file.hash);
        if is_settled && !unread.is_empty() {
            return Ok(by_keyword);
        }
        // This would be done after the turn anyway.
        runner
            .maintenance
            .read_attachments(self.fitter.owner, self.target.describer(), unread)
            .await?;
        Ok(runner
            .memory
            .rank_passages(key, Some(self.conversation), texts, self.question, notes)
            .await?)
    }

    async fn excerpt(
        &self,
        file: &LongFile,
        passages: &[Passage],
        choice: Choice,
        room: Room,
        allowance: Option<Allowance>,
        report: &mut Report,
    ) -> Result<Vec<Content>> {
        let name = file.input.name();
        let mut accepts = limits_for_each(&self.target.profile, 1, choice.images > 0);
        accepts.max_text_tokens = Some(
            room.tokens.saturating_sub(choice.images * room.image_tokens).max(room.tokens / 2),
        );
        accepts.max_request_bytes =
            allowance.map(|left| left.bytes()).filter(|_| choice.images > 0);
        accepts.image.iter_mut().for_each(|limits| limits.max_count = Some(choice.images));
        let places = pages::describe(&choice.passages, passages);
        let is_whole = choice.passages.len() == passages.len();
        let input = file.input.clone().with_selection(Selection::Passages(choice.passages.clone()));
        let fitting = async {
            let fitted =
                Box::pin(self.fitter.media.fit_with(&input, &accepts, self.target.describer()))
                    .await?;
            let losses = fitted.notes.iter().filter(|note| note.is_loss);
            let losses: Vec<_> = losses.map(ToString::to_string).collect();
            of_fitted(name, fitted).await.map(|contents| (contents, losses))
        };
        let (mut contents, losses) = match fitting.await {
            Ok(fitted) => fitted,
            Err(error) => {
                report.note_loss(name, format!("its pages were left out: {error}"));
                return Ok(Vec::new());
            }
        };
        let for_model = if is_whole {
            report.notes.push(format!("{name}: it was sent again"));
            "sent earlier, and given again".into()
        } else {
            report.note_loss(name, format!("only these parts were sent: {places}"));
            format!("only these parts of it are given for this question: {places}")
        };
        contents.insert(0, attachment_note(name, &for_model));
        losses.into_iter().for_each(|loss| report.note_loss(name, loss));
        report.trail.passages.push((file.hash, choice.passages, accepts));
        Ok(contents)
    }

    /// Notes on all of `scope`. There are none if it fits as it is, or cannot be read in steps.
    async fn digest(
        &self,
        file: &LongFile,
        passages: &[Passage],
        scope: &[usize],
        room: Room,
        report: &mut Report,
    ) -> Result<Option<Vec<Content>>> {
        let name = file.input.name();
        let size = scope
            .iter()
            .map(|&index| u64::from(tokens::estimate(&passages[index].text)) + 12)
            .sum();
        let is_dry_run = self.mode == TurnMode::Stateful && self.fitter.holds.is_none();
        if size <= u64::from(room.tokens) || !Digest::is_possible(self.target, size) {
            return Ok(None);
        }
        if is_dry_run {
            report
                .notes
                .push(format!("{name}: a real turn would read about {size} tokens of it in steps"));
            return Ok(Some(Vec::new()));
        }
        // A prompt that is built again, for a fallback model say, does not pay for this twice.
        let mut made = self.admitted.digests.lock().await;
        let digest = match made.get(&file.hash) {
            Some(digest) => digest.clone(),
            None => {
                let texts = scope.iter().map(|&index| {
                    (
                        passages[index].location(index),
                        format!("{}\n{}", passages[index].table_head, passages[index].text),
                    )
                });
                let digest =
                    Digest::make(self.target, texts.collect(), self.question, room.tokens).await?;
                report.cost_usd = digest.cost_usd.map(|cost| cost + report.cost_usd.unwrap_or(0.0));
                made.entry(file.hash).or_insert(digest).clone()
            }
        };
        let places = pages::describe(scope, passages);
        let cost =
            digest.cost_usd.map(|cost| format!(", for {}", dollars(cost))).unwrap_or_default();
        report.notes.push(format!(
            "{name}: {places} were read in {} calls of {} tokens in all{cost}",
            digest.calls, digest.tokens
        ));
        let unread: Vec<usize> = scope
            .iter()
            .copied()
            .filter(|&at| passages[at].is_scan && passages[at].text.trim().is_empty())
            .collect();
        let mut remark = format!("these notes were made by reading {places}, without pictures");
        if !unread.is_empty() {
            let loss = format!(
                "these scanned pages were not read: {}",
                pages::describe(&unread, passages)
            );
            remark += &format!("; {loss}");
            report.note_loss(name, loss);
        }
        let notes =
            quoted("document_notes", Some(name), tokens::prefix(&digest.notes, room.tokens));
        Ok(Some(vec![attachment_note(name, &remark), Content::Text(notes)]))
    }
}
