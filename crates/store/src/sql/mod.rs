//! The store's operations, in the SQL that SQLite and PostgreSQL share. Each operation is one blocking
//! closure, which its backend runs off the async threads.

pub(crate) mod backlog;
pub(crate) mod budgets;
mod channel_state;
mod cluster;
pub(crate) mod continuing;
pub(crate) mod conversations;
mod deleting;
pub(crate) mod edits;
pub(crate) mod erasing;
pub(crate) mod facts;
mod forgetting;
pub(crate) mod history;
pub(crate) mod importing;
pub(crate) mod keys;
pub(crate) mod ledger;
pub(crate) mod mailboxes;
pub(crate) mod outcomes;
pub(crate) mod owners;
pub(crate) mod people;
pub(crate) mod retention;
pub(crate) mod rewind;
pub(crate) mod rows;
pub(crate) mod search;
pub(crate) mod turns;
pub(crate) mod uploads;
pub(crate) mod vectors;
