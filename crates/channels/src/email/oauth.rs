//! OAuth for Microsoft's and Google's mail servers: one sign-in by a person, and then refreshes.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use damda_core::channel::{Change, ChannelFault, Storage};
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::{Url, form_urlencoded};

use crate::account::{Account, required};
use crate::decode::Integer;
use crate::error::Result;
use crate::transport::http::{ErrorDetails, HttpClient};

/// Nothing listens there. The person copies the address from the browser, which may be on another
/// machine than Damda.
const REDIRECT_URI: &str = "http://localhost";
const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(120);

pub(super) struct Provider {
    setting: &'static str,
    name: &'static str,
    base_url: &'static str,
    /// A whole URL, or a path under `base_url`.
    authorize: &'static str,
    token_path: &'static str,
    scope: &'static str,
    /// What makes it give a refresh token.
    parameters: &'static [(&'static str, &'static str)],
    pub(super) imap_url: &'static str,
    pub(super) smtp_url: &'static str,
}

const PROVIDERS: [Provider; 2] = [
    Provider {
        setting: "microsoft",
        name: "Microsoft",
        base_url: "https://login.microsoftonline.com/common",
        authorize: "/oauth2/v2.0/authorize",
        token_path: "/oauth2/v2.0/token",
        scope: "https://outlook.office.com/IMAP.AccessAsUser.All https://outlook.office.com/SMTP.Send offline_access",
        parameters: &[],
        imap_url: "imaps://outlook.office365.com",
        smtp_url: "smtp://smtp.office365.com",
    },
    Provider {
        setting: "google",
        name: "Google",
        base_url: "https://oauth2.googleapis.com",
        authorize: "https://accounts.google.com/o/oauth2/v2/auth",
        token_path: "/token",
        scope: "https://mail.google.com/",
        parameters: &[("access_type", "offline"), ("prompt", "consent")],
        imap_url: "imaps://imap.gmail.com",
        smtp_url: "smtps://smtp.gmail.com",
    },
];

#[derive(Deserialize)]
struct Tokens {
    access_token: String,
    expires_in: Option<Integer>,
    /// Microsoft gives a new one with each refresh.
    refresh_token: Option<String>,
}

pub(super) struct OAuthClient {
    pub(super) provider: &'static Provider,
    http: HttpClient,
    address: String,
    client_id: String,
    client_secret: Option<String>,
    storage: Arc<dyn Storage>,
    cached: Mutex<Option<(String, Instant)>>,
}

impl OAuthClient {
    pub(super) fn new(account: &Account) -> Result<Self, String> {
        let setting = required("oauth", account.oauth.as_deref())?;
        let provider = PROVIDERS.iter().find(|it| it.setting.eq_ignore_ascii_case(setting.trim()));
        let provider = provider.ok_or("oauth must be \"microsoft\" or \"google\"")?;
        let client_id = required("client_id", account.app_id.clone())?;
        let token = account.app_secret.clone().or_else(|| Some(client_id.clone()));
        let server = Account { token, base_url: account.base_url.clone(), ..Account::default() };
        Ok(Self {
            provider,
            http: HttpClient::new(provider.name, Some(provider.base_url), server, read_error)?,
            address: required("address", account.address.clone())?,
            client_id,
            client_secret: account.app_secret.clone(),
            storage: account.storage()?,
            cached: Mutex::default(),
        })
    }

