//! Reads an owner's new messages for facts, in batches.

use damda_core::{Message, OwnerId, Status, Usage, tokens};
use damda_store::{NewFact, Unprofiled};

use super::selection::{self, Sentence};
use crate::error::Result;
use crate::wording::statements;
use crate::{Memory, Summarizer};

const BATCH: u32 = 200;
/// Fewer messages than this wait for more, unless a rule finds a fact in them.
const MIN_BATCH: usize = 16;
/// Past this many calls, the rest of a long history is read by rule.
const MAX_CALLS: usize = 8;
const KNOWN_FACTS: u32 = 30;
const ANSWER_TOKENS: u32 = 600;

impl Memory {
    /// Adds the facts of the owner's new messages to the profile. Call it after a turn or an import.
    ///
    /// `chooser` picks among the person's own sentences. Without one, or if it fails or answers with
    /// nonsense, rules for English and Korean pick them.
    pub async fn update_profile(
        &self,
        owner: &OwnerId,
        chooser: Option<&dyn Summarizer>,
    ) -> Result<()> {
        if self.settings.profile_tokens == 0 {
            return Ok(());
        }
        for round in 0.. {
            let batch = self.store.unprofiled(owner, BATCH).await?;
            let sentences = sentences_of(&batch);
            let mut facts: Vec<_> = sentences.iter().map(selection::by_rule).collect();
            if batch.len() < MIN_BATCH && facts.iter().all(Option::is_none) {
                break;
            }
            if let Some(chooser) = chooser.filter(|_| round < MAX_CALLS) {
                self.choose(owner, chooser, &sentences, &mut facts).await?;
            }
            let mut read: Vec<_> = batch.iter().map(|it| (it.serial, Vec::new())).collect();
            for (sentence, fact) in sentences.iter().zip(facts) {
                read[sentence.place].1.extend(fact);
            }
            self.store.put_facts(read).await?;
            if batch.len() < BATCH as usize {
                break;
            }
        }
        Ok(())
    }

    /// Whether a rule finds a fact in it. Any other message can wait for a batch. Not part of the
    /// stable API.
    #[doc(hidden)]
    pub fn states_a_fact(message: &Message) -> bool {
        let mut sentences = statements::own_sentences(message).into_iter();
        sentences.any(|text| selection::by_rule(&Sentence { place: 0, message, text }).is_some())
    }

    /// Puts the model's choice in place of the rules', for as many sentences as it can read.
    async fn choose(
        &self,
        owner: &OwnerId,
        chooser: &dyn Summarizer,
        sentences: &[Sentence<'_>],
        facts: &mut [Option<NewFact>],
    ) -> Result<()> {
        let mut left = chooser.prompt_tokens() / 2;
        let asked = (0..sentences.len())
            .filter(|&at| facts[at].is_some() || statements::may_be_personal(&sentences[at].text));
        let fits = |&at: &usize| {
            left.checked_sub(tokens::estimate(&sentences[at].text) + 3)
                .map(|rest| left = rest)
                .is_some()
        };
        let asked: Vec<usize> = asked.take_while(fits).collect();
        if asked.is_empty() {
            return Ok(());
        }
        let shown: Vec<_> = asked.iter().map(|&at| &sentences[at]).collect();
        let known =
            self.store.facts(owner, None, KNOWN_FACTS.min(chooser.prompt_tokens() / 250)).await?;
        let prompt = selection::prompt(&shown, &known);
        let read = tokens::estimate(&prompt);
        let asking =
            tokio::time::timeout(chooser.deadline(), chooser.summarize(prompt, ANSWER_TOKENS));
        let Ok(Ok((answer, usage))) = asking.await else { return Ok(()) };
        let usage = usage.unwrap_or_else(|| Usage::new(read, tokens::estimate(&answer), 0));
        self.store.record_call(owner, "profile", chooser.name(), usage).await?;
        for (at, fact) in
            asked.into_iter().zip(selection::by_answer(&answer, &shown).into_iter().flatten())
        {
            facts[at] = fact;
        }
        Ok(())
    }
}

fn sentences_of(batch: &[Unprofiled]) -> Vec<Sentence<'_>> {
    let live = batch
        .iter()
        .enumerate()
        .filter(|(_, it)| matches!(it.message.status, Status::Active | Status::Summarized));
    let sentences = live.flat_map(|(place, Unprofiled { message, .. })| {
        statements::own_sentences(message).into_iter().map(move |text| Sentence {
            place,
            message,
            text,
        })
    });
    sentences.collect()
}
