//! Who is calling, as a handler's argument.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use damda_store::{OwnerName, Remembers, Spender};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::access::bearer;
use crate::error::{ApiError, Result};
use crate::extract::{self, Query};
use crate::request_context::RequestContext;
use crate::state::App;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct EndUser {
    /// An end user of the key, who has a memory of their own.
    user: Option<String>,
}

/// The holder of a working key, within its requests a minute.
pub(crate) struct Caller {
    /// With the query's `user`.
    pub(crate) owner: OwnerName,
    pub(crate) remembers: Remembers,
    pub(crate) context: Arc<RequestContext>,
}

impl Caller {
    /// Takes a `user` from the body too.
    pub(crate) fn name_user(&mut self, user: Option<&str>) -> Result<()> {
        // Treating a blank name as none would put a customer's words in the key's own memory.
        let Some(user) = user.map(|user| extract::name("user", user)).transpose()? else {
            return Ok(());
        };
        if *self.owner.user.get_or_insert_with(|| user.clone()) != user {
            return Err(ApiError::invalid("user", "the query and the body name different ones"));
        }
        Ok(())
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let context = RequestContext::of(parts)?;
        let found = app
            .access
            .check(app.engine.keys(), &app.quotas, bearer(&parts.headers)?, context.peer)
            .await?;
        let (key, remembers) = found.unzip();
        context.key.get_or_init(|| key.clone().unwrap_or_else(|| "administrator".into()));
        app.count_request(Spender::Key(key.clone())).await?;
        let mut caller = Self {
            owner: OwnerName { key, user: None },
            remembers: remembers.unwrap_or_default(),
            context,
        };
        if parts.uri.query().is_some() {
            let Query(EndUser { user }) = Query::from_request_parts(parts, app).await?;
            caller.name_user(user.as_deref())?;
        }
        Ok(caller)
    }
}

/// A caller who is the administrator.
pub(crate) struct Administrator;

impl FromRequestParts<App> for Administrator {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let refusal = || {
            ApiError::new(
                StatusCode::FORBIDDEN,
                "administrator_only",
                "only the administrator may do this",
            )
        };
        Caller::from_request_parts(parts, app).await?.owner.key.map_or(Ok(Self), |_| Err(refusal()))
    }
}
