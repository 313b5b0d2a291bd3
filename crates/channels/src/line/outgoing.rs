//! Builds the bot's LINE messages.

use damda_core::Kind;
use damda_core::channel::{ChannelFault, Outgoing, plain_text};
use serde_json::{Value, json};

use crate::error::Result;

/// LINE has no markup, and takes no documents from a bot.
pub(super) fn message(content: &Outgoing) -> Result<Value> {
    let file = match content {
        Outgoing::Text(spans) => return Ok(json!({"type": "text", "text": plain_text(spans)})),
        Outgoing::File(file) => file,
    };
    let Some(urls) = file.urls.as_ref().filter(|_| file.kind != Kind::Document) else {
        return Err(ChannelFault::Rejected.because("LINE cannot be given this file"));
    };
    let mut message = json!({"type": file.kind.as_str(), "originalContentUrl": urls.file});
    match file.kind {
        Kind::Audio => {
            let millis = file.duration.unwrap_or_default().as_millis().max(1);
            message["duration"] = u64::try_from(millis).unwrap_or(u64::MAX).into();
        }
        _ => message["previewImageUrl"] = urls.cover.as_str().into(),
    }
    Ok(message)
}

/// LINE wants a UUID, and a reply's key is 24 hexadecimal digits.
pub(super) fn retry_key(key: &str) -> String {
    let digits = format!("{key:0<30.30}");
    let part = |range: std::ops::Range<usize>| digits.get(range).unwrap_or_default();
    format!("{}-{}-4{}-8{}-{}", part(0..8), part(8..12), part(12..15), part(15..18), part(18..30))
}
