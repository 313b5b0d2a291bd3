//! A turn's answer, whole or as events.

use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use axum::response::sse::Event;
use damda_core::Usage;
use damda_engine::{Report, TurnResult};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::messages::Tokens;
use crate::error::ApiError;
use crate::links::MediaLink;
use crate::markdown;
use crate::run::{Writer, json_event, text_of};
use crate::state::App;

const RENDER_GAP: Duration = Duration::from_millis(60);
/// Past this, rendering would hold up other connections.
const MAX_RENDERED_BYTES: usize = 64_000;

#[derive(Serialize, ToSchema)]
pub(super) struct TurnAnswer<'a> {
    /// Its name, or else its id.
    conversation: &'a str,
    /// The reply's id.
    id: &'a str,
    text: String,
    media: Vec<MediaLink>,
    #[schema(value_type = Option<Tokens>)]
    usage: Option<Usage>,
    report: &'a Report,
}

pub(super) struct Events {
    app: App,
    base_url: String,
    /// The text so far, and when it may next be rendered.
    rendering: Option<(String, Instant)>,
}

impl Events {
    pub(super) fn new(app: &App, headers: &HeaderMap, has_html: bool) -> Self {
        let rendering = has_html.then(|| (String::new(), Instant::now()));
        Self { app: app.clone(), base_url: app.base_url(headers), rendering }
    }

    pub(super) fn whole<'a>(&self, answer: &'a TurnResult) -> TurnAnswer<'a> {
        let TurnResult { conversation, reply, report, .. } = answer;
        TurnAnswer {
            conversation: conversation.label(),
            id: reply.id.as_str(),
            text: text_of(answer),
            media: reply
                .media()
                .map(|media| self.app.link(&self.base_url, &conversation.owner, media))
                .collect(),
            usage: reply.usage,
            report,
        }
    }
}

impl Writer for Events {
    fn reasoning(&mut self, out: &mut Vec<Event>, piece: &str) {
        out.push(json_event(Some("reasoning"), &json!({"text": piece})));
    }

    fn text(&mut self, out: &mut Vec<Event>, piece: &str) {
        let mut delta = json!({"text": piece});
        if let Some((so_far, next)) = &mut self.rendering {
            so_far.push_str(piece);
            if Instant::now() >= *next && so_far.len() <= MAX_RENDERED_BYTES {
                delta["html"] = markdown::to_html(so_far).into();
                // Less often as it grows, so that the bytes a second stay level.
                *next = Instant::now() + RENDER_GAP * (1 + so_far.len() as u32 / 4000);
            }
        }
        out.push(json_event(Some("delta"), &delta));
    }

    fn done(&mut self, out: &mut Vec<Event>, answer: &TurnResult) {
        out.push(json_event(Some("done"), &self.whole(answer)));
    }

    fn failed(&mut self, out: &mut Vec<Event>, error: &ApiError) {
        out.push(json_event(Some("error"), &error.body()));
    }

    fn refuses_with(&self, error: &ApiError) -> bool {
        error.is_the_callers()
    }
}
