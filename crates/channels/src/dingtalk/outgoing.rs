//! The bot's text and files, in the forms of the webhook and of the robot API.

use damda_core::Kind;
use damda_core::channel::{Address, ChannelFault, Span, Upload, plain_text};
use reqwest::multipart::Form;
use serde_json::{Value, json};

use super::{DOMAIN, DingTalk};
use crate::Result;
use crate::markdown::{COMMON, unstyled};
use crate::web::{file_part, given, items, repeatable, segment, text};

const MAX_CHARS: usize = 4000;
/// What a notification shows.
const TITLE_CHARS: usize = 20;

fn route(to: &Address) -> Value {
    serde_json::from_str(to.route.as_deref().unwrap_or_default()).unwrap_or_default()
}

/// DingTalk joins lines that do not end in two spaces.
fn markdown(spans: &[Span]) -> Result<Value> {
    let written = COMMON.write(spans);
    let pieces = written.split("```").enumerate();
    let pieces = pieces
        .map(|(at, piece)| if at % 2 == 0 { piece.replace('\n', "  \n") } else { piece.into() });
    let written = pieces.collect::<Vec<_>>().join("```");
    if written.encode_utf16().count() > MAX_CHARS {
        return Err(
            ChannelFault::MarkupRefused.because("the markup makes it too long for DingTalk")
        );
    }
    Ok(
        json!({"title": format!("{:.TITLE_CHARS$}", plain_text(spans).trim().replace('\n', " ")), "text": written}),
    )
}

impl DingTalk {
    pub(super) async fn send_text(
        &self,
        to: &Address,
        spans: &[Span],
        is_late: bool,
    ) -> Result<()> {
        let (kind, template, content) = match unstyled(spans) {
            Some(words) => ("text", "sampleText", json!({"content": words})),
            None => ("markdown", "sampleMarkdown", markdown(spans)?),
        };
        let (web, route) = (&self.0.web, route(to));
        let webhook = text(&route["webhook"]);
        if !is_late && web.is_own(webhook, &[DOMAIN]) {
            match web
                .json(web.client.post(webhook).json(&json!({"msgtype": kind, kind: content})))
                .await
            {
                // It has expired early.
                Err(error)
                    if matches!(
                        error.kind,
                        ChannelFault::Rejected | ChannelFault::Unauthorized
                    ) => {}
                outcome => return outcome.map(drop),
            }
        }
        self.send_template(to, template, &content).await
    }

    pub(super) async fn send_file(&self, to: &Address, file: &Upload) -> Result<()> {
        let (template, content) = match (file.kind, file.duration, &file.cover) {
            (Kind::Image, ..) => {
                ("sampleImageMsg", json!({"photoURL": self.upload("image", file).await?}))
            }
            (Kind::Audio, Some(duration), _) => {
                let id = self.upload("voice", file).await?;
                (
                    "sampleAudio",
                    json!({"mediaId": id, "duration": duration.as_millis().to_string()}),
                )
            }
            (Kind::Video, Some(duration), Some(cover)) => {
                let cover = Upload {
                    name: "cover.jpg".into(),
                    mime: "image/jpeg".into(),
                    data: cover.clone(),
                    ..file.clone()
                };
                let content = json!({
                    "videoMediaId": self.upload("video", file).await?,
                    "videoType": "mp4",
                    "picMediaId": self.upload("image", &cover).await?,
                    "duration": duration.as_secs().max(1).to_string(),
                });
                ("sampleVideo", content)
            }
            _ => {
                let (id, extension) =
                    (self.upload("file", file).await?, file.name.rsplit('.').next());
                ("sampleFile", json!({"mediaId": id, "fileName": file.name, "fileType": extension}))
            }
        };
        self.send_template(to, template, &content).await
    }

    async fn upload(&self, kind: &'static str, file: &Upload) -> Result<String> {
        let web = &self.0.web;
        let host = web.other_host(DOMAIN, "https://oapi.dingtalk.com");
        let request = |token: &str| {
            let request =
                web.client.post(format!("{host}/media/upload?access_token={}", segment(token)));
            request.multipart(Form::new().text("type", kind).part("media", file_part(file)))
        };
        let uploaded = self.0.json(request).await.map_err(repeatable)?;
        Ok(given(&uploaded["media_id"]).ok_or_else(|| web.garbled())?.into())
    }

    async fn send_template(&self, to: &Address, template: &str, content: &Value) -> Result<()> {
        let mut body = json!({"msgKey": template, "msgParam": content.to_string()});
        if to.is_group {
            body["openConversationId"] = to.chat.as_str().into();
            return self.robot("groupMessages/send", body).await.map(drop);
        }
        let unreachable = || {
            ChannelFault::Rejected
                .because("DingTalk lets the bot write only to staff of its organization")
        };
        body["userIds"] = json!([given(&route(to)["staff"]).ok_or_else(unreachable)?]);
        let answer = self.robot("oToMessages/batchSend", body).await?;
        match (items(&answer["invalidStaffIdList"]), items(&answer["flowControlledStaffIdList"])) {
            ([], []) => Ok(()),
            ([], _) => Err(ChannelFault::Unavailable(None)
                .because("DingTalk holds back messages to this person")),
            _ => Err(unreachable()),
        }
    }
}