    pub(super) async fn access_token(&self) -> Result<String> {
        let mut cached = self.cached.lock().await;
        if let Some((token, _)) = cached.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return Ok(token.clone());
        }
        let Some(refresh_token) = self.storage.get(&self.key()).await? else {
            return Err(ChannelFault::Unauthorized
                .because("nobody has signed in to the mailbox yet; run `damda login CHANNEL`"));
        };
        let tokens = self
            .grant(&[("grant_type", "refresh_token"), ("refresh_token", &refresh_token)])
            .await?;
        let lifetime = tokens.expires_in.map_or(0, |secs| secs.0.clamp(0, 86_400));
        let lifetime =
            Duration::from_secs(lifetime.unsigned_abs()).saturating_sub(RENEW_BEFORE_EXPIRY);
        *cached = Some((tokens.access_token.clone(), Instant::now() + lifetime));
        Ok(tokens.access_token)
    }

    pub(super) async fn forget_token(&self) {
        self.cached.lock().await.take();
    }

    fn key(&self) -> String {
        format!("refresh token/{}", self.address.to_lowercase())
    }

    /// Asks for tokens, and stores a new refresh token.
    async fn grant(&self, grant: &[(&str, &str)]) -> Result<Tokens> {
        let secret = self.client_secret.as_deref().map(|secret| ("client_secret", secret));
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(
                grant.iter().copied().chain([("client_id", &*self.client_id)]).chain(secret),
            )
            .finish();
        let request =
            self.http.client.post(format!("{}{}", self.http.base_url, self.provider.token_path));
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
        let reply = self.http.json(request).await.map_err(|error| match error.kind {
            ChannelFault::Rejected | ChannelFault::Unauthorized => ChannelFault::Unauthorized
                .because(format!(
                    "{}; check client_id, and run `damda login CHANNEL`",
                    error.cause
                )),
            _ => error.idempotent().into(),
        })?;
        let tokens: Tokens = self.http.decode(&reply)?;
        let kept = tokens.refresh_token.clone().map(|token| Change::Put(self.key(), token));
        self.storage.write(Vec::from_iter(kept)).await?;
        Ok(tokens)
    }
}

/// A sign-in to a mailbox, by the authorization code flow with PKCE.
pub struct MailLogin {
    client: OAuthClient,
    verifier: String,
    state: String,
}

impl MailLogin {
    /// Begins one for an email channel that has `oauth` set.
    pub fn new(account: &Account) -> Result<Self, String> {
        let random = || {
            let mut bytes = [0; 32];
            aws_lc_rs::rand::fill(&mut bytes).expect("the system has random numbers");
            URL_SAFE_NO_PAD.encode(bytes)
        };
        Ok(Self { client: OAuthClient::new(account)?, verifier: random(), state: random() })
    }

    /// The page at which the person signs in.
    pub fn url(&self) -> String {
        let OAuthClient { provider, http, address, client_id, .. } = &self.client;
        let challenge = URL_SAFE_NO_PAD.encode(digest(&SHA256, self.verifier.as_bytes()));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([
                ("client_id", client_id.as_str()),
                ("response_type", "code"),
                ("redirect_uri", REDIRECT_URI),
                ("scope", provider.scope),
                ("login_hint", address),
                ("state", &self.state),
                ("code_challenge", &challenge),
                ("code_challenge_method", "S256"),
            ])
            .extend_pairs(provider.parameters)
            .finish();
        let base_url = if provider.authorize.starts_with('/') { &*http.base_url } else { "" };
        format!("{base_url}{}?{query}", provider.authorize)
    }

    /// Takes the address at which the browser ended, and stores the refresh token.
    pub async fn finish(&self, redirected: &str) -> Result<()> {
        let refused = |problem: &str| ChannelFault::Rejected.because(problem);
        let url = Url::parse(redirected.trim()).map_err(|_| refused("that is not an address"))?;
        let parameter = |wanted| url.query_pairs().find(|(name, _)| name == wanted).map(|it| it.1);
        if let Some(error) = parameter("error_description").or_else(|| parameter("error")) {
            return Err(refused(&format!("the sign-in was refused ({error:.200})")));
        }
        let code = parameter("code").filter(|_| parameter("state").as_deref() == Some(&self.state));
        let code =
            code.ok_or_else(|| refused("that address is not from this sign-in; paste all of it"))?;
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("redirect_uri", REDIRECT_URI),
            ("code_verifier", &self.verifier),
        ];
        match self.client.grant(&grant).await?.refresh_token {
            Some(_) => Ok(()),
            None => Err(refused("no refresh token was given; allow the app offline access")),
        }
    }
}

fn read_error(body: &Value) -> ErrorDetails {
    let text = |name: &str| body[name].as_str().unwrap_or_default();
    let description = format!("{} {}", text("error"), text("error_description"));
    ErrorDetails { description: description.trim().into(), ..ErrorDetails::default() }
}
