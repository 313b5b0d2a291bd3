//! Starts the bot beside the API, serves, and stops both.

use std::sync::Arc;
use std::time::Duration;

use damda_bot::{BotContext, BotRuntime};
use damda_engine::Language;
use damda_store::Store;
use tokio::net::TcpListener;

use crate::listen;
use crate::state::Server;

/// For cancelled turns to be recorded, and their callers told.
const CANCELLATION_GRACE: Duration = Duration::from_secs(2);

impl Server {
    /// The runtime for channels, which answer beside the API and stop with it.
    pub fn start_bot(self: &Arc<Self>, store: Arc<Store>, language: Language) -> Arc<BotRuntime> {
        let server = self.clone();
        let bot = Arc::new(BotRuntime::new(BotContext {
            engine: self.engine.clone(),
            store,
            catalog: self.catalog.clone(),
            quotas: self.quotas.clone(),
            language,
            link: Box::new(move |owner, media| {
                server.settings.public_url.as_ref()?;
                Some(server.link(&server.base_url(&Default::default()), owner, media).url)
            }),
            public_url: (self.settings.public_url.as_ref())
                .map(|url| url.as_str().trim_end_matches('/').to_owned()),
            tasks: self.tasks.clone(),
            closing: self.closing.clone(),
            aborting: self.aborting.clone(),
        }));
        self.bot.get_or_init(|| Arc::downgrade(&bot));
        bot
    }

    /// Serves until `stop` first returns, and then lets running turns finish, for
    /// `shutdown_timeout_secs` or until it returns again.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, mut stop: impl AsyncFnMut()) {
        tokio::select! {
            () = listen::accept(self.clone(), listener) => {}
            () = self.engine.run_schedule(&*self.catalog, &self.quotas) => {}
            () = stop() => {}
        }
        tracing::info!(
            turns = self.running_turns(),
            "stopping once the running turns are finished"
        );
        self.closing.cancel();
        self.tasks.close();
        let timeout = Duration::from_secs(self.settings.shutdown_timeout_secs.into());
        tokio::select! {
            _ = tokio::time::timeout(timeout, self.tasks.wait()) => {}
            () = stop() => {}
        }
        let cancelled = self.running_turns();
        self.aborting.cancel();
        let _ = tokio::time::timeout(CANCELLATION_GRACE, self.tasks.wait()).await;
        if let Some(bot) = self.bot() {
            let _ = tokio::time::timeout(CANCELLATION_GRACE, bot.close()).await;
        }
        self.engine.flush_usage().await;
        tracing::info!(cancelled, "stopped");
    }
}
