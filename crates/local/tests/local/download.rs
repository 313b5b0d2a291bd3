//! Downloads from a loopback hub that answers as Hugging Face's does, and may fail or redirect.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use damda_core::ContentHash;
use damda_local::{Hub, Progress, SentenceModel, Whisper};
use tiny_http::{Header, Method, Request, Response, Server};

const SIZE: usize = 100_000;
const TOKEN: &str = "hf_loopback_test_token";
const SMALL_FILE: &[u8] = br#"{"model_type": "whisper"}"#;

#[derive(Default)]
struct Faults {
    /// Bytes of weights that may still be sent.
    allowance: AtomicUsize,
    sent: AtomicUsize,
    corrupt: bool,
    /// Refuses a request without `TOKEN`, as the hub does for a gated model.
    gated: bool,
}

impl Faults {
    fn none() -> Self {
        Self { allowance: usize::MAX.into(), ..Self::default() }
    }
}

/// The method and the `Authorization` header of each request that a server has had.
type Log = Arc<Mutex<Vec<(Method, Option<String>)>>>;

fn weights() -> Vec<u8> {
    (0..SIZE).map(|at| (at % 251) as u8).collect()
}

fn bearer() -> Option<String> {
    Some(format!("Bearer {TOKEN}"))
}

fn authorization(request: &Request) -> Option<String> {
    let header = request.headers().iter().find(|header| header.field.equiv("Authorization"));
    header.map(|header| header.value.to_string())
}

/// Starts a server on a port, and so an origin, of its own. Returns its URL and its log.
fn listen(answer: impl Fn(Request) + Send + 'static) -> (String, Log) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    let log = Log::default();
    let entries = log.clone();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            entries.lock().unwrap().push((request.method().clone(), authorization(&request)));
            answer(request);
        }
    });
    (url, log)
}

fn serve(faults: Arc<Faults>) -> String {
    listen(move |request| answer_as_hub(request, &faults)).0
}

fn content(request: &Request) -> Vec<u8> {
    if request.url().ends_with("model.safetensors") { weights() } else { SMALL_FILE.to_vec() }
}

