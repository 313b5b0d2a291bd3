//! One operation's connection, and the values that pass over it, whichever the backend.

mod db;
mod params;
#[cfg(feature = "servers")]
mod session;
#[cfg(feature = "servers")]
mod values;

pub(crate) use db::{Db, Row};
pub(crate) use params::{Param, Values, params};
#[cfg(feature = "servers")]
pub(crate) use session::{Mode, Route, SETTINGS, Session, failure};
