//! Sentence embeddings from a BERT encoder, by mean pooling.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use damda_core::{Embedder, ModelError, scheduling};
use tokio::sync::oneshot;

use crate::Hub;
use crate::encoder::Encoder;
use crate::error::{Result, rejected};
use crate::nn::add;
use crate::resident::{Cancellation, Load, Resident};
use crate::scheduler::{ByLane, FairQueue, Lane};

/// A request waits with this many texts at a time, so that others get their turns in between.
const TEXTS_IN_A_PIECE: usize = 16;
/// Texts in a batch share their matrix products, which is several times faster than embedding each
/// alone.
const TEXTS_IN_A_BATCH: usize = 32;

type Vectors = Vec<Vec<f32>>;

struct Piece {
    texts: Vec<String>,
    answer: oneshot::Sender<Result<Vectors>>,
}

/// The pieces that wait in one lane.
#[derive(Clone, Default)]
struct Waiting(Arc<Mutex<FairQueue<Piece>>>);

impl Waiting {
    /// The queue, without the pieces whose callers have left.
    fn live(&self) -> MutexGuard<'_, FairQueue<Piece>> {
        let mut queue = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        queue.retain(|piece| !piece.answer.is_closed());
        queue
    }

    fn next_batch(&self) -> Vec<Piece> {
        let mut queue = self.live();
        let mut batch = Vec::new();
        let mut texts = 0;
        while texts < TEXTS_IN_A_BATCH
            && let Some(piece) = queue.pop()
        {
            texts += piece.texts.len();
            batch.push(piece);
        }
        batch
    }
}

/// A BERT sentence model, such as the MiniLM family, downloaded on first use and run in process.
pub struct SentenceModel {
    name: String,
    model: Resident<Model>,
    waiting: ByLane<Waiting>,
}

impl SentenceModel {
    /// The model `repo`, or the absolute path of a folder with its files.
    pub fn new(hub: Hub, repo: &str) -> Self {
        let model = Resident::new(hub, repo);
        Self { name: format!("local/{repo}"), model, waiting: ByLane::default() }
    }

    /// Whether the model can run without the network.
    pub fn is_downloaded(&self) -> bool {
        self.model.is_downloaded()
    }

    /// Downloads the model now, if it is missing.
    pub async fn download(&self) -> Result<(), ModelError> {
        self.model.download().await.map(drop)
    }

    /// Whichever caller gets the model embeds the others' pieces with its own.
    async fn embed_piece(&self, lane: Lane, texts: Vec<String>) -> Result<Vectors> {
        let (answer, mut answered) = oneshot::channel();
        let waiting = &self.waiting[lane as usize];
        waiting.live().push(scheduling::current_owner(), Piece { texts, answer });
        loop {
            let waiting = waiting.clone();
            let embedding = self.model.run_in(lane, move |model, _| {
                model.answer(waiting.next_batch());
                Ok(())
            });
            tokio::select! {
                biased;
                vectors = &mut answered => return vectors.map_err(rejected)?,
                outcome = embedding => outcome?,
            }
        }
    }
}

#[async_trait]
impl Embedder for SentenceModel {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, ModelError> {
        let lane = Lane::current(texts.len() <= TEXTS_IN_A_PIECE);
        let mut vectors = Vec::with_capacity(texts.len());
        for piece in texts.chunks(TEXTS_IN_A_PIECE) {
            vectors.extend(self.embed_piece(lane, piece.to_vec()).await?);
        }
        Ok(vectors)
    }
}

struct Model(Encoder);

impl Load for Model {
    const FAMILY: &'static str = "BERT";
    const ARCHITECTURES: &'static [&'static str] = &["bert"];
    const FILES: &'static [&'static str] = &["config.json", "tokenizer.json", "model.safetensors"];

    fn load(folder: &Path) -> Result<Self> {
        Encoder::load(folder, &Encoder::open_weights(folder)?, "", 0).map(Self)
    }
}

impl Model {
    fn answer(&self, batch: Vec<Piece>) {
        if batch.is_empty() {
            return;
        }
        let texts: Vec<&String> = batch.iter().flat_map(|piece| &piece.texts).collect();
        let mut vectors = self.embed(&texts).map(Vec::into_iter);
        for Piece { texts, answer } in batch {
            let own = vectors.as_mut().map(|vectors| vectors.take(texts.len()).collect());
            // A caller that has left needs no answer.
            let _ = answer.send(own.map_err(|error| error.clone()));
        }
    }

    fn embed(&self, texts: &[&String]) -> Result<Vectors> {
        let tokens = texts.iter().map(|text| self.0.tokenizer.encode(text.as_str()));
        // A batch is brief, and serves several callers, so none of them can cancel it.
        let states =
            self.0.forward(&tokens.collect::<Result<Vec<_>>>()?, &Cancellation::default())?;
        let width = self.0.width();
        let mean = |rows: &Vec<f32>| {
            let mut sum = vec![0.0; width];
            let count = (rows.len() / width) as f32;
            rows.chunks(width).for_each(|row| add(&mut sum, row));
            sum.iter().map(|total| total / count).collect()
        };
        Ok(states.iter().map(mean).collect())
    }
}
