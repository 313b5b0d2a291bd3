//! The bot's posts and files.

use damda_core::Kind;
use damda_core::channel::{Address, ChannelFault, Span, Upload};
use reqwest::Method;
use reqwest::multipart::Form;
use serde_json::{Value, json};

use super::Lark;
use crate::Result;
use crate::markdown::{COMMON, Markdown, WORD_JOINER, unstyled};
use crate::web::{file_part, given, repeatable, segment};

/// Of a request's 30 KB, in which the text is JSON within JSON.
const MAX_BYTES: usize = 28_000;
const MARKDOWN: Markdown = Markdown { escape: |mark| format!("&#{};", u32::from(mark)), ..COMMON };

/// Code is not escaped, so a tag that would ping is broken up there.
pub(super) fn markdown(spans: &[Span]) -> Result<String> {
    let written = MARKDOWN.write(spans).replace("<at ", &format!("<{WORD_JOINER}at "));
    if json!(json!(written).to_string()).to_string().len() > MAX_BYTES {
        return Err(ChannelFault::MarkupRefused.because("the markup makes it too long for Lark"));
    }
    Ok(written)
}

pub(super) fn post(spans: &[Span]) -> Result<Value> {
    let node = match unstyled(spans) {
        Some(words) => json!({"tag": "text", "text": words}),
        None => json!({"tag": "md", "text": markdown(spans)?}),
    };
    Ok(json!({"zh_cn": {"title": "", "content": [[node]]}}))
}

impl Lark {
    /// Lark takes each `key` once in an hour.
    pub(super) async fn create_message(
        &self,
        to: &Address,
        kind: &str,
        content: &Value,
        key: &str,
    ) -> Result<()> {
        let mut body = json!({"msg_type": kind, "content": content.to_string(), "uuid": key});
        if to.is_group || to.thread.is_some() {
            let (mut reply, path) =
                (body.clone(), format!("im/v1/messages/{}/reply", segment(&to.message)));
            reply["reply_in_thread"] = to.thread.is_some().into();
            match self.call(Method::POST, &path, &reply).await {
                // The message has been recalled.
                Err(error) if error.kind == ChannelFault::Rejected => {}
                outcome => return outcome.map(drop),
            }
        }
        body["receive_id"] = to.chat.as_str().into();
        self.call(Method::POST, "im/v1/messages?receive_id_type=chat_id", &body).await.map(drop)
    }

    /// Gives the type and the content of the message that sends it.
    pub(super) async fn upload(&self, file: &Upload) -> Result<(&'static str, Value)> {
        let (kind, file_type) = match file.kind {
            Kind::Image => ("image", ""),
            Kind::Audio => ("audio", "opus"),
            Kind::Video => ("media", "mp4"),
            _ => ("file", if file.mime == "application/pdf" { "pdf" } else { "stream" }),
        };
        let (path, key) = if kind == "image" {
            ("im/v1/images", "image_key")
        } else {
            ("im/v1/files", "file_key")
        };
        let form = || {
            if kind == "image" {
                return Form::new().text("image_type", "message").part("image", file_part(file));
            }
            let form =
                Form::new().text("file_type", file_type).text("file_name", file.name.clone());
            let form = file.duration.into_iter().fold(form, |form, duration| {
                form.text("duration", duration.as_millis().to_string())
            });
            form.part("file", file_part(file))
        };
        let uploaded = self
            .0
            .json(|token| self.request(Method::POST, path, token).multipart(form()))
            .await
            .map_err(repeatable)?;
        Ok((kind, json!({key: given(&uploaded["data"][key]).ok_or_else(|| self.0.web.garbled())?})))
    }
}
