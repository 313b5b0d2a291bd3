//! Whose work a task does, and whether anyone waits for it. The embedded models are called deep
//! inside other crates, and order their work by this.

use crate::OwnerId;

tokio::task_local! {
    static OWNER: OwnerId;
    static BACKGROUND: ();
}

/// Runs `work` as this owner's.
pub fn on_behalf_of<F: Future>(owner: OwnerId, work: F) -> impl Future<Output = F::Output> {
    OWNER.scope(owner, work)
}

/// Runs work that nobody waits for.
pub fn in_background<F: Future>(work: F) -> impl Future<Output = F::Output> {
    BACKGROUND.scope((), work)
}

/// The owner of the work in hand, if it has one.
pub fn current_owner() -> Option<OwnerId> {
    OWNER.try_with(OwnerId::clone).ok()
}

/// Whether the work in hand is [in the background](in_background).
pub fn is_background() -> bool {
    BACKGROUND.try_with(|()| ()).is_ok()
}
