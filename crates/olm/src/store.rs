//! Keeps the SDK's keys in the channel's storage, so that they are wherever Damda's database is.
//!
//! The account's identity and the rooms' keys belong to the user, and so outlast a new token. All
//! else belongs to one device.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use damda_core::channel::{Change, Storage};
use matrix_sdk_common::cross_process_lock::CrossProcessLockGeneration;
use matrix_sdk_crypto::olm::{
    InboundGroupSession, OlmMessageHash, OutboundGroupSession, PrivateCrossSigningIdentity,
    SenderDataType,
};
use matrix_sdk_crypto::store::CryptoStore;
use matrix_sdk_crypto::store::types::{
    BackupKeys, Changes, DehydratedDeviceKey, PendingChanges, RoomKeyCounts, RoomKeyWithheldEntry,
    RoomPendingKeyBundleDetails, RoomSettings, StoredRoomKeyBundleData,
};
use matrix_sdk_crypto::vodozemac::Curve25519PublicKey;
use matrix_sdk_crypto::{
    Account, CryptoStoreError, DeviceData, GossipRequest, SecretInfo, Session, TrackedUser,
    UserIdentityData,
};
use ruma::events::secret::request::SecretName;
use ruma::{DeviceId, OwnedDeviceId, OwnedUserId, RoomId, TransactionId, UserId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use zeroize::Zeroizing;

type Result<T> = std::result::Result<T, CryptoStoreError>;

pub(crate) struct KeyStore {
    storage: Arc<dyn Storage>,
    user: OwnedUserId,
    device: OwnedDeviceId,
    /// Held from reading a session to writing it, so that an older state never replaces a newer.
    saving: Mutex<()>,
}

impl fmt::Debug for KeyStore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("KeyStore")
    }
}

impl KeyStore {
    pub(crate) fn new(storage: Arc<dyn Storage>, user: OwnedUserId, device: OwnedDeviceId) -> Self {
        Self { storage, user, device, saving: Mutex::default() }
    }

    pub(crate) async fn account(&self) -> Result<Option<Account>> {
        let pickle = self.get(&self.of_device(&["account"])).await?;
        Ok(pickle.map(Account::from_pickle).transpose()?)
    }

    /// Other people choose the ids, so they are escaped. Each ends with a line break, which makes a
    /// key the prefix only of those under it.
    fn of_user(&self, parts: &[&str]) -> String {
        let parts = ["olm", self.user.as_str()].into_iter().chain(parts.iter().copied());
        parts.map(|part| format!("{}\n", part.escape_default())).collect()
    }

    fn of_device(&self, parts: &[&str]) -> String {
        self.of_user(&[&["device", self.device.as_str()], parts].concat())
    }

    fn device_key(&self, user: &UserId, device: &DeviceId) -> String {
        self.of_device(&["devices", user.as_str(), device.as_str()])
    }

    fn room_key(&self, room: &RoomId, session: &str) -> String {
        self.of_user(&["room keys", room.as_str(), session])
    }

    fn hash_key(&self, hash: &OlmMessageHash) -> String {
        self.of_device(&["hashes", &hash.sender_key, &hash.hash])
    }

    async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let stored = self.storage.get(key).await.map_err(CryptoStoreError::backend)?;
        Ok(stored.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    async fn list<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<T>> {
        let stored = self.storage.list(prefix).await.map_err(CryptoStoreError::backend)?;
        stored.iter().map(|(_, json)| Ok(serde_json::from_str(json)?)).collect()
    }

    async fn write(&self, changes: Vec<Change>) -> Result<()> {
        self.storage.write(changes).await.map_err(CryptoStoreError::backend)
    }

    async fn room_keys(&self, prefix: &[&str]) -> Result<Vec<InboundGroupSession>> {
        let pickles = self.list(&self.of_user(prefix)).await?;
        pickles.into_iter().map(|pickle| Ok(InboundGroupSession::from_pickle(pickle)?)).collect()
    }
}

fn put(key: String, value: &impl Serialize) -> Result<Change> {
    Ok(Change::Put(key, serde_json::to_string(value)?))
}

#[async_trait]
impl CryptoStore for KeyStore {
    type Error = CryptoStoreError;

    async fn load_account(&self) -> Result<Option<Account>> {
        self.account().await
    }

    async fn load_identity(&self) -> Result<Option<PrivateCrossSigningIdentity>> {
        let pickle = self.get(&self.of_user(&["identity"])).await?;
        let identity = pickle.map(PrivateCrossSigningIdentity::from_pickle).transpose();
        identity.map_err(|_| CryptoStoreError::UnpicklingError)
    }

