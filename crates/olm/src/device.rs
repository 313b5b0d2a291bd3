//! The bot's device: it receives keys, decrypts events, and encrypts its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use damda_core::channel::{ChannelFault, Storage};
use futures_util::future::BoxFuture;
use matrix_sdk_crypto::{
    CollectStrategy, DecryptionSettings, EncryptionSettings, EncryptionSyncChanges, MegolmError,
    OlmMachine, TrustRequirement,
};
use ruma::events::room::history_visibility::HistoryVisibility;
use ruma::serde::Raw;
use ruma::{OneTimeKeyAlgorithm, OwnedDeviceId, OwnedUserId, RoomId, UserId};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::cross_signing;
use crate::requests::{Homeserver, Requests, Result, failed};
use crate::store::KeyStore;

/// People are let in by their accounts, and few have verified a bot.
const FROM_ANY_DEVICE: DecryptionSettings =
    DecryptionSettings { sender_device_trust_requirement: TrustRequirement::Untrusted };

/// The device that the bot's access token belongs to.
pub struct Device {
    machine: OlmMachine,
    server: Arc<dyn Homeserver>,
    /// The SDK gives the same requests to everyone who asks before they are answered.
    exchange: Mutex<()>,
}

/// What became of an encrypted event.
pub enum Decrypted {
    /// The event, with its plain type and content.
    Event(Value),
    /// Its key may still come.
    MissingKey,
    /// It will never be read.
    Unreadable,
}

