//! The long connection's protobuf frames, and the reassembly of an event that is split over several.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use prost::Message;

pub(super) const CONTROL: i32 = 0;
pub(super) const DATA: i32 = 1;

/// Real events are far below these limits. Past one, the oldest incomplete event is dropped, and
/// Lark sends it again because it was not acknowledged.
const MAX_PENDING_BYTES: usize = 16 << 20;
const MAX_PENDING_EVENTS: usize = 64;
const MAX_FRAGMENTS: usize = 4096;

#[derive(Clone, PartialEq, Message)]
pub(super) struct Header {
    #[prost(string, required, tag = "1")]
    key: String,
    #[prost(string, required, tag = "2")]
    value: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Frame {
    #[prost(uint64, required, tag = "1")]
    seq_id: u64,
    #[prost(uint64, required, tag = "2")]
    log_id: u64,
    #[prost(int32, required, tag = "3")]
    service: i32,
    #[prost(int32, required, tag = "4")]
    pub(super) method: i32,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(string, optional, tag = "6")]
    payload_encoding: Option<String>,
    #[prost(string, optional, tag = "7")]
    payload_type: Option<String>,
    #[prost(bytes = "vec", optional, tag = "8")]
    payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = "9")]
    log_id_new: Option<String>,
}

impl Frame {
    pub(super) fn ping(service: i32) -> Self {
        let headers = vec![Header { key: "type".into(), value: "ping".into() }];
        Self { service, method: CONTROL, headers, ..Self::default() }
    }

    fn header(&self, key: &str) -> &str {
        self.headers.iter().find(|header| header.key == key).map_or("", |header| &header.value)
    }

    pub(super) fn body(&self) -> &[u8] {
        self.payload()
    }

    /// An event is acknowledged by sending its last frame back with a new payload.
    pub(super) fn into_ack(mut self, handling_time: Duration) -> Self {
        let millis = handling_time.as_millis().to_string();
        self.headers.push(Header { key: "biz_rt".into(), value: millis });
        Self { payload: Some(br#"{"code":200}"#.into()), ..self }
    }
}

/// Joins the fragments of events, which may come in any order.
#[derive(Default)]
pub(super) struct Reassembler {
    /// The event that has waited longest for a fragment is first.
    pending: VecDeque<PendingEvent>,
}

struct PendingEvent {
    id: String,
    fragments: BTreeMap<usize, Vec<u8>>,
}

impl Reassembler {
    /// Gives the whole event, if this frame completes one.
    pub(super) fn add(&mut self, frame: &Frame) -> Option<Vec<u8>> {
        let count: usize = frame.header("sum").parse().unwrap_or(1);
        if count <= 1 {
            return Some(frame.body().into());
        }
        let index: usize = frame.header("seq").parse().ok()?;
        if index >= count || count > MAX_FRAGMENTS {
            return None;
        }
        let mut event = self.remove_or_start(frame.header("message_id"));
        event.fragments.insert(index, frame.body().into());
        if event.fragments.len() >= count {
            return Some(event.fragments.into_values().flatten().collect());
        }
        self.pending.push_back(event);
        while self.pending.len() > MAX_PENDING_EVENTS || self.pending_bytes() > MAX_PENDING_BYTES {
            self.pending.pop_front();
        }
        None
    }

    fn remove_or_start(&mut self, id: &str) -> PendingEvent {
        let position = self.pending.iter().position(|event| event.id == id);
        let known = position.and_then(|position| self.pending.remove(position));
        known.unwrap_or_else(|| PendingEvent { id: id.into(), fragments: BTreeMap::new() })
    }

    fn pending_bytes(&self) -> usize {
        self.pending.iter().flat_map(|event| event.fragments.values()).map(Vec::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fragment(id: &str, index: usize, count: usize, body: &str) -> Frame {
        let headers =
            [("message_id", id.into()), ("seq", index.to_string()), ("sum", count.to_string())];
        let headers = headers.map(|(key, value)| Header { key: key.into(), value }).into();
        Frame { method: DATA, headers, payload: Some(body.into()), ..Frame::default() }
    }

    #[test]
    fn a_ping_writes_its_required_fields_even_when_they_are_zero() {
        let expected = b"\x08\x00\x10\x00\x18\x07\x20\x00\x2a\x0c\x0a\x04type\x12\x04ping";
        assert_eq!(Frame::ping(7).encode_to_vec(), expected);
    }

    #[test]
    fn an_ack_keeps_the_headers_and_adds_the_handling_time() {
        let ack = fragment("a", 0, 1, "{}").into_ack(Duration::from_millis(12));
        assert_eq!([ack.header("message_id"), ack.header("biz_rt")], ["a", "12"]);
        assert_eq!(ack.body(), br#"{"code":200}"#);
    }

    #[test]
    fn fragments_are_joined_in_order_however_they_come() {
        let mut reassembler = Reassembler::default();
        assert_eq!(reassembler.add(&fragment("a", 1, 2, "two")), None);
        assert_eq!(reassembler.add(&fragment("a", 1, 2, "two")), None);
        assert_eq!(reassembler.add(&fragment("a", 2, 2, "out of range")), None);
        assert_eq!(reassembler.add(&fragment("b", 0, 2, "other")), None);
        assert_eq!(reassembler.add(&fragment("a", 0, 2, "one ")).unwrap(), b"one two");
    }

    #[test]
    fn the_oldest_incomplete_event_is_dropped_past_the_limit() {
        let mut reassembler = Reassembler::default();
        for id in 0..=MAX_PENDING_EVENTS {
            reassembler.add(&fragment(&id.to_string(), 0, 2, "a"));
        }
        assert_eq!(reassembler.add(&fragment("1", 1, 2, "b")).unwrap(), b"ab");
        assert_eq!(reassembler.add(&fragment("0", 1, 2, "b")), None);
    }
}
