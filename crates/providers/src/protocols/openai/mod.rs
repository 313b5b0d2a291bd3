//! OpenAI's own service: the Responses API, and the routes that compatible servers share with it.

mod audio_chat;
mod protocol;
mod request;
mod response;
#[cfg(test)]
mod tests;

pub(super) use protocol::OpenAi;
