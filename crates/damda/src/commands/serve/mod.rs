//! `damda serve`.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod idle;
mod log;
mod uploads;

use std::fs::{File, TryLockError};
use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use damda_engine::Engine;
use damda_server::Server;
use tokio::net::{TcpListener, TcpSocket};

use super::doctor::Installation;
use super::turn;
use crate::folders::variable;
use crate::terminal;
use crate::usage_error::usage;
use crate::wiring::{RemoteModels, Setup};

const BACKLOG: u32 = 4096;
/// Long enough for the embedded model to load, or for a hosted one to answer.
const EMBEDDING_PATIENCE: Duration = Duration::from_secs(5);

pub async fn run(setup: Arc<Setup>, listen: Option<String>) -> Result<()> {
    let config = &setup.config;
    let model = setup.model_name(None)?;
    let admin_key = variable("DAMDA_API_KEY").map(|key| key.to_string_lossy().trim().to_owned());
    if admin_key.as_ref().is_some_and(|key| damda_providers::Secret::new(key).is_none()) {
        return Err(usage("DAMDA_API_KEY must be ASCII text without spaces"));
    }
    let store = setup.store()?;
    let is_shared = store.is_shared();
    let has_keys = store.keys().await?.iter().any(|key| key.revoked_at.is_none());
    let _uploads = uploads::claim(&setup.folders.data)?;
    let mut parts = setup.engine_parts(store.clone(), &model)?;
    parts.memory = parts.memory.with_progress(|_, _| {}).with_patience(EMBEDDING_PATIENCE);
    if config.server.allow_private_urls {
        parts.fetcher = parts.fetcher.allow_private();
    }
    // Each turn holds two sockets. If the limit stays low, the log says so when it is met.
    let _ = rlimit::increase_nofile_limit(u64::from(u16::MAX));
    let catalog = Arc::new(RemoteModels::new(setup.clone())?);
    let settings = config.server.clone();
    let server = Server::new(
        Arc::new(Engine::new(parts)),
        catalog,
        Arc::new(Installation { setup: setup.clone(), store: store.clone() }),
        settings,
        config.limits.clone(),
        admin_key.as_deref(),
    )
    .await?;

    let address = listen.as_ref().unwrap_or(&config.server.listen);
    let stop = stop_signals()?;
    let listener = bind(address).await.with_context(|| {
        format!("cannot listen on {address}; name another address with --listen")
    })?;
    // A log is kept and read by others, so only a terminal is given the link.
    let code = match std::io::stderr().is_terminal() {
        true => Some(server.one_time_code().await?),
        false => None,
    };
    terminal::note(&introduction(
        &setup,
        listener.local_addr()?,
        &model.to_string(),
        has_keys,
        code,
    ));
    if let Err(problem) = setup.models(&model) {
        terminal::note(&format!("note: {problem}"));
    }
    turn::introduce_starter_model(&setup, &model);
    let _log = log::start();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    idle::release_memory_in_background();
    let bot = server.start_bot(store.clone(), config.language);
    let lock = setup.folders.data.join("channels.lock");
    let channels = async {
        if config.channels.is_empty() {
            return std::future::pending().await;
        }
        let _held = if is_shared { None } else { Some(hold(&lock).await?) };
        for name in config.channels.keys() {
            match setup.bot(name, &store) {
                Ok((channel, rules)) => bot.open(name, channel, rules),
                Err(error) => tracing::error!(channel = name, %error, "a channel is not started"),
            }
        }
        std::future::pending().await
    };
    tokio::select! {
        () = server.serve(listener, stop) => Ok(()),
        failed = channels => failed,
    }
}

/// Of the servers that share a data folder, one answers the channels, and the next takes over when
/// it ends.
async fn hold(path: &Path) -> Result<File> {
    let unusable = || format!("cannot use {}", path.display());
    damda_store::create_private_file(path)?;
    let file = File::open(path).with_context(unusable)?;
    let mut has_said = false;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {}
            outcome => return outcome.map(|()| file).with_context(unusable),
        }
        if !std::mem::replace(&mut has_said, true) {
            tracing::info!("another server holds the channels; this one takes over when it ends");
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

fn introduction(
    setup: &Setup,
    address: SocketAddr,
    model: &str,
    has_keys: bool,
    code: Option<String>,
) -> String {
    let base_url = match &setup.config.server.public_url {
        Some(url) => url.as_str().trim_end_matches('/').to_owned(),
        None if address.ip().is_unspecified() => format!("http://localhost:{}", address.port()),
        None => format!("http://{address}"),
    };
    let first = if has_keys { "" } else { "There is no key for applications yet. " };
    let page = match code {
        Some(code) => format!(
            "Open its page as the administrator, once and within an hour:\n  {base_url}/#{code}"
        ),
        None => format!("Its page is at {base_url}/ and asks for a key."),
    };
    format!(
        "Damda is listening on http://{address}, and answers with {model}.\n{page}\n\
         {first}Give each application a key of its own, and this base URL:\n  \
         export OPENAI_API_KEY=$(damda keys create NAME)\n  \
         export OPENAI_BASE_URL={base_url}/v1"
    )
}

async fn bind(address: &str) -> Result<TcpListener> {
    let address =
        tokio::net::lookup_host(address).await?.min().context("the host has no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket.listen(BACKLOG)?)
}

/// Gives a function that waits for the next SIGTERM or Ctrl-C.
#[cfg(unix)]
fn stop_signals() -> Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signals() -> Result<impl AsyncFnMut()> {
    Ok(turn::interrupted)
}
