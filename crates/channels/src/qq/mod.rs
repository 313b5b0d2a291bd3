//! QQ's official bots: messages come by its gateway, and go as replies by its REST API.

mod gateway;
mod incoming;
mod upload;

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Channel, ChannelError, ChannelFault, Inbox, Manner, Outgoing, RemoteFile, Sending,
    plain_text,
};
use reqwest::Method;
use reqwest::header::AUTHORIZATION;
use serde_json::{Value, json};

use crate::app::{App, Login};
use crate::markdown::WORD_JOINER;
use crate::web::{Refusal, given, number, segment, text};
use crate::{Account, Result};

const TEXT: u8 = 0;
const MEDIA: u8 = 7;

const ALREADY_SENT: &[i64] = &[40_054_005];
const HOLDS_A_URL: &[i64] = &[40_054_010, 304_003];
/// The window has closed, or the replies are used up.
const NO_MORE_REPLIES: &[i64] = &[304_103, 40_034_005, 40_034_128];

struct Qq(App);

pub(crate) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    let login = Login {
        network: "QQ",
        usual_address: "https://api.sgroup.qq.com",
        url: |web| {
            format!("{}/app/getAppAccessToken", web.other_host("qq.com", "https://bots.qq.com"))
        },
        asks: ["appId", "clientSecret"],
        gives: ["access_token", "expires_in"],
        refusal,
    };
    Ok(Box::new(Qq(App::new(login, account)?)))
}

fn refusal(body: &Value) -> Refusal {
    let code = number(&body["code"]).or(number(&body["err_code"])).unwrap_or(0);
    let fault = match code {
        0 => None,
        11_243 | 11_244 => Some(ChannelFault::Unauthorized),
        22_009 | 50_002 | 100_001 | 304_082 | 304_083 | 40_093_001 => {
            Some(ChannelFault::Unavailable(None))
        }
        _ => Some(ChannelFault::Rejected),
    };
    Refusal {
        words: format!("code {code}: {}", text(&body["message"])),
        fault,
        ..Refusal::default()
    }
}

fn has_code(error: &ChannelError, codes: &[i64]) -> bool {
    codes.iter().any(|code| error.message.contains(&format!("(code {code}:")))
}

/// QQ refuses any address that the bot has not registered. With a wide dot it can still be read.
fn without_addresses(text: &str) -> String {
    let mut pieces = text.split('.');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |mut safe, piece| {
        let is_in_name = safe.ends_with(char::is_alphanumeric)
            && piece.starts_with(|c: char| c.is_ascii_alphabetic());
        safe.push(if is_in_name { '．' } else { '.' });
        safe + piece
    })
}

impl Qq {
    async fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let web = &self.0.web;
        self.0
            .json(|token| {
                let request = web.client.request(method.clone(), format!("{}/{path}", web.base));
                let request = request.header(AUTHORIZATION, format!("QQBot {token}"));
                if let Some(body) = body { request.json(body) } else { request }
            })
            .await
    }

    async fn post(&self, to: &Address, route: &str, body: &Value) -> Result<Value> {
        let scope = if to.is_group { "groups" } else { "users" };
        self.call(Method::POST, &format!("v2/{scope}/{}/{route}", segment(&to.chat)), Some(body))
            .await
    }

    /// Once it cannot go as a reply, it is offered as a message of its own, which QQ may refuse.
    async fn deliver(&self, to: &Address, body: &Value, sending: Sending<'_>) -> Result<()> {
        if !sending.is_late {
            let mut reply = body.clone();
            (reply["msg_id"], reply["msg_seq"]) =
                (to.message.as_str().into(), sending.number.into());
            match self.post(to, "messages", &reply).await {
                Err(error) if has_code(&error, ALREADY_SENT) => return Ok(()),
                Err(error) if has_code(&error, NO_MORE_REPLIES) => {}
                outcome => return outcome.map(drop),
            }
        }
        self.post(to, "messages", body).await.map(drop)
    }
}

#[async_trait]
impl Channel for Qq {
    /// Typing is not shown, since it may use up a reply.
    fn manner(&self) -> Manner {
        Manner {
            // The rest of its 4,000 is for what keeps tags from working.
            max_text: 3400,
            max_download_bytes: u64::MAX,
            direct_gap: Duration::from_millis(300),
            group_gap: Duration::from_millis(300),
            sends_a_sec: 20,
            drops_repeats: true,
            max_replies: Some(5),
            ..Manner::default()
        }
    }

    async fn check(&self) -> Result<String> {
        given(&self.call(Method::GET, "gateway", None).await?["url"])
            .ok_or_else(|| self.0.web.garbled())?;
        Ok(format!("signed in as the app {}", self.0.id))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        crate::gateway::follow(self, inbox).await
    }

    /// Its links are signed, and get no token.
    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        self.0.web.copy(self.0.web.client.get(&file.locator), out).await
    }

    /// Text is plain, since Markdown needs a permission that few bots have.
    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        let mut body = match content {
            Outgoing::Text(spans) => {
                let words = plain_text(spans).replace("<qqbot", &format!("<{WORD_JOINER}qqbot"));
                json!({"msg_type": TEXT, "content": words})
            }
            Outgoing::File(file) => {
                json!({"msg_type": MEDIA, "content": " ", "media": {"file_info": self.upload(to, file).await?}})
            }
        };
        match self.deliver(to, &body, sending).await {
            Err(error) if has_code(&error, HOLDS_A_URL) => {
                body["content"] = without_addresses(text(&body["content"])).into();
                self.deliver(to, &body, sending).await?;
            }
            outcome => outcome?,
        }
        Ok(None)
    }
}