    async fn save_pending_changes(&self, changes: PendingChanges) -> Result<()> {
        let Some(account) = changes.account else { return Ok(()) };
        let _saving = self.saving.lock().await;
        self.write(vec![put(self.of_device(&["account"]), &account.pickle())?]).await
    }

    async fn save_changes(&self, changes: Changes) -> Result<()> {
        let _saving = self.saving.lock().await;
        let mut writes = Vec::new();
        if let Some(identity) = changes.private_identity {
            writes.push(put(self.of_user(&["identity"]), &identity.pickle().await)?);
        }
        for session in changes.sessions {
            let peer = session.sender_key().to_base64();
            let key = self.of_device(&["sessions", &peer, session.session_id()]);
            writes.push(put(key, &session.pickle().await)?);
        }
        for session in changes.inbound_group_sessions {
            let key = self.room_key(session.room_id(), session.session_id());
            writes.push(put(key, &session.pickle().await)?);
        }
        let hashes = changes.message_hashes.iter();
        writes.extend(hashes.map(|hash| Change::PutBriefly(self.hash_key(hash), "true".into())));
        for device in changes.devices.new.iter().chain(&changes.devices.changed) {
            writes.push(put(self.device_key(device.user_id(), device.device_id()), device)?);
        }
        for device in changes.devices.deleted {
            writes.push(Change::Remove(self.device_key(device.user_id(), device.device_id())));
        }
        for identity in changes.identities.new.iter().chain(&changes.identities.changed) {
            writes
                .push(put(self.of_device(&["identities", identity.user_id().as_str()]), identity)?);
        }
        self.write(writes).await
    }

    async fn save_inbound_group_sessions(
        &self,
        inbound_group_sessions: Vec<InboundGroupSession>,
        _: Option<&str>,
    ) -> Result<()> {
        self.save_changes(Changes { inbound_group_sessions, ..Changes::default() }).await
    }

    async fn get_sessions(&self, sender_key: &str) -> Result<Option<Vec<Session>>> {
        let own = self.get_own_device().await?;
        let pickles = self.list(&self.of_device(&["sessions", sender_key])).await?;
        let sessions = pickles.into_iter().map(|pickle| {
            Session::from_pickle(own.as_device_keys().clone(), pickle)
                .map_err(|_| CryptoStoreError::UnpicklingError)
        });
        Ok(Some(sessions.collect::<Result<Vec<_>>>()?).filter(|found| !found.is_empty()))
    }

    async fn get_inbound_group_session(
        &self,
        room: &RoomId,
        session: &str,
    ) -> Result<Option<InboundGroupSession>> {
        let pickle = self.get(&self.room_key(room, session)).await?;
        Ok(pickle.map(InboundGroupSession::from_pickle).transpose()?)
    }

    async fn get_inbound_group_sessions(&self) -> Result<Vec<InboundGroupSession>> {
        self.room_keys(&["room keys"]).await
    }

    async fn get_inbound_group_sessions_by_room_id(
        &self,
        room: &RoomId,
    ) -> Result<Vec<InboundGroupSession>> {
        self.room_keys(&["room keys", room.as_str()]).await
    }

    async fn inbound_group_session_counts(&self, _: Option<&str>) -> Result<RoomKeyCounts> {
        Ok(RoomKeyCounts { total: self.get_inbound_group_sessions().await?.len(), backed_up: 0 })
    }

    /// The bot's own room keys last only as long as the process. A restored backup, or a second
    /// server, would otherwise use a key's position twice.
    async fn get_outbound_group_session(&self, _: &RoomId) -> Result<Option<OutboundGroupSession>> {
        Ok(None)
    }

    async fn load_tracked_users(&self) -> Result<Vec<TrackedUser>> {
        self.list(&self.of_device(&["tracked"])).await
    }

    async fn save_tracked_users(&self, users: &[(&UserId, bool)]) -> Result<()> {
        let writes = users.iter().map(|&(user, dirty)| {
            let tracked = TrackedUser { user_id: user.to_owned(), dirty };
            put(self.of_device(&["tracked", user.as_str()]), &tracked)
        });
        self.write(writes.collect::<Result<_>>()?).await
    }

    async fn get_device(&self, user: &UserId, device: &DeviceId) -> Result<Option<DeviceData>> {
        self.get(&self.device_key(user, device)).await
    }

    async fn get_user_devices(&self, user: &UserId) -> Result<HashMap<OwnedDeviceId, DeviceData>> {
        let devices: Vec<DeviceData> =
            self.list(&self.of_device(&["devices", user.as_str()])).await?;
        Ok(devices.into_iter().map(|device| (device.device_id().to_owned(), device)).collect())
    }

    async fn get_own_device(&self) -> Result<DeviceData> {
        self.get_device(&self.user, &self.device).await?.ok_or(CryptoStoreError::AccountUnset)
    }

