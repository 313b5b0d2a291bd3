//! The trait that every protocol implements.

use bytes::Bytes;
use damda_core::{ChatRequest, ModelProfile};

use super::chat::ChatApi;
use super::error::ReplyError;
use super::reply::ReplyBuilder;
use crate::abilities::Abilities;
use crate::http::Request;
use crate::json::Malformed;

/// A vendor's wire protocol. Each method returns one of its APIs, or `None` if it has no such API.
///
/// An API is a set of pure functions that encode a request and decode the reply. Sending, retrying
/// and timeouts are the same for every vendor, and are not a protocol's concern.
pub(crate) trait Protocol: Sync {
    fn chat(&self, _profile: &ModelProfile) -> Option<ChatApi> {
        None
    }

    fn embeddings(&self) -> Option<EmbeddingApi> {
        None
    }

    fn images(&self) -> Option<GenerationApi> {
        None
    }

    fn speech(&self, _model: &str) -> Option<GenerationApi> {
        None
    }

    fn transcription(&self) -> Option<TranscriptionApi> {
        None
    }

    fn model_list(&self) -> Option<ModelListApi> {
        None
    }

    fn model_info(&self) -> Option<ModelInfoApi> {
        None
    }
}

/// One vector for each text, in the order of the texts.
type Vectors = Vec<Vec<f32>>;

pub(crate) struct EmbeddingApi {
    pub(crate) encode: fn(model: &str, texts: &[String]) -> Request,
    pub(crate) decode: fn(&[u8]) -> Result<Vectors, Malformed>,
}

/// An API that makes a picture or speech.
pub(crate) struct GenerationApi {
    /// The caller's parameters that `encode` sends.
    pub(crate) parameters: &'static [&'static str],
    /// Whether a voice that the caller names can be sent.
    pub(crate) accepts_voice: fn(&str) -> bool,
    pub(crate) encode: fn(&GenerationCall<'_>) -> Request,
    pub(crate) decode: fn(Bytes, &mut ReplyBuilder) -> Result<(), ReplyError>,
}

pub(crate) struct GenerationCall<'a> {
    pub(crate) model: &'a str,
    /// The description of the picture, or the text to speak.
    pub(crate) prompt: &'a str,
    pub(crate) voice: Option<&'a str>,
    /// The caller's request, which holds the parameters.
    pub(crate) request: &'a ChatRequest,
}

pub(crate) struct TranscriptionApi {
    pub(crate) encode: fn(model: &str, wav: Bytes, language: Option<&str>) -> Request,
    pub(crate) decode: fn(&[u8]) -> Result<String, Malformed>,
}

/// Each model's name, with what the list says about it.
pub(crate) type ModelList = Vec<(String, Abilities)>;

pub(crate) struct ModelListApi {
    pub(crate) encode: fn() -> Request,
    pub(crate) decode: fn(&[u8]) -> Result<ModelList, Malformed>,
}

/// How to learn the abilities of one model.
pub(crate) enum ModelInfoApi {
    /// The provider has a route that describes one model.
    Route { encode: fn(model: &str) -> Request, decode: fn(&[u8]) -> Result<Abilities, Malformed> },
    /// The model has to be found in the provider's list.
    FromList,
}
