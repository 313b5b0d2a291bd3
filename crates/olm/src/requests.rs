//! Sends the SDK's requests through the adapter's client, and hands it the answers.

use std::fmt::Display;

use async_trait::async_trait;
use damda_core::channel::{ChannelError, ChannelFault};
use matrix_sdk_crypto::OlmMachine;
use matrix_sdk_crypto::types::requests::{
    AnyIncomingResponse, AnyOutgoingRequest, OutgoingRequest, ToDeviceRequest,
};
use ruma::TransactionId;
use ruma::api::IncomingResponse;
use ruma::api::client::keys::{claim_keys, get_keys, upload_keys, upload_signatures};
use ruma::api::client::to_device::send_event_to_device;
use serde_json::{Value, json};

pub(crate) type Result<T, E = ChannelError> = std::result::Result<T, E>;

/// The client-server API, as the bot.
#[async_trait]
pub trait Homeserver: Send + Sync {
    /// Calls a route under `/_matrix/client/v3/`, given as its segments.
    async fn call(
        &self,
        method: http::Method,
        route: &[&str],
        body: Option<&Value>,
    ) -> Result<Value>;
}

/// The SDK's errors name keys and devices, and never hold a message.
pub(crate) fn failed(error: impl Display) -> ChannelError {
    ChannelFault::Unavailable(None).because(format!("encryption failed ({error})"))
}

pub(crate) struct Requests<'a> {
    pub(crate) machine: &'a OlmMachine,
    pub(crate) server: &'a dyn Homeserver,
}

impl Requests<'_> {
    /// Publishes the device's keys, and fetches those of other people, as far as that is due.
    pub(crate) async fn flush(&self) -> Result<()> {
        for request in self.machine.outgoing_requests().await.map_err(failed)? {
            self.send(&request).await?;
        }
        Ok(())
    }

    pub(crate) async fn send(&self, request: &OutgoingRequest) -> Result<()> {
        let id = request.request_id();
        match request.request() {
            AnyOutgoingRequest::KeysUpload(keys) => self.upload_keys(id, keys).await,
            AnyOutgoingRequest::KeysQuery(query) => {
                let reply = self.post("query", &json!({"device_keys": query.device_keys})).await?;
                self.answer(id, &typed::<get_keys::v3::Response>(&reply)?).await
            }
            AnyOutgoingRequest::KeysClaim(claim) => self.claim_keys(id, claim).await,
            AnyOutgoingRequest::ToDeviceRequest(messages) => self.send_to_devices(messages).await,
            AnyOutgoingRequest::SignatureUpload(signatures) => {
                self.answer(id, &self.upload_signatures(signatures).await?).await
            }
            // Only interactive verification writes to a room, and the bot takes part in none.
            AnyOutgoingRequest::RoomMessage(_) => Ok(()),
        }
    }

    async fn upload_keys(&self, id: &TransactionId, keys: &upload_keys::v3::Request) -> Result<()> {
        let mut body =
            json!({"one_time_keys": keys.one_time_keys, "fallback_keys": keys.fallback_keys});
        if let Some(device_keys) = &keys.device_keys {
            body["device_keys"] = json!(device_keys);
        }
        let reply = match self.post("upload", &body).await {
            // After a backup is restored, new keys have the ids of some that were published since.
            // They are passed over, and the next ones are sent.
            Err(error) if error.message.contains("already exists") => {
                json!({"one_time_key_counts": {"signed_curve25519": 0}})
            }
            reply => reply?,
        };
        self.answer(id, &typed::<upload_keys::v3::Response>(&reply)?).await
    }

    pub(crate) async fn claim_keys(
        &self,
        id: &TransactionId,
        claim: &claim_keys::v3::Request,
    ) -> Result<()> {
        let reply = self.post("claim", &json!({"one_time_keys": claim.one_time_keys})).await?;
        self.answer(id, &typed::<claim_keys::v3::Response>(&reply)?).await
    }

    pub(crate) async fn send_to_devices(&self, request: &ToDeviceRequest) -> Result<()> {
        let route = ["sendToDevice", &request.event_type.to_string(), request.txn_id.as_str()];
        let body = json!({"messages": request.messages});
        self.server.call(http::Method::PUT, &route, Some(&body)).await?;
        self.answer(&request.txn_id, &send_event_to_device::v3::Response::new()).await
    }

    pub(crate) async fn upload_signatures(
        &self,
        request: &upload_signatures::v3::Request,
    ) -> Result<upload_signatures::v3::Response> {
        let body = json!(request.signed_keys);
        let route = ["keys", "signatures", "upload"];
        typed(&self.server.call(http::Method::POST, &route, Some(&body)).await?)
    }

    /// Posts to a route under `keys/`.
    pub(crate) async fn post(&self, route: &str, body: &Value) -> Result<Value> {
        self.server.call(http::Method::POST, &["keys", route], Some(body)).await
    }

    async fn answer<'r>(
        &self,
        id: &TransactionId,
        response: impl Into<AnyIncomingResponse<'r>>,
    ) -> Result<()> {
        // One type of response keeps the SDK's function from being compiled for each.
        let response: AnyIncomingResponse<'r> = response.into();
        Box::pin(self.machine.mark_request_as_sent(id, response)).await.map_err(failed)
    }
}

fn typed<T: IncomingResponse>(reply: &Value) -> Result<T> {
    T::try_from_http_response(http::Response::new(reply.to_string()))
        .map_err(|_| failed("the homeserver's answer cannot be read"))
}