    async fn get_user_identity(&self, user: &UserId) -> Result<Option<UserIdentityData>> {
        self.get(&self.of_device(&["identities", user.as_str()])).await
    }

    async fn is_message_known(&self, hash: &OlmMessageHash) -> Result<bool> {
        Ok(self.get::<bool>(&self.hash_key(hash)).await?.is_some())
    }

    async fn get_custom_value(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.get(&self.of_device(&["values", key])).await
    }

    async fn set_custom_value(&self, key: &str, value: Vec<u8>) -> Result<()> {
        self.write(vec![put(self.of_device(&["values", key]), &value)?]).await
    }

    async fn remove_custom_value(&self, key: &str) -> Result<()> {
        self.write(vec![Change::Remove(self.of_device(&["values", key]))]).await
    }

    // The rest serves what the bot does not use: key backup on the server, dehydrated devices,
    // requests for secrets, shared history, and the SDK's own locks, for which Damda has leases.

    async fn get_withheld_info(&self, _: &RoomId, _: &str) -> Result<Option<RoomKeyWithheldEntry>> {
        Ok(None)
    }

    async fn get_withheld_sessions_by_room_id(
        &self,
        _: &RoomId,
    ) -> Result<Vec<RoomKeyWithheldEntry>> {
        Ok(Vec::new())
    }

    async fn get_inbound_group_sessions_for_device_batch(
        &self,
        _: Curve25519PublicKey,
        _: SenderDataType,
        _: Option<String>,
        _: usize,
    ) -> Result<Vec<InboundGroupSession>> {
        Ok(Vec::new())
    }

    async fn inbound_group_sessions_for_backup(
        &self,
        _: &str,
        _: usize,
    ) -> Result<Vec<InboundGroupSession>> {
        Ok(Vec::new())
    }

    async fn mark_inbound_group_sessions_as_backed_up(
        &self,
        _: &str,
        _: &[(&RoomId, &str)],
    ) -> Result<()> {
        Ok(())
    }

    async fn reset_backup_state(&self) -> Result<()> {
        Ok(())
    }

    async fn load_backup_keys(&self) -> Result<BackupKeys> {
        Ok(BackupKeys::default())
    }

    async fn load_dehydrated_device_pickle_key(&self) -> Result<Option<DehydratedDeviceKey>> {
        Ok(None)
    }

    async fn delete_dehydrated_device_pickle_key(&self) -> Result<()> {
        Ok(())
    }

    async fn get_outgoing_secret_requests(
        &self,
        _: &TransactionId,
    ) -> Result<Option<GossipRequest>> {
        Ok(None)
    }

    async fn get_secret_request_by_info(&self, _: &SecretInfo) -> Result<Option<GossipRequest>> {
        Ok(None)
    }

    async fn get_unsent_secret_requests(&self) -> Result<Vec<GossipRequest>> {
        Ok(Vec::new())
    }

    async fn delete_outgoing_secret_requests(&self, _: &TransactionId) -> Result<()> {
        Ok(())
    }

    async fn get_secrets_from_inbox(&self, _: &SecretName) -> Result<Vec<Zeroizing<String>>> {
        Ok(Vec::new())
    }

    async fn delete_secrets_from_inbox(&self, _: &SecretName) -> Result<()> {
        Ok(())
    }

    async fn get_room_settings(&self, _: &RoomId) -> Result<Option<RoomSettings>> {
        Ok(None)
    }

    async fn get_received_room_key_bundle_data(
        &self,
        _: &RoomId,
        _: &UserId,
    ) -> Result<Option<StoredRoomKeyBundleData>> {
        Ok(None)
    }

    async fn get_pending_key_bundle_details_for_room(
        &self,
        _: &RoomId,
    ) -> Result<Option<RoomPendingKeyBundleDetails>> {
        Ok(None)
    }

    async fn get_all_rooms_pending_key_bundles(&self) -> Result<Vec<RoomPendingKeyBundleDetails>> {
        Ok(Vec::new())
    }

    async fn has_downloaded_all_room_keys(&self, _: &RoomId) -> Result<bool> {
        Ok(false)
    }

    async fn try_take_leased_lock(
        &self,
        _: u32,
        _: &str,
        _: &str,
    ) -> Result<Option<CrossProcessLockGeneration>> {
        Ok(None)
    }

    async fn next_batch_token(&self) -> Result<Option<String>> {
        Ok(None)
    }

    async fn get_size(&self) -> Result<Option<usize>> {
        Ok(None)
    }

    async fn close(&self) -> Result<()> {
        Ok(())
    }

    async fn reopen(&self) -> Result<()> {
        Ok(())
    }
}