impl Device {
    /// Loads the device's keys, or makes them. It refuses a device that has published other keys,
    /// since replacing those would break the client that holds them.
    pub fn open<'a>(
        user: &'a str,
        device: &'a str,
        storage: Arc<dyn Storage>,
        server: Arc<dyn Homeserver>,
    ) -> BoxFuture<'a, Result<Self>> {
        Box::pin(async move {
            let user = UserId::parse(user).map_err(failed)?;
            let device = OwnedDeviceId::from(device);
            let store = KeyStore::new(storage, user.clone(), device.clone());
            let machine = OlmMachine::with_store(&user, &device, store, None);
            let machine = Box::pin(machine).await.map_err(failed)?;
            let opened = Self { machine, server, exchange: Mutex::default() };
            let own = opened.machine.identity_keys().ed25519.to_base64();
            if published_key(&*opened.server, user.as_str(), device.as_str())
                .await?
                .is_some_and(|key| key != own)
            {
                return Err(foreign_device());
            }
            Ok(opened)
        })
    }

    /// Whether [`Self::open`] would take the device. It changes nothing.
    pub fn check<'a>(
        user: &'a str,
        device: &'a str,
        storage: Arc<dyn Storage>,
        server: &'a dyn Homeserver,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let Some(published) = published_key(server, user, device).await? else { return Ok(()) };
            let store = KeyStore::new(storage, UserId::parse(user).map_err(failed)?, device.into());
            match store.account().await.map_err(failed)? {
                Some(own) if own.identity_keys().ed25519.to_base64() == published => Ok(()),
                _ => Err(foreign_device()),
            }
        })
    }

    /// Publishes the device's keys, and signs them with the account's cross-signing key, which is
    /// made if the account has none. Gives whether the device is signed.
    pub fn publish<'a>(&'a self, recovery_key: Option<&'a str>) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            let _exchange = self.exchange.lock().await;
            self.requests().flush().await?;
            cross_signing::sign_device(&self.requests(), recovery_key).await
        })
    }

    /// Takes the keys and the news of devices from a `/sync` reply. They are stored on return.
    pub fn receive<'a>(&'a self, sync: &'a Value) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let counts: BTreeMap<_, _> = field(&sync["device_one_time_keys_count"]);
            let unused: Option<Vec<OneTimeKeyAlgorithm>> =
                field(&sync["device_unused_fallback_key_types"]);
            let events = sync["to_device"]["events"].as_array().into_iter().flatten();
            let changes = EncryptionSyncChanges {
                to_device_events: events.map(raw).collect::<Result<_>>()?,
                changed_devices: &field(&sync["device_lists"]),
                one_time_keys_counts: &counts,
                unused_fallback_keys: unused.as_deref(),
                next_batch_token: None,
            };
            let _exchange = self.exchange.lock().await;
            let receiving = self.machine.receive_sync_changes(changes, &FROM_ANY_DEVICE);
            Box::pin(receiving).await.map_err(failed)?;
            self.requests().flush().await
        })
    }

    /// Decrypts an `m.room.encrypted` event.
    pub fn decrypt<'a>(
        &'a self,
        room: &'a str,
        event: &'a Value,
    ) -> BoxFuture<'a, Result<Decrypted>> {
        Box::pin(async move {
            let (room, event) = (RoomId::parse(room).map_err(failed)?, raw(event)?);
            match Box::pin(self.machine.decrypt_room_event(&event, &room, &FROM_ANY_DEVICE)).await {
                Ok(plain) => Ok(Decrypted::Event(json!(plain.event))),
                Err(MegolmError::MissingRoomKey(None)) => Ok(Decrypted::MissingKey),
                Err(MegolmError::Store(error)) => Err(failed(error)),
                Err(_) => Ok(Decrypted::Unreadable),
            }
        })
    }

    /// Encrypts a message for every device of the `members`, and sends the key to those that lack it.
    /// `settings` is the content of the room's `m.room.encryption`.
    pub fn encrypt<'a>(
        &'a self,
        room: &'a str,
        members: &'a [&'a str],
        settings: &'a Value,
        content: &'a Value,
    ) -> BoxFuture<'a, Result<Value>> {
        Box::pin(async move {
            let room = RoomId::parse(room).map_err(failed)?;
            let members: Vec<OwnedUserId> = members.iter().flat_map(UserId::parse).collect();
            let members: Vec<&UserId> = members.iter().map(AsRef::as_ref).collect();
            let members = || members.clone().into_iter();
            let settings = serde_json::from_value(settings.clone())
                .map(|it| {
                    EncryptionSettings::new(
                        it,
                        HistoryVisibility::Shared,
                        CollectStrategy::AllDevices,
                    )
                })
                .unwrap_or_default();
            let (machine, requests) = (&self.machine, self.requests());
            let _exchange = self.exchange.lock().await;
            machine.update_tracked_users(members()).await.map_err(failed)?;
            requests.flush().await?;
            if let Some((id, claim)) =
                machine.get_missing_sessions(members()).await.map_err(failed)?
            {
                requests.claim_keys(&id, &claim).await?;
            }
            let sharing = Box::pin(machine.share_room_key(&room, members(), settings));
            for request in sharing.await.map_err(failed)? {
                requests.send_to_devices(&request).await?;
            }
            let content = raw(content)?;
            let encrypted = machine.encrypt_room_event_raw(&room, "m.room.message", &content);
            Ok(json!(encrypted.await.map_err(failed)?.content))
        })
    }

    fn requests(&self) -> Requests<'_> {
        Requests { machine: &self.machine, server: &*self.server }
    }
}

async fn published_key(
    server: &dyn Homeserver,
    user: &str,
    device: &str,
) -> Result<Option<String>> {
    let query = json!({"device_keys": {user: [device]}});
    let reply = server.call(http::Method::POST, &["keys", "query"], Some(&query)).await?;
    let key = &reply["device_keys"][user][device]["keys"][format!("ed25519:{device}")];
    Ok(key.as_str().map(Into::into))
}

fn foreign_device() -> damda_core::channel::ChannelError {
    ChannelFault::Rejected.because(
        "the token's session has encryption keys that are not in this database, so encrypted \
         rooms cannot be read; log in again for a token that only Damda uses",
    )
}

fn field<T: DeserializeOwned + Default>(json: &Value) -> T {
    T::deserialize(json).unwrap_or_default()
}

fn raw<T>(json: &Value) -> Result<Raw<T>> {
    Raw::from_json_string(json.to_string()).map_err(failed)
}
