//! Runs a turn for a request, and gives its answer whole or as a stream of events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::http::header::{CONTENT_TYPE, HeaderName};
use axum::response::{IntoResponse, Response, Sse, sse};
use damda_core::{Accepts, Audience, Limits, Message, Part};
use damda_engine::{Listener, TurnRequest, TurnResult};
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::body_budget::BodyPermit;
use crate::caller::Caller;
use crate::error::{ApiError, Result};
use crate::question::{Mode, uploads};
use crate::request_context::RequestContext;
use crate::state::App;

/// A silent stream gets a comment this often, so that proxies keep it open.
pub(crate) const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// What a program is sent of a model's files.
pub(crate) fn program_accepts() -> Accepts {
    let mut accepts = Accepts::default();
    accepts.audience = Audience::Channel;
    accepts.image = Some(Limits::of(&["image/png", "image/jpeg", "image/webp"]));
    accepts.audio = Some(Limits::of(&["audio/wav", "audio/mpeg", "audio/ogg"]));
    accepts
}

/// The text as it is streamed, with nothing between its parts.
pub(crate) fn text_of(answer: &TurnResult) -> String {
    text_in(&answer.reply)
}

pub(crate) fn text_in(reply: &Message) -> String {
    let parts = reply.parts.iter();
    parts
        .filter_map(|part| if let Part::Text { text } = part { Some(text.as_str()) } else { None })
        .collect()
}

pub(crate) fn reasoning_in(reply: &Message) -> Option<&str> {
    reply.parts.iter().find_map(|part| {
        if let Part::Reasoning { text } = part { Some(text.as_str()) } else { None }
    })
}

pub(crate) enum Event {
    Reasoning(String),
    Text(String),
    End(Result<Box<TurnResult>>),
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

    fn reasoning(&mut self, piece: &str) {
        let _ = self.events.send(Event::Reasoning(piece.to_owned()));
    }

    fn notice(&mut self, notice: &str) {
        self.notices.push(notice.to_owned());
    }
}

/// A turn in a task of its own, so that it can record its end after its client has left. Dropping
/// this cancels it.
pub(crate) struct Running {
    events: UnboundedReceiver<Event>,
    context: Arc<RequestContext>,
    cancel: DropGuard,
}

/// Writes a turn as server-sent events.
pub(crate) trait Writer: Send + 'static {
    /// All of it comes before the text.
    fn reasoning(&mut self, out: &mut Vec<sse::Event>, piece: &str);

    fn text(&mut self, out: &mut Vec<sse::Event>, piece: &str);

    fn done(&mut self, out: &mut Vec<sse::Event>, answer: &TurnResult);

    fn failed(&mut self, out: &mut Vec<sse::Event>, error: &ApiError);

    /// Whether an error that comes before any text is the response's status, and no event.
    fn refuses_with(&self, error: &ApiError) -> bool;
}

pub(crate) fn json_event(name: Option<&str>, data: &impl Serialize) -> sse::Event {
    let event = name.into_iter().fold(sse::Event::default(), sse::Event::event);
    event.data(serde_json::to_string(data).expect("plain data always encodes"))
}

/// Adds an event whose data repeats its name as its `type`.
pub(crate) fn emit(out: &mut Vec<sse::Event>, kind: &str, mut data: serde_json::Value) {
    data["type"] = kind.into();
    out.push(json_event(Some(kind), &data));
}

