//! Runs a turn for a request, and gives its answer whole or as a stream of events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName};
use axum::response::{IntoResponse, Response};
use damda_core::{Accepts, Audience, Limits, Part};
use damda_engine::{Answer, Listener, Question};
use futures_util::stream;
use serde::Serialize;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::DropGuard;

use crate::App;
use crate::access::Caller;
use crate::body::Held;
use crate::error::{ApiError, Result};
use crate::observe::Visit;

/// A silent stream gets a comment this often, so that proxies keep it open.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// Whether a turn belongs to a conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Kept,
    Relayed,
}

/// What a program is sent of a model's files.
pub(crate) fn program_accepts() -> Accepts {
    let mut accepts = Accepts::default();
    accepts.audience = Audience::Channel;
    accepts.image = Some(Limits::of(&["image/png", "image/jpeg", "image/webp"]));
    accepts.audio = Some(Limits::of(&["audio/wav", "audio/mpeg", "audio/ogg"]));
    accepts
}

/// The text as it is streamed, with nothing between its parts.
pub(crate) fn text_of(answer: &Answer) -> String {
    let parts = answer.reply.parts.iter();
    parts
        .filter_map(|part| if let Part::Text { text } = part { Some(text.as_str()) } else { None })
        .collect()
}

enum Event {
    Text(String),
    End(Result<Box<Answer>>),
}

struct Feed {
    /// It holds one reply at most, and a client that does not read is cut off.
    events: UnboundedSender<Event>,
    streams: bool,
    notices: Vec<String>,
}

impl Listener for Feed {
    fn streams(&self) -> bool {
        self.streams
    }

    fn text(&mut self, piece: &str) {
        if !piece.is_empty() {
            let _ = self.events.send(Event::Text(piece.to_owned()));
        }
    }

    fn notice(&mut self, notice: &str) {
        self.notices.push(notice.to_owned());
    }
}

/// A turn in a task of its own, so that it can record its end after its client has left. Dropping
/// this cancels it.
pub(crate) struct Running {
    events: UnboundedReceiver<Event>,
    visit: Arc<Visit>,
    _cancel: DropGuard,
}

/// Writes a turn as server-sent events.
pub(crate) trait Writer: Send + 'static {
    fn text(&mut self, out: &mut Vec<u8>, piece: &str);

    fn done(&mut self, out: &mut Vec<u8>, answer: &Answer);

    fn failed(&mut self, out: &mut Vec<u8>, error: &ApiError);

    /// Whether an error that comes before any text is the response's status, and no event.
    fn refuses_with(&self, error: &ApiError) -> bool;
}

/// JSON has no line breaks, so a model's text cannot end its event.
pub(crate) fn write_event(out: &mut Vec<u8>, name: Option<&str>, data: &impl Serialize) {
    if let Some(name) = name {
        out.extend(format!("event: {name}\n").bytes());
    }
    out.extend(b"data: ");
    serde_json::to_writer(&mut *out, data).expect("plain data always encodes");
    out.extend(b"\n\n");
}

impl Running {
    pub(crate) async fn start(
        app: &App,
        caller: &Caller,
        mut question: Question,
        mode: Mode,
        streams: bool,
        held: Held,
    ) -> Result<Self> {
        let slot = app.turn_slot(&caller.owner.key).await?;
        question.limit = app.quotas.limit_of(&question.owner);
        let (sender, events) = mpsc::unbounded_channel();
        let (cancel, server) = (app.aborting.child_token(), app.clone());
        let running =
            Self { events, visit: caller.visit.clone(), _cancel: cancel.clone().drop_guard() };
        app.tasks.spawn(async move {
            let (engine, mut feed) =
                (&server.engine, Feed { events: sender, streams, notices: Vec::new() });
            let mut outcome = match mode {
                Mode::Kept => Box::pin(engine.answer(&question, &mut feed, &cancel)).await,
                Mode::Relayed => Box::pin(engine.relay(&question, &mut feed, &cancel)).await,
            };
            if let Some(answer) = outcome.as_mut().ok().filter(|answer| !answer.is_repeat) {
                engine.upkeep_later(answer);
                let (model, usage) = (answer.reply.model.as_deref(), answer.reply.usage);
                let cost = answer.report.cost_usd;
                server.metrics.count_tokens(
                    model.unwrap_or_default(),
                    usage.unwrap_or_default(),
                    cost,
                );
            }
            // Freed first, so that a client's next request finds the room.
            drop((slot, held, question));
            let outcome =
                outcome.map(Box::new).map_err(|error| ApiError::from(error).after(&feed.notices));
            let _ = feed.events.send(Event::End(outcome));
        });
        Ok(running)
    }

    async fn next(&mut self) -> Event {
        let event = self.events.recv().await;
        event.unwrap_or_else(|| Event::End(Err(ApiError::internal("a turn's task stopped"))))
    }

    pub(crate) async fn answer(mut self) -> Result<Answer> {
        loop {
            if let Event::End(outcome) = self.next().await {
                return outcome.map(|answer| *answer);
            }
        }
    }

    /// The response waits for the first event, so that a refusal can still have its own status.
    pub(crate) async fn stream(mut self, writer: impl Writer) -> Result<Response> {
        let first = match tokio::time::timeout(KEEP_ALIVE, self.next()).await.ok() {
            Some(Event::End(Err(error))) if writer.refuses_with(&error) => return Err(error),
            first => first,
        };
        let mut stream = Stream { running: self, writer, has_text: false, has_ended: false };
        let first = stream.write(first);
        let chunks = stream::unfold((stream, Some(first)), async |(mut stream, first)| {
            let chunk = match first {
                Some(first) => first,
                None if stream.has_ended => return None,
                None => {
                    let event = tokio::time::timeout(KEEP_ALIVE, stream.running.next()).await;
                    stream.write(event.ok())
                }
            };
            Some((Ok::<_, Infallible>(chunk), (stream, None)))
        });
        let headers = [
            (CONTENT_TYPE, "text/event-stream; charset=utf-8"),
            (CACHE_CONTROL, "no-cache"),
            (HeaderName::from_static("x-accel-buffering"), "no"),
        ];
        Ok((headers, Body::from_stream(chunks)).into_response())
    }
}

struct Stream<W> {
    running: Running,
    writer: W,
    has_text: bool,
    has_ended: bool,
}

impl<W: Writer> Stream<W> {
    fn write(&mut self, event: Option<Event>) -> Vec<u8> {
        let mut out = Vec::new();
        self.has_ended = matches!(event, Some(Event::End(_)));
        match event {
            None => out.extend(b": waiting\n\n"),
            Some(Event::Text(piece)) => {
                self.has_text = true;
                self.writer.text(&mut out, &piece);
            }
            Some(Event::End(Ok(answer))) => {
                // A checked value, or an answer given before, comes in one piece.
                if let Some(whole) =
                    Some(text_of(&answer)).filter(|text| !self.has_text && !text.is_empty())
                {
                    self.writer.text(&mut out, &whole);
                }
                self.writer.done(&mut out, &answer);
            }
            Some(Event::End(Err(error))) => {
                let (request_id, logged) = (&self.running.visit.id, error.logged());
                tracing::warn!(
                    request_id,
                    code = logged.code,
                    cause = logged.cause,
                    "stream failed"
                );
                self.writer.failed(&mut out, &error);
            }
        }
        out
    }
}
