//! Accepts connections, and keeps a slow or silent client from holding one.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};
use tokio_io_timeout::TimeoutWriter;
use tower::ServiceExt;

use crate::request_context::RequestContext;
use crate::state::App;
use crate::{body, routes};

/// Beyond those of running turns. Further clients wait in the system's own bounded queue.
const SPARE_CONNECTIONS: usize = 8192;
/// For a request's headers, and for what is read or written ahead.
const MAX_BUFFER_BYTES: usize = 64 << 10;
/// How long a refused client may pause while it goes on sending, and how long it may take in all.
const LINGER: Duration = Duration::from_secs(5);
const LONGEST_LINGER: Duration = Duration::from_secs(600);

pub(crate) async fn accept(app: App, listener: TcpListener) {
    let router = routes::router(app.clone());
    let most = SPARE_CONNECTIONS + app.limits.max_concurrent_turns.get() as usize;
    let slots = Arc::new(Semaphore::new(most));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((socket, peer)) => {
                let serving = serve(app.clone(), router.clone(), socket, peer.ip());
                app.tasks.spawn(async move {
                    serving.await;
                    drop(slot);
                });
            }
            Err(error) => {
                tracing::error!(%error, "a connection was not accepted");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve(app: App, router: Router, socket: TcpStream, peer: IpAddr) {
    let timeout = app.settings.client_timeout();
    // It fails only for a socket that is already closed.
    let _ = socket.set_nodelay(true);
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(timeout));
    let service = service_fn(move |request: hyper::Request<Incoming>| {
        let mut request = request.map(Body::new);
        let context = RequestContext::new(peer, request.headers());
        request.extensions_mut().insert(context);
        Box::pin(router.clone().oneshot(request))
    });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(timeout)
        .max_buf_size(MAX_BUFFER_BYTES)
        .serve_connection(TokioIo::new(Box::pin(socket)), service);
    let outcome = match app.closing.child_token().run_until_cancelled(&mut connection).await {
        Some(outcome) => outcome,
        None => {
            Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };

    let http1::Parts { io, read_buf, .. } = connection.into_parts();
    let mut socket = io.into_inner();
    match outcome {
        Ok(()) => {}
        Err(error) if error.is_timeout() && !read_buf.is_empty() => {
            let body = serde_json::json!(body::stalled(timeout).body()).to_string();
            let head = "HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-type: application/json";
            let response = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            let _ = socket.write_all(response.as_bytes()).await;
            let _ = socket.shutdown().await;
        }
        Err(_) => return,
    }
    app.closing.run_until_cancelled(discard_rest(socket)).await;
}

/// Most clients read nothing until they have sent everything. Closing on one would reset the
/// connection, and lose its error.
async fn discard_rest(mut socket: impl AsyncRead + Unpin) {
    let began = Instant::now();
    let mut buffer = vec![0; MAX_BUFFER_BYTES];
    let mut discarded = 0;
    loop {
        let earned = LINGER + Duration::from_secs(discarded / body::SLOWEST_BYTES_PER_SEC);
        let deadline = (began + earned.min(LONGEST_LINGER)).min(Instant::now() + LINGER);
        let Ok(Ok(count @ 1..)) = timeout_at(deadline, socket.read(&mut buffer)).await else {
            return;
        };
        discarded += count as u64;
    }
}