impl Running {
    pub(crate) async fn start(
        app: &App,
        caller: &Caller,
        mut question: TurnRequest,
        mode: Mode,
        streams: bool,
        permit: BodyPermit,
    ) -> Result<Self> {
        uploads::attach(app, &mut question).await?;
        let slot = app.turn_slot(&caller.owner).await?;
        question.limit = app.quotas.limit_of(&question.owner).await?;
        let (sender, events) = mpsc::unbounded_channel();
        let cancel = app.aborting.child_token();
        let server = app.clone();
        let running =
            Self { events, context: caller.context.clone(), cancel: cancel.clone().drop_guard() };
        app.tasks.spawn(async move {
            let engine = &server.engine;
            let mut feed = Feed { events: sender, streams, notices: Vec::new() };
            let mut outcome = match mode {
                Mode::Stateful => engine.answer(&question, &mut feed, &cancel).await,
                Mode::Stateless => engine.answer_stateless(&question, &mut feed, &cancel).await,
            };
            if let Some(answer) = outcome.as_mut().ok().filter(|answer| !answer.is_repeat) {
                engine.maintain_later(answer);
                let model = answer.reply.model.as_deref();
                let usage = answer.reply.usage;
                let cost = answer.report.cost_usd;
                server.metrics.count_tokens(
                    model.unwrap_or_default(),
                    usage.unwrap_or_default(),
                    cost,
                );
            }
            // Freed first, so that a client's next request finds the room.
            drop((slot, permit, question));
            let outcome =
                outcome.map(Box::new).map_err(|error| ApiError::from(error).after(&feed.notices));
            let _ = feed.events.send(Event::End(outcome));
        });
        Ok(running)
    }

    /// Cancelling this stops the turn, which then still reports its end.
    pub(crate) fn stopper(&self) -> CancellationToken {
        self.cancel.token().clone()
    }

    pub(crate) async fn next(&mut self) -> Event {
        let event = self.events.recv().await;
        event.unwrap_or_else(|| Event::End(Err(ApiError::internal("a turn's task stopped"))))
    }

    pub(crate) async fn answer(mut self) -> Result<TurnResult> {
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
        let mut encoder = Encoder {
            running: self,
            writer,
            has_reasoning: false,
            has_text: false,
            has_ended: false,
        };
        let first = encoder.encode(first);
        let rest = stream::unfold(encoder, async |mut encoder| {
            if encoder.has_ended {
                return None;
            }
            let event = tokio::time::timeout(KEEP_ALIVE, encoder.running.next()).await;
            Some((stream::iter(encoder.encode(event.ok())), encoder))
        });
        Ok(event_stream(stream::iter(first).chain(rest.flatten())))
    }
}

pub(crate) fn event_stream(events: impl Stream<Item = sse::Event> + Send + 'static) -> Response {
    let headers = [
        // Some clients take text without a charset to be Latin-1.
        (CONTENT_TYPE, "text/event-stream; charset=utf-8"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Sse::new(events.map(Ok::<_, Infallible>))).into_response()
}

struct Encoder<W> {
    running: Running,
    writer: W,
    has_reasoning: bool,
    has_text: bool,
    has_ended: bool,
}

impl<W: Writer> Encoder<W> {
    /// `None` is a silence that needs a keep-alive.
    fn encode(&mut self, event: Option<Event>) -> Vec<sse::Event> {
        let mut out = Vec::new();
        self.has_ended = matches!(event, Some(Event::End(_)));
        match event {
            None => out.push(sse::Event::default().comment("waiting")),
            Some(Event::Reasoning(_)) if self.has_text => {}
            Some(Event::Reasoning(piece)) => {
                self.has_reasoning = true;
                self.writer.reasoning(&mut out, &piece);
            }
            Some(Event::Text(piece)) => {
                self.has_text = true;
                self.writer.text(&mut out, &piece);
            }
            Some(Event::End(Ok(answer))) => {
                // A checked value, or an answer given before, comes in one piece.
                if let Some(whole) =
                    reasoning_in(&answer.reply).filter(|_| !self.has_reasoning && !self.has_text)
                {
                    self.writer.reasoning(&mut out, whole);
                }
                if let Some(whole) =
                    Some(text_of(&answer)).filter(|text| !self.has_text && !text.is_empty())
                {
                    self.writer.text(&mut out, &whole);
                }
                self.writer.done(&mut out, &answer);
            }
            Some(Event::End(Err(error))) => {
                let request_id = &self.running.context.id;
                let logged = error.logged();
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