fn answer_as_hub(request: Request, faults: &Faults) {
    let is_weights = request.url().ends_with("model.safetensors");
    let mut body = content(&request);
    let range = request.headers().iter().find(|header| header.field.equiv("Range"));
    let from = range.map_or(0, |range| {
        range.value.as_str()["bytes=".len()..].trim_end_matches('-').parse().unwrap()
    });
    let authorization = authorization(&request);
    let status = match (request.url().starts_with("/maker/model/resolve/main/"), from) {
        _ if faults.gated && authorization.is_none() => 401,
        _ if faults.gated && authorization != bearer() => 403,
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

fn redirect(request: Request, location: &str, headers: &[(&str, &str)]) {
    let mut response = Response::empty(302);
    for (name, value) in headers.iter().chain(&[("Location", location)]) {
        response.add_header(Header::from_bytes(*name, *value).unwrap());
    }
    request.respond(response).unwrap();
}

fn stored_weights(cache: &tempfile::TempDir) -> Vec<u8> {
    let snapshot = cache.path().join("models--maker--model/snapshots/abc123");
    std::fs::read(snapshot.join("model.safetensors")).unwrap()
}

/// Checks that a server had requests, and that each had this `Authorization` header.
fn assert_authorization(log: &Log, expected: Option<String>) {
    let log = log.lock().unwrap();
    assert!(!log.is_empty() && log.iter().all(|(_, sent)| *sent == expected), "{log:?}");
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
    assert_eq!(stored_weights(&cache), weights());
    let total = (SIZE + 4 * SMALL_FILE.len()) as u64;
    assert_eq!(seen.0.lock().unwrap().last(), Some(&(total, total)));
    Whisper::new(hub.with_offline(true), "maker/model").download().await.unwrap();
}

#[tokio::test]
async fn damaged_weights_are_not_kept() {
    let cache = tempfile::tempdir().unwrap();
    let faults = Faults { corrupt: true, ..Faults::none() };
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

#[tokio::test]
async fn a_gated_model_needs_the_right_token_and_errors_never_show_it() {
    let cache = tempfile::tempdir().unwrap();
    let faults = Arc::new(Faults { gated: true, ..Faults::none() });
    let hub = Hub::new(cache.path()).with_endpoint(&serve(faults));
    let download = async |token: &str| {
        Whisper::new(hub.clone().with_token(token), "maker/model").download().await
    };
    let refusals = [
        ("", "check the model's name"),
        ("hf_secret", "check the model's name"),
        ("hf_secret\nsecond line", "control character"),
    ];
    for (token, expected) in refusals {
        let error = download(token).await.unwrap_err();
        let message = error.to_string();
        assert!(message.contains(expected) && message.contains("HF_TOKEN"), "{message}");
        assert!(!format!("{message} {error:?}").contains("hf_secret"), "{error:?}");
    }
    // A token that is read from a file ends with a line break.
    download(&format!("{TOKEN}\n")).await.unwrap();
    assert_eq!(stored_weights(&cache), weights());
}

#[tokio::test]
async fn the_token_follows_a_redirect_within_the_endpoints_origin() {
    let cache = tempfile::tempdir().unwrap();
    let faults = Faults { gated: true, ..Faults::none() };
    let (url, log) = listen(move |request| {
        if request.url().contains("/old-name/") {
            // The hub names the commit in such a redirect too, but its length is not the file's.
            let location = request.url().replace("/old-name/", "/model/");
            redirect(request, &location, &[("X-Repo-Commit", "abc123")]);
        } else {
            answer_as_hub(request, &faults);
        }
    });
    let hub = Hub::new(cache.path()).with_endpoint(&url).with_token(TOKEN);
    let model = Whisper::new(hub, "maker/old-name");
    model.download().await.unwrap();
    assert!(model.is_downloaded());
    assert_authorization(&log, bearer());
}

#[tokio::test]
async fn a_mirrors_redirect_is_followed_without_the_token() {
    let cache = tempfile::tempdir().unwrap();
    let faults = Faults::none();
    // The token must not come back in a second redirect, within the other origin.
    let (upstream, upstream_log) =
        listen(move |request| match request.url().strip_prefix("/moved").map(str::to_owned) {
            Some(path) => redirect(request, &path, &[]),
            None => answer_as_hub(request, &faults),
        });
    let (mirror, mirror_log) = listen(move |request| {
        let location = format!("{upstream}/moved{}", request.url());
        redirect(request, &location, &[]);
    });
    let hub = Hub::new(cache.path()).with_endpoint(&mirror).with_token(TOKEN);
    Whisper::new(hub, "maker/model").download().await.unwrap();
    assert_eq!(stored_weights(&cache), weights());
    assert_authorization(&mirror_log, bearer());
    assert_authorization(&upstream_log, None);
}

#[tokio::test]
async fn a_redirect_that_describes_the_file_is_followed_only_for_its_bytes() {
    let cache = tempfile::tempdir().unwrap();
    let (storage, storage_log) = listen(|request| {
        let response = Response::from_data(content(&request));
        request.respond(response).unwrap();
    });
    let (url, hub_log) = listen(move |request| {
        let location = format!("{storage}{}", request.url());
        let content = content(&request);
        let etag = format!("\"{}\"", ContentHash::of(&content));
        let size = content.len().to_string();
        let headers =
            [("X-Repo-Commit", "abc123"), ("X-Linked-Etag", &etag), ("X-Linked-Size", &size)];
        redirect(request, &location, &headers);
    });
    let hub = Hub::new(cache.path()).with_endpoint(&url).with_token(TOKEN);
    Whisper::new(hub, "maker/model").download().await.unwrap();
    assert_eq!(stored_weights(&cache), weights());
    assert_authorization(&hub_log, bearer());
    assert_authorization(&storage_log, None);
    assert!(storage_log.lock().unwrap().iter().all(|(method, _)| *method == Method::Get));
}

#[tokio::test]
async fn a_loop_of_redirects_is_an_error() {
    let cache = tempfile::tempdir().unwrap();
    let (url, _) = listen(|request| redirect(request, "/again", &[]));
    let model = Whisper::new(Hub::new(cache.path()).with_endpoint(&url), "maker/model");
    let error = model.download().await.unwrap_err().to_string();
    assert!(error.contains("redirected more than"), "{error}");
}
