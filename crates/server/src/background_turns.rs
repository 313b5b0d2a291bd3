//! Turns that go on after their client has left, and that any client can follow or stop.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use damda_core::ConversationId;
use damda_engine::{InputItem, InputMessage, TurnError, TurnResult};
use serde::Serialize;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::error::{ApiError, Result};

/// This process's, of which a conversation has one at most.
#[derive(Clone, Default)]
pub(crate) struct BackgroundTurns(Arc<Mutex<HashMap<ConversationId, Arc<BackgroundTurn>>>>);

pub(crate) struct BackgroundTurn {
    pub(crate) asked: Asked,
    pub(crate) progress: watch::Sender<Progress>,
    pub(crate) stop: CancellationToken,
}

/// The question, which is not stored until its files have been read.
#[derive(Serialize)]
pub(crate) struct Asked {
    pub(crate) text: String,
    pub(crate) files: Vec<String>,
    /// The last of the stored messages that come before it.
    pub(crate) follows_seq: u64,
}

/// All that a turn has done so far, so that a follower may come at any time.
#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) reading: Option<Reading>,
    pub(crate) reasoning: String,
    pub(crate) text: String,
    pub(crate) end: Option<Arc<End>>,
}

#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Reading {
    name: String,
    unit: &'static str,
    done: u64,
    total: u64,
}

pub(crate) enum End {
    Done(Box<TurnResult>),
    Stopped,
    Failed(ApiError),
}

/// A conversation's place among the background turns, until it is dropped.
pub(crate) struct Place {
    turns: BackgroundTurns,
    conversation: ConversationId,
    pub(crate) turn: Arc<BackgroundTurn>,
}

impl BackgroundTurns {
    pub(crate) fn find(&self, conversation: &ConversationId) -> Option<Arc<BackgroundTurn>> {
        self.lock().get(conversation).cloned()
    }

    pub(crate) fn reserve(&self, conversation: &ConversationId, asked: Asked) -> Result<Place> {
        let mut turns = self.lock();
        if turns.contains_key(conversation) {
            return Err(TurnError::Busy.into());
        }
        let progress = watch::Sender::new(Progress::default());
        let turn = Arc::new(BackgroundTurn { asked, progress, stop: CancellationToken::new() });
        turns.insert(conversation.clone(), turn.clone());
        Ok(Place { turns: self.clone(), conversation: conversation.clone(), turn })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ConversationId, Arc<BackgroundTurn>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Place {
    /// Has the reading of the message's files reported.
    pub(crate) fn watch_files(&self, message: &mut InputMessage) {
        for item in &mut message.items {
            let InputItem::File(file) = item else { continue };
            let (name, progress) = (file.name.clone(), self.turn.progress.clone());
            file.input = file.input.clone().map(|input| {
                input.with_watcher(move |read| {
                    let (unit, done, total) = (read.unit, read.done, read.total);
                    let reading = Reading { name: name.clone(), unit, done, total };
                    progress.send_modify(|progress| progress.reading = Some(reading));
                })
            });
        }
    }

    /// The place is freed first, so that a follower's next question finds it.
    pub(crate) fn end(&self, end: End) {
        self.turns.lock().remove(&self.conversation);
        self.turn.progress.send_modify(|progress| progress.end = Some(Arc::new(end)));
    }
}

impl Drop for Place {
    /// A turn that was refused before it began may have a follower already.
    fn drop(&mut self) {
        let has_ended = self.turn.progress.borrow().end.is_some();
        if !has_ended {
            self.end(End::Stopped);
        }
    }
}
