//! WhatsApp's Cloud API. Messages arrive at a webhook, and are sent through the Graph API.

mod api;
mod channel;
mod incoming;
mod outgoing;
mod payloads;
mod webhook;

use crate::network::Network;

pub(crate) const KIND: Network = Network {
    kind: "whatsapp",
    settings: &[
        ("token", "Access token"),
        ("phone_number_id", "Phone number ID"),
        ("business_account_id", "WhatsApp Business Account ID"),
        ("app_secret", "App secret"),
        ("verify_token", "Verify token, of your own choosing"),
    ],
    adapter: channel::adapter,
};
