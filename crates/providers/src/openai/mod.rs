//! OpenAI's Responses API.

mod request;
mod response;

use crate::schema::Subset;
use crate::stream::Framing;
use crate::wire::Protocol;

pub(crate) const PROTOCOL: Protocol = Protocol {
    request: request::write,
    framing: Framing::ServerSentEvents,
    read: response::read,
    subset: Subset::AllRequired,
};
