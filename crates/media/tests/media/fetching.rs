use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use damda_media::*;
use tiny_http::{Header, Response, Server};

use crate::support::*;

/// Gives the server's port, and how many requests it has had.
fn serve() -> (u16, Arc<AtomicU32>) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let requests = Arc::new(AtomicU32::new(0));
    let answer = (server.server_addr().to_ip().unwrap().port(), requests.clone());
    std::thread::spawn(move || {
        let mut unanswered = Vec::new();
        for request in server.incoming_requests() {
            requests.fetch_add(1, Ordering::SeqCst);
            let header = |name: &str, value: &str| Header::from_bytes(name, value).unwrap();
            let _ = match request.url() {
                "/moved" => request.respond(
                    Response::empty(302).with_header(header("Location", "/my%20photo?token=1")),
                ),
                "/loop" => {
                    request.respond(Response::empty(302).with_header(header("Location", "/loop")))
                }
                "/my%20photo?token=1" => request.respond(
                    Response::from_data(bytes_of(&fixture("transparent.png")))
                        .with_header(header("Content-Type", "image/jpeg")),
                ),
                "/large" => request.respond(Response::from_data(vec![0; 20_000])),
                "/unsized" => request.respond(Response::new(
                    200.into(),
                    vec![],
                    std::io::Read::take(std::io::repeat(0), 1 << 20),
                    None,
                    None,
                )),
                "/silent" => {
                    unanswered.push(request);
                    Ok(())
                }
                _ => request.respond(Response::empty(404)),
            };
        }
    });
    answer
}

#[tokio::test]
async fn a_url_without_an_extension_is_decided_by_its_content() {
    let port = serve().0;
    for (path, name) in [("my%20photo?token=1", "my photo"), ("moved", "moved")] {
        let input = Fetcher::new(10_000)
            .allow_private()
            .fetch(&format!("http://127.0.0.1:{port}/{path}"))
            .await
            .unwrap();
        assert_eq!((input.name(), media().detect(&input).await), (name, Ok(Format::Png)));
    }
}

#[tokio::test]
async fn size_time_and_redirects_are_limited() {
    let port = serve().0;
    let cases = [
        ("large", "20000 bytes"),
        ("unsized", "at least"),
        ("loop", "more than 5 times"),
        ("gone?token=1", "404"),
        ("silent", "took more than"),
    ];
    for (path, expected) in cases {
        let deadline = Duration::from_millis(if path == "silent" { 200 } else { 60_000 });
        let error = Fetcher::new(10_000)
            .allow_private()
            .with_deadline(deadline)
            .fetch(&format!("http://127.0.0.1:{port}/{path}"))
            .await
            .unwrap_err();
        assert!(
            error.to_string().contains(expected) && !error.to_string().contains("token"),
            "{path}: {error}"
        );
    }
}

#[tokio::test]
async fn private_addresses_are_refused_before_any_request() {
    let (port, requests) = serve();
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let error =
            Fetcher::new(10_000).fetch(&format!("http://{host}:{port}/large")).await.unwrap_err();
        assert!(error.to_string().contains("private address"), "{host}: {error}");
    }
    assert_eq!(requests.load(Ordering::SeqCst), 0);
    let file_url = format!("file://{}", fixtures("scene_1.jpg")[0].display());
    assert!(
        Fetcher::new(10_000)
            .allow_private()
            .fetch(&file_url)
            .await
            .unwrap_err()
            .to_string()
            .contains("only http")
    );
}
