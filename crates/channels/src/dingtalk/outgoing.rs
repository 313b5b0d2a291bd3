//! Builds the bot's messages, in the forms of the session webhook and of the robot API.

use std::time::Duration;

use damda_core::channel::{Span, plain_text};
use serde_json::{Value, json};

use super::payloads::NETWORK;
use crate::error::Result;
use crate::markup::markdown::{COMMON, too_long_for, unstyled};

const MAX_CHARS: usize = 4000;
/// The length of the title that a notification shows.
const TITLE_CHARS: usize = 20;

/// A text, which can be sent in either form.
pub(super) struct TextMessage {
    webhook_type: &'static str,
    pub(super) template: Template,
}

/// A message for the robot API: one of DingTalk's templates, and its parameters.
pub(super) struct Template {
    key: &'static str,
    parameters: Value,
}

impl TextMessage {
    pub(super) fn new(spans: &[Span]) -> Result<Self> {
        let (webhook_type, key, parameters) = match unstyled(spans) {
            Some(text) => ("text", "sampleText", json!({"content": text})),
            None => {
                let parameters = json!({"title": title(spans), "text": markdown(spans)?});
                ("markdown", "sampleMarkdown", parameters)
            }
        };
        Ok(Self { webhook_type, template: Template { key, parameters } })
    }

    pub(super) fn webhook_body(&self) -> Value {
        json!({"msgtype": self.webhook_type, self.webhook_type: self.template.parameters})
    }
}

impl Template {
    pub(super) fn image(media_id: &str) -> Self {
        Self { key: "sampleImageMsg", parameters: json!({"photoURL": media_id}) }
    }

    pub(super) fn audio(media_id: &str, duration: Duration) -> Self {
        let parameters = json!({"mediaId": media_id, "duration": duration.as_millis().to_string()});
        Self { key: "sampleAudio", parameters }
    }

    pub(super) fn video(media_id: &str, cover_id: &str, duration: Duration) -> Self {
        let parameters = json!({
            "videoMediaId": media_id,
            "videoType": "mp4",
            "picMediaId": cover_id,
            "duration": duration.as_secs().max(1).to_string(),
        });
        Self { key: "sampleVideo", parameters }
    }

    pub(super) fn file(media_id: &str, name: &str) -> Self {
        let extension = name.rsplit('.').next();
        let parameters = json!({"mediaId": media_id, "fileName": name, "fileType": extension});
        Self { key: "sampleFile", parameters }
    }

    /// Gives the request's body, apart from its recipient.
    pub(super) fn body(&self) -> Value {
        json!({"msgKey": self.key, "msgParam": self.parameters.to_string()})
    }
}

fn title(spans: &[Span]) -> String {
    plain_text(spans).trim().replace('\n', " ").chars().take(TITLE_CHARS).collect()
}

/// DingTalk joins lines that do not end in two spaces, so those are added outside code blocks.
fn markdown(spans: &[Span]) -> Result<String> {
    let mut pieces: Vec<String> = COMMON.write(spans).split("```").map(Into::into).collect();
    for prose in pieces.iter_mut().step_by(2) {
        *prose = prose.replace('\n', "  \n");
    }
    let markdown = pieces.join("```");
    if markdown.encode_utf16().count() > MAX_CHARS {
        return Err(too_long_for(NETWORK));
    }
    Ok(markdown)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{span, styled_text};

    #[test]
    fn requests() {
        let plain = TextMessage::new(&[span("Hello", &[])]).unwrap();
        let duration = Duration::from_millis(2500);
        insta::assert_json_snapshot!(json!({
            "webhook_text": plain.webhook_body(),
            "webhook_markdown": TextMessage::new(&styled_text()).unwrap().webhook_body(),
            "text": plain.template.body(),
            "image": Template::image("@a").body(),
            "audio": Template::audio("@a", duration).body(),
            "video": Template::video("@a", "@b", duration).body(),
            "file": Template::file("@a", "report.v2.pdf").body(),
        }));
    }
}
