//! Carries, follows and stops a turn that runs in the background.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch::Receiver;
use utoipa::IntoParams;

use super::conversations::Which;
use super::turn_events::Events;
use crate::background_turns::{BackgroundTurn, End, Place, Progress, Reading};
use crate::caller::{Caller, EndUser};
use crate::error::{ApiError, Result};
use crate::extract::{Path, Query};
use crate::run::{self, KEEP_ALIVE, Running, Writer, event_stream, json_event};
use crate::state::App;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Rendering {
    /// Now and then, a `delta` also has `html`: the whole reply so far, rendered and sanitized.
    html: Option<bool>,
}

/// Follow a conversation's background turn from its start
///
/// The events are `asked` with `{text, files, follows_seq}`; `reading` with `{name, unit, done, total}`
/// while a long file is read; `reasoning` and `delta`; and then `done`, `stopped` or `error`.
#[utoipa::path(get, path = "/api/conversations/{id}/turn", tag = "Conversations", params(Which, Rendering, EndUser), responses(
    (status = 200, description = "Its events", content(("text/event-stream"))),
    (status = 204, description = "This server is running none"),
))]
pub(crate) async fn follow_turn(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Path(label): Path<String>,
    Query(Rendering { html }): Query<Rendering>,
) -> Result<Response> {
    let conversation = app.conversation(&caller, &label).await?;
    Ok(match app.background_turns.find(&conversation.id) {
        Some(turn) => follow(&turn, Events::new(&app, &headers, html == Some(true))),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}

/// Stop a conversation's background turn
#[utoipa::path(delete, path = "/api/conversations/{id}/turn", tag = "Conversations", params(Which, EndUser), responses(
    (status = 204, description = "This server runs none any longer, and what was shown of it is stored"),
))]
pub(crate) async fn stop_turn(
    State(app): State<App>,
    caller: Caller,
    Path(label): Path<String>,
) -> Result<StatusCode> {
    let conversation = app.conversation(&caller, &label).await?;
    if let Some(turn) = app.background_turns.find(&conversation.id) {
        turn.stop.cancel();
        let mut progress = turn.progress.subscribe();
        progress.wait_for(|it| it.end.is_some()).await.map(drop).map_err(ApiError::internal)?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Records the turn until it ends.
pub(super) async fn carry(place: Place, mut running: Running) {
    let BackgroundTurn { progress, stop, .. } = &*place.turn;
    let stopper = running.stopper();
    let end = loop {
        let event = tokio::select! {
            event = running.next() => event,
            () = stop.cancelled(), if !stopper.is_cancelled() => {
                stopper.cancel();
                continue;
            }
        };
        match event {
            run::Event::Reasoning(piece) => progress.send_modify(|it| it.reasoning += &piece),
            run::Event::Text(piece) => progress.send_modify(|it| it.text += &piece),
            run::Event::End(Ok(answer)) => break End::Done(answer),
            run::Event::End(Err(_)) if stop.is_cancelled() => break End::Stopped,
            run::Event::End(Err(error)) => {
                let logged = error.logged();
                tracing::warn!(code = logged.code, cause = logged.cause, "turn failed");
                break End::Failed(error);
            }
        }
    };
    place.end(end);
}

pub(super) fn follow(turn: &BackgroundTurn, events: Events) -> Response {
    let mut progress = turn.progress.subscribe();
    progress.mark_changed();
    let follower = Follower {
        progress,
        events,
        reading: None,
        reasoning_bytes: 0,
        text_bytes: 0,
        has_ended: false,
    };
    let rest = stream::unfold(follower, async |mut follower| {
        let events = follower.next().await?;
        Some((stream::iter(events), follower))
    });
    event_stream(stream::iter([json_event(Some("asked"), &turn.asked)]).chain(rest.flatten()))
}

/// One client, and how much it has been sent.
struct Follower {
    progress: Receiver<Progress>,
    events: Events,
    reading: Option<Reading>,
    reasoning_bytes: usize,
    text_bytes: usize,
    has_ended: bool,
}

impl Follower {
    async fn next(&mut self) -> Option<Vec<Event>> {
        if self.has_ended {
            return None;
        }
        match tokio::time::timeout(KEEP_ALIVE, self.progress.changed()).await {
            Ok(changed) => changed.ok().map(|()| self.news()),
            Err(_) => Some(vec![Event::default().comment("waiting")]),
        }
    }

    fn news(&mut self) -> Vec<Event> {
        // Copied, so that rendering does not hold up the turn.
        let progress = self.progress.borrow_and_update();
        let reasoning = progress.reasoning[self.reasoning_bytes..].to_owned();
        let text = progress.text[self.text_bytes..].to_owned();
        let (reading, end) = (progress.reading.clone(), progress.end.clone());
        drop(progress);
        self.reasoning_bytes += reasoning.len();
        self.text_bytes += text.len();
        self.has_ended = end.is_some();

        let mut out = Vec::new();
        if reading != self.reading {
            out.push(json_event(Some("reading"), &reading));
            self.reading = reading;
        }
        if !reasoning.is_empty() {
            self.events.reasoning(&mut out, &reasoning);
        }
        if !text.is_empty() {
            self.events.text(&mut out, &text);
        }
        match end.as_deref() {
            Some(End::Done(answer)) => self.events.done(&mut out, answer),
            Some(End::Failed(error)) => self.events.failed(&mut out, error),
            Some(End::Stopped) => out.push(json_event(Some("stopped"), &json!({}))),
            None => {}
        }
        out
    }
}
