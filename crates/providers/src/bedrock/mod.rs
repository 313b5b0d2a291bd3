//! AWS Bedrock's Converse API.

mod request;
mod response;
mod signing;

pub use signing::AwsSettings;
pub(crate) use signing::Signer;

use crate::schema::Subset;
use crate::stream::Framing;
use crate::wire::Protocol;

pub(crate) const PROTOCOL: Protocol = Protocol {
    request: request::write,
    framing: Framing::AwsEventStream,
    read: response::read,
    subset: Subset::SomeOptional,
};
