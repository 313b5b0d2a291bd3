//! A loopback stand-in for a hosted Chat Completions service, which refuses what the real ones do.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tiny_http::{Request, Server};

pub const KEY: &str = "sk-test-4f9a2c71";
pub const MAX_IMAGES: usize = 3;

pub enum Script {
    Say(String),
    /// Answers, and reports this many prompt tokens.
    Count(u32),
    Fail(u16, Value),
    /// Sends some words, then ends the stream without finishing.
    BreakOff,
    /// Sends some words, then nothing more.
    Hang,
}

#[derive(Default)]
struct State {
    script: VecDeque<Script>,
    aside_script: VecDeque<Script>,
    requests: Vec<Value>,
}

#[derive(Clone)]
pub struct Provider {
    pub url: String,
    state: Arc<(Mutex<State>, Condvar)>,
}

impl Provider {
    pub fn start() -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let provider =
            Self { url: format!("http://{}", server.server_addr()), state: Arc::default() };
        let serving = provider.clone();
        std::thread::spawn(move || {
            let mut hanging = Vec::new();
            for request in server.incoming_requests() {
                hanging.extend(serving.answer(request));
            }
        });
        provider
    }

    /// Sets what the next valid request gets; the default is the answer `Noted.`
    pub fn then(&self, script: Script) {
        self.state.0.lock().unwrap().script.push_back(script);
    }

    /// Likewise for the next request for a description or a summary.
    pub fn then_aside(&self, script: Script) {
        self.state.0.lock().unwrap().aside_script.push_back(script);
    }

    /// The valid requests for an answer so far.
    pub fn requests(&self) -> Vec<Value> {
        self.all().into_iter().filter(|request| !is_aside(request)).collect()
    }

    pub fn all(&self) -> Vec<Value> {
        self.state.0.lock().unwrap().requests.clone()
    }

    pub fn last(&self) -> Value {
        self.requests().pop().unwrap()
    }

    pub fn wait_for_requests(&self, count: usize) {
        let waiting = self.state.1.wait_timeout_while(
            self.state.0.lock().unwrap(),
            Duration::from_secs(120),
            |state| state.requests.len() < count,
        );
        assert!(!waiting.unwrap().1.timed_out());
    }

    fn answer(&self, mut request: Request) -> Option<Box<dyn Write + Send>> {
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let given = request
            .headers()
            .iter()
            .find(|header| header.field.equiv("Authorization"))
            .map(|header| header.value.to_string());
        let refuse =
            |status, message: String| Script::Fail(status, json!({"error": {"message": message}}));
        let script = if request.url() != "/v1/chat/completions" {
            refuse(404, "no such route".into())
        } else if given != Some(format!("Bearer {KEY}")) {
            refuse(401, format!("Incorrect API key provided: {}", given.unwrap_or_default()))
        } else if let Err(problem) = validate(&body) {
            refuse(400, problem.into())
        } else {
            let mut state = self.state.0.lock().unwrap();
            let next = if is_aside(&body) {
                state.aside_script.pop_front()
            } else {
                state.script.pop_front()
            };
            state.requests.push(body);
            self.state.1.notify_all();
            next.unwrap_or(Script::Count(21))
        };
        let delta = |text: &str| {
            format!(
                "data: {}\n\n",
                json!({"choices": [{"delta": {"content": text}, "finish_reason": null}]})
            )
        };
        let (status, kind, content) = match &script {
            Script::Fail(status, body) => (*status, "application/json", body.to_string()),
            Script::BreakOff | Script::Hang => (200, "text/event-stream", delta("Half an")),
            Script::Say(_) | Script::Count(_) => {
                let text = if let Script::Say(text) = &script { text } else { "Noted." };
                let prompt_tokens = if let Script::Count(tokens) = script { tokens } else { 21 };
                let words: String = text.split_inclusive(' ').map(delta).collect();
                let stop = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
                let usage = json!({
                    "choices": [],
                    "usage": {
                        "prompt_tokens": prompt_tokens,
                        "completion_tokens": 3,
                        "prompt_tokens_details": {"cached_tokens": 8},
                    },
                });
                (
                    200,
                    "text/event-stream",
                    format!(
                        ": ping\n\n{words}data: {stop}\r\n\r\ndata: {usage}\n\ndata: [DONE]\n\n"
                    ),
                )
            }
        };
        let hangs = matches!(script, Script::Hang);
        let mut connection = request.into_writer();
        let length = content.len() + usize::from(hangs);
        let head = format!(
            "HTTP/1.1 {status} X\r\nContent-Type: {kind}\r\nContent-Length: \
             {length}\r\nRetry-After: 0\r\n\r\n"
        );
        let _ =
            connection.write_all((head + &content).as_bytes()).and_then(|()| connection.flush());
        hangs.then_some(connection)
    }
}

/// Only descriptions and summaries ask for a length.
fn is_aside(request: &Value) -> bool {
    request.get("max_tokens").is_some()
}

/// Each picture in a request, as its declared type and its bytes.
pub fn images(request: &Value) -> Vec<(String, Vec<u8>)> {
    let parts = request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|message| message["content"].as_array())
        .flatten();
    let urls = parts.filter_map(|part| {
        part["image_url"]["url"].as_str()?.strip_prefix("data:")?.split_once(";base64,")
    });
    urls.map(|(mime, data)| (mime.to_owned(), BASE64_STANDARD.decode(data).unwrap())).collect()
}

fn validate(body: &Value) -> Result<(), &'static str> {
    let known = ["model", "messages", "stream", "stream_options", "max_tokens"];
    if !body
        .as_object()
        .is_some_and(|fields| fields.keys().all(|field| known.contains(&field.as_str())))
    {
        return Err("unrecognized request argument");
    }
    let messages = body["messages"].as_array().ok_or("messages is required")?;
    let turns = &messages[usize::from(messages[0]["role"] == "system")..];
    if turns.len() % 2 == 0
        || !turns
            .iter()
            .zip(["user", "assistant"].iter().cycle())
            .all(|(turn, role)| turn["role"] == *role)
    {
        return Err("roles must alternate, from user to user");
    }
    if messages
        .iter()
        .any(|message| message["content"].as_str().is_some_and(|text| text.trim().is_empty()))
    {
        return Err("content must not be empty");
    }
    let images = images(body);
    if images.len() > if body["model"] == "blind" { 0 } else { MAX_IMAGES } {
        return Err("too many images for this model");
    }
    let is_valid = |(mime, data): &(String, Vec<u8>)| {
        matches!(
            (mime.as_str(), &data[..]),
            ("image/jpeg", [0xff, 0xd8, .., 0xff, 0xd9]) | ("image/png", [0x89, b'P', ..])
        )
    };
    images.iter().all(is_valid).then_some(()).ok_or("the image does not match its type")
}
