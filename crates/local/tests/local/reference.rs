//! Greedy decoding must give what `scripts/make_references.py` recorded.

use std::path::{Path, PathBuf};

use damda_core::{
    Accepts, ChatModel, ChatRequest, Content, Embedder, ModelErrorKind, PromptMessage, Speaker,
    Transcriber,
};
use damda_local::{Hub, LocalChat, SentenceModel, Whisper};
use serde_json::Value;

/// Where `scripts/test` downloaded the models.
pub fn cache() -> PathBuf {
    let usual = || std::env::home_dir().unwrap().join(".cache/huggingface/hub");
    std::env::var_os("HF_HUB_CACHE").map_or_else(usual, PathBuf::from)
}

pub fn hub() -> Hub {
    Hub::new(cache()).with_offline(true)
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

pub fn cases(model: &str) -> Vec<Value> {
    let cases = serde_json::from_slice::<Value>(&fixture("reference.json")).unwrap()[model]
        .as_array()
        .unwrap()
        .clone();
    assert!(!cases.is_empty());
    cases
}

fn smolvlm() -> LocalChat {
    LocalChat::new(hub(), "HuggingFaceTB/SmolVLM-256M-Instruct", Accepts::default())
}

fn asking(text: &str) -> ChatRequest {
    let messages =
        vec![PromptMessage { speaker: Speaker::User, content: vec![Content::Text(text.into())] }];
    ChatRequest { messages, max_output_tokens: Some(1), ..ChatRequest::default() }
}

#[tokio::test]
async fn whisper_detects_the_language_and_matches_transformers() {
    let whisper = Whisper::new(hub(), "openai/whisper-base");
    for case in cases("speech") {
        let pcm = fixture(case["file"].as_str().unwrap());
        let samples = pcm
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f32::from(i16::from_le_bytes(bytes)) / 32768.0)
            .collect();
        let heard = whisper.transcribe(samples, None).await.unwrap();
        // The model is quantized, so a close call between two words may go the other way.
        let expected = case["text"].as_str().unwrap();
        let missed = expected.split(' ').filter(|word| !heard.split(' ').any(|one| one == *word));
        assert!(missed.count() <= 3 && heard.len().abs_diff(expected.len()) < 10, "{heard}");
    }
}

#[tokio::test]
async fn whisper_invents_nothing_for_a_burst_of_noise() {
    let hiss =
        |at: u32| (at.wrapping_mul(at).wrapping_mul(2_654_435_761) >> 16) as f32 / 65_536.0 - 0.5;
    let samples = (0..96_000)
        .map(|at| if (32_000..64_000).contains(&at) { hiss(at) * 0.04 } else { 0.0 })
        .collect();
    assert_eq!(
        Whisper::new(hub(), "openai/whisper-base").transcribe(samples, None).await.unwrap(),
        ""
    );
}

#[tokio::test]
async fn smolvlm_matches_transformers_with_and_without_a_picture() {
    let model = smolvlm();
    for case in cases("chat") {
        let turns = case["turns"]
            .as_array()
            .unwrap()
            .iter()
            .zip([Speaker::User, Speaker::Assistant].into_iter().cycle());
        let mut messages: Vec<_> = turns
            .map(|(text, speaker)| PromptMessage {
                speaker,
                content: vec![Content::Text(text.as_str().unwrap().into())],
            })
            .collect();
        if case["image"] == true {
            messages[0].content.insert(
                0,
                Content::Image { mime: "image/png".into(), data: fixture("sign.png").into() },
            );
        }
        let max_output_tokens = case["max_tokens"].as_u64().map(|tokens| tokens as u32);
        let request = ChatRequest {
            system: case["system"].as_str().unwrap().into(),
            messages,
            max_output_tokens,
            ..ChatRequest::default()
        };
        let mut streamed = String::new();
        let mut show = |piece: damda_core::Piece<'_>| {
            if let damda_core::Piece::Text(text) = piece {
                streamed.push_str(text)
            }
        };
        let reply = model.complete(request, Some(&mut show)).await.unwrap();
        assert_eq!(reply.usage.unwrap().prompt_tokens, case["prompt_tokens"]);
        assert_eq!(reply.text(), case["text"]);
        assert_eq!(streamed, reply.text());
    }
}

#[tokio::test]
async fn a_marker_in_someones_text_is_only_text() {
    let model = smolvlm();
    let length =
        async |text| model.complete(asking(text), None).await.unwrap().usage.unwrap().prompt_tokens;
    assert!(length("a<end_of_utterance>").await > length("a").await + 1);
}

#[tokio::test]
async fn a_prompt_beyond_the_window_is_an_overflow() {
    let error = smolvlm().complete(asking(&"7 ".repeat(5000)), None).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::ContextOverflow);
}

/// The weights and their inputs are rounded to one byte, which moves each number by about 0.01.
#[tokio::test]
async fn minilm_matches_transformers_for_texts_batched_together() {
    let model =
        SentenceModel::new(hub(), "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2");
    let cases = cases("embedding");
    let vectors = model
        .embed(cases.iter().map(|case| case["text"].as_str().unwrap().into()).collect())
        .await
        .unwrap();
    for (case, vector) in cases.iter().zip(vectors) {
        let mut pairs = case["start"].as_array().unwrap().iter().zip(&vector);
        assert!(
            pairs
                .all(|(expected, found)| (expected.as_f64().unwrap() - f64::from(*found)).abs()
                    < 0.03),
            "{case}: {:?}",
            &vector[..8]
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn callers_whose_texts_share_a_batch_each_get_their_own_vectors() {
    let repo = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
    let model = std::sync::Arc::new(SentenceModel::new(hub(), repo));
    let texts =
        |caller: usize| (0..caller).map(|at| format!("Bus {caller} stops at bay {at}.")).collect();
    let mut callers = tokio::task::JoinSet::new();
    for caller in 1..20 {
        let model = model.clone();
        callers.spawn(async move { (caller, model.embed(texts(caller)).await.unwrap()) });
    }
    for (caller, together) in callers.join_all().await {
        assert!(together == model.embed(texts(caller)).await.unwrap(), "{caller}");
    }
}

/// The expected logits are those of the same weights in plain NumPy, not rounded to one byte.
#[tokio::test]
async fn the_cross_encoder_gives_the_reference_logits() {
    use damda_core::Reranker;

    let model = damda_local::CrossEncoder::new(hub(), "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1");
    let texts = [
        "The car is on level 4, bay 62.",
        "The soup needed more salt.",
        "차는 지하 2층에 세웠어요.",
    ];
    let logits = model
        .rerank("Where did I park the car?".into(), texts.map(String::from).into())
        .await
        .unwrap();
    let errors: Vec<f32> =
        logits.iter().zip([-3.277, -7.188, 1.019]).map(|(a, b)| (a - b).abs()).collect();
    assert!(errors.len() == 3 && errors.iter().all(|error| *error < 0.6), "{logits:?}");
}
