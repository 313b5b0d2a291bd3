//! The long connection's protobuf frames, and the joining of an event that comes in several.

use std::collections::{BTreeMap, VecDeque};

use prost::Message;

pub(super) const CONTROL: i32 = 0;
pub(super) const DATA: i32 = 1;

/// An event is far smaller than this. Past either limit the oldest is dropped, and comes again.
const MAX_WAITING_BYTES: usize = 16 << 20;
const MAX_WAITING_EVENTS: usize = 64;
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

    pub(super) fn header(&self, key: &str) -> &str {
        self.headers.iter().find(|header| header.key == key).map_or("", |header| &header.value)
    }

    pub(super) fn body(&self) -> &[u8] {
        self.payload()
    }

    pub(super) fn into_ack(mut self, took_millis: u128) -> Self {
        self.headers.push(Header { key: "biz_rt".into(), value: took_millis.to_string() });
        Self { payload: Some(br#"{"code":200}"#.into()), ..self }
    }
}

/// Unfinished events by their ids, oldest first.
#[derive(Default)]
pub(super) struct Fragments(VecDeque<(String, BTreeMap<usize, Vec<u8>>)>);

impl Fragments {
    /// The whole event, if this frame completes one.
    pub(super) fn add(&mut self, frame: &Frame) -> Option<Vec<u8>> {
        let (id, sum) = (frame.header("message_id"), frame.header("sum").parse().unwrap_or(1));
        if sum <= 1 {
            return Some(frame.body().into());
        }
        let place = frame
            .header("seq")
            .parse()
            .ok()
            .filter(|&place: &usize| place < sum && sum <= MAX_FRAGMENTS)?;
        let known =
            self.0.iter().position(|(waiting, _)| waiting == id).and_then(|at| self.0.remove(at));
        let (id, mut pieces) = known.unwrap_or_else(|| (id.into(), BTreeMap::new()));
        pieces.insert(place, frame.body().into());
        if pieces.len() >= sum {
            return Some(pieces.into_values().flatten().collect());
        }
        self.0.push_back((id, pieces));
        while self.0.len() > MAX_WAITING_EVENTS || self.bytes() > MAX_WAITING_BYTES {
            self.0.pop_front();
        }
        None
    }

    fn bytes(&self) -> usize {
        self.0.iter().flat_map(|(_, pieces)| pieces.values()).map(Vec::len).sum()
    }
}
