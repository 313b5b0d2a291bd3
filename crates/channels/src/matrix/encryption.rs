//! Holds the bot's encrypting device, and opens it anew after each connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use damda_core::channel::{ChannelFault, Storage};
use damda_olm::Device;
use tokio::sync::{Mutex, RwLock, RwLockReadGuard};

use super::api::Api;
use crate::error::Result;

pub(super) struct Encryption {
    api: Arc<Api>,
    storage: Arc<dyn Storage>,
    recovery_key: Option<String>,
    /// `None` if the token's device cannot be used.
    device: RwLock<Option<Device>>,
    opening: Mutex<()>,
    is_stale: AtomicBool,
}

/// Between two connections, another server may have used the keys.
pub(super) struct Connected<'a>(&'a Encryption);

impl Drop for Connected<'_> {
    fn drop(&mut self) {
        self.0.is_stale.store(true, Ordering::SeqCst);
    }
}

impl Encryption {
    pub(super) fn new(
        api: Arc<Api>,
        storage: Arc<dyn Storage>,
        recovery_key: Option<String>,
    ) -> Self {
        Self {
            api,
            storage,
            recovery_key,
            device: RwLock::default(),
            opening: Mutex::default(),
            is_stale: true.into(),
        }
    }

    pub(super) fn connected(&self) -> Connected<'_> {
        self.is_stale.store(true, Ordering::SeqCst);
        Connected(self)
    }

    pub(super) async fn check(&self) -> Result<()> {
        let (user, device) = self.ids().await?;
        Device::check(user, device, self.storage.clone(), &*self.api).await
    }

    /// The guard keeps a second copy of the keys from being loaded while this one is in use.
    pub(super) async fn device(&self) -> Result<RwLockReadGuard<'_, Option<Device>>> {
        // The listener keeps its guard, so only one caller may ask to write.
        let _opening = self.opening.lock().await;
        if self.is_stale.load(Ordering::SeqCst) {
            let mut device = self.device.write().await;
            *device = match self.open().await {
                Err(error) if error.kind == ChannelFault::Rejected => {
                    tracing::error!(%error, "Matrix's encrypted rooms cannot be read");
                    None
                }
                opened => Some(opened?),
            };
            self.is_stale.store(false, Ordering::SeqCst);
        }
        Ok(self.device.read().await)
    }

    async fn open(&self) -> Result<Device> {
        let (user, id) = self.ids().await?;
        let device = Device::open(user, id, self.storage.clone(), self.api.clone()).await?;
        let problem = match device.publish(self.recovery_key.as_deref()).await {
            Ok(true) => return Ok(device),
            Ok(false) => "the account's identity was made elsewhere; set recovery_key".into(),
            Err(error) if matches!(error.kind, ChannelFault::Unavailable(_)) => return Err(error),
            // An older homeserver asks for the password before it takes an identity.
            Err(error) => error.message,
        };
        tracing::warn!(problem, "the Matrix bot's device is not cross-signed");
        Ok(device)
    }

    async fn ids(&self) -> Result<(&str, &str)> {
        let identity = self.api.identity().await?;
        let device = identity.device_id.as_deref().ok_or_else(|| {
            ChannelFault::Rejected.because("the token has no device, so it cannot encrypt")
        })?;
        Ok((&identity.user_id, device))
    }
}
