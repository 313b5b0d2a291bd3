//! Who may talk, and whose memory they talk into.

use damda_core::channel::Incoming;
use damda_store::{OwnerName, Pairing, StoreError};
use jiff::{SignedDuration, Timestamp};

use crate::runner::{ChannelRunner, label};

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

    fn is_listed_account(&self, account: &str) -> bool {
        account.strip_prefix(&self.account("")).is_some_and(|id| self.is_listed(id))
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
            // A group that has moved may still be listed under its old id.
            Some(known) if known.is_group && self.is_listed_account(&known.person) => known.person,
            None if is_listed => store
                .add_account(&account, name, message.address.is_group)
                .await
                .map(|()| account)?,
            _ => return Ok(None),
        };
        Ok(Some(OwnerName::of_person(&person)))
    }

    /// Carries a group's approval, memory and conversation over to its new id.
    pub(crate) async fn follow_move(&self, notice: &Incoming, old: &str) -> Result<(), StoreError> {
        let mut before = notice.clone();
        before.address.chat = old.into();
        let Some(owner) = self.owner(&before).await? else { return Ok(()) };
        let store = &self.context.store;
        store.move_account(&self.account(old), &self.account(&notice.address.chat)).await?;
        let conversations = self.context.engine.conversations();
        let [old, new] = [&before, notice].map(|it| label(&self.chat_key(&it.address)));
        if let Some(mut conversation) = conversations.find(&owner, &old).await?
            && conversations.find(&owner, &new).await?.is_none()
        {
            conversation.name = Some(new);
            conversations.rename(&conversation).await?;
        }
        Ok(())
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
