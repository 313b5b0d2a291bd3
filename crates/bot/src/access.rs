//! Who may talk, and whose memory they talk into.

use damda_core::channel::Incoming;
use damda_store::{OwnerName, Pairing, StoreError};
use jiff::{SignedDuration, Timestamp};

use crate::runner::ChannelRunner;

const CODE_LASTS: SignedDuration = SignedDuration::from_hours(1);
/// Past this, a stranger gets no answer at all.
const MAX_WAITING_CODES: u32 = 200;
/// Without the characters that look like others.
const ALPHABET: &[u8; 32] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

impl ChannelRunner {
    pub(crate) fn is_admin(&self, message: &Incoming) -> bool {
        let mut ids = message.sender_alias.iter().chain([&message.sender]);
        ids.any(|id| self.rules.admins.contains(id))
    }

    pub(crate) fn is_listed(&self, id: &str) -> bool {
        self.rules.allow.iter().chain(&self.rules.admins).any(|listed| listed == id)
    }

    pub(crate) fn account(&self, id: &str) -> String {
        format!("{}:{id}", self.name)
    }

    /// A group is let in as a whole, and has a memory of its own.
    fn party(message: &Incoming) -> (&String, &str) {
        match message.address.is_group {
            true => (&message.address.chat, "(a group)"),
            false => (&message.sender, &message.sender_name),
        }
    }

    /// `None` for a stranger.
    pub(crate) async fn owner(&self, message: &Incoming) -> Result<Option<OwnerName>, StoreError> {
        let store = &self.context.store;
        let (id, name) = Self::party(message);
        let alias = message.sender_alias.as_ref().filter(|_| !message.address.is_group);
        let is_listed = alias.into_iter().chain([id]).any(|id| self.is_listed(id));
        let account = self.account(id);
        let person = match store.accounts(Some(&account)).await?.pop() {
            Some(known) if known.is_approved || is_listed => known.person,
            None if is_listed => store
                .add_account(&account, name, message.address.is_group)
                .await
                .map(|()| account)?,
            _ => return Ok(None),
        };
        Ok(Some(OwnerName::of_person(&person)))
    }

    /// The code to tell a stranger, who is told once: `is_retry` says that this may not have gone out.
    pub(crate) async fn pairing_code(
        &self,
        message: &Incoming,
        is_retry: bool,
    ) -> Result<Option<String>, StoreError> {
        let (id, name) = Self::party(message);
        let mut random = [0; 8];
        aws_lc_rs::rand::fill(&mut random).expect("the system has random numbers");
        let code: String =
            random.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect();
        let expires_at = Timestamp::now() + CODE_LASTS;
        let fresh = Pairing {
            account: self.account(id),
            name: name.into(),
            code: code.clone(),
            expires_at,
            is_group: message.address.is_group,
        };
        let waiting = self.context.store.pair(fresh, MAX_WAITING_CODES).await?;
        Ok(waiting.filter(|waiting| is_retry || *waiting == code))
    }
}
