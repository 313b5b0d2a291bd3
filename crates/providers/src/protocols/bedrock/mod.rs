//! AWS Bedrock's Converse API, and its InvokeModel API for pictures.

mod images;
mod protocol;
mod request;
mod response;
#[cfg(test)]
mod tests;

pub(super) use protocol::Bedrock;
