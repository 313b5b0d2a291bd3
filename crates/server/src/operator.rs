//! What the administrator is shown that only the configuration's reader knows.

use async_trait::async_trait;
use serde::Serialize;
use utoipa::ToSchema;

/// A line of `damda doctor`.
#[derive(Serialize, ToSchema)]
pub struct Check {
    /// What was checked.
    pub check: String,
    /// `ok`, `unavailable` or `failed`.
    pub state: &'static str,
    /// What was found, with any remedy.
    pub detail: String,
}

/// The installation, as it is configured.
#[async_trait]
pub trait Operator: Send + Sync {
    /// Runs the doctor's checks.
    async fn checks(&self) -> Result<Vec<Check>, String>;

    /// Each channel's name, with the reason if its table cannot be used.
    fn channels(&self) -> Vec<(String, Option<String>)>;
}
