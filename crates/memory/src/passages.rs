//! Finds the passages of a long document that a question needs.

use std::sync::Arc;

use damda_core::{ContentHash, Conversation, OwnerId, Part};

use crate::Memory;
use crate::compute::compute;
use crate::error::Result;
use crate::index::{passages, terms};

/// So small that the best few by either measure come before those that are middling by both.
const RANK_OFFSET: f32 = 2.0;
const MESSAGES_SEARCHED: u32 = 32;

/// How well one passage matches.
#[derive(Debug, Clone, Copy)]
pub struct PassageMatch {
    /// Its place among the document's passages.
    pub index: usize,
    /// The share of the question's keywords that it has, weighted by their rarity.
    pub coverage: f32,
    /// How close it is in meaning; 0 if that is not known.
    pub similarity: f32,
}

impl Memory {
    /// The passages that match at all, best first. Meaning counts too if the file is given with a
    /// conversation that has it. Not part of the stable API.
    #[doc(hidden)]
    pub async fn rank_passages(
        &self,
        (owner, file): (&OwnerId, ContentHash),
        stored_in: Option<&Conversation>,
        texts: Arc<[String]>,
        question: &str,
        notes: &mut Vec<String>,
    ) -> Result<Vec<PassageMatch>> {
        let cache = self.passage_terms.clone();
        // OCR may add text to the same file's passages.
        let key = (owner.clone(), file, texts.iter().map(String::len).sum());
        let asked = self.query(question, false).await?.terms;
        let all = texts.clone();
        let scoring = move || {
            let sorted_terms = |text: &String| {
                let mut terms = terms::of_text(text);
                terms.sort_unstable();
                terms
            };
            let terms = cache.get_with(key, || all.iter().map(sorted_terms).collect());
            passages::by_keywords(&terms, &asked)
        };
        let keywords = compute(false, scoring).await?;
        let mut similarities = Vec::new();
        if let Some(conversation) = stored_in.filter(|_| self.embeds()) {
            similarities = self.similarities(conversation, file, texts, question, notes).await?;
        }
        similarities.resize(keywords.len(), (0.0, 0.0));

        let mut fused = vec![0.0; keywords.len()];
        for scores in [&keywords, &similarities] {
            let scores: Vec<f32> = scores.iter().map(|(score, _)| *score).collect();
            for (rank, index) in best_first(&scores).into_iter().enumerate() {
                fused[index] += 1.0 / (RANK_OFFSET + rank as f32);
            }
        }
        let matches = best_first(&fused).into_iter().map(|index| PassageMatch {
            index,
            coverage: keywords[index].1,
            similarity: similarities[index].1,
        });
        Ok(matches.collect())
    }

    /// It uses the vectors that search keeps, so a document is embedded once.
    async fn similarities(
        &self,
        conversation: &Conversation,
        file: ContentHash,
        texts: Arc<[String]>,
        question: &str,
        notes: &mut Vec<String>,
    ) -> Result<Vec<(f32, f32)>> {
        let owner = &conversation.owner;
        let messages = self.store.messages_with_long_files(conversation, MESSAGES_SEARCHED).await?;
        let is_file = |part: &Part| matches!(part, Part::Media(media) if media.hash == file);
        let found = messages
            .iter()
            .find_map(|message| Some((message, message.parts.iter().position(is_file)?)));
        let Some((message, part)) = found else { return Ok(Vec::new()) };
        let query = self.prepare(owner, question, None, notes).await?;
        let stored = self.part_text(owner, &message.parts[part]).await?;
        let index = self.current_index(owner).await?;
        let (id, seq) = (conversation.id.clone(), message.seq);
        let scoring = move || {
            Some(passages::by_meaning(
                &texts,
                &stored,
                index.entry(&id, seq)?,
                part,
                &query.meaning,
            ))
        };
        Ok(compute(false, scoring).await?.unwrap_or_default())
    }
}

/// The indexes of the scores above zero.
fn best_first(scores: &[f32]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..scores.len()).filter(|&index| scores[index] > 0.0).collect();
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    order
}
