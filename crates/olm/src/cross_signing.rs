//! Signs the bot's device with its account's identity. Clients warn of a device that is not signed,
//! and some send it no keys.

use damda_core::channel::ChannelFault;
use matrix_sdk_crypto::CrossSigningKeyExport;
use matrix_sdk_crypto::secret_storage::SecretStorageKey;
use ruma::events::EventContentFromType;
use ruma::events::secret::request::SecretName;
use ruma::events::secret_storage::key::SecretStorageKeyEventContent;
use serde_json::{Value, json};

use crate::requests::{Requests, Result, failed};

/// Gives `false` if the account has an identity whose private keys Damda cannot get. That identity
/// is never replaced, since everyone who trusts it would be warned.
pub(crate) async fn sign_device(
    requests: &Requests<'_>,
    recovery_key: Option<&str>,
) -> Result<bool> {
    let machine = requests.machine;
    let (user, device) = (machine.user_id(), machine.device_id());
    let published = requests.post("query", &json!({"device_keys": {user.as_str(): []}})).await?;
    let Some(signing_keys) = published["self_signing_keys"][user.as_str()]["keys"].as_object()
    else {
        return create_identity(requests).await.map(|()| true);
    };
    let signatures = &published["device_keys"][user.as_str()][device.as_str()]["signatures"];
    if signing_keys.keys().any(|id| signatures[user.as_str()].get(id).is_some()) {
        return Ok(true);
    }
    if !machine.cross_signing_status().await.has_self_signing {
        let Some(recovery_key) = recovery_key else { return Ok(false) };
        let keys = recover_identity(requests, recovery_key).await?;
        Box::pin(machine.import_cross_signing_keys(keys)).await.map_err(failed)?;
    }
    let own = machine.get_device(user, device, None).await.map_err(failed)?;
    let own = own.ok_or_else(|| failed("the bot's device is not stored"))?;
    let signed = requests.upload_signatures(&own.verify().await.map_err(failed)?).await?;
    Ok(signed.failures.is_empty())
}

async fn create_identity(requests: &Requests<'_>) -> Result<()> {
    let made = Box::pin(requests.machine.bootstrap_cross_signing(false)).await.map_err(failed)?;
    if let Some(device_keys) = &made.upload_keys_req {
        requests.send(device_keys).await?;
    }
    let keys = &made.upload_signing_keys_req;
    let body = json!({
        "master_key": keys.master_key,
        "self_signing_key": keys.self_signing_key,
        "user_signing_key": keys.user_signing_key,
    });
    let route = ["keys", "device_signing", "upload"];
    requests.server.call(http::Method::POST, &route, Some(&body)).await?;
    requests.upload_signatures(&made.upload_signatures_req).await.map(drop)
}

/// Reads the identity from the account's secret storage, where Element keeps it.
async fn recover_identity(
    requests: &Requests<'_>,
    recovery_key: &str,
) -> Result<CrossSigningKeyExport> {
    let wrong =
        || ChannelFault::Rejected.because("recovery_key does not open the account's secrets");
    let default = account_data(requests, "m.secret_storage.default_key").await?;
    let id = default["key"].as_str().ok_or_else(wrong)?;
    let kind = format!("m.secret_storage.key.{id}");
    let description = serde_json::value::to_raw_value(&account_data(requests, &kind).await?);
    let description = description
        .and_then(|json| SecretStorageKeyEventContent::from_parts(&kind, &json))
        .map_err(|_| wrong())?;
    let key =
        SecretStorageKey::from_account_data(recovery_key, description).map_err(|_| wrong())?;
    let mut secrets = Vec::new();
    for name in [SecretName::CrossSigningMasterKey, SecretName::CrossSigningSelfSigningKey] {
        let mut stored = account_data(requests, name.as_str()).await?;
        let encrypted = stored.get_mut("encrypted").and_then(|by_key| by_key.get_mut(id));
        let encrypted = encrypted.and_then(|it| serde_json::from_value(it.take()).ok());
        let secret = encrypted.and_then(|encrypted| key.decrypt(&encrypted, &name).ok());
        secrets.push(secret.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(wrong)?);
    }
    let (self_signing_key, master_key) = (secrets.pop(), secrets.pop());
    Ok(CrossSigningKeyExport { master_key, self_signing_key, user_signing_key: None })
}

async fn account_data(requests: &Requests<'_>, kind: &str) -> Result<Value> {
    let route = ["user", requests.machine.user_id().as_str(), "account_data", kind];
    match requests.server.call(http::Method::GET, &route, None).await {
        Err(error) if error.kind == ChannelFault::Rejected => Ok(Value::Null),
        outcome => outcome,
    }
}
