//! Downloads from a loopback hub that answers as Hugging Face's does, and sometimes breaks off.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use damda_core::ContentHash;
use damda_local::{Hub, Progress, SentenceModel, Whisper};
use tiny_http::{Method, Server};

const SIZE: usize = 100_000;
const SMALL_FILE: &[u8] = br#"{"model_type": "whisper"}"#;

#[derive(Default)]
struct Faults {
    /// Bytes of weights that may still be sent.
    allowance: AtomicUsize,
    sent: AtomicUsize,
    corrupt: bool,
}

fn weights() -> Vec<u8> {
    (0..SIZE).map(|at| (at % 251) as u8).collect()
}

fn serve(faults: Arc<Faults>) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for request in Server::from_listener(listener, None).unwrap().incoming_requests() {
            let is_weights = request.url().ends_with("model.safetensors");
            let mut body = if is_weights { weights() } else { SMALL_FILE.to_vec() };
            let range = request.headers().iter().find(|header| header.field.equiv("Range"));
            let from = range.map_or(0, |range| {
                range.value.as_str()["bytes=".len()..].trim_end_matches('-').parse().unwrap()
            });
            let status = match (request.url().starts_with("/maker/model/resolve/main/"), from) {
                (false, _) => 404,
                (true, 0) => 200,
                (true, _) => 206,
            };
            let head = format!(
                "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\nETag: \
                 \"{}\"\r\nX-Repo-Commit: abc123\r\n\r\n",
                if request.method() == &Method::Head || !is_weights {
                    body.len()
                } else {
                    (SIZE - from).min(faults.allowance.load(SeqCst))
                },
                ContentHash::of(&body)
            );
            if request.method() == &Method::Head {
                body.clear();
            } else if is_weights {
                body[SIZE - 1] ^= u8::from(faults.corrupt);
                body = body[from..].iter().copied().take(faults.allowance.load(SeqCst)).collect();
                faults.allowance.fetch_sub(body.len(), SeqCst);
                faults.sent.fetch_add(body.len(), SeqCst);
            }
            let mut connection = request.into_writer();
            connection
                .write_all(&[head.as_bytes(), &body].concat())
                .and_then(|()| connection.flush())
                .unwrap();
        }
    });
    url
}

#[derive(Default)]
struct Seen(Mutex<Vec<(u64, u64)>>);

impl Progress for Seen {
    fn update(&self, _: &str, done: u64, total: u64) {
        self.0.lock().unwrap().push((done, total));
    }
}

#[tokio::test]
async fn a_broken_download_resumes_where_it_stopped_and_then_works_offline() {
    let cache = tempfile::tempdir().unwrap();
    let faults = Arc::new(Faults { allowance: 30_000.into(), ..Faults::default() });
    let seen = Arc::new(Seen::default());
    let hub =
        Hub::new(cache.path()).with_endpoint(&serve(faults.clone())).with_progress(seen.clone());
    let model = Whisper::new(hub.clone(), "maker/model");
    let error = model.download().await.unwrap_err().to_string();
    assert!(
        error.contains("could not download maker/model") && error.contains("damda models pull"),
        "{error}"
    );
    assert!(!model.is_downloaded());

    faults.allowance.store(usize::MAX, SeqCst);
    model.download().await.unwrap();
    assert_eq!(faults.sent.load(SeqCst), SIZE, "no byte is sent twice");
    let stored = cache.path().join("models--maker--model/snapshots/abc123/model.safetensors");
    assert_eq!(std::fs::read(stored).unwrap(), weights());
    let total = (SIZE + 4 * SMALL_FILE.len()) as u64;
    assert_eq!(seen.0.lock().unwrap().last(), Some(&(total, total)));
    Whisper::new(hub.with_offline(true), "maker/model").download().await.unwrap();
}

#[tokio::test]
async fn damaged_weights_are_not_kept() {
    let cache = tempfile::tempdir().unwrap();
    let faults = Faults { allowance: usize::MAX.into(), corrupt: true, ..Faults::default() };
    let model =
        Whisper::new(Hub::new(cache.path()).with_endpoint(&serve(Arc::new(faults))), "maker/model");
    assert!(model.download().await.unwrap_err().to_string().contains("damaged"));
    assert!(!model.is_downloaded());
}

#[tokio::test]
async fn a_wrong_name_is_told_from_a_failed_download() {
    let cache = tempfile::tempdir().unwrap();
    let hub = Hub::new(cache.path()).with_endpoint(&serve(Arc::default()));
    for (name, expected) in
        [("maker/other", "check the model's name"), ("../escape", "PUBLISHER/NAME")]
    {
        let error = Whisper::new(hub.clone(), name).download().await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn another_architecture_is_refused_by_name_before_its_weights_are_fetched() {
    let faults = Arc::new(Faults { allowance: SIZE.into(), ..Faults::default() });
    let cache = tempfile::tempdir().unwrap();
    let hub = Hub::new(cache.path()).with_endpoint(&serve(faults.clone()));
    let error = SentenceModel::new(hub, "maker/model").download().await.unwrap_err().to_string();
    assert!(error.contains("`whisper`") && error.contains("BERT"), "{error}");
    assert_eq!(faults.sent.load(SeqCst), 0);
}
