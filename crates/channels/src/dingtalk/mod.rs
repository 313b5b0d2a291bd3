//! DingTalk: messages come by Stream mode. Text goes to the message's own webhook while that lasts,
//! and everything else by the robot API.

mod incoming;
mod outgoing;
mod stream;

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use damda_core::channel::{
    Address, Channel, ChannelFault, Inbox, Manner, Outgoing, RemoteFile, Sending,
};
use serde_json::{Value, json};

use crate::app::{App, Login};
use crate::web::{Refusal, given, number, text};
use crate::{Account, Result};

const DOMAIN: &str = "dingtalk.com";

struct DingTalk(App);

pub(crate) fn adapter(account: Account) -> Result<Box<dyn Channel>, String> {
    let login = Login {
        network: "DingTalk",
        usual_address: "https://api.dingtalk.com",
        url: |web| format!("{}/v1.0/oauth2/accessToken", web.base),
        asks: ["appKey", "appSecret"],
        gives: ["accessToken", "expireIn"],
        refusal,
    };
    Ok(Box::new(DingTalk(App::new(login, account)?)))
}

/// The newer API names its errors, and the older one numbers them.
fn refusal(body: &Value) -> Refusal {
    let (name, code) = (text(&body["code"]), number(&body["errcode"]).unwrap_or(0));
    let (fault, wait_secs) = match code {
        _ if name == "InvalidAuthentication" => (Some(ChannelFault::Unauthorized), None),
        _ if name.contains("QpsLimit") || name.contains("Throttling") => {
            (Some(ChannelFault::Unavailable(None)), None)
        }
        0 => (None, None),
        40_014 | 42_001 => (Some(ChannelFault::Unauthorized), None),
        -1 | 90_002 | 90_018 => (Some(ChannelFault::Unavailable(None)), None),
        // A webhook's messages a minute.
        130_101 | 410_100 => (Some(ChannelFault::Unavailable(None)), Some(60.0)),
        _ => (Some(ChannelFault::Rejected), None),
    };
    let words = match code {
        0 => format!("{name}: {}", text(&body["message"])),
        _ => format!("{code}: {}", text(&body["errmsg"])),
    };
    Refusal { words, wait_secs, fault, ..Refusal::default() }
}

impl DingTalk {
    async fn robot(&self, route: &str, mut body: Value) -> Result<Value> {
        let web = &self.0.web;
        body["robotCode"] = self.0.id.as_str().into();
        let request = || web.client.post(format!("{}/v1.0/robot/{route}", web.base)).json(&body);
        self.0.json(|token| request().header("x-acs-dingtalk-access-token", token)).await
    }
}

#[async_trait]
impl Channel for DingTalk {
    fn manner(&self) -> Manner {
        Manner {
            // The rest of its 4,000 is for the markup.
            max_text: 3500,
            max_download_bytes: u64::MAX,
            direct_gap: Duration::from_millis(500),
            // A group takes 20 a minute.
            group_gap: Duration::from_secs(3),
            sends_a_sec: 18,
            needs_duration: true,
            needs_cover: true,
            ..Manner::default()
        }
    }

    async fn check(&self) -> Result<String> {
        self.0.token().await?;
        Ok(format!("signed in as the app {}", self.0.id))
    }

    async fn listen(&self, inbox: &dyn Inbox) -> Result<()> {
        self.follow_stream(inbox).await
    }

    /// The link is signed, and any header of Damda's would break it.
    async fn download(&self, file: &RemoteFile, out: &mut (dyn Write + Send)) -> Result<()> {
        let (web, found) = (
            &self.0.web,
            self.robot("messageFiles/download", json!({"downloadCode": file.locator})).await?,
        );
        web.copy(web.client.get(given(&found["downloadUrl"]).ok_or_else(|| web.garbled())?), out)
            .await
    }

    async fn send(
        &self,
        to: &Address,
        content: &Outgoing,
        sending: Sending<'_>,
    ) -> Result<Option<String>> {
        match content {
            Outgoing::Text(spans) => self.send_text(to, spans, sending.is_late).await?,
            Outgoing::File(file) => self.send_file(to, file).await?,
        }
        Ok(None)
    }
}
